//! What Karmada takes out of an object before it goes to a member cluster.

use serde_json::Value as Json;

/// What the control plane's API server wrote, and a member's will write for itself.
const SERVER_METADATA: [&str; 10] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];
const JOB_UID: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
const JOB_NAME: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];
const ANNOTATIONS: &str = "/metadata/annotations";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

/// It goes by the kind alone, whatever the group. Doing it twice changes nothing more.
pub(crate) fn prune(manifest: &mut Json) {
    remove(manifest, "", &["status"]);
    remove(manifest, "/metadata", &SERVER_METADATA);
    match manifest["kind"].as_str().unwrap_or("") {
        "Deployment" => {
            let revisions =
                ["deployment.kubernetes.io/revision", "deployment.kubernetes.io/revision-history"];
            remove(manifest, ANNOTATIONS, &revisions);
        }
        "Job" => {
            remove(manifest, "/spec", &["ttlSecondsAfterFinished"]);
            if manifest["spec"]["manualSelector"] != true {
                remove(manifest, "/spec/selector/matchLabels", &JOB_UID);
                remove(manifest, "/spec/template/metadata/labels", &[JOB_UID, JOB_NAME].concat());
            }
        }
        "Service" if manifest["spec"]["clusterIP"].as_str().is_some_and(|ip| ip != "None") => {
            remove(manifest, "/spec", &["clusterIP", "clusterIPs"]);
        }
        "ServiceAccount" => {
            let prefix = format!("{}-token-", manifest["metadata"]["name"].as_str().unwrap_or(""));
            if let Some(Json::Array(secrets)) = manifest.get_mut("secrets") {
                secrets.retain(|it| !it["name"].as_str().is_some_and(|n| n.starts_with(&prefix)));
            }
        }
        "Secret" if manifest["type"] == "kubernetes.io/service-account-token" => {
            remove(manifest, ANNOTATIONS, &["kubernetes.io/service-account.uid"]);
            manifest["data"] = Json::Null;
        }
        "PersistentVolumeClaim" if manifest["metadata"]["annotations"][SELECTED_NODE] != "" => {
            remove(manifest, ANNOTATIONS, &[SELECTED_NODE]);
        }
        _ => {}
    }
}

fn remove(manifest: &mut Json, pointer: &str, keys: &[&str]) {
    if let Some(Json::Object(entries)) = manifest.pointer_mut(pointer) {
        entries.retain(|key, _| !keys.contains(&key.as_str()));
    }
}
