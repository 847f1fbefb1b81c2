//! What member clusters get, offline.

pub(crate) mod cases;
pub(crate) mod objects;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::support::case::items;
use crate::support::*;
use objects::*;

struct Files(TempDir);

impl Files {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn of(&self, name: &str, objects: &[Json]) -> String {
        let indented = objects.iter().map(|object| serde_json::to_string_pretty(object).unwrap());
        write(self.0.path(), name, Vec::from_iter(indented).join("\n---\n"))
    }

    fn run(&self, command: &str, manifests: &[Json], stored: &[Json], flags: &[&str]) -> Run {
        let mut program = portcullis();
        program.args([
            command,
            &self.of("manifests.yaml", manifests),
            "-p",
            &self.of("rules.yaml", &rules()),
        ]);
        if !stored.is_empty() {
            program.args(["--inventory", &self.of("stored.yaml", stored)]);
        }
        run(program.args(flags), "")
    }
}

/// The lines of the denial, and the warnings.
pub(crate) fn through_check(case: &cases::Case) -> (Vec<String>, Vec<String>) {
    let operation = if case.is_delete { "--operation=DELETE" } else { "--operation=APPLY" };
    let stored = [clusters(), case.stored.clone()].concat();
    let run = Files::new().run(
        "check",
        std::slice::from_ref(&case.written),
        &stored,
        &[operation, "-ojson"],
    );
    let report = run.json();
    let result = &report["results"][0];
    assert!(result.is_object(), "{}: {}", case.name, run.stderr);
    let denying =
        items(&result["violations"]).iter().filter(|violation| violation["action"] == "deny");
    let line =
        |v: &Json| format!("[{}] {}", v["rule"].as_str().unwrap(), v["message"].as_str().unwrap());
    let warnings = items(&result["warnings"]).iter().map(|line| line.as_str().unwrap().to_owned());
    (denying.map(line).collect(), warnings.collect())
}

#[test]
fn every_case_gets_its_verdict() {
    for case in cases::all() {
        let (denial, warnings) = through_check(&case);
        case.assert_met_by(&denial, &warnings);
    }
}

#[test]
fn each_manifest_is_judged_as_the_last_and_points_at_the_override() {
    let files = Files::new();
    let manifests =
        [till(), sends_to(&["west"]), overrides("mirror", &["west"], &registry("other.example"))];
    let report = files.run("check", &manifests, &[], &["-ojson"]).json();
    let text = std::fs::read_to_string(files.0.path().join("manifests.yaml")).unwrap();
    let overrider = text.lines().position(|line| line.contains("imageOverrider")).unwrap() + 2;
    let lines = items(&report["results"])
        .iter()
        .map(|result| json!([result["allowed"], result["violations"][0]["line"]]));
    assert_eq!(Vec::from_iter(lines), vec![json!([false, overrider]); 3]);

    let stored = files.run("check", &manifests[..1], &manifests[1..], &[]);
    stored.failed_with(1, "stored.yaml:");
}

#[test]
fn without_clusters_each_selector_of_an_override_is_tried() {
    let by_labels = json!({"labelSelector": {"matchLabels": {"tier": "core"}}});
    let root = with(
        overrides("root", &[], &privileged(true)),
        "/spec/overrideRules/0/targetCluster",
        by_labels,
    );
    let run = Files::new().run("check", &[till()], &[sends_to(&[]), root], &[]);
    run.failed_with(1, "in a member cluster, if the override's targetCluster selects it")
        .failed_with(1, "give the Clusters with --inventory");
}

#[test]
fn the_rules_of_every_provider_judge_the_copy() {
    let policies = r#"
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: unpaused}
spec:
  crd: {spec: {names: {kind: Unpaused}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    rego: |
      package unpaused
      violation[{"msg": "paused, says Rego"}] { input.review.object.spec.paused }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Unpaused
metadata: {name: rego}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: cel}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]
  validations: [{expression: '!has(object.spec.paused)', message: 'paused, says CEL'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: cel}
spec: {policyName: cel, validationActions: [Deny]}
"#;
    let files = Files::new();
    let policies = write(files.0.path(), "more.yaml", policies);
    let stored =
        [sends_to(&["west"]), overrides("pause", &[], &plaintext("add", "/spec/paused", true))];
    let run = files.run("check", &[till()], &stored, &["-p", &policies]);
    run.failed_with(1, "shop/pause: paused, says Rego").failed_with(1, "paused, says CEL");
}

#[test]
fn an_exception_or_the_guards_mode_lets_a_copy_pass() {
    let files = Files::new();
    let stored = [sends_to(&["west"]), overrides("root", &[], &privileged(true))];
    let exception = json!({"rules": [{"name": "privileged"}], "match": {"names": ["till"]}, "reason": "a driver"});
    let exception = files.of("exception.yaml", &[own("Exception", "till", &exception)]);
    files.run("check", &[till()], &stored, &[]).failed_with(1, "privileged");
    files.run("check", &[till()], &stored, &["-p", &exception]).succeeded();
    files.run("check", &stored[1..], &[till(), stored[0].clone()], &["-p", &exception]).succeeded();
    let warned =
        files.run("check", &[till()], &stored, &["--guard=karmada-members=warn"]).succeeded();
    assert!(warned.stdout.contains("warning[privileged]"), "{}", warned.stdout);
}

#[test]
fn a_copy_cannot_move_to_another_namespaces_exception() {
    let files = Files::new();
    let exception = json!({"rules": [{"name": "privileged"}], "match": {"namespaces": ["infra"]}, "reason": "drivers"});
    let exception = files.of("exception.yaml", &[own("Exception", "infra", &exception)]);
    let moving = overrides("move", &[], &plaintext("replace", "/metadata/namespace", "infra"));
    let stored = [sends_to(&["west"]), moving, overrides("root", &[], &privileged(true))];
    files.run("check", &[till()], &stored[..2], &["-p", &exception]).succeeded();
    let run = files.run("check", &[till()], &stored, &["-p", &exception]);
    run.failed_with(1, "as if it stayed in its namespace");
}

#[test]
fn a_workload_that_a_finalizer_keeps_is_still_judged() {
    let leaving = with(till(), "/metadata/deletionTimestamp", "2026-01-01T00:00:00Z");
    let stored =
        [sends_to(&["west"]), with(leaving, "/metadata/finalizers", json!(["a.example/b"]))];
    let run = Files::new().run("check", &[overrides("root", &[], &privileged(true))], &stored, &[]);
    run.failed_with(1, "Deployment shop/till in cluster west");
}

#[test]
fn an_override_answers_for_a_workload_only_if_it_can_select_it() {
    let relabel = json!({"labelsOverrider": [{"operator": "add", "value": {"site": "west"}}]});
    let (by_labels, by_name) =
        (json!({"labelSelector": {"matchLabels": {"site": "west"}}}), json!({"name": "other"}));
    let files = Files::new();
    for (of_cluster, mut selector, is_selected) in [
        (relabel, by_labels.clone(), true),
        (plaintext("add", "/metadata/labels", json!({"site": "west"})), by_labels, true),
        (plaintext("replace", "/metadata/name", "other"), by_name.clone(), true),
        // What the cluster's policy does wrong is not the fault of one that first names a cluster.
        (registry("other.example"), by_name, false),
    ] {
        (selector["apiVersion"], selector["kind"]) = ("apps/v1".into(), "Deployment".into());
        let root = overrides("root", &["west"], &privileged(true));
        let root = [with(root, "/spec/resourceSelectors/0", selector)];
        let stored = [till(), sends_to(&[]), for_the_cluster(overrides("all", &[], &of_cluster))];
        let run = files.run("check", &root, &stored, &[]);
        let _ = if is_selected { run.failed_with(1, "[privileged]") } else { run.succeeded() };
    }
}

#[test]
fn a_dependency_follows_each_policy_that_stays() {
    let brings = |name: &str, cluster| {
        let policy = with(sends_to(&[cluster]), "/spec/propagateDeps", true);
        with(policy, "/metadata/name", name)
    };
    let leaving = with(brings("b", "west"), "/metadata/deletionTimestamp", "2026-01-01T00:00:00Z");
    let debug = overrides("debug", &["west"], &plaintext("add", "/data/debug", "on"));
    let debug =
        with(debug, "/spec/resourceSelectors/0", json!({"apiVersion": "v1", "kind": "ConfigMap"}));
    let (files, stored) =
        (Files::new(), [debug, brings("a", "east"), leaving, brings("c", "west")]);
    files.run("check", &[settings()], &stored[..3], &[]).succeeded();
    files.run("check", &[settings()], &stored, &[]).failed_with(1, "has debug on");
}

#[test]
fn a_pattern_counts_where_it_takes_effect() {
    let root = for_the_cluster(overrides("root", &[], &privileged(true)));
    let root = with(
        root,
        "/spec/resourceSelectors/0",
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "sh.*"}),
    );
    let (files, send) = (Files::new(), sends_to(&["west"]));
    for (written, stored) in [(till(), root.clone()), (root, till())] {
        let (written, stored) = ([written], [stored, send.clone(), namespace("shop")]);
        files.run("check", &written, &stored, &[]).succeeded();
        files
            .run("check", &written, &stored, &["--karmada-patterns"])
            .failed_with(1, "after ClusterOverridePolicy shop-root:");
    }
}

#[test]
fn check_prints_what_one_cluster_gets_and_explain_each_diff() {
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "till", "namespace": "shop"}, "spec": {"clusterIP": "10.0.0.9", "ports": [{"port": 80}]}});
    let both = json!([{"apiVersion": "apps/v1", "kind": "Deployment"}, {"apiVersion": "v1", "kind": "Service"}]);
    let retag =
        json!({"imageOverrider": [{"component": "Tag", "operator": "replace", "value": "4"}]});
    let policies = [
        with(sends_to(&["east", "west"]), "/spec/resourceSelectors", both),
        overrides("retag", &["west"], &retag),
    ];
    let (files, stored) = (Files::new(), [&clusters()[..], &policies].concat());
    let manifests = [till(), service, settings()];
    let printed = |cluster| {
        files
            .run("check", &manifests, &stored, &["-oyaml", "--member-cluster", cluster])
            .succeeded()
    };
    for (cluster, image) in
        [("east", "registry.example/till:3"), ("west", "registry.example/till:4")]
    {
        let [till, service] = &documents(&printed(cluster).stdout)[..] else { panic!("{cluster}") };
        assert_eq!(till["spec"]["template"]["spec"]["containers"][0]["image"], image);
        assert_eq!((&service["kind"], service["spec"].get("clusterIP")), (&json!("Service"), None));
    }
    let nothing = printed("north");
    assert!(nothing.stdout.is_empty() && nothing.stderr.contains("gets none of these objects"));

    let explained = files.run("explain", &manifests[..1], &stored, &[]).succeeded().stdout;
    for part in [
        "  Deployment shop/till in cluster east:\n    no change\n",
        "  Deployment shop/till in cluster west, after OverridePolicy shop/retag:\n",
        "image: registry.example/till:4",
    ] {
        assert!(explained.contains(part), "{explained}");
    }
}
