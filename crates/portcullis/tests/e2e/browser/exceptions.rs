//! A drafted exception lets the same request pass, and no more than it has to.

use super::*;
use crate::support::server::assert_denied;
use crate::support::{review, stream, write};

fn labelled(mut object: Json, labels: &Json) -> Json {
    object["metadata"]["labels"] = labels.clone();
    object
}

fn workload(api_version: &str, kind: &str, name: &str, labels: &Json) -> Json {
    let template = json!({"metadata": {"labels": labels}, "spec": pod("", "", "a:latest")["spec"]});
    json!({
        "apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"},
        "spec": {"template": template},
    })
}

fn ask(server: &Server, object: &Json) -> Json {
    server.ask("/validate", &review(object))
}

#[test]
fn a_draft_covers_the_next_run_of_a_job_and_every_pod_of_a_stateful_set() {
    let (server, browser) = at("/");
    let job = |name: &str, uid: &str| {
        let labels = json!({"controller-uid": uid, "batch.kubernetes.io/controller-uid": uid, "job-name": name});
        workload("batch/v1", "Job", name, &labels)
    };
    assert_denied(&ask(&server, &job("report", "1")), "[no-latest]");
    waive(&browser, &server, "report");
    assert_eq!(ask(&server, &job("report", "2"))["allowed"], true);
    assert_eq!(ask(&server, &pod("shop", "report-x7k2p", "a:latest"))["allowed"], true);
    assert_denied(&ask(&server, &job("report-daily", "3")), "[no-latest]");

    let member = |app: &str, index: u8| {
        let name = format!("{app}-{index}");
        let labels = json!({
            "app": app, "statefulset.kubernetes.io/pod-name": name, "controller-revision-hash": name,
            "apps.kubernetes.io/pod-index": index.to_string(),
        });
        labelled(pod("shop", &name, "a:latest"), &labels)
    };
    assert_denied(&ask(&server, &member("store", 0)), "[no-latest]");
    waive(&browser, &server, "store-0");
    assert_eq!(ask(&server, &member("store", 1))["allowed"], true);
    assert_denied(&ask(&server, &member("queue", 0)), "[no-latest]");
    browser.assert_no_errors(&[]);
}

#[test]
fn a_draft_for_an_exec_is_for_that_pod_and_that_user() {
    let (server, browser) = at("/");
    enforce(&server, "no-shell", "false", &json!({"kinds": ["Pod"], "subresources": ["exec"]}));
    let exec = |user: &str, name: &str| {
        let mut request = review(&json!({"apiVersion": "v1", "kind": "PodExecOptions"}));
        for (key, value) in [
            ("operation", json!("CONNECT")),
            ("resource", json!({"group": "", "version": "v1", "resource": "pods"})),
            ("subResource", json!("exec")),
            ("namespace", json!("shop")),
            ("name", json!(name)),
            ("userInfo", json!({"username": user})),
        ] {
            request["request"][key] = value;
        }
        server.ask("/validate", &request)
    };
    assert_denied(&exec("ann", "cart"), "[no-shell]");
    waive(&browser, &server, "connect");
    browser.expect_value("spec.match.users", "ann");
    assert_eq!(exec("ann", "cart")["allowed"], true);
    assert_denied(&exec("bob", "cart"), "[no-shell]");
    assert_denied(&exec("ann", "till"), "[no-shell]");
    browser.assert_no_errors(&[]);
}

#[test]
fn a_draft_from_a_finding_covers_the_pods_and_previews_what_else_it_covers() {
    let (folder, labels) = (tempfile::tempdir().unwrap(), json!({"app": "web"}));
    let web = workload("apps/v1", "Deployment", "web", &labels);
    let stray = labelled(pod("shop", "stray", "a:latest"), &labels);
    let objects = stream(&[web.clone(), stray, pod("shop", "apart", "a:latest")]);
    let server = Server::start(&["--inventory", &write(folder.path(), "all.json", objects)]);
    create_no_latest(&server);
    let browser = signed_in(&server);
    browser.open(&url(&server, "/findings?search=deployment"));
    browser.press("Waive…");
    browser.expect("#impact", "2 of 3 stored objects would newly be covered");
    browser.expect("#impact", "shop/stray");
    create_exception(&browser);
    assert_eq!(ask(&server, &web)["allowed"], true);
    let made = labelled(pod("shop", "web-5d9f8-x7k2p", "a:latest"), &labels);
    assert_eq!(ask(&server, &made)["allowed"], true);
    assert_denied(&ask(&server, &pod("shop", "apart", "a:latest")), "[no-latest]");
    browser.assert_no_errors(&[]);
}

#[test]
fn a_draft_names_every_rule_however_many_violations_come_first() {
    let (server, browser) = at("/");
    enforce(&server, "the-last", "false", &json!({"kinds": ["Deployment"]}));
    let mut crowded = workload("apps/v1", "Deployment", "crowded", &json!({"app": "crowded"}));
    let container = |number| json!({"name": format!("c{number}"), "image": "a:latest"});
    crowded["spec"]["template"]["spec"]["containers"] = (0..25).map(container).collect();
    assert_denied(&ask(&server, &crowded), "[no-latest]");
    waive(&browser, &server, "crowded");
    browser.expect_value("spec.rules:name", "no-latest\nthe-last");
    assert_eq!(ask(&server, &crowded)["allowed"], true);
    // One rule is about the Deployment itself, which lacks the labels of its Pods.
    assert_eq!(ask(&server, &pod("shop", "crowded-5d9f8c7b6-x7k2p", "a:latest"))["allowed"], true);
    browser.assert_no_errors(&[]);
}

#[test]
fn none_is_offered_for_a_unique_key() {
    let ingress = |name: &str| {
        json!({
            "apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
            "metadata": {"name": name, "namespace": "shop"}, "spec": {"rules": [{"host": "a.example"}]},
        })
    };
    let folder = tempfile::tempdir().unwrap();
    let given = write(folder.path(), "all.json", stream(&[ingress("first"), ingress("second")]));
    let server = Server::start(&["--inventory", &given]);
    create(&server, "policies", "hosts", &json!({"template": "unique-ingress-host"}));
    create(&server, "rules", "hosts", &json!({"policy": "hosts"}));
    assert_denied(&ask(&server, &ingress("third")), "already held");
    let browser = signed_in(&server);
    browser.press("Rejections");
    browser.press("shop/third");
    browser.expect(".note", "No exception can waive hosts: it has unique keys");
    assert_eq!(browser.count("[href^='/new/exceptions']"), 0);
    browser.press("Audit findings");
    browser.expect("#results", "shop/second");
    assert_eq!(browser.count("[href^='/new/exceptions']"), 0);
    browser.assert_no_errors(&[]);
}

#[test]
fn a_blank_one_takes_a_name_users_a_listed_rule_and_a_date() {
    let (server, browser) = at("/new/exceptions");
    let offered = "return [...document.getElementsByName('spec.rules:name')[0].list.options]
        .map((own) => own.value)";
    assert_eq!(browser.run(offered), json!(["no-latest"]));
    browser.fill_at("input[name='metadata.name']", "on-call");
    browser.fill("spec.rules:name", "no-latest");
    browser.fill("spec.match.users", "ann");
    browser.paste("spec.expiresAt", "2099-01-31T12:30");
    create_exception(&browser);
    let spec = stored(&server, "exceptions/on-call")["spec"].take();
    assert_eq!(spec["match"], json!({"users": ["ann"]}));
    assert_eq!(spec["expiresAt"], "2099-01-31T12:30:00Z");
    browser.assert_no_errors(&[]);
}

#[test]
fn a_draft_by_name_gives_each_kind_its_own_names() {
    let (server, browser) = at("/");
    let job = |name: &str| workload("batch/v1", "Job", name, &json!({}));
    let deployment = |name: &str| workload("apps/v1", "Deployment", name, &json!({}));
    let replica_set = |name: &str| workload("apps/v1", "ReplicaSet", name, &json!({}));
    let named = |name: &str| labelled(pod("shop", name, "a:latest"), &json!({}));
    let generated = |mut object: Json, prefix: &str| {
        object["metadata"]["generateName"] = prefix.into();
        object
    };
    let long = "long".repeat(15);
    for (search, refused, admitted, others) in [
        (
            "backup",
            job("backup"),
            vec![named("backup-x7k2p"), generated(named(""), "backup-")],
            vec![job("backup-mysql"), job("backup-2"), job("backup-https"), deployment("backup")],
        ),
        (
            "deployment",
            deployment("db"),
            vec![replica_set("db-5d9f8c7b6"), named("db-5d9f8c7b6-x7k2p")],
            vec![deployment("db-mysql"), deployment("db-5d9f8"), named("db-0"), named("db-x7k2p")],
        ),
        (
            "migrate",
            generated(job("migrate-x7k2p"), "migrate-"),
            vec![job("migrate-b2c4d"), named("migrate-b2c4d-x7k2p")],
            vec![job("migrate-anything-else"), named("migrate-x7k2p")],
        ),
        (
            "longlong",
            job(&long),
            vec![named(&format!("{}x7k2p", &long[..58]))],
            vec![job(&format!("{long}-2")), job(&format!("{}x7k2p", &long[..58]))],
        ),
        ("alone", named("alone"), vec![], vec![deployment("alone")]),
    ] {
        assert_denied(&ask(&server, &refused), "[no-latest]");
        waive(&browser, &server, search);
        if !admitted.is_empty() {
            browser.expect(".also", "whatever else has a name that fits");
        }
        for object in admitted.iter().chain([&refused]) {
            assert_eq!(ask(&server, object)["allowed"], true, "{object}");
        }
        others.iter().for_each(|other| assert_denied(&ask(&server, other), "[no-latest]"));
    }
}

#[test]
fn a_draft_by_labels_takes_those_that_identify_the_workload_and_only_its_kinds() {
    let (server, browser) = at("/");
    let chart = |name: &str, version: &str| {
        let labels = json!({
            "app.kubernetes.io/name": name, "app.kubernetes.io/managed-by": "Helm",
            "app.kubernetes.io/version": version, "helm.sh/chart": format!("{name}-{version}"),
        });
        workload("apps/v1", "Deployment", name, &labels)
    };
    assert_denied(&ask(&server, &chart("web", "1")), "[no-latest]");
    waive(&browser, &server, "web");
    browser.expect(".also", "whatever else has these labels");
    let scope = json!({
        "kinds": ["Deployment", "ReplicaSet", "Pod"], "namespaces": ["shop"],
        "labelSelector": {"matchLabels": {"app.kubernetes.io/name": "web", "app.kubernetes.io/managed-by": "Helm"}},
    });
    assert_eq!(stored(&server, "exceptions/shop-web")["spec"]["match"], scope);
    assert_eq!(ask(&server, &chart("web", "2"))["allowed"], true);

    let shared = json!({"app.kubernetes.io/managed-by": "Helm"});
    let nameless = workload("apps/v1", "Deployment", "queue", &shared);
    assert_denied(&ask(&server, &nameless), "[no-latest]");
    waive(&browser, &server, "queue");
    assert_eq!(ask(&server, &nameless)["allowed"], true);
    assert_denied(&ask(&server, &chart("other", "1")), "[no-latest]");
}

#[test]
fn one_that_has_ended_already_says_so() {
    let (_server, browser) = at("/new/exceptions");
    browser.fill_at("input[name='metadata.name']", "late");
    browser.fill("spec.rules:name", "no-latest");
    browser.fill("spec.match.users", "ann");
    browser.paste("spec.expiresAt", "2001-01-31T12:30");
    create_exception(&browser);
    browser.expect("#ended", "end has passed, so it covers nothing");
}
