//! The object that an update sends, given the manifest and what is stored.

use portcullis_schema::names::{HELM_RELEASE, LAST_APPLIED};
use portcullis_schema::{Resource, Schema, remove_dropped_fields};
use portcullis_value::{Document, Draft, FieldPath, Value};
use serde_json::Value as Json;

/// The metadata that the API server owns, and carries over when an update leaves it out.
pub const SERVER_METADATA: [&str; 6] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "resourceVersion",
    "uid",
];

/// What the last manifest had and this one lacks is removed, and the rest is merged. If the stored object
/// does not tell what that was, the manifest is all that is wanted, but for the ids in `generated`.
pub(crate) fn merge(
    resource: Option<&Resource>,
    stored: Value<'_>,
    mut manifest: Json,
    generated: &[FieldPath],
) -> Json {
    let (metadata, mut merged) = (stored.get("metadata"), stored.to_json());
    let recorded = metadata.at(&["annotations", LAST_APPLIED]).as_str();
    let last = recorded.and_then(|text| Document::from_json(text.as_bytes()).ok());
    let has_manager = remove_dropped_fields(&mut merged, metadata.get("managedFields"), &manifest);
    let is_recorded = last.is_some() && has_record(stored);
    if !has_manager && !is_recorded {
        return with_generated(stored, replace(stored, manifest), generated);
    }
    if recorded.is_some() {
        add_record(&mut manifest);
    }
    let schema = resource.and_then(|resource| resource.schema.as_deref());
    Schema::apply(
        schema,
        &mut merged,
        last.as_ref().map_or_else(Value::null, Document::root),
        &manifest,
    );
    merged
}

/// Whether the object was read from a cluster.
pub(crate) fn has_uid(object: Value<'_>) -> bool {
    !object.at(&["metadata", "uid"]).is_blank()
}

/// Whether an object has kubectl's record of its last manifest. Helm leaves that as it found it.
pub(crate) fn has_record(stored: Value<'_>) -> bool {
    let annotations = stored.at(&["metadata", "annotations"]);
    !annotations.get(LAST_APPLIED).is_null() && annotations.get(HELM_RELEASE).is_null()
}

fn with_generated(stored: Value<'_>, manifest: Json, generated: &[FieldPath]) -> Json {
    let manifest = Document::from(manifest);
    let mut draft = Draft::new(manifest.root());
    for field in generated.iter().filter(|field| field.value_in(manifest.root()).is_null()) {
        if let Some(id) = field.value_in(stored).present() {
            draft.set(field, id.to_json());
        }
    }
    draft.finish().as_ref().unwrap_or(&manifest).root().to_json()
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
pub(crate) fn replace(stored: Value<'_>, mut manifest: Json) -> Json {
    if let Some(metadata) = manifest.get_mut("metadata").and_then(Json::as_object_mut) {
        for key in SERVER_METADATA {
            if let Some(value) = stored.at(&["metadata", key]).present() {
                metadata.insert(key.to_owned(), value.to_json());
            }
        }
    }
    manifest
}
