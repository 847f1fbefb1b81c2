//! Watches the kinds that rules read, and answers from what it has seen.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures_util::TryStreamExt;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::watcher::{self, Event};
use parking_lot::RwLock;
use portcullis_admission::{
    Access, AccessQuery, Fact, Facts, Inventory, KeyRef, Listing, ObjectName, ObjectRef, PolicySet,
    Shelf, Snapshot,
};
use portcullis_schema::{Discovery, GroupKind, Gvk, Resource};
use portcullis_value::Document;
use tokio::sync::watch;

use crate::api::{Api, describe};
use crate::claims::RESERVATION_SECONDS;

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(8);
/// A watch that has died without a sign is replaced after this long.
const WATCH_SECONDS: u32 = 60;

#[derive(Clone, Debug, PartialEq)]
enum Status {
    Loading(Option<String>),
    Synced,
    /// Its CRD may yet be installed.
    NotServed,
    /// The watch was refused.
    Failed(String),
    /// The API server went away. What was seen before is the best that we have.
    Stale(String),
}

pub(crate) struct Cache {
    policies: Arc<PolicySet>,
    changes: watch::Sender<()>,
    inventory: RwLock<Inventory>,
    statuses: watch::Sender<BTreeMap<GroupKind, Status>>,
    /// The uids of objects deleted lately. It tells a create that came and went from one still to come.
    deleted: RwLock<VecDeque<(Instant, String)>>,
}

impl Cache {
    pub(crate) fn start(api: &Api, policies: &Arc<PolicySet>) -> Arc<Self> {
        let kinds = policies.kinds_watched();
        let statuses = kinds.iter().map(|kind| (kind.gvk.group_kind(), Status::Loading(None)));
        let cache = Arc::new(Self {
            policies: policies.clone(),
            changes: watch::Sender::default(),
            inventory: Inventory::new(policies, Discovery::default()).into(),
            statuses: watch::Sender::new(statuses.collect()),
            deleted: RwLock::default(),
        });
        for resource in kinds {
            tokio::spawn(cache.clone().follow(api.clone(), resource));
        }
        cache
    }

    /// Returns when every kind has loaded or has failed by name.
    pub(crate) async fn loaded(&self) {
        let is_loaded =
            |all: &BTreeMap<_, _>| all.values().all(|s| !matches!(s, Status::Loading(_)));
        // The sender lives as long as `self`.
        let _ = self.statuses.subscribe().wait_for(is_loaded).await;
    }

    pub(crate) fn troubles(&self) -> Vec<String> {
        let statuses = self.statuses.borrow();
        let lines = statuses.iter().filter_map(|(kind, status)| {
            let trouble = match status {
                Status::Synced | Status::NotServed => return None,
                Status::Loading(None) => "loading".to_owned(),
                Status::Loading(Some(reason)) => format!("loading: {reason}"),
                Status::Failed(reason) => format!("cannot be watched, and is read live: {reason}"),
                Status::Stale(reason) => format!("may be out of date: {reason}"),
            };
            Some(format!("{}.{}: {trouble}", kind.kind, kind.group))
        });
        lines.collect()
    }

    pub(crate) fn deleted_lately(&self) -> BTreeSet<String> {
        self.deleted.read().iter().map(|(_, uid)| uid.clone()).collect()
    }

    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// A copy of the cache, if it is up to date for each of these kinds that is served.
    pub(crate) fn snapshot(&self, kinds: &[Resource]) -> Option<Snapshot> {
        let is_whole = |resource: &Resource| {
            matches!(
                self.statuses.borrow().get(&resource.gvk.group_kind()),
                Some(Status::Synced | Status::NotServed)
            )
        };
        kinds.iter().all(is_whole).then(|| {
            let inventory = self.inventory.read().clone();
            Snapshot { inventory, deleted: self.deleted_lately(), now: SystemTime::now() }
        })
    }

    /// Reads what was last seen of a kind, if all of it was seen at some time.
    pub(crate) fn last_seen<T>(
        &self,
        kind: &GroupKind,
        read: impl FnOnce(&Inventory) -> T,
    ) -> Option<T> {
        let is_whole =
            matches!(self.statuses.borrow().get(kind), Some(Status::Synced | Status::Stale(_)));
        is_whole.then(|| read(&self.inventory.read()))
    }

    fn is_synced(&self, kind: &GroupKind) -> bool {
        self.statuses.borrow().get(kind) == Some(&Status::Synced)
    }

    /// After any error it lists again, which is the one sure sign of having recovered.
    async fn follow(self: Arc<Self>, api: Api, resource: Resource) {
        let (kind, mut delay) = (resource.gvk.group_kind(), FIRST_RETRY);
        loop {
            let error = self.watch(&api, &resource).await.err();
            if self.is_synced(&kind) {
                delay = FIRST_RETRY;
            }
            let reason = error.as_ref().map_or("the watch ended".into(), |error| describe(error));
            let status =
                match (error.as_ref().and_then(status_code), self.statuses.borrow().get(&kind)) {
                    (Some(404), _) => Status::NotServed,
                    (Some(401 | 403), _) => Status::Failed(reason),
                    (_, Some(Status::Synced | Status::Stale(_))) => Status::Stale(reason),
                    (_, Some(Status::Loading(_))) if is_unreachable(error.as_ref()) => {
                        Status::Loading(Some(reason))
                    }
                    _ => Status::Failed(reason),
                };
            if status == Status::NotServed {
                self.inventory.write().remove_kind(&kind);
            }
            self.set_status(&kind, &status);
            tokio::time::sleep(delay).await;
            delay = (delay * 2).min(LAST_RETRY);
        }
    }

    async fn watch(&self, api: &Api, resource: &Resource) -> Result<(), watcher::Error> {
        let (Gvk { group, version, kind }, group_kind) = (&resource.gvk, resource.gvk.group_kind());
        let gvk = GroupVersionKind::gvk(group, version, kind);
        let served = ApiResource::from_gvk_with_plural(&gvk, &resource.plural);
        let objects = kube::Api::<DynamicObject>::all_with(api.client.clone(), &served);
        let mut events =
            pin!(watcher::watcher(objects, watcher::Config::default().timeout(WATCH_SECONDS)));
        let is_read_by_rules =
            self.policies.kinds_read().iter().any(|read| read.gvk == resource.gvk);
        let convert = |mut object: DynamicObject| {
            object.metadata.managed_fields = None;
            let mut json = serde_json::json!(object);
            for controller in self.policies.controllers().iter().filter(|_| !is_read_by_rules) {
                controller.trim(&group_kind, &mut json);
            }
            let document = Document::from(json);
            (
                ObjectRef { kind: group_kind.clone(), name: ObjectName::of(document.root()) },
                Arc::new(document),
            )
        };
        let mut listed = Vec::new();
        while let Some(event) = events.try_next().await? {
            match event {
                Event::Init => listed.clear(),
                Event::InitApply(object) => listed.push(convert(object)),
                Event::InitDone => {
                    let mut inventory = self.inventory.write();
                    inventory.remove_kind(&group_kind);
                    listed.drain(..).for_each(|(name, object)| inventory.insert(name, object));
                    drop(inventory);
                    self.set_status(&group_kind, &Status::Synced);
                }
                Event::Apply(object) => {
                    let (name, object) = convert(object);
                    self.inventory.write().insert(name, object);
                }
                Event::Delete(mut object) => {
                    self.note_deletion(object.metadata.uid.take());
                    self.inventory.write().remove(&convert(object).0);
                }
            }
            self.changes.send_replace(());
        }
        Ok(())
    }

    fn note_deletion(&self, uid: Option<String>) {
        let mut deleted = self.deleted.write();
        while deleted.front().is_some_and(|(at, _)| at.elapsed().as_secs() > RESERVATION_SECONDS) {
            deleted.pop_front();
        }
        deleted.extend(uid.map(|uid| (Instant::now(), uid)));
    }

    fn set_status(&self, kind: &GroupKind, status: &Status) {
        self.statuses.send_if_modified(|statuses| {
            let is_new = statuses.insert(kind.clone(), status.clone()).as_ref() != Some(status);
            match status {
                _ if !is_new => {}
                Status::Synced => tracing::info!(kind = kind.kind, "watching"),
                Status::NotServed => {
                    tracing::info!(kind = kind.kind, "not served; waiting for its CRD")
                }
                Status::Loading(None) => {}
                Status::Loading(Some(reason)) | Status::Failed(reason) | Status::Stale(reason) => {
                    tracing::warn!(kind = kind.kind, reason, "cannot watch");
                }
            }
            is_new
        });
    }
}

fn client_error(error: &watcher::Error) -> Option<&kube::Error> {
    use watcher::Error::{InitialListFailed, WatchFailed, WatchStartFailed};
    if let InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) = error {
        Some(error)
    } else {
        None
    }
}

fn status_code(error: &watcher::Error) -> Option<u16> {
    match (error, client_error(error)) {
        (watcher::Error::WatchError(status), _) | (_, Some(kube::Error::Api(status))) => {
            Some(status.code)
        }
        _ => None,
    }
}

/// Whether the API server could not be reached at all, which says nothing of any one kind.
fn is_unreachable(error: Option<&watcher::Error>) -> bool {
    matches!(
        error.and_then(client_error),
        Some(kube::Error::Service(_) | kube::Error::HyperError(_))
    )
}

/// The cache as rules see it. A watch lags, so whatever could refuse a request on stale grounds, an
/// absence or a key that is taken, is unknown here and gets read live.
pub(crate) struct CachedFacts {
    pub(crate) cache: Arc<Cache>,
    /// Whether a claim will confirm that a key is free.
    pub(crate) will_claim: bool,
}

impl Facts for CachedFacts {
    fn object(&self, object: &ObjectRef) -> Fact<Arc<Document>> {
        let found = self.cache.inventory.read().get(object).cloned();
        found.filter(|_| self.cache.is_synced(&object.kind)).map_or(Fact::Unknown, Fact::Found)
    }

    fn resource(&self, _: &Gvk) -> Fact<Arc<Resource>> {
        Fact::Unknown
    }

    fn list(&self, _: &Listing) -> Fact<Vec<Arc<Document>>> {
        Fact::Unknown
    }

    fn glance(&self, listing: &Listing) -> Vec<Arc<Document>> {
        self.cache.inventory.read().select(listing)
    }

    fn shelf(&self, kind: &GroupKind) -> Fact<Shelf> {
        self.cache
            .last_seen(kind, |inventory| inventory.shelf_of(kind))
            .map_or(Fact::Unknown, Fact::Found)
    }

    fn access(&self, _: &AccessQuery) -> Fact<Access> {
        Fact::Unknown
    }

    fn holders(&self, key: &KeyRef) -> Fact<Vec<ObjectName>> {
        let is_free = self.cache.inventory.read().holders(key) == Fact::Absent;
        if is_free && self.will_claim && self.cache.is_synced(&key.kind) {
            Fact::Absent
        } else {
            Fact::Unknown
        }
    }
}
