//! The labels that tell a workload's Pods from all others, in this version and the next.

use portcullis_value::Value;
use serde_json::{Map, Value as Json};

/// Kubernetes sets these, and they differ from one Pod, run or rollout to the next.
const GENERATED_LABELS: [&str; 10] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "pod-template-generation",
    "pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];
/// By convention these name an application. Others, such as `managed-by`, are shared by many.
const NAMING_LABELS: [&str; 5] = ["app", "app.kubernetes.io/name", "k8s-app", "name", "run"];
/// These tell its installations and its parts apart.
const NARROWING_LABELS: [&str; 6] = [
    "app.kubernetes.io/component",
    "app.kubernetes.io/instance",
    "component",
    "release",
    "role",
    "tier",
];

/// `None` if none names the application. Those of the workload's `selector` count too, since they
/// cannot change.
pub(super) fn identifying(labels: Value<'_>, selector: Value<'_>) -> Option<Map<String, Json>> {
    let is_named = NAMING_LABELS.iter().any(|key| !labels.get(key).text().is_empty());
    let is_selected = |key: &str| {
        !selector.at(&["matchLabels", key]).is_null() && !GENERATED_LABELS.contains(&key)
    };
    let lasting = labels.entries().filter(|(key, _)| {
        NAMING_LABELS.contains(key) || NARROWING_LABELS.contains(key) || is_selected(key)
    });
    is_named.then(|| lasting.map(|(key, value)| (key.into(), value.to_json())).collect())
}
