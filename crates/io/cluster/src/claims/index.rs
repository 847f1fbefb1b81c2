//! Who holds which key and uses how much, according to a watch. It catches up when it is read, at a cost that goes by
//! the changes since the last time.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use portcullis_admission::{KeyRef, ObjectName, Rule};
use portcullis_value::Value;

use super::digest;
use super::ledger::Stored;
use crate::watch::{Status, Watch};

/// A rule does not wait longer than this for an index that is being built.
const PATIENCE: Duration = Duration::from_millis(5);

pub(crate) struct KeyIndex {
    pub(crate) watch: Arc<Watch>,
    rules: Vec<Rule>,
    indexed: Mutex<Indexed>,
}

/// The objects of a kind at one resource version.
#[derive(Default)]
pub(crate) struct Indexed {
    changes: u64,
    pub(super) position: Option<u64>,
    pub(super) objects: BTreeMap<ObjectName, Stored>,
    holders: HashMap<String, BTreeSet<ObjectName>>,
}

impl Indexed {
    /// The holders of the key with this digest, in order of name.
    pub(super) fn holders(&self, digest: &str) -> impl Iterator<Item = &ObjectName> {
        self.holders.get(digest).into_iter().flatten()
    }

    /// The objects of a namespace that use any resource.
    pub(super) fn using_in(&self, namespace: &str) -> impl Iterator<Item = (&ObjectName, &Stored)> {
        let from_there = self.objects.range(ObjectName::new(namespace, "")..);
        let there = from_there.take_while(move |(name, _)| name.namespace == namespace);
        there.filter(|(_, stored)| !stored.usage.is_empty())
    }

    fn set(&mut self, name: ObjectName, stored: Option<Stored>) {
        for key in self.objects.remove(&name).into_iter().flat_map(|old| old.keys) {
            let names = self.holders.entry(key.clone()).or_default();
            names.remove(&name);
            if names.is_empty() {
                self.holders.remove(&key);
            }
        }
        let Some(stored) = stored else { return };
        for key in &stored.keys {
            self.holders.entry(key.clone()).or_default().insert(name.clone());
        }
        self.objects.insert(name, stored);
    }
}

impl KeyIndex {
    pub(crate) fn new(watch: Arc<Watch>, rules: Vec<Rule>) -> Self {
        Self { watch, rules, indexed: Mutex::default() }
    }

    /// Whether both would come to hold the same.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&Rule, &Rule)| a.name == b.name && Arc::ptr_eq(&a.logic, &b.logic);
        Arc::ptr_eq(&self.watch, &other.watch)
            && self.rules.len() == other.rules.len()
            && self.rules.iter().zip(&other.rules).all(is_same)
    }

    /// An object as the ledger sees it.
    pub(super) fn stored(&self, object: Value<'_>) -> Stored {
        let keys = self.rules.iter().flat_map(|rule| {
            rule.stored_keys(object).into_iter().map(|key| digest(&rule.name, &key.id))
        });
        let usage = self.rules.iter().flat_map(|rule| {
            let usage = rule.logic.usage(object).into_iter();
            usage.map(|(resource, amount)| (digest(&rule.name, &resource), amount))
        });
        let (keys, usage) = (keys.collect(), usage.collect());
        let text = |key| object.at(&["metadata", key]).text().to_owned();
        Stored { uid: text("uid"), version: text("resourceVersion"), keys, usage }
    }

    pub(super) fn is_synced(&self) -> bool {
        self.watch.seen.borrow().status == Status::Synced
    }

    /// Whether the watch is up to date, and shows no holder.
    pub(crate) fn shows_free(&self, key: &KeyRef) -> bool {
        self.is_synced()
            && self.indexed.try_lock_for(PATIENCE).is_some_and(|mut indexed| {
                self.catch_up(&mut indexed);
                indexed.holders(&digest(&key.rule, &key.id)).next().is_none()
            })
    }

    /// Catches up off the network threads, and looks.
    pub(super) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        look: impl FnOnce(&Indexed) -> T + Send + 'static,
    ) -> Option<T> {
        let index = self.clone();
        let read = move || {
            let mut indexed = index.indexed.lock();
            index.catch_up(&mut indexed);
            look(&indexed)
        };
        tokio::task::spawn_blocking(read).await.ok()
    }

    fn catch_up(&self, indexed: &mut Indexed) {
        let seen = self.watch.seen.borrow();
        let (objects, changed) = (seen.objects.clone(), seen.changed_since(indexed.changes));
        let reached = (seen.changes, seen.position);
        drop(seen);
        let changed = changed.unwrap_or_else(|| {
            let gone = indexed.objects.keys().filter(|name| objects.get(name).is_none());
            gone.chain(objects.iter().map(|(name, _)| name)).cloned().collect()
        });
        for name in changed {
            let object = objects.get(&name).map(|object| object.root());
            let version = object.map(|object| object.at(&["metadata", "resourceVersion"]).text());
            if version != indexed.objects.get(&name).map(|stored| stored.version.as_str()) {
                indexed.set(name, object.map(|object| self.stored(object)));
            }
        }
        (indexed.changes, indexed.position) = reached;
    }
}
