//! CRDs for a cluster that has no Kyverno. They take any `spec`: the loaders check that on submission.

use portcullis_admission::as_installed;
use portcullis_kyverno_common::Kind;
use portcullis_value::{Value, digest};
use serde_json::{Value as Json, json};

/// What a CRD was last written from. An API server does not keep a schema to the letter.
pub(super) const DIGEST_ANNOTATION: &str = "portcullis.dev/digest";

pub(crate) fn all() -> Vec<Json> {
    Kind::ALL.map(crd).into()
}

/// Whether we made a CRD. A Kyverno that was installed over it has left our label, and added marks of its own.
pub(crate) fn is_ours(crd: Value<'_>) -> bool {
    let (labels, annotations) =
        (crd.at(&["metadata", "labels"]), crd.at(&["metadata", "annotations"]));
    labels.get("app.kubernetes.io/name").text() == "portcullis"
        && annotations.find("controller-gen.kubebuilder.io/version").is_none()
}

fn short_name(kind: Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::ClusterPolicy => "cpol",
        Kind::Policy => "pol",
        Kind::ClassicException => "polex",
        Kind::MutatingPolicy => "mpol",
        Kind::NamespacedMutatingPolicy => "nmpol",
        Kind::ValidatingPolicy => "vpol",
        Kind::NamespacedValidatingPolicy => "nvpol",
        Kind::ImageValidatingPolicy => "ivpol",
        Kind::NamespacedImageValidatingPolicy => "nivpol",
        Kind::GeneratingPolicy => "gpol",
        Kind::NamespacedGeneratingPolicy => "ngpol",
        Kind::GlobalContextEntry => "gctxentry",
        Kind::CelException => return None,
    })
}

fn crd(kind: Kind) -> Json {
    let (resource, open) =
        (kind.resource(), json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    let ready = |name: &str, field: &str| {
        let path = format!(".status.conditions[?(@.type==\"Ready\")].{field}");
        json!({"name": name, "type": "string", "jsonPath": path})
    };
    let versions = kind.versions().iter().map(|version| {
        json!({
            "name": version, "served": true, "storage": *version == resource.gvk.version,
            "schema": {"openAPIV3Schema": {
                "type": "object", "required": ["spec"], "properties": {"spec": open, "status": open},
            }},
            "subresources": {"status": {}},
            "additionalPrinterColumns": [
                ready("Ready", "status"),
                {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
                ready("Message", "message"),
            ],
        })
    });
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": resource.qualified_plural()},
        "spec": {
            "group": kind.group(),
            "scope": if kind.is_namespaced() { "Namespaced" } else { "Cluster" },
            "names": {
                "kind": kind.name(), "plural": resource.plural, "singular": kind.name().to_lowercase(),
                "shortNames": Vec::from_iter(short_name(kind)), "categories": ["kyverno"],
            },
            "versions": Vec::from_iter(versions),
        },
    });
    crd["metadata"]["annotations"] = json!({DIGEST_ANNOTATION: digest(&crd.to_string(), 16)});
    as_installed(crd)
}
