//! One manifest's way through the API server: decode, mutate, name, validate.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::SystemTime;

use clap::ValueEnum;
use portcullis_admission::{
    Action, Decision, Environment, ObjectName, ObjectRef, Operation, Request, Violation, Work,
};
use portcullis_schema::Gvk;
use portcullis_value::{Document, Draft, FieldPath, Value};
use rand::seq::IndexedRandom;

use super::decode::validate_fields;
use super::{Change, Cluster, Decoding, Explanation, Validation, apply};
use crate::input::{Manifest, Problem};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
#[value(rename_all = "UPPER")]
pub(crate) enum Verb {
    /// Create, or merge onto the stored object of that name
    Apply,
    /// Create
    Create,
    /// Replace the stored object
    Update,
    /// Delete
    Delete,
}

/// How the manifests of one run are sent.
pub(crate) struct Submission {
    pub(crate) verb: Verb,
    pub(crate) decoding: Decoding,
    pub(crate) validation: Validation,
    pub(crate) explains: bool,
    pub(crate) dry_run: bool,
    pub(crate) user: Document,
}

/// The verdict on one manifest.
pub(crate) struct Outcome {
    pub(crate) manifest: Manifest,
    pub(crate) gvk: Gvk,
    pub(crate) name: ObjectName,
    pub(crate) operation: Operation,
    pub(crate) decision: Decision,
    /// After defaults and mutation; `null` for a delete.
    pub(crate) object: Arc<Document>,
    /// Whether any rule applied.
    pub(crate) is_covered: bool,
    pub(crate) explanation: Option<Explanation>,
    pub(super) change: Change,
}

impl Outcome {
    pub(crate) fn target(&self) -> ObjectRef {
        ObjectRef { kind: self.gvk.group_kind(), name: self.name.clone() }
    }

    /// The objects that rules created beside this one.
    pub(crate) fn created(&self) -> impl Iterator<Item = (&ObjectRef, &Document)> {
        let at_once = self.decision.effects.iter().filter_map(|effect| match &effect.work {
            Work::Create { target, object } => Some((target, object)),
            Work::Claim(_) | Work::Replace { .. } => None,
        });
        at_once.chain(self.decision.foreseen.iter().map(|(target, object)| (target, object)))
    }
}

/// A write as it reaches the mutating stage.
struct Write {
    gvk: Gvk,
    name: ObjectName,
    operation: Operation,
    object: Document,
    old_object: Option<Arc<Document>>,
    field_violations: Vec<Violation>,
    applied: Option<Document>,
}

impl Cluster {
    pub(crate) fn admit(
        &self,
        manifest: Manifest,
        submission: &Submission,
    ) -> Result<Outcome, Problem> {
        if manifest.is_review() {
            let review = manifest.document.clone();
            let request = Request::from_review(review.root(), review.size())
                .map_err(|error| manifest.problem(&FieldPath::of(&["request"]), error))?;
            let gvk = Gvk::new(request.group, request.version, request.kind);
            if request.subresource.is_empty() && !self.catalog.policies.guards(&gvk) {
                self.refuse_misspelled(&manifest, &gvk)?;
            }
            let write = Write {
                name: ObjectName::new(
                    if gvk.is_namespace() { "" } else { request.namespace },
                    request.name,
                ),
                gvk,
                operation: request.operation,
                object: request.object.into(),
                old_object: None,
                field_violations: Vec::new(),
                applied: None,
            };
            return self.conclude(
                manifest,
                self.run_stages(&request),
                write,
                &request,
                submission.explains,
            );
        }
        let write = self.decode(&manifest, submission)?;
        let (gvk, name) = (write.gvk.clone(), write.name.clone());
        let old_object = write.old_object.clone().unwrap_or_default();
        let request = Request {
            operation: write.operation,
            group: &gvk.group,
            version: &gvk.version,
            kind: &gvk.kind,
            subresource: "",
            // In a request, a Namespace has its own name for its namespace.
            namespace: if gvk.is_namespace() { &name.name } else { &name.namespace },
            name: &name.name,
            dry_run: submission.dry_run,
            user: submission.user.root(),
            object: Value::null(),
            old_object: old_object.root(),
            size: write.object.size() + old_object.size(),
        };
        let stages = self.run_stages(&Request { object: write.object.root(), ..request });
        self.conclude(manifest, stages, write, &request, submission.explains)
    }

    fn decode(&self, manifest: &Manifest, submission: &Submission) -> Result<Write, Problem> {
        let Submission { verb, decoding, .. } = submission;
        let gvk = manifest.gvk.clone();
        self.refuse_misspelled(manifest, &gvk)?;
        let resource = self.inventory.discovery.find(&gvk).map(Arc::as_ref);
        let (name, json) = decoding.submitted(manifest, resource)?;
        let target = ObjectRef { kind: gvk.group_kind(), name };
        let stored = self.inventory.get(&target).cloned();
        let applied = (*verb == Verb::Apply && self.keeps(&target)).then(|| Document::from(&json));
        let (operation, mut json) = match (verb, &stored) {
            (Verb::Create, _) | (Verb::Apply, None) => (Operation::Create, json),
            (Verb::Apply, Some(stored)) => (
                Operation::Update,
                apply::merge(stored.root(), self.last_applied.get(&target), &json),
            ),
            (Verb::Update, Some(stored)) => {
                (Operation::Update, apply::replace(stored.root(), json))
            }
            (Verb::Update, None) => {
                let cause = format!("there is no {target} to update; give it with --old");
                return Err(manifest.problem(&FieldPath::of(&["metadata", "name"]), cause));
            }
            (Verb::Delete, _) => (Operation::Delete, json),
        };
        decoding.apply_defaults(&mut json, resource);
        let object = Document::from(json);
        let (object, old_object, field_violations) = match (operation, resource) {
            (Operation::Delete, _) => (Document::default(), stored.or(Some(object.into())), vec![]),
            (_, Some(resource)) if !decoding.no_defaults => {
                let is_guarded = self.catalog.policies.guards(&gvk);
                let (object, violations) =
                    validate_fields(object, resource, submission.validation, is_guarded);
                (object, stored, violations)
            }
            _ => (object, stored, Vec::new()),
        };
        let old_object = old_object.filter(|_| operation != Operation::Create);
        Ok(Write {
            gvk,
            name: target.name,
            operation,
            object,
            old_object,
            field_violations,
            applied,
        })
    }

    pub(super) fn keeps(&self, target: &ObjectRef) -> bool {
        self.kept_kinds.contains_key(&target.kind) || self.inventory.get(target).is_some()
    }

    fn run_stages(&self, request: &Request<'_>) -> Stages {
        let environment = Environment {
            facts: &self.inventory,
            deadline: None,
            now: SystemTime::now(),
            seed: rand::random(),
        };
        let mutation = self.catalog.policies.mutate(request, environment);
        let mut stages =
            Stages { mutated: mutation.object, decision: mutation.decision, named: None };
        if !stages.decision.allowed() || self.catalog.policies.matching(request).next().is_none() {
            return stages;
        }
        let object = stages.mutated.as_ref().map_or(request.object, Document::root);
        let named =
            (request.operation == Operation::Create).then(|| give_identity(object)).flatten();
        let object = named.as_ref().map_or(object, Document::root);
        let name = object.at(&["metadata", "name"]).as_str().unwrap_or(request.name);
        let mut decision =
            self.catalog.policies.validate(&Request { object, name, ..*request }, environment);
        // A rule that only warns says the same in both stages.
        let earlier = stages.decision;
        prepend_new(&mut decision.violations, earlier.violations);
        prepend_new(&mut decision.notices, earlier.notices);
        stages.named = (name != request.name).then(|| name.to_owned());
        Stages { decision, ..stages }
    }

    fn conclude(
        &self,
        manifest: Manifest,
        stages: Stages,
        write: Write,
        request: &Request<'_>,
        explains: bool,
    ) -> Result<Outcome, Problem> {
        let Write { gvk, name, operation, applied, .. } = write;
        let mut decision = stages.decision;
        prepend_new(&mut decision.violations, write.field_violations);
        if !decision.allowed() {
            decision.cancel_effects();
        }
        let (object, submitted) = match stages.mutated {
            Some(mutated) => (Arc::new(mutated), Some(write.object)),
            None => (Arc::new(write.object), None),
        };
        let generates_name = operation == Operation::Create
            && !object.root().at(&["metadata", "generateName"]).text().is_empty();
        // A denial may well say why there is no name: `Name`, or `name: 1`.
        if name.name.is_empty() && !generates_name && decision.allowed() && !manifest.is_review() {
            let field = FieldPath::of(&["metadata", "name"]);
            return Err(manifest.problem(&field, "metadata.name is required, and must be a string"));
        }

        let stored_name =
            ObjectName::new(&name.namespace, stages.named.as_deref().unwrap_or(&name.name));
        let target = ObjectRef { kind: gvk.group_kind(), name: stored_name };
        let defines =
            if object.root().is_null() { None } else { Self::defined_by(&manifest, &object)? };
        let change = match operation {
            _ if !decision.allowed() || request.dry_run || !request.subresource.is_empty() => {
                Change::None
            }
            Operation::Connect => Change::None,
            Operation::Delete => Change::Delete(target),
            // The API server admits this, and then answers that the name is taken.
            Operation::Create if self.inventory.get(&target).is_some() => Change::None,
            _ if defines.is_none() && !self.keeps(&target) => Change::None,
            _ => Change::Store { target, object: object.clone(), applied, defines },
        };
        let is_covered = self.catalog.policies.matching(request).next().is_some();
        let explanation = explains.then(|| self.explain(request, &name, submitted, object.root()));
        Ok(Outcome {
            manifest,
            gvk,
            name,
            operation,
            decision,
            object,
            is_covered,
            explanation,
            change,
        })
    }
}

/// What the two stages made of a request.
struct Stages {
    mutated: Option<Document>,
    decision: Decision,
    /// The generated name.
    named: Option<String>,
}

/// Puts `earlier` in front of `violations`, without those that say nothing new.
fn prepend_new(violations: &mut Vec<Violation>, mut earlier: Vec<Violation>) {
    if earlier.is_empty() {
        return;
    }
    let said: HashSet<_> = violations.iter().map(|v| (&v.field, &v.problem, v.action)).collect();
    earlier.retain(|v| {
        [v.action, Action::Deny]
            .iter()
            .all(|action| !said.contains(&(&v.field, &v.problem, *action)))
    });
    violations.splice(..0, earlier);
}

/// What the API server fills in between the stages of a create.
fn give_identity(object: Value<'_>) -> Option<Document> {
    const SUFFIX_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    const MAX_PREFIX_BYTES: usize = 58;
    let metadata = object.get("metadata");
    let mut draft = Draft::new(object);
    let mut fill = |key, value: String| {
        if metadata.get(key).is_blank() {
            draft.set(&FieldPath::of(&["metadata", key]), value);
        }
    };
    if let Some(prefix) = metadata.get("generateName").as_str().filter(|prefix| !prefix.is_empty())
    {
        let suffix =
            (0..5).filter_map(|_| SUFFIX_ALPHABET.choose(&mut rand::rng()).map(|b| *b as char));
        fill(
            "name",
            prefix[..prefix.floor_char_boundary(MAX_PREFIX_BYTES)].chars().chain(suffix).collect(),
        );
    }
    fill("uid", uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string());
    fill("creationTimestamp", humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
    draft.finish()
}
