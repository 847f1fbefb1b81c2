//! Entries of the registration whose match conditions decide what waits for us, held against an API server.

use serde_json::{Value as Json, json};

use super::control_plane::{ControlPlane, crd, path};
use super::installation::{Installation, VALIDATING};
use crate::support::{eventually, own};

/// Kyverno's Policy can name any kind.
fn refusing_odd(namespace: &str, kind: &str) -> Json {
    json!({
        "apiVersion": "kyverno.io/v1", "kind": "Policy", "metadata": {"name": "odd", "namespace": namespace},
        "spec": {"rules": [{
            "name": "a", "match": {"any": [{"resources": {"kinds": [kind], "names": ["odd"]}}]},
            "validate": {"failureAction": "Enforce", "message": "Not that name.", "deny": {}},
        }]},
    })
}

fn exception(name: &str, rule: &str, approver: Option<&str>) -> Json {
    let mut spec = json!({"rules": [{"name": rule}], "match": {"kinds": ["*"]}, "reason": "why"});
    if let Some(approver) = approver {
        spec["approver"] = approver.into();
    }
    own("Exception", name, &spec)
}

#[test]
fn a_wildcard_over_many_kinds_and_a_false_approver_fail_closed() {
    let cluster = Installation::in_empty(ControlPlane::start(), &["--kyverno"]);
    // Long names take as much room as several hundred kinds.
    let group = format!("{}.example/v1", vec!["a".repeat(57); 4].join("."));
    for number in 0..70 {
        let [kind, plural] = [format!("K{number}"), format!("k{number}s")];
        cluster.create(&crd([&group, &kind, &plural, "Namespaced"])).ok();
    }
    cluster.wait_until_served(&group, "k69s");
    let mut server = cluster.replica(&["--kyverno"]);
    for (namespace, kind) in [("shop", "*"), ("bank", "Lease")] {
        cluster.create_namespace(namespace);
        cluster.create(&refusing_odd(namespace, kind)).ok();
        cluster.wait_for_state(&refusing_odd(namespace, kind), "Succeeded");
    }
    let write = |api_version: &str, kind: &str, namespace: &str| {
        let metadata = json!({"name": "odd", "namespace": namespace});
        cluster.dry_run(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}))
    };
    let lease = |namespace: &str| write("coordination.k8s.io/v1", "Lease", namespace);
    eventually("both hold", || !write(&group, "K7", "shop").is_ok() && !lease("bank").is_ok());
    write(&group, "K7", "shop").assert_denied("Not that name.");
    let entries = cluster.get(VALIDATING).ok()["webhooks"].to_string();
    assert!(entries.contains(r#"[[\"shop\"],[\"\","#), "the row lists what is not needed");

    // No exception waives the check.
    cluster.create(&exception("unchecked", "policy-check", None)).ok();
    cluster.wait_for_state(&exception("unchecked", "policy-check", None), "Unresolved");
    let forged = exception("forged", "a", Some("someone"));
    let refusal = cluster.create(&forged).body.to_string();
    assert!(refusal.contains("who makes this change"), "{refusal}");

    cluster.stop(&mut server);
    let fails_at = |answer: Json, entry: &str| {
        let message = answer["message"].as_str().unwrap_or_default();
        assert!(message.contains(&format!("failed calling webhook \"{entry}.")), "{answer}");
    };
    fails_at(write(&group, "K7", "shop").body, "namespace-rules");
    fails_at(lease("bank").body, "namespace-rules");
    write(&group, "K7", "bank").ok();
    lease("shop").ok();

    fails_at(cluster.create(&forged).body, "approver");
    cluster.create(&exception("plain", "a", None)).ok();
    let signed = exception("signed", "a", Some("admin"));
    cluster.create(&signed).ok();
    let by_another =
        |patch: Json| cluster.send("seeder", reqwest::Method::PATCH, &path(&signed), &patch);
    by_another(json!({"metadata": {"labels": {"a": "b"}}, "spec": {"enabled": false}})).ok();
    fails_at(by_another(json!({"spec": {"reason": "another"}})).body, "approver");
    fails_at(by_another(json!({"spec": {"match": {"names": ["a"]}}})).body, "approver");
    cluster.delete(&path(&signed)).ok();
}
