//! Indexes over stored objects, so that a rule need not go through all of them for each request.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use portcullis_value::Document;

use crate::{Context, NamedObject, ObjectName, ObjectsOfKind, Query};

/// The indexes over one state of some objects, at most one of each type.
#[derive(Debug, Default)]
pub(crate) struct Indexes(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

/// Objects of one kind, of which a few may have changed since they were indexed.
#[derive(Clone, Debug, Default)]
pub struct IndexedObjects {
    indexed: ObjectsOfKind,
    now: ObjectsOfKind,
    changed: BTreeSet<ObjectName>,
}

impl From<ObjectsOfKind> for IndexedObjects {
    fn from(objects: ObjectsOfKind) -> Self {
        Self { indexed: objects.clone(), now: objects, changed: BTreeSet::new() }
    }
}

impl IndexedObjects {
    /// All of them, with the changes.
    pub fn all(&self) -> &ObjectsOfKind {
        &self.now
    }

    /// Stores an object or forgets it, and keeps the indexes.
    pub fn set(&mut self, name: &ObjectName, object: Option<Arc<Document>>) {
        match object {
            Some(object) => {
                self.now.insert(name.clone(), object);
                self.changed.insert(name.clone());
            }
            None => self.now.remove(name),
        }
    }

    /// What `build` makes of the objects without the changes. Its type names it, and it is built only once.
    pub fn index<I: Any + Send + Sync>(&self, build: impl FnOnce(&ObjectsOfKind) -> I) -> Arc<I> {
        let mut built = self.indexed.indexes().0.lock();
        built.iter().find_map(|index| index.clone().downcast().ok()).unwrap_or_else(|| {
            let index = Arc::new(build(&self.indexed));
            built.push(index.clone());
            index
        })
    }

    /// An object that an index names, if it is still as the index saw it.
    pub fn unchanged<'s>(&'s self, name: &'s ObjectName) -> Option<NamedObject<'s>> {
        Some((name, self.now.get(name).filter(|_| !self.changed.contains(name))?))
    }

    /// The objects that no index knows, in order of name.
    pub fn changed(&self) -> impl Iterator<Item = NamedObject<'_>> {
        self.changed.iter().filter_map(|name| Some((name, self.now.get(name)?)))
    }
}

impl Context<'_> {
    /// See [`Facts::indexed`](crate::Facts::indexed). A confined rule gets none.
    pub fn indexed(&self, query: &Query) -> Option<IndexedObjects> {
        (!self.is_confined).then(|| self.shared.environment.facts.indexed(query)).flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_lasts_as_long_as_its_objects() {
        let count = |objects: &IndexedObjects| objects.index(|all| all.iter().count());
        let [a, b] = ["a", "b"].map(|name| ObjectName::new("", name));
        let mut objects = ObjectsOfKind::default();
        objects.insert(a.clone(), Arc::default());
        let mut view = IndexedObjects::from(objects.clone());
        assert!(Arc::ptr_eq(&count(&view), &count(&objects.clone().into())));

        view.set(&b, Some(Arc::default()));
        assert!(view.unchanged(&a).is_some() && view.unchanged(&b).is_none());
        view.set(&a, None);
        assert!(view.unchanged(&a).is_none());
        assert_eq!((*count(&view), view.changed().count()), (1, 1));

        drop(view);
        objects.insert(b, Arc::default());
        assert_eq!(*count(&objects.clone().into()), 2);
        objects.remove(&a);
        assert_eq!(*count(&objects.into()), 1);
    }
}
