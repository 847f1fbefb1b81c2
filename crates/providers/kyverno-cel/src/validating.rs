//! ValidatingPolicy.

use std::sync::{Arc, LazyLock};

use portcullis_admission::{
    Abort, Action, Context, Finding, Findings, Logic, Match, Mismatch, Needs, Operation, Rule,
};
use portcullis_cel::{Program, Type};
use portcullis_kyverno_common::Status;
use portcullis_schema::Schema;
use portcullis_value::Field;

use crate::autogen::{Rewriter, Template};
use crate::bound::Bound;
use crate::compiling::{Compiling, Extras};
use crate::evaluation::{Inputs, Run, Stop};
use crate::loader::Lowering;
use crate::policy::{Body, Policy, is_enabled};
use crate::schemas;

pub(crate) struct Validations(Vec<Validation>);

struct Validation {
    test: Program,
    message: String,
    message_expression: Option<Program>,
}

impl Body for Validations {
    const EXTRAS: Extras = Extras::None;

    fn schema() -> &'static Schema {
        static SCHEMA: LazyLock<Schema> = LazyLock::new(schemas::validating);
        &SCHEMA
    }

    fn compile(spec: &Field<'_>, _: Option<&Template>, compiling: &mut Compiling<'_>) -> Self {
        for action in spec.get("validationActions").items() {
            if !matches!(action.text(), "Deny" | "Warn" | "Audit") {
                compiling.findings.refuse_choice(&action, "Deny, Warn or Audit");
            }
        }
        let compiled = spec.get("validations").items().filter_map(|validation| {
            let test = compiling.expression(&validation.get("expression"), &[Type::Bool]);
            let wording = Some(validation.get("messageExpression")).filter(|it| !it.is_blank());
            let message_expression =
                wording.and_then(|it| compiling.expression(&it, &[Type::String]));
            let message = validation.get("message").text().to_owned();
            Some(Validation { test: test?, message, message_expression })
        });
        Self(compiled.collect())
    }

    /// A template has no namespace, so that is still read from the controller.
    fn rewriter() -> Option<Rewriter> {
        let moves = |path: &str| {
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let rest = path.strip_prefix("spec").or(path.strip_prefix("metadata"));
            rest.is_some_and(|it| {
                it.strip_prefix(".namespace").is_none_or(|it| it.starts_with(is_word))
            })
        };
        Some(Rewriter { spares: |_| false, moves })
    }

    fn lower(
        bound: &Arc<Bound<Self>>,
        mut scope: Match,
        lowering: &mut Lowering<'_>,
    ) -> (Rule, bool) {
        let spec = *lowering.object.root().get("spec");
        let (actions, is_audited) =
            (spec.get("validationActions"), is_enabled(spec, "background", true));
        let has = |word| actions.items().any(|action| action.text() == word);
        let is_admitting = !bound.shared.is_for_audits_only;
        let action = match () {
            () if is_admitting && (has("Deny") || !actions.has_items()) => Action::Deny,
            () if is_admitting && has("Warn") => Action::Warn,
            () => Action::Audit,
        };
        let is_in_suite = bound.shared.settings.suite.is_some();
        // An audit asks about nothing else.
        for target in scope.targets.iter_mut().filter(|_| !is_admitting && !is_in_suite) {
            target.operations.retain(|operation| *operation == Operation::Create);
        }
        scope.targets.retain(|target| !target.operations.is_empty());
        let needs = std::mem::replace(&mut lowering.needs, Needs::NOTHING);
        let logic = Logic::of_shared(bound.clone(), needs).validating(Bound::validate);
        let logic = logic.audited(is_audited && !bound.policy.uses.caller).build();
        let rule = bound.shared.name.rule(lowering.object, scope, logic);
        (Rule { action, ..rule }, is_admitting || is_audited || is_in_suite)
    }
}

impl Bound<Validations> {
    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let result = self.as_seen(context, |policy, context| self.judge(policy, context, findings));
        let Some(error) = self.shared.settle(result, findings)? else { return Ok(()) };
        let message = format!("Policy {} error: {error}", self.shared.title);
        // `Ignore` does not cover the errors of validations.
        if !self.shared.ignores_conditions {
            return Err(Abort::Failed(message));
        }
        self.shared.record(Status::Error, &error);
        findings.report(Finding::new(message));
        Ok(())
    }

    fn judge(
        &self,
        policy: &Policy<Validations>,
        context: &Context<'_>,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let (shared, early) = (&self.shared, |stop: Stop| stop.during("failed to load context"));
        let inputs = Inputs::new(shared, context, context.request)?;
        let inputs = inputs.with_exceptions(shared).map_err(early)?;
        let slots = inputs.slots();
        let run = inputs.run(&slots);
        match run.test(&policy.conditions) {
            Err(Stop::Error(_)) if shared.ignores_conditions => {
                let reason = "a match condition failed, and its failure policy is Ignore";
                return Err(Stop::Unmet(Mismatch::Other(reason)));
            }
            tested => tested.map_err(early)?,
        }
        for (index, validation) in policy.body.0.iter().enumerate() {
            let late = |stop: Stop| stop.during("error");
            if run.holds(&validation.test).map_err(late)? {
                continue;
            }
            let message = validation.message(index, &run)?;
            shared.annotate(run.annotations(&policy.annotations).map_err(late)?, findings);
            shared.record(Status::Fail, &message);
            let finding = Finding::new(format_args!("Policy {} failed: {message}", shared.title));
            let field = inputs.field_at_fault(shared, &validation.test);
            findings.report(Finding { field, ..finding });
            return Ok(());
        }
        shared.annotate(run.annotations(&policy.annotations).map_err(early)?, findings);
        shared.record(Status::Pass, "success");
        Ok(())
    }
}

impl Validation {
    fn message<'a>(&'a self, index: usize, run: &Run<'a>) -> Result<String, Stop> {
        let message = match self.message_expression.as_ref().map(|it| run.evaluate(it)) {
            None => self.message.clone(),
            Some(Ok(value)) => value.as_str().unwrap_or_default().to_owned(),
            Some(Err(Stop::Error(error))) => {
                format!("failed to evaluate message expression: {error}")
            }
            Some(Err(stop)) => return Err(stop),
        };
        Ok(match message.trim_end() {
            "" => format!("CEL expression validation failed at index {index}"),
            text => text.to_owned(),
        })
    }
}
