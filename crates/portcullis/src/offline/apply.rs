//! The object that an update sends, given the manifest and what is stored.

use portcullis_value::{Document, Value};
use serde_json::Value as Json;

pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The metadata that the API server owns, and carries over when an update leaves it out.
pub(crate) const SERVER_METADATA: [&str; 6] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "resourceVersion",
    "uid",
];

/// `kubectl apply`: what the last manifest had and this one lacks is removed, and the rest is merged.
/// A list is replaced whole, as it is in a custom resource.
pub(super) fn merge(stored: Value<'_>, last_applied: Option<&Document>, manifest: &Json) -> Json {
    let recorded = stored.at(&["metadata", "annotations", LAST_APPLIED]).as_str();
    let parsed = recorded.and_then(|text| Document::from_json(text.as_bytes()).ok());
    let mut merged = stored.to_json();
    if let Some(last) = last_applied.or(parsed.as_ref()) {
        remove_dropped(&mut merged, last.root(), manifest);
    }
    json_patch::merge(&mut merged, manifest);
    let annotations = merged.pointer_mut("/metadata/annotations");
    if let Some(record) = annotations.and_then(|annotations| annotations.get_mut(LAST_APPLIED)) {
        *record = format!("{manifest}\n").into();
    }
    merged
}

fn remove_dropped(stored: &mut Json, last: Value<'_>, manifest: &Json) {
    let Some(fields) = stored.as_object_mut() else { return };
    for (key, last_value) in last.entries() {
        match (manifest.get(key), fields.get_mut(key)) {
            (Some(next), Some(stored)) => remove_dropped(stored, last_value, next),
            // kubectl always sends the annotations, to hold its record.
            (None, Some(stored)) if key == "annotations" && stored.get(LAST_APPLIED).is_some() => {
                remove_dropped(stored, last_value, &Json::Null);
            }
            (None, _) => drop(fields.remove(key)),
            (Some(_), None) => {}
        }
    }
}

/// `kubectl replace`: the manifest, with the server's own metadata.
pub(super) fn replace(stored: Value<'_>, mut manifest: Json) -> Json {
    if let Some(metadata) = manifest.get_mut("metadata").and_then(Json::as_object_mut) {
        for key in SERVER_METADATA {
            if let Some(value) = stored.at(&["metadata", key]).present() {
                metadata.insert(key.to_owned(), value.to_json());
            }
        }
    }
    manifest
}
