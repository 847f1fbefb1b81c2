//! One manifest's way through the API server: from what is sent to what is stored.

use std::sync::Arc;

use portcullis_admission::{
    Attributes, Logic, ObjectName, ObjectRef, Operation, Request, Stage, Violation,
};
use portcullis_input::{Manifest, Problem, SyncOptions};
use portcullis_schema::{Gvk, Plugins};
use portcullis_value::{Document, FieldPath, Value, quote};

use crate::between::ServerSteps;
use crate::decode::Incoming;
use crate::facts::AllButOne;
use crate::invalid::Mutated;
use crate::plugins::{Added, as_violations};
use crate::secret::is_secret;
use crate::stages::{Stages, prepend_new};
use crate::store::defined_by;
use crate::{Cluster, Decoding, Outcome, Validation, Verb, apply};

/// How the manifests of one run are sent.
#[derive(Clone)]
pub struct Submission {
    pub verb: Verb,
    pub sync: SyncOptions,
    pub decoding: Decoding,
    pub validation: Validation,
    /// Whether `validation` goes beyond the names and types of fields. Policy tests hold sketches.
    pub validates_objects: bool,
    pub explains: bool,
    /// Whether derived objects are wanted even where no rule judges them.
    pub shows_derived: bool,
    /// Whether a Namespace that is not given may exist, with any labels.
    pub may_lack_namespaces: bool,
    pub dry_run: bool,
    pub user: Document,
}

impl Submission {
    /// For an admission whose verdict nobody sees.
    pub(crate) fn quiet(&self) -> Self {
        Self { explains: false, may_lack_namespaces: false, ..self.clone() }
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
    added: Added,
}

impl Cluster {
    pub fn admit(&self, manifest: Manifest, submission: &Submission) -> Result<Outcome, Problem> {
        if manifest.is_review() {
            return self.admit_review(manifest, submission);
        }
        let Some(violation) = self.not_served(&manifest.gvk, submission) else {
            return self.admit_up_to(Stage::Validate, manifest, submission);
        };
        let judged = self.admit_up_to(Stage::Validate, manifest.clone(), submission);
        self.conclude_not_served(violation, judged, manifest, submission)
    }

    /// The object that the mutating stage gets.
    pub(crate) fn as_sent(
        &self,
        manifest: &Manifest,
        submission: &Submission,
    ) -> Result<Document, Problem> {
        self.decode(manifest, submission).map(|write| write.object)
    }

    /// How far a manifest has to be admitted to know what it leaves in the cluster. `None` if that is the
    /// object as it was sent.
    pub(crate) fn last_stage_with_effects(&self, gvk: &Gvk) -> Option<Stage> {
        let resource = self.resource_of(gvk);
        let rules = self.engine.policies.rules_for(&resource);
        let creates =
            |logic: &Logic| !logic.needs.creates.is_empty() || logic.generation().is_some();
        let needs = rules.map(|rule| (creates(&rule.logic), rule.logic.mutates()));
        match needs.max().unwrap_or_default() {
            (true, _) => Some(Stage::Validate),
            (false, false) if Plugins::kinds_read_for(gvk).next().is_none() => None,
            (false, _) => Some(Stage::Mutate),
        }
    }

    pub(crate) fn admit_up_to(
        &self,
        last: Stage,
        manifest: Manifest,
        submission: &Submission,
    ) -> Result<Outcome, Problem> {
        let write = self.decode(&manifest, submission)?;
        let facts = self.facts_without(&self.place_of(&manifest, &submission.decoding));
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
        let resource = self.inventory.discovery.find(&gvk).map(Arc::as_ref);
        let resource = resource.filter(|_| !submission.decoding.no_defaults);
        let steps = ServerSteps {
            resource,
            validation: submission.validation,
            validates_objects: submission.validates_objects,
            last,
            converts: true,
        };
        let mut stages = self.run_stages(&sent, steps, &facts, submission);
        if last == Stage::Validate {
            let mutated = Mutated {
                manifest: &manifest,
                resource,
                request: &sent,
                object: stages.mutated.as_ref(),
                submission,
                version: self.inventory.discovery.version(),
            };
            let invalid = mutated.violations(&write.field_violations);
            prepend_new(&mut stages.decision.violations, invalid);
        }
        let mut outcome = self.conclude(manifest, stages, write, &request, &facts, submission)?;
        let target = outcome.target();
        if !old_object.root().is_null() && is_secret(&target.kind) && self.adopted.contains(&target)
        {
            outcome.withhold_secret(old_object.root());
        }
        Ok(outcome)
    }

    /// A request that an API server has made already.
    fn admit_review(
        &self,
        manifest: Manifest,
        submission: &Submission,
    ) -> Result<Outcome, Problem> {
        let review = manifest.document.clone();
        let request = Request::from_review(review.root(), review.size())
            .map_err(|error| manifest.problem(&FieldPath::of(&["request"]), error))?;
        let gvk = Gvk::new(request.group, request.version, request.kind);
        if request.subresource.is_empty() && !self.engine.policies.guards(&gvk) {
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
            added: Added::new(),
        };
        let facts = self.facts();
        let stages = self.run_stages(&request, ServerSteps::NONE, &facts, submission);
        self.conclude(manifest, stages, write, &request, &facts, submission)
    }

    fn decode(&self, manifest: &Manifest, submission: &Submission) -> Result<Write, Problem> {
        let Submission { verb, decoding, .. } = submission;
        let manifest = &*manifest.without_ciphertext()?;
        let gvk = manifest.gvk.clone();
        self.refuse_misspelled(manifest, &gvk)?;
        self.refuse_lookalike(manifest)?;
        let resource = self.inventory.discovery.find(&gvk).map(Arc::as_ref);
        let (name, json) = decoding.submitted(manifest, resource)?;
        let target = ObjectRef { kind: gvk.group_kind(), name };
        let stored = self.stored_for(&target, manifest);
        let (operation, mut json) = match (verb, &stored) {
            (Verb::Create, _) | (Verb::Apply, None) => (Operation::Create, json),
            (Verb::Apply, Some(stored)) => (
                Operation::Update,
                apply::merge(resource, stored.root(), json, &self.engine.built_in.generated_fields),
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
        let mut added = Added::new();
        let (object, old_object, field_violations) = match (operation, resource) {
            (Operation::Delete, _) => {
                decoding.apply_defaults(&mut json, resource);
                (Document::default(), stored.or_else(|| Some(Arc::new(json.into()))), vec![])
            }
            (_, Some(resource)) if !decoding.no_defaults => {
                let namespace = &target.name.namespace;
                let mut refusals = Vec::new();
                let stored = match stored {
                    None => {
                        (refusals, added) = self.run_plugins(resource, namespace, &mut json);
                        None
                    }
                    Some(mut stored) if *verb == Verb::Apply => {
                        (stored, added) = self.as_created(resource, namespace, stored, &mut json);
                        Some(stored)
                    }
                    replaced => replaced,
                };
                let incoming = Incoming {
                    discovery: &self.inventory.discovery,
                    resource,
                    manifest: manifest.document.root(),
                    stored: stored.as_deref().map_or_else(Value::null, Document::root),
                    is_applied: *verb == Verb::Apply,
                    is_guarded: self.engine.policies.guards(&gvk),
                };
                let (object, mut violations) = incoming.decode(json, submission.validation);
                violations.extend(as_violations(
                    refusals,
                    submission.validation,
                    submission.validates_objects,
                ));
                (object, stored, violations)
            }
            _ => (json.into(), stored, Vec::new()),
        };
        Ok(Write { gvk, name: target.name, operation, object, old_object, field_violations, added })
    }

    fn conclude(
        &self,
        manifest: Manifest,
        stages: Stages,
        write: Write,
        request: &Request<'_>,
        facts: &AllButOne<'_>,
        submission: &Submission,
    ) -> Result<Outcome, Problem> {
        let Write { gvk, name, operation, .. } = write;
        let mut decision = stages.decision;
        prepend_new(&mut decision.violations, write.field_violations);
        if !decision.allowed() {
            decision.cancel_effects();
        }
        let (object, submitted) = match stages.mutated {
            Some(mutated) => (Arc::new(mutated), Some(write.object)),
            None => (Arc::new(write.object), None),
        };
        // An API server names a LimitRange by itself.
        let generates_name = operation == Operation::Create
            && (!object.root().at(&["metadata", "generateName"]).text().is_empty()
                || (gvk.group.is_empty() && gvk.kind == "LimitRange"));
        // A denial may well say why there is no name: `Name`, or `name: 1`.
        if name.name.is_empty() && !generates_name && decision.allowed() && !manifest.is_review() {
            let field = FieldPath::of(&["metadata", "name"]);
            return Err(manifest.problem(&field, "metadata.name is required, and must be a string"));
        }

        defined_by(&manifest, &object)?;

        let undecided = stages.left_to_namespace.map(|rule| {
            let cause = format!(
                "the Namespace {} is not given, and its labels decide whether the rule {} denies this; \
                 add its manifest, or give it with --inventory",
                quote(&name.namespace),
                quote(&rule)
            );
            manifest.problem(&FieldPath::of(&["metadata", "namespace"]), cause)
        });
        if submission.explains || submission.shows_derived {
            self.add_copies(&Request { object: object.root(), ..*request }, facts, &mut decision);
        }
        let generated =
            self.generate(&Request { object: object.root(), ..*request }, facts, &mut decision);
        let explain = || self.explain(request, &name, submitted, object.root(), facts);
        let explanation = submission.explains.then(explain);
        let is_decoded = !submission.decoding.no_defaults && !manifest.is_review();
        let resource = self.inventory.discovery.find(&gvk).filter(|_| is_decoded);
        let outcome = Outcome {
            schema: resource.and_then(|resource| resource.schema.clone()),
            manifest,
            root: None,
            added_by_plugins: write.added,
            gvk,
            name,
            operation,
            causes: self.causes_of(&decision),
            decision,
            object,
            generated,
            explanation,
            undecided,
        };
        outcome.with_flux_variables_named()
    }
}
