//! History of changes by kubectl, and rejections across a rolling restart. One control plane serves all.

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::api::{grant, stranger};
use super::control_plane::path;
use super::installation::*;
use crate::api::client::*;
use crate::api::history::{changes_are_told_and_undone, story};
use crate::support::case::items;
use crate::support::server::Server;
use crate::support::*;

const FLAGS: &[&str] = &["--shutdown-delay=0s", "--audit-interval=off"];
const HISTORIES: &str = "/apis/portcullis.dev/v1alpha1/histories";

#[track_caller]
fn expect_story(cluster: &Installation, object: &str, wanted: &str) {
    let (arguments, mut told) = (format!("history -o json {object}"), String::new());
    eventually(wanted, || {
        let now =
            story(&cluster.portcullis(&Vec::from_iter(arguments.split(' '))).succeeded().json());
        if now != told {
            eprintln!("{object}: {now}");
        }
        told = now;
        told == wanted
    });
}

fn described(text: &str) -> Json {
    json!({"spec": {"description": text}})
}

#[test]
fn every_change_has_its_author_and_rejections_outlive_their_replicas() {
    let cluster = Installation::new();
    cluster.add_default_account("shop");
    let early = cluster.create(&own("Policy", "early", &json!({"template": "host-paths"}))).ok();
    let mut replicas = cluster.replicas::<2>(FLAGS);
    expect_story(&cluster, "policy/early", "found by ? late");
    changes_are_told_and_undone(&Api::new(&replicas[0], "admin"));
    kubectl_is_recorded_and_a_review_alone_is_not(&cluster, &replicas[0]);
    history_takes_the_rights_to_its_object(&cluster, &replicas[0]);
    a_rolling_restart_keeps_rejections(&cluster, &mut replicas);

    // Nobody is locked out while we are down, and what happened is found afterwards.
    replicas.iter_mut().for_each(|replica| cluster.stop(replica));
    cluster.patch(&path(&early), &described("unseen")).ok();
    cluster.delete("/apis/portcullis.dev/v1alpha1/policies/strict").ok();
    cluster.portcullis(&["undo", "policy/early"]).failed_with(2, "is not in the history");
    let _replica = cluster.replica(FLAGS);
    expect_story(&cluster, "policy/early", "found by ? late, updated by ? late");
    expect_story(&cluster, "policy/strict", "created by admin, deleted by ? late");
    let undone = cluster.portcullis(&["undo", "policy/early"]).succeeded().stdout;
    assert!(
        undone.contains("-  description: unseen\n") && undone.ends_with("policy/early updated\n"),
        "{undone}"
    );
}

fn kubectl_is_recorded_and_a_review_alone_is_not(cluster: &Installation, replica: &Server) {
    let (mut rule, by) = (own("Rule", "registries", &registries().1), |user, path: &str, patch| {
        cluster.send(user, Method::PATCH, path, &patch)
    });
    rule["spec"]["policy"] = "past".into();
    rule["metadata"]["annotations"] = json!({"portcullis.dev/author": "someone-else"});
    cluster.apply(&rule).succeeded();
    let at = &path(&rule);
    cluster.wait_for_state(&rule, "Active");
    // Our own writes of the status come between these.
    for (user, text) in [("seeder", "1"), ("admin", "2"), ("seeder", "3")] {
        by(user, at, described(text)).ok();
    }
    let mut told =
        "created by admin, updated by seeder, updated by admin, updated by seeder".to_owned();
    expect_story(cluster, "rule/registries", &told);
    let stored = cluster.get(at).ok();
    assert_eq!(stored["metadata"]["annotations"].as_object().unwrap().len(), 2);
    assert!(stored["metadata"]["labels"].is_null() && stored["metadata"]["finalizers"].is_null());

    // A dry run, and a review that the API server never sent.
    cluster.wait_for_state(&rule, "Active");
    by("admin", &format!("{at}?dryRun=All"), described("4")).ok();
    let forge = |route: &str, text: &str| {
        let old = cluster.get(at).ok();
        let mut forged = review(&old);
        let request = &mut forged["request"];
        (request["operation"], request["userInfo"]) = ("UPDATE".into(), json!({"username": "ann"}));
        (request["object"]["spec"]["description"], request["oldObject"]) = (text.into(), old);
        replica.post(route).json(&forged).send().unwrap().status()
    };
    assert_eq!(forge("/history/guessed", "4"), 403);
    let route = || cluster.secret_path().replace("/validate/", "/history/");
    eventually("the secret is taken", || forge(&route(), "never stored") == 200);
    by("seeder", at, described("4")).ok();
    told += ", updated by seeder";
    expect_story(cluster, "rule/registries", &told);
    // Even with the secret of the path, a writer cannot put the blame on someone else.
    cluster.wait_for_state(&rule, "Active");
    eventually("the secret is taken", || forge(&route(), "5") == 200);
    by("seeder", at, described("5")).ok();
    told += ", updated by ?";
    expect_story(cluster, "rule/registries", &told);
    assert!(!cluster.get(HISTORIES).ok().to_string().contains("never stored"));

    cluster.send("seeder", Method::DELETE, at, &Json::Null).ok();
    expect_story(cluster, "rule/registries", &format!("{told}, deleted by seeder"));
    let listed = cluster.portcullis(&["history"]).succeeded().stdout;
    assert!(listed.starts_with("rule/registries deleted by seeder, at 2"), "{listed}");
    cluster.portcullis(&["undo", "rules/registries", "--dry-run"]).succeeded();
    assert_eq!(cluster.get(at).status, 404);
    cluster.portcullis(&["undo", "rules/registries"]).succeeded();
    assert_eq!(cluster.get(at).ok()["spec"]["description"], "5");
    cluster.wait_for_state(&rule, "Active");
}

fn history_takes_the_rights_to_its_object(cluster: &Installation, replica: &Server) {
    cluster.create_namespace("bank");
    let (admin, lead) = (Api::new(replica, "admin"), stranger(cluster, replica, "lead"));
    let rules = |namespace: &str| format!("namespaces/{namespace}/namespacerules");
    let spec =
        json!({"policy": "past", "parameters": {"registries": ["a.example"]}, "action": "audit"});
    grant(
        cluster,
        "lead",
        "shop",
        &["get", "list", "create", "delete"],
        "namespacerules.portcullis.dev",
    );
    eventually("the role counts", || lead.get(&rules("shop")).status == 200);
    lead.create(&rules("shop"), "own", &spec);
    admin.create(&rules("bank"), "own", &spec);
    let own = format!("{}/own", rules("shop"));
    admin.post(&format!("{own}/disable"), &Json::Null).ok();
    lead.post(&format!("{own}/undo"), &Json::Null).refused(403, "may not update namespacerules");
    lead.delete(&own).ok();
    lead.post(&format!("{own}/undo"), &Json::Null).ok();
    let name = "system:serviceaccount:shop:lead";
    let told = format!("created by {name}, updated by admin, deleted by {name}, created by {name}");
    expect_story(cluster, "namespacerule/own -n shop", &told);
    assert_eq!(story(&lead.get(&format!("{own}/history")).ok()), told);
    for hidden in [
        &format!("{}/own/history", rules("bank")),
        "policies/past/rules/registries/history",
        "deletions",
        "deletions?namespace=bank",
    ] {
        lead.get(hidden).refused(403, "lead\" may not ");
    }
    lead.get("deletions?namespace=shop").ok();
}

fn a_rolling_restart_keeps_rejections(cluster: &Installation, replicas: &mut [Server; 2]) {
    let mut retried = pod("shop", "", "nginx");
    retried["metadata"] = json!({"namespace": "shop", "generateName": "web-"});
    eventually("it is in force", || cluster.dry_run(&retried).denial().contains("[registries]"));
    let listed = |replica: &Server| {
        let listed = Api::new(replica, "admin").get("decisions?search=web-").ok();
        let real = items(&listed["items"]).iter().filter(|notice| notice["dryRun"] == false);
        Vec::from_iter(real.cloned())
    };
    for place in &mut *replicas {
        (0..20).for_each(|_| cluster.create(&retried).assert_denied("[registries]"));
        let mut leaving = std::mem::replace(place, cluster.replica(FLAGS));
        cluster.create(&retried).assert_denied("[registries]");
        cluster.stop(&mut leaving);
    }
    for replica in &*replicas {
        let kept = listed(replica);
        assert!(kept.len() == 1 && kept[0]["count"] == 42, "{kept:?}");
        let id = kept[0]["id"].as_str().unwrap();
        let record = Api::new(replica, "admin").get(&format!("decisions/{id}")).ok();
        assert!(record["count"] == 42 && record["review"].is_object(), "{record}");
    }
}
