//! What the API server sends for the policies of teams, and for kinds that are not served.

use super::*;

const POLICIES: &str = r#"
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: appends, namespace: bank}
spec:
  rules:
  - name: a
    match: {any: [{resources: {kinds: [ServiceAccount]}}]}
    mutate: {patchesJson6902: "- {op: add, path: /secrets/-, value: {name: ours}}"}
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: any-kind, namespace: bank}
spec:
  rules:
  - name: a
    match: {any: [{resources: {kinds: ["*"], names: [odd]}}]}
    validate: {failureAction: Enforce, message: Not that name., deny: {}}
---
apiVersion: policies.kyverno.io/v1
kind: NamespacedValidatingPolicy
metadata: {name: outside, namespace: shop}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [scheduling.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [priorityclasses]}
  validations: [{expression: "false"}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: awaits}
spec:
  rules:
  - name: a
    match: {any: [{resources: {kinds: [Goose, farm.example/v1/ServiceAccount]}}]}
    validate: {failureAction: Enforce, message: No geese., deny: {}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: plural-of-a-filtered-kind}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [farm.example], apiVersions: [v1], operations: [CREATE], resources: [events]}
  validations: [{expression: "false", message: No fairs.}]
"#;

/// It stops the replica.
pub(super) fn only_what_policies_need_is_sent(cluster: &Installation, server: &mut Server) {
    cluster.create(&crd(["farm.example/v1", "Fair", "events", "Cluster"])).ok();
    cluster.wait_until_served("farm.example/v1", "events");
    let policies = documents(POLICIES);
    policies.iter().for_each(|policy| drop(cluster.create(policy).ok()));
    policies.iter().for_each(|policy| drop(cluster.wait_for_state(policy, "Succeeded")));
    let account = |namespace: &str, name: &str| {
        let metadata = json!({"name": name, "namespace": namespace});
        cluster.dry_run(&json!({
            "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata, "secrets": [{"name": "a"}],
        }))
    };
    eventually("the team's policies hold", || {
        account("bank", "even").body["secrets"] == json!([{"name": "a"}, {"name": "ours"}])
            && !account("bank", "odd").is_ok()
    });
    assert!(account("bank", "odd").denial().contains("Not that name."));
    let fair = json!({"apiVersion": "farm.example/v1", "kind": "Fair", "metadata": {"name": "a"}});
    cluster.apply(&fair).failed_with(1, "No fairs.");
    let outside = "create priorityclass a --value=1 --dry-run=server";
    kubectl(cluster, outside);

    let mut lacking = policies[1].clone();
    lacking["metadata"]["name"] = "lacking".into();
    lacking["spec"]["rules"][0]["context"] = json!([{"name": "a", "apiCall": {"urlPath": "/api/v1/namespaces/bank/{{ request.name }}"}}]);
    cluster.create(&lacking).ok();
    cluster.wait_for_state(&lacking, "Forbidden");
    for page in ["/readyz", "/metrics"].map(|path| server.probe(path).1) {
        assert!(!page.contains("bank/") && !page.contains("shop/"), "{page}");
    }
    // That path could be of kinds that the server's account, or anyone, cannot list.
    let token = kubectl(cluster, "create token portcullis -n portcullis-system");
    let groups = ["admissionregistration.k8s.io", "portcullis.dev", "rbac.authorization.k8s.io"];
    let rules = json!([
        {"apiGroups": groups, "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["namespaces", "pods"], "verbs": ["get", "list"]},
    ]);
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
        "metadata": {"name": "checks"}, "rules": rules,
    });
    cluster.create(&role).ok();
    kubectl(
        cluster,
        "create clusterrolebinding checks --clusterrole=checks --serviceaccount=portcullis-system:portcullis",
    );
    for config in [cluster.kubeconfig.clone(), with_token(cluster, &token)] {
        let flags = ["check", "-", "--cluster", "--kubeconfig", &config];
        run(cluster.program(portcullis()).args(flags), latest("a").to_string())
            .failed_with(1, "Pin the image.");
    }

    cluster.stop(server);
    kubectl(cluster, outside);
    account("shop", "odd").ok();
    cluster.create(&node("two")).ok();
    cluster.create(&crd(["farm.example/v1", "Goose", "geese", "Cluster"])).ok();
    cluster.wait_until_served("farm.example/v1", "geese");
    let goose =
        json!({"apiVersion": "farm.example/v1", "kind": "Goose", "metadata": {"name": "a"}});
    cluster.apply(&goose).failed_with(1, "failed calling webhook \"unserved.");
}
