//! What KubeVela would deploy unseen is denied.

use serde_json::{Value as Json, json};

use super::{application, definition, definitions, object, render, trusted_registries, using};
use crate::support::*;

/// `others` are definitions and Exceptions. With `old`, it is an update.
fn judge(application: &Json, old: Option<&Json>, others: &[Json], flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let (mut policies, mut inventory): (Vec<_>, Vec<_>) =
        others.iter().cloned().partition(|it| it["kind"] == "Exception");
    policies.extend(trusted_registries());
    inventory.extend(definitions());
    let policies = write(folder.path(), "policies.json", stream(&policies));
    let old = old.map(|old| write(folder.path(), "old.json", old.to_string()));
    let mut flags = [flags, &["-p", policies.as_str()]].concat();
    flags.extend(old.iter().flat_map(|old| ["--operation", "UPDATE", "--old", old.as_str()]));
    render(application.to_string(), &inventory, &flags)
}

fn trusted() -> Json {
    using("server", &json!({"image": "registry.example/web"}))
}

fn annotated(application: &Json, key: &str) -> Json {
    let mut application = application.clone();
    application["metadata"]["annotations"] = json!({key: "true"});
    application
}

fn pod(image: &str) -> Json {
    json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "main", "image": image}]}})
}

fn revision(version: &str, template: &str) -> Json {
    let held = definition("Component", "pod", template);
    let spec = json!({"definitionType": "Component", "componentDefinition": held});
    let mut revision = object("DefinitionRevision", &format!("pod-{version}"), &spec);
    revision["metadata"]["labels"] = json!({"componentdefinition.oam.dev/name": "pod"});
    revision
}

#[test]
fn a_component_whose_properties_are_excused_is_reported_as_not_rendered() {
    let application = using("server", &json!({"image": "evil.example/web", "copies": 12}));
    let spec = json!({"rules": [{"name": "kubevela-properties"}], "match": {"namespaces": ["shop"]}, "reason": "Reviewed."});
    let words = "component web is not rendered: it does not fit its templates";
    judge(&application, None, &[own("Exception", "copies", &spec)], &[]).failed_with(1, words);
    for guard in ["kubevela-properties=warn", "kubevela-properties=off"] {
        judge(&application, None, &[], &["--guard", guard]).failed_with(1, words);
    }
}

#[test]
fn definitions_that_run_without_being_named_are_reported() {
    let mut policy = definition("Policy", "debug", "output: {}");
    policy["spec"]["scope"] = "Application".into();
    let mut application = trusted();
    judge(&application, None, &[policy.clone()], &[]).succeeded();
    application["spec"]["policies"] = json!([{"name": "trace", "type": "debug"}]);
    judge(&application, None, &[policy.clone()], &[])
        .failed_with(1, "policy trace is not rendered: it can change the whole Application");

    policy["spec"]["global"] = true.into();
    let skipping = annotated(&trusted(), "policy.oam.dev/skip-global");
    for namespace in ["shop", "vela-system"] {
        policy["metadata"]["namespace"] = namespace.into();
        judge(&trusted(), None, &[policy.clone()], &[])
            .failed_with(1, "the global PolicyDefinition \"debug\" can change");
    }
    let mut elsewhere = policy.clone();
    elsewhere["metadata"]["namespace"] = "bank".into();
    judge(&trusted(), None, &[elsewhere], &[]).succeeded();
    // One among the manifests counts too.
    render(stream(&[trusted(), policy.clone()]), &definitions(), &[])
        .failed_with(0, "the global PolicyDefinition \"debug\" can change");
    let global = [policy];
    judge(&skipping, None, &global, &[]).succeeded();
    judge(&trusted(), Some(&skipping), &global, &[]).failed_with(1, "the global PolicyDefinition");
    judge(&annotated(&trusted(), "note"), Some(&trusted()), &global, &[]).succeeded();

    application["spec"]["policies"] =
        json!([{"name": "here", "type": "topology", "properties": {"clusters": ["local"]}}]);
    judge(&application, None, &[definition("WorkflowStep", "deploy", "parameter: {}")], &[])
        .failed_with(1, "the namespace has its own WorkflowStepDefinition \"deploy\"");
}

#[test]
fn objects_inside_objects_and_calls_without_an_import_are_reported() {
    let raw = [definition("Component", "raw", "parameter: it: {...}\noutput: parameter.it")];
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [pod("evil.example/web")]});
    let run = json!({"apiVersion": "core.oam.dev/v1alpha1", "kind": "WorkflowRun", "spec": {}});
    for (it, words) in
        [(list, "is a list of objects"), (trusted(), "is an Application"), (run, "is a workflow")]
    {
        judge(&using("raw", &json!({"it": it})), None, &raw, &[])
            .failed_with(1, &format!("not rendered in full: its output {words}"));
    }
    let call = "it: {#do: \"apply\", #provider: \"kube\", $params: parameter}";
    let spec = json!({"components": [], "workflow": {"steps": [{"name": "go", "type": "bare"}]}});
    judge(&application(&spec), None, &[definition("WorkflowStep", "bare", call)], &[])
        .failed_with(1, "step go is not rendered: its `#do` calls a provider");
}

#[test]
fn another_revision_is_judged_as_a_change() {
    let pinned = using("pod@v1", &json!({}));
    let following = annotated(&pinned, "app.oam.dev/autoUpdate");
    let first = revision("v1", &format!("output: {}", pod("registry.example/web")));
    let mut unlisted = first.clone();
    unlisted["metadata"]["labels"] = json!({});
    let evil = revision("v1.1.0", &format!("output: {}", pod("evil.example/web")));
    judge(&pinned, None, &[unlisted.clone(), evil.clone()], &[]).succeeded();
    judge(&following, Some(&pinned), &[unlisted.clone(), evil], &[])
        .failed_with(1, "denied[registries]");
    judge(&following, Some(&pinned), &[unlisted, revision("v1.1.0", "output: string")], &[])
        .failed_with(1, "component web is not rendered");

    let second = revision("v2", &format!("output: {}", pod("registry.example/next")));
    let components = json!([{"name": "web", "type": "pod@v1"}, {"name": "db", "type": "pod@v2"}]);
    judge(&application(&json!({"components": components})), None, &[first, second], &[])
        .failed_with(1, "KubeVela takes one template for both \"pod@v1\" and \"pod@v2\"");
}
