//! Generation by our own Policies. Kyverno's are in [`kyverno`].

mod kyverno;

use serde_json::{Value as Json, json};

use super::control_plane::{ControlPlane, path};
use super::installation::*;
use crate::support::case::items;
use crate::support::server::Server;
use crate::support::*;

const NETWORK_POLICIES: &str = "/apis/networking.k8s.io/v1/networkpolicies";
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/portcullis-system/leases";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const NAMESPACES: usize = 1000;

fn network_policy(namespace: &str) -> String {
    format!("/apis/networking.k8s.io/v1/namespaces/{namespace}/networkpolicies/default")
}

fn limit_range(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/limitranges/default")
}

fn labelled(name: &str, label: &str) -> Json {
    let mut object = namespace(name);
    object["metadata"]["labels"] = json!({label: "yes"});
    object
}

/// Waits until an object is there and passes a test, and returns it.
#[track_caller]
fn once(plane: &ControlPlane, path: &str, holds: impl Fn(&Json) -> bool) -> Json {
    let mut object = Json::Null;
    eventually(&format!("{path} is as it should be"), || {
        let answer = plane.get(path);
        let is_there = answer.is_ok();
        object = answer.body;
        is_there && holds(&object)
    });
    object
}

#[track_caller]
fn made(plane: &ControlPlane, path: &str) -> Json {
    once(plane, path, |_| true)
}

#[track_caller]
fn gone(plane: &ControlPlane, path: &str) {
    eventually(&format!("{path} is gone"), || plane.get(path).status == 404);
}

#[track_caller]
fn says(plane: &ControlPlane, policy: &Json, state: &str, words: &str) {
    once(plane, &path(policy), |stored| {
        let ready = &stored["status"]["conditions"][0];
        ready["reason"] == state && ready["message"].as_str().unwrap().contains(words)
    });
}

/// How many requests with one of these verbs the API server has had for a resource, dry runs too.
fn requests(plane: &ControlPlane, resource: &str, verbs: &[&str]) -> usize {
    let metrics = plane.kubectl(&["get", "--raw=/metrics"], "").succeeded().stdout;
    let counts = metrics.lines().filter(|line| {
        line.starts_with("apiserver_request_total{")
            && line.contains(&format!("resource=\"{resource}\""))
            && verbs.iter().any(|verb| line.contains(&format!("verb=\"{verb}\"")))
    });
    counts.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
}

/// The Leases with the record of generated objects.
fn ledger(plane: &ControlPlane) -> Vec<Json> {
    let is_page = |lease: &&Json| lease["metadata"]["name"].as_str().unwrap().contains("generated");
    items(&plane.get(LEASES).ok()["items"]).iter().filter(is_page).cloned().collect()
}

/// For a condition that costs the API server too much to be asked without a pause.
#[track_caller]
fn at_length(what: &str, mut condition: impl FnMut() -> bool) {
    eventually(what, || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        condition()
    });
}

fn install(cluster: &Installation, flags: &[&str]) -> Run {
    cluster
        .portcullis(&[&["install", "--webhook-url", &cluster.proxy.url()], flags].concat())
        .succeeded()
}

/// Has another replica take over from the only one.
fn hand_over(cluster: &Installation, leader: &mut Server, flags: &[&str]) {
    let next = cluster.replica(flags);
    cluster.stop(leader);
    *leader = next;
}

fn from_template(name: &str, template: &str, label: &str, generation: &Json) -> [Json; 2] {
    let scope = json!({"labelSelector": {"matchLabels": {label: "yes"}}});
    let rule = json!({"policy": name, "match": scope, "generation": generation});
    [own("Policy", name, &json!({"template": template})), own("Rule", name, &rule)]
}

#[test]
fn objects_are_generated_kept_and_left_behind() {
    let cluster = Installation::in_empty(ControlPlane::start(), &[]);
    cluster.create(&labelled("old", "fenced")).ok();
    let mut leader = cluster.replica(&[]);
    let fence = from_template("fence", "default-network-policy", "fenced", &json!({}));
    let limits =
        from_template("limits", "default-limit-range", "limited", &json!({"synchronize": false}));
    // Ages are in whole seconds.
    let born = cluster.get("/api/v1/namespaces/old").ok()["metadata"]["creationTimestamp"].take();
    eventually("it is later", || {
        cluster.dry_run(&fence[1]).body["metadata"]["creationTimestamp"].as_str() > born.as_str()
    });
    fence.iter().chain(&limits).for_each(|object| drop(cluster.create(object).ok()));

    missing_rights_are_named(&cluster, &fence[1], &limits[1]);
    let shop = labelled("shop", "fenced");
    let checked = run(
        cluster.program(portcullis()).args(["check", "--cluster", "-ojson", "-"]),
        shop.to_string(),
    );
    cluster.create(&shop).ok();
    let wanted = made(&cluster, &network_policy("shop"));
    assert_eq!(checked.succeeded().json()["results"][0]["created"][0]["spec"], wanted["spec"]);
    assert_eq!(cluster.get(&network_policy("old")).status, 404);

    drift_is_put_back(&cluster, &wanted);
    someone_elses_object_is_left_alone(&cluster, &fence[1], &wanted);
    cluster.create(&labelled("once", "limited")).ok();
    made(&cluster, &limit_range("once"));
    eventually("it is on record", || !json!(ledger(&cluster)).to_string().contains("\\\"?"));
    cluster.delete(&limit_range("once")).ok();

    // Each change of a rule runs every job again, so this comes while there are few.
    objects_go_with_their_rule_alone(&cluster, &wanted);
    many_namespaces_converge_across_leaders(&cluster, &mut leader);
    assert_eq!(cluster.get(&limit_range("once")).status, 404);
    assert_eq!(requests(&cluster, "limitranges", &["POST"]), 2);

    let kept = cluster.get(NETWORK_POLICIES).ok()["items"].take();
    cluster.portcullis(&["uninstall", "--delete-policies"]).succeeded();
    drop(leader);
    once(&cluster, DEFINITIONS, |all| items(&all["items"]).is_empty());
    // The next installation finds the record, and no Rule.
    install(&cluster, &["--allow-write=networkpolicies.networking.k8s.io"]);
    let cluster = Installation { account: cluster.service_account("portcullis-system"), ..cluster };
    let _leader = cluster.launch(&[]);
    at_length("the rules are found to be gone", || {
        !json!(ledger(&cluster)).to_string().contains(":null")
    });
    assert!(cluster.get(NETWORK_POLICIES).ok()["items"] == kept && items(&kept).len() > NAMESPACES);
}

fn missing_rights_are_named(cluster: &Installation, fence: &Json, limits: &Json) {
    let remedy = "networkpolicies.networking.k8s.io; grant that with `portcullis install --allow-write networkpolicies.networking.k8s.io`";
    says(cluster, fence, "Forbidden", &format!("create, update, delete {remedy}"));
    says(cluster, limits, "Forbidden", "create limitranges");
    cluster.create(&labelled("early", "limited")).ok();
    install(cluster, &["--allow-write", "networkpolicies.networking.k8s.io"]);
    let upgrade = install(cluster, &["--allow-write=limitranges"]);
    let said = upgrade.stdout + &upgrade.stderr;
    assert!(said.contains("kept     --allow-write=networkpolicies.networking.k8s.io"), "{said}");
    cluster.wait_for_state(fence, "Active");
    made(cluster, &limit_range("early"));
}

fn drift_is_put_back(cluster: &Installation, wanted: &Json) {
    let at = network_policy("shop");
    let open = json!({"metadata": {"annotations": null, "labels": {"theirs": "kept"}}, "spec": {"ingress": [{}]}});
    cluster.patch(&at, &open).ok();
    let mended = once(cluster, &at, |stored| stored["spec"] == wanted["spec"]);
    assert_eq!(mended["metadata"]["labels"]["theirs"], "kept");
    assert_eq!(mended["metadata"]["annotations"]["portcullis.dev/generated-by"], "fence");
    cluster.delete(&at).ok();
    once(cluster, &at, |stored| stored["metadata"]["uid"] != wanted["metadata"]["uid"]);
}

/// It carries all the labels and annotations of one that we made.
fn someone_elses_object_is_left_alone(cluster: &Installation, fence: &Json, ours: &Json) {
    cluster.create_namespace("bank");
    let mut theirs = ours.clone();
    (theirs["metadata"]["namespace"], theirs["spec"]) = ("bank".into(), json!({"podSelector": {}}));
    theirs["metadata"]["resourceVersion"].take();
    let theirs = cluster.create(&theirs).ok();
    let label = |value: Json| json!({"metadata": {"labels": {"fenced": value}}});
    cluster.patch("/api/v1/namespaces/bank", &label("yes".into())).ok();
    says(cluster, fence, "Unresolved", "NetworkPolicy bank/default: it was not made by this rule");
    cluster.patch("/api/v1/namespaces/bank", &label(Json::Null)).ok();
    cluster.wait_for_state(fence, "Active");
    assert_eq!(cluster.get(&network_policy("bank")).ok(), theirs);
}

fn many_namespaces_converge_across_leaders(cluster: &Installation, leader: &mut Server) {
    let stored = || items(&cluster.get(NETWORK_POLICIES).ok()["items"]).to_vec();
    let (before, next) = (stored().len(), cluster.replica(&[]));
    let rows = || json!(ledger(cluster)).to_string();
    let count = |verbs: &[&str]| requests(cluster, "networkpolicies", verbs);
    let others = count(&["PUT", "PATCH", "DELETE"]);
    std::thread::scope(|scope| {
        for first in 0..4 {
            let names = (first..NAMESPACES).step_by(4).map(|n| format!("team-{n}"));
            scope.spawn(move || {
                names.for_each(|it| drop(cluster.create(&labelled(&it, "fenced")).ok()))
            });
        }
        made(cluster, &network_policy("team-200"));
        cluster.proxy.remove(&leader.address);
        leader.process.child.kill().unwrap();
        leader.process.child.wait().unwrap();
        // As if its term had run out.
        let vacant = json!({"spec": {"holderIdentity": null}});
        cluster.patch(&format!("{LEASES}/portcullis-leader"), &vacant).ok();
    });
    *leader = next;
    made(cluster, &network_policy(&format!("team-{}", NAMESPACES - 1)));
    at_length("each is on record as ours", || {
        let rows = rows();
        rows.matches("NetworkPolicy team-").count() == NAMESPACES && !rows.contains("\\\"?")
    });

    // A new leader reads each object once, and writes none.
    let (settled, record, creates, reads) =
        (stored(), ledger(cluster), count(&["POST"]), count(&["GET"]));
    assert_eq!(settled.len(), before + NAMESPACES);
    hand_over(cluster, leader, &[]);
    at_length("it has looked at them all", || count(&["GET"]) > reads + NAMESPACES);
    assert!(stored() == settled && ledger(cluster) == record);
    assert_eq!((count(&["POST"]), count(&["PUT", "PATCH", "DELETE"])), (creates, others));
    // The leader before it may not have been through.
    assert!(count(&["GET"]) <= reads + 2 * (NAMESPACES + 1));
}

fn objects_go_with_their_rule_alone(cluster: &Installation, wanted: &Json) {
    let rules = ["deleted", "orphan", "disabled", "broken"].map(|name| {
        let generation = json!({"existing": true, "orphan": name == "orphan"});
        cluster.create(&labelled(name, name)).ok();
        let pair = from_template(name, "default-network-policy", name, &generation);
        pair.iter().for_each(|object| drop(cluster.create(object).ok()));
        assert_eq!(made(cluster, &network_policy(name))["spec"], wanted["spec"]);
        pair
    });
    let [[_, deleted], [_, orphan], [_, disabled], [policy, broken]] = &rules;
    cluster.patch(&path(disabled), &json!({"spec": {"enabled": false}})).ok();
    cluster.delete(&path(policy)).ok();
    cluster.wait_for_state(broken, "Unresolved");
    // A Rule that comes before its Policy is not in the way of its triggers.
    let spec = json!({"policy": "later", "match": {"kinds": ["Namespace"]}, "generation": {}});
    let early = cluster.create(&own("Rule", "early", &spec)).ok();
    says(cluster, &early, "Unresolved", "the rule is not enforced");
    cluster.create(&labelled("leaver", "fenced")).ok();
    made(cluster, &network_policy("leaver"));
    cluster.delete(&path(orphan)).ok();
    cluster.delete(&path(deleted)).ok();
    gone(cluster, &network_policy("deleted"));
    cluster
        .patch("/api/v1/namespaces/leaver", &json!({"metadata": {"labels": {"fenced": null}}}))
        .ok();
    gone(cluster, &network_policy("leaver"));
    for name in ["orphan", "disabled", "broken", "bank"] {
        cluster.get(&network_policy(name)).ok();
    }
    cluster.patch(&path(broken), &json!({"spec": {"enabled": false}})).ok();
}
