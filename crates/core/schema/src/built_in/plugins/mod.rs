//! The admission plugins that are on by default. Those in this file depend on no other object.

mod classes;
mod limit_range;
mod stored;

use portcullis_value::Value;
use serde_json::{Value as Json, json};

use super::edit::{Edit, existing, items, text};
use super::pods::LISTS_AT_CREATION;
use crate::Gvk;
pub use limit_range::apply_limit_ranges;
pub use stored::{Known, Plugins};

/// The name of the volume with a Pod's token. In a cluster its last five letters are random.
pub const TOKEN_VOLUME: &str = "kube-api-access-xxxxx";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const NOT_READY: &str = "node.kubernetes.io/not-ready";

pub(crate) fn run_plugins(gvk: &Gvk, object: &mut Json, old: Option<Value<'_>>) {
    let finalizers = &["metadata", "finalizers"];
    match (gvk.kind.as_str(), old) {
        ("Pod", _) => pod(object, old),
        ("PersistentVolume", None) => object.include(finalizers, "kubernetes.io/pv-protection"),
        ("PersistentVolumeClaim", None) => {
            object.include(finalizers, "kubernetes.io/pvc-protection")
        }
        ("VolumeAttributesClass", None) => {
            object.include(finalizers, "kubernetes.io/vac-protection")
        }
        ("Node", None) => {
            object.include(&["spec", "taints"], json!({"key": NOT_READY, "effect": "NoSchedule"}))
        }
        _ => {}
    }
}

fn is_mirror(pod: &Json) -> bool {
    pod["metadata"]["annotations"]["kubernetes.io/config.mirror"].is_string()
}

fn tolerate_outages(pod: &mut Json) {
    let Some(spec) = pod.get_mut("spec") else { return };
    for taint in [NOT_READY, "node.kubernetes.io/unreachable"] {
        let covers = |toleration: &Json| {
            ["", taint].contains(&text(&toleration["key"]))
                && matches!(text(&toleration["effect"]), "" | "NoExecute")
        };
        if !items(&spec["tolerations"]).iter().any(covers) {
            let toleration = json!({"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
            spec.include(&["tolerations"], toleration);
        }
    }
}

fn pod(pod: &mut Json, old: Option<Value<'_>>) {
    tolerate_outages(pod);
    let is_mirror = is_mirror(pod);
    let Some(spec) = pod.get_mut("spec") else { return };
    if let Some(old) = old {
        for key in ["priority", "preemptionPolicy"] {
            spec.fill(&[key], old.at(&["spec", key]).to_json());
        }
        return;
    }
    if !is_mirror {
        spec.fill_entries(
            &[],
            json!({"serviceAccount": "default", "serviceAccountName": "default"}),
        );
    }
    let priority = match text(&spec["priorityClassName"]) {
        "" => 0,
        "system-cluster-critical" => 2_000_000_000,
        "system-node-critical" => 2_000_001_000,
        _ => return,
    };
    spec.fill_entries(
        &[],
        json!({"priority": priority, "preemptionPolicy": "PreemptLowerPriority"}),
    );
}

pub(crate) fn mount_token(pod: &mut Json) -> bool {
    if is_mirror(pod) || pod["spec"]["automountServiceAccountToken"] == false {
        return false;
    }
    let Some(spec) = pod.get_mut("spec") else { return false };
    let names = items(&spec["volumes"]).iter().map(|volume| text(&volume["name"]));
    let existing =
        names.into_iter().find(|name| name.starts_with("kube-api-access-")).map(str::to_owned);
    let mount = json!({"name": existing.as_deref().unwrap_or(TOKEN_VOLUME), "mountPath": TOKEN_PATH, "readOnly": true});
    let mut is_needed = false;
    for list in LISTS_AT_CREATION {
        for container in spec.each(&[list]) {
            if !items(&container["volumeMounts"])
                .iter()
                .any(|mount| mount["mountPath"] == TOKEN_PATH)
            {
                container.include(&["volumeMounts"], mount.clone());
                is_needed = true;
            }
        }
    }
    if is_needed && existing.is_none() {
        let namespace = json!({"apiVersion": "v1", "fieldPath": "metadata.namespace"});
        let sources = json!([
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"fieldRef": namespace, "path": "namespace"}]}},
        ]);
        spec.include(
            &["volumes"],
            json!({"name": TOKEN_VOLUME, "projected": {"defaultMode": 0o644, "sources": sources}}),
        );
    }
    is_needed
}

pub(crate) fn unmount_token(pod: &mut Json) {
    fn drop_from(holder: &mut Json, list: &str) {
        if let Some(Json::Array(items)) = holder.get_mut(list) {
            items.retain(|item| item["name"] != TOKEN_VOLUME);
            holder.drop_if_empty(&[list]);
        }
    }
    let Some(spec) = existing(pod, &["spec"]) else { return };
    drop_from(spec, "volumes");
    for list in LISTS_AT_CREATION {
        spec.each(&[list]).for_each(|container| drop_from(container, "volumeMounts"));
    }
}
