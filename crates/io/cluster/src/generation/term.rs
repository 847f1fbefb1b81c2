//! The loop of one leader: which rules can run, and which jobs are due.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;
use portcullis_admission::{Obstacle, State, namespaces};
use portcullis_engine::Snapshot;
use portcullis_schema::Gvk;
use tokio::sync::watch;
use tokio::time::{sleep, sleep_until};

use super::departures::Departures;
use super::duty::{Duties, Duty};
use super::ledger::{Ledger, RuleRecord, name_of};
use super::memory::Memory;
use super::problems::Problems;
use super::queue::Queue;
use super::rights::{Rights, TO_MUTATE, to_create};
use super::store::Store;
use super::triggers::{Triggers, seconds};
use super::{Job, Progress, Worker};
use crate::api::ApiError;
use crate::watch::{Listener, Watch};

/// A new trigger waits for at most one batch, and each batch costs two writes to the ledger.
const BATCH: usize = 64;
/// Changes that come together are worked on together.
const SETTLING: Duration = Duration::from_millis(10);
/// Rights are looked at, and states told, this often.
const TICK: Duration = Duration::from_millis(500);

pub(super) struct Term<'w> {
    worker: &'w Worker,
    pub(super) duties: Arc<Duties>,
    pub(super) ledger: Ledger,
    pub(super) store: Arc<Store>,
    pub(super) rights: Rights,
    pub(super) triggers: Triggers,
    pub(super) queue: Queue,
    pub(super) problems: Problems,
    pub(super) departures: Departures,
    pub(super) memory: HashMap<Job, Memory>,
    /// For a trigger that we have mutated, its editions since someone else last changed it.
    pub(super) own_editions: HashMap<String, Vec<String>>,
    /// The jobs with rows in the ledger whose trigger this leader has seen go.
    pub(super) ended: HashSet<Job>,
    /// By rule, what keeps it from running, but for the watches.
    obstacles: HashMap<String, Vec<Obstacle>>,
    /// The rules that have all that they need.
    pub(super) running: HashSet<String>,
}

impl<'w> Term<'w> {
    pub(super) fn new(worker: &'w Worker, ledger: Ledger, snapshot: Arc<Snapshot>) -> Self {
        let (duties, mut departures) = (Arc::new(Duties::of(snapshot)), Departures::default());
        departures.begin_anew(&duties, &ledger);
        let (triggers, queue, problems, memory, own_editions, ended, obstacles, running) =
            Default::default();
        let store = Arc::new(Store::new(worker.api.clone(), worker.watches.clone()));
        let rights = Rights::new(worker.api.clone());
        Self {
            worker,
            duties,
            ledger,
            store,
            rights,
            triggers,
            queue,
            problems,
            departures,
            memory,
            own_editions,
            ended,
            obstacles,
            running,
        }
    }

    pub(super) async fn run(
        mut self,
        mut snapshots: watch::Receiver<Option<Arc<Snapshot>>>,
    ) -> Result<(), ApiError> {
        let (mut next_tick, mut size, mut may_have_spare_watches) = (Instant::now(), BATCH, false);
        loop {
            let latest = snapshots.borrow_and_update().clone();
            if let Some(latest) = latest.filter(|it| !Arc::ptr_eq(it, &self.duties.snapshot))
                && self.reassign(latest)
            {
                (next_tick, may_have_spare_watches) = (Instant::now(), true);
            }
            let is_tick = next_tick <= Instant::now();
            if is_tick {
                self.tick().await?;
                next_tick = Instant::now() + TICK;
            }
            let watches = self.triggers.watches().cloned().chain(self.store.watches());
            let listener = Listener::new(&Vec::from_iter(watches));
            self.catch_up();
            if is_tick {
                self.publish();
            }
            let jobs = self.queue.take(size);
            if !jobs.is_empty() {
                // Jobs that mutate one object take turns, so to evaluate many at once would be wasted.
                size = (2 * self.run_batch(jobs).await?).clamp(2, BATCH);
                continue;
            }
            size = BATCH;
            if self.running.len() == self.obstacles.values().filter(|it| it.is_empty()).count()
                && std::mem::take(&mut may_have_spare_watches)
            {
                let needed = self.queue.kinds_waited_for();
                self.store.keep_kinds(|it| {
                    it.gvk.is_namespace() || needed.contains(&it.gvk.group_kind())
                });
            }
            let wake = self.queue.next_timer().map_or(next_tick, |at| at.min(next_tick));
            tokio::select! {
                () = listener.changed() => sleep(SETTLING).await,
                _ = snapshots.changed() => {}
                () = sleep_until(wake.into()) => {}
            }
        }
    }

    pub(super) async fn save(&mut self) -> Result<(), ApiError> {
        self.ledger.save(&self.worker.api, &self.worker.namespace).await
    }

    /// Returns whether more than statuses has changed. Every job then runs again.
    fn reassign(&mut self, snapshot: Arc<Snapshot>) -> bool {
        let before = std::mem::replace(&mut self.duties, Duties::of(snapshot).into());
        self.departures.begin_anew(&self.duties, &self.ledger);
        let has_changed = before.fingerprint != self.duties.fingerprint
            || !before.by_id.keys().eq(self.duties.by_id.keys());
        if has_changed {
            self.running.clear();
            let rules = &self.duties.by_id;
            self.memory.retain(|job, _| rules.contains_key(&job.rule));
            self.problems.keep_rules(|rule| rules.contains_key(rule));
            self.queue.keep_rules(|rule| {
                rules.contains_key(rule) || self.departures.leaving.contains(rule)
            });
            self.store.keep_kinds(|it| self.duties.snapshot.discovery.find(&it.gvk).is_some());
        }
        has_changed
    }

    async fn tick(&mut self) -> Result<(), ApiError> {
        let (duties, mut all) = (self.duties.clone(), HashMap::new());
        self.rights.forget_old();
        self.ended.retain(|job| self.ledger.has_rows(job));
        for duty in duties.by_id.values() {
            let full =
                || Obstacle::new(State::Unresolved, "the record of generated objects is full");
            let obstacles = match self.obstacles_to(duty).await {
                _ if !self.enter(duty) => vec![full()],
                Ok(obstacles) => obstacles,
                Err(error) => self.obstacles.remove(&duty.id).unwrap_or_else(|| {
                    vec![Obstacle::new(
                        State::Pending,
                        format!("its rights are not known: {error}"),
                    )]
                }),
            };
            all.insert(duty.id.clone(), obstacles);
        }
        self.obstacles = all;
        let free = duties.by_id.values().filter(|duty| self.obstacles[&duty.id].is_empty());
        self.triggers
            .follow(&Vec::from_iter(free.flat_map(|duty| &duty.triggers)), &self.worker.watches);
        // A rule that has yet to see its triggers may be the new name of a deleted one.
        let is_loading =
            |watch: &Arc<Watch>| watch.obstacle().is_some_and(|it| it.state == State::Pending);
        if !self.triggers.watches().chain([&self.store.watch(&namespaces())]).any(is_loading) {
            for rule in self.departures.look(&self.worker.api, &duties, &mut self.ledger).await {
                self.ledger.jobs_of(&rule).for_each(|job| self.queue.push(job.clone()));
            }
        }
        self.save().await
    }

    async fn obstacles_to(&self, duty: &Duty) -> Result<Vec<Obstacle>, ApiError> {
        if let Some(objection) = &duty.objection {
            return Ok(vec![objection.clone()]);
        }
        let (mut all, team, generation) = (Vec::new(), duty.team.as_deref(), &duty.generation);
        for (kinds, verbs) in
            [(&generation.creates, to_create(generation)), (&generation.mutates, TO_MUTATE)]
        {
            for kind in kinds {
                let Some(resource) = self.duties.resource(&kind.gvk.group_kind()) else { continue };
                all.extend(self.rights.to_write(team, resource, verbs).await?);
            }
        }
        for resource in &duty.triggers {
            all.extend(self.rights.of_team(team, resource, &["list"]).await?);
        }
        Ok(all)
    }

    /// Brings a rule's record up to date, and returns whether there was room.
    fn enter(&mut self, duty: &Duty) -> bool {
        let metadata = duty.policy.as_ref().map(|(_, object)| object.root().get("metadata"));
        let uid = metadata.map_or("", |metadata| metadata.get("uid").text()).to_owned();
        let known = self.ledger.rule(&duty.id);
        let unserved = known.iter().flat_map(|known| self.duties.unserved_triggers(known));
        let mut triggers = BTreeSet::from_iter(unserved.cloned());
        // They no longer matter once every job has its trigger among the other kinds.
        let has_trigger = |job: &Job| self.trigger(duty, job).is_some();
        if !triggers.is_empty() && self.ledger.jobs_of(&duty.id).all(has_trigger) {
            triggers.clear();
        }
        triggers.extend(duty.triggers.iter().map(|it| (it.gvk.group.clone(), it.gvk.kind.clone())));
        let known = known.filter(|known| known.uid == uid);
        // A rule that an edit has added is younger than its policy.
        let unedited = metadata.filter(|metadata| metadata.get("generation").as_int() == Some(1));
        let created = || seconds(unedited?.get("creationTimestamp"));
        let since = known.map(|known| known.since).or_else(created);
        let record = RuleRecord {
            policy: duty.policy.as_ref().map(|(name, _)| name_of(name)).unwrap_or_default(),
            uid,
            since: since.unwrap_or_else(|| Timestamp::now().as_second()),
            synchronize: duty.generation.synchronize,
            orphan: duty.generation.orphan,
            gone: None,
            triggers,
        };
        self.ledger.set_rule(&duty.id, &record, duty.team.is_some())
    }

    /// Takes in what the watches have seen. A rule runs only while they are up to date.
    fn catch_up(&mut self) {
        self.store.changes().iter().for_each(|(kind, change)| self.queue.notice(kind, change));
        let changed = self.triggers.changes();
        for duty in self.duties.by_id.values() {
            let job = |trigger: &String| Job { rule: duty.id.clone(), trigger: trigger.clone() };
            let can_run = self.obstacles.get(&duty.id).is_some_and(Vec::is_empty)
                && duty.triggers.iter().all(|kind| self.triggers.is_whole(&kind.gvk))
                && self.store.watch(&namespaces()).seen.borrow().present().is_some();
            let is_open = |namespace: &str| duty.team.as_deref().is_none_or(|own| own == namespace);
            if !can_run {
                self.running.remove(&duty.id);
            } else if self.running.insert(duty.id.clone()) {
                let stored = duty.triggers.iter().flat_map(|kind| self.triggers.ids(&kind.gvk));
                stored.filter(|(_, at)| is_open(at)).for_each(|(id, _)| self.queue.push(job(id)));
                self.ledger.jobs_of(&duty.id).for_each(|job| self.queue.push(job.clone()));
            } else {
                for (gvk, id, namespace) in &changed {
                    if is_open(namespace) && duty.triggers.iter().any(|kind| kind.gvk == *gvk) {
                        if self.triggers.get(gvk, id).is_none() && self.ledger.has_rows(&job(id)) {
                            self.ended.insert(job(id));
                        }
                        self.queue.push_urgent(job(id));
                    }
                }
            }
        }
    }

    fn publish(&self) {
        let of_duty = |duty: &Arc<Duty>| {
            let mut all = self.obstacles.get(&duty.id).cloned().unwrap_or_default();
            let is_trigger = |gvk: &Gvk| duty.triggers.iter().any(|kind| kind.gvk == *gvk);
            let watches = self.triggers.watches().filter(|watch| is_trigger(&watch.resource.gvk));
            // Each new leader has them to load.
            all.extend(
                watches.filter_map(|it| it.obstacle()).filter(|it| it.state != State::Pending),
            );
            if all.is_empty() {
                all = self.problems.of_rule(&duty.id);
            }
            (duty.id.clone(), all)
        };
        self.worker.publish(Progress::Running(self.duties.by_id.values().map(of_duty).collect()));
    }
}
