//! Rules about Pods judge custom workloads, from the moment that a cluster serves them.

use serde_json::{Value as Json, json};

use super::control_plane::{crd, path};
use super::installation::*;
use super::races::at_once;
use crate::support::*;

const ARGO: &str = "--as=system:serviceaccount:argo-rollouts:argo-rollouts";
const ROLLOUTS: [&str; 4] = ["argoproj.io/v1alpha1", "Rollout", "rollouts", "Namespaced"];

fn workload(api_version: &str, kind: &str, name: &str, has_host_pid: bool) -> Json {
    let spec = json!({"hostPID": has_host_pid, "containers": [{"name": "web", "image": "web"}]});
    let mut object = in_shop(kind, name);
    object["apiVersion"] = api_version.into();
    object["spec"] = json!({
        "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": {"labels": {"app": name}}, "spec": spec},
    });
    object
}

fn rollout(name: &str, has_host_pid: bool) -> Json {
    workload(ROLLOUTS[0], ROLLOUTS[1], name, has_host_pid)
}

fn serve(cluster: &Installation, names: [&str; 4]) {
    cluster.create(&crd(names)).ok();
    cluster.wait_until_served(names[0], names[2]);
}

fn enforce(cluster: &Installation, template: &str, mut rule: Json) {
    rule["policy"] = template.into();
    cluster.create(&own("Policy", template, &json!({"template": template}))).ok();
    cluster.wait_for_state(&cluster.create(&own("Rule", template, &rule)).ok(), "Active");
}

#[test]
fn a_rollout_is_judged_like_a_deployment() {
    let cluster = Installation::new();
    serve(&cluster, ROLLOUTS);
    let old = cluster.create(&rollout("old", true)).ok();
    let _replicas = cluster.replicas::<1>(&["--workload=Flock.farm.example=spec.template"]);
    enforce(&cluster, "host-namespaces", json!({"newViolationsOnly": true}));
    enforce(&cluster, "default-seccomp-profile", json!({}));
    let field = "spec.template.spec.hostPID";
    cluster.create(&rollout("new", true)).assert_denied(field);
    let profile = "/spec/template/spec/securityContext/seccompProfile/type";
    let plain = cluster.create(&rollout("plain", false)).ok();
    assert_eq!(plain.pointer(profile).unwrap(), "RuntimeDefault");

    // As its controller would write it.
    let resources = "/spec/template/spec/containers/0/resources";
    let tidy = json!([{"op": "add", "path": resources, "value": {}}]);
    assert_eq!(cluster.patch(&path(&old), &tidy).ok().pointer(profile), None);

    // Only that controller's ReplicaSets inherit the old violation.
    let mut set = workload("apps/v1", "ReplicaSet", "old", true);
    set["metadata"]["ownerReferences"] = json!([{
        "apiVersion": ROLLOUTS[0], "kind": "Rollout", "name": "old", "uid": old["metadata"]["uid"],
        "controller": true,
    }]);
    cluster.dry_run(&set).assert_denied(field);
    let create = [
        "create",
        "--dry-run=server",
        "--validate=false",
        ARGO,
        "--as-group=system:masters",
        "-f-",
    ];
    let said = cluster.kubectl(&create, &set.to_string()).succeeded();
    assert!(said.stderr.contains("Warning: [host-namespaces]"), "{}", said.stderr);
    set["metadata"]["ownerReferences"][0]["name"] = "plain".into();
    set["metadata"]["ownerReferences"][0]["uid"] = plain["metadata"]["uid"].clone();
    cluster.kubectl(&create, &set.to_string()).failed_with(1, field);

    // A kind is registered when its CRD comes, and not before.
    let configuration =
        "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/00-portcullis";
    let webhooks = || cluster.get(configuration).ok()["webhooks"].to_string();
    assert!(webhooks().contains("\"rollouts\""), "{}", webhooks());
    for group in ["apps.kruise.io", "serving.knative.dev", "farm.example"] {
        assert!(!webhooks().contains(group), "{}", webhooks());
    }
    for names @ [api_version, kind, ..] in [
        ["apps.kruise.io/v1alpha1", "CloneSet", "clonesets", "Namespaced"],
        ["farm.example/v1", "Flock", "flocks", "Namespaced"],
    ] {
        serve(&cluster, names);
        let object = workload(api_version, kind, "late", true);
        eventually("the kind is judged", || {
            let said = cluster.kubectl(&["create", "--dry-run=server", "-f-"], &object.to_string());
            said.stderr.contains(field)
        });
    }

    let audit = cluster.portcullis(&["audit"]);
    assert!(audit.stdout.contains("Rollout shop/old"), "{}{}", audit.stdout, audit.stderr);
    let drafting = ["audit", "--draft-exceptions", "host-namespaces", "--days", "1"];
    let drafts = cluster.portcullis(&drafting).succeeded().stdout;
    cluster.kubectl(&["apply", "-f-"], &drafts).succeeded();
    let mut next = workload("apps/v1", "ReplicaSet", "old-5d9c7b8f6d", true);
    eventually("the draft covers its next ReplicaSet", || cluster.dry_run(&next).is_ok());
    assert_eq!(
        cluster.patch(&path(&old), &json!({"metadata": {"labels": {"a": "b"}}})).warnings,
        [""; 0]
    );
    next["metadata"]["name"] = "new-5d9c7b8f6d".into();
    cluster.dry_run(&next).assert_denied(field);
    for verb in ["get", "list"] {
        let us = "--as=system:serviceaccount:portcullis-system:portcullis";
        cluster.kubectl(&["auth", "can-i", verb, "clonesets.apps.kruise.io", us], "").succeeded();
    }
}

#[test]
fn one_namespace_gets_a_host_and_a_budget_is_required() {
    let cluster = Installation::new();
    cluster.create_namespace("blog");
    let _replicas = cluster.replicas::<2>(&[]);
    enforce(&cluster, "ingress-host-per-namespace", json!({}));
    enforce(&cluster, "required-disruption-budget", json!({}));
    let ingress = |namespace: &str, name: &str, host: &str| {
        json!({
            "apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
            "metadata": {"name": name, "namespace": namespace}, "spec": {"rules": [{"host": host}]},
        })
    };
    for round in 0..10 {
        let host = format!("h{round}.example");
        let all: Vec<_> = (0..8)
            .map(|n| ingress(["shop", "blog"][n % 2], &format!("i{round}-{n}"), &host))
            .collect();
        cluster.proxy.hang_up();
        let answers = at_once(&all, |object| cluster.create(object));
        let (won, lost): (Vec<_>, Vec<_>) = answers.into_iter().partition(|answer| answer.is_ok());
        let winner = won[0].body["metadata"]["namespace"].as_str().unwrap();
        assert_eq!(won.len(), 4, "{lost:#?}");
        assert!(won.iter().all(|answer| answer.body["metadata"]["namespace"] == winner));
        lost.iter().for_each(|answer| answer.assert_denied(&format!("Ingress \"{winner}/")));

        // The last holder keeps it.
        let rival = ingress(if winner == "shop" { "blog" } else { "shop" }, "rival", &host);
        for holder in &won {
            cluster.dry_run(&rival).assert_denied("is already held");
            cluster.delete(&path(&holder.body)).ok();
        }
        cluster.dry_run(&rival).ok();
    }

    let mut web = workload("apps/v1", "Deployment", "web", false);
    web["spec"]["replicas"] = 2.into();
    cluster.dry_run(&web).assert_denied("no PodDisruptionBudget");
    let budget =
        ["create", "pdb", "web", "-n", "shop", "--selector=app=web", "--max-unavailable=1"];
    cluster.kubectl(&budget, "").succeeded();
    eventually("the budget counts", || cluster.dry_run(&web).is_ok());
}
