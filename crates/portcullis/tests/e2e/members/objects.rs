//! Karmada's objects, as short as they can be. They get their namespace from the case that has them.

use serde_json::{Value as Json, json};

use crate::support::own;

pub(crate) fn rules() -> Vec<Json> {
    let rule = |name: &str, policy: Json, mut spec: Json| {
        spec["policy"] = name.into();
        [own("Policy", name, &policy), own("Rule", name, &spec)]
    };
    let cel = |expression: &str, message: &str| json!({"source": {"cel": {"validations": [{"expression": expression, "message": message}]}}});
    let registries = json!({"parameters": {"registries": ["registry.example"]}});
    let redundant = json!({"match": {"kinds": ["Deployment"], "labelSelector": {"matchLabels": {"tier": "gold"}}}});
    [
        rule("privileged", json!({"template": "privileged-containers"}), json!({})),
        rule("registries", json!({"template": "trusted-registries"}), registries),
        rule("redundant", cel("object.spec.replicas >= 2", "needs two replicas"), redundant),
        rule(
            "no-debug",
            cel("!has(object.data.debug)", "has debug on"),
            json!({"match": {"kinds": ["ConfigMap"]}}),
        ),
    ]
    .concat()
}

pub(crate) fn clusters() -> Vec<Json> {
    let cluster = |(name, tier)| json!({"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster", "metadata": {"name": name, "labels": {"tier": tier}}, "spec": {"syncMode": "Push"}});
    [("east", "edge"), ("north", "core"), ("west", "core")].map(cluster).into()
}

pub(crate) fn till() -> Json {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "till", "namespace": "shop"}, "spec": {
        "replicas": 3,
        "selector": {"matchLabels": {"app": "till"}},
        "template": {
            "metadata": {"labels": {"app": "till"}},
            "spec": {"containers": [{"name": "till", "image": "registry.example/till:3"}]},
        },
    }})
}

pub(crate) fn settings() -> Json {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "shop"}, "data": {"a": "b"}})
}

/// With the value at a JSON pointer set.
pub(crate) fn with(mut object: Json, pointer: &str, value: impl Into<Json>) -> Json {
    let mut at = &mut object;
    for key in pointer.split('/').skip(1) {
        at = match key.parse::<usize>() {
            Ok(index) => &mut at[index],
            Err(_) => &mut at[key],
        };
    }
    *at = value.into();
    object
}

fn policy(kind: &str, name: &str, mut spec: Json) -> Json {
    spec["resourceSelectors"] = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "till"}]);
    json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": kind, "metadata": {"name": name, "namespace": "shop"}, "spec": spec})
}

pub(crate) fn sends_to(clusters: &[&str]) -> Json {
    policy(
        "PropagationPolicy",
        "send",
        json!({"placement": {"clusterAffinity": {"clusterNames": clusters}}}),
    )
}

/// For all clusters, if it names none.
pub(crate) fn overrides(name: &str, clusters: &[&str], overriders: &Json) -> Json {
    let rule = json!({"targetCluster": {"clusterNames": clusters}, "overriders": overriders});
    policy("OverridePolicy", name, json!({"overrideRules": [rule]}))
}

pub(crate) fn for_the_cluster(mut policy: Json) -> Json {
    policy["kind"] = format!("Cluster{}", policy["kind"].as_str().unwrap()).into();
    policy["metadata"] =
        json!({"name": format!("shop-{}", policy["metadata"]["name"].as_str().unwrap())});
    policy
}

pub(crate) fn plaintext(operator: &str, path: &str, value: impl Into<Json>) -> Json {
    json!({"plaintext": [{"operator": operator, "path": path, "value": value.into()}]})
}

pub(crate) fn privileged(is_on: bool) -> Json {
    plaintext(
        "add",
        "/spec/template/spec/containers/0/securityContext",
        json!({"privileged": is_on}),
    )
}

pub(crate) fn registry(name: &str) -> Json {
    json!({"imageOverrider": [{"component": "Registry", "operator": "replace", "value": name}]})
}
