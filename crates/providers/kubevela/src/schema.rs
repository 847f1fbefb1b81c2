//! The fields of a ComponentDefinition, with the defaults and the constraints that KubeVela's CRD gives them.

use portcullis_schema::Schema;
use portcullis_schema::shape::{any, boolean, list, map, object, resource, text, texts};

pub(crate) fn component_definition() -> Schema {
    let reference = texts(&["name", "namespace"]);
    let terraform = texts(&["configuration", "customRegion", "path"]).and([
        ("deleteResource", boolean().or(true)),
        ("gitCredentialsSecretReference", reference.clone()),
        ("providerRef", reference.clone().required(&["name"])),
        ("type", text().among(&["hcl", "json", "remote"]).or("hcl")),
        ("writeConnectionSecretToRef", reference.required(&["name"])),
    ]);
    // Older releases have the `helm` and `kube` schematics.
    let schematic = object([
        ("cue", texts(&["template"]).required(&["template"])),
        ("helm", any()),
        ("kube", any()),
        ("terraform", terraform.required(&["configuration"])),
    ]);
    let kind = texts(&["apiVersion", "kind"]).required(&["apiVersion", "kind"]);
    let spec = texts(&["podSpecPath", "revisionLabel", "version"]).and([
        ("childResourceKinds", list(kind.clone().and([("selector", map(text()))]))),
        ("extension", any()),
        ("schematic", schematic),
        ("status", texts(&["customStatus", "details", "healthPolicy"])),
        ("workload", object([("definition", kind), ("type", text())])),
    ]);
    resource([("spec", spec.required(&["workload"])), ("status", any())])
}
