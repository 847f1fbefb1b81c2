//! The kinds that can hold objects, by live discovery.

use std::collections::{BTreeSet, HashMap};

use portcullis_cluster::{ApiError, ServedKind};
use portcullis_schema::{Discovery, GroupKind, Gvk, Resource, Scope};
use portcullis_value::Value;

use crate::Store;

/// What a store serves.
#[derive(Default)]
pub struct Served {
    /// Every kind.
    pub discovery: Discovery,
    /// Those that can be created and listed. Of a group's versions the preferred one comes first.
    pub(crate) stored: Vec<Resource>,
    /// The groups whose own server is away, so that their kinds are not known.
    pub(crate) absent_groups: BTreeSet<String>,
}

impl Served {
    /// Asks the cluster, or looks through the files.
    pub async fn read(store: &Store) -> Result<Self, ApiError> {
        let Some(api) = &store.api else { return Ok(Self::of_files(store)) };
        let too_old = "the API server has no aggregated discovery, as since Kubernetes 1.27";
        let (mut served, mut all) = (Self::default(), Vec::new());
        for version in api.discover().await?.ok_or(ApiError::Unusable(too_old.into()))? {
            if version.is_stale && version.kinds.is_empty() {
                served.absent_groups.insert(version.group);
            }
            for ServedKind { resource, is_stored } in version.kinds {
                served.stored.extend(is_stored.then(|| resource.clone()));
                all.push(resource);
            }
        }
        served.discovery.learn(&all, api.kubernetes_version().await?);
        Ok(served)
    }

    /// A kind without a CRD stands in with no plural.
    fn of_files(store: &Store) -> Self {
        let discovery = store.files.discovery.clone();
        let mut found = HashMap::new();
        for kind in store.files.kinds() {
            for (name, object) in store.files.stored_objects_of(kind).iter() {
                let gvk = Gvk::new(&kind.group, version_of(object.root()), &kind.kind);
                let scope =
                    if name.namespace.is_empty() { Scope::Cluster } else { Scope::Namespaced };
                found.entry(gvk).or_insert(scope);
            }
        }
        let resource = |(gvk, scope)| match discovery.find(&gvk) {
            Some(known) => Resource::clone(known),
            None => Resource::new(gvk, "", scope),
        };
        let mut stored: Vec<_> = found.into_iter().map(resource).collect();
        stored.sort_by_key(|resource| resource.gvk.to_string());
        Self { discovery, stored, absent_groups: BTreeSet::new() }
    }

    /// The served versions of a kind, the preferred one first.
    pub(crate) fn versions<'s>(&'s self, kind: &GroupKind) -> Vec<&'s Resource> {
        let is_kind = |resource: &&Resource| {
            resource.gvk.kind == kind.kind && resource.gvk.group == kind.group
        };
        self.stored.iter().filter(is_kind).collect()
    }
}

pub(crate) fn version_of(object: Value<'_>) -> &str {
    object.get("apiVersion").text().rsplit('/').next().unwrap_or_default()
}
