//! Restarts, rotation, outages and settings, while the cluster is in use.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::Engine;
use serde_json::{Value as Json, json};

use super::control_plane::Answer;
use super::installation::*;
use crate::support::case::items;
use crate::support::server::{Server, assert_denied, client_trusting};
use crate::support::*;

/// One in twenty needs a claim.
fn valid_write(cluster: &Installation, n: usize) -> Answer {
    let name = format!("w{n}");
    if n.is_multiple_of(20) {
        cluster.create(&customization(&name, &name, &["retention"]))
    } else {
        cluster.create(&policy(&name, ""))
    }
}

fn reviews(server: &Server) -> f64 {
    server.metric("portcullis_reviews_total")
}

#[test]
fn twenty_restarts_under_load_admit_no_violation() {
    let cluster = Installation::new();
    let listen = format!("--listen=127.0.0.1:{}", free_port());
    let [mut replica] = cluster.replicas(&[&listen]);
    cluster.create(&customization("incumbent", "Till", &["retention"])).ok();
    let violation = |n: usize| {
        let name = format!("v{n}");
        cluster.create(&match n % 3 {
            0 => customization(&name, "Till", &["retention"]),
            1 => component(&name, &json!({"type": "missing.example"})),
            _ => policy(&name, "other"),
        })
    };
    // Requests reach each new process from the moment that it listens, long before it is ready.
    let answers = cluster.under_load(violation, || {
        for _ in 0..20 {
            drop(replica);
            replica = cluster.launch(&[&listen]);
            eventually("it refuses something", || {
                replica.metric("portcullis_violations_total") >= 3.0
            });
        }
    });
    assert!(answers.iter().all(|answer| matches!(answer.status, 403 | 500)), "{answers:#?}");
    assert!(
        answers.iter().any(|answer| answer.status == 500)
            && answers.iter().any(|answer| answer.denial().contains("incumbent"))
    );
    assert_eq!(cluster.customizations_of("Till").len(), 1);
}

#[test]
fn a_forced_rotation_under_load_fails_no_request() {
    let cluster = Installation::new();
    let replicas = cluster.replicas::<2>(&["--rotation-overlap=6s"]);
    let registered = || cluster.get(VALIDATING).ok()["webhooks"][0]["clientConfig"].take();
    let bundle = || {
        String::from_utf8(
            base64::engine::general_purpose::STANDARD
                .decode(registered()["caBundle"].as_str().unwrap())
                .unwrap(),
        )
        .unwrap()
    };
    let expiry =
        |replica: &Server| replica.metric("portcullis_certificate_expiry_timestamp_seconds");
    let (old_authority, old_path, old_expiry) =
        (bundle(), cluster.secret_path(), expiry(&replicas[0]));
    let answers = cluster.under_load(
        |n| valid_write(&cluster, n),
        || {
            cluster
                .patch(
                    KEYRING,
                    &json!({"metadata": {"annotations": {"portcullis.dev/rotate": "now"}}}),
                )
                .ok();
            eventually("the old authority is gone everywhere", || {
                !bundle().contains(&old_authority)
                    && replicas.iter().all(|replica| replica.authority() == bundle())
            });
            let before = reviews(&replicas[0]) + reviews(&replicas[1]);
            eventually("more requests come", || {
                reviews(&replicas[0]) + reviews(&replicas[1]) > before + 20.0
            });
        },
    );
    assert_none_failed(&answers);
    for replica in &replicas {
        assert!(expiry(replica) > old_expiry);
        assert_eq!(replica.metric("portcullis_requests_total{http=\"2\"}"), 0.0);
        assert_eq!(replica.post(&old_path).body("{}").send().unwrap().status(), 403);
    }
    assert_eq!(cluster.get(KEYRING).ok()["metadata"]["annotations"], Json::Null);
}

#[test]
fn a_rolling_upgrade_under_load_fails_no_request_and_the_releases_do_not_fight() {
    let cluster = Installation::new();
    let old = cluster.replicas::<2>(&["--shutdown-delay=2s"]);
    let is_new =
        || !cluster.get(VALIDATING).ok()["webhooks"].to_string().contains("componentdefinitions");
    let (has_changed, mut new) = (AtomicBool::new(false), Vec::new());
    let answers = cluster.under_load(
        |n| {
            let (was_new, is_new) = (has_changed.load(Ordering::SeqCst), is_new());
            assert!(is_new || !was_new, "the old release has registered again");
            has_changed.fetch_or(is_new, Ordering::SeqCst);
            valid_write(&cluster, n)
        },
        || {
            for mut leaving in old {
                new.push(cluster.replica(&["--guard=kubevela=off"]));
                cluster.stop(&mut leaving);
            }
            eventually("the new release registers", is_new);
        },
    );
    assert_none_failed(&answers);
    assert_eq!(new.iter().map(|replica| replica.metric("portcullis_leader")).sum::<f64>(), 1.0);
}

#[test]
fn it_answers_from_its_cache_while_the_api_server_is_away() {
    let mut cluster = Installation::new();
    let [replica] = cluster.replicas(&[]);
    let definition = json!({
        "apiVersion": "core.oam.dev/v1beta1", "kind": "WorkloadDefinition",
        "metadata": {"name": "deployments.apps", "namespace": "shop"},
    });
    cluster.create(&definition).ok();
    cluster.create(&customization("incumbent", "Till", &["retention"])).ok();
    eventually("the write is seen", || cluster.reservations().is_empty());
    let path = cluster.secret_path();
    let ask = |object: &Json| replica.ask(&path, &review(object));

    cluster.plane.kill_api_server();
    eventually("the outage is noticed", || {
        replica.probe("/readyz").1.contains("may be out of date")
    });
    assert_eq!(replica.probe("/readyz").0, 200);
    assert_eq!(ask(&component("second", &deployment_workload()))["allowed"], true);
    assert_denied(&ask(&customization("rival", "Till", &["retention"])), "\"incumbent\"");
    assert_denied(
        &ask(&customization("free", "ObjectsOfKind", &["retention"])),
        "could not make sure that no other object has its keys",
    );

    // With a certificate in hand it can be asked before it has loaded anything.
    let [certificate, key] =
        ["tls.crt", "tls.key"].map(|name| replica.folder.path().join(name).display().to_string());
    let newcomer = cluster.launch(&["--tls-cert", &certificate, "--tls-key", &key]);
    let harmless =
        newcomer.post_with(client_trusting(&replica.authority()), &format!("{path}?timeout=1s"));
    let refused = harmless.json(&review(&customization("harmless", "Till", &[]))).send().unwrap();
    assert_eq!(
        (refused.status().as_u16(), refused.text().unwrap().trim()),
        (503, "Portcullis is still loading")
    );
    eventually("the newcomer says why it waits", || {
        newcomer.probe("/readyz").1.contains("did not answer")
    });
    assert_eq!(newcomer.probe("/readyz").0, 503);

    drop(newcomer);
    let patient = cluster.launch(&[]);
    cluster.plane.start_api_server();
    patient.wait_until_ready();
    eventually("it has recovered", || replica.probe("/readyz") == (200, "ok\n".into()));
    cluster.create(&customization("free", "ObjectsOfKind", &["retention"])).ok();
}

#[test]
fn a_kind_that_cannot_be_read_fails_by_name_and_on_its_own() {
    let cluster = Installation::new();
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis";
    let mut rules = items(&cluster.get(role).ok()["rules"]).to_vec();
    rules.retain(|rule| rule["resources"][0] != "workloaddefinitions");
    cluster.patch(role, &json!({"rules": rules})).ok();
    let [replica] = cluster.replicas(&[]);
    assert!(
        replica.probe("/readyz").1.contains("WorkloadDefinition.core.oam.dev: cannot be watched")
    );
    cluster
        .create(&component("c", &deployment_workload()))
        .assert_denied("could not read WorkloadDefinition shop/deployments.apps: ");
    cluster.create(&customization("a", "Till", &["retention"])).ok();
}

#[test]
fn registration_follows_the_rules_and_exemptions_hold_while_we_are_down() {
    let cluster = Installation::new();
    let replicas = cluster.replicas::<1>(&[
        "--guard=karmada=off",
        "--guard=karmada-interpreter=deny",
        "--guard=karmada-propagation=deny",
        "--guard=karmada-override=warn",
        "--guard=kubevela=off",
        "--exempt-namespace=team-*",
    ]);
    let entries = |configuration| {
        let webhooks = cluster.get(configuration).ok()["webhooks"].take();
        let resources = |entry: &Json| {
            items(&entry["rules"]).iter().map(|rule| rule["resources"][0].clone()).collect::<Json>()
        };
        items(&webhooks)
            .iter()
            .filter(|entry| entry["name"] != "approver.portcullis.dev")
            .filter(|entry| entry["name"] != "probe.portcullis.dev")
            .filter(|entry| entry["name"] != "history.portcullis.dev")
            .map(|entry| (entry["failurePolicy"].as_str().unwrap(), resources(entry)))
            .collect::<Json>()
    };
    let (propagation, customizations) = (
        ["clusterpropagationpolicies", "propagationpolicies"],
        "resourceinterpretercustomizations",
    );
    let mutated = [propagation[0], propagation[1], "rulesreviews"];
    assert_eq!(entries(MUTATING), json!({"Fail": mutated, "Ignore": ["overridepolicies"]}));
    assert_eq!(
        entries(VALIDATING),
        json!({"Fail": [propagation[0], propagation[1], customizations], "Ignore": [
            "clusteroverridepolicies", "exceptionrequests", "exceptions", "namespacerules", "overridepolicies",
            "policies", "policytemplates", "rules",
        ]})
    );
    cluster
        .create(&customization("global", "Till", &["retention", "Retention"]))
        .assert_denied("case-sensitive");

    drop(replicas);
    cluster.create_namespace("team-a");
    for (namespace, status) in
        [("kube-system", 201), ("portcullis-system", 201), ("team-a", 201), ("shop", 500)]
    {
        let mut object = policy("web", "other");
        object["metadata"]["namespace"] = namespace.into();
        assert_eq!(cluster.create(&object).status, status, "{namespace}");
    }
}

#[test]
fn a_shadow_records_and_changes_nothing() {
    let cluster = Installation::new();
    let shadow = cluster.replica(&["--shadow"]);
    let denials =
        || shadow.metric("portcullis_reviews_total{stage=\"validate\",verdict=\"denied\"}");
    eventually("it is called", || {
        cluster.dry_run(&policy("probe", "other")).is_ok() && denials() > 0.0
    });
    assert_eq!(cluster.create(&policy("web", "other")).ok()["metadata"]["finalizers"], Json::Null);
    assert_eq!(
        cluster.create(&component("c", &deployment_workload())).ok()["spec"]["workload"]["type"],
        Json::Null
    );
    cluster.create(&customization("a", "Till", &["retention"])).ok();
    cluster.create(&customization("b", "Till", &["retention"])).ok();

    assert_eq!(
        cluster.get("/apis/core.oam.dev/v1beta1/workloaddefinitions").ok()["items"],
        json!([])
    );
    assert_eq!(cluster.get(LEDGER).ok()["metadata"]["annotations"], Json::Null);
    assert!(
        shadow
            .process
            .log()
            .contains("deny karmada-propagation: spec.resourceSelectors[0].namespace")
    );
    for configuration in [VALIDATING, MUTATING] {
        assert!(
            items(&cluster.get(configuration).ok()["webhooks"])
                .iter()
                .all(|entry| entry["failurePolicy"] == "Ignore")
        );
    }
}

#[test]
fn a_shadow_beside_the_gate_never_replaces_it() {
    let cluster = Installation::new();
    let [mut gate] = cluster.replicas(&["--shutdown-delay=0s"]);
    cluster.stop(&mut gate);
    let registered = cluster.get(VALIDATING).ok();
    let beside = format!("https://127.0.0.1:{}", free_port());
    for (url, reason) in
        [(beside, "registered at another address"), (cluster.proxy.url(), "a shadow outside")]
    {
        let shadow = Server::start(&[
            "--cluster",
            "--kubeconfig",
            &cluster.kubeconfig,
            "--shadow",
            "--webhook-url",
            &url,
        ]);
        eventually("it stands aside", || shadow.probe("/readyz").1.contains(reason));
        assert_eq!(
            (shadow.metric("portcullis_leader"), &cluster.get(VALIDATING).ok()),
            (0.0, &registered)
        );
    }
}

#[test]
fn given_certificates_and_an_injected_bundle_are_left_alone() {
    let cluster = Installation::new();
    let authority = portcullis_pki::new_authority(Duration::from_secs(3600)).unwrap();
    let identity = portcullis_pki::issue(&authority, &["127.0.0.1".into()]).unwrap();
    let [certificate, key, ca] = [
        ("given.crt", &identity.certificate),
        ("given.key", &identity.key),
        ("given-ca.crt", &authority.certificate),
    ]
    .map(|(name, text)| write(cluster.folder.path(), name, text));
    let flags = ["--tls-cert", &certificate, "--tls-key", &key, "--shutdown-delay=0s"];
    let [mut first] = cluster.replicas(&[&flags[..], &["--tls-ca", &ca]].concat());
    first.signal_stop();
    first.process.child.wait().unwrap();

    let _second = cluster.replica(&flags);
    let injected = base64::engine::general_purpose::STANDARD.encode(&authority.certificate);
    for configuration in [VALIDATING, MUTATING] {
        eventually("the bundle is given up", || {
            cluster.get(configuration).ok()["webhooks"][0]["clientConfig"]["caBundle"].is_null()
        });
        cluster.patch(configuration, &json!([{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": injected}])).ok();
        cluster
            .patch(
                configuration,
                &json!([{"op": "replace", "path": "/webhooks/0/timeoutSeconds", "value": 1}]),
            )
            .ok();
        eventually("its own field is put back", || {
            cluster.get(configuration).ok()["webhooks"][0]["timeoutSeconds"] == 10
        });
    }
    wait_until_guarded(&cluster);
    assert_eq!(std::fs::read_to_string(certificate).unwrap(), identity.certificate);
}
