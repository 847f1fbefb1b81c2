//! Our kinds: their schemas and CRDs.

use std::sync::LazyLock;

use portcullis_admission::{
    Findings, Kind, OWN_GROUP, OWN_VERSION, Pointing, PolicyObject, as_installed, rules_reviews,
};
use portcullis_schema::names::{is_dns_label, is_dns_subdomain};
use portcullis_schema::{Resource, resources_of_crd};
use portcullis_value::{Document, FieldPath, quote};
use serde_json::{Value as Json, json};

use crate::{embedded, parameters, suggestion};

/// The `apiVersion` of every kind.
pub const API_VERSION: &str = "portcullis.dev/v1alpha1";

static SCHEMAS: LazyLock<Document> = LazyLock::new(|| embedded(include_str!("schemas.yaml")));

static RESOURCES: LazyLock<[Resource; Kind::ALL.len()]> = LazyLock::new(|| {
    Kind::ALL.map(|kind| {
        let defined = resources_of_crd(Document::from(crd(kind)).root());
        let defined = defined.ok().and_then(|mut versions| versions.pop());
        defined.unwrap_or_else(|| kind.resource())
    })
});

/// The kinds with their fields and defaults.
pub(crate) fn resources() -> Vec<Resource> {
    RESOURCES.to_vec()
}

/// The structural schema of a whole object.
pub fn schema(kind: Kind) -> Json {
    let of_kind = SCHEMAS.root().get(kind.name());
    json!({
        "description": of_kind.get("description"),
        "type": "object",
        "required": ["spec"],
        "properties": {
            "apiVersion": {"description": format!("Always {API_VERSION}."), "type": "string"},
            "kind": {"description": format!("Always {}.", kind.name()), "type": "string"},
            "metadata": {"type": "object"},
            "spec": of_kind.get("spec"),
            "status": SCHEMAS.root().get("status"),
        },
    })
}

fn crd(kind: Kind) -> Json {
    let ready = |field| format!(".status.conditions[?(@.type==\"Ready\")].{field}");
    let columns = SCHEMAS.root().at(&[kind.name(), "columns"]).items();
    let columns = columns.map(|column| column.to_json()).chain([
        json!({"name": "Ready", "type": "string", "jsonPath": ready("status")}),
        json!({"name": "State", "type": "string", "jsonPath": ready("reason")}),
        json!({"name": "Message", "type": "string", "jsonPath": ready("message"), "priority": 1}),
        json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}),
    ]);
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{OWN_GROUP}", kind.plural())},
        "spec": {
            "group": OWN_GROUP,
            "scope": if kind.is_namespaced() { "Namespaced" } else { "Cluster" },
            "names": {
                "kind": kind.name(),
                "listKind": format!("{}List", kind.name()),
                "plural": kind.plural(),
                "singular": kind.name().to_lowercase(),
                "categories": ["portcullis"],
            },
            "versions": [{
                "name": OWN_VERSION,
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": schema(kind)},
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns.collect::<Json>(),
            }],
        },
    })
}

/// The CustomResourceDefinitions of our kinds.
pub fn crds() -> Vec<Json> {
    Kind::ALL.map(crd).into_iter().chain([review_crd()]).map(as_installed).collect()
}

fn review_crd() -> Json {
    let Resource { gvk, plural, .. } = rules_reviews();
    let schema = json!({"openAPIV3Schema": SCHEMAS.root().get(&gvk.kind)});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{OWN_GROUP}")},
        "spec": {
            "group": OWN_GROUP,
            "scope": "Namespaced",
            "names": {"kind": gvk.kind, "plural": plural},
            "versions": [{"name": OWN_VERSION, "served": true, "storage": true, "schema": schema}],
        },
    })
}

/// Reports what an API server would refuse, and says whether there was nothing.
pub(crate) fn check_fields(object: &PolicyObject, findings: &mut Findings) -> bool {
    let root = object.root();
    let Some(kind) = Kind::of(&object.gvk) else {
        if object.gvk.version == OWN_VERSION {
            let near = suggestion(&object.gvk.kind, Kind::ALL.into_iter().map(Kind::name));
            let problem = format!("{OWN_GROUP} has no kind {}{near}", quote(&object.gvk.kind));
            findings.refuse(&root.get("kind"), problem);
        } else {
            findings.refuse(&root.get("apiVersion"), format_args!("must be {API_VERSION}"));
        }
        return false;
    };
    if !is_dns_subdomain(object.name()) {
        let rule =
            "must have 1 to 253 of a-z, 0-9, `-` and `.`, and begin and end with a letter or digit";
        findings.refuse(&root.at(&["metadata", "name"]), rule);
    }
    if object.own_namespace().is_some_and(|namespace| !is_dns_label(namespace)) {
        findings.refuse(&root.at(&["metadata", "namespace"]), "must be the name of a namespace");
    }
    let Some(schema) = &RESOURCES[kind as usize].schema else {
        findings.refuse_at(
            FieldPath::of(&["kind"]),
            Pointing::Value,
            "has no schema in this build",
        );
        return false;
    };
    // A status may be that of a later release.
    let fields = root.entries().filter(|(key, _)| *key != "status");
    let mut written: Json = fields.map(|(key, value)| (key, value.to_json())).collect();
    // They are for the policy to judge, since a rule with bad ones still applies.
    let is_rule = matches!(kind, Kind::Rule | Kind::NamespaceRule);
    if let Some(spec) = written.get_mut("spec").and_then(Json::as_object_mut).filter(|_| is_rule) {
        spec.remove("parameters");
    }
    parameters::conform(schema, written, &FieldPath::default(), findings);
    findings.is_clean()
}

/// Whether the `enabled` of an object, which is true by default, is.
pub(crate) fn is_enabled(object: &PolicyObject) -> bool {
    let enabled = object.document.root().at(&["spec", "enabled"]);
    enabled.is_null() || enabled.is_true()
}
