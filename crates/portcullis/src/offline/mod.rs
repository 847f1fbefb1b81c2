//! A cluster in memory, and the steps that an API server takes around the two admission stages.

mod admit;
mod apply;
mod archive;
mod between;
mod decode;
mod explanation;
mod kinds;
mod outcome;
mod secret;
mod stages;
mod store;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use portcullis_admission::{
    Environment, Facts, Inventory, Logic, ObjectRef, Origin, PolicySet, rbac_kinds,
};
use portcullis_kubernetes::POD_SECURITY_LABELS_RULE;
use portcullis_schema::{CRD_GROUP, CRD_KIND, GroupKind, Gvk, Resource, Scope};

use crate::catalog::Catalog;
use crate::input::Manifest;
pub(crate) use admit::Submission;
pub(crate) use apply::SERVER_METADATA;
use archive::Archive;
pub(crate) use decode::{Decoding, Validation};
pub(crate) use explanation::Explanation;
pub(crate) use outcome::Outcome;
pub(crate) use portcullis_manage::Verb;

pub(crate) struct Cluster {
    catalog: Catalog,
    inventory: Inventory,
    /// The kinds that some rule reads or a guard judges, or that `explain` reads.
    whole_kinds: HashMap<GroupKind, Resource>,
    /// The objects that came with the policies. No manifest changes them.
    pinned: HashSet<ObjectRef>,
    /// What this run has stored and no rule reads.
    archive: Archive,
    /// The Secrets that came from a live cluster.
    live_secrets: HashSet<ObjectRef>,
    /// In a server: what rules read in place of the inventory, and when they give up.
    outside: Option<(Arc<dyn Facts>, Instant)>,
}

fn is_crd(kind: &GroupKind) -> bool {
    kind.group == CRD_GROUP && kind.kind == CRD_KIND
}

impl Cluster {
    pub(crate) fn new(catalog: &Catalog) -> Self {
        let policies = &catalog.policies;
        let guards = policies.rules().iter().filter(|rule| rule.origin == Origin::Guard);
        let whole = guards
            .flat_map(|rule| rule.scope.resources().cloned())
            .chain(policies.kinds_read())
            .chain(rbac_kinds().into_iter().filter(|_| policies.reads_access()))
            .chain(portcullis_karmada::routing_kinds());
        Self {
            whole_kinds: whole.map(|resource| (resource.gvk.group_kind(), resource)).collect(),
            pinned: HashSet::new(),
            inventory: Inventory::new(policies, catalog.discovery.clone()),
            archive: Archive::default(),
            live_secrets: HashSet::new(),
            outside: None,
            catalog: catalog.clone(),
        }
    }

    pub(crate) fn kinds_needed_whole(&self) -> Vec<Resource> {
        self.whole_kinds.values().cloned().collect()
    }

    /// A kind that is not served stands in with no plural.
    fn resource_of(&self, gvk: &Gvk) -> Arc<Resource> {
        let served = self.inventory.discovery.find(gvk).cloned();
        served.unwrap_or_else(|| Resource::new(gvk.clone(), "", Scope::Namespaced).into())
    }

    /// Pod Security's labels are always looked at, which is no reason to keep every workload.
    fn is_judged(&self, gvk: &Gvk) -> bool {
        let resource = self.resource_of(gvk);
        self.catalog.policies.rules_for(&resource).any(|rule| rule.name != POD_SECURITY_LABELS_RULE)
    }

    /// The same cluster, whose rules read `facts` and have a deadline.
    pub(crate) fn within(self, facts: Arc<dyn Facts>, deadline: Instant) -> Self {
        Self { outside: Some((facts, deadline)), ..self }
    }

    fn environment(&self) -> Environment<'_> {
        Environment {
            facts: self.outside.as_ref().map_or(&self.inventory, |(facts, _)| facts.as_ref()),
            deadline: self.outside.as_ref().map(|(_, deadline)| *deadline),
            now: SystemTime::now(),
            seed: rand::random(),
        }
    }

    pub(crate) fn knows_fields_of(&self, gvk: &Gvk) -> bool {
        self.inventory.discovery.find(gvk).is_some_and(|resource| resource.schema.is_some())
    }

    pub(crate) fn policies(&self) -> Arc<PolicySet> {
        self.catalog.policies.clone()
    }

    pub(crate) fn into_inventory(self) -> Inventory {
        self.inventory
    }

    /// The kinds whose objects can sway the verdict on one of this kind. `None` if it can change the
    /// kinds that are served, or depends on them.
    pub(crate) fn kinds_read_for(&self, gvk: &Gvk) -> Option<Vec<GroupKind>> {
        let (policies, resource) = (&self.catalog.policies, self.resource_of(gvk));
        let is_open = |logic: &dyn Logic| logic.reads_discovery() || !logic.creates().is_empty();
        if is_crd(&gvk.group_kind())
            || policies.rules_for(&resource).any(|rule| is_open(rule.logic.as_ref()))
        {
            return None;
        }
        let roles = rbac_kinds().into_iter().filter(|_| policies.reads_access());
        let read = policies.kinds_read_for(&resource).into_iter().chain(roles);
        Some(read.map(|resource| resource.gvk.group_kind()).collect())
    }

    /// The object that a manifest names.
    pub(crate) fn target_of(&self, manifest: &Manifest, decoding: &Decoding) -> ObjectRef {
        let resource = self.inventory.discovery.find(&manifest.gvk).map(Arc::as_ref);
        ObjectRef { kind: manifest.gvk.group_kind(), name: decoding.name(manifest, resource) }
    }
}
