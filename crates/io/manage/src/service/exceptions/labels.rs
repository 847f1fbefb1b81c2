//! The labels that tell a workload's Pods from all others, in this version and the next.

use portcullis_value::Value;
use serde_json::{Map, Value as Json};

/// Controllers set these, and they differ from one Pod, run or rollout to the next.
const GENERATED_LABELS: [&str; 15] = [
    "apps.kruise.io/cloneset-instance-id",
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "lifecycle.apps.kruise.io/state",
    "pod-template-generation",
    "pod-template-hash",
    "rollouts-pod-template-hash",
    "serving.knative.dev/configurationGeneration",
    "serving.knative.dev/revisionUID",
    "statefulset.kubernetes.io/pod-name",
];
/// By convention these name an application. Others, such as `managed-by`, are shared by many.
const NAMING_LABELS: [&str; 5] = ["app", "app.kubernetes.io/name", "k8s-app", "name", "run"];
/// A key that ends in one of these words changes with each release.
const RELEASE_WORDS: [&str; 8] =
    ["build", "chart", "checksum", "commit", "hash", "revision", "sha", "version"];

/// `None` if none names the application. Any other label may be what tells it from a sibling, so only
/// those go that change. Those of the workload's `selector` cannot.
pub(super) fn identifying(labels: Value<'_>, selector: Value<'_>) -> Option<Map<String, Json>> {
    let is_named = NAMING_LABELS.iter().any(|key| !labels.get(key).text().is_empty());
    let selected = selector.get("matchLabels").present().unwrap_or(selector);
    let changes = |key: &str| {
        let word = key.rsplit(['/', '.', '-', '_']).next().unwrap_or_default();
        GENERATED_LABELS.contains(&key)
            || (RELEASE_WORDS.contains(&word) && selected.get(key).is_null())
    };
    let lasting = labels.entries().filter(|(key, _)| !changes(key));
    is_named.then(|| lasting.map(|(key, value)| (key.into(), value.to_json())).collect())
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_labels_that_change_are_left_out() {
        let labels = Document::from(json!({
            "app": "shop", "task": "backup", "version": "v1", "helm.sh/chart": "shop-1", "job-name": "a",
        }));
        let kept = |selector: Json| {
            let kept = identifying(labels.root(), Document::from(selector).root()).unwrap();
            Vec::from_iter(kept.keys().cloned())
        };
        assert_eq!(kept(Json::Null), ["app", "task"]);
        assert_eq!(kept(json!({"matchLabels": {"version": "v1"}})), ["app", "task", "version"]);
        assert_eq!(kept(json!({"version": "v1"})), ["app", "task", "version"]);
    }
}
