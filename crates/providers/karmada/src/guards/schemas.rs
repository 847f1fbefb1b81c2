//! The fields of these kinds, with the defaults and the constraints that Karmada's CRDs give them.

use portcullis_schema::Schema;
use portcullis_schema::shape::{
    any, boolean, integer, integer_or_text, list, map, object, resource, text, texts,
};

use crate::schemas::{all_of, cluster_affinity, label_selector, with_spec};

/// A stored status is never judged.
fn with_status(spec: Schema) -> Schema {
    with_spec(spec).and([("status", any())])
}

fn integers<const N: usize>(names: [&str; N]) -> [(&str, Schema); N] {
    names.map(|name| (name, integer()))
}

fn reference() -> Schema {
    all_of(&["kind", "name"]).and([("apiVersion", text())])
}

pub(super) fn federated_hpa() -> Schema {
    let target = all_of(&["type"]).and([
        ("averageUtilization", integer()),
        ("averageValue", integer_or_text()),
        ("value", integer_or_text()),
    ]);
    let source = |fields: Schema| fields.and([("target", target.clone())]).required(&["target"]);
    let metric = all_of(&["name"]).and([("selector", label_selector())]);
    let custom = source(object([("metric", metric)]).required(&["metric"]));
    let described = custom.clone().and([("describedObject", reference())]);
    let metric = all_of(&["type"]).and([
        ("containerResource", source(all_of(&["container", "name"]))),
        ("external", custom.clone()),
        ("object", described.required(&["describedObject"])),
        ("pods", custom),
        ("resource", source(all_of(&["name"]))),
    ]);
    let numbers = ["periodSeconds", "value"];
    let rules = object([
        ("policies", list(all_of(&["type"]).and(integers(numbers)).required(&numbers))),
        ("selectPolicy", text()),
        ("stabilizationWindowSeconds", integer()),
        ("tolerance", integer_or_text()),
    ]);
    let spec = object(integers(["maxReplicas", "minReplicas"])).and([
        ("behavior", object([("scaleDown", rules.clone()), ("scaleUp", rules)])),
        ("metrics", list(metric)),
        ("scaleTargetRef", reference()),
    ]);
    with_status(spec.required(&["maxReplicas", "scaleTargetRef"]))
}

pub(super) fn cron_federated_hpa() -> Schema {
    let rule = texts(&["schedule", "timeZone"])
        .and(integers(["targetMaxReplicas", "targetMinReplicas", "targetReplicas"]))
        .and([
            ("failedHistoryLimit", integer().minimum(0).maximum(32).or(3)),
            ("name", text().length(1, 32)),
            ("successfulHistoryLimit", integer().minimum(1).maximum(32).or(3)),
            ("suspend", boolean().or(false)),
        ]);
    let rules = list(rule.required(&["name", "schedule"]));
    let spec = object([("rules", rules), ("scaleTargetRef", reference())]);
    with_status(spec.required(&["rules", "scaleTargetRef"]))
}

pub(super) fn multi_cluster_service() -> Schema {
    let spec = object([
        ("consumerClusters", list(all_of(&["name"]))),
        ("ports", list(texts(&["name"]).and(integers(["port"])).required(&["port"]))),
        ("providerClusters", list(all_of(&["name"]))),
        ("range", object([("clusterNames", list(text()))])),
        ("serviceConsumptionClusters", list(text())),
        ("serviceProvisionClusters", list(text())),
        ("types", list(text())),
    ]);
    with_status(spec.required(&["types"]))
}

pub(super) fn multi_cluster_ingress() -> Schema {
    let backend = object([
        ("resource", all_of(&["kind", "name"]).and([("apiGroup", text())])),
        ("service", all_of(&["name"]).and([("port", texts(&["name"]).and(integers(["number"])))])),
    ]);
    let path = texts(&["path", "pathType"]).and([("backend", backend.clone())]);
    let http = object([("paths", list(path.required(&["backend", "pathType"])))]);
    let spec = object([
        ("defaultBackend", backend),
        ("ingressClassName", text()),
        ("rules", list(texts(&["host"]).and([("http", http.required(&["paths"]))]))),
        ("tls", list(texts(&["secretName"]).and([("hosts", list(text()))]))),
    ]);
    resource([("spec", spec), ("status", any())])
}

pub(super) fn federated_resource_quota() -> Schema {
    let assignment = all_of(&["clusterName"]).and([("hard", map(integer_or_text()))]);
    let spec = object([
        ("overall", map(integer_or_text())),
        ("staticAssignments", list(assignment.required(&["hard"]))),
    ]);
    with_status(spec.required(&["overall"]))
}

pub(super) fn cluster_taint_policy() -> Schema {
    let condition = all_of(&["conditionType", "operator"]).and([("statusValues", list(text()))]);
    let conditions = list(condition.required(&["statusValues"]));
    let spec = object([
        ("addOnConditions", conditions.clone()),
        ("removeOnConditions", conditions),
        ("taints", list(all_of(&["effect", "key"]).and([("value", text())])).min_items(1)),
        ("targetClusters", cluster_affinity()),
    ]);
    with_spec(spec.required(&["taints"]))
}

pub(super) fn interpreter_webhook_configuration() -> Schema {
    let service = all_of(&["name", "namespace"]).and([("path", text()), ("port", integer())]);
    let lists = ["apiGroups", "apiVersions", "kinds", "operations"];
    let webhook = object([
        ("clientConfig", texts(&["caBundle", "url"]).and([("service", service)])),
        ("interpreterContextVersions", list(text())),
        ("name", text()),
        ("rules", list(object(lists.map(|name| (name, list(text())))).required(&lists))),
        ("timeoutSeconds", integer()),
    ]);
    let webhook = webhook.required(&["clientConfig", "interpreterContextVersions", "name"]);
    resource([("webhooks", list(webhook))]).required(&["webhooks"])
}

pub(super) fn work() -> Schema {
    with_status(object([
        ("preserveResourcesOnDeletion", boolean()),
        ("suspendDispatching", boolean()),
        ("workload", object([("manifests", list(map(any())))])),
    ]))
}

/// What Karmada reads of a manifest in a Work.
pub(super) fn manifest() -> Schema {
    let metadata = object([("annotations", map(text())), ("labels", map(text()))]);
    texts(&["apiVersion", "kind"]).and([("metadata", metadata)])
}

/// A binding's annotation, in lower case. The defaults let an item be null, as Go does.
pub(super) fn dependencies() -> Schema {
    let items = |item: Schema| list(item.or(serde_json::json!({})));
    let requirement = texts(&["key", "operator"]).and([("values", list(text().or("")))]);
    let selector = object([("matchexpressions", items(requirement)), ("matchlabels", map(text()))]);
    items(texts(&["apiversion", "kind", "name", "namespace"]).and([("labelselector", selector)]))
}
