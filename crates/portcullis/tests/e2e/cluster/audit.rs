//! Audits of a real API server. One control plane serves all that is asserted here.

mod reports;

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::api::{grant, stranger};
use super::control_plane::{ControlPlane, crd, path};
use super::installation::*;
use crate::api::client::{Api, pod, registries};
use crate::audit::{groups, replica_of};
use crate::support::case::items;
use crate::support::server::Server;
use crate::support::*;

/// More than a first page holds.
const REPLICAS: usize = 70;
const CONSTRAINT: &str = "/apis/constraints.gatekeeper.sh/v1beta1/wordy/pods";
const FLAGS: [&str; 3] = ["--gatekeeper", "--policy-reports", "--audit-interval=1s"];

fn report_of(namespace: &str) -> String {
    format!("/apis/wgpolicyk8s.io/v1alpha2/namespaces/{namespace}/policyreports/portcullis")
}

fn seed(cluster: &Installation) {
    cluster.add_custom_kinds();
    cluster
        .create(&crd(["wgpolicyk8s.io/v1alpha2", "PolicyReport", "policyreports", "Namespaced"]))
        .ok();
    cluster.create_namespace("bank");
    for namespace in ["shop", "bank", "kube-system"] {
        cluster.add_default_account(namespace);
    }
    for number in 0..REPLICAS {
        cluster.create(&replica_of("web", "shop", &format!("web-{number:02}"))).ok();
    }
    cluster.create(&pod("bank", "miner", "evil.example/miner")).ok();
    cluster.create(&pod("bank", "vault", "registry.example/vault")).ok();
    cluster.create(&pod("kube-system", "proxy", "evil.example/proxy")).ok();
    for (name, host) in [("a", "shop.example"), ("b", "shop.example"), ("c", "other.example")] {
        let (metadata, spec) =
            (json!({"name": name, "namespace": "shop"}), json!({"rules": [{"host": host}]}));
        let ingress = json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec});
        cluster.create(&ingress).ok();
    }
    let mut secret = in_shop("Secret", "till");
    secret["data"] = json!({"pin": "aHVudGVyMg=="});
    let guarded = [policy("old", ""), component("worker", &deployment_workload())];
    guarded.iter().chain([&secret]).for_each(|object| drop(cluster.create(object).ok()));

    let (policy, mut rule) = registries();
    rule["policy"] = "registries".into();
    let mut policies = vec![
        own("Policy", "registries", &policy),
        own("Rule", "registries", &rule),
        own("Policy", "hosts", &json!({"template": "unique-ingress-host"})),
        own("Rule", "hosts", &json!({"policy": "hosts"})),
    ];
    policies.extend(drafts("callers", "false", &json!({"kinds": ["Pod"], "users": ["ann"]})));
    policies.extend(drafts(
        "secrets",
        "object.data.pin == ''",
        &json!({"kinds": ["Secret"], "namespaces": ["shop"]}),
    ));
    let message = "/spec/source/cel/validations/0/messageExpression";
    *policies[6].pointer_mut(message).unwrap() = "object.data.pin".into();
    cluster.wait_until_served("portcullis.dev/v1alpha1", "rules");
    policies.iter().for_each(|object| drop(cluster.create(object).ok()));
}

/// `name: message` for each violation of a rule.
fn violations(report: &Json, rule: &str) -> Vec<String> {
    let of_result = |result: &Json| {
        let of_rule =
            items(&result["violations"]).iter().filter(|violation| violation["rule"] == rule);
        of_rule
            .map(|violation| {
                format!(
                    "{}: {}",
                    result["name"].as_str().unwrap(),
                    violation["message"].as_str().unwrap()
                )
            })
            .collect::<Vec<_>>()
    };
    items(&report["results"]).iter().flat_map(of_result).collect()
}

#[test]
fn a_cluster_is_audited_by_the_command_and_by_the_leader() {
    let cluster = Installation::in_empty(ControlPlane::start(), &["--gatekeeper"]);
    seed(&cluster);
    let leader = cluster.replica(&FLAGS);
    eventually("it leads", || leader.process.log().contains("\"audited\""));
    wait_until_guarded(&cluster);
    let follower = cluster.launch(&FLAGS);

    the_command_judges_everything_once(&cluster);
    check_compares_with_a_stored_secret_and_shows_none_of_it(&cluster);
    statuses_have_the_counts(&cluster);
    follower.wait_until_ready();
    any_replica_shows_what_the_caller_may_read(&cluster, &follower);
    reports_are_written_only_when_they_change(&cluster, &leader);
    gatekeeper_is_served_and_compared(&cluster, &leader);
    the_api_servers_own_rules_count(&cluster, &follower);
    assert!(!follower.process.log().contains("\"audited\""));
}

fn check_compares_with_a_stored_secret_and_shows_none_of_it(cluster: &Installation) {
    let folder = tempfile::tempdir().unwrap();
    let mut frozen = drafts("frozen", "oldObject == null", &json!({"kinds": ["Secret"]}));
    *frozen[0].pointer_mut("/spec/source/cel/validations/0/messageExpression").unwrap() =
        "oldObject.data.pin".into();
    let frozen = write(folder.path(), "frozen.json", stream(&frozen));
    let mut secret = in_shop("Secret", "till");
    secret["stringData"] = json!({"note": "new"});
    let secret = write(folder.path(), "secret.json", secret.to_string());
    for command in ["check", "explain"] {
        let run = cluster.portcullis(&[command, &secret, "--cluster", "-p", &frozen, "-o", "json"]);
        let run = run.failed_with(1, "withheld");
        let result = &run.json()["results"][0];
        assert_eq!(result["operation"], "UPDATE");
        assert_eq!(result["object"]["data"], json!({"note": "bmV3"}));
        assert_eq!(violations(&run.json(), "frozen").len(), 1);
        assert!(!run.stdout.contains("aHVudGVy"), "{}", run.stdout);
    }
}

fn the_command_judges_everything_once(cluster: &Installation) {
    let run =
        cluster.portcullis(&["audit", "-o", "json"]).failed_with(1, "the rule callers is left out");
    let report = run.json();
    assert_eq!(violations(&report, "registries").len(), REPLICAS + 1);
    let collisions = violations(&report, "hosts");
    assert!(
        matches!(&collisions[..], [a, b] if a.ends_with("\"shop/b\"") && b.ends_with("\"shop/a\"")),
        "{collisions:?}"
    );
    assert!(violations(&report, "secrets")[0].starts_with("till: the message is withheld"));
    assert!(!run.stdout.contains("aHVudGVyMg"));
    // The guarded objects, one Pod, one Ingress, and the Pod and the Secret in exempt namespaces.
    assert_eq!(report["summary"], json!({"allowed": 6, "denied": REPLICAS + 4}));

    cluster.portcullis(&["audit", "-n", "bank"]).failed_with(1, "1 allowed, 1 denied");
    cluster.portcullis(&["audit", "-n", "none"]).failed_with(2, "there is no namespace none");
    let draft = |scope: Json| {
        let drafts = drafts("draft", "object.metadata.name != 'vault'", &scope);
        write(cluster.folder.path(), "draft.json", stream(&drafts))
    };
    let everything =
        cluster.portcullis(&["audit", "-p", &draft(json!({"kinds": ["*"]})), "-o", "json"]);
    let report = everything.failed_with(1, "not vault").json();
    assert_eq!(report["summary"]["denied"], 1);
    let name = |finding: &Json| {
        format!("{} {} {}", finding["kind"], finding["namespace"], finding["name"])
    };
    let names: std::collections::HashSet<_> = items(&report["results"]).iter().map(name).collect();
    assert_eq!(names.len(), items(&report["results"]).len());
    assert!(
        names.contains(r#""Namespace" "" "bank""#) && !report.to_string().contains("\"Lease\"")
    );

    let limited = cluster.service_account("portcullis-system");
    let draft = draft(json!({"kinds": ["ConfigMap", "Service"]}));
    cluster
        .portcullis(&["audit", "--kubeconfig", &limited, "-p", &draft])
        .failed_with(2, "configmaps: not allowed to read it; grant list on configmaps");
}

fn statuses_have_the_counts(cluster: &Installation) {
    let audit =
        |name| cluster.get(&path(&own("Rule", name, &Json::Null))).ok()["status"]["audit"].take();
    eventually("all are written", || !audit("secrets").is_null());
    assert_eq!(audit("registries"), json!({"observedGeneration": 1, "violations": REPLICAS + 1}));
    assert_eq!(audit("secrets"), json!({"observedGeneration": 1, "unread": ["secrets"]}));
    assert_eq!(audit("callers")["leftOut"], "it depends on who is asking");
    let table = cluster.kubectl(&["get", "rules.portcullis.dev", "hosts"], "").succeeded().stdout;
    let [heads, cells] = [0, 1].map(|line| table.lines().nth(line).unwrap());
    assert!(cells[heads.find("VIOLATIONS").unwrap()..].starts_with("2 "), "{table}");
}

fn any_replica_shows_what_the_caller_may_read(cluster: &Installation, follower: &Server) {
    let admin = Api::new(follower, "admin");
    eventually("it finds the leader", || admin.get("findings").ok()["total"] == REPLICAS + 3);
    let page = |number| {
        admin.get(&format!("findings?kind=Pod&namespace=shop&limit=40&page={number}")).ok()
    };
    let pages = [1, 2, 3].map(page);
    let names: Json = pages
        .iter()
        .flat_map(|page| items(&page["items"]))
        .map(|finding| finding["name"].clone())
        .collect();
    assert_eq!(names, (0..REPLICAS).map(|number| format!("web-{number:02}")).collect::<Json>());
    let unread = &pages[0]["audit"]["last"]["unread"];
    assert_eq!(items(unread).len(), 1, "{unread}");
    assert!(unread[0]["reason"].as_str().unwrap().contains("grant list on secrets"), "{unread}");

    let teller = stranger(cluster, follower, "teller");
    grant(cluster, "teller", "bank", &["list"], "pods");
    grant(cluster, "teller", "", &["list"], "*.portcullis.dev");
    eventually("the roles count", || teller.get("findings").body["total"] == 1);
    assert_eq!(teller.get("findings").ok()["items"][0]["name"], "miner");
    let hidden = teller.get("findings?namespace=shop").ok();
    assert_eq!(
        json!([hidden["total"], hidden["withheld"], hidden["partial"]]),
        json!([0, true, true])
    );
    assert_eq!(teller.get("findings?namespace=bank&kind=Pod").ok()["withheld"], false);

    let [policy, rule] =
        drafts("draft", "false", &json!({"kinds": ["Pod"], "podTemplates": false}));
    let mut proposal = json!({"policy": policy, "rule": rule, "timeoutSeconds": 60});
    cluster.dry_run(&pod("bank", "later", "evil.example/later")).assert_denied("[registries]");
    let preview = admin.post("preview", &proposal).ok();
    let owners =
        ["bank Pod miner 1", "bank Pod vault 1", &format!("shop Deployment web {REPLICAS}")];
    assert_eq!(groups(&preview["objects"]), owners);
    assert_eq!(groups(&preview["requests"]), ["bank Pod later 1"]);
    let refused = teller.post("preview", &proposal).ok();
    assert_eq!((&refused["objects"]["judged"], &refused["complete"]), (&json!(0), &json!(false)));
    let unread =
        Vec::from_iter(items(&refused["unread"]).iter().map(|kind| kind["resource"].clone()));
    assert!(
        unread.contains(&"pods".into()) && unread.contains(&"clusters.cluster.karmada.io".into()),
        "{refused}"
    );
    proposal["namespace"] = "bank".into();
    assert_eq!(groups(&teller.post("preview", &proposal).ok()["objects"]), owners[..2]);
    (proposal["namespace"], proposal["timeoutSeconds"]) = ("shop".into(), 0.into());
    assert_eq!(admin.post("preview", &proposal).ok()["objects"]["notReached"], REPLICAS);
    proposal["namespace"] = "shpo".into();
    admin.post("preview", &proposal).refused(400, "there is no namespace shpo");

    let scope =
        json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "bank"}}});
    assert_eq!(admin.post("preview/namespaces", &scope).ok()["selected"], json!(["bank"]));
    teller.post("preview/namespaces", &scope).refused(403, "may not list namespaces");
}

fn wait_for_two_audits(leader: &Server) {
    let count = || leader.process.log().matches("\"audited\"").count();
    let before = count();
    eventually("it has audited again", || count() >= before + 2);
}

fn reports_are_written_only_when_they_change(cluster: &Installation, leader: &Server) {
    let shop = cluster.get(&report_of("shop")).ok();
    assert_eq!(
        (&shop["summary"]["fail"], items(&shop["results"]).len()),
        (&json!(REPLICAS + 2), REPLICAS + 2)
    );
    assert_eq!(cluster.get(&report_of("bank")).ok()["results"][0]["resources"][0]["name"], "miner");
    // An apply that changes nothing keeps the version too, but it would undo this.
    let marked = cluster.patch(&report_of("shop"), &json!({"summary": {"fail": 0}})).ok();
    cluster.delete("/api/v1/namespaces/bank/pods/miner").ok();
    eventually("the empty one is removed", || cluster.get(&report_of("bank")).status == 404);
    wait_for_two_audits(leader);
    assert_eq!(cluster.get(&report_of("shop")).ok(), marked);
    cluster.delete("/apis/networking.k8s.io/v1/namespaces/shop/ingresses/b").ok();
    eventually("it is written again", || {
        cluster.get(&report_of("shop")).ok()["summary"]["fail"] == REPLICAS
    });
}

fn gatekeeper_is_served_and_compared(cluster: &Installation, leader: &Server) {
    let message = "word ".repeat(100);
    let rego = format!(
        "package w\nviolation[{{\"msg\": {message:?}}}] {{\n  not input.review.userInfo.username\n}}\n"
    );
    let template = json!({
        "apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": "wordy"},
        "spec": {"crd": {"spec": {"names": {"kind": "Wordy"}}}, "targets": [{"target": "admission.k8s.gatekeeper.sh", "rego": rego}]},
    });
    cluster.create(&template).ok();
    cluster.wait_until_served("constraints.gatekeeper.sh/v1beta1", "wordy");
    let constraint = json!({
        "apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "Wordy", "metadata": {"name": "pods"},
        "spec": {"enforcementAction": "dryrun", "match": {"kinds": [{"apiGroups": [""], "kinds": ["Pod"]}]}},
    });
    cluster.send("admin", Method::POST, CONSTRAINT.trim_end_matches("/pods"), &constraint).ok();
    let status = || cluster.get(CONSTRAINT).ok()["status"].take();
    eventually("it is audited", || status()["totalViolations"] == REPLICAS + 1);
    let mut listed = status()["violations"].take();
    assert_eq!(items(&listed).len(), 20);
    assert_eq!(
        listed[0],
        json!({
            "group": "", "version": "v1", "kind": "Pod", "namespace": "bank", "name": "vault",
            "message": format!("{}...", &message[..253]), "enforcementAction": "dryrun",
        })
    );
    let compare = || cluster.portcullis(&["audit", "--compare-gatekeeper"]);
    compare().failed_with(2, "there is nothing to compare");
    assert_eq!(status()["incomplete"], Json::Null);

    // It may not list Secrets.
    let kinds = json!([{"apiGroups": [""], "kinds": ["Pod", "Secret"]}]);
    cluster.patch(CONSTRAINT, &json!({"spec": {"match": {"kinds": kinds}}})).ok();
    eventually("the count says that it is short", || status()["incomplete"] == true);
    assert_eq!(status()["unread"], json!(["secrets"]));
    cluster.patch(CONSTRAINT, &json!({"spec": constraint["spec"]})).ok();
    eventually("it is whole again", || status()["incomplete"].is_null());

    // A running Gatekeeper's status is left alone.
    listed[0]["name"] = "ghost".into();
    let by_pod =
        json!([{"id": "gatekeeper-audit-1", "observedGeneration": 3, "operations": ["audit"]}]);
    let stamp = std::time::SystemTime::now() - std::time::Duration::from_secs(60);
    let stamp = humantime::format_rfc3339_seconds(stamp).to_string();
    let theirs =
        json!({"status": {"byPod": by_pod, "violations": listed, "auditTimestamp": stamp}});
    cluster.patch(&format!("{CONSTRAINT}/status"), &theirs).ok();
    wait_for_two_audits(leader);
    compare().failed_with(1, "only Gatekeeper: Pod bank/ghost: word");
}

fn the_api_servers_own_rules_count(cluster: &Installation, replica: &Server) {
    let object = |kind, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "theirs"}, "spec": spec});
    let pods = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]});
    // Not the preferred version, and only an API server could convert to it.
    let scalers = json!({"apiGroups": ["autoscaling"], "apiVersions": ["v1"], "resources": ["*"], "operations": ["CREATE"]});
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let scaler = json!({
        "apiVersion": "autoscaling/v1", "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "web", "namespace": "bank"}, "spec": {"maxReplicas": 2, "scaleTargetRef": target},
    });
    cluster.create(&scaler).ok();
    let validations =
        json!([{"expression": "object.metadata.name != 'vault'", "message": "not here"}]);
    let policy =
        json!({"matchConstraints": {"resourceRules": [pods, scalers]}, "validations": validations});
    let binding = json!({"policyName": "theirs", "validationActions": ["Deny"]});
    cluster.apply(&object("ValidatingAdmissionPolicy", policy)).succeeded();
    cluster.apply(&object("ValidatingAdmissionPolicyBinding", binding)).succeeded();
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    cluster.patch("/api/v1/namespaces/bank", &json!({"metadata": {"labels": labels}})).ok();

    let report =
        cluster.portcullis(&["audit", "-n", "bank", "-o", "json"]).failed_with(1, "vault").json();
    let theirs = violations(&report, "theirs");
    assert!(matches!(&theirs[..], [only] if only.contains("not here")), "{theirs:?}");
    assert!(
        items(&report["results"]).iter().any(|result| result["apiVersion"] == "autoscaling/v1")
    );
    assert!(violations(&report, "pod-security-labels")[0].contains("violates PodSecurity"));
    let admin = Api::new(replica, "admin");
    for rule in ["theirs", "pod-security-labels"] {
        eventually(rule, || {
            admin.get(&format!("findings?rule={rule}")).ok()["items"][0]["name"] == "vault"
        });
    }
}
