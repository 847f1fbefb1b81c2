//! KubeVela's guards where the sender matters, and with the gates on.

use serde_json::{Value as Json, json};

use crate::cluster::control_plane::{ControlPlane, crd, path};
use crate::cluster::installation::{Installation, wait_until_guarded};
use crate::support::case::{self, items};
use crate::support::*;

/// Those that every control plane of the tests lacks.
const KINDS: [[&str; 3]; 7] = [
    ["core.oam.dev/v1beta1", "Application", "applications"],
    ["core.oam.dev/v1beta1", "TraitDefinition", "traitdefinitions"],
    ["core.oam.dev/v1beta1", "PolicyDefinition", "policydefinitions"],
    ["core.oam.dev/v1beta1", "WorkflowStepDefinition", "workflowstepdefinitions"],
    ["core.oam.dev/v1alpha1", "Workflow", "workflows"],
    ["core.oam.dev/v1alpha1", "Policy", "policies"],
    ["cue.oam.dev/v1alpha1", "Package", "packages"],
];

const GATES: [&str; 3] = [
    "--kubevela-authentication-with-user",
    "--kubevela-definition-permissions",
    "--kubevela-resources-exist",
];

const ALICE: [&str; 3] = ["--as=alice", "--as-group=kubevela:shop", "--as-group=staff"];

pub(super) fn add_kubevela_kinds(plane: &ControlPlane) {
    for [api_version, kind, plural] in KINDS {
        plane.create(&crd([api_version, kind, plural, "Namespaced"])).ok();
    }
    KINDS.iter().for_each(|[api_version, _, plural]| plane.wait_until_served(api_version, plural));
}

fn case(name: &str) -> Json {
    case::all().into_iter().find(|case| case.name() == name).unwrap().0
}

/// Alice applies an object. The cluster must say what `check` says of it beforehand.
#[track_caller]
fn apply(cluster: &Installation, flags: &[&str], object: &Json, refusal: Option<&str>) {
    let folder = tempfile::tempdir().unwrap();
    let file = write(folder.path(), "object.json", object.to_string());
    let checked =
        cluster.portcullis(&[&["check", "--cluster", "-ojson", &file], flags, &ALICE].concat());
    let applied =
        cluster.kubectl(&[&["apply", "--validate=false", "-f", &file], &ALICE[..]].concat(), "");
    let violations = checked.json()["results"][0]["violations"].take();
    for violation in items(&violations) {
        assert!(
            applied.stderr.contains(violation["message"].as_str().unwrap()),
            "{}",
            applied.stderr
        );
    }
    for run in [checked, applied] {
        assert_eq!(run.code, i32::from(refusal.is_some()), "{}{}", run.stdout, run.stderr);
    }
    assert!(violations.to_string().contains(refusal.unwrap_or_default()), "{violations}");
}

#[test]
fn an_application_runs_as_its_sender_with_the_gates_off_and_on() {
    let cluster = Installation::new();
    let [mut replica] = cluster.replicas(&[]);
    add_kubevela_kinds(&cluster);
    cluster.create_namespace("vela-system");
    for command in [
        "create clusterrole writer --verb=get,create,patch --resource=applications",
        "create rolebinding writer --clusterrole=writer --user=alice --namespace=shop",
    ] {
        cluster.kubectl(&Vec::from_iter(command.split(' ')), "").succeeded();
    }
    let permissions = case("vela-app-permissions");
    items(&permissions["inventory"]).iter().for_each(|object| _ = cluster.create(object).ok());
    let wrong = &case("vela-app-timeouts")["object"];
    eventually("Applications are guarded", || !cluster.dry_run(wrong).is_ok());

    apply(&cluster, &[], &case("vela-identity-forged")["object"], Some("may not impersonate"));
    // An administrator may impersonate anyone.
    let mut application = case("vela-identity-taken-over")["oldObject"].take();
    cluster.create(&application).ok();
    application["metadata"]["labels"] = json!({"team": "shop"});
    apply(&cluster, &[], &application, None);
    application["spec"]["components"] = json!([{"name": "web", "type": "site"}]);
    apply(&cluster, &[], &application, Some("may not impersonate"));

    // Without the kind Package, there is none.
    let definition = &case("vela-cue-package")["object"];
    cluster
        .delete("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/packages.cue.oam.dev")
        .ok();
    eventually("the import is refused", || {
        cluster.dry_run(definition).denial().contains("no Package")
    });

    cluster.stop(&mut replica);
    let _replica = cluster.replica(&GATES);
    wait_until_guarded(&cluster);
    apply(&cluster, &GATES, &application, None);
    let annotations = cluster.get(&path(&application)).ok()["metadata"]["annotations"].take();
    let identity = ["username", "group"].map(|key| &annotations[format!("app.oam.dev/{key}")]);
    assert_eq!(identity, ["alice", "kubevela:shop"]);
    apply(&cluster, &GATES, &case("vela-identity-account")["object"], Some("cannot be set"));
    application["spec"]["components"][0]["type"] = "vault".into();
    apply(&cluster, &GATES, &application, Some("may not get ComponentDefinition"));
    let unserved = &case("vela-outputs-not-served")["object"];
    cluster.dry_run(unserved).assert_denied("the cluster does not serve kind \"Unicorn\"");
}
