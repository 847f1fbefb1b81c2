//! What a core rule does: it runs one of Kyverno's, and reports what came of it.

use std::cell::Cell;
use std::sync::Arc;

use portcullis_admission::{
    Abort, Action, Context, Filter, Finding, Findings, Generated, Mismatch, Request,
};
use portcullis_kyverno_common::wildcard::has_wildcard;
use portcullis_kyverno_common::{Outcome, Status};
use portcullis_value::{Budget, Draft, Exhausted};

use crate::bound::Bound;
use crate::fault::Fault;
use crate::validate::Verdict;

pub(crate) struct Steps {
    /// One, but for the mutations of a policy with `applyRules: One`. Those take turns here, since
    /// each of the others would see the edits of the first.
    pub(crate) rules: Arc<[Arc<Bound>]>,
    /// Under `applyRules: One`, the policy's rules with the same kind of body.
    pub(crate) rivals: Arc<[Arc<Bound>]>,
    /// How many of those come first.
    pub(crate) earlier: usize,
    only_in: Option<Vec<String>>,
}

impl Filter for Steps {
    fn excludes(
        &self,
        request: &Request<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        let mut furthest = None;
        for rule in self.rules.iter() {
            let Some(mismatch) = rule.excludes(request, budget)? else { return Ok(None) };
            furthest = furthest.max(Some(mismatch));
        }
        Ok(furthest)
    }

    fn examine(&self, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
        let [rule] = &self.rules[..] else { return Ok(None) };
        if let mismatch @ Some(_) = rule.examine(context)? {
            return Ok(mismatch);
        }
        let reason = Mismatch::Other("an earlier rule has applied, and applyRules is One");
        Ok(self.has_earlier_applied(rule, context)?.then_some(reason))
    }

    fn namespaces(&self) -> Option<Vec<String>> {
        namespaces(&self.rules)
    }

    fn only_in(&self) -> Option<&[String]> {
        self.only_in.as_deref()
    }
}

fn namespaces(rules: &[Arc<Bound>]) -> Option<Vec<String>> {
    let limits = rules.iter().map(|bound| bound.rule.include.namespaces());
    limits.collect::<Option<Vec<_>>>().map(|limits| limits.concat())
}

/// Keeps Secrets out of an error. Generation does that for itself.
fn screened(
    rule: &Bound,
    verdict: Result<Verdict, Fault>,
    context: &Context<'_>,
) -> Result<Verdict, Fault> {
    let screen = |error| rule.environment.lookups.screened(context, error);
    verdict.map_err(|fault| match fault.recover() {
        Ok(error) => Fault::Error(screen(error)),
        Err(Abort::Failed(error)) => Abort::Failed(screen(error)).into(),
        Err(abort) => abort.into(),
    })
}

/// Tells a suite, and reports a violation or why there is none.
fn conclude(
    rule: &Bound,
    verdict: Result<Verdict, Fault>,
    context: &Context<'_>,
    findings: &mut Findings,
) -> Result<(), Abort> {
    let record = |status, message: &dyn Fn() -> String| {
        rule.environment.settings.record(&rule.name, || Outcome::new(status, message()));
    };
    let action = || rule.action(Some(context));
    match verdict {
        Ok(Verdict::Pass) => record(Status::Pass, &String::new),
        Ok(Verdict::Nothing) => findings.pass_over(Mismatch::Other("it has nothing to judge")),
        Ok(Verdict::Skip(why)) => {
            record(Status::Skip, &|| why.describe(&context.request, []));
            findings.pass_over(why);
        }
        Ok(Verdict::Fail { message, field }) => {
            record(Status::Fail, &|| message.clone());
            let field = field.filter(|field| !field.steps().is_empty());
            findings.report(Finding { field, action: Some(action()?), ..Finding::new(message) });
        }
        Err(fault) => {
            let error = fault.recover()?;
            record(Status::Error, &|| error.clone());
            match action()? {
                action if action == Action::Deny || action == rule.action(None)? => {
                    return Err(Abort::Failed(error));
                }
                // An override has made an audit of it here.
                action => findings.report(Finding { action: Some(action), ..Finding::new(error) }),
            }
        }
    }
    Ok(())
}

impl Steps {
    pub(crate) fn new(rules: Arc<[Arc<Bound>]>) -> Self {
        let only_in = namespaces(&rules).filter(|names| !names.iter().any(|it| has_wildcard(it)));
        Self { rules, rivals: Arc::default(), earlier: 0, only_in }
    }

    /// The rules of a policy share how far they have looked, so that each is tried once.
    fn has_earlier_applied(&self, rule: &Bound, context: &Context<'_>) -> Result<bool, Abort> {
        if self.earlier == 0 {
            return Ok(false);
        }
        let is_enforced = rule.is_enforced_validation(context)?;
        let key = Arc::as_ptr(&self.rivals).addr() + usize::from(is_enforced);
        // How many do not apply, and whether the next is known to.
        let progress = context.remember(key, || Ok(Cell::new((0_usize, false))))?;
        while let (count, false) = progress.get()
            && count < self.earlier
        {
            let next = &self.rivals[count];
            let applies =
                next.is_enforced_validation(context)? == is_enforced && next.applies(context)?;
            context.budget.status()?;
            progress.set((count + usize::from(!applies), applies));
        }
        Ok(progress.get().0 < self.earlier)
    }

    pub(crate) fn validate(
        &self,
        context: &Context<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        self.rules.iter().try_for_each(|rule| {
            let verdict = screened(rule, rule.validate(context), context);
            let report = |findings: &mut _| conclude(rule, verdict, context, findings);
            rule.environment.settings.validate(context, findings, report)
        })
    }

    /// An error is left for validation to report.
    pub(crate) fn pin(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        _: &mut Findings,
    ) -> Result<(), Abort> {
        self.rules.iter().try_for_each(|rule| {
            rule.pin(context, draft).or_else(|fault| fault.recover().map(drop))
        })
    }

    pub(crate) fn generate(
        &self,
        context: &Context<'_>,
        generated: &mut Generated,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        self.rules.iter().try_for_each(|rule| {
            conclude(rule, rule.generate(context, generated), context, findings)
        })
    }

    pub(crate) fn mutate(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        let mut skipped = Findings::default();
        for rule in self.rules.iter() {
            if self.rules.len() > 1 && !rule.matches(context)? {
                continue;
            }
            let mut patched = None;
            let verdict = screened(rule, rule.mutate(context, &mut patched), context);
            conclude(rule, verdict, context, &mut skipped)?;
            if let Some(patched) = patched {
                draft.replace(patched.root().to_json());
                if rule.policy.emits_warning {
                    let Request { kind, name, .. } = context.request;
                    findings.notice(Finding::new(format_args!("mutated {kind}/{name}")));
                }
                return Ok(());
            }
        }
        findings.absorb(skipped, |finding| finding);
        Ok(())
    }
}
