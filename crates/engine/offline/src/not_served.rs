//! Denies a manifest whose kind or version the cluster does not serve.

use std::sync::Arc;

use portcullis_admission::{Action, Decision, Operation, Violation};
use portcullis_input::{Manifest, Problem};
use portcullis_schema::{Gvk, is_kubernetes_group};
use portcullis_value::FieldPath;

use crate::{Cluster, Outcome, Submission, Verb};

impl Cluster {
    pub(crate) fn not_served(&self, gvk: &Gvk, submission: &Submission) -> Option<Violation> {
        if !submission.validates_objects
            || submission.decoding.no_defaults
            || submission.verb == Verb::Delete
        {
            return None;
        }
        let discovery = &self.inventory.discovery;
        let problem =
            discovery.why_not_served(gvk).filter(|_| !self.may_be_defined_by_policy(gvk))?;
        let is_misspelled = discovery.nearest(gvk).is_none_or(|near| near.kind != gvk.kind);
        let key = if is_misspelled { "kind" } else { "apiVersion" };
        submission.validation.of_value(FieldPath::of(&[key]), problem)
    }

    /// The CRD of a constraint is made from its template, which may be among the manifests.
    fn may_be_defined_by_policy(&self, gvk: &Gvk) -> bool {
        let library = &self.engine.library;
        library.owns(gvk)
            && !is_kubernetes_group(&gvk.group)
            && !library.resources().iter().any(|known| known.gvk.is_same_kind(gvk))
    }

    /// Adds that violation to what the rules made of the manifest. A denial is a verdict even where they
    /// could not judge it.
    pub(crate) fn conclude_not_served(
        &self,
        violation: Violation,
        judged: Result<Outcome, Problem>,
        manifest: Manifest,
        submission: &Submission,
    ) -> Result<Outcome, Problem> {
        let mut outcome = match judged {
            Ok(outcome) => outcome,
            Err(problem) if violation.action != Action::Deny => return Err(problem),
            Err(_) => {
                let mut decision = Decision::default();
                // No rule has been asked, so a baseline must not accept this.
                decision.unfinished.push(violation.rule.clone());
                Outcome {
                    root: None,
                    gvk: manifest.gvk.clone(),
                    name: self.target_of(&manifest, &submission.decoding).name,
                    operation: Operation::Create,
                    decision,
                    object: Arc::new(manifest.without_ciphertext()?.document.clone()),
                    causes: Default::default(),
                    schema: None,
                    added_by_plugins: Vec::new(),
                    generated: Default::default(),
                    explanation: None,
                    undecided: None,
                    manifest,
                }
            }
        };
        outcome.decision.violations.insert(0, violation);
        if !outcome.decision.allowed() {
            outcome.decision.cancel_effects();
        }
        Ok(outcome)
    }
}
