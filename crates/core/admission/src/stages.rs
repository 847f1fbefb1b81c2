//! The two stages: the decision function that every front end calls.

use std::fmt::Display;

use portcullis_value::{Document, Draft, FieldPath};

use crate::candidates::Candidate;
use crate::finalizers::only_removes_finalizers;
use crate::old_violations::Validation;
use crate::pods::{Unchanged, unchanged};
use crate::run::{Run, edit, judge};
use crate::shared::Shared;
use crate::{
    Abort, Action, Allowance, Applied, Decision, Derivation, Effect, Environment, Finding,
    Mismatch, Mutation, PolicySet, Purpose, Request, Rule, Stage, Violation, Work,
};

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
        let shared = Shared::new(self, environment, allowance);
        let is_leaving = only_removes_finalizers(request);
        let may_edit = |candidate: &Candidate<'_>| {
            (!is_leaving || candidate.rule.logic.is_exact())
                && unchanged(candidate.rule, request) != Some(Unchanged::Pod)
        };
        let (mut pinning, others): (Vec<_>, Vec<_>) =
            self.candidates(Stage::Mutate, request).partition(|each| each.rule.logic.pins());
        let mut round: Vec<_> = self.screen(others.into_iter(), *request).collect();
        round.retain(|candidate| {
            may_edit(candidate)
                && mutate_with(*candidate, request, shared.apart(), &mut mutation)
                && candidate.rule.logic.is_reinvoked()
        });
        if mutation.object.is_some() && mutation.decision.allowed() {
            let object = mutation.object.as_ref().map_or(request.object, Document::root);
            let again: Vec<_> =
                self.screen(round.into_iter(), Request { object, ..*request }).collect();
            for candidate in again {
                mutate_with(candidate, request, shared.apart(), &mut mutation);
            }
        }
        pinning.retain(may_edit);
        self.pin(pinning, request, &shared, &mut mutation);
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
        let mut decision = Decision::default();
        let converted = self.converted(Stage::Validate, request);
        let validation = |request| Validation::new(self, request, environment, allowance);
        let as_sent = validation(*request);
        let as_converted =
            converted.as_ref().map(|conversion| validation(conversion.request(*request)));
        for candidate in self.screen(self.candidates(Stage::Validate, request), *request) {
            let rule = candidate.rule;
            let validation = as_converted.as_ref().filter(|_| rule.one_version.is_some());
            let mut run = validation.unwrap_or(&as_sent).judge(candidate, &mut decision);
            let denies = |f: &Finding| f.action.unwrap_or(rule.action) == Action::Deny;
            let is_clean = run.findings.violations.is_empty()
                || (rule.action == Action::Deny && !run.findings.violations.iter().any(denies));
            if run.outcome.is_ok() && is_clean {
                let work = run.findings.work.drain(..);
                decision.effects.extend(work.map(|work| Effect { rule: rule.clone(), work }));
                decision.foreseen.append(&mut run.findings.foreseen);
            }
            if let (Some(Derivation::Copies), Err(abort)) = (rule.logic.derivation(), &run.outcome)
            {
                self.fail_for_copies(rule, request, abort, environment, &mut decision);
            }
            if request.purpose == Purpose::Audit {
                decision.applied.extend(Applied::of(rule, &run));
            }
            report(rule, run, environment, &mut decision);
        }
        as_sent.conclude(&mut decision);
        as_converted.into_iter().for_each(|validation| validation.conclude(&mut decision));
        if request.dry_run || !decision.allowed() {
            decision.cancel_effects();
        }
        // A lost claim refuses the request, and nothing may have been created by then.
        decision.effects.sort_by_key(|effect| !matches!(effect.work, Work::Claim(_)));
        decision
    }

    /// The verdict of the guards that copy an object, even if no rule is about its kind.
    pub fn copies(&self, request: &Request<'_>, environment: Environment<'_>) -> Decision {
        let (mut decision, shared) =
            (Decision::default(), Shared::new(self, environment, Allowance::Full));
        let all = (0..self.rules().len()).map(|position| self.candidate(position));
        let copying = all.filter(|each| each.rule.logic.derivation() == Some(Derivation::Copies));
        for candidate in self.screen(copying, *request) {
            report(candidate.rule, judge(candidate, *request, &shared), environment, &mut decision);
        }
        decision
    }

    /// Where the copies of an object are not known, no rule for its kind has a verdict.
    fn fail_for_copies(
        &self,
        deriving: &Rule,
        request: &Request<'_>,
        abort: &Abort,
        environment: Environment<'_>,
        decision: &mut Decision,
    ) {
        // A copy may go to another namespace.
        let namespace = if request.is_namespaced() { request.namespace } else { "" };
        let found = self.index().find_in(namespace, (request.kind, request.resource));
        for rule in found.into_iter().map(|i| &self.rules()[i]).filter(|it| it.judges_for_user()) {
            let mut failure = aborted(rule, abort, environment);
            if deriving.action != Action::Deny {
                failure.action = failure.action.at_most_warning();
            }
            decision.violations.push(failure);
            decision.unfinished.push(rule.name.clone());
        }
    }

    /// The verdict when a stage could not run at all: every rule that may apply fails for `reason`.
    pub fn fail(&self, stage: Stage, request: &Request<'_>, reason: impl Display) -> Decision {
        let violations = self.matching_in(stage, request).map(|rule| undecided(rule, &reason));
        Decision { violations: violations.collect(), ..Decision::default() }
    }

    /// For each rule that `is_asked`, why it does not apply to a request. One that fails does apply.
    pub fn explain(
        &self,
        request: &Request<'_>,
        environment: Environment<'_>,
        is_asked: impl Fn(&Rule) -> bool,
    ) -> Vec<(&Rule, Option<Mismatch>)> {
        let mismatch = |candidate: Candidate<'_>| {
            self.excludes(candidate.rule, request).or_else(|| {
                let converted = candidate.rule.converted(request);
                let request =
                    converted.as_ref().map_or(*request, |conversion| conversion.request(*request));
                let shared = Shared::new(self, environment, Allowance::Full);
                let run = if candidate.rule.logic.validates() {
                    judge(candidate, request, &shared)
                } else if !candidate.rule.logic.mutates() {
                    return self.generate_with(candidate, &request, environment).passed_over;
                } else {
                    edit(candidate, request, &shared, &mut Draft::new(request.object))
                };
                run.findings.passed_over
            })
        };
        let candidates = (0..self.rules().len()).map(|position| self.candidate(position));
        let asked = candidates.filter(|candidate| {
            candidate.rule.scope.is_open_to(request.namespace) && is_asked(candidate.rule)
        });
        asked.map(|candidate| (candidate.rule, mismatch(candidate))).collect()
    }
}

/// Runs one mutating rule on the object so far, and says whether it applied.
pub(crate) fn mutate_with(
    candidate: Candidate<'_>,
    request: &Request<'_>,
    shared: Shared<'_>,
    mutation: &mut Mutation,
) -> bool {
    let object = mutation.object.as_ref().map_or(request.object, Document::root);
    let sent = Request { object, ..*request };
    let converted = candidate.rule.converted(&sent);
    let seen = converted.as_ref().map_or(sent, |conversion| conversion.request(sent));
    let mut draft = Draft::new(seen.object);
    let mut run = edit(candidate, seen, &shared, &mut draft);
    let applied = run.outcome.is_ok() && run.findings.passed_over.is_none();
    if let Some(edited) = applied.then(|| draft.finish()).flatten() {
        match candidate.rule.as_sent(edited, &seen, &sent) {
            Ok(edited) => mutation.object = Some(edited),
            Err(abort) => run.outcome = Err(abort),
        }
    }
    report(candidate.rule, run, shared.environment, &mut mutation.decision);
    shared.conclude(&mut mutation.decision);
    applied
}

pub(crate) fn report(rule: &Rule, run: Run, environment: Environment<'_>, decision: &mut Decision) {
    let reported = |action| {
        move |finding: Finding| Violation {
            field: finding.field.map(FieldPath::abridged),
            pointing: finding.pointing,
            reason: finding.reason,
            cause: finding.cause,
            ..Violation::general(rule, finding.action.unwrap_or(action), finding.problem)
        }
    };
    let Run { findings, outcome } = run;
    decision.unfinished.extend((outcome.is_err() || findings.is_full()).then(|| rule.name.clone()));
    decision.is_covered |= findings.passed_over.is_none();
    decision.violations.extend(findings.violations.into_iter().map(reported(rule.action)));
    decision.violations.extend(outcome.err().map(|abort| aborted(rule, &abort, environment)));
    decision.notices.extend(findings.notices.into_iter().map(reported(Action::Warn)));
    findings.annotations.into_iter().for_each(|(key, value)| decision.annotate(key, value));
    if let Some(mut derived) = findings.derived {
        // A guard that only warns makes no other rule refuse.
        for violation in derived.violations.iter_mut().filter(|_| rule.action != Action::Deny) {
            violation.action = violation.action.at_most_warning();
        }
        decision.absorb(*derived);
    }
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
    Violation::general(rule, rule.action_on_failure(), no_verdict(reason))
}

pub(crate) fn no_verdict(reason: impl Display) -> String {
    format!("the rule reached no verdict: {reason}")
}
