//! Gatekeeper's policies through `check` and `explain`: the flags, and what users are told.

use serde_json::{Value as Json, json};

use crate::support::*;

/// A constraint whose two languages give different messages.
const POLICIES: &str = r#"apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: closed}
spec:
  crd: {spec: {names: {kind: Closed}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    rego: |
      package closed
      violation[{"msg": "Rego says no"}] { true }
    code:
    - engine: K8sNativeValidation
      source: {validations: [{expression: "false", message: CEL says no}]}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Closed
metadata: {name: gate}
spec: {match: {kinds: [{apiGroups: [""], kinds: [ConfigMap]}], excludedNamespaces: [lab]}}
"#;

fn config_map(namespace: &str) -> Json {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": namespace}})
}

fn under(policies: &str, command: &str, objects: &[Json], flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let policies = write(folder.path(), "policies.yaml", policies);
    run(portcullis().args([command, "-", "-p", &policies]).args(flags), stream(objects))
}

#[test]
fn a_violation_names_the_template_and_the_constraint() {
    let result = under(POLICIES, "check", &[config_map("shop")], &["-o", "json"]).json();
    assert_eq!(
        result["results"][0]["violations"],
        json!([{"policy": "Closed", "rule": "gate", "action": "deny", "message": "CEL says no"}])
    );
    under(POLICIES, "explain", &[config_map("lab")], &[])
        .failed_with(0, "it is not for namespace lab");
}

#[test]
fn flags_choose_the_language_and_the_operations() {
    let check = |flags| under(POLICIES, "check", &[config_map("shop")], flags);
    check(&["--gatekeeper-force-rego"]).failed_with(1, "Rego says no");
    check(&["--operation=DELETE"]).succeeded();
    check(&["--operation=DELETE", "--gatekeeper-all-operations"]).failed_with(1, "CEL says no");
}

#[test]
fn a_namespace_cannot_label_itself_out() {
    let mut ignored = namespace("shop");
    ignored["metadata"]["labels"] = json!({"admission.gatekeeper.sh/ignore": "yes"});
    let objects = [ignored, config_map("shop")];
    under(POLICIES, "check", &objects, &[])
        .failed_with(1, "Only exempt namespace can have the admission.gatekeeper.sh/ignore label");
    under(POLICIES, "check", &objects, &["--gatekeeper-allow-ignore-label=sh*"]).succeeded();
    under(POLICIES, "check", &objects, &["--gatekeeper-namespace=shop"]).succeeded();
}

#[test]
fn policies_that_cannot_be_used_stop_the_run_and_point_at_the_line() {
    let check = |policies: &str| {
        under(policies, "check", &[config_map("lab")], &["--gatekeeper-force-rego"])
    };
    check(&POLICIES.replace("{ true }", "{ nowhere }"))
        .failed_with(2, "rego_unsafe_var_error")
        .failed_with(2, "policies.yaml:10:");
    check(POLICIES.split_once("---\n").unwrap().1)
        .failed_with(2, "no ConstraintTemplate defines \"Closed\"");
}

#[test]
fn every_kind_is_synced_unless_a_sync_set_chooses() {
    let policies = POLICIES.replace("{ true }", "{ data.inventory.namespace[_].v1.ConfigMap[_] }");
    let (objects, flags) = ([config_map("lab"), config_map("shop")], ["--gatekeeper-force-rego"]);
    under(&policies, "check", &objects, &flags).failed_with(1, "ConfigMap shop/a: Rego says no");
    let sync_set = "apiVersion: syncset.gatekeeper.sh/v1alpha1\nkind: SyncSet\nmetadata: {name: a}\n\
                    spec: {gvks: [{version: v1, kind: ConfigMap}]}";
    under(&format!("{policies}---\n{sync_set}"), "check", &objects, &flags)
        .failed_with(1, "ConfigMap shop/a: Rego says no");
    under(
        &format!("{policies}---\n{}", sync_set.replace("ConfigMap", "Secret")),
        "check",
        &objects,
        &flags,
    )
    .failed_with(0, "since no SyncSet or Config asks for that");
}

#[test]
fn a_template_sees_a_kind_without_a_crd_however_its_manifest_is_written() {
    let policies = POLICIES.replace("{ true }", "{ data.inventory.namespace[_][_][_].hidden }");
    let folder = tempfile::tempdir().unwrap();
    let policies = write(folder.path(), "policies.yaml", policies);
    let metadata = "metadata: {name: hidden, namespace: shop}";
    for hidden in [
        format!("apiVersion: farm.example/v1\nkind: Goose\n{metadata}"),
        format!(
            "{{apiVersion: farm.example/v1, kind: Goose, {metadata}, spec: {{apiVersion: v1, a: b}}}}"
        ),
        format!("\"\\x61piVersion\": farm.example/v1\nkind: Goose\n{metadata}"),
        format!(
            "apiVersion: v1\nkind: List\nitems:\n- {{apiVersion: farm.example/v1, kind: Goose, {metadata}}}"
        ),
    ] {
        let manifests = format!("{hidden}\n---\n{}", config_map("shop"));
        check(manifests, &["-p", &policies, "--gatekeeper-force-rego"])
            .failed_with(1, "Rego says no");
    }
}
