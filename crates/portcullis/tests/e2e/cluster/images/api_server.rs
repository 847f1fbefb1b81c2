//! Signed images behind a real API server.

use serde_json::{Value as Json, json};

use super::{VERDICTS, deployment, pod, signed_images};
use crate::api::client::Api;
use crate::cluster::control_plane::{ControlPlane, path};
use crate::cluster::installation::*;
use crate::support::case::items;
use crate::support::signed_images::{FORMATS, Registry};
use crate::support::*;

#[test]
fn what_was_verified_is_what_is_stored_and_what_runs_already_is_left_alone() {
    let registry = Registry::with_signed_images();
    let cluster = Installation::in_empty(ControlPlane::start(), &["--kyverno"]);
    cluster.create_namespace("shop");
    cluster.add_default_account("shop");
    let old = cluster.create(&pod("old", &registry.pinned("legacy/other-key"))).ok();
    let legacy = cluster.create(&deployment("legacy", &registry.image("legacy/unsigned"))).ok();
    let [policy, rule] = signed_images(&registry);
    [&policy, &rule].into_iter().for_each(|object| drop(cluster.create(object).ok()));
    let replica = cluster.replica(&["--kyverno"]);
    let unsigned = registry.image("bundle/unsigned");
    let refusal = format!("{}\" has no signature", registry.pinned("bundle/unsigned"));
    eventually("both webhooks are called", || {
        cluster.dry_run(&pod("probe", &unsigned)).denial().contains(&refusal)
    });

    for (format, (last, reason)) in
        FORMATS.iter().flat_map(|format| VERDICTS.map(|verdict| (format, verdict)))
    {
        let name = &format!("{format}/{last}");
        let answer = cluster.create(&pod(&format!("{format}-{last}"), &registry.image(name)));
        match reason {
            "" => assert_eq!(answer.ok()["spec"]["containers"][0]["image"], registry.pinned(name)),
            _ => answer.assert_denied(reason),
        }
    }
    for format in FORMATS {
        let name = &format!("{format}/signed");
        (0..100).for_each(|_| drop(cluster.dry_run(&pod("many", &registry.image(name))).ok()));
        assert_eq!(registry.requests(&format!("{name}/blobs")), 1);
    }

    let add = |image: &str| json!([{"name": "added", "image": image}]);
    let debug = |image: &str| {
        let patch = json!({"spec": {"ephemeralContainers": add(image)}});
        cluster.patch(&format!("{}/ephemeralcontainers", path(&old)), &patch)
    };
    debug(&unsigned).assert_denied("spec.ephemeralContainers[0].image");
    let debugged = debug(&registry.image("bundle/signed")).ok();
    assert_eq!(
        debugged["spec"]["ephemeralContainers"][0]["image"],
        registry.pinned("bundle/signed")
    );
    let extend = |image: &str| {
        cluster.patch(
            &path(&legacy),
            &json!({"spec": {"template": {"spec": {"initContainers": add(image)}}}}),
        )
    };
    extend(&unsigned).assert_denied("spec.template.spec.initContainers[0].image");
    let extended = extend(&registry.image("bundle/signed")).ok();
    assert_eq!(
        extended["spec"]["template"]["spec"]["containers"],
        legacy["spec"]["template"]["spec"]["containers"]
    );

    let audit =
        cluster.portcullis(&["audit", "-n", "shop", "-o", "json"]).failed_with(1, "another key");
    let results = audit.json();
    let is_denied = |result: &&Json| !items(&result["violations"]).is_empty();
    let mut denied = Vec::from_iter(
        items(&results["results"]).iter().filter(is_denied).map(|one| one["name"].to_string()),
    );
    denied.sort();
    assert_eq!(denied, ["\"legacy\"", "\"old\""], "{results}");
    let proposal = json!({"policy": policy, "rule": rule, "timeoutSeconds": 60});
    let preview = Api::new(&replica, "admin").post("preview", &proposal).ok();
    let counts = ["judged", "alreadyRefused", "refused", "undecided"];
    assert_eq!(
        counts.map(|count| preview["objects"][count].as_u64().unwrap()),
        [6, 2, 0, 0],
        "{preview}"
    );

    cluster.kubectl(&["delete", "-f-"], &rule.to_string()).succeeded();
    super::kyverno::in_a_cluster(&cluster, &registry, &legacy);
}
