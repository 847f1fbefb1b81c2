//! What stands in for a policy in CEL.

use portcullis_kyverno_cel::{is_enabled, is_own_target};
use portcullis_kyverno_common::Kind;
use portcullis_value::Value;
use serde_json::{Value as Json, json};

use super::{Parts, add_fields, conditions};

pub(super) fn spec(written: Value<'_>, parts: &Parts) -> Option<Json> {
    let mut spec = refusal(written, parts.kind)?;
    let with = |spec: &Json, key: &str, value: &Json| {
        let mut spec = spec.clone();
        spec[key] = value.clone();
        spec
    };
    let loads = |constraints: &Json| parts.loads(&with(&spec, "matchConstraints", constraints));
    let constraints = constraints(written.get("matchConstraints"), &loads)?;
    // Each of the other parts is tried for Pods, so that its copies are tried too.
    let pods = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["pods"]});
    spec["matchConstraints"] = json!({"resourceRules": [pods]});
    let loads = |list: &Json| parts.loads(&with(&spec, "matchConditions", list));
    spec["matchConditions"] = conditions(written.get("matchConditions"), loads);
    add_fields(&mut spec, [("autogen", written.get("autogen"))], |spec| parts.loads(spec));
    spec["matchConstraints"] = constraints;
    Some(spec)
}

/// The fields with which a policy of this kind refuses everything. `None` if this one denies nothing.
fn refusal(written: Value<'_>, kind: Kind) -> Option<Json> {
    // Kyverno runs these for others than the API server.
    let is_for_payloads =
        matches!(written.at(&["evaluation", "mode"]).text(), "JSON" | "Envoy" | "HTTP");
    if is_for_payloads
        || !is_enabled(written, "admission", true)
        || written.get("failurePolicy").text() == "Ignore"
    {
        return None;
    }
    let actions = written.get("validationActions");
    let denies = actions.is_blank()
        || (actions.is_list() && !actions.has_items())
        || actions.items().chain([actions]).any(|it| it.text().eq_ignore_ascii_case("deny"));
    let validations = json!([{"expression": "false"}]);
    match kind {
        Kind::ValidatingPolicy | Kind::NamespacedValidatingPolicy if denies => {
            Some(json!({"validations": validations}))
        }
        Kind::ImageValidatingPolicy | Kind::NamespacedImageValidatingPolicy if denies => {
            let switches = json!({"mutateDigest": false, "verifyDigest": false, "required": false});
            Some(json!({"validations": validations, "validationConfigurations": switches}))
        }
        Kind::MutatingPolicy | Kind::NamespacedMutatingPolicy if is_own_target(written) => {
            // An object that loses its kind is an error.
            let patch = json!({"expression": "[JSONPatch{op: 'remove', path: '/kind'}]"});
            Some(json!({"mutations": [{"patchType": "JSONPatch", "jsonPatch": patch}]}))
        }
        _ => None,
    }
}

fn constraints(written: Value<'_>, loads: &impl Fn(&Json) -> bool) -> Option<Json> {
    if loads(&written.to_json()) {
        return Some(written.to_json());
    }
    let rules = written.get("resourceRules").items().filter_map(|it| resource_rule(it, loads));
    let rules = Vec::from_iter(rules);
    let mut constraints = (!rules.is_empty()).then(|| json!({"resourceRules": rules}))?;
    let others = ["excludeResourceRules", "namespaceSelector", "objectSelector", "matchPolicy"];
    add_fields(&mut constraints, others.map(|key| (key, written.get(key))), loads);
    Some(constraints)
}

/// A wildcard that had lost its other limits would stop nearly every write, so it is left out.
fn resource_rule(written: Value<'_>, loads: &impl Fn(&Json) -> bool) -> Option<Json> {
    let listed = written.get("resources");
    let named = listed.items().chain([listed]).map(Value::text);
    let named = Vec::from_iter(named.filter(|name| !name.is_empty() && !name.starts_with('*')));
    let mut rule = (!named.is_empty()).then(|| {
        json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": named})
    })?;
    let others = ["apiGroups", "apiVersions", "operations", "resourceNames", "scope"];
    let loads = |rule: &Json| loads(&json!({"resourceRules": [rule]}));
    add_fields(&mut rule, others.map(|key| (key, written.get(key))), loads);
    Some(rule)
}
