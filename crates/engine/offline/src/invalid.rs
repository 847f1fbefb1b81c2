//! Holds a mutated object to what an API server requires of its metadata and of its kind.

use portcullis_admission::{Operation, Request, Violation};
use portcullis_input::Manifest;
use portcullis_schema::names::LAST_APPLIED;
use portcullis_schema::{Invalid, KubernetesVersion, Resource};
use portcullis_validation::{Definer, MAX_ANNOTATION_BYTES, Write, annotation_bytes, validate};
use portcullis_value::{Document, FieldPath, Step, Value};

use crate::apply::has_uid;
use crate::flux::variable_in;
use crate::{Submission, Validation, Verb, apply};

/// One manifest, after the mutating stage.
pub(crate) struct Mutated<'a> {
    pub(crate) manifest: &'a Manifest,
    pub(crate) resource: Option<&'a Resource>,
    /// With the object as it was before that stage.
    pub(crate) request: &'a Request<'a>,
    /// `None` if no rule changed it.
    pub(crate) object: Option<&'a Document>,
    pub(crate) submission: &'a Submission,
    pub(crate) version: KubernetesVersion,
}

impl Mutated<'_> {
    /// `faults` are the unknown and the wrongly typed fields. What stands beside one is not judged,
    /// since `imgae` is no reason to say that `image` is missing too.
    pub(crate) fn violations(&self, faults: &[Violation]) -> Vec<Violation> {
        let Submission { validation, validates_objects, ref decoding, .. } = *self.submission;
        let writes = matches!(self.request.operation, Operation::Create | Operation::Update);
        if !writes || !validates_objects || decoding.no_defaults || validation == Validation::Ignore
        {
            return Vec::new();
        }
        let object = self.object.map_or(self.request.object, Document::root);
        // That is an input error, which a denial would hide.
        if ["name", "generateName"].iter().all(|key| object.at(&["metadata", key]).is_blank()) {
            return Vec::new();
        }
        let is_beside_fault = |invalid: &Invalid| {
            let mut fields = faults.iter().filter_map(|fault| fault.field.as_ref());
            fields.any(|field| invalid.path.steps().starts_with(field.parent().steps()))
        };
        let found = self.invalid_fields(object).into_iter().chain(self.long_record(object));
        found
            .filter(|invalid| !is_beside_fault(invalid))
            .filter_map(|Invalid { path, problem }| {
                // The value that Flux puts there may well be valid.
                let is_unknown = self.has_variable(&path, object);
                if is_unknown { Validation::Warn } else { validation }.of_value(path, problem)
            })
            .collect()
    }

    /// In the field's key or its value. A Secret's `stringData` is base64 in `data` by now.
    fn has_variable(&self, field: &FieldPath, object: Value<'_>) -> bool {
        let Some(Step::Key(key)) = field.steps().last() else {
            return variable_in(field.value_in(object)).is_some();
        };
        let is_data = field.parent() == FieldPath::of(&["data"]);
        let written = self.manifest.document.root().at(&["stringData", key]);
        key.contains("${")
            || variable_in(field.value_in(object)).is_some()
            || (is_data && variable_in(written).is_some())
    }

    fn invalid_fields(&self, object: Value<'_>) -> Vec<Invalid> {
        let is_replaced = self.submission.verb == Verb::Apply
            && self.submission.sync.for_object(object).is_forced;
        let old = if is_replaced { Value::null() } else { self.request.old_object };
        let mut found = self.validate(object, old);
        // An old object from a file lacks the mutations that it got in the cluster.
        if self.object.is_some() && !found.is_empty() && !old.is_null() && !has_uid(old) {
            let sure =
                [self.validate(object, Value::null()), self.validate(self.request.object, old)];
            found.retain(|invalid| sure.iter().any(|sure| sure.contains(invalid)));
        }
        found
    }

    fn validate(&self, object: Value<'_>, old: Value<'_>) -> Vec<Invalid> {
        let built_in = self.resource.filter(|resource| resource.is_built_in());
        let prepared = built_in.filter(|_| !old.is_null()).map(|resource| {
            let mut json = object.to_json();
            resource.prepare(&mut json, old);
            Document::from(json)
        });
        let definer = match self.resource {
            _ if built_in.is_some() => Definer::Kubernetes,
            Some(Resource { schema: Some(_), .. }) => Definer::CustomResourceDefinition,
            _ => Definer::Unknown,
        };
        validate(Write {
            gvk: &self.manifest.gvk,
            definer,
            object: prepared.as_ref().map_or(object, Document::root),
            old,
            minor_version: self.version.minor(),
            // Without a record of the last manifest, we cannot tell what an apply would remove.
            keeps_omitted: self.submission.verb == Verb::Apply
                && has_uid(old)
                && !apply::has_record(old),
            is_encrypted: self.manifest.is_encrypted(),
        })
    }

    /// `kubectl apply` copies the manifest into an annotation, unless the server does the applying.
    fn long_record(&self, object: Value<'_>) -> Option<Invalid> {
        // A character takes at most six bytes in JSON.
        let may_be_long = self.manifest.document.size() * 6 > MAX_ANNOTATION_BYTES;
        let path = ["metadata", "annotations"];
        let annotations = object.at(&path);
        let is_recorded = self.submission.verb == Verb::Apply
            && !self.submission.decoding.allows_other_namespaces
            && !has_uid(self.request.old_object)
            && annotations.get(LAST_APPLIED).is_null()
            && !self.submission.sync.for_object(object).is_server_side;
        if !may_be_long || !is_recorded || self.manifest.is_encrypted() {
            return None;
        }
        let record = serde_json::to_vec(&self.manifest.document.root()).ok()?;
        let size = annotation_bytes(annotations) + LAST_APPLIED.len() + record.len();
        (size > MAX_ANNOTATION_BYTES).then(|| Invalid {
            path: FieldPath::of(&path),
            problem: format!(
                "kubectl apply copies the manifest into {LAST_APPLIED}, which makes {size} bytes where \
                 {MAX_ANNOTATION_BYTES} are allowed; apply it with --server-side, and check it with \
                 --operation CREATE"
            ),
        })
    }
}
