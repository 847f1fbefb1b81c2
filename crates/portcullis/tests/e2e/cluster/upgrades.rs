//! From one installation to the next, and from the last release to this one.

use serde_json::{Value as Json, json};

use super::control_plane::ControlPlane;
use super::installation::*;
use super::lifecycle::{DEPLOYMENT, leftovers, run_the_pod};
use super::proxy::Proxy;
use crate::api::client::{pod, registries};
use crate::support::server::Server;
use crate::support::*;

#[test]
fn an_upgrade_keeps_what_it_does_not_name_and_says_what_changes() {
    let plane = ControlPlane::start();
    let install = |flags: &str| {
        let arguments: Vec<_> = ["install"].into_iter().chain(flags.split(' ')).collect();
        plane.portcullis(&arguments).succeeded().stdout
    };
    let container =
        || plane.get(DEPLOYMENT).ok()["spec"]["template"]["spec"]["containers"][0].take();
    let may_read_templates = || {
        let role = plane.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis").ok();
        role["rules"].to_string().contains("templates.gatekeeper.sh")
    };
    install("--image p:1 --gatekeeper --pod-security baseline --exempt-namespace x");
    let first = container();

    let said = install("--image p:2");
    for line in [
        "changed  --image=p:2 (was --image=p:1)",
        "kept     --gatekeeper",
        "kept     --exempt-namespace=x",
    ] {
        assert!(said.contains(line), "{said}");
    }
    assert_eq!((&container()["args"], &container()["image"]), (&first["args"], &json!("p:2")));
    assert!(may_read_templates());

    let said = install("--unset gatekeeper --unset exempt-namespace=x --exempt-namespace y");
    for line in
        ["dropped  --gatekeeper", "dropped  --exempt-namespace=x", "added    --exempt-namespace=y"]
    {
        assert!(said.contains(line), "{said}");
    }
    let arguments = container()["args"].to_string();
    assert!(
        arguments.contains("--pod-security=baseline") && !arguments.contains("gatekeeper"),
        "{arguments}"
    );
    assert!(container()["image"] == "p:2" && !may_read_templates());

    let console = "/api/v1/namespaces/portcullis-system/services/portcullis-console";
    let without_console = container();
    install("--console-tls-secret portal");
    let with_console = container();
    plane.patch(console, &json!({"spec": {"type": "NodePort"}})).ok();
    assert!(install("--image p:2").contains("kept     --console-tls-secret=portal"));
    assert_eq!(container(), with_console);
    assert_eq!(plane.get(console).ok()["spec"]["type"], "NodePort");
    install("--unset console-tls-secret");
    assert_eq!((container(), plane.get(console).status), (without_console, 404));

    // What the replicas have registered outlasts their Deployment.
    install("--shadow");
    drop(run_the_pod(&plane, &plane.service_account("portcullis-system")));
    plane.delete(DEPLOYMENT).ok();
    assert!(install("--image p:3").contains("There is no Deployment to take the settings from"));
    let arguments = container()["args"].to_string();
    assert!(
        ["--shadow", "--pod-security=baseline"].iter().all(|flag| arguments.contains(flag)),
        "{arguments}"
    );
    plane.portcullis(&["install", "--unset", "gatekeper"]).failed_with(2, "has a flag --gatekeper");

    install("--console-tls-secret portal");
    plane.portcullis(&["uninstall"]).succeeded();
    assert_eq!(leftovers(&plane), "");
}

/// `scripts/test` builds it from the history.
#[cfg(feature = "upgrade-tests")]
#[test]
fn a_rolling_upgrade_from_the_last_release_fails_no_request_and_admits_no_violator() {
    let released =
        || command(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.tools/released/portcullis"));
    let (plane, proxy) = (ControlPlane::start(), Proxy::start());
    run(plane.program(released()).args(["install", "--webhook-url", &proxy.url()]), "").succeeded();
    let cluster =
        Installation { account: plane.service_account("portcullis-system"), plane, proxy };
    cluster.add_custom_kinds();
    cluster.add_default_account("shop");
    let (trusted, mut rule) = registries();
    rule["policy"] = "registries".into();
    cluster.create(&own("Policy", "registries", &trusted)).ok();
    let rule = cluster.create(&own("Rule", "registries", &rule)).ok();
    let url = cluster.proxy.url();
    let flags = [
        "--cluster",
        "--kubeconfig",
        &cluster.account,
        "--webhook-url",
        &url,
        "--shutdown-delay=2s",
    ];
    let old = [(); 2].map(|()| {
        let replica = Server::launch_as(released(), &flags);
        replica.wait_until_ready();
        cluster.proxy.add(&replica.address);
        replica
    });
    wait_until_guarded(&cluster);
    cluster.create(&customization("incumbent", "Till", &["retention"])).ok();
    eventually("the rule is in force", || {
        cluster.dry_run(&pod("shop", "probe", "evil")).status == 403
    });
    let first_secret = cluster.get(VALIDATING).ok()["webhooks"][0]["clientConfig"]["url"].take();
    let first_secret = first_secret.as_str().unwrap().strip_prefix(&url).unwrap();

    let request = |n: usize| {
        let name = format!("o{n}");
        let (object, is_valid): (Json, _) = match n % 12 {
            0 => (customization(&name, &name, &["retention"]), true),
            1 => (customization(&name, "Till", &["retention"]), false),
            2..=4 => (policy(&name, ""), true),
            5 => (policy(&name, "other"), false),
            6..=8 => (pod("shop", &name, "registry.example/web"), true),
            _ => (pod("shop", &name, "evil.example/web"), false),
        };
        let answer = cluster.create(&object);
        let is_refused = answer.status == 403 && !answer.denial().contains("no verdict");
        // The changelog says that an old replica can no longer reserve keys in its Lease.
        let lacks_its_lease = answer.denial().contains("portcullis-claims.resourceinterpreter");
        assert!(
            if is_valid { answer.is_ok() || lacks_its_lease } else { is_refused },
            "{object}: {answer:?}"
        );
        answer
    };
    let mut new = Vec::new();
    let answers = cluster.under_load(request, || {
        cluster.portcullis(&["install"]).succeeded();

        for mut leaving in old {
            new.push(cluster.replica(&[]));
            cluster.stop(&mut leaving);
        }
        eventually("the old release's secret is replaced", || {
            new.iter()
                .all(|replica| replica.post(first_secret).body("{").send().unwrap().status() == 403)
        });
        cluster.wait_for_state(&rule, "Active");
    });
    cluster.create(&customization("later", "Later", &["retention"])).ok();
    assert!(answers.len() > 100, "{}", answers.len());
}
