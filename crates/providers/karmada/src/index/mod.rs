//! Finds the policies that may select an object, and the objects that a policy may select, at a cost that
//! does not grow with the others. Each search may give too many, so its caller still tests what it gets.

mod objects;
mod policies;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use portcullis_admission::{Abort, Context, IndexedObjects, Listing, ObjectsOfKind, Query};
use portcullis_schema::names::is_dns_label;
use portcullis_value::Value;

use crate::ranking::{Precision, Subject, requirements};
pub(crate) use objects::Listed;
pub(crate) use policies::{IndexedPolicies, rank_of};

/// What a selector can require one value of.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Key {
    Name,
    Namespace,
    Label(String),
    /// It is no part of an object: see [`rank_of`].
    Rank,
}

/// What a search has under a key.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    Any,
    Absent,
    Is(&'a str),
}

/// The values without which a selector takes no object. It may require more.
pub(crate) fn required(selector: Value<'_>) -> BTreeMap<Key, String> {
    let mut required = BTreeMap::new();
    let text = |key| selector.get(key).text();
    if is_dns_label(text("namespace")) {
        required.insert(Key::Namespace, text("namespace").into());
    }
    if Precision::of(selector) == Precision::Name {
        required.insert(Key::Name, text("name").into());
        return required;
    }
    for requirement in requirements(selector.get("labelSelector")) {
        if let Some(value) = requirement.only_value() {
            required.insert(Key::Label(requirement.key.into()), value.into());
        }
    }
    required
}

impl<'a> Subject<'a> {
    pub(crate) fn under(&self, key: &Key) -> Wanted<'a> {
        match key {
            Key::Name => Wanted::Is(self.name),
            Key::Namespace => Wanted::Is(self.namespace),
            Key::Label(key) => {
                let value = self.labels.and_then(|labels| labels.get(key).as_str());
                value.map_or(Wanted::Absent, Wanted::Is)
            }
            Key::Rank => Wanted::Any,
        }
    }
}

/// The objects of a listing as they are now, and perhaps others of their kind.
pub(crate) fn at_least(context: &Context<'_>, listing: &Listing) -> Result<IndexedObjects, Abort> {
    match context.indexed(&Query::List(listing.clone())) {
        Some(all) => Ok(all),
        None => Ok(ObjectsOfKind::from_iter(context.list(listing)?).into()),
    }
}

/// The same as far as they are at hand.
pub(crate) fn at_least_cached(context: &Context<'_>, listing: &Listing) -> IndexedObjects {
    let all = context.indexed(&Query::CachedList(listing.clone()));
    all.unwrap_or_else(|| ObjectsOfKind::from_iter(context.list_cached(listing)).into())
}
