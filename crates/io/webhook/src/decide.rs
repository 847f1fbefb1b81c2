//! Runs a stage off the network threads, fetching what it lacks, until it has a verdict.
//!
//! Nothing tells beforehand which review will be costly. So each is first tried with a small part of
//! every rule's budget, and one that needs more starts again in a lane of its own. Stages are pure,
//! so that is safe, and steps are counted, not time, so a busy machine sends no quick review there.

use std::fmt::Display;
use std::sync::Arc;
use std::time::SystemTime;

use portcullis_admission::{Allowance, Decision, Environment, PolicySet, Request, Stage};
use portcullis_engine::{Fetching, MAX_QUERIES, Next, Round, Snapshot};
use portcullis_value::{Exhausted, FieldPath, json_patch};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::in_place::InPlace;
use crate::lane::Lane;
use crate::memory::FREE_BYTES;
use crate::places::MAX_IN_FLIGHT;
use crate::review::Review;

/// The other places are kept for quick reviews.
const MAX_COSTLY_IN_FLIGHT: usize = MAX_IN_FLIGHT / 2;
/// A verdict that is kept through a wait lists no more than this, or one for each rule and action.
const MAX_KEPT_WHILE_WAITING: usize = 100;
/// Added to the length of each text in a verdict, since even a short one takes time to report.
const BYTES_PER_TEXT: usize = 256;

#[derive(Default)]
pub(crate) struct Verdict {
    pub(crate) decision: Decision,
    pub(crate) patch: Option<String>,
}

impl Verdict {
    /// Whether writing it out could take more than a moment.
    pub(crate) fn is_long(&self) -> bool {
        let Decision { violations, notices, annotations, .. } = &self.decision;
        let findings = violations.iter().chain(notices).map(|violation| {
            violation.problem.len() + violation.field.as_ref().map_or(0, FieldPath::size)
        });
        let others = annotations.values().flatten().chain(&self.patch).map(String::len);
        let mut bytes = 0;
        findings.chain(others).any(|length| {
            bytes += BYTES_PER_TEXT + length;
            bytes > FREE_BYTES
        })
    }

    /// The same answer in fewer words, since hundreds may be waiting.
    fn abridged(mut self) -> Self {
        for list in [&mut self.decision.violations, &mut self.decision.notices] {
            if list.len() > MAX_KEPT_WHILE_WAITING {
                list.dedup_by(|a, b| a.rule == b.rule && a.action == b.action);
                list.shrink_to_fit();
            }
        }
        self
    }
}

/// Why an evaluation gave no verdict.
enum Lost {
    Late,
    Panicked,
}

/// Large reviews queue apart, and so do costly ones. Neither keeps a small, quick one waiting.
pub(crate) struct Evaluator {
    in_place: InPlace,
    small: Lane,
    large: Lane,
    costly: Lane,
    costly_places: Semaphore,
}

impl Evaluator {
    pub(crate) fn new() -> Self {
        Self {
            in_place: InPlace::new(),
            small: Lane::wide(),
            large: Lane::narrow(),
            costly: Lane::narrow(),
            costly_places: Semaphore::new(MAX_COSTLY_IN_FLIGHT),
        }
    }

    /// The trial gets its facts first, so that no rule lacks them because another is costly.
    pub(crate) async fn decide(
        &self,
        stage: Stage,
        review: &Arc<Review>,
        request: &Request<'_>,
        snapshot: &Snapshot,
        deadline: Instant,
    ) -> Verdict {
        if snapshot.policies.matching_in(stage, request).next().is_none() {
            return Verdict::default();
        }
        let case = Case {
            in_place: (!review.is_large).then_some(&self.in_place),
            stage,
            review,
            request,
            snapshot,
            deadline,
            early_deadline: deadline - deadline.saturating_duration_since(Instant::now()) / 4,
            now: SystemTime::now(),
            seed: rand::random(),
        };
        let mut fetching =
            Fetching::new(Some(snapshot.fact_source.as_ref()), &snapshot.fetchers, MAX_QUERIES);
        let lane = if review.is_large { &self.large } else { &self.small };
        let trial = |round, standing| case.improve(lane, Allowance::Trial, round, standing);
        let trial = fetching.run(None, trial).await;
        if !trial.decision.outgrew_trial {
            return trial;
        }
        let Ok(_place) = self.costly_places.try_acquire() else {
            return trial;
        };
        let full = |round, standing| case.improve(&self.costly, Allowance::Full, round, standing);
        fetching.run(Some(trial.abridged()), full).await
    }
}

/// One stage of one review.
struct Case<'a> {
    in_place: Option<&'a InPlace>,
    stage: Stage,
    review: &'a Arc<Review>,
    request: &'a Request<'a>,
    snapshot: &'a Snapshot,
    deadline: Instant,
    /// It leaves time for effects.
    early_deadline: Instant,
    now: SystemTime,
    seed: [u8; 16],
}

impl Case<'_> {
    /// Evaluates once more. In the `standing` verdict, a rule that lacked a fact or needed more than its
    /// trial has failed, and the others have had their say. When time is up, that one is the answer.
    async fn improve(
        &self,
        lane: &Lane,
        allowance: Allowance,
        round: Arc<Round>,
        standing: Option<Verdict>,
    ) -> (Verdict, Next) {
        let deadline =
            standing.as_ref().map_or(self.deadline, |verdict| self.time_to_improve(verdict));
        let verdict = match (self.attempt(lane, allowance, round.clone(), deadline).await, standing)
        {
            (Ok(verdict), None) => verdict,
            (Ok(verdict), Some(_)) if Instant::now() < deadline => verdict,
            // In a run that was cut short, one slow rule has failed all those after it.
            (Ok(_) | Err(Lost::Late), Some(standing)) => return (standing, Next::Stop),
            (Err(Lost::Late), None) => return (self.fail(Exhausted::Time), Next::Stop),
            (Err(Lost::Panicked), _) => {
                return (self.fail("it hit a bug in Portcullis"), Next::Stop);
            }
        };
        if round.is_final() {
            return (verdict, Next::Stop);
        }
        let mut deadline = self.time_to_improve(&verdict);
        // A slow server must leave time for the rules that outgrew their trial. Its calls go on meanwhile.
        if verdict.decision.outgrew_trial && round.lacks_only_external() {
            deadline -= deadline.saturating_duration_since(Instant::now()) / 2;
        }
        (verdict.abridged(), Next::Fetch(Some(deadline)))
    }

    /// Stops early if the verdict has effects, which fail when no time is left. Otherwise a slow rule
    /// whose own timeout would not deny could still cause a denial, by using up their time.
    fn time_to_improve(&self, standing: &Verdict) -> Instant {
        if standing.decision.effects.is_empty() { self.deadline } else { self.early_deadline }
    }

    async fn attempt(
        &self,
        lane: &Lane,
        allowance: Allowance,
        round: Arc<Round>,
        deadline: Instant,
    ) -> Result<Verdict, Lost> {
        let Self { stage, now, seed, .. } = *self;
        let (review, policies) = (self.review.clone(), self.snapshot.policies.clone());
        let cached = self.snapshot.fact_source.facts();
        let conversion = self.request.conversion;
        let work = move |deadline| {
            let facts = round.over(cached.as_ref());
            let environment = Environment { facts: &facts, deadline: Some(deadline), now, seed };
            let request = Request { conversion, ..review.request().ok()? };
            Some(evaluate(stage, &request, &policies, environment, allowance))
        };
        if let Some(in_place) = self.in_place
            && allowance == Allowance::Trial
            && lane.is_idle()
            && let Some(verdict) = in_place.attempt(|soon| work(soon.min(deadline.into_std())))
        {
            return Ok(verdict);
        }
        let work = lane.run(move || work(deadline.into_std()));
        let outcome = timeout_at(deadline, work).await.map_err(|_| Lost::Late)?;
        outcome.ok().flatten().ok_or(Lost::Panicked)
    }

    fn fail(&self, reason: impl Display) -> Verdict {
        Verdict {
            decision: self.snapshot.policies.fail(self.stage, self.request, reason),
            patch: None,
        }
    }
}

fn evaluate(
    stage: Stage,
    request: &Request<'_>,
    policies: &PolicySet,
    environment: Environment<'_>,
    allowance: Allowance,
) -> Verdict {
    match stage {
        Stage::Validate => {
            let decision = policies.validate_within(request, environment, allowance);
            Verdict { decision, patch: None }
        }
        Stage::Mutate => {
            let mutation = policies.mutate_within(request, environment, allowance);
            let patch = mutation.object.map(|mutated| json_patch(request.object, mutated.root()));
            Verdict { decision: mutation.decision, patch }
        }
    }
}

#[cfg(test)]
mod tests {
    use portcullis_admission::{Action, Pointing, Reason, Violation};

    use super::*;

    #[test]
    fn fields_count_towards_the_length_of_a_verdict() {
        let key = "k".repeat(1000);
        let at_depth = |depth| {
            let violations = vec![Violation {
                policy: "p".into(),
                rule: "r".into(),
                is_confined: false,
                action: Action::Deny,
                field: Some(FieldPath::of(&vec![key.as_str(); depth])),
                pointing: Pointing::Value,
                problem: "no".into(),
                reason: Reason::Forbidden,
                cause: None,
            }];
            Verdict { decision: Decision { violations, ..Decision::default() }, patch: None }
        };
        assert_eq!([1, 100].map(|depth| at_depth(depth).is_long()), [false, true]);
    }
}
