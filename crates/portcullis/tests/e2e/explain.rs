//! `explain`: rules, mutations, and what Karmada would do.

use serde_json::{Value as Json, json};

use crate::support::case::items;
use crate::support::*;

fn explain(objects: &[Json], flags: &[&str]) -> Run {
    run(portcullis().args(["explain", "-"]).args(flags), stream(objects))
}

fn last(objects: &[Json], flags: &[&str]) -> Json {
    items(&explain(objects, &[flags, &["-o", "json"]].concat()).json()["results"])
        .last()
        .unwrap()
        .clone()
}

fn with(mut policy: Json, patch: &Json, selector: &Json) -> Json {
    json_patch::merge(&mut policy, patch);
    json_patch::merge(&mut policy["spec"]["resourceSelectors"][0], selector);
    policy
}

#[test]
fn every_rule_says_whether_it_matched_and_the_first_reason_why_not() {
    let reasons = |flags: &[&str]| {
        let result = last(&[policy("web", "")], flags);
        items(&result["rules"])
            .iter()
            .map(|rule| (rule["rule"].as_str().unwrap(), rule["reason"].clone()))
            .collect::<Json>()
    };
    let all = reasons(&["--guard=kubevela=off"]);
    let some = json!({
        "karmada-interpreter": "kind", "karmada-override": "kind", "karmada-patterns": "disabled",
        "karmada-propagation": null, "karmada-deletion-protection": "operation",
        "karmada-work": "disabled", "kubevela-component": "disabled",
        "pod-security-labels": "kind", "policy-check": "kind",
    });
    for (rule, reason) in some.as_object().unwrap() {
        assert_eq!(all.get(rule), Some(reason), "{rule}");
    }
    assert_eq!(reasons(&["--exempt-namespace=shop"])["karmada-propagation"], "namespace");
    assert_eq!(
        reasons(&["--exempt-namespace=shop", "--operation=DELETE"])["karmada-propagation"],
        "operation"
    );
    let said = explain(&[policy("web", "other")], &[]).failed_with(1, "Rules:").stdout;
    let is_match = |line: &str| line.split_whitespace().eq(["karmada-propagation", "matched"]);
    assert!(said.lines().any(is_match), "{said}");
    assert!(!said.contains("kubevela") && said.contains("rules are for other requests)"), "{said}");
    let said = explain(&[policy("web", "")], &["--guard=karmada-propagation=off"]).stdout;
    assert!(said.contains("karmada-propagation  not matched: it is switched off"), "{said}");
    explain(&[policy("web", "")], &["-o", "sarif"]).failed_with(2, "only text and json");
}

#[test]
fn mutations_are_a_patch_and_a_diff() {
    let objects = [component("c", &deployment_workload())];
    assert_eq!(
        last(&objects, &[])["mutations"],
        json!([{"op": "add", "path": "/spec/workload/type", "value": "deployments.apps"}])
    );
    assert!(
        explain(&objects, &[]).succeeded().stdout.contains("\n    +    type: deployments.apps\n")
    );
}

#[test]
fn the_claim_each_rival_and_the_order_of_overrides() {
    let (none, by_name) = (json!({}), json!({"name": "cart"}));
    let local = |kind: &str| json!({"kind": kind, "metadata": {"namespace": "test-a"}});
    let propagation = |name, selects| cluster_policy("Propagation", name, &[selects]);
    let overrides = |name, selects| cluster_policy("Override", name, &[selects]);
    let mut objects = vec![
        with(
            propagation("web", "test-.*"),
            &json!({"spec": {"dependentOverrides": ["mirror", "missing"]}}),
            &by_name,
        ),
        with(propagation("web-b", ""), &none, &by_name),
        with(
            propagation("labelled", ""),
            &none,
            &json!({"labelSelector": {"matchLabels": {"tier": "gold"}}}),
        ),
        with(propagation("low", ""), &json!({"spec": {"priority": -1}}), &by_name),
        propagation("elsewhere", "other"),
        with(overrides("a-local", ""), &local("OverridePolicy"), &none),
        with(overrides("a-named", ""), &none, &by_name),
        overrides("mirror", "test-.*"),
        cluster_policy("Override", "z-all", &[]),
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "cart", "namespace": "test-a", "labels": {"tier": "gold"}},
            "spec": {"selector": {"matchLabels": {"app": "cart"}}, "template": {
                "metadata": {"labels": {"app": "cart"}}, "spec": {"containers": [{"name": "cart", "image": "cart:1"}]}}}}),
    ];
    let route = |objects: &[Json], flags: &[&str]| last(objects, flags)["karmada"].take();
    let names = |parts: &Json| {
        items(parts)
            .iter()
            .map(|part| part.get("derivedFrom").unwrap_or(&part["name"]).clone())
            .collect::<Json>()
    };

    let routing = route(&objects, &["--karmada-patterns"]);
    assert_eq!(
        (&routing["claimedBy"]["derivedFrom"], &routing["waitsFor"]),
        (&json!("web"), &json!(["missing"]))
    );
    assert_eq!(names(&routing["overrides"]), json!(["mirror", "z-all", "a-named", "a-local"]));
    assert_eq!(names(&routing["rivals"]), json!(["web-b", "labelled", "low"]));
    for (rival, reason) in items(&routing["rivals"]).iter().zip([
        "name sorts later",
        "by labels, and the winner by name",
        "priority -1 is below 0",
    ]) {
        assert!(rival["reason"].as_str().unwrap().contains(reason), "{rival}");
    }

    let dormant = route(&objects, &[]);
    assert_eq!(
        (&dormant["claimedBy"]["name"], items(&dormant["notes"]).len()),
        (&json!("web-b"), 2)
    );

    objects.insert(0, with(propagation("own", ""), &local("PropagationPolicy"), &none));
    assert!(
        explain(&objects, &[])
            .succeeded()
            .stdout
            .contains("claimed by PropagationPolicy own: it selects by kind alone")
    );
    objects.last_mut().unwrap()["metadata"]["annotations"] =
        json!({"clusterpropagationpolicy.karmada.io/name": "low"});
    let sticky = route(&objects, &[]);
    assert_eq!(
        (&sticky["claimedBy"]["name"], &sticky["rivals"][0]["reason"]),
        (&json!("low"), &json!("it ranks higher, but a claim stays"))
    );
    assert_eq!(route(&objects[objects.len() - 1..], &[]), Json::Null);
}
