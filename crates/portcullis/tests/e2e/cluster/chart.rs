//! The Helm chart, against `install` and against an API server.

use serde_json::Value as Json;

use super::control_plane::ControlPlane;
use super::installation::{KEYRING, MUTATING, VALIDATING};
use super::lifecycle::{leftovers, run_the_pod};
use crate::support::case::items;
use crate::support::*;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/portcullis");

fn objects(printed: &[Run]) -> Vec<Json> {
    let mut all: Vec<_> = printed.iter().flat_map(|run| documents(&run.stdout)).collect();
    // Helm leaves the namespace to its user.
    all.retain(|object| object["kind"] != "Namespace");
    all.sort_by_key(|object| format!("{} {}", object["kind"], object["metadata"]["name"]));
    all
}

#[test]
fn the_chart_renders_what_install_does() {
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
        ours.iter().zip(&helms).for_each(|(ours, helms)| assert_eq!(ours, helms, "{flags}"));
    }
}

#[test]
fn applying_the_chart_again_changes_nothing_and_removing_it_removes_the_webhooks() {
    let plane = ControlPlane::start();
    let helm = |arguments: &[&str]| {
        run(plane.program(command("helm")).args(arguments).args(["-n", "portcullis-system"]), "")
            .succeeded()
    };
    let upgrade = || helm(&["upgrade", "--install", "--create-namespace", "release", CHART]);
    upgrade();
    let _replica = run_the_pod(&plane, &plane.service_account("portcullis-system"));
    eventually("it registers", || items(&plane.get(VALIDATING).ok()["webhooks"]).len() == 1);

    let versions = || {
        [VALIDATING, MUTATING, KEYRING]
            .map(|path| plane.get(path).ok()["metadata"]["resourceVersion"].take())
    };
    let before = versions();
    upgrade();
    assert_eq!(versions(), before);
    helm(&["uninstall", "release"]);
    assert_eq!(leftovers(&plane), "");
}
