//! The verdict on one object, with all that a report says of it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use portcullis_admission::{
    Decision, Generated, ObjectName, ObjectRef, Operation, Pointing, Violation, Work,
};
use portcullis_input::{File, Location, Manifest, Problem, RootName};
use portcullis_schema::{Gvk, Resource, Schema};
use portcullis_value::{Counterparts, Document, FieldPath, Source, Value};

use crate::Explanation;
use crate::decode::FIELD_VALIDATION;
use crate::plugins::Added;
use crate::secret::is_secret;

pub struct Outcome {
    pub manifest: Manifest,
    pub root: Option<Arc<RootName>>,
    pub gvk: Gvk,
    pub name: ObjectName,
    pub operation: Operation,
    pub decision: Decision,
    /// The other manifests in which its violations have their cause.
    pub causes: HashMap<ObjectRef, Arc<Manifest>>,
    /// After defaults and mutation; `null` for a delete.
    pub object: Arc<Document>,
    /// What the manifest was decoded by, so that the object lacks its other fields.
    pub schema: Option<Arc<Schema>>,
    /// What admission plugins took from other objects, which may have changed when it is applied.
    pub added_by_plugins: Added,
    /// What generating rules would create and change, if it is allowed.
    pub generated: Generated,
    pub explanation: Option<Explanation>,
    /// Why the verdict may lack a denial.
    pub undecided: Option<Problem>,
}

impl Outcome {
    pub fn target(&self) -> ObjectRef {
        ObjectRef { kind: self.gvk.group_kind(), name: self.name.clone() }
    }

    /// `namespace/name`, with `prefix*` for a name that is generated.
    pub fn shown_name(&self) -> ObjectName {
        let mut name = self.name.clone();
        if name.name.is_empty() {
            let prefix = self.object.root().at(&["metadata", "generateName"]).text();
            name.name = if prefix.is_empty() { "(no name)".into() } else { format!("{prefix}*") };
        }
        name
    }

    /// The object that a violation's field is a path into.
    pub fn subject_of(&self, violation: &Violation) -> Value<'_> {
        let written = self.manifest.document.root();
        let is_as_written = violation.rule == FIELD_VALIDATION && !self.manifest.is_review();
        if is_as_written || self.object.root().is_null() { written } else { self.object.root() }
    }

    /// The text to underline for a violation. A merge or a mutation may have moved its item in a list.
    pub fn locate(&self, violation: &Violation) -> Location {
        if let Some(cause) = self.locate_cause(violation) {
            return cause;
        }
        let (manifest, prefix) = (&self.manifest, FieldPath::of(&["request", "object"]));
        let has_object =
            manifest.is_review() && !prefix.value_in(manifest.document.root()).is_null();
        let prefix = if has_object { prefix } else { FieldPath::default() };
        let mut counterparts = Counterparts::new(
            self.subject_of(violation),
            prefix.value_in(manifest.document.root()),
        );
        let field = violation
            .field
            .as_ref()
            .map(|field| counterparts.of(field).unwrap_or_else(|list| list));
        manifest.locate(&prefix.join(&field.unwrap_or_default()), violation.pointing)
    }

    fn locate_cause(&self, violation: &Violation) -> Option<Location> {
        let cause = violation.cause.as_ref()?;
        Some(self.causes.get(cause.object.as_ref()?)?.locate(&cause.field, Pointing::Value))
    }

    /// The same for a violation that has a field, in a manifest that has a text.
    pub fn place_of(&self, violation: &Violation) -> Option<Location> {
        let has_place = violation.field.is_some() && !self.manifest.is_stored();
        has_place.then(|| self.locate(violation)).or_else(|| self.locate_cause(violation))
    }

    /// The object before mutation, if it was mutated and that was asked for.
    pub fn submitted(&self) -> Option<&Document> {
        self.explanation.as_ref()?.submitted.as_ref()
    }

    /// The same as a patch.
    pub fn mutations(&self) -> json_patch::Patch {
        let submitted = self.submitted().unwrap_or(&self.object);
        json_patch::diff(&submitted.root().to_json(), &self.object.root().to_json())
    }

    /// The objects that rules created beside this one.
    pub fn created(&self) -> impl Iterator<Item = (&ObjectRef, &Document)> {
        let at_once = self.decision.effects.iter().filter_map(|effect| match &effect.work {
            Work::Create { target, object } => Some((target, object)),
            Work::Claim(_) | Work::Replace { .. } => None,
        });
        // What is only made to hold a workload's place gives way to the policy that is derived.
        let foreseen: HashSet<_> = self.decision.foreseen.iter().map(|(later, _)| later).collect();
        let is_final = move |(target, _): &(&ObjectRef, _)| !foreseen.contains(target);
        let generated = self.generated.objects.iter().filter(|_| self.decision.allowed());
        let later = self.decision.foreseen.iter().chain(generated);
        at_once.filter(is_final).chain(later.map(|(target, object)| (target, object)))
    }

    /// For an object that comes from a cluster, and from no file. The path of its collection
    /// stands for the file, and a Secret's content is left out.
    pub fn of_stored(
        resource: &Resource,
        collection: &str,
        object: &Arc<Document>,
        decision: Decision,
    ) -> Self {
        let (gvk, name) = (resource.gvk.clone(), ObjectName::of(object.root()));
        let file = File::new(collection.trim_start_matches('/').to_owned(), Source::default());
        let is_secret = is_secret(&gvk.group_kind());
        Self {
            manifest: Manifest {
                file,
                gvk: gvk.clone(),
                document: Document::default(),
                origin: None,
            },
            root: None,
            gvk,
            name,
            operation: Operation::Create,
            decision,
            causes: HashMap::new(),
            object: if is_secret { Arc::default() } else { object.clone() },
            schema: None,
            added_by_plugins: Added::new(),
            generated: Generated::default(),
            explanation: None,
            undecided: None,
        }
    }
}
