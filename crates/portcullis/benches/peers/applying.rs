//! The CPU time, in microseconds, of a server that is sent rules one by one. The last refuses a Pod.

use serde_json::Value as Json;

use super::client::Api;
use super::control_plane::ControlPlane;
use super::installation::Installation;
use crate::load::Endpoint;
use crate::support::review;
use crate::support::server::{Server, assert_denied};

/// Each rule comes with the path of its collection.
pub(crate) fn standalone(
    policy: &Json,
    rules: impl Iterator<Item = (String, Json)>,
    pod: &Json,
) -> f64 {
    let server = Server::start(&[]);
    let token = std::fs::read_to_string(server.folder.path().join("token")).unwrap();
    let api = Api::new(&server, token.trim());
    api.post("policies", policy).ok();
    for (collection, rule) in rules {
        assert_eq!(api.post(&collection, &rule).ok()["status"]["state"], "Active");
    }
    assert_denied(&server.ask("/validate", &review(pod)), "latest");
    Endpoint::of(&server).cpu()
}

pub(crate) fn in_cluster(policy: &Json, rules: &[Json], pod: &Json) -> f64 {
    let cluster = Installation::in_empty(ControlPlane::start(), &[]);
    let namespace = pod["metadata"]["namespace"].as_str().unwrap();
    cluster.create_namespace(namespace);
    cluster.add_default_account(namespace);
    let replica = cluster.replica(&[]);
    for object in [policy].into_iter().chain(rules) {
        cluster.create(object).ok();
    }
    for rule in rules {
        cluster.wait_for_state(rule, "Active");
    }
    cluster.dry_run(pod).assert_denied("latest");
    Endpoint::of(&replica).cpu()
}
