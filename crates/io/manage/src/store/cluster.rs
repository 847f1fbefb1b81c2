//! The CRDs as a store. Every call carries the caller's token, so the API server enforces their
//! rights, and its audit log has their name.

use portcullis_admission::{Listing, PolicyObject};
use portcullis_cluster::{Api, ApiError, object_path};
use portcullis_journal::history::{Histories, History};
use portcullis_value::Document;
use serde_json::Value as Json;

use super::{Store, already_exists, id_of, stale};
use crate::{Caller, Code, Error, Kind, Result};

/// The store of `serve --cluster`.
pub struct ClusterStore(pub Histories);

fn api(caller: &Caller) -> Result<&Api> {
    caller.api().ok_or_else(|| Code::Unauthorized.because("this needs a Kubernetes token"))
}

fn path(kind: Kind, id: &str) -> String {
    let (namespace, name) = kind.split_id(id);
    object_path(&kind.resource(), namespace, name)
}

fn stored(kind: Kind, document: Document) -> PolicyObject {
    PolicyObject { gvk: kind.gvk(), document: document.into() }
}

/// For a collection, 404 can only mean this.
fn or_not_installed(kind: Kind, error: ApiError) -> Error {
    if !error.is_not_found() {
        return error.into();
    }
    let crd = kind.resource().qualified_plural();
    Code::Unavailable.because(format!("the CRD {crd} is missing; run `portcullis install` again"))
}

/// The API server's refusal is of us, and not of the caller.
fn unreadable(error: &ApiError) -> Error {
    Code::Unavailable.because(format!("Portcullis cannot read the history: {error}"))
}

#[async_trait::async_trait]
impl Store for ClusterStore {
    async fn history(&self, kind: Kind, id: &str) -> Result<History> {
        self.0.of(kind, &kind.identity(id).name).await.map_err(|error| unreadable(&error))
    }

    async fn deleted(&self, kind: Kind, namespace: &str) -> Result<Vec<(String, History)>> {
        self.0.deleted(kind, namespace).await.map_err(|error| unreadable(&error))
    }

    async fn list(&self, caller: &Caller, kind: Kind) -> Result<Vec<PolicyObject>> {
        let listed = api(caller)?.list(&kind.resource()).await;
        let listed = listed.map_err(|error| or_not_installed(kind, error))?;
        Ok(listed.into_iter().map(|document| stored(kind, document)).collect())
    }

    async fn list_in(
        &self,
        caller: &Caller,
        kind: Kind,
        namespace: &str,
    ) -> Result<Vec<PolicyObject>> {
        let resource = kind.resource();
        let listing = Listing { namespace: Some(namespace.into()), ..Listing::of(&resource) };
        let listed = api(caller)?.select(&resource, &listing).await;
        let listed = listed.map_err(|error| or_not_installed(kind, error))?;
        Ok(listed.into_iter().map(|document| stored(kind, document)).collect())
    }

    async fn get(&self, caller: &Caller, kind: Kind, name: &str) -> Result<Option<PolicyObject>> {
        Ok(api(caller)?.get(&path(kind, name)).await?.map(|document| stored(kind, document)))
    }

    async fn create(&self, caller: &Caller, kind: Kind, object: Json) -> Result<PolicyObject> {
        let id = id_of(&object);
        let collection = object_path(&kind.resource(), kind.split_id(&id).0, "");
        let result = match caller.is_dry_run() {
            true => api(caller)?.try_create(&collection, &object).await,
            false => api(caller)?.create(&collection, &object).await,
        };
        match result {
            Ok(document) => Ok(stored(kind, document)),
            Err(error) if error.is_conflict() => Err(already_exists(kind, &id)),
            Err(error) => Err(or_not_installed(kind, error)),
        }
    }

    async fn replace(&self, caller: &Caller, kind: Kind, object: Json) -> Result<PolicyObject> {
        let path = path(kind, &id_of(&object));
        let result = match caller.is_dry_run() {
            true => api(caller)?.try_replace(&path, &object).await,
            false => api(caller)?.replace(&path, &object).await,
        };
        match result {
            Ok(document) => Ok(stored(kind, document)),
            Err(error) if error.is_conflict() => Err(stale(kind, &id_of(&object))),
            Err(error) => Err(error.into()),
        }
    }

    async fn delete(&self, caller: &Caller, objects: Vec<(Kind, String)>) -> Result<()> {
        let query = if caller.is_dry_run() { "?dryRun=All" } else { "" };
        for (kind, name) in objects {
            api(caller)?.delete(&(path(kind, &name) + query)).await?;
        }
        Ok(())
    }
}
