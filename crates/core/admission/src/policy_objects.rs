//! Policy objects by their identity.

use std::sync::Arc;

use portcullis_schema::GroupKind;
use rpds::RedBlackTreeMapSync;

use crate::{ObjectName, ObjectRef, PolicyObject};

/// In order of kind, namespace and name. A clone shares them, and costs nothing.
#[derive(Clone, Default)]
pub struct PolicyObjects(RedBlackTreeMapSync<ObjectRef, PolicyObject>);

impl PolicyObjects {
    pub fn get(&self, identity: &ObjectRef) -> Option<&PolicyObject> {
        self.0.get(identity)
    }

    /// Stores an object, in place of any of that kind and name.
    pub fn insert(&mut self, object: PolicyObject) {
        self.0.insert_mut(object.identity(), object);
    }

    pub fn remove(&mut self, identity: &ObjectRef) {
        self.0.remove_mut(identity);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ObjectRef, &PolicyObject)> {
        self.0.iter()
    }

    pub fn values(&self) -> impl Iterator<Item = &PolicyObject> {
        self.0.values()
    }

    /// The objects of a kind whose namespace is this one, or comes after it.
    pub fn starting_at(
        &self,
        kind: GroupKind,
        namespace: &str,
    ) -> impl Iterator<Item = &PolicyObject> + use<'_> {
        let first = ObjectRef { kind: kind.clone(), name: ObjectName::new(namespace, "") };
        let of_kind = self.0.range(first..).take_while(move |(identity, _)| identity.kind == kind);
        of_kind.map(|(_, object)| object)
    }

    /// The identities under which the two do not hold the very same document.
    pub fn differences(&self, other: &Self) -> Vec<ObjectRef> {
        let differs = |(identity, object): &(&ObjectRef, &PolicyObject)| {
            other.get(identity).is_none_or(|same| !Arc::ptr_eq(&same.document, &object.document))
        };
        let added = other.iter().filter(|(identity, _)| self.get(identity).is_none());
        self.iter().filter(differs).chain(added).map(|(identity, _)| identity.clone()).collect()
    }
}

impl Extend<PolicyObject> for PolicyObjects {
    fn extend<I: IntoIterator<Item = PolicyObject>>(&mut self, objects: I) {
        objects.into_iter().for_each(|object| self.insert(object));
    }
}

/// Of two of one name the later counts.
impl FromIterator<PolicyObject> for PolicyObjects {
    fn from_iter<I: IntoIterator<Item = PolicyObject>>(objects: I) -> Self {
        let mut all = Self::default();
        all.extend(objects);
        all
    }
}
