//! Policies and bindings that an API server accepts, each for one namespace.

use serde_json::{Value as Json, json};

use super::dice::{Dice, merged};
use super::expressions;
use super::objects::Kind;

pub(super) fn policy_object(kind: &str, name: &str, spec: &Json) -> Json {
    let version = if kind.starts_with("Mutating") { "v1beta1" } else { "v1" };
    let api_version = format!("admissionregistration.k8s.io/{version}");
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub(super) fn only_in(namespace: &str) -> Json {
    json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}})
}

fn constraints(dice: &mut Dice, kind: Kind) -> Json {
    let [group, _, plural] = kind.names();
    let rule = json!({
        "apiGroups": [dice.pick(&[group, group, "*"])], "apiVersions": [dice.pick(&["v1", "*"])],
        "resources": [dice.pick(&[plural, plural, &format!("{plural}/*")])],
        "operations": dice.among(&json!([["CREATE", "UPDATE"], ["CREATE", "UPDATE"], ["*"], ["*"], ["CREATE"]])),
    });
    let named = merged(rule.clone(), &json!({"resourceNames": ["object-1", "stored"]}));
    let rule = merged(rule, &dice.some_of(12, &json!({"scope": ["Namespaced", "*", "Cluster"]})));
    let choices = json!({
        "excludeResourceRules": [[named]],
        "matchPolicy": ["Exact"],
        "objectSelector": [{"matchLabels": {"tier": "gold"}},
            {"matchExpressions": [{"key": "crew", "operator": "NotIn", "values": ["red"]}]},
            {"matchExpressions": [{"key": "crew", "operator": "Exists"}]}],
        "namespaceSelector": [{"matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}],
    });
    merged(json!({"resourceRules": [rule]}), &dice.some_of(12, &choices))
}

/// The parts that both kinds of policy have, and those of its binding.
fn common(dice: &mut Dice, kind: Kind, namespace: &str) -> (Json, Json, bool) {
    let has_params = dice.chance(25);
    let mut spec = json!({
        "matchConstraints": constraints(dice, kind),
        "failurePolicy": dice.pick(&["Fail", "Fail", "Ignore"]),
    });
    let mut binding = json!({"policyName": namespace, "matchResources": only_in(namespace)});
    if dice.chance(25) {
        let condition = |n| json!({"name": format!("c{n}"), "expression": expressions::test(dice, kind, has_params, 0)});
        spec["matchConditions"] = (0..2).map(condition).collect();
    }
    if has_params {
        spec["paramKind"] = json!({"apiVersion": "v1", "kind": "ConfigMap"});
        let which = json!([{"name": "first"}, {"name": "second", "namespace": namespace}, {"name": "none"}]);
        let absent = json!({"parameterNotFoundAction": dice.pick(&["Allow", "Deny"])});
        binding["paramRef"] =
            if dice.chance(90) { merged(dice.among(&which), &absent) } else { Json::Null };
    }
    (spec, binding, has_params)
}

pub(super) fn validating(dice: &mut Dice, kind: Kind, namespace: &str) -> [Json; 2] {
    let (mut spec, mut binding, has_params) = common(dice, kind, namespace);
    if binding["paramRef"].is_object() && dice.chance(40) {
        binding["paramRef"] = json!({"selector": {"matchLabels": {"use": "params"}}, "parameterNotFoundAction": "Deny"});
    }
    spec["variables"] = json!([
        {"name": "first", "expression": expressions::test(dice, kind, has_params, 1)},
        {"name": "second", "expression": format!("variables.first || {}", expressions::test(dice, kind, false, 0))},
    ]);
    let count = dice.up_to(2);
    let validation = |_| {
        let test = expressions::test(dice, kind, has_params, 2);
        let test = if dice.chance(25) { format!("variables.second || {test}") } else { test };
        let choices = json!({
            "message": ["plain words", " padded words "], "messageExpression": [expressions::message(dice)],
            "reason": ["Forbidden", "Invalid"],
        });
        merged(json!({"expression": test}), &dice.some_of(40, &choices))
    };
    spec["validations"] = (0..=count).map(validation).collect();
    if dice.chance(10) {
        spec["auditAnnotations"] =
            json!([{"key": "note", "valueExpression": expressions::message(dice)}]);
    }
    binding["validationActions"] = dice.among(&json!([
        ["Deny"],
        ["Deny"],
        ["Deny", "Audit"],
        ["Warn"],
        ["Warn", "Audit"],
        ["Audit"]
    ]));
    [
        policy_object("ValidatingAdmissionPolicy", namespace, &spec),
        policy_object("ValidatingAdmissionPolicyBinding", namespace, &binding),
    ]
}

pub(super) fn mutating(dice: &mut Dice, kind: Kind, namespace: &str) -> [Json; 2] {
    let (mut spec, binding, _) = common(dice, kind, namespace);
    spec["reinvocationPolicy"] = dice.pick(&["Never", "IfNeeded"]).into();
    let count = dice.up_to(2);
    let mutation = |_| match dice.chance(50) {
        true => {
            json!({"patchType": "JSONPatch", "jsonPatch": {"expression": expressions::json_patch(dice, kind)}})
        }
        false => json!({"patchType": "ApplyConfiguration",
            "applyConfiguration": {"expression": expressions::apply_configuration(dice, kind)}}),
    };
    spec["mutations"] = (0..=count).map(mutation).collect();
    [
        policy_object("MutatingAdmissionPolicy", namespace, &spec),
        policy_object("MutatingAdmissionPolicyBinding", namespace, &binding),
    ]
}

/// What policies may look up in a namespace: parameters, and the rights of its ServiceAccount.
pub(super) fn surroundings(dice: &mut Dice, namespace: &str) -> Vec<Json> {
    let metadata =
        |name| json!({"name": name, "namespace": namespace, "labels": {"use": "params"}});
    let mut params = |name| {
        let data = dice.some_of(85, &json!({"crew": ["red", "blue"], "most": ["3", "30", "many"]}));
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata(name), "data": data})
    };
    let mut objects = vec![params("first"), params("second")];
    let rule = json!({
        "apiGroups": dice.among(&json!([[""], ["", "apps"], ["*"]])),
        "resources": dice.among(&json!([["pods"], ["*/log"], ["*"], ["deployments", "pods/log"]])),
        "verbs": dice.among(&json!([["get"], ["get", "update"], ["*"]])),
    });
    let rule = merged(rule, &dice.some_of(25, &json!({"resourceNames": [["object-1"]]})));
    let subject = json!([{"kind": "ServiceAccount", "name": "default"}, {"kind": "User", "name": "other"},
        {"kind": "Group", "name": format!("system:serviceaccounts:{namespace}")}]);
    let rbac = |kind| json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": metadata("reader")});
    let role_ref =
        json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "reader"});
    objects.extend([
        merged(rbac("Role"), &json!({"rules": [rule]})),
        merged(
            rbac("RoleBinding"),
            &json!({"roleRef": role_ref, "subjects": [dice.among(&subject)]}),
        ),
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata("default")}),
    ]);
    objects
}
