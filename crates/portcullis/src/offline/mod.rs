//! A cluster in memory, and the steps that an API server takes around the two admission stages.

mod admit;
mod apply;
mod decode;
mod explanation;
mod kinds;

use std::collections::HashMap;
use std::sync::Arc;

use portcullis_admission::{Inventory, ObjectName, ObjectRef, Work};
use portcullis_schema::{
    CRD_GROUP, CRD_KIND, CrdError, Discovery, GroupKind, Gvk, Mistake, Resource, resources_of_crd,
};
use portcullis_value::Document;

use crate::guards::Catalog;
use crate::input::{Item, Manifest, Problem};
pub(crate) use admit::{Outcome, Submission, Verb};
pub(crate) use apply::{LAST_APPLIED, SERVER_METADATA};
pub(crate) use decode::{Decoding, Validation};
pub(crate) use explanation::Explanation;

pub(crate) struct Cluster {
    catalog: Catalog,
    inventory: Inventory,
    /// The kinds that some rule judges or reads, or that `explain` does.
    /// Admitted objects of other kinds are forgotten.
    kept_kinds: HashMap<GroupKind, Resource>,
    /// What kubectl would have recorded for the objects that this run applied.
    last_applied: HashMap<ObjectRef, Document>,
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
        let judged = policies.rules().iter().map(|rule| rule.scope.resource.clone());
        let kept = judged.chain(policies.kinds_read()).chain(portcullis_karmada::routing_kinds());
        Self {
            kept_kinds: kept.map(|resource| (resource.gvk.group_kind(), resource)).collect(),
            inventory: Inventory::new(policies, catalog.discovery.clone()),
            last_applied: HashMap::new(),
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

    fn store(&mut self, manifest: &Manifest, decoding: &Decoding) -> Result<(), Problem> {
        self.refuse_misspelled(manifest, &manifest.gvk)?;
        let resource = self.inventory.discovery.find(&manifest.gvk).cloned();
        let (name, object) = decoding.stored(manifest, resource.as_deref())?;
        // An object with a `Spec` would seem to hold nothing, and conflict with nothing.
        let faults =
            resource.iter().filter_map(|r| r.schema.as_ref()).flat_map(|s| s.faults(object.root()));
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

    pub(crate) fn kept_kinds(&self) -> Vec<Resource> {
        self.kept_kinds.values().cloned().collect()
    }

    pub(crate) fn knows_fields_of(&self, gvk: &Gvk) -> bool {
        self.inventory.discovery.find(gvk).is_some_and(|resource| resource.schema.is_some())
    }

    /// Serves Kubernetes' own kinds and those of a live cluster's CRDs, and no others.
    pub(crate) fn serve_only(&mut self, crds: Vec<Document>) -> Result<(), CrdError> {
        self.inventory.discovery = Discovery::kubernetes();
        for crd in crds {
            self.inventory.discovery.extend(resources_of_crd(crd.root())?);
        }
        Ok(())
    }

    /// Stores an object of a live cluster as it is.
    pub(crate) fn adopt(&mut self, resource: &Resource, object: Document) {
        let target =
            ObjectRef { kind: resource.gvk.group_kind(), name: ObjectName::of(object.root()) };
        self.inventory.insert(target, object.into());
    }

    /// Where a live cluster may have a version of this manifest that has not been copied.
    pub(crate) fn unknown_stored_version(
        &self,
        manifest: &Manifest,
        decoding: &Decoding,
    ) -> Option<(Arc<Resource>, ObjectName)> {
        let (resource, target) =
            (self.inventory.discovery.find(&manifest.gvk)?, self.target_of(manifest, decoding));
        // A Secret's values have no place in a report.
        let is_wanted =
            !self.keeps(&target) && !target.name.name.is_empty() && target.kind.kind != "Secret";
        is_wanted.then(|| (resource.clone(), target.name))
    }

    fn defined_by(
        manifest: &Manifest,
        object: &Document,
    ) -> Result<Option<Vec<Resource>>, Problem> {
        let resources = is_crd(&manifest.gvk.group_kind()).then(|| resources_of_crd(object.root()));
        resources.transpose().map_err(|error| manifest.problem(&error.field, &error))
    }

    pub(crate) fn into_inventory(self) -> Inventory {
        self.inventory
    }

    /// Whether the verdict on a manifest, or its effect on others, goes beyond the one object that it
    /// names. Manifests for which this is false can be judged side by side.
    pub(crate) fn is_entangled(&self, manifest: &Manifest) -> bool {
        let Gvk { group, kind, .. } = &manifest.gvk;
        is_crd(&manifest.gvk.group_kind())
            || manifest.is_review()
            || self.catalog.policies.rules_for(group, kind).any(|rule| rule.reads_facts())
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
