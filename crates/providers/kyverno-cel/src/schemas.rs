//! The fields of the kinds. All their versions have the same.

use portcullis_admission::Findings;
use portcullis_kyverno_common::images::credentials_schema;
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

fn with_validations() -> Schema {
    let evaluation = switches(&["admission", "background"]).and([("mode", text())]);
    policy(evaluation).and([
        ("failurePolicy", text()),
        ("validationActions", list(text())),
        ("validations", list(texts(&["expression", "message", "messageExpression", "reason"]))),
    ])
}

pub(crate) fn validating() -> Schema {
    with_spec(with_validations().and([("autogen", autogen("validatingAdmissionPolicy"))]))
}

pub(crate) fn image_validating() -> Schema {
    let flags = |names: &[&'static str]| Vec::from_iter(names.iter().map(|it| (*it, boolean())));
    let identities = list(texts(&["issuer", "issuerRegExp", "subject", "subjectRegExp"]));
    let logs = texts(&["url", "rekorPubKey", "ctLogPubKey", "tsaCertChain"]);
    let source = texts(&["repository", "tagPrefix"]);
    let cosign = object([
        ("key", texts(&["data", "expression", "hashAlgorithm", "kms"])),
        ("keyless", texts(&["roots"]).and([("identities", identities)])),
        (
            "certificate",
            object(["cert", "certChain"].map(|it| (it, texts(&["value", "expression"])))),
        ),
        ("source", source.and([("PullSecrets", list(texts(&["name"])))])),
        ("ctlog", logs.and(flags(&["insecureIgnoreTlog", "insecureIgnoreSCT"]))),
        ("annotations", map(text())),
        ("tuf", map(any())),
        ("trustedRoot", map(any())),
    ]);
    let kinds = ["intoto", "referrer"].map(|key| (key, texts(&["type"])));
    with_spec(with_validations().and([
        ("attestations", list(texts(&["name"]).and(kinds))),
        ("attestors", list(texts(&["name"]).and([("cosign", cosign), ("notary", map(any()))]))),
        ("autogen", object([("podControllers", object([("controllers", list(text()))]))])),
        ("credentials", credentials_schema()),
        ("images", named_expressions()),
        ("matchImageReferences", list(texts(&["glob", "expression"]))),
        ("validationConfigurations", object(flags(&["mutateDigest", "verifyDigest", "required"]))),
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
