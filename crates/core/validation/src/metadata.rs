//! Names, labels, annotations, owners and finalizers.

use std::borrow::Cow;

use portcullis_schema::split_api_version;
use portcullis_value::{Value, quote};

use crate::Definer;
use crate::field::Field;
use crate::syntax::{self, Checked, Syntax, must};

/// For all keys and values of an object together.
pub const MAX_ANNOTATION_BYTES: usize = 256 << 10;
/// A server cuts `generateName` to this, and adds five characters.
const MAX_PREFIX_BYTES: usize = 58;

pub fn annotation_bytes(annotations: Value<'_>) -> usize {
    annotations.entries().map(|(key, value)| key.len() + value.text().len()).sum()
}

pub(crate) fn validate(object: Field<'_>) {
    let (write, metadata) = (object.write(), object.get("metadata"));
    let kind = write.gvk.kind.as_str();
    let is_built_in = write.definer == Definer::Kubernetes;
    // These are never stored.
    if is_built_in && (kind.ends_with("Review") || matches!(kind, "Binding" | "ComponentStatus")) {
        return;
    }
    names(metadata, name_syntax(object));
    metadata.get("namespace").is_blank_or(syntax::dns_label);
    labels(metadata.get("labels"));
    annotations(metadata.get("annotations"));
    owners(metadata.get("ownerReferences"));
    let takes_any_finalizer = !is_built_in
        || matches!(kind, "CustomResourceDefinition" | "Event" | "Lease" | "PodDisruptionBudget")
        || matches!(kind, "APIService" | "RuntimeClass")
        || write.gvk.group == "admissionregistration.k8s.io";
    let finalizers = metadata.get("finalizers");
    finalizers.all_are(if takes_any_finalizer { syntax::qualified_name } else { finalizer });
    finalizers.refuse_if(
        finalizers.lists("orphan") && finalizers.lists("foregroundDeletion"),
        "cannot have both orphan and foregroundDeletion; remove one of them",
    );
    let before = write.old.get("metadata");
    for key in ["deletionTimestamp", "deletionGracePeriodSeconds"] {
        let is_new = !before.is_null() && before.get(key).is_null();
        metadata.get(key).forbidden_if(is_new, "in an update, since only a deletion sets it");
    }
    if !before.get("deletionTimestamp").is_null() {
        for added in finalizers.items() {
            let is_new = !added.items_of(before.get("finalizers")).any(|old| old == *added);
            added.refuse_if(is_new, "cannot be added to an object that is being deleted");
        }
    }
}

fn name_syntax(object: Field<'_>) -> Syntax {
    let gvk = object.write().gvk;
    match (object.write().definer, gvk.kind.as_str()) {
        (Definer::Unknown, _) => syntax::path_segment,
        (Definer::CustomResourceDefinition, _) => syntax::dns_subdomain,
        (_, "Service") if !object.since(36) => syntax::dns_label_from_letter,
        (_, "Namespace" | "Service" | "StatefulSet") => syntax::dns_label,
        (_, "Event") if gvk.group.is_empty() => syntax::path_segment,
        (_, "APIService" | "CertificateSigningRequest" | "ClusterTrustBundle" | "IPAddress")
        | (_, "ClusterRole" | "ClusterRoleBinding" | "Role" | "RoleBinding")
        | (_, "PodDisruptionBudget") => syntax::path_segment,
        _ => syntax::dns_subdomain,
    }
}

fn names(metadata: Field<'_>, syntax: Syntax) {
    metadata.get("name").is_blank_or(syntax);
    let prefix = metadata.get("generateName");
    if prefix.is_blank() || !metadata.write().old.is_null() {
        return;
    }
    let text = prefix.text();
    // Where a name may be any path segment, dots make a good start.
    let is_dots = matches!(text, "." | "..") && syntax("A").is_ok();
    let whole = if metadata.has("name") { Ok(()) } else { syntax(&name_of(metadata).0) };
    if let Err(rule) = syntax::as_prefix(syntax, text).and(whole)
        && !is_dots
    {
        prefix.refuse(format_args!("{} must {rule}", quote(text)));
    }
}

/// The name that the object has or one like that which it will get, and the field that decides it.
pub(crate) fn name_of(metadata: Field<'_>) -> (Cow<'_, str>, Field<'_>) {
    let (name, prefix) = (metadata.get("name"), metadata.get("generateName"));
    if !name.is_blank() || prefix.is_blank() {
        return (name.text().into(), name);
    }
    let kept = &prefix.text()[..prefix.text().floor_char_boundary(MAX_PREFIX_BYTES)];
    (format!("{kept}xxxxx").into(), prefix)
}

pub(crate) fn labels(labels: Field<'_>) {
    for (_, value) in labels.keys_are(syntax::qualified_name).entries() {
        value.is(syntax::label_value);
    }
}

pub(crate) fn annotations(annotations: Field<'_>) {
    annotations.keys_are(syntax::qualified_name_in_any_case);
    let size = annotation_bytes(*annotations);
    annotations.refuse_if(
        size > MAX_ANNOTATION_BYTES,
        format_args!("have {size} bytes in all, and may have {MAX_ANNOTATION_BYTES}; shorten them"),
    );
}

fn owners(owners: Field<'_>) {
    for owner in owners.items() {
        for key in ["apiVersion", "kind", "name", "uid"] {
            owner.get(key).required();
        }
        owner.get("apiVersion").is(|text| {
            let has_version =
                split_api_version(text).is_some_and(|(_, version)| !version.is_empty());
            must(has_version, "be a version, or a group and a version such as `apps/v1`")
        });
        let is_event =
            owner.get("apiVersion").text() == "v1" && owner.get("kind").text() == "Event";
        owner.get("kind").refuse_if(is_event, "an Event cannot own anything");
    }
    let mut controllers = owners.items().filter(|owner| owner.get("controller").is_true());
    if let Some(first) = controllers.next() {
        // A server drops an exact repeat.
        for other in controllers.filter(|other| **other != *first) {
            other.get("controller").refuse("only one owner can be the controller");
        }
    }
}

fn finalizer(text: &str) -> Checked {
    syntax::qualified_name(text)?;
    let is_standard = matches!(text, "kubernetes" | "orphan" | "foregroundDeletion");
    must(is_standard || text.contains('/'), "have a domain, as in `example.com/cleanup`")
}

pub(crate) fn namespace(namespace: Field<'_>, _old: Option<Value<'_>>) {
    namespace.at(&["spec", "finalizers"]).all_are(finalizer);
}
