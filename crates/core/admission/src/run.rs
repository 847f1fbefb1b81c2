//! Runs one rule on one request.

use std::panic::{AssertUnwindSafe, catch_unwind};

use portcullis_value::{Budget, Draft};

use crate::candidates::Candidate;
use crate::shared::Shared;
use crate::waivers::waiver;
use crate::{Abort, Context, Findings, Generated, Mismatch, Origin, Request, Rule, unique};

/// What came of running one rule.
pub(crate) struct Run {
    pub(crate) findings: Findings,
    pub(crate) outcome: Result<(), Abort>,
}

pub(crate) fn edit(
    candidate: Candidate<'_>,
    request: Request<'_>,
    shared: &Shared<'_>,
    draft: &mut Draft<'_>,
) -> Run {
    let rule = candidate.rule;
    run(rule, request, shared, |context, findings| {
        findings.passed_over = match mismatch(candidate, context)? {
            None if rule.origin != Origin::Guard => waiver(candidate, context)?,
            mismatch => mismatch,
        };
        if findings.passed_over.is_some() {
            return Ok(());
        }
        rule.check_version(&request)?;
        // An edit, and then the patch, work on copies.
        context.budget.afford(request.object.json_size())?;
        rule.logic.mutate(context, draft, findings)
    })
}

pub(crate) fn judge(candidate: Candidate<'_>, request: Request<'_>, shared: &Shared<'_>) -> Run {
    let rule = candidate.rule;
    run(rule, request, shared, |context, findings| {
        if let Some(mismatch) = mismatch(candidate, context)? {
            findings.pass_over(mismatch);
            return Ok(());
        }
        match waiver(candidate, context)? {
            Some(exception) => findings.pass_over(exception),
            None => {
                rule.check_version(&request)?;
                rule.logic.validate(context, findings)?;
            }
        }
        unique::check(rule, context, findings)
    })
}

pub(crate) fn follow(
    candidate: Candidate<'_>,
    request: Request<'_>,
    shared: &Shared<'_>,
    generated: &mut Generated,
) -> Run {
    run(candidate.rule, request, shared, |context, findings| {
        findings.passed_over = match mismatch(candidate, context)? {
            None => waiver(candidate, context)?,
            mismatch => mismatch,
        };
        if findings.passed_over.is_some() {
            return Ok(());
        }
        candidate.rule.check_version(&request)?;
        candidate.rule.logic.generate(context, generated, findings)
    })
}

fn mismatch(candidate: Candidate<'_>, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
    let scope = &candidate.rule.scope;
    if !candidate.is_matched
        && let Some(mismatch) = scope.excludes(&context.request, context.budget)?
    {
        return Ok(Some(mismatch));
    }
    scope.examine(context)
}

/// Runs one rule on its own budget. A bug in it is its failure, not the process's.
pub(crate) fn run(
    rule: &Rule,
    request: Request<'_>,
    shared: &Shared<'_>,
    logic: impl FnOnce(&Context<'_>, &mut Findings) -> Result<(), Abort>,
) -> Run {
    // A team's rule never joins the queue of costly reviews, which all namespaces share.
    let is_confined = rule.scope.confinement().is_some();
    let budget = match is_confined {
        true => Budget::for_trial(request.size, shared.environment.deadline),
        false => shared.budget(request.size),
    };
    let mut findings = Findings::default();
    let asked_before = shared.unknown_count();
    let work = || {
        budget.charge(1)?;
        logic(&Context::new(rule, request, &budget, shared), &mut findings)
    };
    let result = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Abort::Failed("it hit a bug in Portcullis".into())));
    // A rule cannot swallow a spent budget or an unknown fact.
    let outcome = match (budget.status(), shared.unknown_at(asked_before)) {
        (Err(exhausted), _) if is_confined => Err(exhausted.into()),
        (Err(exhausted), _) => Err(shared.spent(exhausted)),
        (_, Some(query)) => {
            // They may rest on a guess.
            findings = Findings::default();
            Err(Abort::Unknown(query.into()))
        }
        _ => result,
    };
    Run { findings, outcome }
}
