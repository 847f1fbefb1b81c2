//! Generated requests, awkward wherever their kind allows it.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value as Json, json};

use crate::support::review;

/// Each needs escaping in a JSON pointer, or looks like an index or an escape.
const KEYS: &[&str] = &["", "/", "~", "~0", "~1", "a/b", "0", "01", "-", "a.b", "é\"\\", "a"];

fn one_of(values: &Json) -> BoxedStrategy<Json> {
    select(values.as_array().unwrap().clone()).boxed()
}

/// As an API server writes them: a whole number that fits in 64 bits has no point.
fn number() -> BoxedStrategy<Json> {
    let beyond_floats = (1_i64 << 53) + 1;
    one_of(&json!([
        0,
        1,
        2,
        3,
        -1,
        0.1,
        5e-324,
        1e300,
        beyond_floats,
        i64::MIN,
        i64::MAX,
        u64::MAX
    ]))
}

fn list(item: BoxedStrategy<Json>) -> BoxedStrategy<Json> {
    vec(item, 0..4).prop_map(Json::from).boxed()
}

fn map(value: BoxedStrategy<Json>) -> BoxedStrategy<Json> {
    btree_map(select(KEYS), value, 0..4).prop_map(Json::from_iter).boxed()
}

fn nested(depth: usize) -> BoxedStrategy<Json> {
    let leaf = prop_oneof![one_of(&json!([null, null, [], {}])), one_of(&json!(KEYS)), number()];
    let Some(inner) = depth.checked_sub(1).map(nested) else { return leaf.boxed() };
    prop_oneof![3 => leaf, 1 => list(inner.clone()), 1 => map(inner)].boxed()
}

fn anything() -> BoxedStrategy<Json> {
    nested(2)
}

/// A map with these fields. One whose name ends in `?` may be missing.
fn fields<const N: usize>(fields: [(&'static str, BoxedStrategy<Json>); N]) -> BoxedStrategy<Json> {
    let entries = fields.map(|(name, value)| match name.strip_suffix('?') {
        Some(name) => proptest::option::of(value.prop_map(move |value| (name, value))).boxed(),
        None => value.prop_map(move |value| Some((name, value))).boxed(),
    });
    entries.prop_map(|entries| entries.into_iter().flatten().collect()).boxed()
}

fn widget() -> BoxedStrategy<Json> {
    fields([
        ("size", prop_oneof![one_of(&json!([1, 2])), number()].boxed()),
        ("data?", prop_oneof![5 => map(anything()), 1 => anything()].boxed()),
        ("sparse", map(anything())),
        ("queue", list(anything())),
        ("set?", list(anything())),
        ("kept", anything()),
    ])
}

fn pod() -> BoxedStrategy<Json> {
    let container = fields([
        ("image", one_of(&json!(["web:1", "web", "other.example/a/b:2", "registry.example/c:3"]))),
        ("args?", list(one_of(&json!(KEYS)))),
        ("securityContext?", one_of(&json!([null, {}, {"privileged": true}, {"runAsUser": 7}]))),
    ]);
    let named = |(index, mut container): (usize, Json)| {
        container["name"] = format!("c{index}").into();
        container
    };
    let containers =
        vec(container, 1..4).prop_map(move |all| all.into_iter().enumerate().map(named).collect());
    fields([
        ("containers", containers.boxed()),
        ("initContainers?", one_of(&json!([null, [], [{"name": "own", "image": "own:1"}]]))),
        (
            "securityContext?",
            one_of(&json!([null, {}, {"seccompProfile": {"type": "Unconfined"}}])),
        ),
        ("activeDeadlineSeconds?", one_of(&json!([1, i64::MAX]))),
    ])
}

fn selectors() -> BoxedStrategy<Json> {
    list(one_of(&json!([
        {"apiVersion": "v1", "kind": "Pod"},
        {"apiVersion": "v1", "kind": "Pod", "namespace": ""},
        {"apiVersion": "v1", "kind": "Pod", "namespace": "elsewhere"},
        {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "namespace": "shop"},
        {"apiVersion": "multicluster.x-k8s.io/v1alpha1", "kind": "ServiceImport"},
    ])))
}

fn propagation() -> BoxedStrategy<Json> {
    let placement = fields([
        ("spreadConstraints?", one_of(&json!([null, [], [{}], [{"maxGroups": 2}]]))),
        ("clusterTolerations?", one_of(&json!([null, [], [{"key": "a/b", "operator": "Exists"}]]))),
    ]);
    let failover = json!([null, {}, {"application": {"purgeMode": "Gracefully"}}]);
    fields([
        ("resourceSelectors", selectors()),
        ("placement?", placement),
        ("failover?", one_of(&failover)),
    ])
}

fn overrides() -> BoxedStrategy<Json> {
    let rules = anything().prop_map(|value| {
        json!([{"overriders": {"plaintext": [{"path": "/a~1b", "operator": "add", "value": value}]}}])
    });
    fields([("resourceSelectors?", selectors()), ("overrideRules?", rules.boxed())])
}

fn component() -> BoxedStrategy<Json> {
    let workloads = json!([
        {"definition": {"apiVersion": "apps/v1", "kind": "Deployment"}},
        {"definition": {"apiVersion": "shop.example/v1", "kind": "Widget"}, "type": ""},
        {"definition": {"apiVersion": "apps/v1", "kind": "Nothing"}},
        {},
    ]);
    fields([("workload", one_of(&workloads)), ("extension?", map(anything()))])
}

/// With a target of its own, so that stored ones do not collide.
fn customization() -> BoxedStrategy<Json> {
    let script = select(&["function Retain(a) return a end", "return a != b", "x = 1"][..]);
    let spec = |(script, kind): (&str, u32)| {
        json!({
            "target": {"apiVersion": "shop.example/v1", "kind": format!("K{kind}")},
            "customizations": {"retention": {"luaScript": script}},
        })
    };
    (script, any::<u32>()).prop_map(spec).boxed()
}

/// The review of a create, or of an update from an object with another spec.
fn request(
    api_version: &'static str,
    kind: &'static str,
    plural: &'static str,
    spec: BoxedStrategy<Json>,
) -> impl Strategy<Value = Json> {
    let is_namespaced = !kind.starts_with("Cluster") && !kind.ends_with("Customization");
    let metadata = fields([
        ("labels?", one_of(&json!([null, {}, {"0": ""}, {"example.com/tier": "gold"}]))),
        ("annotations?", one_of(&json!([null, {}, {"example.com/home": "~/"}]))),
        ("finalizers?", one_of(&json!([null, [], ["example.com/keep"]]))),
    ]);
    let old_spec = proptest::option::weighted(0.25, spec.clone());
    let (namespace, user) =
        (select(&["shop", "bank"][..]), select(&["ada", "bob", "cy", "guest"][..]));
    (metadata, spec, old_spec, namespace, user).prop_map(move |(metadata, spec, old, home, user)| {
        let mut object =
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
        if is_namespaced {
            object["metadata"]["namespace"] = home.into();
        }
        let mut review = review(&object);
        let request = &mut review["request"];
        let gvk = &request["kind"];
        request["resource"] =
            json!({"group": gvk["group"], "version": gvk["version"], "resource": plural});
        (request["userInfo"], request["dryRun"]) = (json!({"username": user}), true.into());
        if let Some(old) = old {
            object["spec"] = old;
            (request["operation"], request["oldObject"]) = ("UPDATE".into(), object);
        }
        review
    })
}

/// Dry-run reviews, so that none sways another. `PROPERTY_SEED` gives others than CI's.
pub(super) fn reviews(count: usize) -> Vec<Json> {
    const KARMADA: &str = "policy.karmada.io/v1alpha1";
    const CONFIG: &str = "config.karmada.io/v1alpha1";
    let strategy = prop_oneof![
        6 => request("shop.example/v1", "Widget", "widgets", widget()),
        4 => request("v1", "Pod", "pods", pod()),
        2 => request(KARMADA, "PropagationPolicy", "propagationpolicies", propagation()),
        1 => request(KARMADA, "ClusterPropagationPolicy", "clusterpropagationpolicies", propagation()),
        2 => request(KARMADA, "OverridePolicy", "overridepolicies", overrides()),
        2 => request("core.oam.dev/v1beta1", "ComponentDefinition", "componentdefinitions", component()),
        1 => request(CONFIG, "ResourceInterpreterCustomization", "resourceinterpretercustomizations", customization()),
    ];
    let seed: u64 = std::env::var("PROPERTY_SEED").map_or(1, |seed| seed.parse().unwrap());
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let mut runner = TestRunner::new_with_rng(Config::default(), rng);
    let named = |number: usize| {
        let mut review = strategy.new_tree(&mut runner).unwrap().current();
        let (request, name) = (&mut review["request"], json!(format!("n{number}")));
        for key in ["object", "oldObject"] {
            if let Some(object) = request.get_mut(key) {
                object["metadata"]["name"] = name.clone();
            }
        }
        request["name"] = name;
        review
    };
    (0..count).map(named).collect()
}
