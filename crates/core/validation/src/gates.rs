//! The fields that a server drops while their feature gate is off, as these are in Kubernetes 1.34.

use portcullis_value::Value;

/// For a field anywhere in the spec of a Pod or of a claim.
pub(crate) fn is_gated(key: &str, value: Value<'_>) -> bool {
    match key {
        "clusterTrustBundle" | "fileKeyRef" | "hostnameOverride" | "podCertificate" => true,
        "restartPolicy" | "restartPolicyRules" | "stopSignal" => true,
        "image" => value.is_map(),
        "lifecycle" => value.entries().map(|(key, _)| key).eq(["stopSignal"]),
        "dataSourceRef" => value.find("namespace").is_some(),
        _ => false,
    }
}
