//! `serve` without a cluster: the protocol, its limits, certificates and the way down.

use std::io::Read;
use std::sync::mpsc;
use std::time::Duration;

use base64::Engine;
use portcullis_pki::{Identity, issue, new_authority};
use reqwest::Version;
use reqwest::blocking::Body;
use serde_json::{Value as Json, json};

use crate::support::server::{Server, assert_denied, client_trusting};
use crate::support::*;

fn config_map(bytes: usize) -> Json {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "big"}, "data": {"a": "x".repeat(bytes)}})
}

/// A body that arrives as the test sends it.
struct Trickle(mpsc::Receiver<Vec<u8>>, std::io::Cursor<Vec<u8>>);

impl Trickle {
    fn new() -> (mpsc::Sender<Vec<u8>>, Self) {
        let (sender, receiver) = mpsc::channel();
        (sender, Self(receiver, Default::default()))
    }
}

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.1.position() == self.1.get_ref().len() as u64 {
            self.1 = std::io::Cursor::new(self.0.recv().unwrap_or_default());
        }
        self.1.read(buffer)
    }
}

#[test]
fn both_review_versions_are_answered_over_both_http_versions() {
    let server = Server::start(&[]);
    for (http, api_version) in
        [(Version::HTTP_11, "admission.k8s.io/v1"), (Version::HTTP_2, "admission.k8s.io/v1beta1")]
    {
        let mut review = review(&policy("web", "other"));
        review["apiVersion"] = api_version.into();
        let client = client_trusting(&server.authority());
        let client = if http == Version::HTTP_11 { client.http1_only() } else { client };
        let response =
            server.post_with(client, "/validate?timeout=3s").json(&review).send().unwrap();
        assert_eq!(response.version(), http);
        let reply: Json = response.json().unwrap();
        assert_eq!(
            (&reply["apiVersion"], &reply["kind"]),
            (&review["apiVersion"], &review["kind"])
        );
        assert_eq!(
            (&reply["response"]["uid"], &reply["response"]["status"]["code"]),
            (&json!("review-1"), &json!(403))
        );
        assert_denied(
            &reply["response"],
            "when the policy is created\n[karmada-propagation] spec.resourceSelectors[0]",
        );
    }
    assert_eq!(
        server.metric("portcullis_reviews_total{stage=\"validate\",verdict=\"denied\"}"),
        2.0
    );
    let log = server.process.log();
    let last: Json = log.lines().last().unwrap().parse().unwrap();
    assert_eq!((&last["name"], &last["allowed"]), (&json!("web"), &json!(false)));
    assert!(!log.contains("other"), "a value was logged: {log}");
}

#[test]
fn each_project_path_serves_its_own_kind() {
    let server = Server::start(&[]);
    let of_kind = |kind: &str| {
        let mut object = policy("web", "");
        object["kind"] = kind.into();
        object
    };
    let karmada = ["PropagationPolicy", "ClusterPropagationPolicy", "OverridePolicy"].map(|kind| {
        let path = kind.to_lowercase();
        (format!("/mutate-{path}"), format!("/validate-{path}"), of_kind(kind))
    });
    let [mutating, validating] = ["mutating", "validating"]
        .map(|verb| format!("/{verb}-core-oam-dev-v1beta1-componentdefinitions"));
    for (mutate, validate, mut object) in
        karmada.into_iter().chain([(mutating, validating, component("c", &deployment_workload()))])
    {
        let response = server.ask(&mutate, &review(&object));
        assert_eq!(response["patchType"], "JSONPatch", "{mutate}");
        let patch = base64::engine::general_purpose::STANDARD
            .decode(response["patch"].as_str().unwrap())
            .unwrap();
        json_patch::patch(
            &mut object,
            &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap(),
        )
        .unwrap();
        let response = server.ask(&validate, &review(&object));
        assert_eq!(
            (&response["allowed"], response.get("patch")),
            (&json!(true), None),
            "{response}"
        );
    }
    assert_eq!(
        server.ask("/validate-clusteroverridepolicy", &review(&of_kind("ClusterOverridePolicy")))["allowed"],
        true
    );
    assert_eq!(
        server.ask(
            "/validate-resourceinterpretercustomization",
            &review(&customization("c", "Till", &[]))
        )["allowed"],
        true
    );
}

#[test]
fn an_empty_workload_is_refused_before_another_webhook_can_fill_it() {
    assert_denied(
        &Server::start(&[]).ask("/mutate", &review(&component("c", &json!({})))),
        "needs a definition or a type",
    );
}

#[test]
fn a_bad_request_is_told_why() {
    let server = Server::start(&[]);
    let valid = review(&policy("web", "")).to_string();
    let post = |path: &str, body: &str| server.post(path).body(body.to_owned());
    let client = client_trusting(&server.authority()).build().unwrap();
    let url = format!("https://{}/validate", server.address);
    for (request, status, reason) in [
        (post("/validate-work", &valid), 404, "no such path"),
        (post("/mutate-clusteroverridepolicy", &valid), 404, "no such path"),
        (post("/validate/guess", &valid), 404, "no such path"),
        (post("/validate-overridepolicy", &valid), 400, "takes only OverridePolicy"),
        (client.get(&url), 405, "POST"),
        (client.post(&url).body(valid.clone()), 415, "application/json"),
        (post("/validate", &valid).header("content-encoding", "gzip"), 415, "compressed"),
        (post("/validate", ""), 400, "cannot read the body as JSON"),
        (post("/validate", &valid[..50]), 400, "line 1 column 50"),
        (post("/validate", "{}"), 400, "expected an AdmissionReview"),
        (post("/validate", &valid.replace("review-1", "")), 400, "request.uid"),
        (post("/validate", &"[".repeat(100_000)), 400, "nest more than 256 deep"),
    ] {
        let response = request.send().unwrap();
        assert_eq!(response.status(), status, "{reason}");
        let text = response.text().unwrap();
        assert!(text.contains(reason), "{text}");
    }
}

#[test]
fn the_largest_legal_review_is_judged_and_a_larger_one_is_told_why() {
    let server = Server::start(&[]);
    assert_eq!(
        server.ask("/validate?timeout=30s", &review(&config_map(39 << 20)))["allowed"],
        true
    );
    let oversized = || Body::from(vec![b' '; 41 << 20]);
    let of_unknown_length = Body::new(std::io::repeat(b' ').take(41 << 20));
    let client = || client_trusting(&server.authority());
    for (client, body) in [
        (client(), oversized()),
        (client().http1_only(), oversized()),
        (client().http1_only(), of_unknown_length),
    ] {
        let response = server.post_with(client, "/validate?timeout=30s").body(body).send().unwrap();
        assert_eq!(response.status(), 413);
        assert!(response.text().unwrap().contains("at most 40 MiB"));
    }
}

#[test]
fn stalled_large_requests_harm_no_other() {
    let server = Server::start(&[]);
    let stall = |_| {
        let (sender, body) = Trickle::new();
        sender.send(vec![b' '; 100_000]).unwrap();
        let request = server.post("/validate?timeout=30s").body(Body::sized(body, 40 << 20));
        std::thread::spawn(move || request.send());
        sender
    };
    let stalled: Vec<_> = (0..5).map(stall).collect();
    assert_eq!(server.ask("/validate", &review(&config_map(500_000)))["allowed"], true);
    assert_denied(&server.ask("/validate", &review(&policy("web", "other"))), "own namespace");
    eventually("they are cut off, though they trickle on", || {
        stalled.iter().for_each(|sender| drop(sender.send(vec![b' '])));
        server.metric("portcullis_refused_requests_total{status=\"408\"}") == 5.0
    });
    assert_eq!(
        server.ask("/validate?timeout=30s", &review(&config_map(20 << 20)))["allowed"],
        true
    );
}

#[test]
fn work_past_the_deadline_or_the_budget_is_a_denial() {
    let slow = cluster_policy("Propagation", "slow", &["(.{0,30}a){1,30}X"; 700]);
    assert_denied(
        &Server::start(&[]).ask("/validate?timeout=1s", &review(&slow)),
        "the rule reached no verdict",
    );
}

#[test]
fn the_inventory_is_reloaded_and_a_broken_edit_keeps_the_last_good_one() {
    let folder = tempfile::tempdir().unwrap();
    let file = write(folder.path(), "stored.yaml", "");
    let server = Server::start(&["--inventory", &file]);
    let ask = || server.ask("/validate", &review(&customization("b", "Till", &["retention"])));
    assert_eq!(ask()["allowed"], true);

    write(folder.path(), "stored.yaml", customization("a", "Till", &["retention"]).to_string());
    eventually("the edit is loaded", || ask()["allowed"] == false);
    write(folder.path(), "stored.yaml", "kind: [");
    eventually("the failure is counted", || {
        server.metric("portcullis_reload_failures_total") == 1.0
    });
    assert_denied(&ask(), "already held by ResourceInterpreterCustomization \"a\"");
    assert!(server.probe("/readyz").1.contains("stored.yaml:1:"));
}

#[test]
fn a_policy_file_is_reloaded_and_its_keys_go_by_the_objects_beside_it() {
    let native = |kind: &str, spec: Json| json!({"apiVersion": "portcullis.dev/v1alpha1", "kind": kind, "metadata": {"name": "hosts"}, "spec": spec});
    let ingress = |name: &str| json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": name, "namespace": "shop"}, "spec": {"rules": [{"host": "shop.example"}]}});
    let policy = native("Policy", json!({"template": "unique-ingress-host"}));
    let rule = native("Rule", json!({"policy": "hosts"}));
    let folder = tempfile::tempdir().unwrap();
    let save = |objects: &[&Json]| {
        let text: String = objects.iter().map(|object| format!("{object}\n")).collect();
        write(folder.path(), "policies.json", text)
    };
    let server = Server::start(&["-p", &save(&[&policy])]);
    let ask = || server.ask("/validate", &review(&ingress("second")));
    assert_eq!(ask()["allowed"], true);

    save(&[&policy, &rule, &ingress("first")]);
    eventually("the edit is loaded", || ask()["allowed"] == false);
    for (edit, reason) in [(&[&rule][..], "Rule hosts: spec.policy: "), (&[], "the file is empty")]
    {
        save(edit);
        eventually("the edit is refused", || server.probe("/readyz").1.contains(reason));
        assert_denied(&ask(), "already held by Ingress \"shop/first\"");
    }
    save(&[&policy]);
    eventually("all is in order", || server.probe("/readyz").1 == "ok\n");
    assert_eq!(ask()["allowed"], true);
}

#[test]
fn a_policy_file_that_is_emptied_in_place_is_a_broken_edit() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str| {
        let objects = drafts(name, "false", &json!({"kinds": ["ConfigMap"]}));
        write(folder.path(), &format!("{name}.json"), stream(&objects))
    };
    let [file, _] = ["a", "b"].map(save);
    write(folder.path(), "kustomization.yaml", "resources: [a.json]");
    write(folder.path(), "later.yaml", "# None yet.");
    let flags = ["-p", folder.path().to_str().unwrap()];
    let server = Server::start(&flags);
    let is_judged = || server.ask("/validate", &review(&config_map(1))).to_string().contains("[a]");
    for rest in [
        "",
        "\n",
        "# Generated.\n---\n",
        "\u{feff}",
        "null\n",
        r#"{"apiVersion": "v1", "kind": "List", "items": []}"#,
    ] {
        std::fs::write(&file, rest).unwrap();
        eventually("the edit is refused", || {
            assert!(is_judged(), "{rest:?}");
            server.probe("/readyz").1.contains("a.json: the file is empty")
        });
        save("a");
        eventually("all is in order", || server.probe("/readyz").1 == "ok\n");
    }

    for rest in ["", "---\n", "\u{feff}", "{apiVersion: v1, kind: List, items: []}"] {
        std::fs::write(&file, rest).unwrap();
        let mut restart = portcullis();
        restart.args([
            "serve",
            "--listen=127.0.0.1:0",
            "--console-listen=127.0.0.1:0",
            "--data-dir",
        ]);
        run(restart.arg(server.folder.path()).args(flags), "")
            .failed_with(2, "a.json: the file is empty");
    }
    std::fs::remove_file(&file).unwrap();
    eventually("its rule is dropped", || !is_judged());
}

#[test]
fn the_authority_outlives_a_restart() {
    let first = Server::start(&[]);
    let second = Server::start(&[&format!("--data-dir={}", first.folder.path().display())]);
    let request = second.post_with(client_trusting(&first.authority()), "/validate");
    assert_eq!(request.json(&review(&config_map(1))).send().unwrap().status(), 200);
}

#[test]
fn given_certificates_are_reloaded_and_callers_need_one_from_the_client_ca() {
    let folder = tempfile::tempdir().unwrap();
    let install = || {
        let authority = new_authority(Duration::from_secs(3600)).unwrap();
        let Identity { certificate, key } = issue(&authority, &["127.0.0.1".into()]).unwrap();
        (
            authority.certificate,
            write(folder.path(), "tls.crt", certificate),
            write(folder.path(), "tls.key", key),
        )
    };
    let caller = rcgen::generate_simple_self_signed(["caller".into()]).unwrap();
    let client_ca = write(folder.path(), "client.crt", caller.cert.pem());
    let (old, certificate, key) = install();
    let server =
        Server::start(&["--tls-cert", &certificate, "--tls-key", &key, "--client-ca", &client_ca]);
    let identity = reqwest::Identity::from_pem(
        (caller.signing_key.serialize_pem() + &caller.cert.pem()).as_bytes(),
    )
    .unwrap();
    let send = |client| server.post_with(client, "/validate").json(&review(&config_map(1))).send();
    let works =
        |authority: &str| send(client_trusting(authority).identity(identity.clone())).is_ok();
    assert!(works(&old));
    assert!(send(client_trusting(&old)).is_err());
    eventually("the stranger is logged", || {
        server.process.log().contains("peer sent no certificates")
    });

    write(folder.path(), "tls.key", "half a key");
    eventually("the failure is logged", || {
        server.process.log().contains("private key is not in PEM form")
    });
    assert!(works(&old));
    let (new, ..) = install();
    eventually("the new certificate is served", || works(&new));
}

#[test]
fn shutdown_finishes_what_is_in_flight() {
    let mut server = Server::start(&["--shutdown-delay=1s"]);
    let (sender, body) = Trickle::new();
    let request = server.post("/validate?timeout=30s").body(Body::new(body));
    let answer = std::thread::spawn(move || request.send().unwrap().json::<Json>().unwrap());
    sender.send(vec![b' '; 1000]).unwrap();
    assert_eq!(server.ask("/validate", &review(&config_map(1)))["allowed"], true);

    server.signal_stop();
    let wait_for = |status| {
        eventually("the state changes", || {
            sender.send(vec![b' ']).is_ok() && server.probe("/readyz").0 == status
        })
    };
    wait_for(503);
    wait_for(0);
    sender.send(review(&policy("web", "other")).to_string().into()).unwrap();
    drop(sender);
    assert_denied(&answer.join().unwrap()["response"], "own namespace");
    assert!(server.process.child.wait().unwrap().success());
}

#[test]
fn a_server_that_cannot_start_says_why() {
    let running = Server::start(&[]);
    let folder = tempfile::tempdir().unwrap();
    let junk = write(folder.path(), "junk", "kind: [");
    let taken = format!("--probe-listen={}", running.address);
    for (flags, reason) in [
        (&[taken.as_str()][..], "cannot listen on"),
        (&["--inventory", &junk], "junk:1:"),
        (&["--tls-cert", &junk, "--tls-key", &junk], "not a certificate in PEM form"),
        (&["--cluster"], "cannot use the kubeconfig"),
        (&["--webhook-url=https://a"], "--cluster"),
        (&["-p", "/nonexistent"], "/nonexistent: No such file"),
        (&["-p", "-"], "cannot be standard input"),
    ] {
        let mut serve = portcullis();
        serve.args(["serve", "--listen=127.0.0.1:0", "--console-listen=127.0.0.1:0", "--data-dir"]);
        run(serve.arg(folder.path()).args(flags), "").failed_with(2, reason);
    }
}
