//! Runs a stage off the network threads, fetching what it lacks, until it has a verdict.
//!
//! Nothing tells beforehand which review will be costly. So each is first tried with a small part of
//! every rule's budget, and one that needs more starts again in a lane of its own. Stages are pure,
//! so that is safe, and steps are counted, not time, so a busy machine sends no quick review there.

use std::sync::Arc;
use std::time::SystemTime;

use portcullis_admission::{
    Allowance, Decision, Environment, Fetched, Layered, PolicySet, Request, Stage,
};
use portcullis_value::{Exhausted, json_patch};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::Snapshot;
use crate::lane::Lane;
use crate::places::MAX_IN_FLIGHT;
use crate::review::Review;

const MAX_ROUNDS: usize = 4;
/// The other places are kept for quick reviews.
const MAX_COSTLY_IN_FLIGHT: usize = MAX_IN_FLIGHT / 2;
/// A verdict that is kept through a wait lists no more than this, or one for each rule and action.
const MAX_KEPT_WHILE_WAITING: usize = 100;

#[derive(Default)]
pub(crate) struct Verdict {
    pub(crate) decision: Decision,
    pub(crate) patch: Option<String>,
}

impl Verdict {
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
    small: Lane,
    large: Lane,
    costly: Lane,
    costly_places: Semaphore,
}

impl Evaluator {
    pub(crate) fn new() -> Self {
        Self {
            small: Lane::wide(),
            large: Lane::narrow(),
            costly: Lane::narrow(),
            costly_places: Semaphore::new(MAX_COSTLY_IN_FLIGHT),
        }
    }

    /// Every verdict on the way is safe as it stands: a rule that lacked a fact, or needed more than
    /// its trial, has failed in it, and the others have had their say. When time is up, the last
    /// one is the answer.
    pub(crate) async fn decide(
        &self,
        stage: Stage,
        review: &Arc<Review>,
        request: &Request<'_>,
        Snapshot { policies, world, .. }: &Snapshot,
        deadline: Instant,
    ) -> Verdict {
        if policies.matching(request).next().is_none() {
            return Verdict::default();
        }
        let (now, seed) = (SystemTime::now(), rand::random());
        let attempt = async |lane: &Lane, allowance, fetched: &Fetched| {
            let (cached, fetched) = (world.facts(!request.dry_run), fetched.clone());
            let (review, policies) = (review.clone(), policies.clone());
            let work = lane.run(move || {
                let facts = Layered { fetched: &fetched, cached: cached.as_ref() };
                let environment =
                    Environment { facts: &facts, deadline: Some(deadline.into_std()), now, seed };
                Some(evaluate(stage, &review.request().ok()?, &policies, environment, allowance))
            });
            let outcome = timeout_at(deadline, work).await.map_err(|_| Lost::Late)?;
            outcome.ok().flatten().ok_or(Lost::Panicked)
        };
        let failed = |lost| {
            let decision = match lost {
                Lost::Late => policies.fail(request, Exhausted::Time),
                Lost::Panicked => policies.fail(request, "it hit a bug in Portcullis"),
            };
            Verdict { decision, patch: None }
        };

        let lane = if review.is_large { &self.large } else { &self.small };
        let (mut fetched, mut earlier, mut round) = (Fetched::default(), None, 1);
        loop {
            let mut verdict = match attempt(lane, Allowance::Trial, &fetched).await {
                Ok(verdict) => verdict,
                Err(Lost::Late) if let Some(earlier) = earlier => return earlier,
                Err(lost) => return failed(lost),
            };
            if verdict.decision.outgrew_trial {
                let Ok(_place) = self.costly_places.try_acquire() else { return verdict };
                let trial = verdict.abridged();
                verdict = match attempt(&self.costly, Allowance::Full, &fetched).await {
                    Ok(full) if Instant::now() < deadline => full,
                    // In a run that was cut short, one slow rule has failed all those after it.
                    Ok(_) | Err(Lost::Late) => return trial,
                    Err(lost) => return failed(lost),
                };
            }
            let mut wanted = verdict.decision.unknown.clone();
            wanted.retain(|query| !fetched.failures.contains_key(query));
            if wanted.is_empty() || round == MAX_ROUNDS {
                return verdict;
            }
            let verdict = verdict.abridged();
            if timeout_at(deadline, world.fetch(wanted, &mut fetched)).await.is_err() {
                return verdict;
            }
            (earlier, round) = (Some(verdict), round + 1);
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
