//! One manifest's way through the API server: from what is sent to what is stored.

use std::sync::Arc;

use portcullis_admission::{Attributes, ObjectName, ObjectRef, Operation, Request, Violation};
use portcullis_manage::Verb;
use portcullis_schema::Gvk;
use portcullis_value::{Document, FieldPath, Value};

use super::archive::Encoded;
use super::between::ServerSteps;
use super::decode::Incoming;
use super::stages::{Stages, prepend_new};
use super::store::{Change, Previous, defined_by, unkept};
use super::{Cluster, Decoding, Outcome, Validation, apply};
use crate::input::{Manifest, Problem};

/// How the manifests of one run are sent.
pub(crate) struct Submission {
    pub(crate) verb: Verb,
    pub(crate) decoding: Decoding,
    pub(crate) validation: Validation,
    pub(crate) explains: bool,
    pub(crate) dry_run: bool,
    pub(crate) user: Document,
}

/// A write as it reaches the mutating stage.
struct Write {
    gvk: Gvk,
    name: ObjectName,
    operation: Operation,
    object: Document,
    old_object: Option<Arc<Document>>,
    field_violations: Vec<Violation>,
    applied: Encoded,
}

impl Cluster {
    pub(crate) fn admit(
        &self,
        manifest: Manifest,
        submission: &Submission,
    ) -> Result<Outcome, Problem> {
        if manifest.is_review() {
            return self.admit_review(manifest, submission.explains);
        }
        let write = self.decode(&manifest, submission)?;
        let (gvk, name) = (write.gvk.clone(), write.name.clone());
        let old_object = write.old_object.clone().unwrap_or_default();
        let attributes = Attributes {
            operation: write.operation,
            gvk: &gvk,
            plural: &self.resource_of(&gvk).plural,
            name: &name,
            dry_run: submission.dry_run,
            user: submission.user.root(),
        }
        .to_document();
        let size = write.object.size() + old_object.size();
        let request = Request::described(&attributes, Value::null(), old_object.root(), size)
            .map_err(|error| manifest.problem(&FieldPath::default(), error))?;
        let request = Request { name: &name.name, ..request };
        let sent = Request { object: write.object.root(), ..request };
        self.refuse_undiscovered(&manifest, &sent, !submission.decoding.no_defaults)?;
        self.refuse_other_events(&manifest, &sent)?;
        let resource = self.inventory.discovery.find(&gvk).map(Arc::as_ref);
        let resource = resource.filter(|_| !submission.decoding.no_defaults);
        let steps = ServerSteps { resource, validation: submission.validation };
        let stages = self.run_stages(&sent, steps);
        let mut outcome = self.conclude(manifest, stages, write, &request, submission.explains)?;
        if !old_object.root().is_null() && self.live_secrets.contains(&outcome.target()) {
            outcome.withhold_secret(old_object.root());
        }
        Ok(outcome)
    }

    /// A request that an API server has made already.
    fn admit_review(&self, manifest: Manifest, explains: bool) -> Result<Outcome, Problem> {
        let review = manifest.document.clone();
        let request = Request::from_review(review.root(), review.size())
            .map_err(|error| manifest.problem(&FieldPath::of(&["request"]), error))?;
        let gvk = Gvk::new(request.group, request.version, request.kind);
        if request.subresource.is_empty() && !self.catalog.policies.guards(&gvk) {
            self.refuse_misspelled(&manifest, &gvk)?;
        }
        let resource = self.resource_of(&gvk);
        let is_unnamed = request.resource.is_empty() && request.subresource.is_empty();
        let request =
            if is_unnamed { Request { resource: &resource.plural, ..request } } else { request };
        self.refuse_undiscovered(&manifest, &request, false)?;
        let write = Write {
            name: request.object_name(),
            gvk,
            operation: request.operation,
            object: request.object.into(),
            old_object: None,
            field_violations: Vec::new(),
            applied: Encoded::default(),
        };
        let stages = self.run_stages(&request, ServerSteps::NONE);
        self.conclude(manifest, stages, write, &request, explains)
    }

    fn decode(&self, manifest: &Manifest, submission: &Submission) -> Result<Write, Problem> {
        let Submission { verb, decoding, .. } = submission;
        let gvk = manifest.gvk.clone();
        self.refuse_misspelled(manifest, &gvk)?;
        self.refuse_lookalike(manifest)?;
        let resource = self.inventory.discovery.find(&gvk).map(Arc::as_ref);
        let (name, json) = decoding.submitted(manifest, resource)?;
        let target = ObjectRef { kind: gvk.group_kind(), name };
        let Previous { object: stored, applied: last_applied } =
            self.previous(&target).map_err(|error| unkept(manifest, &error))?;
        let applied = if *verb == Verb::Apply && self.keeps(&gvk, &target) {
            Encoded::of(&json).map_err(|error| unkept(manifest, &error.into()))?
        } else {
            Encoded::default()
        };
        let (operation, mut json) = match (verb, &stored) {
            (Verb::Create, _) | (Verb::Apply, None) => (Operation::Create, json),
            (Verb::Apply, Some(stored)) => (
                Operation::Update,
                apply::merge(resource, stored.root(), last_applied.as_ref(), json),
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
        let stored = stored.filter(|_| operation != Operation::Create);
        let (object, old_object, field_violations) = match (operation, resource) {
            (Operation::Delete, _) => {
                decoding.apply_defaults(&mut json, resource);
                (Document::default(), stored.or_else(|| Some(Arc::new(json.into()))), vec![])
            }
            (_, Some(resource)) if !decoding.no_defaults => {
                let incoming = Incoming {
                    resource,
                    manifest: manifest.document.root(),
                    stored: stored.as_deref().map_or_else(Value::null, Document::root),
                    is_applied: *verb == Verb::Apply,
                    is_guarded: self.catalog.policies.guards(&gvk),
                };
                let (object, violations) = incoming.decode(json, submission.validation);
                (object, stored, violations)
            }
            _ => (json.into(), stored, Vec::new()),
        };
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
        let defines = defined_by(&manifest, &object)?;
        let change = match operation {
            _ if !decision.allowed() || request.dry_run || !request.subresource.is_empty() => {
                Change::None
            }
            Operation::Connect => Change::None,
            Operation::Delete => Change::Delete(target),
            // The API server admits this, and then answers that the name is taken.
            Operation::Create if self.holds(&target) => Change::None,
            _ if defines.is_none() && !self.keeps(&gvk, &target) => Change::None,
            _ => self.storing(&manifest, target, &object, applied, defines)?,
        };

        let explanation = explains.then(|| self.explain(request, &name, submitted, object.root()));
        Ok(Outcome { manifest, gvk, name, operation, decision, object, explanation, change })
    }
}
