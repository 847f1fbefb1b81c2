//! The Helm chart, against `install` and against an API server.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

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
    // And the CRDs of other projects to the leader.
    for group in ["gatekeeper.sh", "kyverno.io"] {
        all.retain(|object| !object["spec"]["group"].to_string().contains(group));
    }
    // A command needs no hook.
    all.retain(|object| object["metadata"]["annotations"]["helm.sh/hook"].is_null());
    // A command leaves a Service's type to its default.
    for spec in all.iter_mut().filter_map(|object| object.get_mut("spec")?.as_object_mut()) {
        spec.retain(|key, value| key != "type" || value != "ClusterIP");
    }
    all.sort_by_key(|object| format!("{} {}", object["kind"], object["metadata"]["name"]));
    all
}

/// Writes the chart's CRDs from those of `install`, one a line.
fn update_crds() {
    let all = objects(&[run(portcullis().args(["install", "--dry-run"]), "").succeeded()]);
    let crds = all.iter().filter(|object| object["kind"] == "CustomResourceDefinition");
    let lines: Vec<_> = crds.map(Json::to_string).collect();
    write(CHART.as_ref(), "files/portcullis-crds.json", format!("[\n{}\n]\n", lines.join(",\n")));
}

fn template(namespace: &str, values: &str) -> Run {
    run(command("helm").args(["template", "release", CHART, "-n", namespace, "--set", values]), "")
}

#[test]
fn the_chart_renders_what_install_does() {
    if std::env::var_os("UPDATE_TABLES").is_some() {
        update_crds();
    }
    run(command("helm").args(["lint", "--strict", CHART]), "").succeeded();
    let helm = |namespace: &str, values: &str| template(namespace, values).succeeded();
    let home = "portcullis-system";
    for (flags, rendered) in [
        ("", vec![helm(home, "part=all")]),
        (
            "-n 123 --image r/p:1 --replicas 3 --shadow",
            vec![helm("123", "image=r/p:1,replicas=3,args={--shadow}")],
        ),
        ("--karmada-patterns", vec![helm(home, "karmadaPatterns=true")]),
        (
            "--karmada-takeover --karmada-quota",
            vec![helm(home, "karmadaTakeover=true,karmadaQuota=true")],
        ),
        ("--no-default-exemptions", vec![helm(home, "noDefaultExemptions=true")]),
        (
            "--allow-write secrets --allow-write networkpolicies.networking.k8s.io",
            vec![helm(home, "allowWrite={secrets,networkpolicies.networking.k8s.io}")],
        ),
        ("--casbin", vec![helm(home, "args={--casbin}")]),
        (
            "--allow-host a:1 --pull-secret c --pull-secret b",
            vec![helm(home, "allowedHosts={a:1},pullSecrets={c,b}")],
        ),
        ("--gatekeeper --casbin", vec![helm(home, "gatekeeper=true,casbin=true")]),
        (
            "--console-tls-secret portal --pull-secret b",
            vec![helm(home, "console.enabled=true,console.tlsSecret=portal,pullSecrets={b}")],
        ),
        ("--kyverno", vec![helm(home, "kyverno=true")]),
        (
            "--webhook-url https://a",
            vec![helm(
                home,
                r"part=no-workload,webhookAnnotations.portcullis\.dev/address=https://a",
            )],
        ),
        (
            "--karmada-kubeconfig k",
            vec![helm("karmada-system", "part=karmada-api"), helm(home, "part=karmada-workload")],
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
    let replica = run_the_pod(&plane, &plane.service_account("portcullis-system"));
    plane.wait_until_served("templates.gatekeeper.sh/v1", "constrainttemplates");

    // It would replace the path secret meanwhile.
    drop(replica);
    let versions = || {
        [VALIDATING, MUTATING, KEYRING]
            .map(|path| plane.get(path).ok()["metadata"]["resourceVersion"].take())
    };
    let before = versions();
    upgrade();
    assert_eq!(versions(), before);
    plane.delete(VALIDATING).ok();
    plane.portcullis(&["install"]).failed_with(2, "is the Helm release release");
    helm(&["upgrade", "--reuse-values", "release", CHART]);
    plane.get(VALIDATING).ok();
    helm(&["uninstall", "release"]);
    assert_eq!(leftovers(&plane), "");
    assert_eq!(plane.get(&path(&foreign)).ok()["spec"], foreign["spec"]);
    plane.get("/apis/portcullis.dev/v1alpha1/rules").ok();
    plane.get("/apis/templates.gatekeeper.sh/v1/constrainttemplates").ok();
}

#[test]
fn a_tool_that_renders_and_prunes_can_harm_no_crd() {
    let rendered = documents(&template("portcullis-system", "gatekeeper=true").succeeded().stdout);
    let crds: Vec<_> =
        rendered.iter().filter(|object| object["kind"] == "CustomResourceDefinition").collect();
    assert_eq!(crds.len(), 9);
    for crd in crds {
        let annotations = &crd["metadata"]["annotations"];
        assert_eq!(crd["spec"]["group"], "portcullis.dev");
        assert_eq!(annotations["argocd.argoproj.io/sync-options"], "Prune=false,Delete=false");
        assert_eq!(annotations["kustomize.toolkit.fluxcd.io/prune"], "disabled");
        assert_eq!(annotations["helm.sh/resource-policy"], "keep");
    }
}

#[test]
fn the_chart_takes_secrets_a_network_policy_and_a_service_for_the_console() {
    template("default", "networkPolicy.enabled=true")
        .failed_with(1, "networkPolicy.webhookFrom must say");
    template("default", "console.enabled=true").failed_with(1, "console.tlsSecret must name");
    let values = "networkPolicy.enabled=true,networkPolicy.webhookFrom[0].ipBlock.cidr=10.0.0.0/28,\
                  console.enabled=true,console.tlsSecret=portal,\
                  env[0].name=PORTCULLIS_NOTIFY_URL,env[0].valueFrom.secretKeyRef.name=chat,\
                  env[0].valueFrom.secretKeyRef.key=url,envFrom[0].secretRef.name=more";
    template("default", values).failed_with(1, "networkPolicy.consoleFrom must say");
    let values = &format!("{values},networkPolicy.consoleFrom[0].ipBlock.cidr=10.1.0.0/16");
    let plane = ControlPlane::start();
    plane.kubectl(&["apply", "-f-"], &template("default", values).succeeded().stdout).succeeded();
    let pod = plane.get("/apis/apps/v1/namespaces/default/deployments/portcullis").ok()["spec"]["template"].take();
    let container = &pod["spec"]["containers"][0];
    assert!(container["env"].to_string().contains("\"chat\""), "{container}");
    assert_eq!(container["envFrom"][0]["secretRef"]["name"], "more");

    let service = plane.get("/api/v1/namespaces/default/services/portcullis-console").ok();
    assert_eq!(service["spec"]["type"], "ClusterIP");
    assert_eq!(service["spec"]["ports"][0]["targetPort"], container["ports"][3]["name"]);
    assert_eq!(pod["spec"]["volumes"][0]["secret"]["secretName"], "portal");
    let folder = container["volumeMounts"][0]["mountPath"].as_str().unwrap();
    for flag in [format!("cert={folder}/tls.crt"), format!("key={folder}/tls.key")] {
        assert!(items(&container["args"]).contains(&json!(format!("--console-tls-{flag}"))));
    }

    let policy =
        plane.get("/apis/networking.k8s.io/v1/namespaces/default/networkpolicies/portcullis").ok();
    let (selected, rules) =
        (&policy["spec"]["podSelector"]["matchLabels"], &policy["spec"]["ingress"]);
    assert!(
        selected
            .as_object()
            .unwrap()
            .iter()
            .all(|(key, value)| pod["metadata"]["labels"][key] == *value)
    );
    assert_eq!(rules[0]["from"], json!([{"ipBlock": {"cidr": "10.0.0.0/28"}}]));
    assert_eq!(rules[2]["from"], json!([{"ipBlock": {"cidr": "10.1.0.0/16"}}]));
    let opened =
        BTreeSet::from_iter(items(rules).iter().map(|rule| rule["ports"][0]["port"].as_str()));
    assert_eq!(
        opened,
        items(&container["ports"]).iter().map(|port| port["name"].as_str()).collect()
    );
}

#[test]
fn either_helm_uninstalls_with_no_replica_up_and_a_rule_against_every_deletion() {
    for program in ["helm3", "helm"] {
        let plane = ControlPlane::start();
        let helm = |arguments: &[&str]| {
            run(
                plane.program(command(program)).args(arguments).args(["-n", "portcullis-system"]),
                "",
            )
            .succeeded()
        };
        helm(&[
            "install",
            "--create-namespace",
            "--set=noDefaultExemptions=true",
            "release",
            CHART,
        ]);
        let kept = plane.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kept", "namespace": "default"}})).ok();
        let scope = json!({"kinds": ["*"], "operations": ["DELETE"]});
        drafts("forever", "false", &scope).iter().for_each(|draft| drop(plane.create(draft).ok()));
        drop(run_the_pod(&plane, &plane.service_account("portcullis-system")));
        eventually("deletions fail", || plane.delete(&(path(&kept) + "?dryRun=All")).status == 500);

        helm(&["uninstall", "release"]);
        assert_eq!(leftovers(&plane), "", "{program}");
        eventually("deletions pass", || plane.delete(&path(&kept)).is_ok());
    }
}
