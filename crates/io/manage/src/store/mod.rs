//! Where objects of our own kinds are kept.

mod cluster;
mod database;
mod history;
mod local;
mod rejections;

use portcullis_admission::PolicyObject;
use portcullis_journal::history::History;
use portcullis_value::quote;
use serde_json::Value as Json;

use crate::{Caller, Code, Error, Kind, Result};
pub use cluster::ClusterStore;
pub use database::OpenError;
pub use local::LocalStore;
pub use rejections::RejectionFile;

/// Keeps objects as an API server does. It checks neither their content nor, standalone, any right.
/// For a caller in a dry run it answers as it would, and keeps nothing.
#[async_trait::async_trait]
pub trait Store: Send + Sync {
    /// Every object of a kind.
    async fn list(&self, caller: &Caller, kind: Kind) -> Result<Vec<PolicyObject>>;

    /// Those in one namespace.
    async fn list_in(
        &self,
        caller: &Caller,
        kind: Kind,
        namespace: &str,
    ) -> Result<Vec<PolicyObject>> {
        let mut objects = self.list(caller, kind).await?;
        objects.retain(|object| object.own_namespace() == Some(namespace));
        Ok(objects)
    }

    /// One object, if it is there.
    async fn get(&self, caller: &Caller, kind: Kind, name: &str) -> Result<Option<PolicyObject>>;

    /// Stores a new object, and gives it its uid, generation and resource version.
    async fn create(&self, caller: &Caller, kind: Kind, object: Json) -> Result<PolicyObject>;

    /// Replaces an object, if it is still at the resource version in `object`.
    async fn replace(&self, caller: &Caller, kind: Kind, object: Json) -> Result<PolicyObject>;

    /// Deletes objects in order: standalone all or none, and in a cluster up to the first failure.
    async fn delete(&self, caller: &Caller, objects: Vec<(Kind, String)>) -> Result<()>;

    /// The history of an object. It is read in our own name, so check the caller's right first.
    async fn history(&self, kind: Kind, id: &str) -> Result<History>;

    /// Likewise the names and histories of the deleted objects of a namespace or, without one, of the cluster.
    async fn deleted(&self, kind: Kind, namespace: &str) -> Result<Vec<(String, History)>>;
}

/// See [`PolicyObject::id`]. The stores take it wherever they take a name.
pub(crate) fn id_of(object: &Json) -> String {
    let name = object["metadata"]["name"].as_str().unwrap_or("");
    match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("{namespace}/{name}"),
        None => name.to_owned(),
    }
}

pub(crate) fn already_exists(kind: Kind, name: &str) -> Error {
    Code::AlreadyExists.because(format!("the {} {} exists already", kind.name(), quote(name)))
}

pub(crate) fn not_found(kind: Kind, name: &str) -> Error {
    Code::NotFound.because(format!("there is no {} {}", kind.name(), quote(name)))
}

pub(crate) fn stale(kind: Kind, name: &str) -> Error {
    let (kind, name) = (kind.name(), quote(name));
    Code::Conflict
        .because(format!("the {kind} {name} has changed since it was read; read it again"))
}
