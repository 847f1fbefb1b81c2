//! The CRDs of Gatekeeper's kinds, and what their schemas refuse.

use std::sync::LazyLock;

use portcullis_admission::{Finding, Findings, Pointing, as_installed};
use portcullis_schema::{Gvk, Resource, Schema, Scope, resources_of_crd};
use portcullis_value::{Document, Field, FieldPath, Value, digest};
use serde_json::{Value as Json, json};

use crate::kinds::{CONSTRAINT_GROUP, CONSTRAINT_VERSIONS, Kind, Names};
use crate::schemas;

/// On a CRD: what it was last written from. An API server does not keep a schema to the letter.
pub(crate) const DIGEST_ANNOTATION: &str = "portcullis.dev/template-digest";

pub(crate) static CRDS: LazyLock<Vec<Json>> = LazyLock::new(|| {
    let crd = |kind: Kind| {
        let Names { group, kind: name, plural, versions, scope } = kind.names();
        let names = json!({"kind": name, "plural": plural, "singular": name.to_lowercase()});
        let mut crd =
            definition(group, &names, scope, versions, |version| schemas::spec(kind, version));
        let mark = digest(&crd.to_string(), 16);
        crd["metadata"]["annotations"] = json!({DIGEST_ANNOTATION: mark});
        as_installed(crd)
    };
    Kind::ALL.map(crd).into()
});

/// The CRDs of Gatekeeper's own kinds, for a cluster that lacks them.
pub fn crds() -> Vec<Json> {
    CRDS.clone()
}

/// Whether we made a CRD. A Gatekeeper that was installed over it has left our label, and added its own.
pub fn is_ours(crd: Value<'_>) -> bool {
    let labels = crd.at(&["metadata", "labels"]);
    labels.get("app.kubernetes.io/name").text() == "portcullis"
        && labels.find("gatekeeper.sh/system").is_none()
}

/// The CRD of one template's constraints. Without a schema for parameters they can have none.
pub(crate) fn constraint_crd(kind: &str, short_names: &[&str], parameters: Option<Json>) -> Json {
    let plural = kind.to_lowercase();
    let mut names = json!({
        "kind": kind, "plural": plural, "singular": plural,
        "categories": ["constraint", "constraints"],
    });
    if !short_names.is_empty() {
        names["shortNames"] = short_names.into();
    }
    let spec = schemas::constraint(parameters);
    let mut crd =
        definition(CONSTRAINT_GROUP, &names, Scope::Cluster, CONSTRAINT_VERSIONS, |_| spec.clone());
    crd["metadata"]["labels"] = json!({"gatekeeper.sh/constraint": "yes"});
    for version in crd["spec"]["versions"].as_array_mut().into_iter().flatten() {
        version["additionalPrinterColumns"] = json!([
            {"name": "enforcement-action", "type": "string", "jsonPath": ".spec.enforcementAction"},
            {"name": "total-violations", "type": "integer", "jsonPath": ".status.totalViolations"},
            {"name": "age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        ]);
    }
    crd
}

fn definition(
    group: &str,
    names: &Json,
    scope: Scope,
    versions: &[&str],
    spec: impl Fn(&str) -> Json,
) -> Json {
    let versions = versions.iter().enumerate().map(|(position, version)| {
        let schema = schemas::object([("spec", spec(version)), ("status", schemas::any_map())]);
        json!({
            "name": version, "served": true, "storage": position == 0,
            "schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}},
        })
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{group}", names["plural"].as_str().unwrap_or_default())},
        "spec": {
            "group": group, "names": names, "versions": Vec::from_iter(versions),
            "scope": if scope == Scope::Cluster { "Cluster" } else { "Namespaced" },
        },
    })
}

pub(crate) fn served_by(crd: &Json) -> Vec<Resource> {
    resources_of_crd(Document::from(crd).root()).unwrap_or_default()
}

/// Every version of Gatekeeper's own kinds.
pub(crate) static RESOURCES: LazyLock<Vec<Resource>> =
    LazyLock::new(|| crds().iter().flat_map(served_by).collect());

/// A constraint of any template.
static ANY_CONSTRAINT: LazyLock<Vec<Resource>> =
    LazyLock::new(|| served_by(&constraint_crd("Any", &[], Some(schemas::any()))));

/// Refuses unknown and wrongly typed fields, and says whether there are none.
pub(crate) fn check_fields(gvk: &Gvk, object: &Field<'_>, findings: &mut Findings) -> bool {
    let resource = match gvk.group.as_str() {
        CONSTRAINT_GROUP => ANY_CONSTRAINT.first(),
        _ => RESOURCES.iter().find(|resource| resource.gvk == *gvk),
    };
    if let Some(schema) = resource.and_then(|resource| resource.schema.as_ref()) {
        refuse_faults(schema, object, findings);
    }
    if object.at(&["metadata", "name"]).is_blank() {
        findings.refuse(&object.at(&["metadata", "name"]), "is required");
    }
    findings.is_clean()
}

pub(crate) fn refuse_faults(schema: &Schema, field: &Field<'_>, findings: &mut Findings) {
    for fault in schema.faults(**field) {
        // Templates of Gatekeeper's first years have these, and it has always dropped them.
        let is_at = |key| fault.path == FieldPath::of(&["spec", "crd", "spec", "names", key]);
        if ["listKind", "plural", "singular", "categories"].into_iter().any(is_at) {
            let advice = "is ignored: a constraint's CRD takes only `kind` and `shortNames`";
            findings.notice(Finding::at(fault.path, Pointing::Key, advice));
            continue;
        }
        findings.refuse_fault(field, fault);
    }
}
