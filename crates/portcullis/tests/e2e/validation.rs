//! How `check` and `test` apply what an API server requires of its own kinds.

use serde_json::{Value as Json, json};

use crate::support::*;

fn config_map(metadata: &Json, text: &str) -> Json {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": text}})
}

fn job(image: &str, metadata: &Json) -> Json {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "sweep", "image": image}]});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"spec": pod}}})
}

#[track_caller]
fn assert_denied(run: &Run, reason: &str) {
    assert!(run.code == 1 && run.stdout.contains(reason), "{}{}", run.stdout, run.stderr);
}

#[test]
fn an_invalid_field_has_its_line_and_follows_the_flags() {
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: till}\nspec:\n  ports:\n  - port: 80\n    protocol: tcp\n";
    let violation = &check(service, &["-o", "json"]).json()["results"][0]["violations"][0];
    assert_eq!((&violation["rule"], &violation["line"]), (&json!("field-validation"), &json!(7)));
    assert!(violation["message"].as_str().unwrap().ends_with("did you mean \"TCP\"?"));
    assert!(check(service, &["--validate=warn"]).succeeded().stdout.contains("1 warning"));
    for flag in ["--validate=ignore", "--no-defaults"] {
        assert!(!check(service, &[flag]).succeeded().stdout.contains("protocol"));
    }
}

#[test]
fn a_test_may_hold_a_sketch_unless_it_asks_for_validation() {
    let folder = tempfile::tempdir().unwrap();
    let sketch =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "till"}, "spec": {}});
    let denied = json!({"allowed": false, "mentions": ["spec.containers: is required"]});
    let cases = [
        json!({"name": "sketch", "object": sketch, "expect": {"allowed": true, "warns": false}}),
        json!({"name": "strict", "flags": ["--validate=strict"], "object": sketch, "expect": denied}),
    ];
    let file = write(folder.path(), "cases.json", stream(&cases));
    assert!(run(portcullis().args(["test", &file]), "").succeeded().stdout.contains("2 passed"));
}

#[test]
fn a_misspelled_field_is_not_reported_as_missing_too() {
    let container = json!({"name": "till", "imgae": "till:3"});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "Till"}, "spec": {"containers": [container]}});
    let report = check(pod.to_string(), &["-o", "json"]).json();
    let violations = case::items(&report["results"][0]["violations"]);
    let fields = Vec::from_iter(violations.iter().map(|violation| &violation["field"]));
    assert_eq!(fields, ["spec.containers[0].imgae", "metadata.name"]);
}

#[test]
fn kubectl_s_record_counts_only_where_kubectl_applies() {
    let big = |metadata: Json| config_map(&metadata, &"x".repeat(300_000)).to_string();
    assert_denied(&check(big(json!({"name": "big"})), &[]), "apply it with --server-side");
    check(big(json!({"name": "big"})), &["--operation=CREATE"]).succeeded();
    let annotations =
        json!({"argocd.argoproj.io/sync-options": "Prune=false,ServerSideApply=true"});
    check(big(json!({"name": "big", "annotations": annotations})), &[]).succeeded();
}

#[test]
fn a_variable_for_flux_is_only_a_warning() {
    let map = config_map(&json!({"name": "till", "labels": {"zone": "${ZONE}"}}), "");
    assert!(check(map.to_string(), &[]).succeeded().stdout.contains("flux envsubst"));
}

#[test]
fn a_job_keeps_its_template_unless_it_is_created_anew() {
    let folder = tempfile::tempdir().unwrap();
    let plain = json!({"name": "sweep"});
    let old = write(folder.path(), "old.json", job("sweep:1", &plain).to_string());
    let apply = |job: Json| check(job.to_string(), &["--old", &old]);
    apply(job("sweep:1", &plain)).succeeded();
    assert_denied(&apply(job("sweep:2", &plain)), "containers[0].image: is immutable");
    let hook = json!({"name": "sweep", "annotations": {"helm.sh/hook": "pre-upgrade"}});
    apply(job("sweep:2", &hook)).succeeded();
}
