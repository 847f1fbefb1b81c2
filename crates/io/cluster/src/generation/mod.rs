//! Carries out generating rules while this replica leads.
//!
//! The unit of work is a [`Job`]: one rule and one stored trigger. A job runs when its trigger changes, or
//! something that it read or made, so the work follows the changes. Nothing is queued in the cluster: a new
//! leader runs every job once. The [`ledger`] alone says which objects are ours.

mod batch;
mod content;
mod departures;
mod duty;
mod evaluation;
mod handover;
mod ledger;
mod memory;
mod planning;
mod problems;
mod queue;
mod rights;
mod steps;
mod store;
mod term;
mod triggers;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use portcullis_admission::{Obstacle, Rule, State};
use portcullis_engine::Snapshot;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::api::{Api, ApiError};
use crate::backoff::Backoff;
use crate::leadership::while_leading;
use crate::watch::Watches;
use ledger::Ledger;
use term::Term;

/// One rule and one trigger, each by a digest of its identity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Job {
    rule: String,
    trigger: String,
}

/// The form in which the ledger holds a uid or a rule's name.
fn id_of(text: &str) -> String {
    portcullis_value::digest(text, 8)
}

/// What only the leader knows of the generating rules.
#[derive(Default, PartialEq)]
pub(crate) enum Progress {
    #[default]
    Unknown,
    /// Nothing can be generated, for this reason.
    Halted(String),
    /// By rule.
    Running(HashMap<String, Vec<Obstacle>>),
}

impl Progress {
    /// What keeps a rule from generating.
    pub(crate) fn obstacles(&self, rule: &Rule) -> Vec<Obstacle> {
        if rule.logic.generation().is_none() {
            return Vec::new();
        }
        match (duty::objection(rule), self) {
            (Some(objection), _) => vec![objection],
            (None, Self::Unknown) => Vec::new(),
            (None, Self::Halted(reason)) => vec![Obstacle::new(State::Unresolved, reason)],
            (None, Self::Running(rules)) => {
                rules.get(&duty::id(rule)).cloned().unwrap_or_else(|| {
                    vec![Obstacle::new(State::Pending, "the leader has yet to take it up")]
                })
            }
        }
    }
}

pub(crate) struct Generator {
    worker: Arc<Worker>,
    _task: AbortOnDropHandle<()>,
}

struct Worker {
    api: Api,
    namespace: String,
    watches: Arc<Watches>,
    /// A shadow never gets one.
    snapshot: watch::Sender<Option<Arc<Snapshot>>>,
    progress: watch::Sender<Arc<Progress>>,
}

impl Generator {
    /// The ledger is kept in `namespace`.
    pub(crate) fn start(
        api: &Api,
        namespace: &str,
        watches: Arc<Watches>,
        is_leader: watch::Receiver<bool>,
    ) -> Self {
        let (api, namespace) = (api.clone(), namespace.to_owned());
        let (snapshot, progress) = Default::default();
        let worker = Arc::new(Worker { api, namespace, watches, snapshot, progress });
        Self { _task: AbortOnDropHandle::new(tokio::spawn(worker.clone().run(is_leader))), worker }
    }

    pub(crate) fn assign(&self, snapshot: &Snapshot) {
        self.worker.snapshot.send_if_modified(|last| {
            let is_new =
                last.as_ref().is_none_or(|it| !Arc::ptr_eq(&it.policies, &snapshot.policies));
            is_new.then(|| *last = Some(snapshot.clone().into())).is_some()
        });
    }

    /// It is the same `Arc` for as long as nothing changes.
    pub(crate) fn progress(&self) -> Arc<Progress> {
        self.worker.progress.borrow().clone()
    }
}

impl Worker {
    async fn run(self: Arc<Self>, is_leader: watch::Receiver<bool>) {
        while_leading(is_leader, || self.lead(), || self.publish(Progress::Unknown)).await;
    }

    /// Whenever the ledger may not be as we think it is, all begins anew from what is stored.
    async fn lead(&self) {
        let mut backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(20));
        while let Err(error) = self.work().await {
            let reason = format!("the record of generated objects cannot be kept: {error}");
            tracing::debug!(reason, "generation begins anew");
            if !error.is_conflict() && !error.is_outage() {
                self.publish(Progress::Halted(reason));
            }
            tokio::time::sleep(backoff.pause(None)).await;
        }
    }

    async fn work(&self) -> Result<(), ApiError> {
        let mut snapshots = self.snapshot.subscribe();
        let has_rules = |snapshot: &Option<Arc<Snapshot>>| {
            let mut rules = snapshot.iter().flat_map(|snapshot| snapshot.policies.rules());
            rules.any(|rule| rule.logic.generation().is_some())
        };
        // The sender lives as long as `self`.
        drop(snapshots.wait_for(Option::is_some).await);
        if !Ledger::exists(&self.api, &self.namespace).await? {
            self.publish(Progress::Running(HashMap::new()));
            drop(snapshots.wait_for(has_rules).await);
        }
        let ledger = Ledger::load(&self.api, &self.namespace).await?;
        let Some(snapshot) = snapshots.borrow_and_update().clone() else { return Ok(()) };
        Term::new(self, ledger, snapshot).run(snapshots).await
    }

    fn publish(&self, progress: Progress) {
        if **self.progress.borrow() != progress {
            self.progress.send_replace(progress.into());
        }
    }
}
