//! What rules see while one manifest is judged: the cluster with every other manifest applied.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use portcullis_admission::{
    Answer, Fact, Facts, IndexedObjects, Inventory, ObjectRef, Query, RBAC_GROUP, UnknownLabels,
};
use portcullis_schema::{Discovery, GroupKind};
use portcullis_value::Document;

use crate::Cluster;

#[derive(Clone)]
pub(crate) struct AllButOne<'a> {
    inventory: &'a Inventory,
    /// The manifest's object and those that it causes, as they were before the run.
    undone: Vec<(&'a ObjectRef, Option<&'a Arc<Document>>)>,
    unknown_labels: Option<UnknownLabels>,
    asked: Option<&'a Mutex<HashSet<Query>>>,
    partial: &'a HashMap<GroupKind, Option<String>>,
}

impl Cluster {
    pub(crate) fn facts(&self) -> AllButOne<'_> {
        let (inventory, asked, partial) = (&self.inventory, self.asked.as_deref(), &*self.partial);
        AllButOne { inventory, undone: Vec::new(), unknown_labels: None, asked, partial }
    }

    pub(crate) fn facts_without(&self, applied: &ObjectRef) -> AllButOne<'_> {
        let written = self.caused.get_key_value(applied).into_iter();
        let written = written.flat_map(|(object, caused)| caused.iter().chain([object]));
        let undone = written.map(|object| (object, self.stored.get(object))).collect();
        AllButOne { undone, ..self.facts() }
    }
}

impl AllButOne<'_> {
    pub(crate) fn with(&self, labels: UnknownLabels) -> Self {
        Self { unknown_labels: Some(labels), ..self.clone() }
    }

    /// Notes that it was asked.
    fn can_answer(&self, query: &Query) -> bool {
        if let Some(asked) = self.asked {
            asked.lock().insert(query.clone());
        }
        self.trouble(query).is_none()
    }

    fn objects_of(&self, kind: &GroupKind) -> IndexedObjects {
        let mut objects = IndexedObjects::from(self.inventory.stored_objects_of(kind));
        for (object, stored) in self.undone.iter().filter(|(object, _)| object.kind == *kind) {
            objects.set(&object.name, stored.cloned());
        }
        objects
    }
}

impl Facts for AllButOne<'_> {
    fn ask(&self, query: &Query) -> Fact<Answer> {
        if !self.can_answer(query) {
            return Fact::Unknown;
        }
        let is_undone =
            |kind: &&GroupKind| self.undone.iter().any(|(object, _)| object.kind == **kind);
        match (query, query.kind().filter(is_undone)) {
            (_, None) => self.inventory.ask(query),
            (Query::Holders(key), Some(kind)) => {
                let mut holders = self.inventory.holders(key);
                holders.retain(|name| {
                    !self
                        .undone
                        .iter()
                        .any(|(object, _)| object.name == *name && object.kind == *kind)
                });
                Fact::Found(Answer::Holders(holders))
            }
            (_, Some(kind)) => self.objects_of(kind).all().clone().answer(query),
        }
    }

    fn indexed(&self, query: &Query) -> Option<IndexedObjects> {
        query.kind().filter(|_| self.can_answer(query)).map(|kind| self.objects_of(kind))
    }

    fn trouble(&self, query: &Query) -> Option<&str> {
        let is_beyond = match query {
            Query::Access(_) => self.partial.keys().any(|kind| kind.group == RBAC_GROUP),
            _ => (self.partial.get(query.kind()?)?.as_deref())
                .is_none_or(|own| query.namespace() != Some(own)),
        };
        is_beyond.then_some("you may not list all that it needs; try `kubectl --dry-run=server`")
    }

    fn unknown_labels(&self) -> Option<UnknownLabels> {
        self.unknown_labels
    }

    fn discovery(&self) -> Option<&Discovery> {
        self.inventory.discovery()
    }
}
