//! The Helm chart, against `install` and against an API server.

use serde_json::Value as Json;

use super::control_plane::{ControlPlane, crd, path};
use super::installation::{KEYRING, MUTATING, VALIDATING};
use super::lifecycle::{leftovers, run_the_pod};
use crate::support::case::items;
use crate::support::*;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/portcullis");

fn objects(printed: &[Run]) -> Vec<Json> {
    let mut all: Vec<_> = printed.iter().flat_map(|run| documents(&run.stdout)).collect();
    // Helm leaves the namespace to its user.
    all.retain(|object| object["kind"] != "Namespace");
    for crd in all.iter_mut().filter(|object| object["kind"] == "CustomResourceDefinition") {
        crd["metadata"].as_object_mut().unwrap().remove("annotations");
    }
    all.sort_by_key(|object| format!("{} {}", object["kind"], object["metadata"]["name"]));
    all
}

/// Writes the chart's CRDs from those of `install`, one a line.
fn update_crds() {
    let printed = run(portcullis().args(["install", "--dry-run", "--gatekeeper"]), "").succeeded();
    let all = objects(&[printed]);
    for (name, group) in [("portcullis", "portcullis.dev"), ("gatekeeper", "gatekeeper.sh")] {
        let is_in = |crd: &&Json| crd["spec"]["group"].as_str().is_some_and(|g| g.ends_with(group));
        let lines: Vec<_> = all.iter().filter(is_in).map(Json::to_string).collect();
        let text = format!("[\n{}\n]\n", lines.join(",\n"));
        write(CHART.as_ref(), &format!("files/{name}-crds.json"), text);
    }
}

#[test]
fn the_chart_renders_what_install_does() {
    if std::env::var_os("UPDATE_TABLES").is_some() {
        update_crds();
    }
    run(command("helm").args(["lint", "--strict", CHART]), "").succeeded();
    let helm = |namespace: &str, values: &str| {
        run(
            command("helm").args(["template", "release", CHART, "-n", namespace, "--set", values]),
            "",
        )
        .succeeded()
    };
    let own = "portcullis-system";
    for (flags, rendered) in [
        ("", vec![helm(own, "part=all")]),
        (
            "-n 123 --image r/p:1 --replicas 3 --shadow",
            vec![helm("123", "image=r/p:1,replicas=3,args={--shadow}")],
        ),
        ("--karmada-patterns", vec![helm(own, "karmadaPatterns=true")]),
        ("--no-default-exemptions", vec![helm(own, "noDefaultExemptions=true")]),
        ("--gatekeeper --casbin", vec![helm(own, "gatekeeper=true,casbin=true")]),
        ("--webhook-url https://a", vec![helm(own, "part=no-workload")]),
        (
            "--karmada-kubeconfig k",
            vec![helm("karmada-system", "part=karmada-api"), helm(own, "part=karmada-workload")],
        ),
    ] {
        let printed =
            run(portcullis().args(["install", "--dry-run"]).args(flags.split_whitespace()), "")
                .succeeded();
        let (ours, helms) = (objects(&[printed]), objects(&rendered));
        assert_eq!(ours.len(), helms.len(), "{flags}");
        for (ours, helms) in ours.iter().zip(&helms) {
            let is_crd = ours["kind"] == "CustomResourceDefinition";
            assert!(!is_crd || ours == helms, "run `UPDATE_TABLES=1 scripts/test chart_renders`");
            assert_eq!(ours, helms, "{flags}");
        }
    }
}

#[test]
fn applying_the_chart_again_changes_nothing_and_removing_it_removes_the_webhooks() {
    let plane = ControlPlane::start();
    let helm = |arguments: &[&str]| {
        run(plane.program(command("helm")).args(arguments).args(["-n", "portcullis-system"]), "")
            .succeeded()
    };
    let foreign =
        plane.create(&crd(["config.gatekeeper.sh/v1alpha1", "Config", "configs", "Namespaced"]));
    let foreign = foreign.ok();
    let upgrade = || {
        helm(&[
            "upgrade",
            "--install",
            "--create-namespace",
            "--set=gatekeeper=true",
            "release",
            CHART,
        ])
    };
    upgrade();
    let _replica = run_the_pod(&plane, &plane.service_account("portcullis-system"));
    eventually("it registers", || items(&plane.get(VALIDATING).ok()["webhooks"]).len() == 2);

    let versions = || {
        [VALIDATING, MUTATING, KEYRING]
            .map(|path| plane.get(path).ok()["metadata"]["resourceVersion"].take())
    };
    let before = versions();
    upgrade();
    assert_eq!(versions(), before);
    helm(&["uninstall", "release"]);
    assert_eq!(leftovers(&plane), "");
    assert_eq!(plane.get(&path(&foreign)).ok()["spec"], foreign["spec"]);
    plane.get("/apis/portcullis.dev/v1alpha1/rules").ok();
    plane.get("/apis/templates.gatekeeper.sh/v1/constrainttemplates").ok();
}
