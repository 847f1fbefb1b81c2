//! Policies that were stored with faults, so that no replica has seen a good version.

use super::*;

const FAULTY: &str = r#"
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: signed-yaml}
spec:
  rules:
  - name: a
    match: {any: [{resources: {kinds: ["*"], names: [signed-*]}}]}
    validate: {failureAction: Enforce, manifests: {attestors: []}}
  - name: audits
    match: {any: [{resources: {kinds: [ConfigMap]}}]}
    validate: {deny: {}}
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: slip, namespace: lab}
spec:
  rules:
  - name: a
    match: {any: [{resources: {kinds: [ConfigMap, Namespace], nmes: [a]}}]}
    validate: {failureAction: Enforce, deny: {}}
---
apiVersion: policies.kyverno.io/v1alpha1
kind: ValidatingPolicy
metadata: {name: unclosed}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  matchConditions: [{name: named, expression: "object.metadata.name == 'in-cel'"}]
  validations: [{expression: "has(object.data"}]
"#;

/// For each of those, the namespace and the name of a ConfigMap that it is for.
const MATCHED: [[&str; 2]; 3] = [["shop", "signed-a"], ["lab", "a"], ["shop", "in-cel"]];

fn config_map([namespace, name]: [&str; 2]) -> Json {
    object_of(&json!({"namespace": namespace, "name": name}))
}

pub(super) fn store(plane: &ControlPlane) {
    documents(FAULTY).iter().for_each(|policy| drop(plane.create(policy).ok()));
    let found = plane.portcullis(&["preflight"]).failed_with(1, "").stdout;
    assert_eq!(found.matches("all that it matches would fail").count(), MATCHED.len(), "{found}");
}

pub(super) fn deny_nothing_in_a_shadow(cluster: &Installation) {
    MATCHED.into_iter().for_each(|name| drop(cluster.dry_run(&config_map(name)).ok()));
}

pub(super) fn fail_closed_until_they_are_mended(cluster: &Installation) {
    let policies = documents(FAULTY);
    for (policy, name) in policies.iter().zip(MATCHED) {
        let (kind, title) = (policy["kind"].as_str().unwrap(), &policy["metadata"]["name"]);
        let reason = format!("it has faults; fix that, or delete the {kind} {title}");
        eventually(&reason, || cluster.dry_run(&config_map(name)).denial().contains(&reason));
    }
    let ready = cluster.wait_for_state(&policies[0], "Invalid");
    assert!(ready["message"].to_string().contains("fails by its failure policy"), "{ready}");
    cluster.dry_run(&config_map(["shop", "a"])).ok();
    cluster.patch("/api/v1/namespaces/lab", &json!({"metadata": {"labels": {"a": "b"}}})).ok();
    let mut check = cluster.program(portcullis());
    run(check.args(["check", "-", "--cluster"]), config_map(MATCHED[0]).to_string())
        .failed_with(1, "it has faults; fix that");

    // The first is for its own name too.
    let mend = json!([{"op": "remove", "path": "/spec/rules/0"}]);
    cluster.patch(&path(&policies[0]), &mend).ok();
    policies[1..].iter().for_each(|policy| drop(cluster.delete(&path(policy)).ok()));
    for name in MATCHED {
        eventually("it is admitted", || cluster.dry_run(&config_map(name)).is_ok());
    }
}
