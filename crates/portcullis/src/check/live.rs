//! `--cluster`: the rules and the inventory come from a live cluster, which is only read.

use std::time::Duration;

use anyhow::Context;
use portcullis_admission::Stage;
use portcullis_cluster::{Api, configurations, names, object_path};
use portcullis_schema::{CRD_GROUP, CRD_KIND, Gvk, Resource, Scope};
use portcullis_value::Document;
use tokio::runtime::Runtime;

use super::Options;
use crate::guards::RuleOptions;
use crate::input::Item;
use crate::offline::{Cluster, Decoding};

const CALL_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Live {
    runtime: Runtime,
    api: Api,
}

impl Live {
    pub(super) fn connect(options: &Options) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let api = runtime.block_on(Api::connect(
            options.kubeconfig.as_deref(),
            options.context.as_deref(),
            CALL_TIMEOUT,
        ))?;
        Ok(Self { runtime, api })
    }

    fn get(
        &self,
        resource: &Resource,
        namespace: &str,
        name: &str,
    ) -> anyhow::Result<Option<Document>> {
        let found = self.runtime.block_on(self.api.get(&object_path(resource, namespace, name)));
        found.with_context(|| {
            format!("cannot read {} {name:?} in {}", resource.gvk.kind, self.api.server())
        })
    }

    fn list(&self, resource: &Resource) -> anyhow::Result<Vec<Document>> {
        match self.runtime.block_on(self.api.list(resource)) {
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            listed => listed.with_context(|| {
                format!("cannot list {} in {}", resource.qualified_plural(), self.api.server())
            }),
        }
    }

    /// The settings of the installation there, if there is one.
    pub(super) fn settings(&self) -> anyhow::Result<Option<RuleOptions>> {
        let configuration =
            self.get(&configurations(Stage::Validate), "", names::WEBHOOKS)?.unwrap_or_default();
        let flags = configuration
            .root()
            .at(&["metadata", "annotations", names::SETTINGS_ANNOTATION])
            .as_str();
        let parse = |flags| RuleOptions::from_arguments(serde_json::from_str(flags)?);
        flags
            .map(parse)
            .transpose()
            .context("cannot use the settings of the installation; is it newer than this program?")
    }

    /// Copies the CRDs, and every object that a rule could look at.
    pub(super) fn fill(&self, cluster: &mut Cluster) -> anyhow::Result<()> {
        let crds = Resource::new(
            Gvk::new(CRD_GROUP, "v1", CRD_KIND),
            "customresourcedefinitions",
            Scope::Cluster,
        );
        cluster.serve_only(self.list(&crds)?).context("cannot use a CRD of the cluster")?;
        for resource in cluster.kept_kinds() {
            self.list(&resource)?.into_iter().for_each(|object| cluster.adopt(&resource, object));
        }
        Ok(())
    }

    /// Copies the stored versions of manifests of other kinds. They say who has claimed them.
    pub(super) fn fill_for(
        &self,
        items: &[Item],
        cluster: &mut Cluster,
        decoding: &Decoding,
    ) -> anyhow::Result<()> {
        for manifest in items.iter().flatten() {
            let Some((resource, name)) = cluster.unknown_stored_version(manifest, decoding) else {
                continue;
            };
            if let Some(object) = self.get(&resource, &name.namespace, &name.name)? {
                cluster.adopt(&resource, object);
            }
        }
        Ok(())
    }
}
