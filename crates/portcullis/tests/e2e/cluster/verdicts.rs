//! One verdict: what `check` says offline is what happens behind a real API server.

mod kubevela;

use reqwest::{Method, Version};
use serde_json::{Value as Json, json};

use super::control_plane::{ControlPlane, collection, crd, path};
use super::installation::{Installation, MUTATING, VALIDATING, wait_until_guarded};
use super::karmada_kinds::add_other_kinds;
use crate::support::case::{self, Case, Observed, items};
use crate::support::*;

const WORKLOAD_DEFINITIONS: &str = "/apis/core.oam.dev/v1beta1/workloaddefinitions";

fn through_the_cluster(cluster: &Installation, case: &Case) -> Observed {
    let mut stored: Vec<_> =
        items(&case.0["inventory"]).iter().chain(case.0.get("oldObject")).cloned().collect();
    stored.sort_by_key(path);
    stored.dedup();
    for object in &stored {
        cluster.send("seeder", Method::POST, &collection(object), object).ok();
        if object["kind"] == "CustomResourceDefinition" {
            let text = |pointer| object.pointer(pointer).unwrap().as_str().unwrap();
            let api_version = format!("{}/{}", text("/spec/group"), text("/spec/versions/0/name"));
            cluster.wait_until_served(&api_version, text("/spec/names/plural"));
        }
    }
    let mut object = case.subject().clone();
    let answer = match case.operation() {
        "CREATE" if case.0["dryRun"] == true => cluster.dry_run(&object),
        "CREATE" => cluster.create(&object),
        "DELETE" => cluster.delete(&path(&object)),
        _ => {
            object["metadata"]["resourceVersion"] =
                cluster.get(&path(&object)).ok()["metadata"]["resourceVersion"].take();
            cluster.send("admin", Method::PUT, &path(&object), &object)
        }
    };
    assert!(answer.is_ok() || answer.status == 403, "{}: {answer:?}", case.name());
    let mut created = items(&cluster.get(WORKLOAD_DEFINITIONS).ok()["items"]).to_vec();
    created.retain(|definition| stored.iter().all(|object| path(object) != path(definition)));

    let is_stored = answer.is_ok() && case.operation() == "CREATE";
    for object in stored.iter().chain(&created).chain(is_stored.then_some(&answer.body)) {
        cluster.send(
            "seeder",
            Method::PATCH,
            &path(object),
            &json!({"metadata": {"finalizers": null, "labels": null}}),
        );
        cluster.delete(&path(object));
        if object["kind"].as_str().unwrap().ends_with("PropagationPolicy") {
            let mut rival = object.clone();
            rival["metadata"] =
                json!({"name": "probe", "namespace": object["metadata"]["namespace"]});
            eventually("the deletion is seen", || {
                !cluster.dry_run(&rival).warnings.concat().contains("same rank")
            });
        }
        if object["kind"] == "WorkloadDefinition" {
            let mut user = component("probe", &json!({"type": object["metadata"]["name"]}));
            user["metadata"]["namespace"] = object["metadata"]["namespace"].clone();
            eventually("the deletion is seen", || !cluster.dry_run(&user).is_ok());
        }
    }
    let violations = answer.denial().lines().map(String::from).collect();
    Observed {
        allowed: answer.is_ok(),
        violations,
        warnings: answer.warnings,
        policies: Vec::new(),
        object: answer.body,
        created,
    }
}

pub(super) fn assert_same_as_check(cluster: &Installation, case: &Case) {
    let (live, offline) = (through_the_cluster(cluster, case), case.through_check());
    case.assert_met_by(&live);
    let as_offline = |line: &String| {
        let export = "export it from the cluster with kubectl, and give it with --inventory";
        line.replace("install its CRD first", "give its CRD with --inventory")
            .replace("apply it first", export)
    };
    assert_eq!(
        (&Vec::from_iter(live.violations.iter().map(as_offline)), &live.warnings),
        (&offline.violations, &offline.warnings),
        "{}",
        case.name()
    );
}

#[test]
fn every_case_gets_the_verdict_and_the_words_of_check() {
    let cluster = Installation::new();
    let _replicas = cluster.replicas::<1>(&[]);
    cluster.exempt_seeder();
    add_other_kinds(&cluster);
    kubevela::add_kubevela_kinds(&cluster);
    for configuration in [MUTATING, VALIDATING] {
        let registered = cluster.get(configuration).ok()["webhooks"].to_string();
        assert!(!registered.contains("work.karmada.io"), "left to karmada-webhook: {registered}");
    }
    cluster.create_namespace("other");
    cluster.create_namespace("vela-system");
    for case in case::all().into_iter().filter(Case::is_for_guards) {
        assert_same_as_check(&cluster, &case);
    }
}

#[test]
fn kubectl_applies_the_examples_with_crds_that_came_later() {
    let cluster = Installation::in_empty(ControlPlane::speaking(Version::HTTP_2), &[]);
    let replica = cluster.replica(&[]);
    cluster.add_custom_kinds();
    wait_until_guarded(&cluster);
    let apply = |name: &str| {
        cluster.kubectl(
            &[
                "apply",
                "-f",
                &format!("{}/../../examples/guards/{name}", env!("CARGO_MANIFEST_DIR")),
            ],
            "",
        )
    };
    for outcome in ["created", "unchanged"] {
        assert!(apply("kubevela.yaml").succeeded().stdout.contains(outcome));
        apply("karmada.yaml").succeeded();
    }
    apply("mistakes.yaml")
        .failed_with(1, "already held by ResourceInterpreterCustomization \"till-health\"");
    cluster
        .get("/apis/core.oam.dev/v1beta1/namespaces/shop/workloaddefinitions/deployments.apps")
        .ok();

    assert_eq!(replica.metric("portcullis_requests_total{http=\"1\"}"), 0.0);

    let goose = component(
        "goose",
        &json!({"definition": {"apiVersion": "farm.example/v1", "kind": "Goose"}}),
    );
    cluster.create(&goose).assert_denied("does not serve");
    cluster.create(&crd(["farm.example/v1", "Goose", "geese", "Namespaced"])).ok();
    cluster.wait_until_served("farm.example/v1", "geese");
    assert_eq!(cluster.create(&goose).ok()["spec"]["workload"]["type"], "geese.farm.example");
}

#[test]
fn stranded_objects_large_objects_and_racing_definitions() {
    let cluster = Installation::new();
    let _replicas = cluster.replicas::<2>(&[]);
    cluster.exempt_seeder();

    let mut stranded = policy("stranded", "other");
    stranded["metadata"]["finalizers"] = json!(["shop.example/hold"]);
    cluster.send("seeder", Method::POST, &collection(&stranded), &stranded).ok();
    cluster.delete(&path(&stranded)).ok();
    cluster
        .patch(&path(&stranded), &json!({"metadata": {"labels": {"a": "b"}}}))
        .assert_denied("own namespace");
    cluster.patch(&path(&stranded), &json!({"metadata": {"finalizers": null}})).ok();
    assert_eq!(cluster.get(&path(&stranded)).status, 404);

    // Each `<` takes six bytes in a review.
    let mut large = component("large", &deployment_workload());
    large["spec"]["extension"] = "<".repeat(2_500_000).into();
    assert_eq!(cluster.dry_run(&large).ok()["spec"]["workload"]["type"], "deployments.apps");

    let rivals: Vec<Json> =
        (0..8).map(|n| component(&format!("c{n}"), &deployment_workload())).collect();
    for answer in super::races::at_once(&rivals, |rival| cluster.create(rival)) {
        answer.ok();
    }
    assert_eq!(items(&cluster.get(WORKLOAD_DEFINITIONS).ok()["items"]).len(), 1);
}
