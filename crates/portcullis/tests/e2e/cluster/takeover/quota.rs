//! FederatedResourceQuotas, in a cluster and in `check`.

use serde_json::{Value as Json, json};

use super::{binding, quota};
use crate::cluster::control_plane::{Answer, path};
use crate::cluster::installation::{Installation, LEDGER};
use crate::cluster::races::at_once;
use crate::support::case::items;
use crate::support::server::Server;
use crate::support::*;

const BINDINGS: &str = "/apis/work.karmada.io/v1alpha2/namespaces/shop/resourcebindings";
const QUOTAS: &str = "/apis/policy.karmada.io/v1alpha1/namespaces/shop/federatedresourcequotas";

#[track_caller]
fn assert_exceeds(answer: &Answer, problem: &str) {
    answer.assert_denied(problem);
    assert_eq!(answer.body["reason"], "QuotaExceeded", "{answer:?}");
}

pub(super) fn a_burst_gets_what_fits(cluster: &Installation, replicas: &[Server]) {
    let stored = cluster.create(&quota("team", &json!({"cpu": "5", "requests.memory": "1Mi"})));
    assert_eq!(stored.warnings.len(), 1, "{stored:?}");
    assert!(
        stored.warnings[0].contains("limits nothing")
            && stored.warnings[0].ends_with("write memory")
    );
    cluster.create(&quota("roomy", &json!({"cpu": "100", "memory": "1Ti"}))).ok();

    let judged = |replica: &Server| replica.metric("portcullis_reviews_total{stage=\"validate\"");
    let before: Vec<_> = replicas.iter().map(judged).collect();
    cluster.proxy.hang_up();
    let burst: Vec<_> = (0..200).map(|n| binding(&format!("web-{n}"), 1)).collect();
    let answers = at_once(&burst, |object| cluster.create(object));
    for answer in answers.iter().filter(|answer| !answer.is_ok()) {
        assert_exceeds(
            answer,
            "cpu 100m exceeds FederatedResourceQuota \"team\": others use 5 of its 5",
        );
    }
    assert_eq!(answers.iter().filter(|answer| answer.is_ok()).count(), 50);
    assert_eq!(items(&cluster.get(BINDINGS).ok()["items"]).len(), 50);
    assert!(replicas.iter().zip(before).all(|(replica, before)| judged(replica) > before));

    let used =
        |name: &str| cluster.get(&format!("{QUOTAS}/{name}")).ok()["status"]["overallUsed"].take();
    eventually("the statuses are current", || {
        used("team") == json!({"cpu": "5"})
            && used("roomy") == json!({"cpu": "5", "memory": "3200Mi"})
    });
    eventually("the ledger is empty", || {
        !cluster.get(LEDGER).ok()["metadata"]["annotations"].to_string().contains("usage")
    });
}

/// It begins with 50 bindings that fill the quota `team`.
pub(super) fn only_growth_is_charged(cluster: &Installation) {
    let stored = cluster.get(BINDINGS).ok()["items"].take();
    let scale = |n: usize, replicas: i64| {
        let clusters = json!([{"name": "west", "replicas": replicas}]);
        cluster.patch(&path(&stored[n]), &json!({"spec": {"clusters": clusters}}))
    };
    let set_limit = |cpu: &str| {
        cluster.patch(&format!("{QUOTAS}/team"), &json!({"spec": {"overall": {"cpu": cpu}}})).ok()
    };
    assert_exceeds(
        &scale(0, 2),
        "cpu 200m exceeds FederatedResourceQuota \"team\": others use 4900m of its 5",
    );
    assert_exceeds(&cluster.dry_run(&binding("dry", 1)), "others use 5 of its 5");
    let mut parts = binding("parts", 0);
    let component =
        json!({"name": "a", "replicas": 3, "replicaRequirements": {"resourceRequest": {"cpu": 1}}});
    parts["spec"]["components"] = json!([component]);
    parts["spec"]["clusters"] = json!([{"name": "west"}, {"name": "east"}]);
    assert_exceeds(&cluster.create(&parts), "cpu 6 exceeds");
    let mut old = binding("old", 1);
    old["apiVersion"] = "work.karmada.io/v1alpha1".into();
    old["spec"]["resource"]["resourcePerReplicas"] = json!({"cpu": "2"});
    assert_exceeds(&cluster.create(&old), "cpu 2 exceeds");
    let mut negative = binding("negative", 1);
    negative["spec"]["clusters"] =
        json!([{"name": "west", "replicas": 1}, {"name": "east", "replicas": -1}]);
    assert_exceeds(&cluster.create(&negative), "cpu 100m exceeds");
    negative["spec"]["clusters"] = json!([{"name": "west", "replicas": "1"}]);
    cluster.create(&negative).assert_denied("spec.clusters[0].replicas: must be an integer");

    // Far over the limit, a binding can still shrink or be labelled.
    set_limit("1");
    scale(0, 0).ok();
    cluster.patch(&path(&stored[1]), &json!({"metadata": {"labels": {"a": "b"}}})).ok();
    assert_exceeds(&scale(0, 1), "others use 4900m of its 1");

    // The API server admits each of these again after a conflict. There is room for the growth once.
    set_limit("5200m");
    let writers: Vec<_> = (0..4)
        .map(|n| {
            json!({
                "metadata": {"labels": {format!("writer-{n}"): ""}},
                "spec": {"clusters": [{"name": "west", "replicas": 2}]},
            })
        })
        .collect();
    let answers = at_once(&writers, |patch| cluster.patch(&path(&stored[0]), patch));
    assert!(answers.iter().all(Answer::is_ok), "{answers:#?}");
    // A create that is admitted and then fails, since the name is taken, is charged once however often.
    let taken = stored[1]["metadata"]["name"].as_str().unwrap();
    (0..3).for_each(|_| assert_eq!(cluster.create(&binding(taken, 2)).status, 409));
    assert_exceeds(
        &scale(2, 2),
        "others use 5100m of its 5200m, with what was admitted a moment ago",
    );
    cluster.delete(&path(&stored[3])).ok();
    scale(2, 2).ok();
    cluster.delete(&format!("{QUOTAS}/team")).ok();
}

#[test]
fn check_foretells_what_will_not_fit() {
    let deployment = |name: &str, replicas: i64| {
        let labels = json!({"app": name});
        let container =
            |name, resources| json!({"name": name, "image": "a", "resources": resources});
        let pod = json!({
            "containers": [container("a", json!({"requests": {"cpu": "200m"}})), container("b", json!({"limits": {"cpu": "300m"}}))],
            "initContainers": [container("c", json!({"requests": {"cpu": "400m"}}))],
        });
        json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": "shop"},
            "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
        })
    };
    let placed = |placement: Json| {
        let mut policy = policy("all", "");
        policy["spec"] = json!({"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment"}], "placement": placement});
        policy
    };
    let member = |name: &str| json!({"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster", "metadata": {"name": name}, "spec": {"syncMode": "Pull"}});
    let scene = [quota("team", &json!({"cpu": "3"})), member("west"), member("east")];
    let (everywhere, divided) =
        (json!({}), json!({"replicaScheduling": {"replicaSchedulingType": "Divided"}}));
    let somewhere = json!({"spreadConstraints": [{"minGroups": 1, "maxGroups": 1}]});
    for (objects, said) in [
        (vec![placed(everywhere.clone()), deployment("web", 3)], ""),
        (
            vec![placed(everywhere), deployment("web", 4)],
            "cpu 4 exceeds FederatedResourceQuota \"team\": others use 0 of its 3",
        ),
        (vec![placed(somewhere), deployment("web", 6)], ""),
        (vec![deployment("web", 100)], ""),
        (vec![placed(divided.clone()), deployment("web", 4), deployment("db", 2)], ""),
        (
            vec![placed(divided.clone()), deployment("web", 4), deployment("db", 3)],
            "cpu 2 exceeds FederatedResourceQuota \"team\": others use 1500m of its 3",
        ),
        (
            vec![placed(divided), deployment("web", 6), binding("other", 1)],
            "others use 100m of its 3",
        ),
    ] {
        let run = check(stream(&[&scene[..], &objects].concat()), &super::FLAGS);
        let printed = format!("{}{}", run.stdout, run.stderr);
        assert_eq!(printed.contains("Karmada will not schedule it"), !said.is_empty(), "{printed}");
        assert!(printed.contains(said) && printed.contains(" allowed"), "{printed}");
    }
    let over = stream(&[scene[0].clone(), binding("a", 20), binding("b", 11)]);
    let run = check(&over, &super::FLAGS);
    assert!(run.stdout.contains("denied[karmada-quota]: ResourceBinding shop/b"), "{}", run.stdout);
    check(&over, &super::FLAGS[..1]).succeeded();
}
