//! The management API on the CRDs. One control plane serves all that is asserted here.

use serde_json::{Value as Json, json};

use super::installation::{Installation, KEYRING};
use crate::api::client::*;
use crate::support::case::items;
use crate::support::server::{Server, client_trusting};
use crate::support::*;

const PEERS: &str =
    "/apis/coordination.k8s.io/v1/namespaces/portcullis-system/leases/portcullis-peers";

fn kubectl(cluster: &Installation, arguments: &str) -> String {
    cluster.kubectl(&arguments.split(' ').collect::<Vec<_>>(), "").succeeded().stdout
}

/// A ServiceAccount in `shop` that has no rights yet.
pub(super) fn stranger(cluster: &Installation, server: &Server, name: &str) -> Api {
    kubectl(cluster, &format!("create serviceaccount -n shop {name}"));
    Api::new(server, kubectl(cluster, &format!("create token -n shop {name}")).trim())
}

/// Without a namespace, in the whole cluster.
pub(super) fn grant(
    cluster: &Installation,
    account: &str,
    namespace: &str,
    verbs: &[&str],
    resource: &str,
) {
    let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
    let name = format!("{account}-{}-{}", verbs[0], plural.replace('*', "all"));
    let object = |kind: &str, mut fields: Json| {
        fields["apiVersion"] = "rbac.authorization.k8s.io/v1".into();
        (fields["kind"], fields["metadata"]["name"]) = (kind.into(), name.as_str().into());
        fields
    };
    let rule = json!({"apiGroups": [group], "resources": [plural], "verbs": verbs});
    cluster.create(&object("ClusterRole", json!({"rules": [rule]}))).ok();
    let mut binding = json!({
        "roleRef": {"kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": "shop"}],
    });
    if !namespace.is_empty() {
        binding["metadata"]["namespace"] = namespace.into();
    }
    let kind = if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
    cluster.create(&object(kind, binding)).ok();
}

#[test]
fn the_api_serves_a_cluster_with_each_callers_own_rights() {
    let cluster = Installation::new();
    cluster.create_namespace("bank");
    for namespace in ["shop", "bank"] {
        kubectl(&cluster, &format!("create serviceaccount -n {namespace} default"));
    }
    let [first] = cluster.replicas(&["--log-level=debug"]);
    let admin = Api::new(&first, "admin");

    // The API server learns of a registration in its own time. This rule keeps Pods registered, so
    // that every later change has to count as soon as it is answered.
    admin.enforce("anchor", &json!({"template": "host-namespaces"}), &json!({}));
    let mut probe = pod("shop", "probe", "registry.example/web");
    probe["spec"]["hostPID"] = true.into();
    eventually("Pods are registered", || cluster.dry_run(&probe).denial().contains("[anchor]"));

    for provider in ["cel", "casbin", "rego"] {
        let denial = |pod: &Json| {
            let run = cluster.kubectl(&["create", "--validate=false", "-f-"], &pod.to_string());
            (run.code != 0).then_some(run.stderr)
        };
        life_of_a_rule(&admin, provider, denial);
    }
    conflicts(&admin);
    kubectl_sees_the_same_objects(&cluster, &admin);

    let nobody = stranger(&cluster, &first, "nobody");
    for (method, path) in admin.routes() {
        Api::new(&first, "").send(&method, &path, &Json::Null).refused(401, "send a token");
        Api::new(&first, "forged").send(&method, &path, &Json::Null).refused(401, "not valid");
        nobody.send(&method, &path, &Json::Null).refused(403, "shop:nobody\" may not ");
    }
    let viewer = stranger(&cluster, &first, "viewer");
    grant(&cluster, "viewer", "shop", &["get", "list"], "pods");
    grant(&cluster, "viewer", "shop", &["get"], "namespaces");
    grant(&cluster, "viewer", "", &["get", "list"], "*.portcullis.dev");
    eventually("the roles count", || viewer.get("policies").status == 200);
    for (method, path) in admin.changing_routes() {
        viewer.send(&method, &path, &Json::Null).refused(403, "shop:viewer\" may not ");
    }
    drafts_read_no_more_than_their_author(&cluster, &admin, &viewer);
    denials_are_seen_from_another_replica(&cluster, first, &viewer.token);
}

#[test]
fn a_portal_patches_tries_and_filters_through_two_replicas() {
    let cluster = Installation::new();
    let replicas = cluster.replicas::<2>(&[]);
    let [one, other] = replicas.each_ref().map(|replica| Api::new(replica, "admin"));
    crate::api::portal::patches_dry_runs_and_filters(&one, &other);
}

#[test]
fn drafts_quote_no_hidden_constraint_and_peers_outlast_a_rotation() {
    let template = |message: &str| {
        let rego = format!("package word\nviolation[{{\"msg\": {message}}}] {{ true }}");
        let schema = json!({"type": "object", "properties": {"word": {"type": "string"}}});
        json!({
            "apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate",
            "metadata": {"name": "word"},
            "spec": {
                "crd": {"spec": {"names": {"kind": "Word"}, "validation": {"openAPIV3Schema": schema}}},
                "targets": [{"target": "admission.k8s.gatekeeper.sh", "rego": rego}],
            },
        })
    };
    let constraint = json!({
        "apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "Word", "metadata": {"name": "one"},
        "spec": {"match": {"kinds": [{"apiGroups": [""], "kinds": ["Pod"]}]}, "parameters": {"word": "sesame"}},
    });
    let folder = tempfile::tempdir().unwrap();
    let given =
        write(folder.path(), "given.yaml", format!("{}\n---\n{constraint}", template("\"no\"")));
    let cluster = Installation::new();
    let replicas = cluster.replicas::<2>(&["-p", &given, "--rotation-overlap=3s"]);
    let admins = replicas.each_ref().map(|replica| Api::new(replica, "admin"));

    let viewer = stranger(&cluster, &replicas[0], "viewer");
    grant(&cluster, "viewer", "", &["get", "list"], "*.portcullis.dev");
    eventually("the role counts", || viewer.get("policies").status == 200);
    let mut trial =
        json!({"object": pod("shop", "web", "web"), "drafts": [template("input.parameters.word")]});
    assert_eq!(admins[0].post("evaluate", &trial).ok()["violations"][0]["message"], "sesame");
    viewer.post("evaluate", &trial).refused(403, "may not list word.constraints.gatekeeper.sh");
    trial["drafts"][0]["metadata"]["name"] = "other".into();
    viewer.post("evaluate", &trial).refused(422, "metadata.name");

    let are_whole = || admins.iter().all(|api| api.get("decisions").ok()["partial"] == false);
    eventually("the replicas have met", are_whole);
    let keys = || cluster.get(KEYRING).ok()["data"].take();
    let first = keys();
    cluster
        .patch(KEYRING, &json!({"metadata": {"annotations": {"portcullis.dev/rotate": "now"}}}))
        .ok();
    eventually("the first authority is gone", || {
        assert!(are_whole());
        let now = keys();
        now["current.crt"] != first["current.crt"] && now["previous.crt"].is_null()
    });
    assert!(are_whole());
}

fn kubectl_sees_the_same_objects(cluster: &Installation, admin: &Api) {
    let (policy, rule) = registries();
    admin.enforce("registries", &policy, &rule);
    let exported = admin.get("policies/registries/rules/registries/export").ok();
    kubectl(cluster, "delete rules.portcullis.dev registries");
    assert_eq!(admin.ids("rules"), ["anchor"]);
    cluster.kubectl(&["apply", "-f-"], exported.as_str().unwrap()).succeeded();
    assert_eq!(admin.get("policies/registries/rules/registries/export").ok(), exported);
    eventually("it is in force", || admin.ids("rules?state=Active").len() == 2);
}

fn drafts_read_no_more_than_their_author(cluster: &Installation, admin: &Api, viewer: &Api) {
    kubectl(cluster, "label namespace bank vault=1234");
    kubectl(cluster, "create ingress -n bank hidden --rule=a.example/=web:80");
    let telling = |expression: &str| {
        let validation = json!({"expression": "false", "messageExpression": expression});
        json!({"source": {"cel": {"validations": [validation]}}, "match": {"kinds": ["Pod"]}})
    };
    let trial = |object: Json, policy: Json| {
        let rule = own("Rule", "draft", &json!({"policy": "draft"}));
        json!({"object": object, "policy": own("Policy", "draft", &policy), "rule": rule})
    };
    let good = |namespace| pod(namespace, "web", "registry.example/web");
    let ingress = json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
        "metadata": {"name": "new", "namespace": "shop"}, "spec": {"rules": [{"host": "a.example"}]},
    });
    let may = "'may: ' + string(authorizer.group('').resource('secrets').check('get').allowed())";
    let mut as_other = trial(good("shop"), telling(may));
    as_other["user"] = json!({"username": "root", "groups": ["system:masters"]});
    let created = cluster.create(&pod("bank", "stored", "registry.example/private")).ok();
    let stored = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "stored", "namespace": "bank"}});
    for (trial, fact, lack) in [
        (
            trial(good("bank"), telling("namespaceObject.metadata.labels.vault")),
            "1234",
            "may not get namespaces",
        ),
        (
            trial(ingress, json!({"template": "unique-ingress-host"})),
            "bank/hidden",
            "may not list ingresses",
        ),
        (as_other, "may: true", "subjectaccessreviews"),
        (
            json!({"object": stored}),
            created["metadata"]["uid"].as_str().unwrap(),
            "may not get pods",
        ),
    ] {
        let told = admin.post("evaluate", &trial).ok();
        assert!(told.to_string().contains(fact) && told["withheld"] == json!([]), "{told}");
        let kept = viewer.post("evaluate", &trial).ok();
        assert!(
            !kept.to_string().contains(fact) && kept["withheld"].to_string().contains(lack),
            "{kept}"
        );
    }
    let as_viewer = viewer.post("evaluate", &trial(good("shop"), telling(may))).ok();
    assert_eq!(as_viewer["violations"][0]["message"], "may: false");
    // Anyone may ask about themselves. What admission plugins read takes RBAC like any other fact.
    let withheld = as_viewer["withheld"].to_string();
    assert!(!withheld.contains("whether") && withheld.contains("list limitranges"), "{withheld}");
}

/// Only `first` gets reviews.
fn denials_are_seen_from_another_replica(cluster: &Installation, mut first: Server, viewer: &str) {
    let second = cluster.launch(&[]);
    second.wait_until_ready();
    let (admin, viewer) = (Api::new(&second, "admin"), Api::new(&second, viewer));
    eventually("the replicas have met", || admin.get("decisions").ok()["partial"] == false);

    let mut stream = viewer.follow("name=late");
    for namespace in ["bank", "shop", "shop"] {
        cluster.create(&pod(namespace, "late", "nginx")).assert_denied("[registries]");
    }
    assert_eq!(stream.next().unwrap()["namespace"], "shop");
    let [all, visible] = [&admin, &viewer].map(|api| api.get("decisions?name=late").ok());
    assert_eq!([&all["total"], &visible["total"], &visible["items"][0]["count"]], [2, 1, 2]);
    let hidden = format!("decisions/{}", all["items"][1]["id"].as_str().unwrap());
    assert_eq!(admin.get(&hidden).ok()["review"]["request"]["namespace"], "bank");
    viewer.get(&hidden).refused(404, "no decision");
    let places = |api: &Api| items(&api.get("overview").ok()["namespaces"]).len();
    assert_eq!((places(&admin), places(&viewer)), (2, 1));

    eventually("one Event counts both denials", || {
        let events = cluster
            .get("/api/v1/namespaces/shop/events?fieldSelector=involvedObject.name=late")
            .ok();
        matches!(items(&events["items"]), [event] if event["count"] == 2
            && event["reason"] == "AdmissionDenied"
            && event["message"].as_str().unwrap().starts_with("CREATE by admin was denied: [registries]"))
    });

    // Trusting the authority is not enough: a peer has a certificate from it.
    let replica = all["items"][0]["replica"].as_str().unwrap();
    let roster = cluster.get(PEERS).ok();
    let entry =
        roster["metadata"]["annotations"][format!("peers.portcullis.dev/{replica}")].as_str();
    let address: std::net::SocketAddr = entry.unwrap().split(' ').next().unwrap().parse().unwrap();
    let client = client_trusting(&first.authority()).resolve("peer.portcullis.invalid", address);
    let url = format!("https://peer.portcullis.invalid:{}/{replica}/notices", address.port());
    client.build().unwrap().post(url).body("{}").send().unwrap_err();
    eventually("the refusal is logged", || first.process.log().contains("no certificates"));
    assert!(!first.process.log().contains(&viewer.token));

    // The second has taken copies.
    first.process.child.kill().unwrap();
    first.process.child.wait().unwrap();
    let left = admin.get("decisions?name=cel-first").ok();
    assert!(left["partial"] == true && left["items"][0]["count"] == 2, "{left}");
}
