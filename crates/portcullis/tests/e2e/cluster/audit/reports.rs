//! Reports for an auditor, and the ready-made sets. One control plane serves all that is asserted here.

use serde_json::{Value as Json, json};

use crate::api::client::{Api, pod};
use crate::audit::replica_of;
use crate::cluster::api::{grant, stranger};
use crate::cluster::control_plane::{ControlPlane, crd, path};
use crate::cluster::installation::*;
use crate::support::case::items;
use crate::support::server::Server;
use crate::support::*;

const HOST_PATHS: &str = "nsa-cisa-host-paths";
const REASON: &str = "=1+1 <script>document.title='run'</script><img src=x>";
const END: &str = "2099-01-31T12:00:00Z";
const OLD: &str = "/apis/wgpolicyk8s.io/v1alpha2/namespaces/shop/policyreports/portcullis";
const NEW: &str = "/apis/openreports.io/v1alpha1/namespaces/shop/reports/portcullis";

fn with_host_path(mut pod: Json) -> Json {
    pod["spec"]["volumes"] = json!([{"name": "node", "hostPath": {"path": "/srv"}}]);
    pod
}

fn owned(mut object: Json, api_version: &str, kind: &str, name: &str) -> Json {
    object["metadata"]["ownerReferences"] = json!([
        {"apiVersion": api_version, "kind": kind, "name": name, "uid": "1", "controller": true},
    ]);
    object
}

fn workload(api_version: &str, kind: &str, name: &str, spec: &Json) -> Json {
    let mut object = in_shop(kind, name);
    (object["apiVersion"], object["spec"]) = (api_version.into(), spec.clone());
    object
}

fn seed(cluster: &Installation) {
    let old = ["wgpolicyk8s.io/v1alpha2", "PolicyReport", "policyreports", "Namespaced"];
    cluster.create(&crd(old)).ok();
    cluster.create_namespace("bank");
    for namespace in ["shop", "bank", "kube-system"] {
        cluster.add_default_account(namespace);
    }
    let mut spec = with_host_path(pod("", "", "web:1"))["spec"].take();
    let labels = json!({"pod-template-hash": "5d9"});
    let replicated = json!({
        "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec},
    });
    spec["restartPolicy"] = "Never".into();
    let job = json!({"template": {"spec": spec}});
    let schedule = json!({"schedule": "0 0 * * *", "jobTemplate": {"spec": job}});
    let replica_set = workload("apps/v1", "ReplicaSet", "web-5d9", &replicated);
    let mut vault = pod("bank", "vault", "vault:1");
    vault["spec"]["hostPID"] = true.into();
    for object in [
        workload("apps/v1", "Deployment", "web", &replicated),
        owned(replica_set, "apps/v1", "Deployment", "web"),
        with_host_path(replica_of("web", "shop", "web-5d9-a")),
        with_host_path(replica_of("web", "shop", "web-5d9-b")),
        workload("batch/v1", "CronJob", "nightly", &schedule),
        owned(workload("batch/v1", "Job", "nightly-1", &job), "batch/v1", "CronJob", "nightly"),
        owned(with_host_path(pod("shop", "nightly-1-a", "web:1")), "batch/v1", "Job", "nightly-1"),
        with_host_path(pod("bank", "agent", "agent:1")),
        vault,
        with_host_path(pod("kube-system", "proxy", "proxy:1")),
    ] {
        cluster.create(&object).ok();
    }
    cluster.wait_until_served("portcullis.dev/v1alpha1", "rules");
    // Of the two Pods that it covers, one has no need of it.
    let exception = json!({
        "rules": [{"name": HOST_PATHS}], "match": {"namespaces": ["bank"]},
        "reason": REASON, "approver": "admin", "expiresAt": END,
    });
    cluster.create(&own("Exception", "agents", &exception)).ok();
    for (name, expression, scope) in [
        ("absent", "false", json!({"kinds": ["Ingress"]})),
        ("broken", "object.spec.nothing", json!({"kinds": ["Pod"], "names": ["vault"]})),
        ("callers", "true", json!({"kinds": ["Pod"], "users": ["ann"]})),
    ] {
        let [mut policy, mut rule] = drafts(name, expression, &scope);
        policy["spec"]["controls"] = json!([{"standard": "Ours", "id": name}]);
        rule["spec"]["action"] = "audit".into();
        [policy, rule].iter().for_each(|object| drop(cluster.create(object).ok()));
    }
    let set = cluster.portcullis(&["standard", "nsa-cisa"]).succeeded().stdout;
    cluster.kubectl(&["create", "-f", "-"], &set).succeeded();
}

/// The result, and the workloads that are failed, without a verdict, excepted, passed and not matched.
#[track_caller]
fn row(report: &Json, table: &str, name: &str) -> String {
    let row = items(&report[table]).iter().find(|row| row["name"] == name);
    let Some(row) = row else { return "not listed".into() };
    let counts = ["failed", "noVerdict", "excepted", "passed", "notMatched"];
    let counts = counts.map(|key| row["workloads"][key].to_string()).join(" ");
    format!("{} {counts}", row["result"].as_str().unwrap())
}

#[test]
fn an_auditor_gets_a_report() {
    let cluster = Installation::in_empty(ControlPlane::start(), &[]);
    cluster.create_namespace("shop");
    seed(&cluster);
    let server = cluster.replica(&["--policy-reports", "--audit-interval=1s"]);
    let admin = Api::new(&server, "admin");
    workloads_count_once_and_nothing_passes_without_evidence(&admin);
    the_command_shows_what_is_excepted(&cluster);
    a_caller_sees_what_they_may_list(&cluster, &server);
    #[cfg(feature = "browser-tests")]
    text_stays_text_in_a_browser(&cluster, &server);
    reports_move_to_the_new_group(&cluster, &server);
    a_set_is_put_to_work_once(&cluster, &admin);
}

fn workloads_count_once_and_nothing_passes_without_evidence(admin: &Api) {
    let report = admin.get("report").ok();
    for (table, name, expected) in [
        ("controls", "NSA/CISA 1.0: allowedHostPaths", "failed 2 0 1 1 1"),
        ("controls", "NSA/CISA 1.0: hostNetwork", "passed 0 0 0 4 1"),
        ("controls", "NSA/CISA 1.0: hostPID, hostIPC", "failed 1 0 0 3 1"),
        ("controls", "Ours: absent", "noEvidence 0 0 0 0 0"),
        ("controls", "Ours: broken", "incomplete 0 1 0 0 4"),
        ("controls", "Ours: callers", "incomplete 0 0 0 0 0"),
        ("controls", "CIS Kubernetes 1.12: 5.2.12", "not listed"),
        ("rules", HOST_PATHS, "failed 2 0 1 1 1"),
        ("namespaces", "shop", "failed 2 0 0 0 0"),
    ] {
        assert_eq!(row(&report, table, name), expected, "{name}");
    }
    let found =
        Vec::from_iter(items(&report["items"]).iter().filter(|one| one["rule"] == HOST_PATHS));
    let names: Json = found.iter().map(|one| json!([one["kind"], one["name"]])).collect();
    assert_eq!(names, json!([["Pod", "agent"], ["CronJob", "nightly"], ["Deployment", "web"]]));
    assert_eq!(
        found[0]["exceptions"],
        json!([{"name": "agents", "reason": REASON, "approver": "admin", "expiresAt": END}])
    );
    let [message] = items(&found[2]["messages"]) else { panic!("{}", found[2]) };
    assert!(message.as_str().unwrap().starts_with("spec.template.spec.volumes[0]"), "{message}");
    assert!(items(&report["leftOut"]).iter().any(|one| one["rule"] == "callers"), "{report}");
    admin.get("report?namespace=shpo").refused(400, "there is no namespace shpo");
}

fn the_command_shows_what_is_excepted(cluster: &Installation) {
    let audit = |format| cluster.portcullis(&["audit", "-n", "bank", "-o", format]).succeeded();
    let results = audit("json").json()["results"].take();
    let excepted = Vec::from_iter(items(&results).iter().filter(|one| !one["excepted"].is_null()));
    let [agent] = excepted[..] else { panic!("{results}") };
    let entry = &agent["excepted"][0];
    assert_eq!(
        json!([
            agent["name"],
            entry["rule"],
            entry["reason"],
            entry["approver"],
            entry["expiresAt"]
        ]),
        json!(["agent", HOST_PATHS, REASON, "admin", END])
    );

    let results = audit("sarif").json()["runs"][0]["results"].take();
    let suppressed = items(&results).iter().filter(|one| one["suppressions"] != json!([]));
    let [agent] = Vec::from_iter(suppressed)[..] else { panic!("{results}") };
    let suppression = &agent["suppressions"][0];
    assert_eq!(
        json!([
            agent["ruleId"],
            suppression["justification"],
            suppression["properties"]["approver"]
        ]),
        json!([HOST_PATHS, REASON, "admin"])
    );

    let csv = audit("csv").stdout;
    for part in [
        &format!(r#""agents","'{REASON}","admin","{END}""#),
        r#"control,"excepted","NSA/CISA 1.0: allowedHostPaths""#,
        r#"leftOut,"incomplete","","callers""#,
    ] {
        assert!(csv.contains(part), "{part}\n{csv}");
    }
    assert!(!csv.contains("shop"), "{csv}");
}

fn a_caller_sees_what_they_may_list(cluster: &Installation, server: &Server) {
    let teller = stranger(cluster, server, "teller");
    grant(cluster, "teller", "", &["list"], "rules.portcullis.dev");
    grant(cluster, "teller", "", &["list"], "policies.portcullis.dev");
    grant(cluster, "teller", "", &["list"], "namespacerules.portcullis.dev");
    grant(cluster, "teller", "bank", &["list"], "pods");
    eventually("the roles count", || teller.get("report?namespace=bank").body["objects"] == 2);
    let report = teller.get("report?namespace=bank").ok();
    assert_eq!(row(&report, "controls", "NSA/CISA 1.0: hostNetwork"), "incomplete 0 0 0 2 0");
    assert!(report["gaps"].to_string().contains("deployments.apps: not allowed"), "{report}");
    assert!(!report.to_string().contains("script"), "{report}");
    for path in ["report", "report?namespace=shop"] {
        let report = teller.get(path).ok();
        assert_eq!((&report["objects"], &report["items"]), (&json!(0), &json!([])));
        assert_eq!(
            row(&report, "controls", "NSA/CISA 1.0: allowedHostPaths"),
            "incomplete 0 0 0 0 0"
        );
    }
}

#[cfg(feature = "browser-tests")]
fn text_stays_text_in_a_browser(cluster: &Installation, server: &Server) {
    use crate::browser::{url, with_cookie};

    let browser = crate::cluster::console::signed_in(server, "admin");
    browser.open(&url(server, "/standards"));
    browser.click("#restricted button");
    browser.expect("#restricted", "Its rules exist");
    let file = cluster.portcullis(&["audit", "-o", "html"]).succeeded().stdout;
    let file = write(cluster.folder.path(), "report.html", file);
    let csv = with_cookie(&browser, "GET", &url(server, "/report.csv")).send().unwrap();
    assert!(csv.text().unwrap().contains(&format!("\"'{REASON}\"")));
    for address in [url(server, "/report"), format!("file://{file}")] {
        browser.open(&address);
        browser.expect("#workloads", REASON);
        browser.expect("#controls", "Pod Security Standards: Restricted");
        browser.expect("#gaps", "The rule callers is left out");
        browser.expect_count(".report script, .report img", 0);
    }
    browser.expect_count("script, link, [src], [href]", 0);
    browser.assert_no_errors(&[]);
}

fn reports_move_to_the_new_group(cluster: &Installation, server: &Server) {
    eventually("the old group has one", || cluster.get(OLD).status == 200);
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis";
    let rules = cluster.get(role).ok()["rules"].take();
    cluster.revoke("reports", "list");
    cluster.create(&crd(["openreports.io/v1alpha1", "Report", "reports", "Namespaced"])).ok();
    eventually("it says why", || server.process.log().contains("reports.openreports.io"));
    assert_eq!((cluster.get(OLD).status, cluster.get(NEW).status), (200, 404));
    cluster.patch(role, &json!({"rules": rules})).ok();
    eventually("the old one is removed", || cluster.get(OLD).status == 404);
    assert_eq!(cluster.get(NEW).ok()["results"][0]["source"], "portcullis");
}

fn a_set_is_put_to_work_once(cluster: &Installation, admin: &Api) {
    let apply = |name| admin.post(&format!("standards/{name}/apply"), &Json::Null);
    assert_eq!(items(&apply("cis").ok()["created"]).len(), 20);
    let rule = path(&own("Rule", "cis-host-pid", &Json::Null));
    assert_eq!(cluster.get(&rule).ok()["spec"]["action"], "audit");
    let in_cis = || {
        let report = admin.get("report").ok();
        let names = items(&report["controls"]).iter().map(|row| row["name"].as_str().unwrap());
        Vec::from_iter(names.filter_map(|name| name.strip_prefix("CIS Kubernetes 1.12: ")))
            .join(" ")
    };
    assert_eq!(in_cis(), "5.1.1 5.2.2 5.2.3 5.2.4 5.2.5 5.2.6 5.2.7 5.2.8 5.2.9 5.2.11 5.2.12");

    // A rule serves a control only with the parameters that it calls for.
    let spec = json!({"action": "warn", "parameters": {"forbidden": ["hostIPC", "hostPID"]}});
    cluster.patch(&rule, &json!({"spec": spec})).ok();
    eventually("5.2.3 is no longer listed", || in_cis().starts_with("5.1.1 5.2.2 5.2.4 5.2.5"));
    assert_eq!(apply("cis").ok()["created"], json!([]));
    assert_eq!(cluster.get(&rule).ok()["spec"]["action"], "warn");
    apply("iso").refused(404, "the sets are cis, nsa-cisa, baseline, restricted");
}
