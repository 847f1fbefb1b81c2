//! Our own resources, in every language.

use portcullis_native::{API_VERSION, built_in_templates};
use portcullis_schema::Discovery;
use serde_json::{Value as Json, json};

use crate::support::case::items;
use crate::support::*;

const STARTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/policies.yaml");
const MANUAL: &str = include_str!("../../../../docs/guide/policies.md");

const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: team-a}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: evil.example/web:1
        env: [{name: API_TOKEN, value: x}]
      - name: proxy
        image: nginx:latest
        securityContext:
          privileged: true
";

fn own(kind: &str, name: &str, spec: &Json) -> Json {
    json!({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn check_with(policies: &str, input: &str, flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let policies = write(folder.path(), "policies.yaml", policies);
    check(input, &[&["-p", &policies], flags].concat())
}

fn review_of(example: &Json) -> Json {
    let subject = example.get("object").unwrap_or(&example["oldObject"]);
    let (api_version, kind) = (subject["apiVersion"].as_str().unwrap(), &subject["kind"]);
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let (discovery, parent) = (Discovery::kubernetes(), example.get("parentKind").unwrap_or(kind));
    let resource = discovery.resources().find(|known| known.gvk.kind == *parent).unwrap();
    let is_namespaced = resource.scope == portcullis_schema::Scope::Namespaced;
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1",
        "operation": example["operation"].as_str().unwrap_or("CREATE"),
        "kind": {"group": group, "version": version, "kind": kind},
        "resource": {"group": resource.gvk.group, "version": resource.gvk.version, "resource": resource.plural},
        "subResource": example["subresource"].as_str().unwrap_or(""),
        "name": subject["metadata"]["name"],
        "namespace": if is_namespaced { "default" } else { "" },
        "userInfo": {"username": "ada"},
        "object": example["object"],
        "oldObject": example["oldObject"],
    }})
}

/// Whether `found` is `wanted` with more fields, such as defaults.
fn includes(found: &Json, wanted: &Json) -> bool {
    match wanted {
        Json::Object(fields) => fields.iter().all(|(key, value)| includes(&found[key], value)),
        Json::Array(list) => {
            items(found).len() == list.len()
                && items(found).iter().zip(list).all(|(a, b)| includes(a, b))
        }
        _ => found == wanted,
    }
}

/// Only `test` takes mocks.
fn run_mocked_example(policies: &[Json], example: &Json) -> Result<(), String> {
    let (wanted, image) = (items(&example["violations"]), "/spec/containers/0/image");
    let pinned =
        Json::from_iter(example["result"].pointer(image).map(|name| (image, name.clone())));
    let expect = json!({
        "allowed": wanted.is_empty(),
        "violations": wanted.len(),
        "mentions": wanted,
        "fields": pinned,
    });
    let mut case = json!({"policies": policies, "expect": expect});
    ["name", "object", "mocks"].into_iter().for_each(|key| case[key] = example[key].clone());
    let folder = tempfile::tempdir().unwrap();
    let file = write(folder.path(), "case.yaml", case.to_string());
    let run = run(portcullis().args(["test", &file]), "");
    if run.code == 0 { Ok(()) } else { Err(run.stdout + &run.stderr) }
}

fn run_example(template: &str, provider: &str, example: &Json) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let policies = [
        own("Policy", "p", &json!({"template": template, "provider": provider})),
        own("Rule", "r", &json!({"policy": "p", "parameters": example["parameters"]})),
    ];
    if example.get("mocks").is_some() {
        return run_mocked_example(&policies, example);
    }
    let policies = stream(&policies);
    let stored = [&[namespace("default")], items(&example["inventory"])].concat();
    let inventory = write(folder.path(), "inventory.json", stream(&stored));
    let run = check_with(
        &policies,
        &review_of(example).to_string(),
        &["-o", "json", "--inventory", &inventory],
    );
    let failed = || {
        Err(format!("{template} in {provider}: {}: {}{}", example["name"], run.stdout, run.stderr))
    };
    let wanted = items(&example["violations"]);
    if run.code != i32::from(!wanted.is_empty()) {
        return failed();
    }
    let result = &run.json()["results"][0];
    let violations = items(&result["violations"]);
    // A message that does not say how to fix the object is one that could not be worked out.
    let teaches =
        |violation: &Json| !violation["message"].as_str().unwrap().contains("failed expression");
    let is_right = violations.iter().map(|violation| &violation["field"]).eq(wanted)
        && violations.iter().all(teaches)
        && includes(&result["created"], &items(&example["generated"]).into())
        && example.get("result").is_none_or(|object| includes(&result["object"], object));
    if is_right { Ok(()) } else { failed() }
}

#[test]
fn the_examples_of_the_catalogue_hold_for_every_provider() {
    let mut failures = Vec::new();
    for template in built_in_templates() {
        let spec = template.root().get("spec").to_json();
        for provider in spec["implementations"].as_object().unwrap().keys() {
            let applies = |example: &&Json| {
                example.get("providers").is_none_or(|names| items(names).contains(&json!(provider)))
            };
            let examples = items(&spec["examples"]).iter().filter(applies);
            failures
                .extend(examples.filter_map(|e| run_example(template.name(), provider, e).err()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_offending_container_has_its_own_line() {
    let run = check(DEPLOYMENT, &["-p", STARTER, "-o", "json"]).failed_with(1, "trusted registry");
    let said = |v: &Json| json!([v["policy"], v["rule"], v["action"], v["field"], v["line"]]);
    let containers = "spec.template.spec.containers";
    let mut found: Vec<_> =
        items(&run.json()["results"][0]["violations"]).iter().map(said).collect();
    found.sort_by_key(|violation| violation[4].as_u64());
    assert_eq!(
        found,
        [
            json!([
                "trusted-registries",
                "team-registries",
                "deny",
                format!("{containers}[0].image"),
                11
            ]),
            json!(["image-tags", "no-latest", "warn", format!("{containers}[1].image"), 14]),
            json!([
                "privileged-containers",
                "no-privileged-containers",
                "deny",
                format!("{containers}[1].securityContext.privileged"),
                16
            ]),
        ]
    );
}

#[test]
fn the_policies_of_the_manual_do_what_it_says() {
    let blocks = MANUAL.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let mut objects: Vec<_> = blocks.flat_map(documents).collect();
    for name in ["no-inline-secrets", "dns-names", "no-default-account", "who-deletes"] {
        objects.push(own("Rule", name, &json!({"policy": name})));
    }
    let policies = stream(&objects);
    check_with(&policies, DEPLOYMENT, &[])
        .failed_with(1, "use one from registry.example")
        .failed_with(1, "API_TOKEN must come from a Secret")
        .failed_with(1, "name a ServiceAccount of the workload's own");
    let delete = |user| check_with(&policies, DEPLOYMENT, &["--operation", "DELETE", "--as", user]);
    delete("ada").succeeded();
    delete("bob").failed_with(1, "the policy does not allow this");
    let service = |name| {
        let metadata =
            json!({"name": name, "annotations": {"example.com/hostname": "shop.example"}});
        json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 80}]}})
    };
    check_with(&policies, &stream(&[service("a"), service("b")]), &["-o", "json"])
        .failed_with(1, "is already held by Service")
        .failed_with(1, "\"example.com/dns\":\"checked\"");
}

#[test]
fn source_that_does_not_compile_is_refused_at_its_line() {
    for (source, line) in [
        (
            "cel:\n      validations:\n      - expression: |\n          true &&\n          objct.spec",
            10,
        ),
        ("rego:\n      module: |\n        package a\n\n        violation contains x if { y }", 10),
        (
            "casbin:\n      model: |\n        [request_definition]\n        r = sub\n        [nonsense]",
            10,
        ),
    ] {
        let policy = format!(
            "apiVersion: {API_VERSION}\nkind: Policy\nmetadata: {{name: p}}\nspec:\n  source:\n    {source}\n"
        );
        check_with(&policy, DEPLOYMENT, &[]).failed_with(2, &format!("policies.yaml:{line}:"));
    }
}

#[test]
fn a_gate_does_not_run_with_a_rule_that_lacks_its_policy() {
    let rule = stream(&[own("Rule", "r", &json!({"policy": "p"}))]);
    check_with(&rule, DEPLOYMENT, &[]).failed_with(2, "there is no Policy \"p\"");
}

#[test]
fn an_exception_covers_a_guard() {
    let refused = stream(&[policy("a", "elsewhere")]);
    let exception = |namespace| {
        let rules = json!([{"name": "karmada-propagation"}]);
        let spec =
            json!({"rules": rules, "match": {"namespaces": [namespace]}, "reason": "A migration."});
        stream(&[own("Exception", "e", &spec)])
    };
    check_with(&exception("shop"), &refused, &[]).succeeded();
    check_with(&exception("blog"), &refused, &[]).failed_with(1, "karmada-propagation");
}

#[test]
fn parameters_are_held_to_the_rules_and_formats_of_their_schema() {
    let load = |rule: &str, window: &str| {
        let rules = json!([{"rule": rule, "messageExpression": "string(self) + ' is too long'"}]);
        let field =
            json!({"type": "string", "format": "duration", "x-kubernetes-validations": rules});
        let [mut policy, mut rule] = drafts("timed", "true", &json!({"kinds": ["Pod"]}));
        policy["spec"]["parameterSchema"] =
            json!({"type": "object", "properties": {"window": field}});
        rule["spec"]["parameters"] = json!({"window": window});
        let folder = tempfile::tempdir().unwrap();
        let file = write(folder.path(), "policies.json", stream(&[policy, rule]));
        check(namespace("shop").to_string(), &["-p", &file])
    };
    let short = "self < duration('1h')";
    load(short, "5m").succeeded();
    load(short, "2 days").failed_with(2, "spec.parameters.window: 172800s is too long");
    load(short, "soon").failed_with(2, "spec.parameters.window: must have the format duration");
    load("self < 1", "5m").failed_with(2, "x-kubernetes-validations[0].rule: does not compile");
    load("self == oldSelf", "5m").failed_with(2, "cannot use oldSelf");
}
