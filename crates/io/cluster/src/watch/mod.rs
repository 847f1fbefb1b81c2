//! The watches of a replica. One runs for as long as anything holds it, so they start and stop with
//! the snapshots that need them.

mod follower;
mod seen;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use futures_util::future::select_all;
use parking_lot::Mutex;
use portcullis_admission::{Controller, Obstacle, State};
use portcullis_schema::{Gvk, Resource};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::api::{Api, may_not_read};
use follower::Follower;
pub(crate) use seen::{Seen, Status};

/// How much of each object a watch keeps.
#[derive(Clone)]
pub(crate) enum Detail {
    Whole,
    /// What the controller at this position needs.
    Trimmed(usize, Arc<dyn Controller>),
    Metadata,
    /// The whole object, and when others have written it.
    Trigger,
}

/// The objects of one kind, as they change.
pub(crate) struct Watch {
    pub(crate) resource: Resource,
    pub(crate) seen: watch::Receiver<Seen>,
    _follower: AbortOnDropHandle<()>,
}

/// A kind, and the position of the controller that trims it.
type Key = (Gvk, Option<usize>);

pub(crate) struct Watches {
    api: Api,
    runtime: Handle,
    running: Mutex<HashMap<Key, Weak<Watch>>>,
    /// Tells the watches that wait for a CRD to try again.
    kinds_changed: watch::Sender<()>,
}

impl Watches {
    pub(crate) fn new(api: Api) -> Self {
        let kinds_changed = watch::Sender::default();
        Self { api, runtime: Handle::current(), running: Mutex::default(), kinds_changed }
    }

    /// A watch with at least this detail, started if none is running.
    pub(crate) fn of(&self, resource: &Resource, detail: Detail) -> Arc<Watch> {
        let trimmer = match &detail {
            Detail::Whole => None,
            Detail::Trimmed(position, _) => Some(*position),
            // It is of no use to anyone else, and its failure is no trouble.
            Detail::Metadata | Detail::Trigger => return self.start(resource, detail),
        };
        let mut running = self.running.lock();
        running.retain(|_, watch| watch.strong_count() > 0);
        let find = |trimmer| running.get(&(resource.gvk.clone(), trimmer))?.upgrade();
        find(None).or_else(|| find(trimmer)).unwrap_or_else(|| {
            let watch = self.start(resource, detail);
            running.insert((resource.gvk.clone(), trimmer), Arc::downgrade(&watch));
            watch
        })
    }

    fn start(&self, resource: &Resource, detail: Detail) -> Arc<Watch> {
        let (sender, seen) = watch::channel(Seen::default());
        let follower = Follower {
            api: self.api.impatient(),
            resource: resource.clone(),
            detail,
            seen: sender,
        };
        let task = self.runtime.spawn(follower.run(self.kinds_changed.subscribe()));
        Watch { resource: resource.clone(), seen, _follower: AbortOnDropHandle::new(task) }.into()
    }

    pub(crate) fn kinds_have_changed(&self) {
        self.kinds_changed.send_replace(());
    }

    pub(crate) fn troubles(&self) -> Vec<String> {
        let running: Vec<_> = self.running.lock().values().filter_map(Weak::upgrade).collect();
        let mut lines: Vec<_> = running.iter().filter_map(|watch| watch.trouble()).collect();
        lines.sort();
        lines.dedup();
        lines
    }
}

pub(crate) fn loading(resource: &Resource) -> Obstacle {
    Obstacle::new(State::Pending, format!("{} are yet to be read", resource.qualified_plural()))
}

impl Watch {
    /// Returns when the kind has loaded, or has failed by name.
    pub(crate) async fn loaded(&self) {
        // The sender lives as long as `self`.
        let _ = self.seen.clone().wait_for(|seen| !matches!(seen.status, Status::Loading(_))).await;
    }

    /// Why a rule that reads the kind cannot rely on it.
    pub(crate) fn obstacle(&self) -> Option<Obstacle> {
        match &self.seen.borrow().status {
            Status::Synced | Status::NotServed | Status::Stale(_) => None,
            Status::Loading(_) => Some(loading(&self.resource)),
            Status::Failed(reason) if *reason == may_not_read(&self.resource) => {
                Some(Obstacle::new(State::Forbidden, reason))
            }
            Status::Failed(reason) => {
                let reason =
                    format!("{} cannot be read: {reason}", self.resource.qualified_plural());
                Some(Obstacle::new(State::Unresolved, reason))
            }
        }
    }

    fn trouble(&self) -> Option<String> {
        let trouble = match &self.seen.borrow().status {
            Status::Synced | Status::NotServed => return None,
            Status::Loading(None) => "loading".to_owned(),
            Status::Loading(Some(reason)) => format!("loading: {reason}"),
            Status::Failed(reason) => format!("cannot be watched: {reason}"),
            Status::Stale(reason) => format!("may be out of date: {reason}"),
        };
        Some(format!("{}.{}: {trouble}", self.resource.gvk.kind, self.resource.gvk.group))
    }
}

/// Hears of what happens to some watches after it was made.
pub(crate) struct Listener(Vec<watch::Receiver<Seen>>);

impl Listener {
    pub(crate) fn new(watches: &[Arc<Watch>]) -> Self {
        let mut receivers: Vec<_> = watches.iter().map(|watch| watch.seen.clone()).collect();
        receivers.iter_mut().for_each(watch::Receiver::mark_unchanged);
        Self(receivers)
    }

    pub(crate) async fn changed(mut self) {
        let changes: Vec<_> = self.0.iter_mut().map(|seen| Box::pin(seen.changed())).collect();
        if changes.is_empty() || select_all(changes).await.0.is_err() {
            std::future::pending().await
        }
    }
}
