//! The label by which Karmada's controllers know a binding, a Work or a MultiClusterService.

use portcullis_admission::{Context, Operation};
use portcullis_value::{Draft, FieldPath, Value};

const KINDS: [&str; 4] =
    ["ClusterResourceBinding", "MultiClusterService", "ResourceBinding", "Work"];

pub(super) fn label(kind: &str) -> String {
    format!("{}.karmada.io/permanent-id", kind.to_lowercase())
}

fn field(kind: &str) -> FieldPath {
    FieldPath::of(&["metadata", "labels", &label(kind)])
}

pub(super) fn fields() -> Vec<FieldPath> {
    KINDS.map(field).into()
}

/// Keeps a given id, or else the stored one: a new one would orphan all that the old one marks.
///
/// Karmada gives a binding an id only when it is created, so the result may be empty.
pub(super) fn ensure(context: &Context<'_>, draft: &mut Draft<'_>) -> String {
    let request = &context.request;
    let label = label(request.kind);
    let id_of = |object: Value<'_>| object.at(&["metadata", "labels", &label]).text().to_owned();
    let (given, mut id) = (id_of(request.object), id_of(request.old_object));
    if !given.is_empty() {
        return given;
    }
    if id.is_empty()
        && (request.operation == Operation::Create || !request.kind.ends_with("Binding"))
    {
        id = uuid::Builder::from_random_bytes(context.seed()).into_uuid().to_string();
    }
    if !id.is_empty() {
        draft.set(&field(request.kind), id.as_str());
    }
    id
}
