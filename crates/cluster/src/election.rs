//! Leader election on a Lease.
//!
//! It is our own because every step here is a compare-and-swap, and an error ends the term at once.
//! The crates for this patch without a precondition, and go on leading while the API server is away.
//! Nothing that the leader does is unsafe if two do it, and no verdict waits for one.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value as Json, json};

use crate::api::{Api, ApiError};
use crate::names;
use crate::record::Record;

const TERM: Duration = Duration::from_secs(15);

pub(crate) struct Election {
    api: Api,
    namespace: String,
    identity: String,
}

impl Election {
    pub(crate) fn new(api: Api, namespace: String) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| names::APP.into());
        Self { api, namespace, identity: format!("{host}_{:08x}", rand::random::<u32>()) }
    }

    /// Takes or renews the lease if it can, and says whether this replica leads.
    pub(crate) async fn campaign(&self) -> Result<bool, ApiError> {
        let lease = Record::lease(&self.api, &self.namespace, names::LEADER).await?;
        let now = Timestamp::try_from(lease.read_at).unwrap_or_default();
        let spec = lease.object().get("spec");
        let holder = spec.get("holderIdentity").text();
        let renewed: Timestamp = spec.get("renewTime").text().parse().unwrap_or_default();
        if !holder.is_empty()
            && holder != self.identity
            && now.duration_since(renewed).unsigned_abs() < TERM
        {
            return Ok(false);
        }
        let spec = json!({
            "holderIdentity": self.identity,
            "leaseDurationSeconds": TERM.as_secs(),
            "renewTime": format!("{now:.6}"),
        });
        match lease.write(|lease| lease["spec"] = spec).await {
            Err(error) if error.is_conflict() => Ok(false),
            result => result.map(|_| true),
        }
    }

    /// Lets another replica take over without waiting for the term to end.
    pub(crate) async fn resign(&self) -> Result<(), ApiError> {
        let lease = Record::lease(&self.api, &self.namespace, names::LEADER).await?;
        if lease.object().at(&["spec", "holderIdentity"]).text() == self.identity {
            lease.write(|lease| lease["spec"]["holderIdentity"] = Json::Null).await?;
        }
        Ok(())
    }
}
