//! Signed images behind a real API server.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::{VERDICTS, deployment, pod, signed_images};
use crate::api::client::Api;
use crate::cluster::api::{grant, stranger};
use crate::cluster::control_plane::{ControlPlane, path};
use crate::cluster::installation::*;
use crate::cluster::proxy::{Proxy, Treatment};
use crate::network::mock::Mock;
use crate::support::case::items;
use crate::support::server::Server;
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
    let (unfaithful, locked) = (Unfaithful::start(), Mock::registry());
    let [policy, mut rule] = signed_images(&registry);
    rule["spec"]["parameters"]["registries"] = json!([registry.host, unfaithful.host, locked.host]);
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

    unfaithful.gets_nothing_through(&cluster);
    a_job_can_be_applied_again(&cluster, &registry, false);
    a_job_can_be_applied_again(&cluster, &registry, true);
    a_viewers_draft_gets_no_login(&cluster, &replica, &locked);

    cluster.kubectl(&["delete", "-f-"], &rule.to_string()).succeeded();
    super::kyverno::in_a_cluster(&cluster, &registry, &legacy);
}

/// It sends wrong bytes for the blobs of `signed`, and moves the tag of `index` when validation first asks.
struct Unfaithful {
    host: String,
    registry: Arc<Registry>,
    _proxy: Proxy,
}

impl Unfaithful {
    fn start() -> Self {
        let registry = Arc::new(Registry::with_signed_images());
        let behind = registry.clone();
        let proxy = Proxy::treating(move |line| {
            if line.contains("/signed/blobs/") {
                return Treatment::Answer("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}");
            }
            if let Some((name, _)) = line.trim_start_matches("GET /v2/").split_once("/referrers/")
                && name.ends_with("/index")
            {
                behind.move_tag(name);
            }
            Treatment::Pass
        });
        proxy.add(&registry.host);
        Self { host: proxy.url().replace("https://", ""), registry, _proxy: proxy }
    }

    fn gets_nothing_through(&self, cluster: &Installation) {
        let in_front = |image: String| image.replace(&self.registry.host, &self.host);
        let create = |image: String| cluster.dry_run(&pod("unfaithful", &in_front(image)));
        for format in FORMATS {
            let blob = format!("the blob that {} sent does not match its digest", self.host);
            create(self.registry.image(&format!("{format}/signed"))).assert_denied(&blob);

            let name = &format!("{format}/index");
            let verified = self.registry.pinned(name);
            let admitted = create(self.registry.image(name)).ok();
            let moved = self.registry.pinned(name);
            assert_ne!(moved, verified);
            assert_eq!(admitted["spec"]["containers"][0]["image"], in_front(verified));
            create(moved).assert_denied("has no signature");
        }
    }
}

/// Its template is immutable, and the manifest lacks the digest that the stored one has.
fn a_job_can_be_applied_again(cluster: &Installation, registry: &Registry, suspend: bool) {
    let name = if suspend { "queued" } else { "job" };
    let mut spec = pod("job", &registry.image("bundle/signed"))["spec"].take();
    spec["restartPolicy"] = "Never".into();
    let job = json!({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "namespace": "shop"},
        "spec": {"suspend": suspend, "template": {"spec": spec}},
    });
    for _ in 0..2 {
        cluster.apply(&job).succeeded();
    }
    let stored = cluster.get(&path(&job)).ok();
    assert_eq!(
        stored["spec"]["template"]["spec"]["containers"][0]["image"],
        registry.pinned("bundle/signed")
    );
    let place = json!({"spec": {"template": {"spec": {"nodeSelector": {"pool": "a"}}}}});
    assert_eq!(cluster.patch(&path(&job), &place).is_ok(), suspend);
    cluster.delete(&path(&job)).ok();
}

fn a_viewers_draft_gets_no_login(cluster: &Installation, replica: &Server, locked: &Mock) {
    let viewer = stranger(cluster, replica, "viewer");
    grant(cluster, "viewer", "", &["list", "get"], "*.portcullis.dev");
    let image = format!("{}/app@sha256:{}", locked.host, "0a".repeat(32));
    let peek = drafts(
        "peek",
        &format!("images.inspect('{image}').digest == ''"),
        &json!({"kinds": ["Pod"]}),
    );
    let trial = json!({"object": pod("web", "elsewhere.example/web"), "drafts": peek});
    for (caller, cause) in
        [(viewer, "without a login"), (Api::new(replica, "admin"), "--pull-secret")]
    {
        let verdict = caller.post("evaluate", &trial).ok();
        assert!(verdict.to_string().contains(cause), "{verdict}");
    }
}
