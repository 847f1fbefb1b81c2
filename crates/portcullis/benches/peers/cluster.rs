//! Behind a real API server: how soon a change is enforced and a denial is seen, and what the
//! webhook adds to a write.

// It is below this module, since only here can the control plane be seen.
#[path = "applying.rs"]
pub(crate) mod applying;
#[path = "audit.rs"]
pub(crate) mod audit;
#[expect(dead_code, reason = "it is the tests' too")]
#[path = "../../tests/e2e/api/client.rs"]
mod client;
#[expect(dead_code, reason = "it is the tests' too")]
#[path = "../../tests/e2e/cluster/control_plane.rs"]
mod control_plane;
#[path = "generation.rs"]
pub(crate) mod generation;
#[expect(dead_code, reason = "it is the tests' too")]
#[path = "../../tests/e2e/cluster/installation.rs"]
mod installation;
#[path = "link_order.rs"]
pub(crate) mod link_order;
#[path = "manager.rs"]
pub(crate) mod manager;
#[expect(dead_code, reason = "it is the tests' too")]
#[path = "../../tests/e2e/cluster/proxy.rs"]
mod proxy;

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value as Json, json};

use crate::load::Endpoint;
use crate::support::server::Server;
use crate::support::{eventually, review};
use crate::workload::{Library, Review};
use crate::{median, quantile};
use client::{Api, pod};
use control_plane::ControlPlane;
use installation::Installation;

const TRIALS: usize = 20;

/// Milliseconds from the start of `change` until `is_seen`.
fn time_until(change: impl FnOnce(), mut is_seen: impl FnMut() -> bool) -> f64 {
    let started = Instant::now();
    change();
    while !is_seen() {
        assert!(started.elapsed() < Duration::from_secs(30), "it was never seen");
        std::thread::sleep(Duration::from_millis(1));
    }
    started.elapsed().as_secs_f64() * 1e3
}

fn report(what: &str, trial: impl FnMut(usize) -> f64) {
    let times: Vec<_> = (0..TRIALS).map(trial).collect();
    println!(
        "{what}: median {:.0} ms, at most {:.0} ms in {TRIALS}",
        median(&times),
        quantile(&times, 1.0)
    );
}

fn add_rule(api: &Api, name: &str) {
    let spec =
        json!({"match": {"names": [name]}, "parameters": {"registries": ["registry.example"]}});
    api.create("policies/registries/rules", name, &spec);
}

pub(crate) fn run(library: Option<&Library>) {
    let server = Server::start(&[]);
    let token = std::fs::read_to_string(server.folder.path().join("token")).unwrap();
    let (api, endpoint) = (Api::new(&server, token.trim()), Endpoint::of(&server));
    api.create("policies", "registries", &json!({"template": "trusted-registries"}));
    report("standalone, a rule sent to the API until it refuses", |n| {
        let (name, mut connection) = (format!("rule-{n}"), endpoint.connect());
        let review = review(&pod("shop", &name, "nginx")).to_string();
        time_until(
            || add_rule(&api, &name),
            || String::from_utf8_lossy(&connection.ask(&review)).contains("Forbidden"),
        )
    });

    let cluster = Installation::in_empty(ControlPlane::start(), &["--gatekeeper"]);
    for namespace in ["shop", "spared"] {
        cluster.create_namespace(namespace);
        cluster.add_default_account(namespace);
    }
    // The API server calls only the first, and the API is asked only on the second.
    let flags = ["--gatekeeper", "--exempt-namespace=spared"];
    let (_called, other) = (cluster.replica(&flags), cluster.launch(&flags));
    other.wait_until_ready();
    let api = Api::new(&other, "admin");
    api.create("policies", "registries", &json!({"template": "trusted-registries"}));
    let is_refused = |name: &str| {
        cluster.dry_run(&pod("shop", name, "nginx")).denial().contains(&format!("[{name}]"))
    };
    report("a rule sent to one replica's API until another refuses a write", |n| {
        let name = format!("rule-{n}");
        time_until(|| add_rule(&api, &name), || is_refused(&name))
    });
    let mut stream = api.follow("outcome=denied");
    report("a write that one replica refuses until it is in another's stream", |n| {
        let name = format!("rule-{n}");
        let write = || cluster.create(&pod("shop", &name, "nginx")).assert_denied(&name);
        time_until(write, || {
            stream.next().is_some_and(|seen| seen["name"] == *name && seen["dryRun"] != true)
        })
    });
    api.delete("policies/registries?cascade=true").ok();

    store_template(&cluster, &names_template());
    // For five seconds after a CRD is made, the API server holds each create back for two.
    std::thread::sleep(Duration::from_secs(6));
    report("a constraint stored until it refuses a write", |n| {
        let name = format!("constraint-{n}");
        let constraint = json!({
            "apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "BenchName", "metadata": {"name": name},
            "spec": {"match": {"name": name, "kinds": [{"apiGroups": [""], "kinds": ["Pod"]}]}},
        });
        time_until(|| store_constraint(&cluster, &constraint), || is_refused(&name))
    });
    if let Some(library) = library {
        added_to_a_write(&cluster, library);
    }
}

fn names_template() -> Json {
    let rego = "package name\nviolation[{\"msg\": \"no\"}] { input.review.name }";
    json!({
        "apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": "benchname"},
        "spec": {"crd": {"spec": {"names": {"kind": "BenchName"}}},
            "targets": [{"target": "admission.k8s.gatekeeper.sh", "rego": rego}]},
    })
}

fn store_template(cluster: &Installation, template: &Json) {
    cluster.create(template).ok();
    cluster.wait_until_served(
        "constraints.gatekeeper.sh/v1beta1",
        template["metadata"]["name"].as_str().unwrap(),
    );
}

fn store_constraint(cluster: &Installation, constraint: &Json) {
    let plural = constraint["kind"].as_str().unwrap().to_lowercase();
    cluster
        .send(
            "admin",
            Method::POST,
            &format!("/apis/constraints.gatekeeper.sh/v1beta1/{plural}"),
            constraint,
        )
        .ok();
}

/// The same Pod in turns: in a namespace that the library judges, and in one for which no webhook is called.
fn added_to_a_write(cluster: &Installation, library: &Library) {
    library.templates.iter().for_each(|template| store_template(cluster, template));
    library.constraints.iter().for_each(|constraint| store_constraint(cluster, constraint));
    let in_namespace = |review: &str, namespace: &str, serial| {
        let mut pod =
            Review::named(review).varied(serial).parse::<Json>().unwrap()["request"]["object"]
                .take();
        let metadata = pod["metadata"].as_object_mut().unwrap();
        metadata.retain(|key, _| ["name", "labels", "annotations"].contains(&key.as_str()));
        metadata.insert("namespace".into(), namespace.into());
        pod["spec"]["serviceAccountName"] = "default".into();
        pod
    };
    let last = library.constraints.last().unwrap()["metadata"]["name"].as_str().unwrap();
    eventually("the library is enforced", || {
        let mut pod = in_namespace("pod-denied", "shop", 0);
        pod["spec"]["volumes"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "x", "nfs": {"server": "a", "path": "/"}}));
        cluster.dry_run(&pod).denial().contains(&format!("[{last}]"))
    });
    let create = |namespace, serial| {
        let pod = in_namespace("pod-allowed", namespace, serial);
        time_until(|| drop(cluster.create(&pod).ok()), || true)
    };
    let (judged, spared): (Vec<_>, Vec<_>) =
        (0..300).map(|n| (create("shop", n), create("spared", n))).unzip();
    for (name, share) in [("median", 0.5), ("p99", 0.99)] {
        let (with, without) = (quantile(&judged, share), quantile(&spared, share));
        println!(
            "a Pod create, {name}: {with:.1} ms under the library, {without:.1} ms with no webhook"
        );
    }
}
