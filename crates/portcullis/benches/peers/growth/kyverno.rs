//! Kyverno's policies.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::{Case, timed};
use crate::support::case::items;
use crate::support::{namespace, stream, write};

pub(super) const CASES: &[Case] = &[
    Case { name: "kyverno-policies", from: 300, cpu: policies },
    Case { name: "kyverno-cel-policies", from: 300, cpu: cel_policies },
    Case { name: "kyverno-rules", from: 300, cpu: rules },
    Case { name: "kyverno-apply-one", from: 300, cpu: apply_one },
    Case { name: "kyverno-foreach", from: 500, cpu: elements },
    Case { name: "kyverno-images", from: 300, cpu: images },
    Case { name: "kyverno-suites", from: 30, cpu: suites },
    Case { name: "kyverno-suite-results", from: 300, cpu: results },
    Case { name: "kyverno-triggers", from: 300, cpu: triggers },
    Case { name: "kyverno-generated", from: 300, cpu: generated },
    Case { name: "kyverno-stored-triggers", from: 100, cpu: stored_triggers },
];

fn object(api_version: &str, kind: &str, name: &str, spec: &Json) -> Json {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn cluster_policy(name: &str, rules: &[Json]) -> Json {
    let spec = json!({"validationFailureAction": "Enforce", "rules": rules});
    object("kyverno.io/v1", "ClusterPolicy", name, &spec)
}

fn rule(name: &str, kind: &str, key: &str, body: &Json) -> Json {
    json!({"name": name, "match": {"resources": {"kinds": [kind]}}, key: body})
}

fn refusal(name: &str) -> Json {
    rule(name, "ConfigMap", "validate", &json!({"deny": {}}))
}

fn exception(policy: &str, rule: &str) -> Json {
    let spec = json!({
        "exceptions": [{"policyName": policy, "ruleNames": [rule]}],
        "match": {"any": [{"resources": {"kinds": ["ConfigMap"]}}]},
    });
    object("kyverno.io/v2", "PolicyException", &format!("{policy}-{rule}"), &spec)
}

fn config_map(name: &str) -> Json {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})
}

/// The image of the last container has the tag `latest`.
fn pod(size: usize) -> Json {
    let tag = |n| if n + 1 < size { "1" } else { "latest" };
    let container = |n| json!({"name": format!("c{n}"), "image": format!("app{n}:{}", tag(n))});
    object("v1", "Pod", "web", &json!({"containers": Vec::from_iter((0..size).map(container))}))
}

/// Checks that the results have so many items in one of their lists.
fn check(folder: &Path, policies: &[Json], objects: &[Json], (list, count): (&str, usize)) -> f64 {
    write(folder, "policies.json", stream(policies));
    write(folder, "objects.json", stream(objects));
    let flags =
        ["check", "objects.json", "-ppolicies.json", "-ojson", "--kyverno-exception-namespace=*"];
    let (run, cpu) = timed(folder, &flags);
    let report = run.json();
    let lists = items(&report["results"]).iter().filter_map(|result| result[list].as_array());
    assert_eq!(lists.map(Vec::len).sum::<usize>(), count, "{}", run.stderr);
    cpu
}

/// Each but the first has an exception, here and in the next two.
fn policies(folder: &Path, size: usize) -> f64 {
    let policies = (0..size).map(|n| cluster_policy(&format!("p{n}"), &[refusal("a")]));
    let all = Vec::from_iter(policies.chain((1..size).map(|n| exception(&format!("p{n}"), "a"))));
    check(folder, &all, &[config_map("a")], ("violations", 1))
}

fn cel_policies(folder: &Path, size: usize) -> f64 {
    let of = |kind, n, spec: &Json| object("policies.kyverno.io/v1", kind, &format!("p{n}"), spec);
    let kinds = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
    let policies = (0..size).map(|n| {
        let validations = [json!({"expression": format!("object.metadata.name == 'p{n}'")})];
        let spec =
            json!({"matchConstraints": {"resourceRules": [kinds]}, "validations": validations});
        of("ValidatingPolicy", n, &spec)
    });
    let exceptions = (1..size).map(|n| {
        let policy = json!({"kind": "ValidatingPolicy", "name": format!("p{n}")});
        of("PolicyException", n, &json!({"policyRefs": [policy]}))
    });
    check(
        folder,
        &Vec::from_iter(policies.chain(exceptions)),
        &[config_map("a")],
        ("violations", 1),
    )
}

fn rules(folder: &Path, size: usize) -> f64 {
    let rules = Vec::from_iter((0..size).map(|n| refusal(&format!("r{n}"))));
    let exceptions = (1..size).map(|n| exception("p", &format!("r{n}")));
    let all = Vec::from_iter(exceptions.chain([cluster_policy("p", &rules)]));
    check(folder, &all, &[config_map("a")], ("violations", 1))
}

/// Only the last two rules meet their preconditions.
fn apply_one(folder: &Path, size: usize) -> f64 {
    let mut rules = Vec::from_iter((0..size).map(|n| refusal(&format!("r{n}"))));
    for rule in &mut rules[..size - 2] {
        rule["preconditions"] = json!([{"key": 1, "operator": "Equals", "value": 2}]);
    }
    let mut policy = cluster_policy("p", &rules);
    policy["spec"]["applyRules"] = "One".into();
    check(folder, &[policy], &[config_map("a")], ("violations", 1))
}

fn elements(folder: &Path, size: usize) -> f64 {
    let each = json!({"list": "request.object.spec.containers", "pattern": {"image": "!*:latest"}});
    let policy = cluster_policy("p", &[rule("a", "Pod", "validate", &json!({"foreach": [each]}))]);
    check(folder, &[policy], &[pod(size)], ("violations", 1))
}

/// Without attestors no registry is asked.
fn images(folder: &Path, size: usize) -> f64 {
    let item = json!({"imageReferences": ["*:latest"], "mutateDigest": false});
    let policy = cluster_policy("p", &[rule("a", "Pod", "verifyImages", &json!([item]))]);
    check(folder, &[policy], &[pod(size)], ("violations", 1))
}

/// It gives each Namespace a ConfigMap.
fn generating_policy() -> Json {
    let body = json!({"generateExisting": true, "synchronize": true, "apiVersion": "v1", "kind": "ConfigMap", "name": "a", "namespace": "{{ request.name }}", "data": {"data": {"a": "b"}}});
    cluster_policy("p", &[rule("a", "Namespace", "generate", &body)])
}

fn stored_triggers(_: &Path, size: usize) -> f64 {
    crate::cluster::generation::cpu_to_converge(&generating_policy(), size)
}

fn triggers(folder: &Path, size: usize) -> f64 {
    let namespaces = Vec::from_iter((0..size).map(|n| namespace(&format!("n{n}"))));
    check(folder, &[generating_policy()], &namespaces, ("created", size))
}

fn generated(folder: &Path, size: usize) -> f64 {
    let each = json!({
        "list": "request.object.spec.containers", "apiVersion": "v1", "kind": "ConfigMap",
        "name": "{{ element.name }}", "namespace": "default", "data": {"data": {"a": "b"}},
    });
    let policy = cluster_policy("p", &[rule("a", "Pod", "generate", &json!({"foreach": [each]}))]);
    check(folder, &[policy], &[pod(size)], ("created", size))
}

/// A suite with a result for each of so many objects that a rule patches.
fn write_suite(folder: &Path, size: usize) {
    let patch = json!({"patchStrategicMerge": {"data": {"a": "b"}}});
    let policy = cluster_policy("p", &[rule("a", "ConfigMap", "mutate", &patch)]);
    let names = Vec::from_iter((0..size).map(|n| format!("c{n}")));
    let mut objects = Vec::from_iter(names.iter().map(|name| config_map(name)));
    write(folder, "policy.yaml", policy.to_string());
    write(folder, "objects.yaml", stream(&objects));
    objects.iter_mut().for_each(|object| object["data"] = json!({"a": "b"}));
    write(folder, "patched.yaml", stream(&objects));
    let suite = json!({
        "apiVersion": "cli.kyverno.io/v1alpha1", "kind": "Test", "metadata": {"name": "a"},
        "policies": ["policy.yaml"], "resources": ["objects.yaml"],
        "results": [{"policy": "p", "rule": "a", "resources": names, "patchedResources": "patched.yaml", "result": "pass"}],
    });
    write(folder, "kyverno-test.yaml", suite.to_string());
}

fn test(folder: &Path, count: usize) -> f64 {
    let (run, cpu) = timed(folder, &["test", "."]);
    let run = run.succeeded();
    assert!(run.stdout.contains(&format!("{count} passed")), "{}", run.stdout);
    cpu
}

fn suites(folder: &Path, size: usize) -> f64 {
    for own in (0..size).map(|n| folder.join(format!("s{n}"))) {
        std::fs::create_dir(&own).unwrap();
        write_suite(&own, 1);
    }
    test(folder, size)
}

fn results(folder: &Path, size: usize) -> f64 {
    write_suite(folder, size);
    test(folder, size)
}
