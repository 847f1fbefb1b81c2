//! Runs some jobs together: evaluates them, stores the marks, writes, and stores what came of that.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use futures_util::{StreamExt, stream};
use portcullis_admission::{ObjectRef, Obstacle, Operation, SECRET_MESSAGE, State};

use super::Job;
use super::duty::Duty;
use super::evaluation::Evaluation;
use super::ledger::Claim;
use super::planning::{FIXED, Plan};
use super::steps::{Action, Done, Step};
use super::store::version_of;
use super::term::Term;
use super::triggers::{Trigger, edition, uid_of};
use crate::api::ApiError;
use crate::writing::CONCURRENT_WRITES;

/// A chain of generated triggers that is longer than this is taken for a loop.
const MAX_ANCESTORS: usize = 16;

/// Runs futures a few at a time, and returns their results in order.
pub(super) async fn concurrently<F: Future>(futures: Vec<F>) -> Vec<F::Output> {
    stream::iter(futures).buffered(CONCURRENT_WRITES).collect().await
}

impl Term<'_> {
    /// Returns how many of the jobs did not have to wait for another.
    pub(super) async fn run_batch(&mut self, jobs: Vec<Job>) -> Result<usize, ApiError> {
        self.hand_over(&jobs).await;
        let (count, mut plans, mut evaluations) = (jobs.len(), Vec::new(), Vec::new());
        for job in jobs {
            match self.prepare(&job) {
                Ok(evaluation) => evaluations.push((job, Arc::new(evaluation))),
                Err(plan) => plans.push(Plan { job, ..*plan }),
            }
        }
        let runs = evaluations.iter().map(|(_, evaluation)| evaluation.clone().run(&self.rights));
        let (verdicts, mut busy) = (concurrently(runs.collect()).await, HashSet::new());
        for ((job, evaluation), verdict) in evaluations.into_iter().zip(verdicts) {
            plans.push(self.plan(job, &evaluation, verdict, &mut busy));
        }
        self.save().await?;
        let steps = plans.iter().flat_map(|plan| &plan.steps).map(|step| step.run(&self.store.api));
        let mut results = concurrently(steps.collect()).await.into_iter();
        let deferred = plans.iter().filter(|plan| plan.is_deferred).count();
        for mut plan in plans {
            for (step, result) in std::mem::take(&mut plan.steps).into_iter().zip(&mut results) {
                self.take_result(&mut plan, step, result);
            }
            self.conclude(plan);
        }
        self.save().await?;
        Ok(count - deferred)
    }

    /// The error is the plan of a job whose rule need not run.
    fn prepare(&mut self, job: &Job) -> Result<Evaluation, Box<Plan>> {
        let duty = self.duties.by_id.get(&job.rule).filter(|_| self.running.contains(&job.rule));
        let Some(duty) = duty.cloned() else {
            let deletes = self.departures.leaving.contains(&job.rule)
                && self.ledger.rule(&job.rule).is_some_and(|record| !record.orphan);
            return Err(if deletes { self.retire(job, true) } else { Box::default() });
        };
        let Some(trigger) = self.trigger(&duty, job).cloned() else {
            let waiting = self.wait_for_kind(job);
            return Err(waiting.unwrap_or_else(|| self.retire(job, duty.generation.synchronize)));
        };
        let only_mutates = duty.generation.creates.is_empty() && self.ledger.claims(job).is_empty();
        let operations = self.operations(job, &duty, &trigger);
        if operations.is_empty()
            || trigger.is_deleted()
            || self.is_own_work(job, &duty)
            || (only_mutates && self.is_served(job, &duty, &trigger))
        {
            return Err(Box::default());
        }
        let (duties, store) = (self.duties.clone(), self.store.clone());
        Ok(Evaluation { duties, duty, store, trigger, operations })
    }

    pub(super) fn trigger(&self, duty: &Duty, job: &Job) -> Option<&Trigger> {
        duty.triggers.iter().find_map(|kind| self.triggers.get(&kind.gvk, &job.trigger))
    }

    /// For a job whose trigger is not found, and may be of a kind that is not served. Its rows stay.
    fn wait_for_kind(&self, job: &Job) -> Option<Box<Plan>> {
        let is_in_doubt = self.ledger.has_rows(job) && !self.ended.contains(job);
        let record = is_in_doubt.then(|| self.ledger.rule(&job.rule))??;
        let (_, kind) = self.duties.unserved_triggers(&record).next()?;
        let note = format!("the cluster does not serve {kind}, so what was made for those stays");
        Some(Plan { problems: vec![Obstacle::new(State::Active, note)], ..Plan::default() }.into())
    }

    /// For a job whose trigger or rule is gone.
    fn retire(&mut self, job: &Job, deletes: bool) -> Box<Plan> {
        let (mut plan, claims) =
            (Plan { job: job.clone(), ..Plan::default() }, self.ledger.claims(job));
        self.ledger.forget_served(job);
        self.own_editions.remove(&job.trigger);
        if claims.is_empty() || !deletes {
            self.memory.remove(job);
            claims.keys().for_each(|target| self.ledger.release(job, target));
        } else {
            self.plan_deletions(&mut plan, claims);
        }
        plan.into()
    }

    /// The requests that a stored trigger stands for. There are none if it is older than the rule.
    fn operations(&self, job: &Job, duty: &Duty, trigger: &Trigger) -> Vec<Operation> {
        let since = self.ledger.rule(&job.rule).map_or(i64::MAX, |record| record.since);
        let counts = duty.generation.existing || !self.ledger.claims(job).is_empty();
        let was_served = self.ledger.served(job).is_some_and(|(rule, _)| rule == duty.version);
        let is_created = !was_served && (counts || trigger.created() >= since);
        let is_updated = was_served || counts || trigger.updated().is_some_and(|at| at >= since);
        let ways = [(Operation::Create, is_created), (Operation::Update, is_updated)];
        ways.into_iter().filter_map(|(operation, holds)| holds.then_some(operation)).collect()
    }

    /// Whether the trigger was generated, and must not lead to more.
    fn is_own_work(&self, job: &Job, duty: &Duty) -> bool {
        let maker = |job: &&Job| self.ledger.maker_of(&job.trigger);
        let mut ancestors = std::iter::successors(Some(job), maker).enumerate().skip(1);
        ancestors.any(|(depth, maker)| {
            !duty.generation.follows_generated || maker.rule == job.rule || depth > MAX_ANCESTORS
        })
    }

    /// Whether stored objects have been mutated for the trigger as it is. Our own changes to it do not count.
    pub(super) fn is_served(&mut self, job: &Job, duty: &Duty, trigger: &Trigger) -> bool {
        let Some((rule, served)) = self.ledger.served(job) else { return false };
        let is_alike = |alike: &Vec<String>| {
            alike.contains(&trigger.edition) && alike.iter().any(|edition| edition == served)
        };
        rule == duty.version
            && (served == trigger.edition
                || self.own_editions.get(&job.trigger).is_some_and(is_alike))
            && self.ledger.serve(job, (&duty.version, &trigger.edition), false)
    }

    fn take_result(&mut self, plan: &mut Plan, step: Step, result: Result<Done, ApiError>) {
        let (Step { target, resource, action }, job) = (step, plan.job.clone());
        let memory = self.memory.entry(job.clone()).or_default();
        let known = memory.targets.entry(target.clone()).or_default();
        match (result, action) {
            (Ok(Done::Made(id, settled)), _) => {
                known.settled = settled;
                known.pace.note_write(Instant::now());
                // It has its row already.
                let _ = self.ledger.claim(&job, &target, Claim::Made(id), false);
                plan.is_deferred |= known.settled.is_none();
            }
            (Ok(Done::Kept { settled, was_written }), _) => {
                settled.has_fixed_fields.then(|| plan.note(State::Active, &target, FIXED));
                was_written.then(|| known.pace.note_write(Instant::now()));
                known.settled = Some(settled);
            }
            (Ok(Done::Held), _) => {}
            (Ok(Done::Gone), action) => {
                known.settled = None;
                self.ledger.release(&job, &target);
                match action {
                    // The watch will show whose it is.
                    Action::Create(..) => plan.has_failed = true,
                    Action::Delete(_) => drop(memory.targets.remove(&target)),
                    _ => plan.is_deferred = true,
                }
            }
            (Ok(Done::Mutated(stored)), action) => {
                let Action::Mutate(sent, versions) = action else { return };
                let base = sent["metadata"]["resourceVersion"].as_str().unwrap_or_default();
                known.pace.note_write(Instant::now());
                known.mutated_for = versions;
                self.store.forget(&target);
                let id = uid_of(stored.root());
                // Of another version than the one that we changed, nothing is known.
                let before = self.triggers.get(&resource.gvk, &id);
                let Some(before) = before.filter(|it| version_of(it.object.root()) == base) else {
                    return;
                };
                let alike = self.own_editions.entry(id).or_default();
                if !alike.contains(&before.edition) {
                    *alike = vec![before.edition.clone()];
                }
                alike.push(edition(stored.root()));
            }
            (Err(error), _) if error.is_conflict() || error.is_outage() => {
                self.store.forget(&target);
                plan.has_failed = true;
                // A webhook that is down shows as an outage.
                (memory.failures > 3)
                    .then(|| plan.fail(&target, withheld(&error, plan.is_secret, &target)));
            }
            (Err(error), _) => plan.fail(&target, withheld(&error, plan.is_secret, &target)),
        }
    }

    fn conclude(&mut self, plan: Plan) {
        let Plan { job, problems, has_failed, is_deferred, serves, .. } = plan;
        let duty = self.duties.by_id.get(&job.rule);
        if has_failed {
            let retry = self.memory.entry(job.clone()).or_default().fail();
            self.queue.wait_until(&job, retry);
        } else if is_deferred {
            self.queue.push(job.clone());
        } else if let Some(memory) = self.memory.get_mut(&job) {
            memory.failures = 0;
            if memory.targets.is_empty() {
                self.memory.remove(&job);
            }
        }
        if let (Some((rule, trigger)), false) = (serves, has_failed || is_deferred) {
            // Without room for a row, nothing was mutated.
            let _ = self.ledger.serve(
                &job,
                (&rule, &trigger),
                duty.is_some_and(|it| it.team.is_some()),
            );
        }
        self.problems.set(&job, duty.map_or("", |duty| &duty.name), problems);
    }
}

/// A refusal may quote the object.
fn withheld(error: &ApiError, has_read_secret: bool, target: &ObjectRef) -> String {
    match error {
        ApiError::Refused { code, .. } if has_read_secret || target.kind.kind == "Secret" => {
            format!("the API server refused it with status {code}; {SECRET_MESSAGE}")
        }
        error => error.to_string(),
    }
}
