//! Runs a stage off the network threads, fetching what it lacks, until it has a verdict.

use std::num::NonZero;
use std::sync::Arc;
use std::time::SystemTime;

use portcullis_admission::{
    Decision, Environment, Fetched, Layered, PolicySet, Request, ReviewError, Stage,
};
use portcullis_value::{Document, json_patch};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::Snapshot;
use crate::body::{SMALL_BODY_BYTES, Share};
use crate::refusal::Refusal;

const MAX_ROUNDS: usize = 4;

/// An AdmissionReview, parsed.
pub(crate) struct Review {
    pub(crate) document: Document,
    is_large: bool,
    _memory: Share,
}

impl Review {
    pub(crate) fn request(&self) -> Result<Request<'_>, ReviewError> {
        Request::from_review(self.document.root(), self.document.size())
    }
}

#[derive(Default)]
pub(crate) struct Verdict {
    pub(crate) decision: Decision,
    pub(crate) patch: Option<String>,
}

/// Bounds the threads that compute. Large reviews queue apart, and never keep a small one waiting.
pub(crate) struct Evaluator {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

impl Evaluator {
    pub(crate) fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let large = cores.div_ceil(2).min(4);
        Self { small: Semaphore::new(2 * cores).into(), large: Semaphore::new(large).into() }
    }

    async fn compute<T: Send + 'static>(
        &self,
        is_large: bool,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let slot =
            if is_large { &self.large } else { &self.small }.clone().acquire_owned().await.ok()?;
        // The slot goes with the work, which runs on even if the caller stops waiting.
        tokio::task::spawn_blocking(move || (work(), slot).0).await.ok()
    }

    pub(crate) async fn parse(&self, body: Vec<u8>, memory: Share) -> Result<Review, Refusal> {
        let is_large = body.len() > SMALL_BODY_BYTES;
        let parse = move || {
            let document = Document::from_json(&body).map_err(|error| {
                Refusal::bad_request(format!("cannot read the body as JSON: {error}"))
            })?;
            Ok(Review { document, is_large, _memory: memory })
        };
        if !is_large {
            return parse();
        }
        self.compute(true, parse)
            .await
            .unwrap_or_else(|| Err(Refusal::unavailable("parsing failed")))
    }

    /// The verdict, or `None` if there was none by the deadline.
    pub(crate) async fn decide(
        &self,
        stage: Stage,
        review: &Arc<Review>,
        Snapshot { policies, world, .. }: &Snapshot,
        deadline: Instant,
    ) -> Option<Verdict> {
        let request = review.request().ok()?;
        if policies.matching(&request).next().is_none() {
            return Some(Verdict::default());
        }
        let (mut fetched, now, seed) = (Fetched::default(), SystemTime::now(), rand::random());
        for round in 1.. {
            let (cached, known) = (world.facts(!request.dry_run), fetched.clone());
            let (is_large, review, policies) = (review.is_large, review.clone(), policies.clone());
            let evaluation = self.compute(is_large, move || {
                let facts = Layered { fetched: &known, cached: cached.as_ref() };
                let environment =
                    Environment { facts: &facts, deadline: Some(deadline.into_std()), now, seed };
                Some(evaluate(stage, &review.request().ok()?, &policies, environment))
            });
            let verdict = timeout_at(deadline, evaluation).await.ok()???;
            let mut wanted = verdict.decision.unknown.clone();
            wanted.retain(|query| !fetched.failures.contains_key(query));
            // A verdict that lacks a fact has already failed safe, and says which.
            if wanted.is_empty()
                || round == MAX_ROUNDS
                || timeout_at(deadline, world.fetch(wanted, &mut fetched)).await.is_err()
            {
                return Some(verdict);
            }
        }
        None
    }
}

fn evaluate(
    stage: Stage,
    request: &Request<'_>,
    policies: &PolicySet,
    environment: Environment<'_>,
) -> Verdict {
    match stage {
        Stage::Validate => {
            Verdict { decision: policies.validate(request, environment), patch: None }
        }
        Stage::Mutate => {
            let mutation = policies.mutate(request, environment);
            let patch = mutation.object.map(|mutated| json_patch(request.object, mutated.root()));
            Verdict { decision: mutation.decision, patch }
        }
    }
}
