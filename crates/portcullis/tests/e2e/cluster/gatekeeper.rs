//! Moving over from Gatekeeper by the steps of docs/guide/migration.md, and from k8s-gatekeeper's Casbin.

mod external_data;

use serde_json::{Value as Json, json};

use super::control_plane::{ControlPlane, crd, path};
use super::installation::*;
use crate::support::*;

const TEMPLATES: &str = "/apis/templates.gatekeeper.sh/v1/constrainttemplates";
const CONSTRAINTS: &str = "/apis/constraints.gatekeeper.sh/v1beta1";
const IGNORE: &str = "admission.gatekeeper.sh/ignore";
const THEIRS: &str = "--selector=gatekeeper.sh/system=yes";
const BY_NAME: &str = "input.review.name == input.parameters.name";

/// An imitation of Gatekeeper. Nothing listens at the address of its webhooks.
const INSTALL: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, namespace: gatekeeper-system, labels: {gatekeeper.sh/system: "yes"}}
spec:
  selector: {matchLabels: {app: manager}}
  template:
    metadata: {labels: {app: manager}}
    spec:
      containers:
      - {name: manager, image: none, args: [--operation=webhook, --exempt-namespace-prefix, lab-]}
---
apiVersion: config.gatekeeper.sh/v1alpha1
kind: Config
metadata: {name: config, namespace: gatekeeper-system}
spec: {sync: {syncOnly: [{version: v1, kind: Service}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: theirs, labels: {gatekeeper.sh/system: "yes"}}
webhooks:
- name: validation.gatekeeper.sh
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: "https://127.0.0.1:PORT"}
  failurePolicy: Ignore
  namespaceSelector:
    matchExpressions:
    - {key: admission.gatekeeper.sh/ignore, operator: DoesNotExist}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [gatekeeper-system]}
  rules:
  - {apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: ["*", pods/status]}
- name: check-ignore-label.gatekeeper.sh
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: "https://127.0.0.1:PORT"}
  failurePolicy: Ignore
  rules: [{apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [namespaces]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: generated
  ownerReferences: [{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Old, name: old, uid: "1"}]
spec: {policyName: generated, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: unrelated}
spec: {policyName: unrelated, validationActions: [Deny]}
"#;

fn template(kind: &str, test: &str) -> Json {
    let rego = format!("package names\nviolation[{{\"msg\": \"not that name\"}}] {{ {test} }}");
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    json!({
        "apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate",
        "metadata": {"name": kind.to_lowercase()},
        "spec": {
            "crd": {"spec": {"names": {"kind": kind}, "validation": {"openAPIV3Schema": schema}}},
            "targets": [{"target": "admission.k8s.gatekeeper.sh", "rego": rego}],
        },
    })
}

/// It has the name of its kind, and refuses the ConfigMap `refused`.
fn constraint(kind: &str, refused: &str) -> Json {
    json!({
        "apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": kind,
        "metadata": {"name": kind.to_lowercase()},
        "spec": {"match": {"kinds": [{"apiGroups": [""], "kinds": ["ConfigMap"]}]}, "parameters": {"name": refused}},
    })
}

fn constraint_path(name: &str) -> String {
    format!("{CONSTRAINTS}/{name}/{name}")
}

fn labelled_out(name: &str) -> Json {
    let mut namespace = namespace(name);
    namespace["metadata"]["labels"] = json!({IGNORE: "yes"});
    namespace
}

fn kubectl(plane: &ControlPlane, line: &str) {
    plane.kubectl(&Vec::from_iter(line.split(' ')), "").succeeded();
}

/// Returns the CRDs that it has made.
fn imitate_gatekeeper(plane: &ControlPlane) -> Vec<Json> {
    let mut crds = vec![
        ["templates.gatekeeper.sh/v1", "ConstraintTemplate", "constrainttemplates", "Cluster"],
        ["config.gatekeeper.sh/v1alpha1", "Config", "configs", "Namespaced"],
    ];
    let constraints = [
        ("Old", "old", BY_NAME),
        ("Remote", "remote", "http.send({})"),
        ("Twin", "twin", "data.inventory.namespace[_].v1.Service[input.review.name]"),
    ];
    let group = "constraints.gatekeeper.sh/v1beta1";
    crds.extend(constraints.map(|(kind, plural, _)| [group, kind, plural, "Cluster"]));
    let made = crds.iter().map(|names| {
        let mut crd = crd(*names);
        crd["metadata"]["labels"] = json!({"gatekeeper.sh/system": "yes"});
        crd["spec"]["versions"][0]["subresources"] = json!({"status": {}});
        plane.create(&crd).ok()
    });
    let made = made.collect();
    crds.iter().for_each(|[version, _, plural, _]| plane.wait_until_served(version, plural));
    for object in [namespace("gatekeeper-system"), namespace("shop"), labelled_out("lab-1")] {
        plane.create(&object).ok();
    }
    plane.create(&in_shop("ConfigMap", "stored")).ok();
    let mut objects = Vec::new();
    for (kind, _, test) in constraints {
        objects.extend([template(kind, test), constraint(kind, "stored")]);
    }
    objects.extend(documents(&INSTALL.replace("PORT", &free_port().to_string())));
    plane.kubectl(&["apply", "--validate=false", "-f-"], &stream(&objects)).succeeded();
    let status = json!({"status": {
        "byPod": [{"id": "audit-0", "observedGeneration": 1, "operations": ["audit"]}],
        "auditTimestamp": "2026-01-01T00:00:00Z", "totalViolations": 1,
        "violations": [{"kind": "ConfigMap", "namespace": "shop", "name": "stored", "message": "not that name"}],
    }});
    plane.patch(&format!("{}/status", constraint_path("old")), &status).ok();
    made
}

/// Each difference is reported, and its remedy ends it.
fn preflight(plane: &ControlPlane) {
    let found = plane.portcullis(&["preflight", "-o", "json"]).failed_with(1, "").json();
    let found = found["differences"].as_array().unwrap();
    let expected = [
        ("failure-policy", "admits a request", "--gatekeeper-failure-policy=Ignore"),
        ("subresources", "is sent pods/status", "write a Rule"),
        ("operations", "sends DELETE to these templates", "--gatekeeper-all-operations"),
        ("exempt-namespaces", "gatekeeper-system alone", "--exempt-namespace=gatekeeper-system"),
        ("exempt-namespaces", "judges namespace kube-system", "--no-default-exemptions"),
        ("ignore-label", "lets lab-* carry", "--gatekeeper-allow-ignore-label='lab-*'"),
        ("unsupported", "fail closed, and deny all that they match: remote", "rewrite"),
        ("generated-policies", "Binding generated;", "validatingadmissionpolicybinding generated"),
        ("inventory", "no verdict: twin", "--resource=services"),
    ];
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (finding, (topic, message, remedy)) in found.iter().zip(expected) {
        let has = |key: &str, text| finding[key].as_str().unwrap().contains(text);
        assert!(
            finding["topic"] == topic && has("message", message) && has("remedy", remedy),
            "{finding}"
        );
    }

    found[8]["remedy"].as_str().unwrap().split(" && ").for_each(|command| {
        kubectl(plane, command.strip_prefix("kubectl ").unwrap());
    });
    kubectl(plane, "delete validatingadmissionpolicybinding generated");
    plane.delete(&constraint_path("remote")).ok();
    plane.delete(&format!("{TEMPLATES}/remote")).ok();
    let narrowed = json!([
        {"op": "remove", "path": "/webhooks/0/rules/0/operations/2"},
        {"op": "remove", "path": "/webhooks/0/rules/0/resources/1"},
    ]);
    plane.patch(&VALIDATING.replace("00-portcullis", "theirs"), &narrowed).ok();
    let flags = "preflight --gatekeeper-failure-policy=Ignore --exempt-namespace=gatekeeper-system \
                 --no-default-exemptions --gatekeeper-allow-ignore-label=lab-*";
    let flags = Vec::from_iter(flags.split(' '));
    assert_eq!(plane.portcullis(&flags).succeeded().stdout, "no differences found\n");
    plane
        .portcullis(&[&flags[..], &["--gatekeeper-all-operations"]].concat())
        .failed_with(1, "differs[operations]: Portcullis would send CONNECT");
    // No controller aggregates roles here.
    plane.delete(&constraint_path("twin")).ok();
}

/// Every object of Gatekeeper's, and every CRD.
fn everything(plane: &ControlPlane) -> Vec<Json> {
    let crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    let paths = [TEMPLATES, &format!("{CONSTRAINTS}/old"), crds];
    let version =
        |object: &Json| json!([object["metadata"]["name"], object["metadata"]["resourceVersion"]]);
    let items = paths.map(|path| plane.get(path).ok()["items"].take());
    items.iter().flat_map(|all| all.as_array().unwrap()).map(version).collect()
}

#[test]
fn gatekeeper_is_replaced_step_by_step() {
    let plane = ControlPlane::start();
    plane.portcullis(&["preflight"]).failed_with(2, "found no Gatekeeper");
    let crds = imitate_gatekeeper(&plane);
    preflight(&plane);

    let cluster = Installation::in_empty(plane, &["--gatekeeper"]);
    // Our own role is too weak for it, and what it cannot read is not taken for no difference.
    let weak = cluster.service_account("portcullis-system");
    cluster.portcullis(&["preflight", "--kubeconfig", &weak]).failed_with(2, "cannot list");
    let flags = ["--gatekeeper", "--gatekeeper-allow-ignore-label=lab-*", "--shutdown-delay=0s"];
    let denial = |name| cluster.dry_run(&in_shop("ConfigMap", name)).denial().to_owned();

    // A shadow would have a CRD to make for this one.
    cluster.apply(&template("Early", BY_NAME)).succeeded();
    let before = everything(&cluster);
    let mut shadow = cluster.replica(&[&flags[..], &["--shadow"]].concat());
    eventually("the shadow judges", || {
        assert_eq!(cluster.dry_run(&in_shop("ConfigMap", "stored")).status, 409);
        shadow.metric("portcullis_reviews_total{stage=\"validate\",verdict=\"denied\"}") > 0.0
    });
    cluster.dry_run(&labelled_out("sly")).ok();
    cluster
        .portcullis(&["audit", "--compare-gatekeeper"])
        .failed_with(0, "1 constraints agree, 0 disagree");
    shadow.signal_stop();
    shadow.process.child.wait().unwrap();
    cluster.proxy.remove(&shadow.address);
    assert_eq!(everything(&cluster), before);

    let replica = cluster.replica(&flags);
    eventually("the old constraint is enforced", || denial("stored") == "[old] not that name");
    kubectl(&cluster, &format!("delete validatingwebhookconfiguration,deployment -A {THEIRS}"));
    let pod = |path: &str| cluster.get(path).ok()["status"]["byPod"][0].clone();
    assert_eq!(pod(&constraint_path("old"))["id"], "audit-0");
    let forget = r#"--subresource=status --type=merge -p {"status":{"byPod":null}}"#;
    kubectl(&cluster, &format!("patch old.constraints.gatekeeper.sh/old {forget}"));
    eventually("the status is ours", || pod(&constraint_path("old"))["id"] == "portcullis");
    for crd in &crds {
        let stored = cluster.get(&path(crd)).ok();
        assert_eq!(stored["metadata"]["uid"], crd["metadata"]["uid"]);
        assert_eq!(stored["spec"], crd["spec"]);
    }

    cluster.dry_run(&labelled_out("sly")).assert_denied("Only exempt namespace can have");
    cluster.dry_run(&labelled_out("lab-2")).ok();
    let mut spared = in_shop("ConfigMap", "stored");
    spared["metadata"]["namespace"] = "lab-1".into();
    cluster.dry_run(&spared).ok();

    cluster.apply(&template("Fresh", BY_NAME)).succeeded();
    cluster.wait_until_served("constraints.gatekeeper.sh/v1beta1", "fresh");
    cluster.apply(&constraint("Fresh", "bad")).succeeded();
    eventually("it is enforced", || denial("bad") == "[fresh] not that name");
    cluster.apply(&in_shop("ConfigMap", "bad")).failed_with(1, "[fresh] not that name");
    let (faulty, fresh) = (template("Fresh", "nowhere"), format!("{TEMPLATES}/fresh"));
    cluster.apply(&faulty).failed_with(1, "rego_unsafe_var_error");

    // One that gets in while nobody checks leaves its last good version in force.
    cluster.proxy.remove(&replica.address);
    cluster.proxy.hang_up();
    cluster.patch(&fresh, &json!({"spec": faulty["spec"]})).ok();
    cluster.proxy.add(&replica.address);
    eventually("its status has the fault", || {
        pod(&fresh)["errors"].to_string().contains("nowhere")
    });
    assert_eq!([denial("bad"), denial("good")], ["[fresh] not that name", ""]);

    cluster
        .apply(&template("Fresh", "endswith(input.review.name, input.parameters.name)"))
        .succeeded();
    eventually("the edit is enforced", || denial("too-bad") == "[fresh] not that name");
    eventually("the fault is gone", || pod(&fresh)["errors"].is_null());
    eventually("its status says so", || pod(&constraint_path("fresh"))["enforced"] == true);
    cluster.delete(&constraint_path("fresh")).ok();
    eventually("it is no longer enforced", || {
        cluster.dry_run(&in_shop("ConfigMap", "bad")).is_ok()
    });

    // The way back leaves Gatekeeper all that it had.
    cluster.portcullis(&["uninstall"]).succeeded();
    for kept in [constraint_path("old"), format!("{TEMPLATES}/old"), path(&crds[1])] {
        assert!(cluster.get(&kept).ok()["metadata"]["deletionTimestamp"].is_null());
    }
}

#[test]
fn a_casbin_model_is_enforced_until_it_is_disabled() {
    let plane = ControlPlane::start();
    plane.create_namespace("shop");
    for (kind, plural) in [("CasbinModel", "casbinmodels"), ("CasbinPolicy", "casbinpolicies")] {
        plane.create(&crd(["auth.casbin.org/v1", kind, plural, "Namespaced"])).ok();
        plane.wait_until_served("auth.casbin.org/v1", plural);
    }
    let cluster = Installation::in_empty(plane, &["--casbin"]);
    let _replica = cluster.replica(&["--casbin"]);
    let object = |kind, spec| json!({"apiVersion": "auth.casbin.org/v1", "kind": kind, "metadata": {"name": "names", "namespace": "shop"}, "spec": spec});
    let model = |test: &str, is_enabled: bool| {
        let text = format!(
            "[request_definition]\nr = obj\n[policy_definition]\np = name, eft\n\
             [policy_effect]\ne = !some(where (p.eft == deny))\n\
             [matchers]\nm = ${{RESOURCE}} == \"configmaps\" && {test}\n"
        );
        object("CasbinModel", json!({"enabled": is_enabled, "modelText": text}))
    };
    let (by_name, bad) = ("r.obj.Request.Name == p.name", in_shop("ConfigMap", "bad"));

    let faulty = model("nowhere(p.name)", true);
    eventually("models are checked", || !cluster.dry_run(&faulty).is_ok());
    cluster.apply(&faulty).failed_with(1, "spec.modelText: line 8");
    cluster.apply(&model(by_name, true)).succeeded();
    cluster.apply(&object("CasbinPolicy", json!({"policyItem": "p, bad, deny"}))).succeeded();
    eventually("it is enforced", || !cluster.dry_run(&bad).is_ok());
    cluster.apply(&bad).failed_with(1, "names rejected the request");
    cluster.dry_run(&in_shop("ConfigMap", "good")).ok();
    let mut elsewhere = bad.clone();
    elsewhere["metadata"]["namespace"] = "default".into();
    cluster.dry_run(&elsewhere).ok();

    cluster.apply(&model(by_name, false)).succeeded();
    eventually("it is no longer registered", || {
        !cluster.get(VALIDATING).ok().to_string().contains("configmaps")
    });
    cluster.apply(&bad).succeeded();
}
