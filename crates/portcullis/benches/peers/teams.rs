//! What the NamespaceRules of other namespaces add to a review, and to a start.

use std::time::Instant;

use serde_json::json;

use crate::scaling::compare;
use crate::support::server::Server;
use crate::support::{own, review, stream, write};
use crate::workload::Review;

const TEMPLATES: [&str; 5] =
    ["host-namespaces", "host-paths", "host-ports", "image-tags", "privileged-containers"];

pub(crate) fn run() {
    let folder = tempfile::tempdir().unwrap();
    let pod = |image: &str| {
        review(&json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "team-0"},
            "spec": {"containers": [{"name": "web", "image": image}]},
        }))
    };
    let [one, many] = [1, 1000].map(|count| {
        let policies = TEMPLATES.map(|name| own("Policy", name, &json!({"template": name})));
        let rules = (0..count).flat_map(|number| {
            TEMPLATES.map(|name| {
                let mut rule = own("NamespaceRule", name, &json!({"policy": name}));
                rule["metadata"]["namespace"] = format!("team-{number}").into();
                rule
            })
        });
        let all = stream(&Vec::from_iter(policies.into_iter().chain(rules)));
        let (file, started) = (write(folder.path(), &format!("{count}.json"), all), Instant::now());
        let server = Server::start(&["-p", &file]);
        println!("start to ready with {} NamespaceRules: {:.0?}", count * 5, started.elapsed());
        let denial = server.ask("/validate", &pod("web:latest")).to_string();
        assert!(denial.contains("[team-0/image-tags]"), "{denial}");
        server
    });
    let what = "a Pod, 1 to 1,000 namespaces with 5 NamespaceRules each";
    compare(what, &Review::admitted(pod("web:1")), &one, &many);
}
