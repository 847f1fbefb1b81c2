//! The objects of the cluster in memory: which are kept, in what form, and how requests change them.

use std::sync::Arc;

use portcullis_admission::{ObjectName, ObjectRef, Work};
use portcullis_schema::{Gvk, Mistake, Resource, resources_of_crd};
use portcullis_value::{Document, FieldPath};

use super::archive::{Encoded, Record};
use super::{Cluster, Decoding, Outcome, Submission, Verb, is_crd, secret};
use crate::input::{Item, Manifest, Problem};

/// What an admitted request does to the cluster.
pub(super) enum Change {
    None,
    Store {
        target: ObjectRef,
        /// For the inventory, where rules can read it.
        object: Option<Arc<Document>>,
        /// For the archive.
        record: Record,
        /// For a CRD, the resources that it serves.
        defines: Option<Vec<Resource>>,
    },
    Delete(ObjectRef),
}

/// What the cluster has under one name.
pub(super) struct Previous {
    pub(super) object: Option<Arc<Document>>,
    pub(super) applied: Option<Document>,
}

pub(super) fn defined_by(
    manifest: &Manifest,
    object: &Document,
) -> Result<Option<Vec<Resource>>, Problem> {
    let defines = is_crd(&manifest.gvk.group_kind()) && !object.root().is_null();
    let resources = defines.then(|| resources_of_crd(object.root()));
    resources.transpose().map_err(|error| manifest.problem(&error.field, &error))
}

impl Cluster {
    /// Stores objects with server defaults but without admission. Of two of one name the later stays.
    pub(crate) fn load(&mut self, stored: Vec<Item>, decoding: &Decoding) -> Vec<Problem> {
        // CRDs go first: they say where the other objects live.
        let (crds, others): (Vec<_>, Vec<_>) = stored
            .into_iter()
            .partition(|item| item.as_ref().is_ok_and(|m| is_crd(&m.gvk.group_kind())));
        let results = crds.into_iter().chain(others).map(|item| self.load_one(&item?, decoding));
        results.filter_map(Result::err).collect()
    }

    /// As [`load`](Self::load), for objects that stay as they are from then on.
    pub(crate) fn pin(&mut self, manifests: Vec<Manifest>, decoding: &Decoding) -> Vec<Problem> {
        let targets: Vec<_> = manifests.iter().map(|m| self.target_of(m, decoding)).collect();
        let problems = self.load(manifests.into_iter().map(Ok).collect(), decoding);
        self.pinned.extend(targets);
        problems
    }

    fn load_one(&mut self, manifest: &Manifest, decoding: &Decoding) -> Result<(), Problem> {
        self.refuse_misspelled(manifest, &manifest.gvk)?;
        let resource = self.inventory.discovery.find(&manifest.gvk).cloned();
        let (name, object) = decoding.stored(manifest, resource.as_deref())?;
        // An object with a `Spec` would seem to hold nothing, and conflict with nothing.
        let schema = resource.as_ref().and_then(|resource| resource.schema.as_ref());
        let mut faults = schema.iter().flat_map(|schema| schema.faults(manifest.document.root()));
        if let Some(fault) =
            faults.find(|f| f.path.steps().len() == 1 && matches!(f.mistake, Mistake::Miscased(_)))
        {
            return Err(manifest.problem(&fault.path, fault.mistake));
        }
        self.change(Change::Store {
            target: ObjectRef { kind: manifest.gvk.group_kind(), name },
            defines: defined_by(manifest, &object)?,
            object: Some(object.into()),
            record: Record::default(),
        });
        Ok(())
    }

    /// Stores an object of a live cluster as it is, unless there is one of its name.
    pub(crate) fn adopt(&mut self, resource: &Resource, object: Document) {
        let target =
            ObjectRef { kind: resource.gvk.group_kind(), name: ObjectName::of(object.root()) };
        if !self.holds(&target) {
            self.live_secrets.extend(secret::is_secret(&target.kind).then(|| target.clone()));
            self.inventory.insert(target, object.into());
        }
    }

    /// Where a live cluster may have a version of this manifest that has not been copied.
    pub(crate) fn unknown_stored_version(
        &self,
        manifest: &Manifest,
        submission: &Submission,
    ) -> Option<(Arc<Resource>, ObjectName)> {
        let resource = self.inventory.discovery.find(&manifest.gvk)?;
        let target = self.target_of(manifest, &submission.decoding);
        // Few may read Secrets, so one is asked for only if a verdict can depend on it.
        let matters = if secret::is_secret(&target.kind) {
            submission.verb != Verb::Create && self.is_judged(&manifest.gvk)
        } else {
            submission.explains || self.is_judged(&manifest.gvk)
        };
        let is_unknown = !self.whole_kinds.contains_key(&target.kind)
            && !self.holds(&target)
            && !target.name.name.is_empty();
        (matters && is_unknown).then(|| (resource.clone(), target.name))
    }

    pub(super) fn holds(&self, target: &ObjectRef) -> bool {
        self.inventory.get(target).is_some() || self.archive.contains(target)
    }

    fn is_in_inventory(&self, target: &ObjectRef) -> bool {
        self.whole_kinds.contains_key(&target.kind) || self.inventory.get(target).is_some()
    }

    /// Whether a later manifest could meet this object: as a fact, or as the stored version that
    /// makes it an update. Other admitted objects are forgotten.
    pub(super) fn keeps(&self, gvk: &Gvk, target: &ObjectRef) -> bool {
        self.whole_kinds.contains_key(&target.kind) || self.holds(target) || self.is_judged(gvk)
    }

    pub(super) fn previous(&self, target: &ObjectRef) -> anyhow::Result<Previous> {
        let Record { object, applied } = self.archive.get(target)?;
        let object = match self.inventory.get(target) {
            Some(object) => Some(object.clone()),
            None => object.decode()?.map(Arc::new),
        };
        Ok(Previous { object, applied: applied.decode()? })
    }

    /// The change that stores an admitted object. Without `applied`, the last one still counts.
    pub(super) fn storing(
        &self,
        manifest: &Manifest,
        target: ObjectRef,
        object: &Arc<Document>,
        applied: Encoded,
        defines: Option<Vec<Resource>>,
    ) -> Result<Change, Problem> {
        let is_read = self.is_in_inventory(&target);
        let record = || {
            anyhow::Ok(Record {
                object: if is_read { Encoded::default() } else { Encoded::of(&**object)? },
                applied: if applied.is_none() {
                    self.archive.get(&target)?.applied
                } else {
                    applied
                },
            })
        };
        let record = record().map_err(|error| unkept(manifest, &error))?;
        Ok(Change::Store { target, object: is_read.then(|| object.clone()), record, defines })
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
            Change::Store { target, object, record, defines } => {
                if let Some(resources) = defines {
                    self.inventory.discovery.remove(&target.name.name);
                    self.inventory.discovery.extend(resources);
                }
                if let Some(object) = object {
                    self.inventory.insert(target.clone(), object);
                }
                self.archive.insert(target, record);
            }
            Change::Delete(target) => {
                if is_crd(&target.kind) {
                    self.inventory.discovery.remove(&target.name.name);
                }
                self.inventory.remove(&target);
                self.archive.remove(&target);
            }
        }
    }
}

/// An object that is past the limits of the JSON reader cannot come back from the archive.
pub(super) fn unkept(manifest: &Manifest, error: &anyhow::Error) -> Problem {
    let cause = format!("cannot keep this object from one manifest to the next: {error:#}");
    manifest.problem(&FieldPath::default(), cause)
}
