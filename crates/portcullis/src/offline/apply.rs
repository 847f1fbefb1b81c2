//! The object that an update sends, given the manifest and what is stored.

use portcullis_schema::names::LAST_APPLIED;
use portcullis_schema::{Resource, Schema};
use portcullis_value::{Document, Value};
use serde_json::Value as Json;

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
pub(super) fn merge(
    resource: Option<&Resource>,
    stored: Value<'_>,
    last_applied: Option<&Document>,
    mut manifest: Json,
) -> Json {
    let recorded = stored.at(&["metadata", "annotations", LAST_APPLIED]).as_str();
    let parsed = recorded.and_then(|text| Document::from_json(text.as_bytes()).ok());
    if recorded.is_some() {
        add_record(&mut manifest);
    }
    let last = last_applied.or(parsed.as_ref()).map_or_else(Value::null, Document::root);
    let schema = resource.and_then(|resource| resource.schema.as_deref());
    let mut merged = stored.to_json();
    Schema::apply(schema, &mut merged, last, &manifest);
    merged
}

/// kubectl sends the manifest along, as an annotation of itself.
fn add_record(manifest: &mut Json) {
    let record = format!("{manifest}\n");
    let Some(metadata) = manifest.get_mut("metadata").and_then(Json::as_object_mut) else { return };
    let annotations = metadata.entry("annotations").or_insert(Json::Null);
    if annotations.is_null() || annotations.is_object() {
        annotations[LAST_APPLIED] = record.into();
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
