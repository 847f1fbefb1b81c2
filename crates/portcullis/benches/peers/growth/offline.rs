//! `check` and `test`.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::{Case, timed};
use crate::support::{namespace, own, stream, write};

pub(super) const CASES: &[Case] = &[
    Case { name: "test-one-folder", from: 10, cpu: |at, size| cases(at, size, false) },
    Case { name: "test-many-folders", from: 100, cpu: |at, size| cases(at, size, true) },
    Case { name: "check-patterns", from: 100, cpu: patterns },
    Case { name: "check-propagation-by-name", from: 300, cpu: propagation_by_name },
    Case { name: "check-propagation-ties", from: 300, cpu: propagation_ties },
    Case { name: "check-overrides", from: 100, cpu: overrides },
    Case { name: "check-crds", from: 300, cpu: crds },
    Case { name: "check-kustomizations", from: 100, cpu: kustomizations },
    Case { name: "check-teams", from: 200, cpu: teams },
    Case { name: "check-baseline", from: 300, cpu: baseline },
];

const MOVING_TAG: &str = "latest";

/// The CPU time of a command, whose output has to end with `summary` and have `words` this often.
fn measure(folder: &Path, line: &str, summary: &str, (words, count): (&str, usize)) -> f64 {
    let (run, cpu) = timed(folder, &Vec::from_iter(line.split(' ')));
    let said = run.stderr + &run.stdout;
    let last = said.lines().last().unwrap();
    assert!(last.starts_with(summary), "{line}: wanted {summary}, but got {last}");
    assert_eq!(said.matches(words).count(), count, "{line}: {words}");
    cpu
}

fn write_all(folder: &Path, name: &str, objects: impl IntoIterator<Item = Json>) {
    write(folder, name, stream(&Vec::from_iter(objects)));
}

/// Writes `rules.json`, which refuses a moving tag.
fn write_rules(folder: &Path) {
    let policy = own("Policy", "tags", &json!({"template": "image-tags"}));
    write_all(folder, "rules.json", [policy, own("Rule", "tags", &json!({"policy": "tags"}))]);
}

fn deployment(namespace: &str, name: &str, tag: &str) -> Json {
    let labels = json!({"app": name, "stage": "live"});
    let pod =
        json!({"containers": [{"name": "web", "image": format!("registry.example/web:{tag}")}]});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    })
}

/// One of Karmada's policies, for the Deployments that `selector` narrows down.
fn karmada(kind: &str, name: &str, mut selector: Json, mut spec: Json) -> Json {
    (selector["apiVersion"], selector["kind"]) = ("apps/v1".into(), "Deployment".into());
    spec["resourceSelectors"] = json!([selector]);
    let namespace = (!kind.starts_with("Cluster")).then_some("shop");
    json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

fn placed() -> Json {
    json!({"placement": {"clusterAffinity": {"clusterNames": ["east", "west"]}}})
}

fn crd(number: usize) -> Json {
    let group = format!("team-{number}.example");
    let schema = json!({"type": "object", "properties": {"size": {"type": "integer"}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("geese.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": "Goose", "plural": "geese"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

/// Each policy has a case that it refuses and one that it allows, beside it or in a folder of their own.
fn cases(folder: &Path, size: usize, has_folders: bool) -> f64 {
    for name in (0..size).map(|number| format!("team-{number}")) {
        let policy = own("Policy", &name, &json!({"template": "image-tags"}));
        let rule = own("Rule", &name, &json!({"policy": name, "match": {"namespaces": [name]}}));
        write_all(folder, &format!("{name}.json"), [policy, rule]);
        let (file, policies) = if has_folders { ("/cases", "..") } else { ("-cases", ".") };
        let case = |tag| {
            let (object, expect) = (deployment(&name, "web", tag), json!({"allowed": tag == "1"}));
            json!({"name": tag, "flags": ["-p", policies], "object": object, "expect": expect})
        };
        write_all(folder, &format!("{name}{file}.json"), ["1", MOVING_TAG].map(case));
    }
    measure(folder, "test .", &format!("{} passed, 0 failed", 2 * size), ("could not run", 0))
}

fn patterns(folder: &Path, size: usize) -> f64 {
    let source = |number| {
        let selector = json!({"namespace": "team-.*", "name": format!("web-{number}")});
        karmada("ClusterPropagationPolicy", &format!("web-{number}"), selector, placed())
    };
    let namespaces = (0..size).map(|number| namespace(&format!("team-{number}")));
    write_all(folder, "all.json", (0..20).map(source).chain(namespaces));
    let summary = format!("{} allowed, 0 denied", 20 + size);
    // Both the source and the Namespace tell of each derived policy.
    let created = (" creates ClusterPropagationPolicy ", 2 * 20 * size);
    measure(folder, "check all.json --karmada-patterns", &summary, created)
}

fn propagation(folder: &Path, size: usize, selector: impl Fn(usize) -> Json, ties: usize) -> f64 {
    let policy =
        |number| karmada("PropagationPolicy", &format!("web-{number}"), selector(number), placed());
    write_all(folder, "all.json", (0..size).map(policy));
    let summary = format!("{size} allowed");
    measure(folder, "check all.json", &summary, ("can select the same resource", ties))
}

/// The first and the last tie.
fn propagation_by_name(folder: &Path, size: usize) -> f64 {
    propagation(folder, size, |number| json!({"name": format!("web-{}", number % (size - 1))}), 2)
}

/// All tie, and each is told of three others.
fn propagation_ties(folder: &Path, size: usize) -> f64 {
    propagation(folder, size, |_| json!({}), 3 * size)
}

/// Workloads in one namespace, each with its own two policies, under an override for all. One gets a moving tag.
fn overrides(folder: &Path, size: usize) -> f64 {
    let sets = |component, value| {
        let image = json!({"component": component, "operator": "replace", "value": value});
        json!({"overrideRules": [{"targetCluster": {"clusterNames": ["west"]}, "overriders": {"imageOverrider": [image]}}]})
    };
    let mirror =
        karmada("ClusterOverridePolicy", "mirror", json!({}), sets("Registry", "west.example"));
    let application = |number| {
        let (name, tag) = (format!("web-{number}"), if number == 0 { MOVING_TAG } else { "2" });
        let by_labels = json!({"labelSelector": {"matchLabels": {"app": name, "stage": "live"}}});
        [
            deployment("shop", &name, "1"),
            karmada("PropagationPolicy", &name, by_labels, placed()),
            karmada("OverridePolicy", &name, json!({"name": name}), sets("Tag", tag)),
        ]
    };
    write_rules(folder);
    write_all(folder, "stored.json", [mirror]);
    write_all(folder, "all.json", (0..size).flat_map(application));
    let line = "check all.json -p rules.json --inventory stored.json";
    measure(folder, line, &format!("{} allowed, 3 denied", 3 * size - 3), ("[tags]", 3))
}

/// Each CRD has an object, and one of those breaks its schema.
fn crds(folder: &Path, size: usize) -> f64 {
    let goose = |number| {
        let size = if number == 0 { json!("large") } else { json!(1) };
        json!({"apiVersion": format!("team-{number}.example/v1"), "kind": "Goose", "metadata": {"name": "grey"}, "size": size})
    };
    write_all(folder, "crds.json", (0..size).map(crd));
    write_all(folder, "all.json", (0..size).map(goose));
    let line = "check all.json --inventory crds.json";
    measure(folder, line, &format!("{} allowed", size - 1), (", 1 denied", 1))
}

/// Each has a Namespace and a CRD, which all the others see. An older checkout has the same.
fn kustomizations(folder: &Path, size: usize) -> f64 {
    write_rules(folder);
    for (checkout, number) in
        ["new", "old"].into_iter().flat_map(|it| (0..size).map(move |n| (it, n)))
    {
        let name = format!("team-{number}");
        let tag = if (checkout, number) == ("new", 0) { MOVING_TAG } else { "1" };
        let objects = [namespace(&name), crd(number), deployment(&name, "web", tag)];
        write_all(folder, &format!("{checkout}/{name}/all.json"), objects);
        write(folder, &format!("{checkout}/{name}/kustomization.yaml"), "resources: [all.json]\n");
    }
    let line = "check new --old old -p rules.json";
    measure(folder, line, &format!("{} allowed", 3 * size - 1), ("[tags]", 1))
}

/// Each Namespace has a NamespaceRule, and a workload that it refuses.
fn teams(folder: &Path, size: usize) -> f64 {
    let names = || (0..size).map(|number| format!("team-{number}"));
    let rule = |name: String| {
        let mut rule = own("NamespaceRule", "tags", &json!({"policy": "tags"}));
        rule["metadata"]["namespace"] = name.into();
        rule
    };
    let policy = own("Policy", "tags", &json!({"template": "image-tags"}));
    write_all(folder, "rules.json", names().map(rule).chain([policy]));
    let objects = |name: String| [namespace(&name), deployment(&name, "web", MOVING_TAG)];
    write_all(folder, "all.json", names().flat_map(objects));
    measure(folder, "check all.json -p rules.json", &format!("{size} allowed"), ("/tags]", size))
}

/// All the violations are in one file. They are written to the baseline, and then accepted.
fn baseline(folder: &Path, size: usize) -> f64 {
    write_rules(folder);
    let workload = |number| deployment("shop", &format!("web-{number}"), MOVING_TAG);
    write_all(folder, "all.json", (0..size).map(workload));
    let summary = format!("{size} allowed, 0 denied, {size} accepted");
    let line = "check all.json -p rules.json --baseline baseline.yaml";
    measure(folder, &format!("{line} --write-baseline"), &summary, ("wrote the baseline", 1))
        + measure(folder, line, &summary, ("obsolete", 0))
}
