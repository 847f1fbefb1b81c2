//! Others often label a Namespace, and to lose one of their labels lets more in. So where it is not sure
//! that a stored label goes, it counts.

use portcullis_admission::ObjectRef;
use portcullis_input::{File, Manifest};
use portcullis_schema::GroupKind;
use portcullis_schema::names::NAME_LABEL;
use portcullis_value::{Document, Draft, FieldPath, Source, Value};

use crate::Cluster;
use crate::apply::has_record;

/// Whose Namespace a manifest is, for the root that is being judged.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Owner {
    ThisRoot,
    /// That may go to another cluster, and leave the stored Namespace as it is.
    AnotherRoot,
}

/// With the labels and annotations of `stored` that it lacks, or with all of them. `None` if that is no change.
fn with_labels_of(stored: Value<'_>, namespace: Value<'_>, takes_all: bool) -> Option<Document> {
    let mut draft = Draft::new(namespace);
    for map in ["labels", "annotations"] {
        for (key, value) in stored.at(&["metadata", map]).entries() {
            let field = FieldPath::of(&["metadata", map, key]);
            let present = field.value_in(namespace);
            if key != NAME_LABEL && (present.is_null() || takes_all && present != value) {
                draft.set(&field, value.to_json());
            }
        }
    }
    draft.finish()
}

pub(crate) fn is_namespace(kind: &GroupKind) -> bool {
    kind.group.is_empty() && kind.kind == "Namespace"
}

/// Two accounts of one stored Namespace as one. `None` if that is `preferred`.
pub(crate) fn joined(preferred: &Document, other: &Document) -> Option<Document> {
    with_labels_of(other.root(), preferred.root(), false)
}

impl Cluster {
    /// Another form that a Namespace may have once its manifest is applied.
    pub(crate) fn with_stored_labels(
        &self,
        target: &ObjectRef,
        manifest: &Manifest,
        owner: Owner,
    ) -> Option<Manifest> {
        let stored = self.stored.get(target).filter(|_| is_namespace(&target.kind))?.root();
        if owner == Owner::ThisRoot && has_record(stored) {
            return None;
        }
        let document =
            with_labels_of(stored, manifest.document.root(), owner == Owner::AnotherRoot)?;
        let name = format!("{} with the stored labels", manifest.file.name);
        Some(Manifest { file: File::new(name, Source::default()), ..manifest.edited(document) })
    }
}
