//! A provider needs nothing but its line in the registry.

use serde_json::json;

use super::api::{grant, stranger};
use super::control_plane::ControlPlane;
use super::installation::Installation;
use super::proxy::Proxy;
use crate::support::server::Server;
use crate::support::*;

const WITH_TOY: &str = env!("CARGO_BIN_EXE_portcullis-with-toy");

#[test]
fn a_new_one_works_in_check_install_serve_and_the_api() {
    let (plane, proxy) = (ControlPlane::start(), Proxy::start());
    let ban =
        json!({"apiVersion": "toy.example/v1", "kind": "Ban", "metadata": {"name": "casino"}});
    // Only the fetcher can tell that this name is banned.
    let casino = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "onisac"}});
    let denial = "this name is banned";
    let toy = |arguments: &[&str]| {
        run(plane.program(command(WITH_TOY)).args(arguments), casino.to_string())
    };

    let file = write(plane.folder.path(), "ban.json", ban.to_string());
    toy(&["check", "-p", &file, "-"]).failed_with(1, denial);
    plane.portcullis(&["install", "--toy"]).failed_with(2, "unexpected argument '--toy'");

    toy(&["install", "--toy", "--webhook-url", &proxy.url()]).succeeded();
    // An upgrade keeps the flag.
    toy(&["install"]).failed_with(0, "kept     --toy");
    plane.wait_until_served("toy.example/v1", "bans");
    plane.kubectl(&["create", "-f", &file], "").succeeded();
    let account = plane.service_account("portcullis-system");
    let flags = ["--toy", "--cluster", "--kubeconfig", &account, "--webhook-url", &proxy.url()];
    let replica = Server::launch_as(command(WITH_TOY), &flags);
    replica.wait_until_ready();
    proxy.add(&replica.address);
    eventually("the ban is enforced", || plane.dry_run(&casino).denial().contains(denial));
    // The flag is read from the installation.
    toy(&["check", "--cluster", "-"]).failed_with(1, denial);

    plane.create_namespace("shop");
    let cluster = Installation { plane, proxy, account };
    let api = stranger(&cluster, &replica, "viewer");
    for resource in ["*.portcullis.dev", "bans.toy.example", "namespaces", "podtemplates"] {
        let verbs = if resource.starts_with('*') { ["list", "get"] } else { ["get", "list"] };
        grant(&cluster, "viewer", "", &verbs, resource);
    }
    eventually("the ban is listed", || api.ids("policies?provider=toy").len() == 1);
    assert!(api.get("providers").ok().to_string().contains("Bans on names."));
    let verdict = api.post("evaluate", &json!({"object": casino})).ok();
    assert_eq!(verdict["violations"][0]["message"], denial);

    let plane = &cluster.plane;
    let pardon = |name: &str| {
        json!({
            "apiVersion": "v1", "kind": "PodTemplate",
            "metadata": {"name": name, "namespace": "shop", "labels": {"pardon": name}},
            "template": {"spec": {"containers": [{"name": "a", "image": "a"}]}},
        })
    };
    plane.create(&pardon("another")).ok();
    plane.create(&casino).assert_denied(denial);
    plane.create(&pardon("onisac")).ok();
    plane.create(&casino).ok();
    let metrics = plane.kubectl(&["get", "--raw", "/metrics"], "").succeeded().stdout;
    let is_watched = |plural: &str| {
        let mut open = metrics.lines().filter(|line| line.starts_with("apiserver_longrunning"));
        open.any(|line| line.contains(&format!("resource=\"{plural}\"")))
    };
    assert_eq!(["bans", "podtemplates"].map(is_watched), [true, false]);

    let audit = || run(plane.program(command(WITH_TOY)).arg("audit"), "");
    audit().succeeded();
    plane.delete("/api/v1/namespaces/shop/podtemplates/onisac").ok();
    audit().failed_with(1, denial);
    let draft =
        json!({"apiVersion": "toy.example/v1", "kind": "Ban", "metadata": {"name": "pohs"}});
    let preview = api.post("preview", &json!({"drafts": [draft]})).ok();
    assert!(preview["objects"].to_string().contains(denial), "{preview}");
}
