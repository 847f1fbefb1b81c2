//! The fields of the kinds. All their versions have the same.

use portcullis_admission::Findings;
use portcullis_schema::Schema;
use portcullis_schema::shape::{any, boolean, integer, list, map, object, resource, text, texts};
use portcullis_value::Field;

/// Refuses unknown fields, and those of the wrong type.
pub(crate) fn check(schema: &Schema, root: &Field<'_>, findings: &mut Findings) {
    for fault in schema.faults(**root) {
        findings.refuse_fault(root, fault);
    }
}

fn with_spec(spec: Schema) -> Schema {
    resource([("spec", spec), ("status", any())])
}

fn named_expressions() -> Schema {
    list(texts(&["name", "expression"]))
}

fn switches(names: &[&str]) -> Schema {
    object(names.iter().map(|name| (*name, object([("enabled", boolean())]))))
}

fn constraints() -> Schema {
    let words = ["apiGroups", "apiVersions", "operations", "resourceNames", "resources"];
    let rules = list(texts(&["scope"]).and(words.map(|key| (key, list(text())))));
    let requirement = texts(&["key", "operator"]).and([("values", list(text()))]);
    let selector = object([("matchLabels", map(text())), ("matchExpressions", list(requirement))]);
    texts(&["matchPolicy"]).and([
        ("resourceRules", rules.clone()),
        ("excludeResourceRules", rules),
        ("namespaceSelector", selector.clone()),
        ("objectSelector", selector),
    ])
}

fn policy(evaluation: Schema) -> Schema {
    object([
        ("auditAnnotations", list(texts(&["key", "valueExpression"]))),
        ("evaluation", evaluation),
        ("matchConditions", named_expressions()),
        ("matchConstraints", constraints()),
        ("variables", named_expressions()),
        ("webhookConfiguration", object([("timeoutSeconds", integer())])),
    ])
}

fn autogen(admission_policy: &str) -> Schema {
    switches(&[admission_policy]).and([("podControllers", object([("controllers", list(text()))]))])
}

pub(crate) fn validating() -> Schema {
    let evaluation = switches(&["admission", "background"]).and([("mode", text())]);
    with_spec(policy(evaluation).and([
        ("autogen", autogen("validatingAdmissionPolicy")),
        ("failurePolicy", text()),
        ("validationActions", list(text())),
        ("validations", list(texts(&["expression", "message", "messageExpression", "reason"]))),
    ]))
}

pub(crate) fn mutating() -> Schema {
    let evaluation = switches(&["admission", "background", "mutateExisting"]).and([
        ("mode", text()),
        ("skipBackgroundRequests", boolean()),
        ("useServerSideApply", boolean()),
    ]);
    let patches = ["applyConfiguration", "jsonPatch"].map(|key| (key, texts(&["expression"])));
    with_spec(policy(evaluation).and([
        ("autogen", autogen("mutatingAdmissionPolicy")),
        ("failurePolicy", text()),
        ("mutations", list(texts(&["patchType"]).and(patches))),
        ("reinvocationPolicy", text()),
        ("targetMatchConditions", named_expressions()),
        ("targetMatchConstraints", constraints().and([("expression", text())])),
    ]))
}

pub(crate) fn generating() -> Schema {
    let names = ["admission", "generateExisting", "orphanDownstreamOnPolicyDelete", "synchronize"];
    let evaluation = switches(&names).and([("skipBackgroundRequests", boolean())]);
    let entry = texts(&["expression"]).and([("template", texts(&["interpolate", "value"]))]);
    with_spec(
        policy(evaluation).and([("generate", list(entry)), ("useServerSideApply", boolean())]),
    )
}

pub(crate) fn exception() -> Schema {
    with_spec(texts(&["evaluationMode", "expiresAt", "reportResult"]).and([
        ("allowedValues", list(text())),
        ("images", list(text())),
        ("matchConditions", named_expressions()),
        ("policyRefs", list(texts(&["kind", "name"]))),
        ("properties", map(text())),
    ]))
}
