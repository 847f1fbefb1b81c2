//! From what a rule wants for one trigger, and what the ledger and the watches show, to steps.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use portcullis_admission::{
    Fact, Generated, Mismatch, ObjectName, ObjectRef, Obstacle, Query, State, namespaces,
};
use portcullis_schema::Resource;
use portcullis_value::Document;

use super::content::{intent, is_secret, stamped};
use super::duty::Duty;
use super::evaluation::{Evaluation, Verdict};
use super::ledger::Claim;
use super::steps::{Action, Step, Wanted};
use super::store::version_of;
use super::term::Term;
use super::triggers::uid_of;
use super::{Job, id_of};

/// For answers that no watch follows.
const BETWEEN_POLLS: Duration = Duration::from_secs(120);
const FULL: &str = "the record of generated objects is full";
pub(super) const FIXED: &str = "has fields that the rule does not set, and that cannot be changed";

/// What is to be done for one job.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) job: Job,
    pub(super) steps: Vec<Step>,
    pub(super) problems: Vec<Obstacle>,
    /// Whether trying again may help, although nothing has changed.
    pub(super) has_failed: bool,
    /// Whether another job is mutating one of its objects.
    pub(super) is_deferred: bool,
    /// The versions of the rule and of the trigger that count as served, once all has gone well.
    pub(super) serves: Option<(String, String)>,
    /// Whether a message may quote a Secret.
    pub(super) is_secret: bool,
}

impl Plan {
    pub(super) fn note(&mut self, state: State, subject: &ObjectRef, problem: impl Display) {
        self.problems.push(Obstacle::new(state, format!("{subject}: {problem}")));
    }

    pub(super) fn fail(&mut self, subject: &ObjectRef, problem: impl Display) {
        self.has_failed = true;
        self.note(State::Unresolved, subject, problem);
    }
}

/// Whether the installation hides a trigger from the rule, which then has no say on its objects.
fn is_exempt(mismatch: &Mismatch) -> bool {
    matches!(mismatch, Mismatch::Exempt | Mismatch::Protected | Mismatch::Filtered(_))
}

impl Term<'_> {
    /// `busy` holds the stored objects that earlier jobs of the batch mutate.
    pub(super) fn plan(
        &mut self,
        job: Job,
        Evaluation { duty, trigger, .. }: &Evaluation,
        Verdict { outcome, again, asked, obstacle }: Verdict,
        busy: &mut HashSet<ObjectRef>,
    ) -> Plan {
        let (kind, name) =
            (trigger.resource.gvk.group_kind(), ObjectName::of(trigger.object.root()));
        let own = ObjectRef { kind, name };
        let reads_secret = |query: &Query| query.kind().is_some_and(|kind| kind.kind == "Secret");
        let is_secret = is_secret(trigger.object.root()) || asked.iter().any(reads_secret);
        let mut plan = Plan { job, is_secret, ..Plan::default() };
        let is_waived = matches!(outcome.passed_over, Some(Mismatch::Exception(_)));
        if is_waived || asked.iter().any(|query| !self.is_followed(query)) {
            self.queue.wait_until(&plan.job, Instant::now() + BETWEEN_POLLS);
        }
        asked.iter().for_each(|query| self.queue.wait_for(&plan.job, query));
        if let Some(obstacle) = obstacle {
            (plan.has_failed, plan.problems) = (true, vec![obstacle]);
        } else if let Some(failure) = &outcome.failure {
            // It names a kind and a remedy, and quotes no object.
            let is_for_fact = !outcome.decision.unknown.is_empty();
            let withheld = "the rule reached no verdict; its message may quote a Secret, so try `portcullis check`";
            plan.fail(&own, if is_secret && !is_for_fact { withheld } else { failure });
        } else if !is_waived && !outcome.passed_over.as_ref().is_some_and(is_exempt) {
            // A copy that is its users' has no more need of a source.
            let made = self.ledger.claims(&plan.job);
            let matters = |source: &&ObjectRef| {
                duty.generation.synchronize || made.keys().all(|copy| copy.kind != source.kind)
            };
            for source in outcome.generated.missing.iter().filter(matters) {
                plan.note(
                    State::Unresolved,
                    source,
                    "it is the source of a clone, and does not exist",
                );
            }
            self.plan_objects(&mut plan, duty, &outcome.generated, &again);
            let mutates =
                !duty.generation.mutates.is_empty() || !outcome.generated.mutated.is_empty();
            if mutates && outcome.passed_over.is_none() && !self.is_served(&plan.job, duty, trigger)
            {
                plan.serves = Some((duty.version.clone(), trigger.edition.clone()));
                self.plan_mutations(&mut plan, duty, &outcome.generated, &again, busy);
            }
        }
        plan
    }

    fn is_followed(&self, query: &Query) -> bool {
        let is_watched =
            |resource: &Arc<Resource>| self.store.watch(resource).seen.borrow().present().is_some();
        matches!(query, Query::Resource(_))
            || query.kind().is_some_and(|kind| self.duties.resource(kind).is_none_or(is_watched))
    }

    fn plan_objects(
        &mut self,
        plan: &mut Plan,
        duty: &Duty,
        wanted: &Generated,
        again: &Generated,
    ) {
        let mut claims = self.ledger.claims(&plan.job);
        let second: HashMap<_, _> =
            again.objects.iter().map(|(name, object)| (name, object)).collect();
        // Each run would ask for new objects, if their names are left to chance.
        let has_random_names = second.len() == wanted.objects.len()
            && wanted.objects.iter().any(|(name, _)| !second.contains_key(name));
        if has_random_names && claims.values().any(|claim| matches!(claim, Claim::Made(_))) {
            return;
        }
        for (target, object) in &wanted.objects {
            let again = second.get(target).copied().unwrap_or(object);
            let wanted =
                Wanted(stamped(object.root(), &duty.name), stamped(again.root(), &duty.name));
            let Some(resource) = self.duties.resource_of(&target.kind, object.root()).cloned()
            else {
                continue;
            };
            let action =
                self.action(plan, duty, (target, &resource), wanted, claims.remove(target));
            plan.steps.extend(action.map(|action| Step {
                target: target.clone(),
                resource,
                action,
            }));
        }
        if duty.generation.synchronize {
            self.plan_deletions(plan, claims);
        } else if has_random_names {
            claims.keys().for_each(|target| self.ledger.release(&plan.job, target));
        }
    }

    pub(super) fn plan_deletions(&mut self, plan: &mut Plan, claims: HashMap<ObjectRef, Claim>) {
        for (target, claim) in claims {
            match self.duties.resource(&target.kind).cloned() {
                Some(resource) => {
                    plan.steps.push(Step { target, resource, action: Action::Delete(claim) })
                }
                None => self.ledger.release(&plan.job, &target),
            }
        }
    }

    fn action(
        &mut self,
        plan: &mut Plan,
        duty: &Duty,
        (target, resource): (&ObjectRef, &Resource),
        wanted: Wanted,
        claim: Option<Claim>,
    ) -> Option<Action> {
        let (job, synchronize) = (plan.job.clone(), duty.generation.synchronize);
        if !synchronize && matches!(claim, Some(Claim::Made(_) | Claim::Shared)) {
            return None;
        }
        self.queue.wait_for(&job, &Query::Object(target.clone()));
        let seen = match self.store.metadata(resource, &target.name) {
            Fact::Found(seen) => Some(seen),
            Fact::Absent => None,
            Fact::Unknown => {
                plan.fail(target, "its kind cannot be watched");
                return None;
            }
        };
        let known = self.memory.get(&job).and_then(|memory| memory.targets.get(target));
        let (settled, pace) = known.map(|it| (it.settled.clone(), it.pace)).unwrap_or_default();
        let held = pace.held_until(Instant::now());
        if let Some(until) = held {
            self.queue.wait_until(&job, until);
            plan.note(
                State::Active,
                target,
                "something keeps changing it, so it is put back less often",
            );
        }
        match (claim, seen) {
            (Some(claim @ Claim::Made(_)), seen) => {
                let as_seen = settled.as_ref().filter(|settled| {
                    seen.is_some_and(|seen| version_of(seen.root()) == settled.version)
                        && settled.intent == intent(&wanted.0, &wanted.1)
                });
                let Some(as_seen) = as_seen else {
                    return Some(Action::Keep {
                        wanted,
                        claim,
                        settled,
                        may_write: held.is_none(),
                    });
                };
                as_seen.has_fixed_fields.then(|| plan.note(State::Active, target, FIXED));
                None
            }
            (Some(Claim::Pending(mark)), seen) => (seen.is_some()
                || self.has_namespace(plan, target))
            .then_some(Action::Create(wanted, mark)),
            (_, Some(seen)) => {
                self.leave_alone(plan, duty, target, &seen);
                None
            }
            (_, None) if held.is_some() || !self.has_namespace(plan, target) => None,
            (_, None) => {
                let mark = id_of(&rand::random::<u128>().to_string());
                let claim = Claim::Pending(mark.clone());
                if !self.ledger.claim(&job, target, claim, duty.team.is_some()) {
                    plan.fail(target, FULL);
                    return None;
                }
                Some(Action::Create(wanted, mark))
            }
        }
    }

    /// For an object that this job did not make. It runs again when that is gone.
    fn leave_alone(&mut self, plan: &mut Plan, duty: &Duty, target: &ObjectRef, seen: &Document) {
        let maker = self.ledger.maker_of(&uid_of(seen.root()));
        let state = if duty.generation.synchronize { State::Unresolved } else { State::Active };
        if !seen.root().at(&["metadata", "deletionTimestamp"]).is_null() {
        } else if maker.is_none_or(|maker| maker.rule != plan.job.rule) {
            plan.note(state, target, "it was not made by this rule, so it is left alone");
        } else if !duty.generation.synchronize
            && !self.ledger.claim(&plan.job, target, Claim::Shared, duty.team.is_some())
        {
            plan.fail(target, FULL);
        }
    }

    /// Whether an object can be created in its namespace. If not, the job waits for that.
    fn has_namespace(&mut self, plan: &mut Plan, target: &ObjectRef) -> bool {
        if target.name.namespace.is_empty() {
            return true;
        }
        let (resource, name) = (namespaces(), ObjectName::new("", &target.name.namespace));
        let seen = self.store.metadata(&resource, &name);
        match &seen {
            Fact::Found(it) if it.root().at(&["metadata", "deletionTimestamp"]).is_null() => {
                return true;
            }
            Fact::Found(_) => {}
            Fact::Absent => plan.note(State::Active, target, "it waits for its namespace"),
            Fact::Unknown => plan.has_failed = true,
        }
        let namespace = ObjectRef { kind: resource.gvk.group_kind(), name };
        self.queue.wait_for(&plan.job, &Query::Object(namespace));
        false
    }

    fn plan_mutations(
        &mut self,
        plan: &mut Plan,
        duty: &Duty,
        wanted: &Generated,
        again: &Generated,
        busy: &mut HashSet<ObjectRef>,
    ) {
        let endless = HashSet::<_>::from_iter(again.mutated.iter().map(|(target, _)| target));
        let (versions, now) = (plan.serves.clone(), Instant::now());
        // Without a row, each change of leader would mutate again.
        if self.ledger.served(&plan.job).is_none()
            && let Some((target, _)) = wanted.mutated.first()
            && !self.ledger.serve(&plan.job, (&id_of("none"), &id_of("none")), duty.team.is_some())
        {
            return plan.fail(target, FULL);
        }
        for (target, object) in &wanted.mutated {
            let known = self.memory.get(&plan.job).and_then(|memory| memory.targets.get(target));
            let pace = known.map(|known| known.pace).unwrap_or_default();
            let is_deleted = !object.root().at(&["metadata", "deletionTimestamp"]).is_null();
            if is_deleted || known.is_some_and(|known| known.mutated_for == versions) {
            } else if version_of(object.root()).is_empty() {
                plan.note(State::Unresolved, target, "the rule would drop its resourceVersion");
            } else if pace.is_contested(now) && endless.contains(target) {
                let problem = "each run changes it again, and its trigger keeps changing; this change is left out";
                plan.note(State::Active, target, problem);
            } else if let Some(until) = pace.held_until(now) {
                self.queue.wait_until(&plan.job, until);
                plan.serves = None;
            } else if !busy.insert(target.clone()) {
                plan.is_deferred = true;
            } else if let Some(resource) = self.duties.resource_of(&target.kind, object.root()) {
                let object = portcullis_schema::as_stored(resource, object.root());
                let action = Action::Mutate(object, versions.clone());
                plan.steps.push(Step {
                    target: target.clone(),
                    resource: resource.clone(),
                    action,
                });
            }
        }
    }
}
