//! The stored objects that generating rules read and write.
//!
//! Only their metadata is watched. An object is read whole when a rule asks for it, and kept until it
//! changes. So cloning one Secret does not put all the others into memory.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use portcullis_admission::{Fact, Listing, ObjectName, ObjectRef, ObjectsOfKind};
use portcullis_schema::{GroupKind, Resource, as_stored};
use portcullis_value::{Document, Value};

use crate::api::{Api, ApiError, object_path};
use crate::live::can_exist;
use crate::watch::{Detail, Status, Watch, Watches};

/// An object before and after.
pub(super) type Change = [Option<Arc<Document>>; 2];

pub(super) fn version_of(object: Value<'_>) -> &str {
    object.at(&["metadata", "resourceVersion"]).text()
}

/// A watch, and how far its changes have been taken.
pub(super) struct Followed {
    pub(super) watch: Arc<Watch>,
    taken: (u64, ObjectsOfKind),
}

impl Followed {
    pub(super) fn new(watch: Arc<Watch>) -> Self {
        Self { watch, taken: Default::default() }
    }

    /// The changes since the last call, if the watch is up to date.
    pub(super) fn changes(&mut self) -> Option<Vec<Change>> {
        let seen = self.watch.seen.borrow();
        if seen.status != Status::Synced {
            return None;
        }
        let (now, names) = (seen.objects.clone(), seen.changed_since(self.taken.0));
        let (_, before) = std::mem::replace(&mut self.taken, (seen.changes, now.clone()));
        drop(seen);
        let all = || before.iter().chain(now.iter()).map(|(name, _)| name.clone()).collect();
        let names = HashSet::<_>::from_iter(names.unwrap_or_else(all));
        let changes = names.iter().map(|name| [&before, &now].map(|all| all.get(name).cloned()));
        let differs = |[old, new]: &Change| {
            let [old, new] = [old, new].map(|it| it.as_ref().map(|it| version_of(it.root())));
            old != new
        };
        Some(changes.filter(differs).collect())
    }
}

struct Kind {
    followed: Followed,
    whole: HashMap<ObjectName, Arc<Document>>,
}

pub(super) struct Store {
    pub(super) api: Api,
    watches: Arc<Watches>,
    kinds: Mutex<HashMap<GroupKind, Kind>>,
}

impl Store {
    pub(super) fn new(api: Api, watches: Arc<Watches>) -> Self {
        Self { api, watches, kinds: Mutex::default() }
    }

    fn with_kind<T>(&self, resource: &Resource, work: impl FnOnce(&mut Kind) -> T) -> T {
        let start = || {
            let followed = Followed::new(self.watches.of(resource, Detail::Metadata));
            Kind { followed, whole: HashMap::new() }
        };
        work(self.kinds.lock().entry(resource.gvk.group_kind()).or_insert_with(start))
    }

    /// The watch on a kind's metadata, which is started if need be.
    pub(super) fn watch(&self, resource: &Resource) -> Arc<Watch> {
        self.with_kind(resource, |kind| kind.followed.watch.clone())
    }

    pub(super) fn watches(&self) -> Vec<Arc<Watch>> {
        self.kinds.lock().values().map(|kind| kind.followed.watch.clone()).collect()
    }

    pub(super) fn keep_kinds(&self, keeps: impl Fn(&Resource) -> bool) {
        self.kinds.lock().retain(|_, kind| keeps(&kind.followed.watch.resource));
    }

    /// What has changed since the last call.
    pub(super) fn changes(&self) -> Vec<(GroupKind, Change)> {
        let mut all = Vec::new();
        for (name, kind) in &mut *self.kinds.lock() {
            for change in kind.followed.changes().unwrap_or_default() {
                if let [Some(old), _] = &change {
                    kind.whole.remove(&ObjectName::of(old.root()));
                }
                all.push((name.clone(), change));
            }
        }
        all
    }

    /// An object's metadata as it was last seen, without annotations.
    pub(super) fn metadata(&self, resource: &Resource, name: &ObjectName) -> Fact<Arc<Document>> {
        let watch = self.watch(resource);
        let seen = watch.seen.borrow();
        seen.present().map_or(Fact::Unknown, |objects| objects.get(name).cloned().into())
    }

    /// The whole object, if it has been read at the version that was last seen.
    fn whole(&self, resource: &Resource, seen: &Document) -> Option<Arc<Document>> {
        let name = ObjectName::of(seen.root());
        self.with_kind(resource, |kind| kind.whole.get(&name).cloned()).filter(|whole| {
            version_of(whole.root()) == version_of(seen.root())
                && whole.root().get("apiVersion").text() == resource.gvk.api_version()
        })
    }

    /// A watch lags, so it never vouches for an absence.
    pub(super) fn cached(&self, resource: &Resource, name: &ObjectName) -> Option<Arc<Document>> {
        let Fact::Found(seen) = self.metadata(resource, name) else { return None };
        self.whole(resource, &seen)
    }

    pub(super) fn cached_list(
        &self,
        resource: &Resource,
        listing: &Listing,
    ) -> Option<Vec<Arc<Document>>> {
        let seen = self.watch(resource).seen.borrow().present()?.select(listing);
        let whole = seen.iter().map(|seen| self.whole(resource, seen));
        whole.collect::<Option<Vec<_>>>().filter(|objects| !objects.is_empty())
    }

    /// After a write of our own, which the watch has yet to show.
    pub(super) fn forget(&self, ObjectRef { kind, name }: &ObjectRef) {
        self.kinds.lock().get_mut(kind).map(|kind| kind.whole.remove(name));
    }

    fn keep(&self, resource: &Resource, object: Document) -> Arc<Document> {
        let (name, object) = (ObjectName::of(object.root()), Arc::new(object));
        self.with_kind(resource, |kind| kind.whole.insert(name, object.clone()));
        object
    }

    pub(super) async fn read(
        &self,
        resource: &Resource,
        name: &ObjectName,
    ) -> Result<Option<Arc<Document>>, ApiError> {
        if !can_exist(name, resource.scope) {
            return Ok(None);
        }
        let found = self.api.get(&object_path(resource, &name.namespace, &name.name)).await?;
        Ok(found.map(|found| self.keep(resource, as_stored(resource, found.root()).into())))
    }

    pub(super) async fn list(
        &self,
        resource: &Resource,
        listing: &Listing,
    ) -> Result<Vec<Arc<Document>>, ApiError> {
        let is_possible = |namespace| can_exist(&ObjectName::new(namespace, "any"), resource.scope);
        if !listing.namespace.as_deref().is_none_or(is_possible) {
            return Ok(Vec::new());
        }
        let objects = self.api.select(resource, listing).await?;
        Ok(objects.into_iter().map(|object| self.keep(resource, object)).collect())
    }
}
