//! Keeps what a live cluster's Secret holds out of reports, which end up in logs.

use std::sync::Arc;

use portcullis_schema::GroupKind;
use portcullis_value::{Document, Draft, FieldPath, Value};

use super::{LAST_APPLIED, Outcome};

pub(super) fn is_secret(kind: &GroupKind) -> bool {
    kind.group.is_empty() && kind.kind == "Secret"
}

/// `object` without the values that it has from `stored`, and not from `manifest`.
fn without_stored_values(
    object: Value<'_>,
    stored: Value<'_>,
    manifest: Value<'_>,
) -> Option<Document> {
    let mut draft = Draft::new(object);
    let is_written =
        |key| ["data", "stringData"].iter().any(|map| !manifest.at(&[map, key]).is_null());
    for (key, _) in stored.get("data").entries().filter(|(key, _)| !is_written(key)) {
        draft.remove(&FieldPath::of(&["data", key]));
    }
    // kubectl and other tools keep a copy of the whole Secret in an annotation.
    let annotations = ["metadata", "annotations"];
    for (key, _) in stored.at(&annotations).entries() {
        if key == LAST_APPLIED || manifest.at(&annotations).find(key).is_none() {
            draft.remove(&FieldPath::of(&["metadata", "annotations", key]));
        }
    }
    draft.finish()
}

impl Outcome {
    /// For a request on `stored`. Any message may quote it, so all are withheld.
    pub(super) fn withhold_secret(&mut self, stored: Value<'_>) {
        let manifest = self.manifest.document.root();
        self.decision.withhold_messages(manifest);
        if let Some(object) = without_stored_values(self.object.root(), stored, manifest) {
            self.object = Arc::new(object);
        }
        if let Some(submitted) = self.explanation.as_mut().and_then(|own| own.submitted.as_mut())
            && let Some(object) = without_stored_values(submitted.root(), stored, manifest)
        {
            *submitted = object;
        }
    }
}
