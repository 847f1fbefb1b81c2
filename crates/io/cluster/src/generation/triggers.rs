//! The stored objects that rules are put to.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use portcullis_schema::{Gvk, Resource};
use portcullis_value::{Document, Value};

use super::content::{fingerprint, is_secret};
use super::id_of;
use super::store::{Followed, version_of};
use crate::watch::{Detail, Watch, Watches};

#[derive(Clone)]
pub(super) struct Trigger {
    pub(super) resource: Arc<Resource>,
    pub(super) object: Arc<Document>,
    /// As it was before its [`edition`] changed, if this leader saw that.
    pub(super) previous: Option<Arc<Document>>,
    pub(super) edition: String,
}

pub(super) fn seconds(time: Value<'_>) -> Option<i64> {
    time.as_str()?.parse::<Timestamp>().ok().map(Timestamp::as_second)
}

pub(super) fn uid_of(object: Value<'_>) -> String {
    id_of(object.at(&["metadata", "uid"]).text())
}

/// It changes with anything but the status. The ledger gets it, so it is no digest of what a Secret holds.
pub(super) fn edition(object: Value<'_>) -> String {
    if is_secret(object) {
        return id_of(version_of(object));
    }
    let mut json = object.to_json();
    json["status"].take();
    for key in ["resourceVersion", "generation", "managedFields"] {
        json["metadata"][key].take();
    }
    fingerprint(json)
}

impl Trigger {
    fn metadata(&self, key: &str) -> Value<'_> {
        self.object.root().at(&["metadata", key])
    }

    pub(super) fn created(&self) -> i64 {
        seconds(self.metadata("creationTimestamp")).unwrap_or_default()
    }

    /// When someone else last updated it, if that shows.
    pub(super) fn updated(&self) -> Option<i64> {
        let written =
            self.metadata("managedFields").items().filter_map(|it| seconds(it.get("time")));
        written.max().filter(|time| *time > self.created() || self.previous.is_some())
    }

    pub(super) fn is_deleted(&self) -> bool {
        !self.metadata("deletionTimestamp").is_null()
    }
}

struct Kind {
    resource: Arc<Resource>,
    followed: Followed,
    is_whole: bool,
    /// By the digest of the uid.
    objects: HashMap<String, Trigger>,
}

#[derive(Default)]
pub(super) struct Triggers(HashMap<Gvk, Kind>);

impl Triggers {
    /// Follows these kinds, and no others.
    pub(super) fn follow(&mut self, resources: &[&Arc<Resource>], watches: &Watches) {
        self.0.retain(|gvk, _| resources.iter().any(|resource| resource.gvk == *gvk));
        for resource in resources {
            self.0.entry(resource.gvk.clone()).or_insert_with(|| Kind {
                resource: Arc::clone(resource),
                followed: Followed::new(watches.of(resource, Detail::Trigger)),
                is_whole: false,
                objects: HashMap::new(),
            });
        }
    }

    pub(super) fn watches(&self) -> impl Iterator<Item = &Arc<Watch>> {
        self.0.values().map(|kind| &kind.followed.watch)
    }

    /// Whether a trigger that is not here is gone.
    pub(super) fn is_whole(&self, gvk: &Gvk) -> bool {
        self.0.get(gvk).is_some_and(|kind| kind.is_whole)
    }

    pub(super) fn get(&self, gvk: &Gvk, id: &str) -> Option<&Trigger> {
        self.0.get(gvk)?.objects.get(id)
    }

    /// Each with its namespace.
    pub(super) fn ids(&self, gvk: &Gvk) -> impl Iterator<Item = (&String, &str)> {
        let all = self.0.get(gvk).into_iter().flat_map(|kind| &kind.objects);
        all.map(|(id, trigger)| (id, trigger.metadata("namespace").text()))
    }

    /// Catches up, and returns the triggers that came, changed or went, each with its namespace.
    pub(super) fn changes(&mut self) -> Vec<(Gvk, String, String)> {
        let mut changed = Vec::new();
        for (gvk, kind) in &mut self.0 {
            let changes = kind.followed.changes();
            kind.is_whole = changes.is_some();
            for [old, new] in changes.unwrap_or_default() {
                let mut note = |object: &Document| {
                    let (id, namespace) = (uid_of(object.root()), ["metadata", "namespace"]);
                    changed.push((
                        gvk.clone(),
                        id.clone(),
                        object.root().at(&namespace).text().into(),
                    ));
                    id
                };
                let before =
                    old.map(|old| note(&old)).and_then(|id| kind.objects.remove_entry(&id));
                let Some(object) = new else { continue };
                let (id, edition) = (note(&object), edition(object.root()));
                let previous = before.filter(|(old, _)| *old == id).and_then(|(_, before)| {
                    if before.edition == edition { before.previous } else { Some(before.object) }
                });
                let resource = kind.resource.clone();
                kind.objects.insert(id, Trigger { resource, object, previous, edition });
            }
        }
        changed
    }
}
