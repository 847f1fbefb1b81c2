//! MutatingAdmissionPolicy.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Finding, Findings, Logic, LogicBuilder, Match, Mismatch, Needs, Request, Rule,
    convert_back, relabel,
};
use portcullis_cel_admission::{Compiler, Inputs, Mutations, Tested};
use portcullis_value::{Document, Draft, Field};

use crate::binding::Bound;
use crate::policy::Body;

pub(crate) struct Edits {
    mutations: Mutations,
    is_reinvoked: bool,
}

impl Body for Edits {
    const KIND: &str = "MutatingAdmissionPolicy";
    const MUTATES: bool = true;
    type Terms = ();

    fn read_terms(binding: &Field<'_>, findings: &mut Findings) -> Option<()> {
        refuse_deletes(&binding.get("matchResources"), findings);
        Some(())
    }

    fn rule(bound: Arc<Bound<Self>>, (): (), policy: &str, binding: &str) -> Rule {
        Rule::new(policy, binding, Match::new(Vec::new()), Mutating(bound).into_logic())
    }

    fn compile(compiler: &Compiler, spec: &Field<'_>, findings: &mut Findings) -> Self {
        let (mutations, again) = (spec.get("mutations"), spec.get("reinvocationPolicy"));
        if !mutations.has_items() {
            findings.refuse(&mutations, "must have at least one mutation");
        }
        if !matches!(again.text(), "Never" | "IfNeeded") {
            findings.refuse_choice(&again, "Never or IfNeeded");
        }
        refuse_deletes(&spec.get("matchConstraints"), findings);
        let mutations = Mutations::compile(compiler, &mutations, findings).with_api_server_limits();
        Self { mutations, is_reinvoked: again.text() == "IfNeeded" }
    }
}

fn refuse_deletes(criteria: &Field<'_>, findings: &mut Findings) {
    let operations =
        criteria.get("resourceRules").items().flat_map(|r| r.get("operations").items());
    for operation in operations.filter(|operation| operation.text() == "DELETE") {
        findings.refuse(&operation, "a DELETE cannot be mutated");
    }
}

struct Mutating(Arc<Bound<Edits>>);

impl Mutating {
    fn into_logic(self) -> Arc<Logic> {
        let needs = {
            let reads = self.0.policy.body.mutations.needs();
            let access = (reads | self.0.policy.conditions.needs()).access;
            Needs { access, ..Needs::reading(self.0.kinds_read(reads)) }
        };
        let is_reinvoked = self.0.policy.body.is_reinvoked;
        Logic::of(self, needs)
            .mutating(Self::mutate)
            .exact()
            .only_if(is_reinvoked, LogicBuilder::reinvoked)
            .build()
    }

    fn mutate(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        let (Self(bound), sent) = (self, context.request);
        let converted = bound.convert(&sent).map_err(Abort::Failed)?;
        let context =
            &context.about(converted.as_ref().map_or(sent, |conversion| conversion.request(sent)));
        let (mut edited, mut errors) = (None::<Document>, Vec::new());
        let (mut skipped, mut has_run) = (None, false);
        for params in bound.parameters(context, findings)? {
            let object = edited.as_ref().map_or(context.request.object, Document::root);
            let context = context.about(Request { object, ..context.request });
            match bound.policy.conditions.test(&Inputs::new(&context, params.root()))? {
                Tested::False(name) => skipped = Some(name),
                Tested::Failed(error) => errors.push(error.into()),
                Tested::Hold => {
                    let mutations = &bound.policy.body.mutations;
                    let result =
                        mutations.apply(&context, params.root(), &bound.discovery, &mut errors)?;
                    (edited, has_run) = (result.or(edited), true);
                }
            }
        }
        if let Some(name) = skipped.filter(|_| !has_run && errors.is_empty()) {
            findings.pass_over(Mismatch::Condition(name));
        }
        for error in errors {
            if error.is_fatal {
                findings.report(Finding::new(error.message));
            } else {
                bound.deny_unless_ignored(error.message, findings);
            }
        }
        if let Some(edited) = edited {
            let as_sent = converted.as_ref().and_then(|_| convert_back(edited.root(), &sent));
            let as_sent =
                as_sent.or_else(|| relabel(edited.root(), sent.object.get("apiVersion").text()));
            draft.replace(as_sent.unwrap_or(edited).root().to_json());
        }
        Ok(())
    }
}
