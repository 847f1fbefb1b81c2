//! Policy resources and manifests, through every loader and both stages. An input is an acceptance
//! case as JSON: `policies`, `inventory`, `object` and `oldObject`.

use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use portcullis_admission::{
    Attributes, Environment, Exemptions, Inventory, ObjectName, Operation, PolicyObject, PolicySet,
    Request,
};
use portcullis_engine::{Engine, Registry};
use portcullis_schema::{CRD_KIND, Gvk, resources_of_crd};
use portcullis_value::{Document, Value};
use serde_json::{Value as Json, json};

use crate::documents::check_patch;
use crate::{Target, seeds};

/// The readers of every policy format, of CRDs and of built-in kinds, and the guards.
pub const RESOURCES: Target = Target {
    name: "resources",
    check: |data| Document::from_json(data).is_ok_and(|case| admits(case.root())),
    seeds: || {
        let mut cases = seeds::documents("crates/portcullis/tests/cases");
        cases.extend(
            seeds::documents("crates/providers/native/catalogue").into_iter().map(first_example),
        );
        cases.extend(
            seeds::documents("crates/portcullis/tests/e2e/properties").windows(2).map(policy_pair),
        );
        cases.extend(manifests());
        let without_prose = |case: &Json| {
            let keys = ["policies", "inventory", "object", "oldObject"].into_iter();
            Json::from_iter(keys.filter_map(|key| Some((key, case.get(key)?.clone())))).to_string()
        };
        cases.iter().map(without_prose).collect()
    },
    tokens: r#"null true [] {} "" "*" -1 1.5 9223372036854775807 1e30 ,"a":null ,"":{} ~1 \n é"#,
};

/// A case of a template's first example, with a copy of the template among the policies.
fn first_example(mut template: Json) -> Json {
    let example = template["spec"].as_object_mut().unwrap().remove("examples").unwrap()[0].take();
    template["metadata"]["name"] = "own".into();
    let resource = |kind: &str, spec: Json| {
        let api_version = &template["apiVersion"];
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "own"}, "spec": spec})
    };
    let policy = resource("Policy", json!({"template": "own"}));
    let rule = resource("Rule", json!({"policy": "own", "parameters": example["parameters"]}));
    json!({"policies": [template, policy, rule], "object": example["object"]})
}

/// A case of two neighbours in a file of policies: the second often binds the first.
fn policy_pair(pair: &[Json]) -> Json {
    let object = if pair[0].to_string().to_lowercase().contains("widget") {
        let spec =
            json!({"size": 1, "data": {"": 0}, "sparse": {"/": null}, "queue": [], "set": [0]});
        json!({"apiVersion": "shop.example/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": spec})
    } else {
        let spec = json!({"containers": [{"name": "a", "image": "a"}]});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec})
    };
    json!({"policies": pair, "object": object})
}

/// A case for each manifest that tests the server's defaults, and for each spec that tests a CRD.
fn manifests() -> Vec<Json> {
    let all = seeds::documents("crates/portcullis/tests/e2e/cluster/defaults");
    let crd = all.iter().find(|object| object["spec"]["names"]["kind"] == "Barn").unwrap();
    let specs = all.iter().filter_map(|table| table["valid"].as_array()).flatten();
    let custom = specs.map(|spec| {
        let object = json!({"apiVersion": "farm.example/v1", "kind": "Barn", "spec": spec});
        json!({"inventory": [crd], "object": object})
    });
    let built_in = all.iter().filter(|object| object["kind"].is_string());
    built_in.map(|object| json!({"object": object})).chain(custom).collect()
}

static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    let flags = ["--pod-security=baseline", "--karmada-patterns", "--kubevela-autodetect"];
    let registry = Registry::new(portcullis_registry::providers());
    Engine::new(&registry, &flags.map(String::from), false).unwrap()
});

fn typed(object: Value<'_>) -> Option<PolicyObject> {
    let gvk = Gvk::parse(object.get("apiVersion").text(), object.get("kind").text())?;
    Some(PolicyObject { gvk, document: Arc::new(object.into()) })
}

/// Whether the policies load without a fault, and both stages then run.
pub(crate) fn admits(case: Value<'_>) -> bool {
    let Engine { library, discovery, built_in, .. } = &*ENGINE;
    let guards = &built_in.rules;
    let given = ["policies", "inventory"].into_iter().flat_map(|key| case.get(key).items());
    let (policies, stored): (Vec<_>, Vec<_>) =
        given.filter_map(typed).partition(|object| library.owns(&object.gvk));
    let crds = stored.iter().filter(|object| object.gvk.kind == CRD_KIND);
    let defined = crds.flat_map(|crd| resources_of_crd(crd.document.root()).unwrap_or_default());
    let mut discovery = discovery.clone();
    discovery.extend(defined);
    let edition = library.try_out(policies, &discovery);
    let is_sound = edition.standings.iter().all(|standing| standing.remarks.faults.is_empty());

    let policies =
        PolicySet::new([&guards[..], &edition.rules.to_vec()].concat(), Exemptions::default())
            .with_exceptions(edition.exceptions);
    let mut inventory = Inventory::new(&policies, discovery);
    stored.into_iter().for_each(|object| inventory.insert(object.identity(), object.document));
    decide(&policies, &inventory, case.get("object"), case.get("oldObject")).is_some() && is_sound
}

fn decide(policies: &PolicySet, facts: &Inventory, new: Value<'_>, old: Value<'_>) -> Option<()> {
    let PolicyObject { gvk, mut document } = typed(new)?;
    let resource = facts.discovery.find(&gvk);
    if let Some(resource) = resource {
        let mut json = new.to_json();
        // The webhook cannot count on what it is sent having been decoded, so a fault goes on.
        if resource.normalize(&mut json).is_ok() {
            resource.run_plugins(&mut json, old);
            document = Arc::new(json.into());
            resource.validate(document.root(), old);
        }
    }
    let attributes = Attributes {
        operation: if old.is_map() { Operation::Update } else { Operation::Create },
        gvk: &gvk,
        plural: resource.map_or("", |resource| &resource.plural),
        name: &ObjectName::of(new),
        dry_run: false,
        user: Value::null(),
    }
    .to_document();
    let request = Request::described(&attributes, document.root(), old, document.size()).ok()?;
    let environment =
        Environment { facts, deadline: None, now: SystemTime::UNIX_EPOCH, seed: [7; 16] };
    let mutation = policies.mutate(&request, environment);
    let object = mutation.object.as_ref().map_or(request.object, Document::root);
    check_patch(request.object, object);
    let decision = policies.validate(&Request { object, ..request }, environment);
    policies.generate(&Request { object, ..request }, environment);
    assert_eq!(decision.allowed(), decision.denial().is_empty());
    assert!(decision.allowed() || decision.effects.is_empty());
    Some(())
}
