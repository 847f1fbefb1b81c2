//! The two stages: the decision function that every front end calls.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use portcullis_value::{Document, Draft, FieldPath};

use crate::context::Shared;
use crate::finalizers::only_removes_finalizers;
use crate::old_violations::{Creation, keep_left_alone, may_spare, take_old};
use crate::policy_set::Candidate;
use crate::{
    Abort, Action, Allowance, Context, Decision, Effect, Environment, Finding, Findings, Mismatch,
    Mutation, Origin, PolicySet, Request, Rule, Stage, Violation, Work, unique,
};

/// What came of running one rule.
struct Run {
    findings: Findings,
    outcome: Result<(), Abort>,
}

impl PolicySet {
    /// The mutating stage. Each rule sees the edits of those before it.
    pub fn mutate(&self, request: &Request<'_>, environment: Environment<'_>) -> Mutation {
        self.mutate_within(request, environment, Allowance::Full)
    }

    /// [`mutate`](Self::mutate), with this much of each rule's budget.
    pub fn mutate_within(
        &self,
        request: &Request<'_>,
        environment: Environment<'_>,
        allowance: Allowance,
    ) -> Mutation {
        let mut mutation = Mutation::default();
        if request.object.is_null() {
            return mutation;
        }
        let is_leaving = only_removes_finalizers(request);
        let mut round: Vec<_> = self.candidates(Stage::Mutate, request).collect();
        let applies = self.matcher(*request, environment.deadline);
        round.retain(|candidate| {
            (!is_leaving || candidate.rule.logic.is_exact())
                && applies(candidate.rule)
                && mutate_with(*candidate, request, environment, allowance, &mut mutation)
                && candidate.rule.logic.mutates_again()
        });
        if mutation.object.is_some() && mutation.decision.allowed() {
            let object = mutation.object.as_ref().map_or(request.object, Document::root);
            let applies = self.matcher(Request { object, ..*request }, environment.deadline);
            round.retain(move |candidate| applies(candidate.rule));
            for candidate in round {
                mutate_with(candidate, request, environment, allowance, &mut mutation);
            }
        }
        let is_as_sent = |object: &Document| object.root() == request.object;
        mutation.object.take_if(|object| !mutation.decision.allowed() || is_as_sent(object));
        mutation
    }

    /// The validating stage. It judges exactly the object that it is given.
    pub fn validate(&self, request: &Request<'_>, environment: Environment<'_>) -> Decision {
        self.validate_within(request, environment, Allowance::Full)
    }

    /// [`validate`](Self::validate), with this much of each rule's budget.
    pub fn validate_within(
        &self,
        request: &Request<'_>,
        environment: Environment<'_>,
        allowance: Allowance,
    ) -> Decision {
        let (mut decision, shared) = (Decision::default(), Shared::new(environment, allowance));
        let is_leaving = only_removes_finalizers(request);
        // What rules remember about the request does not hold for the stored object.
        let stored = Request { object: request.old_object, ..*request };
        let stored_shared = Shared::new(environment, allowance);
        let applies = self.matcher(*request, environment.deadline);
        for candidate in self.candidates(Stage::Validate, request).filter(|c| applies(c.rule)) {
            let rule = candidate.rule;
            let mut run = judge(candidate, *request, &shared);
            let lets_go = is_leaving && !rule.logic.is_exact();
            if lets_go {
                run.findings.work.clear();
                run.findings.foreseen.clear();
                run.findings.notices.clear();
            }
            let spares_old = may_spare(rule, request) && !run.findings.is_full();
            if (lets_go || spares_old) && run.outcome.is_ok() && !run.findings.violations.is_empty()
            {
                let before = judge(candidate, stored, &stored_shared);
                run.outcome = before.outcome;
                let mut had = before.findings.violations;
                if !lets_go && !had.is_empty() {
                    let (creation, shared) =
                        (Creation::of(request), Shared::new(environment, allowance));
                    let created = judge(candidate, creation.request(request), &shared);
                    shared.conclude(&mut decision);
                    had = take_old(&mut had, created.findings.violations);
                    keep_left_alone(&mut had, request);
                }
                let old = take_old(&mut run.findings.violations, had);
                let spared = |finding| Finding { action: Some(Action::Warn), ..finding };
                if !lets_go {
                    let denies = rule.action == Action::Deny;
                    let kept = old.into_iter().map(|old| if denies { spared(old) } else { old });
                    run.findings.violations.extend(kept);
                }
            }
            let denies = |f: &Finding| f.action.unwrap_or(rule.action) == Action::Deny;
            let is_clean = run.findings.violations.is_empty()
                || (rule.action == Action::Deny && !run.findings.violations.iter().any(denies));
            if run.outcome.is_ok() && is_clean {
                let work = run.findings.work.drain(..);
                decision.effects.extend(work.map(|work| Effect { rule: rule.clone(), work }));
                decision.foreseen.append(&mut run.findings.foreseen);
            }
            report(rule, run, environment, &mut decision);
        }
        shared.conclude(&mut decision);
        stored_shared.conclude(&mut decision);
        if request.dry_run || !decision.allowed() {
            decision.cancel_effects();
        }
        // A lost claim refuses the request, and nothing may have been created by then.
        decision.effects.sort_by_key(|effect| !matches!(effect.work, Work::Claim(_)));
        decision
    }

    /// The verdict when a stage could not run at all: every rule that may apply fails for `reason`.
    pub fn fail(&self, stage: Stage, request: &Request<'_>, reason: impl Display) -> Decision {
        let violations =
            self.matching_at_a_glance(stage, request).map(|rule| undecided(rule, &reason));
        Decision { violations: violations.collect(), ..Decision::default() }
    }

    /// For each rule that `is_asked`, why it does not apply to a request. One that fails does apply.
    pub fn explain(
        &self,
        request: &Request<'_>,
        environment: Environment<'_>,
        is_asked: impl Fn(&Rule) -> bool,
    ) -> Vec<(&Rule, Option<Mismatch>)> {
        let shared = Shared::new(environment, Allowance::Full);
        let mismatch = |candidate: Candidate<'_>| {
            self.excludes(candidate.rule, request).or_else(|| {
                let run = if candidate.rule.logic.validates() {
                    judge(candidate, *request, &shared)
                } else {
                    edit(candidate, *request, &shared, &mut Draft::new(request.object))
                };
                run.findings.passed_over
            })
        };
        let candidates = (0..self.rules().len()).map(|position| self.candidate(position));
        let asked = candidates.filter(|candidate| is_asked(candidate.rule));
        asked.map(|candidate| (candidate.rule, mismatch(candidate))).collect()
    }
}

/// Runs one mutating rule on the object so far, and says whether it applied.
fn mutate_with(
    candidate: Candidate<'_>,
    request: &Request<'_>,
    environment: Environment<'_>,
    allowance: Allowance,
    mutation: &mut Mutation,
) -> bool {
    let object = mutation.object.as_ref().map_or(request.object, Document::root);
    let (mut draft, shared) = (Draft::new(object), Shared::new(environment, allowance));
    let run = edit(candidate, Request { object, ..*request }, &shared, &mut draft);
    let applied = run.outcome.is_ok() && run.findings.passed_over.is_none();
    if applied {
        mutation.object = draft.finish().or(mutation.object.take());
    }
    report(candidate.rule, run, environment, &mut mutation.decision);
    shared.conclude(&mut mutation.decision);
    applied
}

fn edit(
    candidate: Candidate<'_>,
    request: Request<'_>,
    shared: &Shared<'_>,
    draft: &mut Draft<'_>,
) -> Run {
    let rule = candidate.rule;
    run(rule, request, shared, |context, findings| {
        findings.passed_over = match rule.scope.examine(context)? {
            None if rule.origin != Origin::Guard => waiver(candidate, context)?,
            mismatch => mismatch,
        };
        if findings.passed_over.is_some() {
            return Ok(());
        }
        // An edit, and then the patch, work on copies.
        context.budget.afford(request.object.json_size())?;
        rule.logic.mutate(context, draft, findings)
    })
}

fn judge(candidate: Candidate<'_>, request: Request<'_>, shared: &Shared<'_>) -> Run {
    let rule = candidate.rule;
    run(rule, request, shared, |context, findings| {
        if let Some(mismatch) = rule.scope.examine(context)? {
            findings.pass_over(mismatch);
            return Ok(());
        }
        match waiver(candidate, context)? {
            Some(exception) => findings.pass_over(exception),
            None => rule.logic.validate(context, findings)?,
        }
        unique::check(rule, context, findings)
    })
}

fn waiver(candidate: Candidate<'_>, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
    for exception in candidate.exceptions() {
        if exception.covers(candidate.rule, context)? {
            return Ok(Some(Mismatch::Exception(exception.name.clone())));
        }
    }
    Ok(None)
}

/// Runs one rule on its own budget. A bug in it is its failure, not the process's.
fn run(
    rule: &Rule,
    request: Request<'_>,
    shared: &Shared<'_>,
    logic: impl FnOnce(&Context<'_>, &mut Findings) -> Result<(), Abort>,
) -> Run {
    let (budget, mut findings) = (shared.budget(request.size), Findings::default());
    let asked_before = shared.unknown_count();
    let work = || {
        budget.charge(1)?;
        logic(&Context::new(rule, request, &budget, shared), &mut findings)
    };
    let result = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Abort::Failed("it hit a bug in Portcullis".into())));
    // A rule cannot swallow a spent budget or an unknown fact.
    let outcome = match (budget.status(), shared.unknown_at(asked_before)) {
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

fn report(rule: &Rule, run: Run, environment: Environment<'_>, decision: &mut Decision) {
    let reported = |action| {
        move |finding: Finding| Violation {
            field: finding.field.map(FieldPath::abridged),
            pointing: finding.pointing,
            reason: finding.reason,
            ..Violation::general(rule, finding.action.unwrap_or(action), finding.problem)
        }
    };
    let Run { findings, outcome } = run;
    decision.is_covered |= findings.passed_over.is_none();
    decision.violations.extend(findings.violations.into_iter().map(reported(rule.action)));
    decision.violations.extend(outcome.err().map(|abort| aborted(rule, &abort, environment)));
    decision.notices.extend(findings.notices.into_iter().map(reported(Action::Warn)));
    findings.annotations.into_iter().for_each(|(key, value)| decision.annotate(key, value));
}

fn aborted(rule: &Rule, abort: &Abort, environment: Environment<'_>) -> Violation {
    match abort {
        Abort::Unknown(query) if let Some(trouble) = environment.facts.trouble(query) => {
            undecided(rule, format!("{abort}: {trouble}"))
        }
        _ => undecided(rule, abort),
    }
}

fn undecided(rule: &Rule, reason: impl Display) -> Violation {
    let problem = format!("the rule reached no verdict: {reason}");
    Violation::general(rule, rule.action_on_failure(), problem)
}
