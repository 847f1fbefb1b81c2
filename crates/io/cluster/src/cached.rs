//! What rules learn from the watches, without asking.

use std::sync::Arc;

use portcullis_admission::{Answer, Fact, Facts, Listing, ObjectsOfKind, Query};
use portcullis_schema::{Discovery, GroupKind};

use crate::ClusterView;

/// A watch lags, so whatever could refuse a request on stale grounds, an absence or a key that is
/// taken, is unknown here and gets read live. So is all that a watch has yet to load.
pub(crate) struct CachedFacts {
    pub(crate) view: Arc<ClusterView>,
}

impl ClusterView {
    /// What was last seen of a kind, if all of it was seen at some time.
    pub(crate) fn last_seen(&self, kind: &GroupKind) -> Option<ObjectsOfKind> {
        self.watches.get(kind)?.seen.borrow().last_seen().cloned()
    }

    /// The cluster's objects of a kind, with those from files on top.
    pub(crate) fn with_files(&self, kind: &GroupKind, mut objects: ObjectsOfKind) -> ObjectsOfKind {
        for (name, object) in self.files.stored_objects_of(kind).iter() {
            objects.insert(name.clone(), object.clone());
        }
        objects
    }
}

impl Facts for CachedFacts {
    fn ask(&self, query: &Query) -> Fact<Answer> {
        let view = &self.view;
        match query {
            Query::Object(object) => {
                let watched = || {
                    let seen = view.watches.get(&object.kind)?.seen.borrow();
                    seen.present()?.get(&object.name).cloned()
                };
                let found = view.files.get(object).cloned().or_else(watched);
                found.map(Answer::Document).map_or(Fact::Unknown, Fact::Found)
            }
            Query::CachedList(Listing { kind, .. }) => {
                view.with_files(kind, view.last_seen(kind).unwrap_or_default()).answer(query)
            }
            Query::Kind(kind) => view
                .last_seen(kind)
                .map_or(Fact::Unknown, |objects| view.with_files(kind, objects).answer(query)),
            Query::Holders(key) => {
                let is_free = view.files.holders(key).is_empty()
                    && view
                        .claims
                        .get(&key.kind)
                        .is_some_and(|claims| claims.index.shows_free(key));
                if is_free { Fact::Absent } else { Fact::Unknown }
            }
            _ => Fact::Unknown,
        }
    }

    fn discovery(&self) -> Option<&Discovery> {
        self.view.files.discovery()
    }
}
