//! Carries out a controller's plans while this replica leads.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures_util::StreamExt;
use parking_lot::Mutex;
use portcullis_admission::{Controller, Correction, Inventory, ObjectRef, PolicySet, Snapshot};
use portcullis_schema::{Discovery, Resource};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::api::{Api, ApiError};
use crate::leadership::while_leading;
use crate::watch::{Listener, Watch};
use crate::writing::{CONCURRENT_WRITES, declared};

/// Changes that come together are planned for together.
const SETTLING: Duration = Duration::from_millis(100);
/// Plans also depend on the time.
const BETWEEN_PLANS: Duration = Duration::from_secs(5);
/// Before the same write on the same grounds: the watch may not have shown the first, or it failed.
const BEFORE_REPEATING: Duration = Duration::from_secs(10);
/// Past this many writes the snapshot is old, and the rest is planned anew.
const WRITES_PER_PLAN: usize = 200;

/// A write that was tried.
struct Attempt {
    correction: Correction,
    /// The resource version that the plan saw; empty for no object.
    seen: String,
    at: Instant,
    /// The resource version that came of it.
    outcome: Result<String, String>,
}

/// A controller, with the watches of the kinds that it reads.
pub(crate) struct Duty {
    pub(crate) controller: Arc<dyn Controller>,
    pub(crate) watches: Vec<Arc<Watch>>,
}

impl Duty {
    /// Nothing is deleted on the word of a watch that is not up to date.
    fn snapshot(&self) -> Option<Snapshot> {
        let mut inventory = Inventory::new(&PolicySet::default(), Discovery::default());
        let mut deleted = BTreeSet::new();
        for watch in &self.watches {
            let seen = watch.seen.borrow();
            inventory.set_objects_of(watch.resource.gvk.group_kind(), seen.present()?.clone());
            deleted.extend(seen.deleted_lately().cloned());
        }
        Some(Snapshot { inventory, deleted, now: SystemTime::now() })
    }
}

/// It outlasts its controllers, so that each change of the policies does not repeat failed writes.
pub(crate) struct Reconciler {
    worker: Arc<Worker>,
    _task: AbortOnDropHandle<()>,
}

struct Worker {
    api: Api,
    duty: watch::Sender<Arc<Duty>>,
    reports: Mutex<BTreeSet<String>>,
}

impl Reconciler {
    pub(crate) fn start(api: &Api, duty: Duty, is_leader: watch::Receiver<bool>) -> Self {
        let duty = watch::Sender::new(duty.into());
        let worker = Arc::new(Worker { api: api.clone(), duty, reports: Mutex::default() });
        Self { _task: AbortOnDropHandle::new(tokio::spawn(worker.clone().run(is_leader))), worker }
    }

    pub(crate) fn assign(&self, duty: Duty) {
        self.worker.duty.send_replace(duty.into());
    }

    pub(crate) fn watches(&self) -> Vec<Arc<Watch>> {
        self.worker.duty.borrow().watches.clone()
    }

    /// What the controller cannot fix, and the writes that fail.
    pub(crate) fn reports(&self) -> Vec<String> {
        self.worker.reports.lock().iter().cloned().collect()
    }
}

impl Worker {
    async fn run(self: Arc<Self>, is_leader: watch::Receiver<bool>) {
        while_leading(is_leader, || self.lead(), || self.reports.lock().clear()).await;
    }

    async fn lead(&self) {
        let (mut attempts, mut duties) = (HashMap::new(), self.duty.subscribe());
        loop {
            let duty = duties.borrow_and_update().clone();
            let (listener, started) = (Listener::new(&duty.watches), Instant::now());
            let planned = match duty.snapshot() {
                Some(snapshot) => {
                    let controller = duty.controller.clone();
                    tokio::task::spawn_blocking(move || (controller.plan(&snapshot), snapshot))
                        .await
                        .ok()
                }
                None => None,
            };
            let planning = started.elapsed();
            if let Some((plan, snapshot)) = planned {
                let writable = [duty.controller.writes(), duty.controller.writes_status()].concat();
                self.correct(&writable, plan.corrections, &snapshot, &mut attempts).await;
                let failures = attempts.iter().filter_map(|(target, attempt): (_, &Attempt)| {
                    Some(format!("cannot write {target}: {}", attempt.outcome.as_ref().err()?))
                });
                self.report(plan.reports.into_iter().chain(failures).collect());
            }
            // A busy cluster does not get more than a fifth of a core spent on planning.
            tokio::time::sleep(
                SETTLING.max(planning * 4).saturating_sub(started.elapsed() - planning),
            )
            .await;
            tokio::select! {
                () = listener.changed() => {}
                _ = duties.changed() => {}
                () = tokio::time::sleep(BETWEEN_PLANS) => {}
            }
        }
    }

    async fn correct(
        &self,
        writable: &[Resource],
        corrections: Vec<(ObjectRef, Correction)>,
        snapshot: &Snapshot,
        attempts: &mut HashMap<ObjectRef, Attempt>,
    ) {
        let mut earlier = std::mem::take(attempts);
        let mut due = Vec::new();
        for (target, correction) in corrections {
            let stored = snapshot.inventory.get(&target).map(|object| object.root());
            let seen = stored
                .map_or("", |object| object.at(&["metadata", "resourceVersion"]).text())
                .to_owned();
            let is_repeat = |attempt: &Attempt| {
                // If another webhook alters what we write, writing it again would not help.
                let changed_nothing = attempt.outcome.as_ref() == Ok(&seen);
                attempt.seen == seen
                    && attempt.correction == correction
                    && (changed_nothing || attempt.at.elapsed() < BEFORE_REPEATING)
            };
            match earlier.remove(&target).filter(is_repeat) {
                Some(attempt) => drop(attempts.insert(target, attempt)),
                None if due.len() < WRITES_PER_PLAN => due.push((target, correction, seen)),
                None => {}
            }
        }
        let writes = futures_util::stream::iter(due).map(|(target, correction, seen)| async move {
            let outcome = match self.write(writable, &target, &correction, &seen).await {
                // The object has changed, and the watch will say how.
                Err(error) if error.is_conflict() => Ok("unknown".into()),
                outcome => outcome.map_err(|error| error.to_string()),
            };
            (target, Attempt { correction, seen, at: Instant::now(), outcome })
        });
        attempts.extend(writes.buffer_unordered(CONCURRENT_WRITES).collect::<Vec<_>>().await);
    }

    async fn write(
        &self,
        writable: &[Resource],
        target: &ObjectRef,
        correction: &Correction,
        seen: &str,
    ) -> Result<String, ApiError> {
        let resource = declared(writable, target, "controller")?;
        let result = self.api.correct(resource, target, correction, seen).await?;
        Ok(result.root().at(&["metadata", "resourceVersion"]).as_str().unwrap_or("gone").to_owned())
    }

    fn report(&self, reports: BTreeSet<String>) {
        let mut last = self.reports.lock();
        reports.difference(&last).for_each(|report| tracing::warn!(report, "needs attention"));
        *last = reports;
    }
}
