//! The fields of the guarded kinds, with the defaults and the constraints that KubeVela's CRDs give them.

use portcullis_schema::Schema;
use portcullis_schema::shape::{any, boolean, integer, list, map, object, resource, text, texts};

use crate::kinds::DefinitionKind;

pub(crate) fn definition(kind: DefinitionKind) -> Schema {
    let reference = texts(&["name", "namespace"]);
    let terraform = texts(&["configuration", "customRegion", "path"]).and([
        ("deleteResource", boolean().or(true)),
        ("gitCredentialsSecretReference", reference.clone()),
        (
            "providerRef",
            texts(&["name"]).and([("namespace", text().or("default"))]).required(&["name"]),
        ),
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
    let common = object([("schematic", schematic), ("version", text())]);
    let definition_ref = ("definitionRef", texts(&["name", "version"]).required(&["name"]));
    let status = ("status", texts(&["customStatus", "details", "healthPolicy"]));
    let spec = match kind {
        DefinitionKind::Component => {
            let kind = texts(&["apiVersion", "kind"]).required(&["apiVersion", "kind"]);
            let spec = common.and([
                ("childResourceKinds", list(kind.clone().and([("selector", map(text()))]))),
                ("extension", any()),
                ("podSpecPath", text()),
                ("revisionLabel", text()),
                status,
                ("workload", object([("definition", kind), ("type", text())])),
            ]);
            spec.required(&["workload"])
        }
        DefinitionKind::Trait => common.and([
            ("appliesToWorkloads", list(text())),
            ("conflictsWith", list(text())),
            ("controlPlaneOnly", boolean()),
            definition_ref,
            ("extension", any()),
            ("manageWorkload", boolean()),
            ("podDisruptive", boolean()),
            ("revisionEnabled", boolean()),
            ("stage", text()),
            status,
            ("workloadRefPath", text()),
        ]),
        DefinitionKind::Policy => common.and([
            definition_ref,
            ("global", boolean()),
            ("manageHealthCheck", boolean()),
            ("priority", integer()),
            ("scope", text()),
        ]),
        DefinitionKind::WorkflowStep => common.and([definition_ref]),
    };
    resource([("spec", spec), ("status", any())])
}

pub(crate) fn application() -> Schema {
    let typed = object([("properties", map(any())), ("type", text())]);
    let named = typed.clone().and([("name", text())]);
    let linked = named.clone().and([
        ("dependsOn", list(text())),
        ("inputs", list(texts(&["from", "parameterKey"]).required(&["from"]))),
        ("outputs", list(texts(&["name", "valueFrom"]).required(&["name", "valueFrom"]))),
    ]);
    let component = linked.clone().and([
        ("externalRevision", text()),
        ("scopes", map(text())),
        ("traits", list(typed.required(&["type"]))),
    ]);
    let sub_step = linked.and([("if", text()), ("meta", texts(&["alias"])), ("timeout", text())]);
    let sub_step = sub_step.required(&["type"]);
    let step = sub_step.clone().and([("mode", text()), ("subSteps", list(sub_step))]);
    let workflow =
        object([("mode", texts(&["steps", "subSteps"])), ("ref", text()), ("steps", list(step))]);
    let spec = object([
        ("components", list(component.required(&["name", "type"]))),
        ("policies", list(named.required(&["type"]))),
        ("workflow", workflow),
    ]);
    resource([("spec", spec.required(&["components"])), ("status", any())])
}

/// The properties of a component of type `ref-objects`.
pub(crate) fn referred_objects() -> Schema {
    let referred =
        texts(&["apiVersion", "cluster", "group", "kind", "name", "namespace", "resource"])
            .and([("labelSelector", map(text())), ("selector", map(text()))]);
    object([("objects", list(referred)), ("urls", list(text()))])
}

/// The properties of a step of type `deploy`.
pub(crate) fn deploy_step() -> Schema {
    object([
        ("auto", boolean()),
        ("ignoreTerraformComponent", boolean()),
        ("parallelism", integer()),
        ("policies", list(text())),
    ])
}
