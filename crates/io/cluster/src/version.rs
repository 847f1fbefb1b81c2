//! Asks an API server which release it is, and which fields its own kinds have.

use std::collections::BTreeSet;

use portcullis_schema::{Gvk, KubernetesVersion, PublishedStructs, Resource, is_kubernetes_group};

use crate::api::{Api, ApiError, group_path};

impl Api {
    /// The default one behind a proxy that does not pass `/version` on.
    pub async fn kubernetes_version(&self) -> Result<KubernetesVersion, ApiError> {
        let Some(info) = self.get("/version").await? else {
            return Ok(KubernetesVersion::default());
        };
        let unreadable = || ApiError::Unusable("the API server does not tell its version".into());
        KubernetesVersion::of_server(info.root()).ok_or_else(unreadable)
    }

    /// The structs of those of Kubernetes' own kinds that are served.
    pub async fn published_structs(
        &self,
        served: &[Resource],
    ) -> Result<PublishedStructs, ApiError> {
        let own = served.iter().filter(|resource| is_kubernetes_group(&resource.gvk.group));
        let mut structs = PublishedStructs::default();
        for path in BTreeSet::from_iter(own.map(|resource| group_path(&resource.gvk))) {
            // A group without a document keeps the fields that are built in.
            let document = self.get(&format!("/openapi/v3{path}")).await?.unwrap_or_default();
            structs.add(document.root());
        }
        Ok(structs)
    }
}

/// For a server that is followed. OpenAPI is megabytes, so it is read only for the kinds whose fields are not
/// built in, and only when those change.
#[derive(Default)]
pub(crate) struct PublishedFields {
    read_for: (KubernetesVersion, Vec<Gvk>),
    with_fields: KubernetesVersion,
}

impl PublishedFields {
    pub(crate) async fn of(
        &mut self,
        api: &Api,
        served: &[Resource],
        version: KubernetesVersion,
    ) -> KubernetesVersion {
        let own = served.iter().filter(|resource| is_kubernetes_group(&resource.gvk.group));
        let mut unknown = Vec::from_iter(own.map(|resource| resource.clone().in_version(version)));
        unknown.retain(|resource| !version.is_known() || !resource.is_built_in());
        let wanted = (version, Vec::from_iter(unknown.iter().map(|resource| resource.gvk.clone())));
        if unknown.is_empty() {
            return version;
        } else if wanted != self.read_for {
            match api.published_structs(&unknown).await {
                Ok(structs) => {
                    *self = Self { read_for: wanted, with_fields: version.with_fields(&structs) }
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot read OpenAPI, so the fields that are built in count");
                    return version;
                }
            }
        }
        self.with_fields
    }
}
