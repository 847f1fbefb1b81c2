//! `--kyverno`: in a cluster that never had a Kyverno, and beside one.

mod beside;
mod faults;
mod registration;

use serde_json::{Value as Json, json};

use super::control_plane::{ControlPlane, crd, path};
use super::installation::*;
use crate::api::client::Api;
use crate::support::case::items;
use crate::support::server::Server;
use crate::support::*;

const POLICIES: &str = include_str!("policies.yaml");
const FLAGS: [&str; 2] = ["--kyverno", "--kyverno-exception-namespace=waivers"];
const STORED: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: bank}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: waivers}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {colour: green}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: bank}, data: {colour: gold}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: cart, namespace: shop, labels: {tier: web}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pod-reader}
rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: pod-reader, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pod-reader}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: admin}]
";

fn kubectl(plane: &ControlPlane, line: &str) -> String {
    plane.kubectl(&Vec::from_iter(line.split(' ')), "").succeeded().stdout
}

fn object_of(case: &Json) -> Json {
    let labels = json!({"case": case["case"].as_str().unwrap_or("none")});
    let namespace = case["namespace"].as_str().unwrap_or("shop");
    let mut object = match (case.get("containers"), case.get("template")) {
        (Some(all), _) => json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": all}}),
        (_, Some(all)) => json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": all}},
        }}),
        _ => json!({"apiVersion": "v1", "kind": "ConfigMap", "data": case["data"]}),
    };
    object["metadata"] = json!({"name": case["name"], "namespace": namespace, "labels": labels});
    object
}

fn latest(name: &str) -> Json {
    object_of(&json!({"name": name, "containers": [{"name": "a", "image": "a:latest"}]}))
}

fn named(policies: &[Json], name: &str) -> Json {
    policies.iter().find(|policy| policy["metadata"]["name"] == name).unwrap().clone()
}

#[test]
fn stored_policies_are_enforced_as_check_says() {
    let cluster = Installation::in_empty(ControlPlane::start(), &["--kyverno"]);
    for object in documents(STORED) {
        cluster.create(&object).ok();
    }
    cluster.add_default_account("shop");
    cluster.add_default_account("kube-public");
    cluster.create(&latest("old")).ok();
    let reports = [
        ("PolicyReport", "policyreports", "Namespaced"),
        ("ClusterPolicyReport", "clusterpolicyreports", "Cluster"),
    ];
    for (kind, plural, scope) in reports {
        cluster.create(&crd(["wgpolicyk8s.io/v1alpha2", kind, plural, scope])).ok();
    }
    // As after the chart, which has none of them.
    kubectl(&cluster, "delete crd namespacedmutatingpolicies.policies.kyverno.io");
    let mut server =
        cluster.replica(&[&FLAGS[..], &["--policy-reports", "--audit-interval=1s"]].concat());
    cluster.wait_until_served("policies.kyverno.io/v1", "namespacedmutatingpolicies");

    let policies = documents(POLICIES);
    cluster.apply(&json!({"apiVersion": "v1", "kind": "List", "items": policies})).succeeded();
    a_lacking_right_shows_and_is_never_taken_for_absence(&cluster, &named(&policies, "lookups"));
    for policy in policies.iter().filter(|it| it["kind"].as_str().unwrap().ends_with("Policy")) {
        assert_eq!(cluster.wait_for_state(policy, "Succeeded")["message"], "Ready");
    }
    let status = cluster.get(&path(&named(&policies, "colours"))).ok()["status"].take();
    assert_eq!(status["conditionStatus"]["ready"], true);

    check_and_the_webhook_agree(&cluster);
    assert_eq!(cluster.get("/api/v1/namespaces/shop/configmaps/made").status, 404);
    a_faulty_policy_is_refused(&cluster, &named(&policies, "pattern"));
    findings_are_reported(&cluster, &server);
    a_team_gets_the_same_verdict(&cluster);
    what_the_filters_hide_is_only_audited(&cluster);
    registration::only_what_policies_need_is_sent(&cluster, &mut server);

    cluster.portcullis(&["uninstall"]).succeeded();
    cluster.get(&path(&named(&policies, "pattern"))).ok();
    cluster.portcullis(&["uninstall", "--delete-policies"]).succeeded();
    eventually("our CRDs are gone", || !kubectl(&cluster, "get crd").contains("kyverno.io"));
}

fn a_lacking_right_shows_and_is_never_taken_for_absence(cluster: &Installation, policy: &Json) {
    let ready = cluster.wait_for_state(policy, "Forbidden");
    assert!(ready["message"].to_string().contains("may not list serviceaccounts"), "{ready}");
    let with_default = object_of(&json!({"name": "absent-a", "data": {"account": "cart"}}));
    let denial = cluster.dry_run(&with_default).denial().to_owned();
    assert!(denial.contains("may not read serviceaccounts"), "{denial}");
    // No controller aggregates roles here.
    kubectl(cluster, "create clusterrole accounts --verb=get,list --resource=serviceaccounts");
    let account = "--serviceaccount=portcullis-system:portcullis";
    kubectl(
        cluster,
        &format!("create clusterrolebinding accounts --clusterrole=accounts {account}"),
    );
}

fn check_and_the_webhook_agree(cluster: &Installation) {
    let cases = documents(&format!("cases:\n{}", include_str!("cases.yaml"))).remove(0);
    let cases = items(&cases["cases"]);
    let manifests = stream(&Vec::from_iter(cases.iter().map(object_of)));
    let file = |name, text| write(cluster.folder.path(), name, text);
    let (policies, stored) = (file("policies.yaml", POLICIES), file("stored.yaml", STORED));
    let from_files = ["-p", &policies, "--inventory", &stored, FLAGS[1]];
    let checked = [&from_files[..], &["--cluster"]].map(|flags| {
        let mut command = cluster.program(portcullis());
        let checked =
            run(command.args(["check", "-", "-o", "json", "--as=admin"]).args(flags), &manifests);
        let results = checked.failed_with(1, "").json()["results"].take();
        assert_eq!(items(&results).len(), cases.len());
        results
    });
    for (position, case) in cases.iter().enumerate() {
        let answer = cluster.dry_run(&object_of(case));
        let data = case.get("becomes").unwrap_or(&case["data"]);
        match case["denied"].as_str() {
            Some(reason) => assert!(answer.denial().contains(reason), "{case}: {answer:?}"),
            None => assert!(answer.is_ok() && answer.body["data"] == *data, "{case}: {answer:?}"),
        }
        for result in checked.iter().map(|results| &results[position]) {
            assert_eq!(result["allowed"], answer.is_ok(), "{case}: {result}");
            for violation in items(&result["violations"]) {
                let message = violation["message"].as_str().unwrap();
                assert!(answer.denial().contains(message), "{case}: {message} in {answer:?}");
            }
            if case.get("becomes").is_some() {
                assert_eq!(result["object"]["data"], *data, "{case}");
            }
        }
    }
}

fn a_faulty_policy_is_refused(cluster: &Installation, policy: &Json) {
    let posts =
        json!([{"name": "a", "apiCall": {"method": "POST", "urlPath": "/api/v1/namespaces"}}]);
    for (field, value, reason) in
        [("mach", json!({}), "mach"), ("context", posts, "may post nothing")]
    {
        let mut faulty = policy.clone();
        faulty["spec"]["rules"][0][field] = value;
        cluster.apply(&faulty).failed_with(1, reason);
    }
}

fn findings_are_reported(cluster: &Installation, server: &Server) {
    let first = |path: &str| {
        let mut result = Json::Null;
        eventually(path, || {
            result = cluster.get(&format!("/apis/wgpolicyk8s.io/v1alpha2/{path}/portcullis")).body
                ["results"][0]
                .take();
            result.is_object()
        });
        json!(["policy", "rule", "result", "severity", "category"].map(|key| result[key].clone()))
    };
    assert_eq!(
        first("namespaces/shop/policyreports"),
        json!(["pattern", "tag", "fail", "high", "Images"])
    );
    assert_eq!(first("clusterpolicyreports"), json!(["kinds", "named", "fail", null, null]));
    cluster.portcullis(&["audit", "-n", "shop"]).failed_with(1, "[pattern:tag]: Pod shop/old");
    let explained = run(
        cluster.program(portcullis()).args(["explain", "--cluster", "-"]),
        latest("a").to_string(),
    );
    assert!(explained.stdout.contains("pattern:tag"), "{}{}", explained.stdout, explained.stderr);
    for route in ["policies?provider=kyverno", "rules?provider=kyverno"] {
        assert_eq!(Api::new(server, "admin").get(route).ok()["total"], 9, "{route}");
    }
}

fn node(name: &str) -> Json {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
}

fn what_the_filters_hide_is_only_audited(cluster: &Installation) {
    let policies = documents(
        "
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: nodes}
spec:
  rules: [{name: a, match: {resources: {kinds: [Node]}}, validate: {failureAction: Enforce, deny: {}}}]
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: nodes}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [nodes]}]
  validations: [{expression: 'false'}]",
    );
    for policy in &policies {
        cluster.apply(policy).succeeded();
        cluster.wait_for_state(policy, "Succeeded");
    }
    cluster.create(&node("one")).ok();
    let audit = cluster.portcullis(&["audit", "-o", "json"]).json();
    let of_node = items(&audit["results"]).iter().find(|result| result["kind"] == "Node").unwrap();
    let found = items(&of_node["violations"]).iter().map(|it| json!([it["rule"], it["action"]]));
    let expected = json!([["nodes:a", "audit"], ["ValidatingPolicy.nodes", "audit"]]);
    assert_eq!(Json::from_iter(found), expected, "{of_node}");
    kubectl(cluster, "create clusterrole nodes --verb=list --resource=nodes");
    let account = "--serviceaccount=portcullis-system:portcullis";
    kubectl(cluster, &format!("create clusterrolebinding nodes --clusterrole=nodes {account}"));
    eventually("the server's audit has the Node", || {
        let report = cluster.get("/apis/wgpolicyk8s.io/v1alpha2/clusterpolicyreports/portcullis");
        report.body["results"].to_string().contains("\"Node\"")
    });
}

/// The path of a kubeconfig.
fn with_token(cluster: &Installation, token: &str) -> String {
    let config = std::fs::read_to_string(&cluster.kubeconfig).unwrap();
    let config = config.replace(r#""token":"admin""#, &format!(r#""token":"{}""#, token.trim()));
    write(cluster.folder.path(), "with-token", config)
}

fn a_team_gets_the_same_verdict(cluster: &Installation) {
    for role in ["portcullis-view", "system:aggregate-to-view"] {
        kubectl(
            cluster,
            &format!(
                "create rolebinding {role} -n shop --clusterrole={role} --serviceaccount=shop:cart"
            ),
        );
    }
    let token = kubectl(cluster, "create token cart -n shop");
    let config = with_token(cluster, &token);
    let check = |name| {
        let flags = ["check", "-", "--cluster", "-n", "shop", "--kubeconfig", &config];
        run(cluster.program(portcullis()).args(flags), latest(name).to_string())
    };
    check("self-waived").failed_with(1, "Pin the image.");
    check("waived").succeeded();
}
