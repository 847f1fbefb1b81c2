//! Names: Kubernetes' rules for them, some well-known ones, and slips.

pub use portcullis_formats::names::{
    check_label_key, check_label_value, is_dns_label, is_dns_subdomain,
};
use portcullis_value::nearest_within;

/// The label in which the API server repeats the name of a Namespace.
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// The annotation in which `kubectl apply` keeps the manifest that it last sent.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The annotation in which Helm names the release that an object is a part of.
pub const HELM_RELEASE: &str = "meta.helm.sh/release-name";

/// Whether a namespace is `entry`, or begins like an `entry` that ends in `*`. The empty namespace of
/// a cluster-scoped object never is.
pub fn namespace_is(entry: &str, namespace: &str) -> bool {
    !namespace.is_empty()
        && entry
            .strip_suffix('*')
            .map_or(entry == namespace, |prefix| namespace.starts_with(prefix))
}

/// The one of `known` that `name` is most likely a slip for, whatever their letter case.
pub fn nearest<'k>(name: &str, known: impl Iterator<Item = &'k str>) -> Option<&'k str> {
    nearest_within((name.len() / 3).min(3), name, known)
}

/// For a flag or a setting that names a namespace.
pub fn parse_namespace(text: &str) -> Result<String, &'static str> {
    let reason =
        "a namespace has 1 to 63 of a-z, 0-9 and `-`, and neither begins nor ends with `-`";
    is_dns_label(text).then(|| text.to_owned()).ok_or(reason)
}
