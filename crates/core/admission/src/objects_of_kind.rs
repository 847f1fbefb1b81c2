//! The stored objects of one kind.

use std::sync::Arc;

use portcullis_value::Document;
use rpds::RedBlackTreeMapSync;

use crate::indexed::Indexes;
use crate::{Answer, Fact, Listing, ObjectName, Query};

/// The objects of one kind, in order of namespace and name. A clone shares them, and costs nothing.
#[derive(Clone, Debug, Default)]
pub struct ObjectsOfKind(RedBlackTreeMapSync<ObjectName, Arc<Document>>, Arc<Indexes>);

impl PartialEq for ObjectsOfKind {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// An entry of a [`ObjectsOfKind`].
pub type NamedObject<'a> = (&'a ObjectName, &'a Arc<Document>);

impl ObjectsOfKind {
    pub fn get(&self, name: &ObjectName) -> Option<&Arc<Document>> {
        self.0.get(name)
    }

    /// Stores an object, in place of any of that name.
    pub fn insert(&mut self, name: ObjectName, object: Arc<Document>) {
        self.0.insert_mut(name, object);
        self.1 = Arc::default();
    }

    /// Forgets an object.
    pub fn remove(&mut self, name: &ObjectName) {
        self.0.remove_mut(name);
        self.1 = Arc::default();
    }

    pub(crate) fn indexes(&self) -> &Indexes {
        &self.1
    }

    /// The objects that a listing of this kind is for, in order of name.
    pub fn select(&self, listing: &Listing) -> Vec<Arc<Document>> {
        let first = ObjectName::new(listing.namespace.as_deref().unwrap_or(""), "");
        self.starting_at(first)
            .take_while(|(name, _)| {
                listing.namespace.as_ref().is_none_or(|namespace| *namespace == name.namespace)
            })
            .filter(|(_, object)| listing.selector.selects(object.root()))
            .map(|(_, object)| object.clone())
            .collect()
    }

    /// What these objects say to a query about their kind. They know nothing of keys.
    pub fn answer(self, query: &Query) -> Fact<Answer> {
        match query {
            Query::Object(object) => self.get(&object.name).cloned().map(Answer::Document).into(),
            Query::List(listing) | Query::CachedList(listing) => {
                Fact::Found(Answer::List(self.select(listing)))
            }
            Query::Kind(_) => Fact::Found(Answer::Kind(self)),
            _ => Fact::Unknown,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = NamedObject<'_>> {
        self.0.iter()
    }

    /// The objects from one name on. With it a caller can skip from namespace to namespace.
    pub fn starting_at(&self, first: ObjectName) -> impl Iterator<Item = NamedObject<'_>> {
        self.0.range(first..)
    }

    /// The objects in one namespace.
    pub fn in_namespace(&self, namespace: &str) -> impl Iterator<Item = NamedObject<'_>> + use<'_> {
        let first = ObjectName::new(namespace, "");
        let namespace = namespace.to_owned();
        self.starting_at(first).take_while(move |(name, _)| name.namespace == namespace)
    }
}

impl FromIterator<Arc<Document>> for ObjectsOfKind {
    fn from_iter<I: IntoIterator<Item = Arc<Document>>>(objects: I) -> Self {
        let named = objects.into_iter().map(|object| (ObjectName::of(object.root()), object));
        Self(named.collect(), Arc::default())
    }
}
