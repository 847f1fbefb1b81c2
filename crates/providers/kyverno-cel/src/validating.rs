//! ValidatingPolicy.

use std::sync::{Arc, LazyLock};

use portcullis_admission::{
    Abort, Action, Context, Finding, Findings, Logic, LogicBuilder, Match, Mismatch, Needs,
    Operation, Rule,
};
use portcullis_cel::{Program, Type};
use portcullis_kyverno_common::Status;
use portcullis_schema::Schema;
use portcullis_value::{Field, FieldPath};

use crate::autogen::{Rewriter, Template};
use crate::bound::{Bound, Shared};
use crate::compiling::{Compiling, Conditions, Extras};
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

    fn lower(bound: &Arc<Bound<Self>>, scope: Match, lowering: &mut Lowering<'_>) -> (Rule, bool) {
        lower(bound, scope, lowering, |logic, _| logic.validating(Bound::validate))
    }
}

/// The rule of a policy that has `validationActions`, and whether it is switched on.
pub(crate) fn lower<B: Body>(
    bound: &Arc<Bound<B>>,
    mut scope: Match,
    lowering: &mut Lowering<'_>,
    add_steps: impl FnOnce(LogicBuilder<Bound<B>>, Action) -> LogicBuilder<Bound<B>>,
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
    let logic = add_steps(Logic::of_shared(bound.clone(), needs), action);
    let logic = logic.audited(is_audited && !bound.policy.uses.caller).build();
    let rule = bound.shared.name.rule(lowering.object, scope, logic);
    (Rule { action, ..rule }, is_admitting || is_audited || is_in_suite)
}

impl Shared {
    /// Tests the match conditions.
    pub(crate) fn admit<'a>(&self, run: &Run<'a>, conditions: &'a Conditions) -> Result<(), Stop> {
        match run.test(conditions) {
            Err(Stop::Error(_)) if self.ignores_conditions => {
                let reason = "a match condition failed, and its failure policy is Ignore";
                Err(Stop::Unmet(Mismatch::Other(reason)))
            }
            tested => tested,
        }
    }

    pub(crate) fn fail(&self, message: &str, field: Option<FieldPath>, findings: &mut Findings) {
        self.record(Status::Fail, message);
        let finding = Finding::new(format_args!("Policy {} failed: {message}", self.title));
        findings.report(Finding { field, ..finding });
    }

    pub(crate) fn conclude(
        &self,
        result: Result<(), Stop>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        let Some(error) = self.settle(result, findings)? else { return Ok(()) };
        let message = format!("Policy {} error: {error}", self.title);
        // `Ignore` does not cover the errors of validations.
        if !self.ignores_conditions {
            return Err(Abort::Failed(message));
        }
        self.record(Status::Error, &error);
        findings.report(Finding::new(message));
        Ok(())
    }
}

impl Bound<Validations> {
    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        self.shared.settings.validate(context, findings, |findings| {
            let result = self.as_seen(context, |policy, seen| self.judge(policy, seen, findings));
            self.shared.conclude(result, findings)
        })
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
        shared.admit(&run, &policy.conditions).map_err(early)?;
        let late = |stop: Stop| stop.during("error");
        if let Some((message, test)) = policy.body.first_failure(&run).map_err(late)? {
            shared.annotate(run.annotations(&policy.annotations).map_err(late)?, findings);
            shared.fail(&message, inputs.field_at_fault(shared, test), findings);
            return Ok(());
        }
        shared.annotate(run.annotations(&policy.annotations).map_err(early)?, findings);
        shared.record(Status::Pass, "success");
        Ok(())
    }
}

impl Validations {
    /// The message and the test of the first that does not hold.
    pub(crate) fn first_failure<'a>(
        &'a self,
        run: &Run<'a>,
    ) -> Result<Option<(String, &'a Program)>, Stop> {
        for (index, validation) in self.0.iter().enumerate() {
            if !run.holds(&validation.test)? {
                return Ok(Some((validation.message(index, run)?, &validation.test)));
            }
        }
        Ok(None)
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
