//! Moving over from a Kyverno, by the steps of docs/guide/kyverno.md.

use super::*;

/// An imitation of Kyverno. Its webhook configuration is empty, so nothing is called.
const INSTALL: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata: {name: admission, namespace: kyverno, labels: {app.kubernetes.io/component: admission-controller}}
spec:
  selector: {matchLabels: {app: admission}}
  template:
    metadata: {labels: {app: admission}}
    spec:
      containers:
      - name: kyverno
        image: none
        args: [--enablePolicyException=true, --exceptionNamespace, shop]
        env: [{name: INIT_CONFIG, value: theirs}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: theirs, namespace: kyverno}
data:
  excludeGroups: system:nodes,robots
  resourceFilters: "[*/*,kyverno,*] [*/*,kube-system,*] [Node,*,*] [Node/?*,*,*] [Secret,shop,*] [ClusterRole,*,kyverno:core]"
  webhooks: '{"namespaceSelector": {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["lab"]}]}}'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: theirs, labels: {webhook.kyverno.io/managed-by: kyverno}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: generated
  ownerReferences: [{apiVersion: policies.kyverno.io/v1alpha1, kind: ValidatingPolicy, name: old, uid: "1"}]
spec: {policyName: generated, validationActions: [Deny]}
---
{apiVersion: kyverno.io/v2, kind: ClusterCleanupPolicy, metadata: {name: nightly}, spec: {}}
---
{apiVersion: kyverno.io/v2, kind: UpdateRequest, metadata: {name: queued, namespace: kyverno}, spec: {}}
---
apiVersion: policies.kyverno.io/v1alpha1
kind: ValidatingPolicy
metadata: {name: old}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services]}]
  validations: [{expression: "size(resource.List('v1', 'secrets', '').items) < 9"}]
"#;

/// An earlier release: it lacks some kinds, and serves one only in an old version.
fn imitate_kyverno(plane: &ControlPlane, policies: &[Json]) {
    let kinds = [
        ["kyverno.io/v1", "ClusterPolicy", "clusterpolicies", "Cluster"],
        ["kyverno.io/v1", "Policy", "policies", "Namespaced"],
        ["kyverno.io/v2", "PolicyException", "policyexceptions", "Namespaced"],
        ["kyverno.io/v2", "ClusterCleanupPolicy", "clustercleanuppolicies", "Cluster"],
        ["kyverno.io/v2", "UpdateRequest", "updaterequests", "Namespaced"],
        ["policies.kyverno.io/v1alpha1", "ValidatingPolicy", "validatingpolicies", "Cluster"],
    ];
    for names in kinds {
        let mut crd = crd(names);
        crd["spec"]["versions"][0]["subresources"] = json!({"status": {}});
        plane.create(&crd).ok();
    }
    kinds.iter().for_each(|[version, _, plural, _]| plane.wait_until_served(version, plural));
    ["kyverno", "shop", "lab"].into_iter().for_each(|name| plane.create_namespace(name));
    plane.add_default_account("shop");
    for object in documents(INSTALL).iter().chain(policies) {
        plane.create(object).ok();
    }
}

/// Each difference is reported, and its remedy ends it.
fn preflight(plane: &ControlPlane) {
    let filters = "--kyverno-resource-filters='[*/*,kyverno,*] [*/*,kube-system,*] [Node,*,*] [Node/?*,*,*] [Secret,shop,*]'";
    let expected = [
        ("filters", "leave out [Secret,shop,*];", filters),
        ("filters", "Kyverno judges [Event,*,*]", filters),
        ("excluded-users", "excludeGroups", "--kyverno-exclude-groups='system:nodes,robots'"),
        ("exempt-namespaces", "namespace lab alone", "--exempt-namespace=lab"),
        ("exceptions", "shop/self-made counts in Kyverno", "--kyverno-exception-namespace=shop"),
        ("unsupported", "ClusterCleanupPolicy nightly", "delete it"),
        ("rights", "could not list secrets", "--verb=list --resource='secrets'"),
        ("generated-policies", "Binding generated;", "validatingadmissionpolicybindings generated"),
    ];
    let found = plane.portcullis(&["preflight", "-o", "json"]).failed_with(1, "").json();
    let found = items(&found["differences"]);
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    let mut flags = vec!["preflight".to_owned()];
    for (finding, (topic, message, remedy)) in found.iter().zip(expected) {
        let has = |key: &str, text| finding[key].as_str().unwrap().contains(text);
        assert!(
            finding["topic"] == topic && has("message", message) && has("remedy", remedy),
            "{finding}"
        );
        let remedy = finding["remedy"].as_str().unwrap().replace('\'', "");
        if remedy.starts_with("--") {
            flags.push(remedy);
        } else {
            for command in remedy.split("kubectl ").skip(1) {
                kubectl(plane, command.trim_end_matches(" && "));
            }
        }
    }
    plane.delete("/apis/kyverno.io/v2/clustercleanuppolicies/nightly").ok();
    flags.dedup();
    let flags = Vec::from_iter(flags.iter().map(String::as_str));
    assert_eq!(plane.portcullis(&flags).succeeded().stdout, "no differences found\n");
}

/// The version of each of Kyverno's CRDs and policies.
fn everything(plane: &ControlPlane) -> Vec<Json> {
    let lists = [
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
        "/apis/kyverno.io/v1/clusterpolicies",
        "/apis/policies.kyverno.io/v1alpha1/validatingpolicies",
    ];
    let lists = lists.map(|path| plane.get(path).ok());
    let all = lists.iter().flat_map(|list| items(&list["items"]));
    let theirs = all.filter(|object| object["spec"]["group"] != "portcullis.dev");
    theirs.map(|it| json!([it["metadata"]["name"], it["metadata"]["resourceVersion"]])).collect()
}

#[test]
fn kyverno_is_replaced_step_by_step() {
    let (plane, policies) = (ControlPlane::start(), documents(POLICIES));
    let pattern = named(&policies, "pattern");
    imitate_kyverno(&plane, &[pattern.clone(), named(&policies, "self-made")]);
    preflight(&plane);
    faults::store(&plane);

    let before = everything(&plane);
    let cluster = Installation::in_empty(plane, &["--kyverno"]);
    let mut shadow = cluster.replica(&["--kyverno", "--shutdown-delay=0s", "--shadow"]);
    eventually("the shadow judges", || {
        cluster.dry_run(&latest("a")).ok();
        shadow.metric("portcullis_reviews_total{stage=\"validate\",verdict=\"denied\"}") > 0.0
    });
    faults::deny_nothing_in_a_shadow(&cluster);
    cluster.stop(&mut shadow);
    assert_eq!(everything(&cluster), before);

    let replica = cluster.replica(&["--kyverno"]);
    eventually("it is enforced", || {
        cluster.dry_run(&latest("a")).denial().contains("Pin the image.")
    });
    // Once one of our own Rules has a status, the leader's controllers have run.
    cluster.enforce("witness", "true", &json!({"kinds": ["Secret"]}));
    assert_eq!(everything(&cluster), before);

    let cleanup = json!({
        "apiVersion": "kyverno.io/v2", "kind": "ClusterCleanupPolicy", "metadata": {"name": "weekly"}, "spec": {},
    });
    let warning = cluster.apply(&cleanup).succeeded().stderr;
    assert!(warning.contains("deletes nothing on a schedule"), "{warning}");
    eventually("it is not off in silence", || {
        replica.probe("/readyz").1.contains("deletes nothing on a schedule")
    });

    kubectl(&cluster, "delete validatingwebhookconfiguration theirs");
    cluster.wait_for_state(&pattern, "Succeeded");
    eventually("the policy in CEL says what it lacks", || {
        let old = cluster.get("/apis/policies.kyverno.io/v1alpha1/validatingpolicies/old").ok();
        let status = &old["status"]["conditionStatus"];
        status["ready"] == false && status["message"].to_string().contains("may not list secrets")
    });
    faults::fail_closed_until_they_are_mended(&cluster);
    cluster.portcullis(&["uninstall", "--delete-policies"]).succeeded();
    let crds = before.len() - 4;
    assert_eq!(everything(&cluster)[..crds], before[..crds]);
    cluster.get(&path(&pattern)).ok();
}
