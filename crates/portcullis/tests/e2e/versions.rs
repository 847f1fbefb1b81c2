//! `--kubernetes-version`, and what becomes of kinds and fields that a release lacks.

use serde_json::{Value as Json, json};

use crate::support::*;

fn old_budget() -> Json {
    let metadata = json!({"name": "till", "namespace": "shop"});
    json!({"apiVersion": "policy/v1beta1", "kind": "PodDisruptionBudget", "metadata": metadata})
}

fn pod(mut spec: Json) -> Json {
    spec["containers"] = json!([{"name": "till", "image": "till:3"}]);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "till"}, "spec": spec})
}

#[test]
fn the_version_comes_from_the_flag_or_else_from_the_settings() {
    let folder = tempfile::tempdir().unwrap();
    let pod = pod(json!({"schedulingGroup": {"podGroupName": "all"}})).to_string();
    let under = |settings: &str, flags: &[&str]| {
        let path = write(folder.path(), "settings.yaml", settings);
        check(&pod, &[&["--config", &path], flags].concat())
    };
    under("kubernetesVersion: '1.36'", &[]).succeeded();
    under("kubernetesVersion: '1.36'", &["--kubernetes-version=v1.35.2"])
        .failed_with(1, "unknown field in Kubernetes 1.35: it is new in 1.36");
    // YAML would read it as 1.3.
    under("kubernetesVersion: 1.30", &[]).failed_with(2, "put it in quotes");
    under("kubernetesVersion: '1.12'", &[]).failed_with(2, "\"1.12\" is not a version");
    check(&pod, &["--kubernetes-version=1.37"]).failed_with(2, "give one from 1.27 to 1.36");
}

#[test]
fn a_kind_that_is_not_served_never_passes_a_rule_unseen() {
    let folder = tempfile::tempdir().unwrap();
    let rule = drafts("none", "false", &json!({"kinds": ["Deployment"]}));
    let policies = write(folder.path(), "policies.json", stream(&rule));
    let old = "{apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: till}}";
    check(old, &["-p", &policies]).failed_with(1, "removed in 1.16; use apps/v1");
    run(portcullis().args(["explain", "-", "-p", &policies]), old)
        .failed_with(1, "removed in 1.16");
    check(old, &["-p", &policies, "--validate=warn"])
        .failed_with(2, "close to Deployment of apps/v1");

    let baseline = folder.path().join("baseline.yaml").display().to_string();
    let flags = ["-p", &policies, "--baseline", &baseline];
    check(old, &[&flags[..], &["--write-baseline"]].concat()).failed_with(1, "removed in 1.16");

    let warned = check(old_budget().to_string(), &["--validate=warn"]).succeeded();
    assert!(warned.stdout.contains("removed in 1.25; use policy/v1"), "{}", warned.stdout);
}

#[test]
fn a_policy_test_may_hold_any_kind_unless_it_asks_for_validation() {
    let folder = tempfile::tempdir().unwrap();
    let case = json!({"name": "sketch", "object": old_budget(), "expect": {"allowed": true}});
    let path = write(folder.path(), "case.json", case.to_string());
    run(portcullis().args(["test", &path]), "").succeeded();
}

#[test]
fn yaml_output_keeps_the_fields_that_are_unknown() {
    let folder = tempfile::tempdir().unwrap();
    let mut written = pod(json!({
        "future": {"level": 0},
        "volumes": [{"name": "cache"}, {"name": "disk", "futureDisk": {"size": "1Gi"}}],
    }));
    written["spec"]["containers"][0]["future"] = false.into();
    // The stored Pod puts another container first, so the field has to follow its own.
    let mut stored = pod(json!({}));
    let containers = stored["spec"]["containers"].as_array_mut().unwrap();
    containers.insert(0, json!({"name": "proxy", "image": "proxy:1"}));
    stored["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
        pod(json!({})).to_string().into();
    let old = write(folder.path(), "old.json", stored.to_string());
    for flags in [&["--validate=warn"][..], &["--validate=ignore", "--old", &old]] {
        let output = check(written.to_string(), &[&["-o", "yaml"], flags].concat()).succeeded();
        let spec = documents(&output.stdout).pop().unwrap()["spec"].take();
        assert_eq!(spec["future"], json!({"level": 0}));
        for container in spec["containers"].as_array().unwrap() {
            let expected = if container["name"] == "till" { json!(false) } else { Json::Null };
            assert_eq!(container["future"], expected, "{spec}");
        }
        let cache = json!({"name": "cache", "emptyDir": {}});
        assert_eq!(spec["volumes"], json!([cache, written["spec"]["volumes"][1]]));
    }
}

#[cfg(feature = "cluster-tests")]
#[test]
fn a_chart_is_rendered_for_that_version() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "Chart.yaml", "{apiVersion: v2, name: till, version: 1.0.0}");
    let template = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: till}
data:
  minor: "{{ .Capabilities.KubeVersion.Minor }}"
  claims: "{{ .Capabilities.APIVersions.Has "resource.k8s.io/v1/ResourceClaim" }}"
"#;
    write(folder.path(), "templates/map.yaml", template);
    for (minor, claims) in [("31", "false"), ("36", "true")] {
        let flags = ["check", ".", "-o", "json", "--kubernetes-version", &format!("1.{minor}")];
        let report = run(portcullis().current_dir(&folder).args(flags), "").succeeded().json();
        assert_eq!(
            report["results"][0]["object"]["data"],
            json!({"minor": minor, "claims": claims})
        );
    }
}
