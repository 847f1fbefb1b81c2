//! Reads and fills in the two webhook configurations.

use portcullis_admission::Stage;
use portcullis_value::Document;
use serde_json::{Value as Json, json};

use super::Steward;
use crate::api::{ApiError, object_path};
use crate::names;
use crate::registration::configurations;

/// The configuration that the installation made, or why there is none.
pub(super) type Configuration = Result<Document, String>;

impl Steward {
    pub(super) async fn configuration(&self, stage: Stage) -> Result<Configuration, ApiError> {
        let (resource, name, namespace) = (configurations(stage), names::WEBHOOKS, &self.namespace);
        let stored = self.api.get(&object_path(&resource, "", name)).await?.unwrap_or_default();
        let is_ours =
            stored.root().at(&["metadata", "annotations", names::NAMESPACE_ANNOTATION]).text()
                == namespace;
        Ok(is_ours.then_some(stored).ok_or_else(|| {
            format!(
                "there is no {} {name} for namespace {namespace}; `portcullis install` makes it",
                resource.gvk.kind
            )
        }))
    }

    /// Reads a configuration, and [fills it in](Self::fill_in).
    pub(super) async fn register(
        &mut self,
        stage: Stage,
        webhooks: Vec<Json>,
    ) -> Result<Option<String>, ApiError> {
        let stored = self.configuration(stage).await?;
        self.fill_in(stage, webhooks, stored).await
    }

    /// Fills in a configuration, or says why there is none to fill in.
    pub(super) async fn fill_in(
        &mut self,
        stage: Stage,
        webhooks: Vec<Json>,
        stored: Configuration,
    ) -> Result<Option<String>, ApiError> {
        let stored = match stored {
            Ok(stored) => stored,
            Err(missing) => return Ok(Some(missing)),
        };
        let (resource, metadata) = (configurations(stage), stored.root().get("metadata"));
        let (kind, path) = (&resource.gvk.kind, object_path(&resource, "", names::WEBHOOKS));
        let version = metadata.get("resourceVersion").text();
        if self.applied.get(&stage).is_some_and(|(last, at)| *last == webhooks && at == version) {
            return Ok(None);
        }
        // With the uid, an apply fails on an object that was deleted meanwhile, and does not make it.
        let configuration = json!({
            "apiVersion": resource.gvk.api_version(),
            "kind": kind,
            "metadata": {"name": names::WEBHOOKS, "uid": metadata.get("uid"),
                "annotations": {names::SETTINGS_ANNOTATION: json!(self.registration.settings).to_string()}},
            "webhooks": webhooks,
        });
        let result = self.api.apply(&path, "portcullis-serve", &configuration).await?;
        let new_version = result.root().at(&["metadata", "resourceVersion"]).text();
        if new_version != version {
            tracing::info!(kind, "registered");
        }
        self.applied.insert(stage, (webhooks, new_version.to_owned()));
        Ok(None)
    }
}
