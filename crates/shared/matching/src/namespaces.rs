//! Policy objects as one team may see them.

use portcullis_admission::PolicyObject;
use portcullis_value::Document;
use serde_json::{Value as Json, json};

/// The fields of a match that select namespaces.
pub const NAMESPACE_FIELDS: [&str; 5] = [
    "namespaces",
    "namespacePatterns",
    "excludedNamespaces",
    "excludedNamespacePatterns",
    "namespaceSelector",
];

/// Puts one namespace in place of whichever a match selects. It has to select that one.
pub fn name_only(criteria: Option<&mut Json>, namespace: &str) {
    let Some(fields) = criteria.and_then(Json::as_object_mut) else { return };
    let count = fields.len();
    fields.retain(|key, _| !NAMESPACE_FIELDS.contains(&key.as_str()));
    if fields.len() < count {
        fields.insert("namespaces".into(), json!([namespace]));
    }
}

/// The object after [`name_only`] on its `spec.match` and `edit`. Its annotations and its status are left
/// out: they repeat the spec, and count what other namespaces hold.
pub fn shown_in(
    namespace: &str,
    object: &PolicyObject,
    edit: impl FnOnce(&mut Json),
) -> PolicyObject {
    let root = object.document.root();
    let content = root.entries().filter(|(key, _)| !matches!(*key, "metadata" | "status"));
    let mut shown: Json = content.map(|(key, value)| (key, value.to_json())).collect();
    let kept = ["name", "namespace", "uid", "generation", "creationTimestamp"];
    let metadata = root.get("metadata").entries().filter(|(key, _)| kept.contains(key));
    shown["metadata"] = metadata.map(|(key, value)| (key, value.to_json())).collect();
    name_only(shown.pointer_mut("/spec/match"), namespace);
    edit(&mut shown);
    PolicyObject { gvk: object.gvk.clone(), document: Document::from(shown).into() }
}
