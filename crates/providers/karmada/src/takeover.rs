//! What is needed to take karmada-webhook's place, besides the guards: the conversion of bindings.

use portcullis_admission::{Reach, Stage, Takeover};
use portcullis_provider::Parts;
use portcullis_value::{Quantity, Value, quote};
use serde_json::{Map, Value as Json, json};

use crate::{Flags, kinds};

pub(crate) const OLD_VERSION: &str = "work.karmada.io/v1alpha1";
const STORED_VERSION: &str = "work.karmada.io/v1alpha2";

pub(crate) fn takeover(flags: Flags) -> Takeover {
    Takeover {
        webhook: "karmada-webhook",
        is_on: flags.takeover,
        configurations: vec![
            (Stage::Mutate, "mutating-config"),
            (Stage::Validate, "validating-config"),
        ],
        converted: vec![kinds::bindings(), kinds::cluster_bindings()],
        convert,
    }
}

/// karmada-webhook knows no exempt namespaces, and a policy there needs its defaults all the same.
pub(crate) fn reach_everywhere(parts: &mut Parts, flags: Flags) {
    for rule in parts.rules.iter_mut().filter(|rule| rule.scope.reach == Reach::NotExempt) {
        if flags.takeover && parts.paths.iter().any(|path| path.guard == rule.name) {
            rule.scope.reach = Reach::Everywhere;
        }
    }
}

/// What one replica of a binding in either version asks for.
pub(crate) fn resource_request(binding: Value<'_>) -> Value<'_> {
    match binding.get("apiVersion").text() {
        OLD_VERSION => binding.at(&["spec", "resource", "resourcePerReplicas"]),
        _ => binding.at(&["spec", "replicaRequirements", "resourceRequest"]),
    }
}

/// Leaves out what Go's `omitempty` would.
fn set(object: &mut Json, key: &str, value: Json) {
    if ![json!(null), json!(""), json!(0), json!(false), json!([])].contains(&value) {
        object[key] = value;
    }
}

/// Some fields of an object. Those in `required` are there even if they are empty.
fn pick(object: Value<'_>, required: &[&str], optional: &[&str]) -> Json {
    let mut picked: Json = required.iter().map(|key| (*key, object.get(key).text())).collect();
    optional.iter().for_each(|key| set(&mut picked, key, object.get(key).to_json()));
    picked
}

fn pick_each(list: Value<'_>, required: &[&str], optional: &[&str]) -> Json {
    list.items().map(|item| pick(item, required, optional)).collect()
}

/// Karmada writes quantities in their canonical form.
fn canonical(quantity: Value<'_>) -> Json {
    let text = quantity.as_str().map_or_else(|| quantity.to_json().to_string(), String::from);
    Quantity::parse(&text).map_or_else(|_| quantity.to_json(), |read| read.to_string().into())
}

/// Only what both versions have survives.
fn convert(binding: Value<'_>, wanted: &str) -> Result<Json, String> {
    let present = binding.get("apiVersion").text();
    if let Some(other) =
        [present, wanted].iter().find(|v| ![OLD_VERSION, STORED_VERSION].contains(v))
    {
        return Err(format!(
            "a binding is in {OLD_VERSION} or {STORED_VERSION}, not {}",
            quote(other)
        ));
    }
    if present == wanted {
        return Ok(binding.to_json());
    }
    let (old, old_status) = (binding.get("spec"), binding.get("status"));
    let names = ["apiVersion", "kind", "name"];
    let resource = pick(old.get("resource"), &names, &["namespace", "resourceVersion"]);
    let (mut spec, mut status) = (json!({"resource": resource}), json!({}));
    set(&mut spec, "clusters", pick_each(old.get("clusters"), &["name"], &["replicas"]));

    let given = resource_request(binding);
    let request: Map<_, _> = given.entries().map(|(k, v)| (k.to_owned(), canonical(v))).collect();
    let request = if request.is_empty() { Json::Null } else { request.into() };
    if wanted == OLD_VERSION {
        set(&mut spec["resource"], "replicas", old.get("replicas").to_json());
        set(&mut spec["resource"], "resourcePerReplicas", request);
    } else {
        set(&mut spec, "replicas", old.at(&["resource", "replicas"]).to_json());
        if !given.is_null() {
            spec["replicaRequirements"] = json!({});
            set(&mut spec["replicaRequirements"], "resourceRequest", request);
        }
    }
    let texts = ["type", "status", "reason", "message", "lastTransitionTime"];
    let conditions = pick_each(old_status.get("conditions"), &texts, &["observedGeneration"]);
    set(&mut status, "conditions", conditions);
    let reported = ["status", "applied", "appliedMessage"];
    let members = pick_each(old_status.get("aggregatedStatus"), &["clusterName"], &reported);
    set(&mut status, "aggregatedStatus", members);
    Ok(json!({
        "apiVersion": wanted, "kind": binding.get("kind"), "metadata": binding.get("metadata"),
        "spec": spec, "status": status,
    }))
}
