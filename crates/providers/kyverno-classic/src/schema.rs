//! The fields of policies and exceptions. One that is not here is refused.

use std::sync::LazyLock;

use portcullis_kyverno_common::images::credentials_schema;
use portcullis_schema::Schema;
use portcullis_schema::shape::{any, boolean, integer, list, map, object, text, texts};

fn words() -> Schema {
    list(text())
}

fn selector() -> Schema {
    let expression = texts(&["key", "operator"]).and([("values", words())]);
    object([("matchLabels", map(text())), ("matchExpressions", list(expression))])
}

fn criteria() -> Schema {
    let lists = |names: &[&'static str]| Vec::from_iter(names.iter().map(|name| (*name, words())));
    let resources =
        texts(&["name"]).and(lists(&["kinds", "names", "namespaces", "operations"])).and([
            ("annotations", map(text())),
            ("selector", selector()),
            ("namespaceSelector", selector()),
        ]);
    let block = object(lists(&["roles", "clusterRoles"])).and([
        ("resources", resources),
        ("subjects", list(texts(&["apiGroup", "kind", "name", "namespace"]))),
    ]);
    block.clone().and([("any", list(block.clone())), ("all", list(block))])
}

fn context() -> Schema {
    let service = texts(&["url", "caBundle"]).and([("headers", list(texts(&["key", "value"])))]);
    let call = texts(&["urlPath", "method", "jmesPath"]).and([
        ("data", list(texts(&["key"]).and([("value", any())]))),
        ("default", any()),
        ("service", service),
    ]);
    let credentials = credentials_schema();
    list(texts(&["name"]).and([
        ("variable", texts(&["jmesPath"]).and([("value", any()), ("default", any())])),
        ("configMap", texts(&["name", "namespace"])),
        ("apiCall", call),
        ("globalReference", texts(&["name", "jmesPath"])),
        (
            "imageRegistry",
            texts(&["reference", "jmesPath"]).and([("imageRegistryCredentials", credentials)]),
        ),
    ]))
}

fn guarded(schema: Schema) -> Schema {
    schema.and([("context", context()), ("preconditions", any())])
}

fn overrides() -> Schema {
    list(texts(&["action"]).and([("namespaces", words()), ("namespaceSelector", selector())]))
}

fn exclusions() -> Schema {
    list(texts(&["controlName", "restrictedField"]).and([("images", words()), ("values", words())]))
}

fn expressions() -> Schema {
    list(texts(&["name", "expression"]))
}

/// The items of a `foreach` are checked as they are read, since they nest.
fn checks() -> Schema {
    let deny = object([("conditions", any())]);
    object([
        ("pattern", any()),
        ("anyPattern", list(any())),
        ("deny", deny),
        ("foreach", list(any())),
    ])
}

fn validation() -> Schema {
    let reference = texts(&["name", "namespace", "parameterNotFoundAction"]);
    let cel = object([
        ("expressions", list(texts(&["expression", "message", "messageExpression", "reason"]))),
        ("variables", expressions()),
        ("auditAnnotations", list(texts(&["key", "valueExpression"]))),
        ("paramKind", texts(&["apiVersion", "kind"])),
        ("paramRef", reference.and([("selector", selector())])),
        ("generate", boolean()),
    ]);
    checks().and([
        ("message", text()),
        ("failureAction", text()),
        ("failureActionOverrides", overrides()),
        ("allowExistingViolations", boolean()),
        ("podSecurity", texts(&["level", "version"]).and([("exclude", exclusions())])),
        ("cel", cel),
        ("assert", any()),
        ("manifests", any()),
    ])
}

fn patches() -> Schema {
    texts(&["patchesJson6902"]).and([("patchStrategicMerge", any()), ("foreach", list(any()))])
}

fn identity() -> Schema {
    texts(&["apiVersion", "kind", "namespace", "name", "uid"])
}

fn product() -> Schema {
    let sources = texts(&["namespace"]).and([("kinds", words()), ("selector", selector())]);
    identity().and([
        ("data", any()),
        ("clone", texts(&["namespace", "name"])),
        ("cloneList", sources),
    ])
}

fn flags<'n>(names: &[&'n str]) -> impl Iterator<Item = (&'n str, Schema)> {
    names.iter().map(|name| (*name, boolean()))
}

fn rule() -> Schema {
    let targets = list(guarded(identity().and([("selector", selector())])));
    let generation = product()
        .and(flags(&["generateExisting", "synchronize", "orphanDownstreamOnPolicyDelete"]))
        .and([("foreach", list(guarded(product().and([("list", text())]))))]);
    guarded(texts(&["name"])).and([
        ("match", criteria()),
        ("exclude", criteria()),
        ("celPreconditions", expressions()),
        ("imageExtractors", map(list(texts(&["path", "value", "name", "key", "jmesPath"])))),
        ("reportProperties", map(text())),
        ("skipBackgroundRequests", boolean()),
        ("validate", validation()),
        (
            "mutate",
            patches().and([("targets", targets), ("mutateExistingOnPolicyUpdate", boolean())]),
        ),
        ("generate", generation),
        ("verifyImages", list(any())),
    ])
}

pub(crate) static POLICY_SPEC: LazyLock<Schema> = LazyLock::new(|| {
    let webhook = texts(&["failurePolicy"])
        .and([("timeoutSeconds", integer()), ("matchConditions", expressions())]);
    texts(&["applyRules", "failurePolicy", "validationFailureAction"])
        .and(flags(&["admission", "background", "emitWarning", "schemaValidation"]))
        .and(flags(&["generateExisting", "generateExistingOnPolicyUpdate"]))
        .and(flags(&["mutateExistingOnPolicyUpdate", "useServerSideApply"]))
        .and([
            ("rules", list(rule())),
            ("validationFailureActionOverrides", overrides()),
            ("webhookConfiguration", webhook),
            ("webhookTimeoutSeconds", integer()),
        ])
});

pub(crate) static EXCEPTION_SPEC: LazyLock<Schema> = LazyLock::new(|| {
    object([
        ("background", boolean()),
        ("exceptions", list(texts(&["policyName"]).and([("ruleNames", words())]))),
        ("match", criteria()),
        ("conditions", any()),
        ("podSecurity", exclusions()),
    ])
});

pub(crate) static VALIDATION_LOOP: LazyLock<Schema> =
    LazyLock::new(|| guarded(checks().and([("list", text()), ("elementScope", boolean())])));

pub(crate) static MUTATION_LOOP: LazyLock<Schema> =
    LazyLock::new(|| guarded(patches().and([("list", text()), ("order", text())])));

pub(crate) static CONDITION: LazyLock<Schema> =
    LazyLock::new(|| texts(&["operator", "message"]).and([("key", any()), ("value", any())]));

pub(crate) static ANY_AND_ALL: LazyLock<Schema> =
    LazyLock::new(|| object([("any", list(any())), ("all", list(any()))]));
