//! ValidatingAdmissionPolicy.

use std::collections::HashSet;
use std::sync::Arc;

use portcullis_admission::{
    Abort, Action, Context, FailurePolicy, Finding, Findings, Logic, Match, Mismatch, Needs, Rule,
};
use portcullis_cel::{Program, Type};
use portcullis_cel_admission::{Compiler, Failure, Inputs, Reads, Tested, Validations};
use portcullis_schema::names::check_label_value;
use portcullis_value::Field;
use serde_json::json;

use crate::binding::Bound;
use crate::policy::Body;

const FAILURE_ANNOTATION: &str = "validation.policy.admission.k8s.io/validation_failure";
const MAX_ANNOTATION_BYTES: usize = 10 * 1024;

pub(crate) struct Checks {
    validations: Validations,
    annotations: Vec<(String, Program)>,
    needs: Reads,
}

impl Body for Checks {
    const KIND: &str = "ValidatingAdmissionPolicy";
    const MUTATES: bool = false;
    type Terms = Actions;

    fn read_terms(binding: &Field<'_>, findings: &mut Findings) -> Option<Actions> {
        Actions::read(&binding.get("validationActions"), findings)
    }

    fn rule(bound: Arc<Bound<Self>>, actions: Actions, policy: &str, binding: &str) -> Rule {
        let (action, policy_name, binding_name) =
            (actions.strongest, policy.into(), binding.into());
        let logic = Validating { bound, actions, policy_name, binding_name }.into_logic();
        Rule { action, ..Rule::new(policy, binding, Match::new(Vec::new()), logic) }
    }

    fn compile(compiler: &Compiler, spec: &Field<'_>, findings: &mut Findings) -> Self {
        let (validations, annotations) = (spec.get("validations"), spec.get("auditAnnotations"));
        if !validations.has_items() && !annotations.has_items() {
            findings.refuse(&validations, "a policy needs validations or auditAnnotations");
        }
        for message in validations.items().map(|validation| validation.get("message")) {
            if message.text().trim().contains(['\n', '\r']) {
                findings.refuse(&message, "must be one line");
            }
        }
        let mut keys = HashSet::new();
        let annotations = annotations.items().filter_map(|annotation| {
            let key = annotation.get("key");
            match check_label_value(key.text()) {
                Err(rule) => findings.refuse(&key, format_args!("must {rule}")),
                _ if key.is_blank() => findings.refuse(&key, "must not be empty"),
                _ if !keys.insert(key.text()) => findings.refuse(&key, "is used twice"),
                Ok(()) => {}
            }
            let value = annotation.get("valueExpression");
            Some((
                key.text().into(),
                compiler.compile(&value, &[Type::String, Type::Null], findings)?,
            ))
        });
        let annotations: Vec<_> = annotations.collect();
        let validations = Validations::compile(compiler, &validations, findings);
        let needs = validations.needs() | Reads::of(annotations.iter().map(|(_, program)| program));
        Self { validations, annotations, needs }
    }
}

/// A binding's `validationActions`.
pub(crate) struct Actions {
    strongest: Action,
    words: Vec<String>,
}

impl Actions {
    fn read(list: &Field<'_>, findings: &mut Findings) -> Option<Self> {
        let mut words = Vec::new();
        for item in list.items() {
            let word = item.text().to_owned();
            if !matches!(item.text(), "Deny" | "Warn" | "Audit") {
                findings.refuse_choice(&item, "Deny, Warn or Audit");
            } else if words.contains(&word) {
                findings.refuse(&item, "is listed twice");
            }
            words.push(word);
        }
        let has = |word| words.iter().any(|listed| listed == word);
        let strongest = match (has("Deny"), has("Warn")) {
            (true, false) => Action::Deny,
            (false, true) => Action::Warn,
            (false, false) if !words.is_empty() => Action::Audit,
            _ => {
                findings.refuse(list, "must have Deny, Warn or Audit, and not both Deny and Warn");
                return None;
            }
        };
        Some(Self { strongest, words })
    }
}

struct Validating {
    bound: Arc<Bound<Checks>>,
    actions: Actions,
    policy_name: String,
    binding_name: String,
}

impl Validating {
    fn needs(&self) -> Reads {
        self.bound.policy.body.needs
    }

    fn report(&self, failure: Failure, findings: &mut Findings) {
        if failure.is_error && self.bound.policy.failure_policy == FailurePolicy::Ignore {
            return;
        }
        if self.actions.words.iter().any(|word| word == "Audit") {
            let entry = json!([{
                "message": failure.message, "policy": self.policy_name, "binding": self.binding_name,
                "expressionIndex": failure.index, "validationActions": self.actions.words,
            }]);
            findings.annotate_once(FAILURE_ANNOTATION, entry.to_string());
        }
        findings.report(Finding { reason: failure.reason, ..Finding::new(failure.message) });
    }

    fn annotate(&self, inputs: &Inputs<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let evaluation = inputs.evaluation_without_authorizer();
        for (key, program) in &self.bound.policy.body.annotations {
            match evaluation.run(program)?.map(|value| value.as_str().unwrap_or("").trim()) {
                Ok("") => {}
                Ok(text) => {
                    let text = &text[..text.floor_char_boundary(MAX_ANNOTATION_BYTES)];
                    findings.annotate(format!("{}/{key}", self.policy_name), text.to_owned());
                }
                Err(error) => self.bound.deny_unless_ignored(error, findings),
            }
        }
        Ok(())
    }
}

impl Validating {
    fn into_logic(self) -> Arc<Logic> {
        let needs = {
            let Reads { access, caller, old_object, .. } =
                self.needs() | self.bound.policy.conditions.needs();
            Needs {
                access,
                caller,
                old_object,
                ..Needs::reading(self.bound.kinds_read(self.needs()))
            }
        };
        Logic::of(self, needs).validating(Self::validate).exact().build()
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let converted = match self.bound.convert(&context.request) {
            Ok(converted) => converted,
            // The policy has not failed, so `Ignore` must not make another version a way round it.
            Err(problem) => {
                findings.report(Finding::new(format!("the rule reached no verdict: {problem}")));
                return Ok(());
            }
        };
        let sent = context.request;
        let context =
            &context.about(converted.as_ref().map_or(sent, |conversion| conversion.request(sent)));
        let policy = &self.bound.policy;
        let (mut skipped, mut has_run) = (None, false);
        for params in self.bound.parameters(context, findings)? {
            let inputs = Inputs::new(context, params.root());
            match policy.conditions.test(&inputs)? {
                Tested::False(name) => {
                    skipped = Some(name);
                    continue;
                }
                Tested::Failed(error) => self.report(Failure::error(0, error), findings),
                Tested::Hold => {
                    let namespace = Inputs::namespace_for(context, self.needs())?;
                    let inputs = inputs.with_namespace(namespace.as_deref());
                    for failure in policy.body.validations.run(&inputs)? {
                        self.report(failure, findings);
                    }
                    self.annotate(&inputs, findings)?;
                }
            }
            has_run = true;
        }
        if let Some(name) = skipped.filter(|_| !has_run) {
            findings.pass_over(Mismatch::Condition(name));
        }
        Ok(())
    }
}
