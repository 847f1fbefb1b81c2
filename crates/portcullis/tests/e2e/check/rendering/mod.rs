//! `--kubevela-render`, with the real `cue`.

mod unjudged;

use serde_json::{Value as Json, json};

use crate::support::case::{Case, items};
use crate::support::*;

pub(crate) const FLAG: &str = "--kubevela-render";

pub(crate) fn definitions() -> Vec<Json> {
    documents(include_str!("definitions.yaml"))
}

pub(crate) fn trusted_registries() -> [Json; 2] {
    let parameters = json!({"registries": ["registry.example"]});
    [
        own("Policy", "registries", &json!({"template": "trusted-registries"})),
        own("Rule", "registries", &json!({"policy": "registries", "parameters": parameters})),
    ]
}

fn object(kind: &str, name: &str, spec: &Json) -> Json {
    let metadata = json!({"name": name, "namespace": "shop"});
    json!({"apiVersion": "core.oam.dev/v1beta1", "kind": kind, "metadata": metadata, "spec": spec})
}

pub(crate) fn application(spec: &Json) -> Json {
    object("Application", "store", spec)
}

/// An Application with the one component `web`.
pub(crate) fn using(type_name: &str, properties: &Json) -> Json {
    application(
        &json!({"components": [{"name": "web", "type": type_name, "properties": properties}]}),
    )
}

pub(crate) fn definition(kind: &str, name: &str, template: &str) -> Json {
    let mut spec = json!({"schematic": {"cue": {"template": template}}});
    if kind == "Component" {
        spec["workload"] = json!({"type": "autodetects.core.oam.dev"});
    }
    object(&format!("{kind}Definition"), name, &spec)
}

/// Each case, with the lines that its sender gets.
pub(crate) fn cases() -> Vec<(Case, Json)> {
    let case = |written: &Json| {
        let mut case = json!({
            "name": written["spec"].to_string(), "object": application(&written["spec"]),
            "inventory": definitions(), "policies": trusted_registries(), "flags": [FLAG],
        });
        if let Some(before) = written.get("before") {
            (case["operation"], case["oldObject"]) = ("UPDATE".into(), application(before));
        }
        (Case(case), written["says"].clone())
    };
    items(&documents(include_str!("applications.yaml"))[0]).iter().map(case).collect()
}

pub(crate) fn lines(violations: &[String], warnings: &[String]) -> Json {
    let warnings = warnings.iter().map(|warning| format!("Warning: {warning}"));
    violations.iter().cloned().chain(warnings).collect()
}

fn render(input: impl AsRef<[u8]>, inventory: &[Json], flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let inventory = write(folder.path(), "inventory.json", stream(inventory));
    check(input, &[&[FLAG, "--inventory", &inventory], flags].concat())
}

fn rendered(application: &Json, inventory: &[Json]) -> Run {
    render(application.to_string(), inventory, &["-o", "yaml", "--rendered"])
}

#[test]
fn an_application_is_judged_by_its_properties_and_by_what_it_deploys() {
    for (case, says) in cases() {
        let mut observed = case.through_check();
        // The report lists those that only warn too.
        observed.violations.retain(|violation| !observed.warnings.contains(violation));
        assert_eq!(lines(&observed.violations, &observed.warnings), says, "{}", case.name());
        assert_eq!(observed.allowed, observed.violations.is_empty());
    }
}

#[test]
fn patches_follow_their_comments_and_replace_only_defaults() {
    for case in items(&documents(include_str!("patches.yaml"))[0]) {
        let base = case["base"].as_str().unwrap();
        let base = format!(
            "output: {{apiVersion: \"shop.example/v1\", kind: \"Till\", spec: {{{base}}}}}"
        );
        let (mut inventory, mut traits) =
            (vec![definition("Component", "base", &base)], Vec::new());
        for (at, patch) in items(&case["patches"]).iter().enumerate() {
            inventory.push(definition("Trait", &format!("t{at}"), patch.as_str().unwrap()));
            traits.push(json!({"type": format!("t{at}")}));
        }
        let spec = json!({"components": [{"name": "web", "type": "base", "traits": traits}]});
        let run = rendered(&application(&spec), &inventory);
        match case["said"].as_str() {
            Some(said) => assert!(
                run.stderr.contains(said) && !run.stdout.contains("Till"),
                "{case}: {}",
                run.stderr
            ),
            None => {
                assert_eq!(documents(&run.succeeded().stdout)[0]["spec"], case["result"], "{case}")
            }
        }
    }
}

#[test]
fn objects_get_kubevelas_labels_and_values_stay_data() {
    let hostile = "\\(parameter.image)\"} \u{feff}\n@embed(file=x) //";
    let properties =
        json!({"image": "web", "ports": [{"number": 80.0}], "env": {"b": hostile, "_a\"": "#x"}});
    let mut application = using("server", &properties);
    application["metadata"]["labels"] = json!({"team": "tills", "private": "yes"});
    application["metadata"]["annotations"] =
        json!({"filter.oam.dev/label-keys": "private", "note": "hello"});
    let objects = documents(&rendered(&application, &definitions()).succeeded().stdout);
    let env = json!([{"name": "_a\"", "value": "#x"}, {"name": "b", "value": hostile}]);
    assert_eq!(objects[0]["spec"]["template"]["spec"]["containers"][0]["env"], env);
    let labels = json!({
        "app.oam.dev/appRevision": "store-v1", "app.oam.dev/component": "web", "app.oam.dev/name": "store",
        "app.oam.dev/namespace": "shop", "app.oam.dev/resourceType": "WORKLOAD", "team": "tills",
        "workload.oam.dev/type": "server",
    });
    let metadata = json!({"name": "web", "namespace": "shop", "labels": labels, "annotations": {"note": "hello"}});
    assert_eq!(objects[0]["metadata"], metadata);
    assert_eq!(objects[1]["spec"]["ports"][0]["name"], "p80");
    assert_eq!(objects[1]["metadata"]["labels"]["trait.oam.dev/type"], "AuxiliaryWorkload");
}

#[test]
fn a_template_gets_nothing_from_its_surroundings() {
    let template = "@extern(embed)\n@if(never)\npackage main\n\
        output: {apiVersion: \"shop.example/v1\", kind: \"Till\", spec: {\n\
        file: *\"none\" | _ @embed(file=\"etc/passwd\", type=text)\n\
        user: *\"none\" | string @tag(user,var=username)\n}}";
    let run = rendered(&using("nosy", &json!({})), &[definition("Component", "nosy", template)]);
    assert_eq!(
        documents(&run.succeeded().stdout)[0]["spec"],
        json!({"file": "none", "user": "none"})
    );
}

#[test]
fn a_violation_points_at_the_line_of_its_property_or_of_its_template() {
    let folder = tempfile::tempdir().unwrap();
    let rule = write(folder.path(), "rule.json", stream(&trusted_registries()));
    let head = "apiVersion: core.oam.dev/v1beta1\nmetadata: {name: store, namespace: shop}\n";
    let application = "kind: Application\nspec:\n  components:\n  - name: web\n    type: server\n    \
        properties:\n      copies: 2\n      image: evil.example/web\n";
    render(format!("{head}{application}"), &definitions(), &["-p", &rule]).failed_with(1, ":10:14");
    let definition = "kind: TraitDefinition\nspec:\n  schematic:\n    cue:\n      template: |\n        \
        patch: metadata: name: context.name\n        patch: spec: replicas: 1 & 2\n";
    render(format!("{head}{definition}"), &[], &[])
        .failed_with(1, ":9:9")
        .failed_with(1, "line 2: patch.spec.replicas: conflicting values");
    check(format!("{head}{definition}"), &[]).succeeded();
}

#[test]
fn an_exception_excuses_what_is_not_rendered_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let spec = json!({"rules": [{"name": "kubevela-unrendered"}], "match": {"namespaces": ["shop"]}, "reason": "Reviewed."});
    let policies =
        stream(&trusted_registries()) + &own("Exception", "downloads", &spec).to_string();
    let flags = ["-p", &write(folder.path(), "policies.json", policies)];
    let mut application = using("download", &json!({"url": "https://shop.example"}));
    render(application.to_string(), &definitions(), &flags).succeeded();
    let unjudged = render(application.to_string(), &definitions(), &[]).succeeded();
    assert!(unjudged.stdout.contains("component web is not rendered"), "{}", unjudged.stdout);
    let other = json!({"name": "db", "type": "server", "properties": {"image": "evil.example/db"}});
    application["spec"]["components"].as_array_mut().unwrap().push(other);
    render(application.to_string(), &definitions(), &flags).failed_with(1, "evil.example/db");
}

#[test]
fn nothing_starts_without_the_program() {
    let folder = tempfile::tempdir().unwrap();
    let data = folder.path().join("data").display().to_string();
    for command in [&["check", "-"][..], &["serve", "--data-dir", &data]] {
        run(portcullis().args(command).arg(FLAG).env("PATH", folder.path()), "")
            .failed_with(2, "--kubevela-render needs the program cue, but there is no cue in PATH");
    }
    let other = env!("CARGO_BIN_EXE_portcullis");
    run(portcullis().args(["check", "-", FLAG]).env("PORTCULLIS_CUE", other), "")
        .failed_with(2, "is not cue");
}
