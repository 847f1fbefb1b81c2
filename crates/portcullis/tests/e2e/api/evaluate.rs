//! `evaluate`: the verdict of `explain`, with drafts and without effects.

use serde_json::json;

use super::client::*;
use super::start;
use crate::support::*;

#[test]
fn it_says_what_explain_says_and_leaves_no_trace() {
    let (policy, mut rule) = registries();
    rule["policy"] = "registries".into();
    let labels = json!({"policy": "labels", "match": {"kinds": ["Pod"]}, "parameters": {"labels": {"team": "a"}}});
    let drafts = [
        own("Policy", "registries", &policy),
        own("Rule", "registries", &rule),
        own("Policy", "labels", &json!({"template": "default-labels"})),
        own("Rule", "labels", &labels),
    ];
    let manifest = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - name: web\n    image: nginx\n";
    let (server, api) = start(&[]);
    let trial =
        json!({"object": manifest, "policy": drafts[0], "rule": drafts[1], "drafts": drafts[2..]});
    let verdict = api.post("evaluate", &trial).ok();
    assert_eq!(verdict["violations"][0]["line"], 7, "{verdict}");
    assert_eq!(verdict["mutations"][0]["value"], json!({"team": "a"}));
    assert_eq!(verdict["withheld"], json!([]));

    let policies = write(server.folder.path(), "drafts.json", stream(&drafts));
    let mut explained =
        run(portcullis().args(["explain", "-", "-o", "json", "-p", &policies]), manifest).json();
    // Here a policy resource is checked as a draft.
    let rules = explained["results"][0]["rules"].as_array_mut().unwrap();
    rules.retain(|rule| rule["rule"] != "policy-check");
    for key in ["allowed", "operation", "violations", "warnings", "object", "mutations", "rules"] {
        assert_eq!(verdict[key], explained["results"][0][key], "{key}");
    }
    assert_eq!(api.post("evaluate", &json!({"object": manifest})).ok()["allowed"], true);
    assert_eq!(
        [api.get("rules").ok()["total"].take(), api.get("decisions").ok()["total"].take()],
        [0, 0]
    );

    for (trial, reason) in [
        (
            json!({"object": manifest, "rule": drafts[1]}),
            "the draft Rule registries: spec.policy: ",
        ),
        (json!({"object": manifest, "rule": namespace("a")}), "is not a policy resource"),
        (json!({"object": manifest, "operation": "UPDATE"}), "no Pod default/web to update"),
        (json!({"object": manifest, "oldObject": namespace("a")}), "must be the same object"),
        (json!({"object": {"kind": "Pod"}}), "object: not a Kubernetes object"),
        (json!({"object": manifest, "as": "ann"}), "as: is unknown"),
    ] {
        api.post("evaluate", &trial).refused(422, reason);
    }
}

#[test]
fn a_draft_meets_the_inventory() {
    let ingress = |name: &str| {
        json!({
            "apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
            "metadata": {"name": name, "namespace": "shop"}, "spec": {"rules": [{"host": "a.example"}]},
        })
    };
    let folder = tempfile::tempdir().unwrap();
    let (_server, api) =
        start(&["--inventory", &write(folder.path(), "all.json", ingress("first").to_string())]);
    let try_out = |name| {
        let policy = own("Policy", "hosts", &json!({"template": "unique-ingress-host"}));
        let rule = own("Rule", "hosts", &json!({"policy": "hosts"}));
        api.post("evaluate", &json!({"object": ingress(name), "policy": policy, "rule": rule})).ok()
    };
    let second = try_out("second");
    assert!(second["violations"].to_string().contains("shop/first"), "{second}");
    let first = try_out("first");
    assert_eq!((&first["operation"], &first["allowed"]), (&json!("UPDATE"), &json!(true)));
}
