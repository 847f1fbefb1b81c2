//! A cluster in memory, and the steps that an API server takes around the two admission stages.

mod admit;
mod apply;
mod decode;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use portcullis_admission::{Inventory, ObjectRef, PolicySet};
use portcullis_schema::{CRD_GROUP, CRD_KIND, GroupKind, Gvk, Resource, resources_of_crd};
use portcullis_value::Document;

use crate::guards::Catalog;
use crate::input::{Item, Manifest, Problem};
pub(crate) use admit::{Outcome, Submission, Verb};
pub(crate) use decode::{Decoding, Validation};

pub(crate) struct Cluster {
    policies: Arc<PolicySet>,
    inventory: Inventory,
    /// The kinds that some rule judges or reads. Admitted objects of other kinds are forgotten.
    kept_kinds: HashSet<GroupKind>,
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

fn is_crd(gvk: &Gvk) -> bool {
    gvk.group == CRD_GROUP && gvk.kind == CRD_KIND
}

impl Cluster {
    /// A cluster that holds `stored`, with server defaults but without admission. Of two objects of
    /// one name the later stays.
    pub(crate) fn load(
        catalog: &Catalog,
        stored: Vec<Item>,
        decoding: &Decoding,
    ) -> (Self, Vec<Problem>) {
        let policies = catalog.policies.clone();
        let judged = policies.rules().iter().map(|rule| rule.scope.resource.clone());
        let mut cluster = Self {
            kept_kinds: judged.chain(policies.kinds_read()).map(|r| r.gvk.group_kind()).collect(),
            inventory: Inventory::new(&policies, catalog.discovery.clone()),
            last_applied: HashMap::new(),
            policies,
        };
        // CRDs go first: they say where the other objects live.
        let (crds, others): (Vec<_>, Vec<_>) =
            stored.into_iter().partition(|item| item.as_ref().is_ok_and(|m| is_crd(&m.gvk)));
        let problems = crds
            .into_iter()
            .chain(others)
            .filter_map(|item| item.and_then(|manifest| cluster.store(&manifest, decoding)).err());
        let problems = problems.collect();
        (cluster, problems)
    }

    fn store(&mut self, manifest: &Manifest, decoding: &Decoding) -> Result<(), Problem> {
        let resource = self.inventory.discovery.find(&manifest.gvk).cloned();
        let (name, object) = decoding.stored(manifest, resource.as_deref())?;
        let defines = Self::defined_by(manifest, &object)?;
        let target = ObjectRef { kind: manifest.gvk.group_kind(), name };
        self.change(Change::Store { target, object: Arc::new(object), applied: None, defines });
        Ok(())
    }

    fn defined_by(
        manifest: &Manifest,
        object: &Document,
    ) -> Result<Option<Vec<Resource>>, Problem> {
        let resources = is_crd(&manifest.gvk).then(|| resources_of_crd(object.root()));
        resources.transpose().map_err(|error| manifest.problem(&error.field, &error))
    }

    pub(crate) fn into_inventory(self) -> Inventory {
        self.inventory
    }

    /// Whether the verdict on a manifest, or its effect on others, goes beyond the one object that it
    /// names. Manifests for which this is false can be judged side by side.
    pub(crate) fn is_entangled(&self, manifest: &Manifest) -> bool {
        let Gvk { group, kind, .. } = &manifest.gvk;
        is_crd(&manifest.gvk)
            || manifest.is_review()
            || self.policies.rules_for(group, kind).any(|rule| rule.reads_facts())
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
                if target.kind.group == CRD_GROUP && target.kind.kind == CRD_KIND {
                    self.inventory.discovery.remove(&target.name.name);
                }
                self.inventory.remove(&target);
                self.last_applied.remove(&target);
            }
        }
    }
}
