//! How the cost of a review grows with Karmada's member clusters.

use serde_json::{Value as Json, json};

use crate::scaling::compare;
use crate::support::server::Server;
use crate::support::{own, review, stream, write};
use crate::workload::Review;

const TEMPLATES: [&str; 2] = ["privileged-containers", "trusted-registries"];

fn policy(kind: &str, name: &str, mut spec: Json) -> Json {
    spec["resourceSelectors"] = json!([{"apiVersion": "apps/v1", "kind": "Deployment"}]);
    json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": kind, "metadata": {"name": name, "namespace": "shop"}, "spec": spec})
}

/// A third of the clusters are in each region, and each region has an override.
fn inventory(clusters: usize) -> Vec<Json> {
    let cluster = |n| json!({"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster", "metadata": {"name": format!("member-{n}"), "labels": {"region": format!("r{}", n % 3)}}, "spec": {"syncMode": "Push"}});
    let mirror = |n| {
        let image = json!({"component": "Registry", "operator": "replace", "value": format!("r{n}.example")});
        let region = json!({"labelSelector": {"matchLabels": {"region": format!("r{n}")}}});
        let rule = json!({"targetCluster": region, "overriders": {"imageOverrider": [image]}});
        policy("OverridePolicy", &format!("mirror-{n}"), json!({"overrideRules": [rule]}))
    };
    let everywhere = policy("PropagationPolicy", "all", json!({"placement": {}}));
    (0..clusters).map(cluster).chain((0..3).map(mirror)).chain([everywhere]).collect()
}

pub(crate) fn run() {
    let folder = tempfile::tempdir().unwrap();
    let registries =
        json!({"registries": ["registry.example", "r0.example", "r1.example", "r2.example"]});
    let rules =
        TEMPLATES.into_iter().zip([json!({}), registries]).flat_map(|(name, parameters)| {
            [
                own("Policy", name, &json!({"template": name})),
                own("Rule", name, &json!({"policy": name, "parameters": parameters})),
            ]
        });
    let rules = write(folder.path(), "rules.json", stream(&Vec::from_iter(rules)));
    let [one, hundred] = [1, 100].map(|count| {
        let stored = write(folder.path(), &format!("{count}.json"), stream(&inventory(count)));
        Server::start(&["-p", &rules, "--inventory", &stored])
    });
    let till = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "till", "namespace": "shop"}, "spec": {
        "replicas": 3, "selector": {"matchLabels": {"app": "till"}},
        "template": {"metadata": {"labels": {"app": "till"}}, "spec": {"containers": [{"name": "till", "image": "registry.example/till:3"}]}},
    }});
    compare(
        "a Deployment under 3 overrides, 1 to 100 clusters",
        &Review::admitted(review(&till)),
        &one,
        &hundred,
    );
}
