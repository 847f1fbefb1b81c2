//! A Lease or Secret of our own, changed by compare-and-swap.

use std::time::SystemTime;

use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::{Document, Value};
use serde_json::{Value as Json, json};

use crate::api::{Api, ApiError, object_path};
use crate::names;

/// An object as it was read, or its absence.
pub struct Record<'a> {
    api: &'a Api,
    resource: Resource,
    namespace: &'a str,
    name: &'a str,
    stored: Option<Document>,
    /// On the API server's clock, which all replicas share.
    pub read_at: SystemTime,
}

impl<'a> Record<'a> {
    /// Reads a Lease.
    pub async fn lease(api: &'a Api, namespace: &'a str, name: &'a str) -> Result<Self, ApiError> {
        Self::read(api, Gvk::new("coordination.k8s.io", "v1", "Lease"), "leases", namespace, name)
            .await
    }

    pub(crate) async fn secret(
        api: &'a Api,
        namespace: &'a str,
        name: &'a str,
    ) -> Result<Self, ApiError> {
        Self::read(api, Gvk::new("", "v1", "Secret"), "secrets", namespace, name).await
    }

    async fn read(
        api: &'a Api,
        gvk: Gvk,
        plural: &str,
        namespace: &'a str,
        name: &'a str,
    ) -> Result<Self, ApiError> {
        let resource = Resource::new(gvk, plural, Scope::Namespaced);
        let (stored, read_at) = api.get_dated(&object_path(&resource, namespace, name)).await?;
        Ok(Self { api, resource, namespace, name, stored, read_at })
    }

    /// `null` if there is none.
    pub fn object(&self) -> Value<'_> {
        self.stored.as_ref().map_or_else(Value::null, Document::root)
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.object().at(&["metadata", "annotations", key]).as_str()
    }

    /// Stores the edited object. It is a conflict if anyone has written or made it since it was read.
    pub async fn write(&self, edit: impl FnOnce(&mut Json)) -> Result<Document, ApiError> {
        let mut object = self.object().present().map(Value::to_json).unwrap_or_else(|| {
            json!({
                "apiVersion": self.resource.gvk.api_version(),
                "kind": self.resource.gvk.kind,
                "metadata": {"name": self.name, "labels": {"app.kubernetes.io/name": names::APP}},
            })
        });
        edit(&mut object);
        match self.stored {
            Some(_) => {
                self.api
                    .replace(&object_path(&self.resource, self.namespace, self.name), &object)
                    .await
            }
            None => {
                match self
                    .api
                    .create(&object_path(&self.resource, self.namespace, ""), &object)
                    .await
                {
                    Err(ApiError::Refused { code: 403, .. }) => Err(ApiError::Unusable(format!(
                        "the {} {}/{} is missing; run `portcullis install` again",
                        self.resource.gvk.kind, self.namespace, self.name
                    ))),
                    result => result,
                }
            }
        }
    }
}
