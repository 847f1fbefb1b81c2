//! Generation by Kyverno's policies.

use super::*;
use crate::cluster::control_plane::crd;

const POLICIES: &str = include_str!("policies.yaml");
const FLAGS: [&str; 1] = ["--kyverno"];
/// `swordfish`, and then `marlin`.
const CONTENT: [&str; 2] = ["c3dvcmRmaXNo", "bWFybGlu"];

fn at(namespace: &str, plural: &str, name: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/{plural}/{name}")
}

fn in_vault(kind: &str, name: &str, data: &Json) -> Json {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "vault"}, "data": data})
}

#[test]
fn data_clones_and_targets_follow_their_triggers() {
    let writes =
        ["secrets", "configmaps", "serviceaccounts"].map(|it| format!("--allow-write={it}"));
    let flags = Vec::from_iter(writes.iter().map(String::as_str).chain(FLAGS));
    let cluster = Installation::in_empty(ControlPlane::start(), &flags);
    cluster.create_namespace("vault");
    let mut shared = in_vault("ConfigMap", "shared", &json!({"a": "1"}));
    shared["metadata"]["labels"] = json!({"shared": "yes"});
    for object in [
        in_vault("Secret", "registry", &json!({"word": CONTENT[0]})),
        in_vault("ConfigMap", "teams", &json!({"runs": "-"})),
        shared,
    ] {
        cluster.create(&object).ok();
    }
    cluster.wait_until_served("policies.kyverno.io/v1", "generatingpolicies");
    let policies = documents(POLICIES);
    cluster.apply(&json!({"apiVersion": "v1", "kind": "List", "items": policies})).succeeded();
    let [starter, _, _, team, on_delete] = &policies[..] else { panic!() };

    cluster.create_namespace("team-a");
    a_shadow_writes_nothing(&cluster);
    let mut leader = cluster.replica(&FLAGS);
    let login = made(&cluster, &at("team-a", "secrets", "login"));
    says(
        &cluster,
        on_delete,
        "Unresolved",
        "generates nothing in a cluster, since it is for DELETE",
    );
    clones_follow_their_sources(&cluster, starter);
    a_generating_policy_follows_its_trigger(&cluster);
    a_team_generates_with_its_own_rights(&cluster, team);

    let [tally, teams] = ["tally", "teams"].map(|name| at("vault", "configmaps", name));
    cluster.create(&in_vault("ConfigMap", "tally", &json!({"runs": "-"}))).ok();
    once(&cluster, &tally, |stored| stored["data"]["runs"] == "-x");
    cluster.patch(&tally, &json!({"data": {"touched": "1"}})).ok();
    once(&cluster, &tally, |stored| stored["data"]["runs"] == "-xx");
    (0..9).for_each(|n| cluster.create_namespace(&format!("team-{n}")));
    once(&cluster, &teams, |stored| stored["data"]["runs"] == "-xxxxxxxxxx");
    made(&cluster, &at("team-8", "secrets", "login"));

    let first_log = leader.process.log();
    hand_over(
        &cluster,
        &mut leader,
        &["--kyverno", "--kyverno-resource-filters=[Namespace,*,team-0]"],
    );
    // It is put back with the password that it had.
    let drifted = json!({"data": {"user": CONTENT[1]}});
    cluster.patch(&at("team-a", "secrets", "login"), &drifted).ok();
    once(&cluster, &at("team-a", "secrets", "login"), |stored| stored["data"] == login["data"]);
    cluster.create_namespace("team-z");
    once(&cluster, &teams, |stored| stored["data"]["runs"] == "-xxxxxxxxxxx");
    let other = made(&cluster, &at("team-z", "secrets", "login"));
    assert_ne!(other["data"]["password"], login["data"]["password"]);
    assert_eq!(cluster.get(&tally).ok()["data"]["runs"], "-xx");

    // A trigger that a filter hides keeps its objects.
    cluster.get(&at("team-0", "secrets", "login")).ok();
    a_report_has_nothing_of_a_secret(&cluster);
    a_renamed_rule_keeps_its_objects(&cluster, starter, &login);

    // A rule that is taken out of its policy takes its objects along, but for a clone.
    let remove = json!({"op": "remove", "path": "/spec/rules/0"});
    cluster.patch(&path(starter), &json!([remove, remove])).ok();
    gone(&cluster, &at("team-a", "secrets", "login"));
    eventually("no login is on record", || !json!(ledger(&cluster)).to_string().contains(" login"));
    cluster.get(&at("team-a", "secrets", "registry")).ok();
    assert_eq!(cluster.get(&teams).ok()["data"]["runs"], "-xxxxxxxxxxx");
    let kept = format!("{first_log}{}{}", leader.process.log(), json!(ledger(&cluster)));
    assert!(kept.contains("Secret team-a/registry"));
    for content in
        CONTENT.into_iter().chain(["swordfish", login["data"]["password"].as_str().unwrap()])
    {
        assert!(!kept.contains(content), "{content}");
    }
    a_trigger_whose_kind_is_not_served_keeps_its_objects(&cluster, &mut leader);
}

/// A CRD that is not served keeps its objects, as an aggregated API does that is away.
fn a_trigger_whose_kind_is_not_served_keeps_its_objects(
    cluster: &Installation,
    leader: &mut Server,
) {
    let definition = crd(["farm.example/v1", "Hen", "hens", "Cluster"]);
    cluster.create(&definition).ok();
    cluster.wait_until_served("farm.example/v1", "hens");
    for line in [
        "create clusterrole hens --verb=get,list,watch --resource=hens.farm.example",
        "create clusterrolebinding hens --clusterrole=hens --serviceaccount=portcullis-system:portcullis",
    ] {
        cluster.kubectl(&Vec::from_iter(line.split(' ')), "").succeeded();
    }
    let generate = json!({
        "synchronize": true, "generateExisting": true, "apiVersion": "v1", "kind": "Secret",
        "name": "{{ request.object.metadata.name }}", "namespace": "vault", "data": {"type": "Opaque"},
    });
    let kinds = json!({"resources": {"kinds": ["Hen", "ConfigMap"], "names": ["egg-*"]}});
    let policy = json!({
        "apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "eggs"},
        "spec": {"rules": [{"name": "a", "match": kinds, "generate": generate}]},
    });
    let hen =
        json!({"apiVersion": "farm.example/v1", "kind": "Hen", "metadata": {"name": "egg-a"}});
    let other = in_vault("ConfigMap", "egg-b", &json!({}));
    [&policy, &hen, &other].into_iter().for_each(|object| drop(cluster.apply(object).succeeded()));
    let [of_hen, of_other] = ["egg-a", "egg-b"].map(|name| at("vault", "secrets", name));
    let [egg, _] = [&of_hen, &of_other].map(|path| made(cluster, path));
    let serve = |is_served: bool| {
        let patch =
            json!([{"op": "replace", "path": "/spec/versions/0/served", "value": is_served}]);
        cluster.patch(&format!("{DEFINITIONS}/hens.farm.example"), &patch).ok();
    };

    cluster.stop(leader);
    serve(false);
    eventually("it is away", || !cluster.get("/apis/farm.example/v1").is_ok());
    *leader = cluster.replica(&FLAGS);
    eventually("it says so", || leader.process.log().contains("does not serve Hen"));
    cluster.delete(&path(&other)).ok();
    gone(cluster, &of_other);
    assert_eq!(cluster.get(&of_hen).ok()["metadata"]["uid"], egg["metadata"]["uid"]);

    serve(true);
    let hen = "/apis/farm.example/v1/hens/egg-a";
    eventually("it is deleted", || cluster.delete(hen).is_ok());
    gone(cluster, &of_hen);
}

fn a_report_has_nothing_of_a_secret(cluster: &Installation) {
    let trigger = in_vault("ConfigMap", "wants-word", &json!({})).to_string();
    let check = ["check", "--cluster", "-ojson", "-"];
    let report = run(cluster.program(portcullis()).args(check), trigger).succeeded();
    let metadata = json!({"name": "word", "namespace": "vault"});
    let named = json!([{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}]);
    assert_eq!(report.json()["results"][0]["created"], named);
}

fn a_renamed_rule_keeps_its_objects(cluster: &Installation, policy: &Json, login: &Json) {
    let rename = |n: usize| json!({"op": "replace", "path": format!("/spec/rules/{n}/name"), "value": format!("renamed-{n}")});
    cluster.patch(&path(policy), &json!([rename(0), rename(1)])).ok();
    let [kept, _] = ["login", "registry"].map(|name| {
        once(cluster, &at("team-a", "secrets", name), |stored| {
            stored["metadata"]["annotations"].to_string().contains("renamed")
        })
    });
    assert_eq!(
        (&kept["metadata"]["uid"], &kept["data"]),
        (&login["metadata"]["uid"], &login["data"])
    );
}

fn a_shadow_writes_nothing(cluster: &Installation) {
    let mut shadow = cluster.replica(&["--kyverno", "--shadow"]);
    let pair = from_template("limits", "default-limit-range", "limited", &json!({}));
    pair.iter().for_each(|object| drop(cluster.create(object).ok()));
    // Only a leader says so.
    cluster.wait_for_state(&pair[1], "Shadow");
    cluster.stop(&mut shadow);
    assert_eq!(ledger(cluster), [Json::Null; 0]);
    assert_eq!(cluster.get(&at("team-a", "secrets", "login")).status, 404);
}

fn clones_follow_their_sources(cluster: &Installation, policy: &Json) {
    let [source, copy] = ["vault", "team-a"].map(|namespace| at(namespace, "secrets", "registry"));
    assert_eq!(made(cluster, &copy)["data"]["word"], CONTENT[0]);
    cluster.patch(&source, &json!({"data": {"word": CONTENT[1]}})).ok();
    once(cluster, &copy, |stored| stored["data"]["word"] == CONTENT[1]);
    cluster.delete(&source).ok();
    gone(cluster, &copy);
    says(cluster, policy, "Unresolved", "Secret vault/registry: it is the source of a clone");
    cluster.create(&in_vault("Secret", "registry", &json!({"word": CONTENT[0]}))).ok();
    made(cluster, &copy);

    let [source, copy] = ["vault", "team-a"].map(|namespace| at(namespace, "configmaps", "shared"));
    assert_eq!(made(cluster, &copy)["data"], json!({"a": "1"}));
    assert_eq!(cluster.get(&at("team-a", "configmaps", "teams")).status, 404);
    cluster.patch(&source, &json!({"metadata": {"labels": null}})).ok();
    gone(cluster, &copy);
}

fn a_generating_policy_follows_its_trigger(cluster: &Installation) {
    // No controller finishes its deletion here.
    cluster.create_namespace("ending");
    cluster.delete("/api/v1/namespaces/ending").ok();
    let trigger =
        in_vault("ConfigMap", "wants-account", &json!({"place": "team-a", "job": "build"}));
    let account = at("team-a", "serviceaccounts", "robot");
    cluster.create(&trigger).ok();
    assert_eq!(made(cluster, &account)["metadata"]["labels"]["job"], "build");
    cluster.patch(&path(&trigger), &json!({"data": {"job": "test"}})).ok();
    once(cluster, &account, |stored| stored["metadata"]["labels"]["job"] == "test");
    let creates = requests(cluster, "serviceaccounts", &["POST"]);
    cluster.patch(&path(&trigger), &json!({"data": {"place": "ending"}})).ok();
    gone(cluster, &account);
    cluster.patch(&path(&trigger), &json!({"data": {"place": "team-a"}})).ok();
    made(cluster, &account);
    cluster.delete(&path(&trigger)).ok();
    gone(cluster, &account);
    assert_eq!(requests(cluster, "serviceaccounts", &["POST"]), creates + 1);
}

fn a_team_generates_with_its_own_rights(cluster: &Installation, policy: &Json) {
    cluster
        .create(&in_vault("ConfigMap", "wants-account", &json!({"place": "vault", "job": "a"})))
        .ok();
    made(cluster, &at("vault", "serviceaccounts", "robot"));
    let lack = "the ServiceAccount vault/portcullis-generation, which may not get, list, watch, create secrets";
    says(cluster, policy, "Forbidden", lack);
    assert_eq!(cluster.get(&at("vault", "secrets", "by-team")).status, 404);
    for line in [
        "create role own --verb=get,list,watch,create --resource=secrets,configmaps",
        "create rolebinding own --role=own --serviceaccount=vault:portcullis-generation",
    ] {
        cluster.kubectl(&Vec::from_iter(line.split(' ').chain(["-n", "vault"])), "").succeeded();
    }
    made(cluster, &at("vault", "secrets", "by-team"));
}
