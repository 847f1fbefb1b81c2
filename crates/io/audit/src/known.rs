//! The facts of one audit: every object of the kinds that its rules read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;
use portcullis_admission::{
    Access, Answer, Environment, Fact, Facts, Inventory, ObjectsOfKind, PolicySet, Query,
};
use portcullis_cluster::ApiError;
use portcullis_engine::Fetchers;
use portcullis_schema::{Discovery, GroupKind, Resource, Scope};

use crate::{Served, Store, Unread};

/// How much of a kind could be read.
#[derive(Clone)]
enum Extent {
    Whole,
    /// Only what is in one namespace, or that Namespace.
    Within(String, Unread),
    Nothing(Unread),
}

/// A snapshot. What could not be read is unknown, never absent.
#[derive(Clone)]
pub struct Known {
    inventory: Inventory,
    /// `None` if the inventory is all that exists.
    extents: Option<HashMap<GroupKind, Extent>>,
    missed: Arc<Mutex<BTreeSet<Unread>>>,
}

async fn read_kind(
    store: &Store,
    served: &Served,
    wanted: &Resource,
    namespace: Option<&str>,
) -> (ObjectsOfKind, Extent) {
    let kind = wanted.gvk.group_kind();
    let cached = store.cache.as_ref().map(|cache| cache.ask(&Query::Kind(kind.clone())));
    if let Some(Fact::Found(Answer::Kind(objects))) = cached {
        return (objects, Extent::Whole);
    }
    let named = served.discovery.find(&wanted.gvk).map(AsRef::as_ref);
    let Some(resource) = named.or_else(|| served.versions(&kind).first().copied()) else {
        if !served.absent_groups.contains(&kind.group) {
            return (ObjectsOfKind::default(), Extent::Whole);
        }
        let error = ApiError::Unusable("the server of this API group does not answer".into());
        return (ObjectsOfKind::default(), Extent::Nothing(Unread::new(wanted, &error)));
    };
    let unread = match store.read_all(resource, "").await {
        Ok(objects) => return (objects, Extent::Whole),
        Err(error) => Unread::new(resource, &error),
    };
    let has_parts = resource.scope == Scope::Namespaced || resource.gvk.is_namespace();
    if let Some(namespace) = namespace.filter(|_| unread.forbidden && has_parts)
        && let Ok(objects) = store.read_all(resource, namespace).await
    {
        return (objects, Extent::Within(namespace.to_owned(), unread));
    }
    (ObjectsOfKind::default(), Extent::Nothing(unread))
}

impl Known {
    /// Reads each kind once. One that may not be read everywhere is tried in `namespace`.
    /// It knows no keys until it is [`indexed`](Self::indexed).
    pub async fn read(
        store: &Store,
        served: &Served,
        kinds: Vec<Resource>,
        namespace: Option<&str>,
    ) -> Self {
        let mut inventory = store.files.clone();
        if store.api.is_none() {
            return Self { inventory, extents: None, missed: Arc::default() };
        }
        inventory.discovery = served.discovery.clone();
        let mut extents = HashMap::new();
        for resource in kinds {
            let kind = resource.gvk.group_kind();
            if extents.contains_key(&kind) {
                continue;
            }
            let (mut objects, extent) = read_kind(store, served, &resource, namespace).await;
            for (name, object) in store.files.stored_objects_of(&kind).iter() {
                objects.insert(name.clone(), object.clone());
            }
            inventory.set_objects_of(kind.clone(), objects);
            extents.insert(kind, extent);
        }
        Self { inventory, extents: Some(extents), missed: Arc::default() }
    }

    /// The same objects, with the keys that they hold under these rules.
    pub fn indexed(&self, policies: &PolicySet) -> Self {
        let (extents, missed) = (self.extents.clone(), self.missed.clone());
        Self { inventory: self.inventory.reindexed(policies), extents, missed }
    }

    /// Runs `judge` with these facts, again if it needs some from outside the cluster.
    pub async fn decide<V>(&self, fetchers: &Fetchers, judge: impl Fn(Environment<'_>) -> V) -> V {
        fetchers.decide(None, |round| judge(environment(&round.over(self), None))).await
    }

    /// The same on a thread that runs no other task.
    pub fn decide_blocking<V>(
        &self,
        fetchers: &Fetchers,
        deadline: Option<Instant>,
        judge: impl Fn(Environment<'_>) -> V,
    ) -> V {
        fetchers.decide_blocking(deadline, |round| judge(environment(&round.over(self), deadline)))
    }

    /// The kinds that a rule has asked for in vain.
    pub fn missed(&self) -> Vec<Unread> {
        self.missed.lock().iter().cloned().collect()
    }
}

/// The seed is fixed, so that two audits can be compared.
fn environment(facts: &dyn Facts, deadline: Option<Instant>) -> Environment<'_> {
    Environment { facts, deadline, now: SystemTime::now(), seed: [0; 16] }
}

impl Facts for Known {
    fn ask(&self, query: &Query) -> Fact<Answer> {
        let extents = match (query, &self.extents) {
            // A user without a name is denied everything.
            (Query::Access(query), _) if query.user.name.is_empty() => {
                return Fact::Found(Answer::Access(Access::default()));
            }
            (_, None) | (Query::Resource(_), _) => return self.inventory.ask(query),
            (_, Some(extents)) => extents,
        };
        match (query.kind().and_then(|kind| extents.get(kind)), query) {
            (Some(Extent::Whole), _) => self.inventory.ask(query),
            (Some(Extent::Within(within, _)), _) if query.namespace() == Some(within) => {
                self.inventory.ask(query)
            }
            (None, _) => Fact::Unknown,
            _ if query.is_only_for_advice() => Fact::Unknown,
            (Some(Extent::Within(_, unread) | Extent::Nothing(unread)), _) => {
                self.missed.lock().insert(unread.clone());
                Fact::Unknown
            }
        }
    }

    fn trouble(&self, query: &Query) -> Option<&str> {
        if matches!(query, Query::Access(_)) {
            return Some("an audit does not ask the authorizer");
        }
        match self.extents.as_ref()?.get(query.kind()?)? {
            Extent::Whole => None,
            Extent::Within(_, unread) | Extent::Nothing(unread) => Some(&unread.reason),
        }
    }

    fn discovery(&self) -> Option<&Discovery> {
        self.inventory.discovery()
    }
}
