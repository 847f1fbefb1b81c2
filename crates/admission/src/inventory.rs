//! Objects held in memory, indexed by the keys that rules give them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use portcullis_schema::{Discovery, GroupKind, Gvk, Resource};
use portcullis_value::Document;

use crate::{Fact, Facts, KeyRef, Listing, ObjectName, ObjectRef, PolicySet, Rule};

/// A whole cluster: what it does not hold does not exist.
#[derive(Clone)]
pub struct Inventory {
    /// The kinds that the cluster serves.
    pub discovery: Discovery,
    objects: HashMap<GroupKind, BTreeMap<ObjectName, Arc<Document>>>,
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

    /// A stored object.
    pub fn get(&self, object: &ObjectRef) -> Option<&Arc<Document>> {
        self.objects.get(&object.kind)?.get(&object.name)
    }

    /// Stored objects, in order of name.
    pub fn select(&self, listing: &Listing) -> Vec<Arc<Document>> {
        let Some(objects) = self.objects.get(&listing.kind) else { return Vec::new() };
        let first = ObjectName::new(listing.namespace.as_deref().unwrap_or(""), "");
        let has_label = |object: &Document, label| {
            object.root().at(&["metadata", "labels"]).find(label).is_some()
        };
        objects
            .range(first..)
            .take_while(|(name, _)| {
                listing.namespace.as_ref().is_none_or(|own| *own == name.namespace)
            })
            .filter(|(_, object)| {
                listing.without_label.is_none_or(|label| !has_label(object, label))
            })
            .map(|(_, object)| object.clone())
            .collect()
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
        let Some(document) =
            self.objects.get_mut(&object.kind).and_then(|all| all.remove(&object.name))
        else {
            return;
        };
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
        let rules =
            self.keyed_rules.iter().filter(|rule| rule.scope.covers(&kind.group, &kind.kind));
        rules
            .flat_map(|rule| {
                rule.logic.keys(document.root()).into_iter().map(move |key| KeyRef::new(rule, &key))
            })
            .collect()
    }
}

impl Facts for Inventory {
    fn object(&self, object: &ObjectRef) -> Fact<Arc<Document>> {
        self.get(object).cloned().into()
    }

    fn resource(&self, gvk: &Gvk) -> Fact<Arc<Resource>> {
        self.discovery.find(gvk).cloned().into()
    }

    fn list(&self, listing: &Listing) -> Fact<Vec<Arc<Document>>> {
        Fact::Found(self.select(listing))
    }

    fn glance(&self, listing: &Listing) -> Vec<Arc<Document>> {
        self.select(listing)
    }

    fn holders(&self, key: &KeyRef) -> Fact<Vec<ObjectName>> {
        self.holders.get(key).map(|names| names.iter().cloned().collect()).into()
    }
}
