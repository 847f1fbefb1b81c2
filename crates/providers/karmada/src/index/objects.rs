//! Workloads by their names and labels.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, IndexedObjects, Listing, NamedObject, ObjectName, ObjectsOfKind, Query,
};
use portcullis_value::{Document, Value};

use super::{Key, Wanted, required};
use crate::ranking::Subject;

#[derive(Default)]
struct Index {
    names: Vec<ObjectName>,
    positions: HashMap<(Key, String), Vec<usize>>,
}

impl Index {
    fn of(objects: &ObjectsOfKind) -> Self {
        let mut index = Self::default();
        for (name, object) in objects.iter() {
            let subject = Subject::of(object.root());
            let labels = subject.labels.into_iter().flat_map(Value::entries);
            let labels = labels.map(|(key, value)| (Key::Label(key.into()), value.text()));
            for (key, value) in
                labels.chain([(Key::Name, subject.name), (Key::Namespace, subject.namespace)])
            {
                index.positions.entry((key, value.into())).or_default().push(index.names.len());
            }
            index.names.push(name.clone());
        }
        index
    }

    /// The fewest that have one of these values.
    fn find(&self, required: &BTreeMap<Key, String>) -> impl Iterator<Item = &ObjectName> {
        let having = |(key, value): (&Key, &String)| {
            self.positions.get(&(key.clone(), value.clone())).map_or(&[][..], Vec::as_slice)
        };
        let fewest = required.iter().map(having).min_by_key(|positions| positions.len());
        fewest.into_iter().flatten().map(|position| &self.names[*position])
    }
}

/// The objects of a listing that has no label selector.
pub(crate) enum Listed {
    Indexed(Listing, IndexedObjects),
    /// They serve one request, so an index would cost more than it saves.
    Fetched(Vec<Arc<Document>>),
}

impl Listed {
    pub(crate) fn now(context: &Context<'_>, listing: Listing) -> Result<Self, Abort> {
        match context.indexed(&Query::List(listing.clone())) {
            Some(objects) => Ok(Self::Indexed(listing, objects)),
            None => context.list(&listing).map(Self::Fetched),
        }
    }

    /// As far as they are at hand.
    pub(crate) fn cached(context: &Context<'_>, listing: Listing) -> Self {
        match context.indexed(&Query::CachedList(listing.clone())) {
            Some(objects) => Self::Indexed(listing, objects),
            None => Self::Fetched(context.list_cached(&listing)),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::Indexed(Listing { namespace: Some(namespace), .. }, objects) => {
                objects.all().in_namespace(namespace).next().is_none()
            }
            Self::Indexed(_, objects) => objects.all().iter().next().is_none(),
            Self::Fetched(objects) => objects.is_empty(),
        }
    }

    pub(crate) fn all(&self) -> Vec<Arc<Document>> {
        match self {
            Self::Indexed(listing, objects) => objects.all().select(listing),
            Self::Fetched(objects) => objects.clone(),
        }
    }

    /// Those that have the values which one of these selectors requires, in order of name.
    pub(crate) fn for_selectors<'s>(
        &self,
        selectors: impl Iterator<Item = Value<'s>>,
    ) -> Vec<Arc<Document>> {
        let required = BTreeSet::from_iter(selectors.map(required));
        let mut found = match self {
            Self::Indexed(listing, objects) if !required.iter().any(BTreeMap::is_empty) => {
                let index = objects.index(Index::of);
                let names = required.iter().flat_map(|required| index.find(required));
                let is_listed = |(name, _): &NamedObject<'_>| {
                    listing.namespace.as_ref().is_none_or(|it| *it == name.namespace)
                };
                let found = names.filter_map(|name| objects.unchanged(name));
                let mut each_once = BTreeMap::new();
                each_once.extend(found.chain(objects.changed()).filter(is_listed));
                each_once.into_values().cloned().collect()
            }
            _ => self.all(),
        };
        found.retain(|object| {
            let subject = Subject::of(object.root());
            let has = |(key, value): (&Key, &String)| {
                matches!(subject.under(key), Wanted::Is(own) if own == value)
            };
            required.iter().any(|required| required.iter().all(has))
        });
        found
    }
}
