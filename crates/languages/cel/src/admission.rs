//! What Kubernetes declares for the expressions of admission policies.

use crate::Type;

fn texts<'n>(names: &[&'n str]) -> impl Iterator<Item = (&'n str, Type)> {
    names.iter().map(|name| (*name, Type::String))
}

/// The type of `request`.
pub fn request() -> Type {
    let kind = Type::object("kubernetes.GroupVersionKind", texts(&["group", "version", "kind"]));
    let resource =
        Type::object("kubernetes.GroupVersionResource", texts(&["group", "version", "resource"]));
    let words = Type::list(Type::String);
    let user = [("groups", words.clone()), ("extra", Type::map(Type::String, words))];
    let user = Type::object("kubernetes.UserInfo", texts(&["username", "uid"]).chain(user));
    let plain = texts(&["subResource", "requestSubResource", "name", "namespace", "operation"]);
    Type::object(
        "kubernetes.AdmissionRequest",
        plain.chain([
            ("kind", kind.clone()),
            ("requestKind", kind),
            ("resource", resource.clone()),
            ("requestResource", resource),
            ("userInfo", user),
            ("dryRun", Type::Bool),
            ("options", Type::Dyn),
        ]),
    )
}

/// The type of `namespaceObject`.
pub fn namespace() -> Type {
    let (finalizers, labels) =
        (("finalizers", Type::list(Type::String)), Type::map(Type::String, Type::String));
    let metadata = texts(&["name", "generateName", "namespace", "UID", "resourceVersion"]).chain([
        ("labels", labels.clone()),
        ("annotations", labels),
        ("creationTimestamp", Type::Timestamp),
        ("deletionTimestamp", Type::Timestamp),
        ("deletionGracePeriodSeconds", Type::Int),
        ("generation", Type::Int),
        finalizers.clone(),
    ]);
    let condition = texts(&["status", "type", "message", "reason"])
        .chain([("lastTransitionTime", Type::Timestamp)]);
    let conditions = Type::list(Type::object("kubernetes.NamespaceCondition", condition));
    let status = [("conditions", conditions), ("phase", Type::String)];
    Type::object(
        "kubernetes.Namespace",
        [
            ("metadata", Type::object("kubernetes.NamespaceMetadata", metadata)),
            ("spec", Type::object("kubernetes.NamespaceSpec", [finalizers])),
            ("status", Type::object("kubernetes.NamespaceStatus", status)),
        ],
    )
}

/// Whether a variable may have this name.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !is_reserved(name)
}

pub(crate) fn is_reserved(name: &str) -> bool {
    const RESERVED: &str = "as break const continue else false for function if import in let loop \
                            namespace null package return true var void while";
    RESERVED.split_whitespace().any(|word| word == name)
}
