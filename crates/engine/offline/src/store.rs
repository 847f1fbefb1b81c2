//! The objects that are in the cluster before a run.

use std::sync::Arc;

use portcullis_admission::{ObjectName, ObjectRef};
use portcullis_input::{Item, Manifest, Problem};
use portcullis_schema::{Mistake, Resource, as_stored, resources_of_crd};
use portcullis_value::Document;

use crate::namespace_labels::{is_namespace, joined};
use crate::{Cluster, Decoding, Submission, Verb, is_crd, secret};

/// For a CRD, the resources that it serves.
pub(crate) fn defined_by(
    manifest: &Manifest,
    object: &Document,
) -> Result<Option<Vec<Resource>>, Problem> {
    let defines = is_crd(&manifest.gvk.group_kind()) && !object.root().is_null();
    let resources = defines.then(|| resources_of_crd(object.root()));
    resources.transpose().map_err(|error| manifest.problem(&error.field, &error))
}

impl Cluster {
    /// Stores objects with server defaults but without admission. Of two of one name the later stays.
    pub fn load(&mut self, stored: Vec<Item>, decoding: &Decoding) -> Vec<Problem> {
        self.take_in(stored, decoding, |cluster, target, object| {
            cluster.stored.insert(target.clone(), object.clone());
            if !cluster.pinned.contains(&target) {
                cluster.inventory.insert(target, object);
            }
        })
    }

    /// As [`load`](Self::load), for objects that rules read as they are from then on. They are not known
    /// to be stored, so a manifest of the same name has no old violations.
    pub fn pin(&mut self, manifests: Vec<Manifest>, decoding: &Decoding) -> Vec<Problem> {
        self.take_in(
            manifests.into_iter().map(Ok).collect(),
            decoding,
            |cluster, target, object| {
                Arc::make_mut(&mut cluster.pinned).insert(target.clone());
                cluster.inventory.insert(target, object);
            },
        )
    }

    fn take_in(
        &mut self,
        mut items: Vec<Item>,
        decoding: &Decoding,
        keep: impl Fn(&mut Self, ObjectRef, Arc<Document>),
    ) -> Vec<Problem> {
        // CRDs go first: they say where the other objects live.
        items.sort_by_key(|item| !item.as_ref().is_ok_and(|m| is_crd(&m.gvk.group_kind())));
        let mut take = |item: Item| {
            let manifest = item?;
            let (name, object) = self.decode_stored(&manifest, decoding)?;
            let target = ObjectRef { kind: manifest.gvk.group_kind(), name };
            if let Some(resources) =
                defined_by(&manifest, &object)?.filter(|_| !self.pinned.contains(&target))
            {
                self.serve(&target.name.name, resources);
            }
            self.inventory.discovery.meet(&manifest.gvk);
            let earlier = self.stored.get(&target).filter(|_| is_namespace(&target.kind));
            let object = earlier.and_then(|earlier| joined(&object, earlier)).unwrap_or(object);
            self.remember(&target, &manifest);
            keep(self, target, object.into());
            Ok(())
        };
        items.into_iter().filter_map(|item| take(item).err()).collect()
    }

    /// Serves what the CRD of this name defines, in place of what it defined before.
    pub(crate) fn serve(&mut self, crd: &str, resources: Vec<Resource>) {
        self.inventory.discovery.remove(crd);
        self.inventory.discovery.extend(resources);
    }

    pub(crate) fn decode_stored(
        &self,
        manifest: &Manifest,
        decoding: &Decoding,
    ) -> Result<(ObjectName, Document), Problem> {
        self.refuse_misspelled(manifest, &manifest.gvk)?;
        let manifest = manifest.without_ciphertext()?;
        let resource = self.inventory.discovery.find(&manifest.gvk).map(Arc::as_ref);
        // An object with a `Spec` would seem to hold nothing, and conflict with nothing.
        let schema = resource.and_then(|resource| resource.schema.as_ref());
        let mut faults = schema.iter().flat_map(|schema| schema.faults(manifest.document.root()));
        match faults
            .find(|f| f.path.steps().len() == 1 && matches!(f.mistake, Mistake::Miscased(_)))
        {
            Some(fault) => Err(manifest.problem(&fault.path, fault.mistake)),
            None => decoding.stored(&manifest, resource),
        }
    }

    /// Stores an object of a live cluster as it is, unless the files gave one of its name. A list leaves
    /// out `managedFields`, so an object may come a second time, with them.
    pub fn adopt(&mut self, resource: &Resource, object: Document) {
        let target =
            ObjectRef { kind: resource.gvk.group_kind(), name: ObjectName::of(object.root()) };
        if is_namespace(&target.kind)
            && let Some(both) = self.inventory.get(&target).and_then(|given| joined(given, &object))
        {
            self.inventory.insert(target.clone(), both.into());
        }
        if let Some(given) = self.stored.get(&target).filter(|_| !self.adopted.contains(&target)) {
            if let Some(both) = is_namespace(&target.kind).then(|| joined(given, &object)).flatten()
            {
                self.stored.insert(target, both.into());
            }
            return;
        }
        let object = Arc::new(object);
        if self.inventory.get(&target).is_none() {
            let has_managers = object.root().at(&["metadata", "managedFields"]).has_items();
            let read = has_managers.then(|| Arc::new(as_stored(resource, object.root()).into()));
            self.inventory.insert(target.clone(), read.unwrap_or_else(|| object.clone()));
        }
        self.has_adopted_secret |= secret::is_secret(&target.kind);
        self.adopted.insert_mut(target.clone());
        self.stored.insert(target, object);
    }

    /// Where a live cluster may have a version of this manifest that has not been copied whole.
    pub fn unknown_stored_version(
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
            // Plugins and validation treat an update differently from a create.
            let is_imitated = resource.schema.is_some() && !submission.decoding.no_defaults;
            submission.explains || is_imitated || self.is_judged(&manifest.gvk)
        };
        let is_unknown = match self.stored.get(&target) {
            Some(stored) => {
                submission.verb == Verb::Apply
                    && self.adopted.contains(&target)
                    && stored.root().at(&["metadata", "managedFields"]).is_null()
            }
            None => matters && !self.whole_kinds.contains_key(&target.kind),
        };
        (is_unknown && !target.name.name.is_empty()).then(|| (resource.clone(), target.name))
    }
}
