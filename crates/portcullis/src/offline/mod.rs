//! A cluster in memory, and the steps that an API server takes around the two admission stages.

mod admit;
mod apply;
mod between;
mod decode;
mod explanation;
mod kinds;
mod stages;
mod stored;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use portcullis_admission::{
    Environment, Facts, Inventory, ObjectName, ObjectRef, Origin, Work, rbac_kinds,
};
use portcullis_kubernetes::POD_SECURITY_LABELS_RULE;
use portcullis_schema::{
    CRD_GROUP, CRD_KIND, GroupKind, Gvk, Mistake, Resource, Scope, resources_of_crd,
};
use portcullis_value::Document;

use crate::catalog::Catalog;
use crate::input::{Item, Manifest, Problem};
pub(crate) use admit::{Outcome, Submission, Verb};
pub(crate) use apply::{LAST_APPLIED, SERVER_METADATA};
pub(crate) use decode::{Decoding, Validation};
pub(crate) use explanation::Explanation;

pub(crate) struct Cluster {
    catalog: Catalog,
    inventory: Inventory,
    /// The kinds that some rule reads or a guard judges, or that `explain` reads.
    whole_kinds: HashMap<GroupKind, Resource>,
    /// The objects that came with the policies. No manifest changes them.
    pinned: HashSet<ObjectRef>,
    /// What kubectl would have recorded for the objects that this run applied.
    last_applied: HashMap<ObjectRef, Document>,
    /// In a server: what rules read in place of the inventory, and when they give up.
    outside: Option<(Arc<dyn Facts>, Instant)>,
}

/// What an admitted request does to the cluster.
enum Change {
    None,
    Store {
        target: ObjectRef,
        object: Arc<Document>,
        applied: Option<Document>,
        /// For a CRD, the resources that it serves.
        defines: Option<Vec<Resource>>,
    },
    Delete(ObjectRef),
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
            last_applied: HashMap::new(),
            outside: None,
            catalog: catalog.clone(),
        }
    }

    /// Stores objects with server defaults but without admission. Of two of one name the later stays.
    pub(crate) fn load(&mut self, stored: Vec<Item>, decoding: &Decoding) -> Vec<Problem> {
        // CRDs go first: they say where the other objects live.
        let (crds, others): (Vec<_>, Vec<_>) = stored
            .into_iter()
            .partition(|item| item.as_ref().is_ok_and(|m| is_crd(&m.gvk.group_kind())));
        let results = crds.into_iter().chain(others).map(|item| self.store(&item?, decoding));
        results.filter_map(Result::err).collect()
    }

    /// As [`load`](Self::load), for objects that stay as they are from then on.
    pub(crate) fn pin(&mut self, manifests: Vec<Manifest>, decoding: &Decoding) -> Vec<Problem> {
        let targets: Vec<_> = manifests.iter().map(|m| self.target_of(m, decoding)).collect();
        let problems = self.load(manifests.into_iter().map(Ok).collect(), decoding);
        self.pinned.extend(targets);
        problems
    }

    fn store(&mut self, manifest: &Manifest, decoding: &Decoding) -> Result<(), Problem> {
        self.refuse_misspelled(manifest, &manifest.gvk)?;
        let resource = self.inventory.discovery.find(&manifest.gvk).cloned();
        let (name, object) = decoding.stored(manifest, resource.as_deref())?;
        // An object with a `Spec` would seem to hold nothing, and conflict with nothing.
        let faults = resource
            .iter()
            .filter_map(|r| r.schema.as_ref())
            .flat_map(|s| s.faults(manifest.document.root()));
        if let Some(fault) = faults
            .into_iter()
            .find(|f| f.path.steps().len() == 1 && matches!(f.mistake, Mistake::Miscased(_)))
        {
            return Err(manifest.problem(&fault.path, fault.mistake));
        }
        let defines = Self::defined_by(manifest, &object)?;
        let target = ObjectRef { kind: manifest.gvk.group_kind(), name };
        self.change(Change::Store { target, object: Arc::new(object), applied: None, defines });
        Ok(())
    }

    pub(crate) fn kinds_needed_whole(&self) -> Vec<Resource> {
        self.whole_kinds.values().cloned().collect()
    }

    /// A kind that is not served stands in with no plural.
    fn resource_of(&self, gvk: &Gvk) -> Arc<Resource> {
        let served = self.inventory.discovery.find(gvk).cloned();
        served.unwrap_or_else(|| Resource::new(gvk.clone(), "", Scope::Namespaced).into())
    }

    /// Whether a later manifest could meet this object: as a fact, or as the stored version that
    /// makes it an update. Other admitted objects are forgotten.
    fn keeps(&self, gvk: &Gvk, target: &ObjectRef) -> bool {
        self.whole_kinds.contains_key(&target.kind)
            || self.inventory.get(target).is_some()
            || self.is_judged(gvk)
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

    /// Stores an object of a live cluster as it is, unless there is one of its name.
    pub(crate) fn adopt(&mut self, resource: &Resource, object: Document) {
        let target =
            ObjectRef { kind: resource.gvk.group_kind(), name: ObjectName::of(object.root()) };
        if self.inventory.get(&target).is_none() {
            self.inventory.insert(target, object.into());
        }
    }

    /// Where a live cluster may have a version of this manifest that has not been copied.
    pub(crate) fn unknown_stored_version(
        &self,
        manifest: &Manifest,
        submission: &Submission,
    ) -> Option<(Arc<Resource>, ObjectName)> {
        let (resource, target) = (
            self.inventory.discovery.find(&manifest.gvk)?,
            self.target_of(manifest, &submission.decoding),
        );
        // A Secret's values have no place in a report.
        let is_wanted = (submission.explains || self.is_judged(&manifest.gvk))
            && !self.whole_kinds.contains_key(&target.kind)
            && self.inventory.get(&target).is_none()
            && !target.name.name.is_empty()
            && target.kind.kind != "Secret";
        is_wanted.then(|| (resource.clone(), target.name))
    }

    fn defined_by(
        manifest: &Manifest,
        object: &Document,
    ) -> Result<Option<Vec<Resource>>, Problem> {
        let resources = is_crd(&manifest.gvk.group_kind()).then(|| resources_of_crd(object.root()));
        resources.transpose().map_err(|error| manifest.problem(&error.field, &error))
    }

    pub(crate) fn policies(&self) -> Arc<portcullis_admission::PolicySet> {
        self.catalog.policies.clone()
    }

    pub(crate) fn into_inventory(self) -> Inventory {
        self.inventory
    }

    /// The kinds whose objects can sway the verdict on one of this kind. `None` if it can change the
    /// kinds that are served, or depends on them.
    pub(crate) fn kinds_read_for(&self, gvk: &Gvk) -> Option<Vec<GroupKind>> {
        let (policies, resource) = (&self.catalog.policies, self.resource_of(gvk));
        let is_open = |logic: &dyn portcullis_admission::Logic| {
            logic.reads_discovery() || !logic.creates().is_empty()
        };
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

    /// Puts an admitted object, and what its rules created, in the cluster.
    pub(crate) fn commit(&mut self, outcome: &mut Outcome) {
        for (target, object) in outcome.created() {
            self.inventory.insert(target.clone(), Arc::new(object.clone()));
        }
        for effect in &outcome.decision.effects {
            if let Work::Replace { target, object } = &effect.work {
                self.inventory.insert(target.clone(), Arc::new(object.clone()));
            }
        }
        self.change(std::mem::replace(&mut outcome.change, Change::None));
    }

    fn change(&mut self, change: Change) {
        match change {
            Change::None => {}
            Change::Store { target, .. } | Change::Delete(target)
                if self.pinned.contains(&target) => {}
            Change::Store { target, object, applied, defines } => {
                if let Some(resources) = defines {
                    self.inventory.discovery.remove(&target.name.name);
                    self.inventory.discovery.extend(resources);
                }
                if let Some(applied) = applied {
                    self.last_applied.insert(target.clone(), applied);
                }
                self.inventory.insert(target, object);
            }
            Change::Delete(target) => {
                if is_crd(&target.kind) {
                    self.inventory.discovery.remove(&target.name.name);
                }
                self.inventory.remove(&target);
                self.last_applied.remove(&target);
            }
        }
    }
}
