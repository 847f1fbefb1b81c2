//! Reads the requests for findings and previews.

use std::time::Duration;

use portcullis_schema::names::is_dns_label;

use super::input::{Query, drafts};
use crate::{Error, Proposal, Result, Search, Submitted};

impl Query {
    pub(super) fn search(&self) -> Result<Search> {
        let action = self.text("action").map(|word| {
            let wrong = |_| Error::parameter("action", "must be deny, warn or audit");
            serde_json::from_value(word.into()).map_err(wrong)
        });
        let [policy, rule, kind, namespace, name, search] =
            ["policy", "rule", "kind", "namespace", "name", "search"].map(|key| self.text(key));
        Ok(Search { policy, rule, action: action.transpose()?, kind, namespace, name, search })
    }
}

/// The body of `preview`.
pub(super) fn proposal(body: &Submitted) -> Result<Proposal> {
    let (root, known) = (body.root(), ["rule", "policy", "drafts", "namespace", "timeoutSeconds"]);
    if let Some((key, _)) = root.entries().find(|(key, _)| !known.contains(key)) {
        return Err(body.refuse(&[key], format!("is unknown; there are {}", known.join(", "))));
    }
    let mut proposal = Proposal::new(drafts(body)?);
    if let Some(namespace) = root.get("namespace").present() {
        if !is_dns_label(namespace.text()) {
            return Err(body.refuse(&["namespace"], "must be the name of a namespace"));
        }
        proposal.namespace = Some(namespace.text().to_owned());
    }
    if let Some(seconds) = root.get("timeoutSeconds").present() {
        let most = Proposal::MAX_TIME_LIMIT.as_secs();
        let seconds = seconds.as_int().and_then(|seconds| u64::try_from(seconds).ok());
        let seconds = seconds.filter(|seconds| *seconds <= most);
        let wrong = || body.refuse(&["timeoutSeconds"], format!("must be 0 to {most}"));
        proposal.time_limit = Duration::from_secs(seconds.ok_or_else(wrong)?);
    }
    Ok(proposal)
}
