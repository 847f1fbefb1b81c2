//! The label that takes a namespace out of admission, and the rule that says who may carry it.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Finding, Findings, Logic, Match, Mismatch, Needs, Operation, Purpose, Rule,
    Subject, Target, namespaces,
};
use portcullis_matching::glob::any_matches;
use portcullis_value::Value;

use crate::Settings;

/// A namespace that has this label, with any value, is left alone at admission.
pub const IGNORE_LABEL: &str = "admission.gatekeeper.sh/ignore";

fn has_label(namespace: Value<'_>) -> bool {
    namespace.at(&["metadata", "labels"]).find(IGNORE_LABEL).is_some()
}

/// Whether the label spares this request.
pub(crate) fn ignores(context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
    let request = &context.request;
    let is_ignored = if request.purpose != Purpose::Admission {
        false
    } else if request.is_for_namespace() {
        has_label(request.subject())
    } else {
        context.stored_namespace()?.is_some_and(|namespace| has_label(namespace.root()))
    };
    let reason = "the namespace has the label admission.gatekeeper.sh/ignore";
    Ok(is_ignored.then_some(Mismatch::Other(reason)))
}

struct Guard(Settings);

/// It always fails closed, since the label switches every other rule off.
pub(crate) fn guard(settings: &Settings, needs: Needs) -> Rule {
    // `status` and `finalize` can change labels too.
    let subject = Subject::Known(namespaces());
    let target = Target { subresource: None, ..Target::new(subject, Operation::WRITES) };
    let scope = Match::new(vec![target]);
    Rule::new("Gatekeeper", "check-ignore-label", scope, Guard(settings.clone()).into_logic(needs))
}

impl Guard {
    fn into_logic(self, needs: Needs) -> Arc<Logic> {
        Logic::of(self, needs).validating(Self::validate).audited(false).build()
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let request = &context.request;
        let name = request.object.at(&["metadata", "name"]).text();
        let may = name == self.0.namespace || any_matches(&self.0.may_be_ignored, name);
        // The controller that takes a namespace down must get through.
        let is_upkeep = !request.subresource.is_empty() && has_label(request.old_object);
        if request.purpose == Purpose::Admission && has_label(request.object) && !may && !is_upkeep
        {
            let problem = format_args!("Only exempt namespace can have the {IGNORE_LABEL} label");
            findings.report(Finding::new(problem));
        }
        Ok(())
    }
}
