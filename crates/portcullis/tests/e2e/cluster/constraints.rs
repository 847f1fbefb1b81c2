//! Gatekeeper's templates and constraints, managed with kubectl.

use serde_json::{Value as Json, json};

use super::control_plane::ControlPlane;
use super::installation::*;
use crate::support::*;

const TEMPLATE: &str = "/apis/templates.gatekeeper.sh/v1/constrainttemplates/shopnames";
const CONSTRAINT: &str = "/apis/constraints.gatekeeper.sh/v1beta1/shopnames/maps";

pub(super) fn template(test: &str) -> Json {
    let rego =
        format!("package names\n\nviolation[{{\"msg\": \"not that name\"}}] {{\n  {test}\n}}\n");
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    json!({
        "apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate",
        "metadata": {"name": "shopnames"},
        "spec": {
            "crd": {"spec": {"names": {"kind": "ShopNames"}, "validation": {"openAPIV3Schema": schema}}},
            "targets": [{"target": "admission.k8s.gatekeeper.sh", "rego": rego}],
        },
    })
}

pub(super) fn constraint(name: &str) -> Json {
    json!({
        "apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "ShopNames",
        "metadata": {"name": "maps"},
        "spec": {"match": {"kinds": [{"apiGroups": ["*"], "kinds": ["ConfigMap"]}]}, "parameters": {"name": name}},
    })
}

#[test]
fn a_constraint_lives_from_its_template_to_deletion() {
    let cluster = Installation::in_empty(ControlPlane::start(), &["--gatekeeper"]);
    cluster.create_namespace("shop");
    let flags = ["--gatekeeper", "--shutdown-delay=0s"];
    let mut replica = cluster.replica(&flags);
    let is_refused =
        |name| cluster.dry_run(&in_shop("ConfigMap", name)).denial() == "[maps] not that name";

    let faulty = template("no_such_function(1)");
    eventually("templates are checked", || !cluster.dry_run(&faulty).is_ok());
    let said = cluster.apply(&faulty).failed_with(1, "spec.targets[0].rego: ").stderr;
    assert!(said.contains("no_such_function") && said.contains("line 4"), "{said}");
    cluster.apply(&template("input.review.name == input.parameters.name")).succeeded();
    eventually("its CRD is made", || cluster.get(TEMPLATE).ok()["status"]["created"] == true);
    cluster.wait_until_served("constraints.gatekeeper.sh/v1beta1", "shopnames");

    let mut faulty = constraint("bad");
    faulty["spec"]["enforcementAction"] = "shout".into();
    cluster.apply(&faulty).failed_with(1, "spec.enforcementAction");
    cluster.apply(&constraint("bad")).succeeded();
    eventually("it is enforced", || is_refused("bad"));
    eventually("its status says so", || {
        cluster.get(CONSTRAINT).ok()["status"]["byPod"][0]["enforced"] == true
    });
    let table = cluster.kubectl(&["get", "shopnames"], "").succeeded().stdout;
    assert!(table.contains("TOTAL-VIOLATIONS"), "{table}");
    let mut idle = constraint("bad");
    idle["spec"]["match"]["namespaceSelector"] =
        json!({"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}});
    assert!(cluster.apply(&idle).succeeded().stderr.contains("only for exempt namespaces"));
    eventually("its status says so", || {
        cluster.get(CONSTRAINT).ok()["status"]["byPod"][0]["enforced"] == false
    });
    cluster.apply(&constraint("worse")).succeeded();
    eventually("the edit is enforced", || is_refused("worse"));
    assert!(!is_refused("bad"));

    // A new replica has the constraints of every template before it answers at all.
    replica.signal_stop();
    replica.process.child.wait().unwrap();
    cluster.proxy.remove(&replica.address);
    let replica = cluster.launch(&flags);
    cluster.proxy.add(&replica.address);
    eventually("it answers", || {
        let answer = cluster.dry_run(&in_shop("ConfigMap", "worse"));
        assert!(!answer.is_ok(), "{answer:?}");
        answer.status == 403
    });

    cluster.proxy.remove(&replica.address);
    cluster.proxy.hang_up();
    assert_eq!(cluster.dry_run(&in_shop("ConfigMap", "good")).status, 500);
    cluster.delete(CONSTRAINT).ok();
    eventually("writes pass", || cluster.dry_run(&in_shop("ConfigMap", "worse")).is_ok());
}
