//! Objects held in memory, indexed by the keys that rules give them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use portcullis_schema::{Discovery, GroupKind, Resource};
use portcullis_value::Document;

use crate::{
    Answer, Fact, Facts, IndexedObjects, KeyRef, Listing, ObjectName, ObjectRef, ObjectsOfKind,
    PolicySet, Query, Rule, rbac,
};

/// A whole cluster: what it does not hold does not exist.
#[derive(Clone)]
pub struct Inventory {
    /// The kinds that the cluster serves.
    pub discovery: Discovery,
    objects: HashMap<GroupKind, ObjectsOfKind>,
    keyed_rules: Vec<Rule>,
    holders: HashMap<KeyRef, BTreeSet<ObjectName>>,
}

impl Inventory {
    /// An empty cluster, which will index the keys of these rules.
    pub fn new(policies: &PolicySet, discovery: Discovery) -> Self {
        let keyed_rules = policies.rules().iter().filter(|rule| rule.logic.has_keys()).cloned();
        Self {
            discovery,
            objects: HashMap::new(),
            keyed_rules: keyed_rules.collect(),
            holders: HashMap::new(),
        }
    }

    pub fn get(&self, object: &ObjectRef) -> Option<&Arc<Document>> {
        self.objects.get(&object.kind)?.get(&object.name)
    }

    /// The kinds that it has objects of, in no order.
    pub fn kinds(&self) -> impl Iterator<Item = &GroupKind> {
        self.objects.keys()
    }

    /// The objects of one kind.
    pub fn stored_objects_of(&self, kind: &GroupKind) -> ObjectsOfKind {
        self.objects.get(kind).cloned().unwrap_or_default()
    }

    /// The same objects, indexed by the keys of other rules.
    pub fn reindexed(&self, policies: &PolicySet) -> Self {
        let mut new =
            Self { objects: self.objects.clone(), ..Self::new(policies, self.discovery.clone()) };
        for kind in policies.keyed_kinds().iter().map(|resource| resource.gvk.group_kind()) {
            for (name, object) in self.stored_objects_of(&kind).iter() {
                for key in new.keys(&kind, object) {
                    new.holders.entry(key).or_default().insert(name.clone());
                }
            }
        }
        new
    }

    /// Stored objects, in order of name.
    pub fn select(&self, listing: &Listing) -> Vec<Arc<Document>> {
        self.stored_objects_of(&listing.kind).select(listing)
    }

    /// The stored objects that hold a key, in order of name.
    pub fn holders(&self, key: &KeyRef) -> Vec<ObjectName> {
        self.holders.get(key).into_iter().flatten().cloned().collect()
    }

    /// Takes all the objects of a kind at once, without indexing their keys.
    pub fn set_objects_of(&mut self, kind: GroupKind, objects: ObjectsOfKind) {
        self.objects.insert(kind, objects);
    }

    /// Stores an object, in place of any of that name.
    pub fn insert(&mut self, object: ObjectRef, document: Arc<Document>) {
        self.remove(&object);
        for key in self.keys(&object.kind, &document) {
            self.holders.entry(key).or_default().insert(object.name.clone());
        }
        self.objects.entry(object.kind).or_default().insert(object.name, document);
    }

    /// Forgets an object, and frees its keys.
    pub fn remove(&mut self, object: &ObjectRef) {
        let Some(objects) = self.objects.get_mut(&object.kind) else { return };
        let Some(document) = objects.get(&object.name).cloned() else { return };
        objects.remove(&object.name);
        for key in self.keys(&object.kind, &document) {
            if let Some(holders) = self.holders.get_mut(&key) {
                holders.remove(&object.name);
                if holders.is_empty() {
                    self.holders.remove(&key);
                }
            }
        }
    }

    /// Forgets every object of a kind.
    pub fn remove_kind(&mut self, kind: &GroupKind) {
        self.objects.remove(kind);
        self.holders.retain(|key, _| key.kind != *kind);
    }

    fn keys(&self, kind: &GroupKind, document: &Document) -> Vec<KeyRef> {
        let is_kind = |keyed: &Resource| keyed.gvk.is(kind);
        let rules =
            self.keyed_rules.iter().filter(|rule| rule.keyed_resource().is_some_and(is_kind));
        let keys = rules.flat_map(|rule| {
            let keys = rule.stored_keys(document.root()).into_iter();
            keys.map(move |key| KeyRef::new(rule, kind.clone(), &key))
        });
        keys.collect()
    }
}

impl Facts for Inventory {
    fn ask(&self, query: &Query) -> Fact<Answer> {
        match query {
            Query::Object(object) => self.get(object).cloned().map(Answer::Document).into(),
            Query::Resource(gvk) => self.discovery.find(gvk).cloned().map(Answer::Resource).into(),
            Query::Holders(key) => Fact::Found(Answer::Holders(self.holders(key))),
            Query::List(listing) | Query::CachedList(listing) => {
                Fact::Found(Answer::List(self.select(listing)))
            }
            Query::Kind(kind) => Fact::Found(Answer::Kind(self.stored_objects_of(kind))),
            Query::Access(query) => Fact::Found(Answer::Access(rbac::answer(self, query))),
            Query::External(_) => Fact::Unknown,
        }
    }

    fn indexed(&self, query: &Query) -> Option<IndexedObjects> {
        Some(self.stored_objects_of(query.kind()?).into())
    }

    fn discovery(&self) -> Option<&Discovery> {
        Some(&self.discovery)
    }
}
