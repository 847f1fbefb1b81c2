//! Our own policy resources, managed with kubectl.

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::control_plane::{Answer, ControlPlane, crd, path};
use super::installation::*;
use crate::support::*;

fn inline(name: &str, expression: &str) -> Json {
    let validation = json!({"expression": expression, "message": "not that name"});
    own("Policy", name, &json!({"source": {"cel": {"validations": [validation]}}}))
}

fn rule(name: &str, kinds: &[&str], action: &str) -> Json {
    own("Rule", name, &json!({"policy": "names", "action": action, "match": {"kinds": kinds}}))
}

#[track_caller]
fn assert_invalid(answer: &Answer, reason: &str) {
    let message = answer.body["message"].as_str().unwrap_or("");
    assert!(answer.status == 422 && message.contains(reason), "{answer:?}");
}

#[test]
fn a_policy_lives_from_submission_to_deletion() {
    let cluster = Installation::new();
    let [replica] = cluster.replicas(&[]);
    let is_refused =
        || cluster.dry_run(&in_shop("ConfigMap", "bad")).denial().contains("not that name");
    let enable = |object: &Json, is_on: bool| {
        cluster.patch(&path(object), &json!({"spec": {"enabled": is_on}})).ok();
    };
    let (policy, maps) =
        (inline("names", "object.metadata.name != 'bad'"), rule("maps", &["ConfigMap"], "deny"));

    let faulty = inline("names", "true &&\n  objct.metadata.name != 'bad'");
    let said = cluster.apply(&faulty).failed_with(1, "cel.validations[0].expression: ");
    assert!(said.stderr.contains("line 2, column 3"), "{}", said.stderr);
    let mut slip = inline("names", "!has(object.spec.hostNetwrok)");
    slip["spec"]["match"] = json!({"kinds": ["Pod"]});
    let answer = cluster.dry_run(&slip);
    assert!(answer.is_ok() && answer.warnings.concat().contains("\"hostNetwork\"?"), "{answer:?}");
    let said = cluster.apply(&maps).succeeded();
    assert!(said.stderr.contains("Warning: [policy-check] spec.policy: "), "{}", said.stderr);
    cluster.wait_for_state(&maps, "Unresolved");
    assert!(replica.probe("/readyz").1.contains("Rule maps is Unresolved: see spec.policy"));

    cluster.apply(&policy).succeeded();
    cluster
        .kubectl(&["wait", "--for=condition=Ready", "rules.portcullis.dev/maps"], "")
        .succeeded();
    eventually("it is enforced", is_refused);
    cluster.dry_run(&in_shop("ConfigMap", "good")).ok();
    for (switched, state) in [(&maps, "Disabled"), (&policy, "Suspended")] {
        enable(switched, false);
        cluster.wait_for_state(&maps, state);
        assert!(!is_refused());
        enable(switched, true);
        eventually("it is enforced again", is_refused);
    }

    let scope =
        json!({"rules": [{"name": "maps"}], "match": {"namespaces": ["shop"]}, "reason": "moving"});
    let exception = own("Exception", "shop", &scope);
    cluster.apply(&exception).succeeded();
    eventually("the exception counts", || !is_refused());
    cluster.patch(&path(&exception), &json!({"spec": {"expiresAt": "2020-01-01T00:00:00Z"}})).ok();
    cluster.wait_for_state(&exception, "Expired");
    assert!(is_refused());

    // One that gets in while nobody checks leaves its last good version in force, and can be let go.
    cluster.patch(&path(&policy), &json!({"metadata": {"finalizers": ["shop.example/hold"]}})).ok();
    cluster.proxy.remove(&replica.address);
    cluster.proxy.hang_up();
    cluster.patch(&path(&policy), &json!({"spec": faulty["spec"]})).ok();
    cluster.proxy.add(&replica.address);
    cluster.wait_for_state(&policy, "Stale");
    assert!(is_refused());
    cluster.delete(&path(&policy)).ok();
    cluster.patch(&path(&policy), &json!({"metadata": {"finalizers": null}})).ok();
    cluster.wait_for_state(&maps, "Unresolved");
    assert!(is_refused());
    cluster.dry_run(&in_shop("ConfigMap", "good")).ok();
    enable(&maps, false);
    eventually("it is no longer registered", || {
        !cluster.get(VALIDATING).ok().to_string().contains("configmaps")
    });
    assert!(!is_refused());

    // A replica that may not read the policies does not take them for none.
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis";
    let mut rules = cluster.get(role).ok()["rules"].take();
    rules.as_array_mut().unwrap().retain(|rule| rule["apiGroups"][0] != "portcullis.dev");
    cluster.patch(role, &json!({"rules": rules})).ok();
    let blind = cluster.launch(&[]);
    eventually("it says why it waits", || {
        blind.probe("/readyz").1.contains("may not read rules.portcullis.dev")
    });
    assert_eq!(blind.probe("/readyz").0, 503);

    let said = cluster.portcullis(&["uninstall"]).succeeded().stdout;
    assert!(said.contains("Policies and their CRDs are kept"), "{said}");
    cluster.get(&path(&maps)).ok();
    cluster.portcullis(&["uninstall", "--delete-policies"]).succeeded();
    eventually("they are gone", || {
        !cluster
            .kubectl(&["get", "crd", "-o", "name"], "")
            .succeeded()
            .stdout
            .contains("portcullis")
    });
}

#[test]
fn a_submission_is_checked_with_what_was_applied_just_before_it() {
    let cluster = Installation::new();
    let [_replica] = cluster.replicas(&[]);
    let policy = |name: &str, template| own("Policy", name, &json!({"template": template}));
    let bound = |name: &str, parameters: Json| {
        own("Rule", name, &json!({"policy": name, "parameters": parameters}))
    };
    eventually("submissions are checked", || {
        !cluster.dry_run(&bound("early", json!({}))).warnings.is_empty()
    });
    for name in (0..5).map(|number| format!("ports-{number}")) {
        cluster.create(&policy(&name, "host-ports")).ok();
        assert_invalid(&cluster.dry_run(&bound(&name, json!({"allowed": 1}))), "must be a list");
        let answer = cluster.create(&bound(&name, json!({"allowed": [1]})));
        assert!(answer.is_ok() && answer.warnings.is_empty(), "{answer:?}");
    }

    // A slip in a policy must not switch its rule off. One that breaks it leaves the gate shut.
    let edit = |template| {
        cluster.patch(&path(&policy("ports-0", "")), &json!({"spec": {"template": template}}))
    };
    assert_invalid(&edit("host-port"), "the Rule \"ports-0\" would no longer be enforced");
    let answer = edit("external-ips");
    assert!(answer.warnings.concat().contains("breaks the Rule \"ports-0\""), "{answer:?}");
    let mut service = in_shop("Service", "web");
    service["spec"] = json!({"ports": [{"port": 80}]});
    eventually("the rule fails", || {
        cluster.dry_run(&service).denial().contains("its parameters have faults")
    });
    let mended = bound("ports-0", json!({"allowed": []}));
    cluster.patch(&path(&mended), &json!({"spec": mended["spec"]})).ok();
    eventually("it works again", || cluster.dry_run(&service).is_ok());
}

#[test]
fn wildcards_cost_one_call_and_lock_nobody_out() {
    let cluster = Installation::in_empty(ControlPlane::start(), &["--gatekeeper"]);
    cluster.create_namespace("shop");
    let replica = cluster.replica(&["--gatekeeper", "--no-default-exemptions"]);
    let mut all = rule("all", &["*"], "deny");
    all["spec"]["match"]["subresources"] = json!(["*"]);
    all["spec"]["match"]["operations"] = json!(["CREATE", "UPDATE", "DELETE"]);
    let set = json!({"apiVersion": "syncset.gatekeeper.sh/v1alpha1", "kind": "SyncSet", "metadata": {"name": "bad"}, "spec": {}});
    let policy =
        inline("names", "request.name != 'bad' && !request.name.startsWith('portcullis-')");
    for object in [&set, &policy, &rule("advice", &["ConfigMap", "Event"], "warn"), &all] {
        cluster.apply(object).succeeded();
    }
    let ask = |kind, name| cluster.dry_run(&in_shop(kind, name));
    eventually("the wildcard is enforced", || ask("Secret", "bad").denial().contains("[all]"));

    let calls =
        || replica.metric("portcullis_reviews_total{stage=\"validate\",verdict=\"denied\"}");
    let before = calls();
    let answer = ask("ConfigMap", "bad");
    answer.assert_denied("[all]");
    assert_eq!((calls() - before, answer.warnings.len()), (1.0, 1), "{answer:?}");

    let lease = |name| json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": name, "namespace": "shop"}});
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "bad"}});
    let mut event = in_shop("Event", "bad");
    event["involvedObject"] = json!({"namespace": "shop"});
    let answer = cluster.dry_run(&event);
    assert!(answer.is_ok() && answer.warnings[0].contains("[advice]"), "{answer:?}");
    assert_eq!(replica.ask(&cluster.secret_path(), &review(&lease("bad")))["allowed"], true);

    // A kind that comes later is covered, and so are its subresources.
    let mut tills = crd(["shop.example/v1", "Till", "tills", "Cluster"]);
    tills["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    cluster.create(&tills).ok();
    cluster.wait_until_served("shop.example/v1", "tills");
    let till =
        |name| json!({"apiVersion": "shop.example/v1", "kind": "Till", "metadata": {"name": name}});
    cluster.dry_run(&till("bad")).assert_denied("[all]");
    let status = path(&cluster.create(&till("good")).ok()) + "/status";

    // A rule that names leases gets them, but never ours.
    cluster.apply(&rule("leases", &["Lease"], "deny")).succeeded();
    eventually("leases are judged", || {
        cluster.dry_run(&lease("bad")).denial().contains("[leases]")
    });
    assert!(!cluster.dry_run(&lease("bad")).denial().contains("[all]"));

    drop(replica);
    assert_eq!(ask("Secret", "good").status, 500);
    assert_eq!(cluster.patch(&status, &json!({"status": {"open": true}})).status, 500);
    assert_eq!(cluster.dry_run(&lease("good")).status, 500);
    cluster.dry_run(&event).ok();
    cluster.dry_run(&node).ok();
    let question = json!({"spec": {"user": "clerk", "resourceAttributes": {"verb": "get", "resource": "pods"}}});
    cluster
        .send(
            "admin",
            Method::POST,
            "/apis/authorization.k8s.io/v1/subjectaccessreviews",
            &question,
        )
        .ok();
    let leader =
        "/apis/coordination.k8s.io/v1/namespaces/portcullis-system/leases/portcullis-leader";
    cluster.patch(leader, &json!({"spec": {"holderIdentity": null}})).ok();
    cluster.patch(&path(&all), &json!({"spec": {"enabled": false}})).ok();
    for object in [&set, &all, &policy] {
        cluster.delete(&path(object)).ok();
    }
    let _successor = cluster.replica(&["--gatekeeper", "--no-default-exemptions"]);
    eventually("the wildcard is gone", || {
        !cluster.get(VALIDATING).ok().to_string().contains("*/*")
    });
}

#[test]
fn an_installation_of_the_first_release_is_upgraded_in_place() {
    let cluster = Installation::new();
    // What that release did not have.
    let ours = "--selector=app.kubernetes.io/name=portcullis";
    cluster.kubectl(&["delete", "crd", ours], "").succeeded();
    cluster
        .kubectl(&["delete", "clusterrole,clusterrolebinding", "portcullis-reader"], "")
        .succeeded();
    cluster.delete(LEDGER).ok();
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis";
    let mut rules = cluster.get(role).ok()["rules"].take();
    let is_for_guards = |rule: &Json| {
        let words = ["karmada.io", "oam.dev", "namespaces", "webhookconfigurations"];
        words.iter().any(|word| rule.to_string().contains(word))
    };
    rules.as_array_mut().unwrap().retain(is_for_guards);
    cluster.patch(role, &json!({"rules": rules})).ok();

    // The new image alone guards as before.
    let [replica] = cluster.replicas(&["--gatekeeper"]);
    cluster.create(&customization("a", "Till", &["retention"])).ok();
    let (keyring, foreign) = (
        cluster.get(KEYRING).ok(),
        crd(["config.gatekeeper.sh/v1alpha1", "Config", "configs", "Namespaced"]),
    );
    let foreign = cluster.create(&foreign).ok();

    let said =
        cluster.portcullis(&["install", "--gatekeeper", "--webhook-url", &cluster.proxy.url()]);
    assert!(said.succeeded().stdout.contains("configs.config.gatekeeper.sh left in place"));
    cluster.wait_until_served("portcullis.dev/v1alpha1", "rules");
    cluster.apply(&inline("names", "object.metadata.name != 'bad'")).succeeded();
    cluster.apply(&rule("maps", &["ConfigMap"], "deny")).succeeded();
    eventually("it is enforced", || {
        cluster.dry_run(&in_shop("ConfigMap", "bad")).denial().contains("[maps]")
    });
    eventually("all is in order", || replica.probe("/readyz") == (200, "ok\n".into()));
    assert_eq!(cluster.get(KEYRING).ok()["data"]["ca.crt"], keyring["data"]["ca.crt"]);

    cluster.portcullis(&["uninstall", "--delete-policies"]).succeeded();
    assert_eq!(cluster.get(&path(&foreign)).ok()["metadata"]["deletionTimestamp"], Json::Null);
}
