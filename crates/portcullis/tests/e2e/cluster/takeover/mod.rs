//! In karmada-webhook's place: conversion, quota, and giving it all back.

mod quota;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde_json::{Value as Json, json};

use super::control_plane::{ControlPlane, crd};
use super::installation::{Installation, KEYRING, MUTATING, VALIDATING};
use crate::support::case::items;
use crate::support::server::{Server, client_trusting};
use crate::support::*;

const FLAGS: [&str; 2] = ["--karmada-takeover", "--karmada-quota"];
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1";

/// The paths of the four objects that name karmada-webhook.
fn theirs() -> [String; 4] {
    [
        format!("{CRDS}/resourcebindings.work.karmada.io"),
        format!("{CRDS}/clusterresourcebindings.work.karmada.io"),
        format!("{CONFIGURATIONS}/mutatingwebhookconfigurations/mutating-config"),
        format!("{CONFIGURATIONS}/validatingwebhookconfigurations/validating-config"),
    ]
}

/// Those objects, without what the API server changes at every write.
fn snapshot(plane: &ControlPlane) -> [Json; 4] {
    theirs().map(|path| {
        let mut object = plane.get(&path).ok();
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata
            .retain(|key, _| !["resourceVersion", "generation", "managedFields"].contains(&&**key));
        object
    })
}

/// Karmada's kinds, with a webhook of its own at a port of ours on which nothing listens.
fn karmada() -> ControlPlane {
    let plane = ControlPlane::start();
    plane.create_namespace("shop");
    let at = |path: &str| json!({"url": format!("https://127.0.0.1:{}/{path}", *CLOSED)});
    for (kind, scope) in [("ResourceBinding", "Namespaced"), ("ClusterResourceBinding", "Cluster")]
    {
        let plural = format!("{}s", kind.to_lowercase());
        let mut crd = crd(["work.karmada.io/v1alpha2", kind, &plural, scope]);
        let mut old = crd["spec"]["versions"][0].clone();
        (old["name"], old["storage"]) = ("v1alpha1".into(), false.into());
        crd["spec"]["versions"].as_array_mut().unwrap().push(old);
        let webhook = json!({"clientConfig": at("convert"), "conversionReviewVersions": ["v1"]});
        crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
        plane.create(&crd).ok();
    }
    let plural = "federatedresourcequotas";
    let mut quotas =
        crd(["policy.karmada.io/v1alpha1", "FederatedResourceQuota", plural, "Namespaced"]);
    quotas["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    plane.create(&quotas).ok();
    let entry = |path: &str, plural: &str| {
        json!({
            "name": format!("{path}.karmada.example"), "clientConfig": at(path),
            "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "rules": [{"apiGroups": ["work.karmada.io"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": [plural]}],
        })
    };
    let mut validating = entry("validate-resourcebinding", "resourcebindings");
    validating["matchConditions"] = json!([{"name": "their-own", "expression": "true"}]);
    for (kind, name, webhooks) in [
        (
            "Mutating",
            "mutating-config",
            json!([entry("mutate-resourcebinding", "resourcebindings")]),
        ),
        (
            "Validating",
            "validating-config",
            json!([validating, entry("validate-novelty", "novelties")]),
        ),
    ] {
        let (kind, metadata) = (format!("{kind}WebhookConfiguration"), json!({"name": name}));
        let api_version = "admissionregistration.k8s.io/v1";
        plane.create(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "webhooks": webhooks})).ok();
    }
    plane.wait_until_served("work.karmada.io/v1alpha2", "resourcebindings");
    plane.wait_until_served("work.karmada.io/v1alpha2", "clusterresourcebindings");
    plane.wait_until_served("policy.karmada.io/v1alpha1", plural);
    plane
}

static CLOSED: std::sync::LazyLock<u16> = std::sync::LazyLock::new(free_port);

fn binding(name: &str, replicas: i64) -> Json {
    json!({
        "apiVersion": "work.karmada.io/v1alpha2", "kind": "ResourceBinding",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {
            "resource": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
            "replicas": replicas, "clusters": [{"name": "west", "replicas": replicas}],
            "replicaRequirements": {"resourceRequest": {"cpu": "100m", "memory": "64Mi"}},
        },
    })
}

fn quota(name: &str, overall: &Json) -> Json {
    json!({
        "apiVersion": "policy.karmada.io/v1alpha1", "kind": "FederatedResourceQuota",
        "metadata": {"name": name, "namespace": "shop"}, "spec": {"overall": overall},
    })
}

#[track_caller]
fn wait_until_taken(plane: &ControlPlane) {
    eventually("karmada-webhook is out of the way", || {
        plane.dry_run(&binding("probe", 0)).is_ok()
            && plane.get(&theirs()[1]).body.to_string().contains("/convert/")
    });
}

#[track_caller]
fn wait_until_given_back(plane: &ControlPlane, before: &[Json; 4]) {
    eventually("all is as it was", || snapshot(plane) == *before);
    wait_until_theirs_is_called(plane);
}

#[track_caller]
fn wait_until_theirs_is_called(plane: &ControlPlane) {
    eventually("karmada-webhook is called", || {
        let message = plane.dry_run(&binding("probe", 0)).body["message"].to_string();
        message.contains("mutate-resourcebinding.karmada.example")
    });
}

#[test]
fn a_burst_gets_exactly_what_fits_and_bindings_convert_across_a_rotation() {
    let cluster = Installation::in_empty(karmada(), &FLAGS);
    let flags = [&FLAGS[..], &["--rotation-overlap=3s"]].concat();
    let replicas = [(); 3].map(|()| cluster.replica(&flags));
    wait_until_taken(&cluster);
    quota::a_burst_gets_what_fits(&cluster, &replicas);
    quota::only_growth_is_charged(&cluster);
    bindings_convert_across_a_rotation(&cluster);

    // A stranger cannot convert, and the token from a CRD opens no other path.
    let config =
        cluster.get(&theirs()[0]).ok()["spec"]["conversion"]["webhook"]["clientConfig"].take();
    let token = config["url"].as_str().unwrap().rsplit('/').next().unwrap();
    let bundle =
        String::from_utf8(STANDARD.decode(config["caBundle"].as_str().unwrap()).unwrap()).unwrap();
    for path in ["/convert".into(), format!("/convert/{:032}", 0), format!("/validate/{token}")] {
        let answer =
            replicas[0].post_with(client_trusting(&bundle), &path).body("{}").send().unwrap();
        assert_eq!(answer.status(), 403, "{path}");
    }
}

fn bindings_convert_across_a_rotation(cluster: &Installation) {
    let resource = json!({"apiVersion": "v1", "kind": "Thing", "name": "a"});
    let clusters = json!([{"name": "west", "replicas": 2}]);
    let mut old = json!({"resource": resource, "clusters": clusters});
    (old["resource"]["replicas"], old["resource"]["resourcePerReplicas"]) =
        (2.into(), json!({"cpu": "1m"}));
    let new = json!({
        "resource": resource, "clusters": clusters, "replicas": 2,
        "replicaRequirements": {"resourceRequest": {"cpu": "1m"}},
    });
    let both_ways = |n: usize| {
        let (kind, place) = match n % 2 {
            0 => ("ResourceBinding", "namespaces/shop/resourcebindings"),
            _ => ("ClusterResourceBinding", "clusterresourcebindings"),
        };
        let (metadata, at) = (json!({"name": format!("c-{n}")}), |version| {
            format!("/apis/work.karmada.io/{version}/{place}")
        });
        let object = json!({"apiVersion": "work.karmada.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": old});
        let created = cluster.send("admin", Method::POST, &at("v1alpha1"), &object);
        for (version, spec) in
            [("v1alpha2", &new), ("v1alpha1", &old)].iter().filter(|_| created.is_ok())
        {
            assert_eq!(cluster.get(&format!("{}/c-{n}", at(version))).ok()["spec"], **spec);
        }
        std::thread::sleep(std::time::Duration::from_millis(150));
        created
    };
    let config =
        |path: &str| cluster.get(path).ok()["spec"]["conversion"]["webhook"]["clientConfig"].take();
    let (first, keys) = (config(&theirs()[0]), || cluster.get(KEYRING).ok()["data"].take());
    let secret = cluster.secret_path().replace("/validate/", "");
    assert!(!first.to_string().contains(&secret));
    let answers = cluster.under_load(both_ways, || {
        cluster
            .patch(KEYRING, &json!({"metadata": {"annotations": {"portcullis.dev/rotate": "now"}}}))
            .ok();
        eventually("both CRDs have the new authority alone", || {
            let current = keys()["current.crt"].take();
            current != first["caBundle"]
                && theirs()[..2].iter().all(|crd| config(crd)["caBundle"] == current)
        });
    });
    let failed: Vec<_> = answers.iter().filter(|answer| !answer.is_ok()).collect();
    assert!(failed.is_empty() && answers.len() > 2, "{failed:#?}");
    cluster.proxy.hang_up();
    [100_000, 100_001].into_iter().for_each(|n| drop(both_ways(n).ok()));
}

#[test]
fn every_way_of_leaving_restores_what_was_there() {
    let plane = karmada();
    let mut before = snapshot(&plane);
    let cluster = Installation::in_empty(plane, &FLAGS[..1]);
    let flags = [FLAGS[0], "--shutdown-delay=0s"];
    let mut replica = cluster.replica(&flags);
    wait_until_taken(&cluster);

    // Nothing goes uncounted or unserved in silence.
    let warnings = cluster.create(&quota("team", &json!({"cpu": "1"}))).warnings;
    assert!(warnings.concat().contains("only with --karmada-quota"), "{warnings:?}");
    eventually("the replica tells what is left", || {
        let told = replica.probe("/readyz").1 + &replica.process.log();
        told.contains("FederatedResourceQuota shop/team limits nothing")
            && told.contains("no rule does the work of \"validate-novelty.karmada.example\"")
    });
    assert_eq!(snapshot(&cluster)[3]["webhooks"][1], before[3]["webhooks"][1]);

    let mut exempt = quota("team", &json!({"cpu": "-1"}));
    exempt["metadata"]["namespace"] = "kube-system".into();
    cluster.create(&exempt).assert_denied("must not be negative");

    // What Karmada's operator puts back is taken again, and is what we give back from then on.
    let conversion = &mut before[0]["spec"]["conversion"];
    conversion["webhook"]["conversionReviewVersions"] = json!(["v1", "v1beta1"]);
    cluster
        .patch(
            &theirs()[0],
            &json!([{"op": "replace", "path": "/spec/conversion", "value": conversion}]),
        )
        .ok();
    cluster.patch(&theirs()[2], &json!({"webhooks": before[2]["webhooks"]})).ok();
    eventually("it is taken again", || {
        let [crd, _, mutating, _] = snapshot(&cluster).map(|object| object.to_string());
        crd.contains("/convert/") && mutating.contains("taken-over")
    });

    // The chart's hook, as the ServiceAccount, while a leader is at work.
    let chart = concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/portcullis");
    let template =
        ["template", chart, "--set=karmadaTakeover=true", "-s", "templates/give-back.yaml"];
    let job = documents(&run(command("helm").args(template), "").succeeded().stdout).remove(0);
    cluster.dry_run(&job).ok();
    let arguments = items(&job["spec"]["template"]["spec"]["containers"][0]["args"]).iter();
    let arguments = arguments.map(|argument| argument.as_str().unwrap());
    run(portcullis().env("KUBECONFIG", &cluster.account).args(arguments), "").succeeded();
    assert_eq!(snapshot(&cluster), before);
    assert_eq!([VALIDATING, MUTATING].map(|ours| cluster.get(ours).status), [404; 2]);
    wait_until_theirs_is_called(&cluster);
    cluster.portcullis(&["install"]).succeeded();
    wait_until_taken(&cluster);

    // A replica without the flag.
    cluster.stop(&mut replica);
    let mut replica = cluster.replica(&flags[1..]);
    wait_until_given_back(&cluster, &before);
    cluster.stop(&mut replica);
    let mut replica = cluster.replica(&flags);
    wait_until_taken(&cluster);

    // `install` without it, which takes the RBAC away too.
    cluster.portcullis(&["install", "--unset", "karmada-takeover"]).succeeded();
    assert_eq!(snapshot(&cluster), before);
    let role = cluster.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis").ok();
    assert!(!role.to_string().contains("validating-config"));
    cluster.portcullis(&["install", FLAGS[0]]).succeeded();
    wait_until_taken(&cluster);

    // With no replica up. Whoever only deletes our RBAC has karmada-webhook called again.
    cluster.stop(&mut replica);
    cluster.delete(MUTATING).ok();
    cluster.delete("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/portcullis").ok();
    wait_until_theirs_is_called(&cluster);
    let said = cluster.portcullis(&["uninstall"]).succeeded().stdout;
    assert_eq!(said.matches("given back to karmada-webhook").count(), 4, "{said}");
    assert_eq!(snapshot(&cluster), before);
}

#[test]
fn karmadas_own_path_converts_what_both_versions_have() {
    let server = Server::start(&[]);
    let ask = |object: &Json, version: &str| {
        let wanted = format!("work.karmada.io/{version}");
        let request = json!({"uid": "u", "desiredAPIVersion": wanted, "objects": [object]});
        let review = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": request});
        server.ask("/convert", &review)
    };
    let mut new = binding("web", 2);
    let member = json!({"clusterName": "west", "applied": true, "status": {"ready": 0}});
    let condition = json!({"type": "A", "status": "True", "reason": "B", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    new["status"] = json!({"conditions": [condition], "aggregatedStatus": [member]});
    let mut richer = new.clone();
    richer["status"]["conditions"][0]["observedGeneration"] = 0.into();
    richer["spec"]["placement"] = json!({});
    richer["spec"]["replicaRequirements"]["resourceRequest"]["cpu"] = "0.1".into();
    richer["status"]["aggregatedStatus"][0]["health"] = "Healthy".into();
    let old = ask(&richer, "v1alpha1")["convertedObjects"][0].take();
    assert_eq!(old["spec"]["resource"]["resourcePerReplicas"]["cpu"], "100m");
    assert_eq!(
        ask(&old, "v1alpha2"),
        json!({"uid": "u", "result": {"status": "Success"}, "convertedObjects": [new]})
    );

    for (object, version, reason) in [
        (&new, "v2", "not \"work.karmada.io/v2\""),
        (&namespace("a"), "v1alpha1", "converts no \"Namespace\""),
    ] {
        let result = ask(object, version)["result"].take();
        assert!(
            result["status"] == "Failure" && result["message"].as_str().unwrap().contains(reason),
            "{result}"
        );
    }
    let refused = server.post("/convert").body(review(&new).to_string()).send().unwrap();
    assert!(refused.text().unwrap().contains("takes a ConversionReview"));
}
