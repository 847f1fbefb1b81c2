//! Kyverno's library of policies: against Gatekeeper's, and what it costs to have it all loaded.
//!
//! Some of its policies call registries and URLs. They are all for kinds that are never sent to the
//! servers that have them, and no server has an inventory to audit.

use std::path::Path;
use std::sync::Arc;

use portcullis_admission::PolicyObject;
use portcullis_engine::{Engine, Registry};
use portcullis_schema::{Gvk, Resource, Scope};
use serde_json::{Value as Json, json};

use crate::load::Endpoint;
use crate::scaling::compare;
use crate::support::server::Server;
use crate::support::{documents, review, stream, write};
use crate::workload::{Library, Review};

pub(crate) fn run(checkout: &Path, gatekeepers: &Library) {
    let folder = tempfile::tempdir().unwrap();
    let start = |name, policies: &[Json]| {
        Server::start(&["-p", &write(folder.path(), name, stream(policies))])
    };

    let levels = ["baseline", "restricted"]
        .map(|level| policies_in(&checkout.join("pod-security").join(level)));
    let mut pod_security = levels.concat();
    for policy in &mut pod_security {
        policy["spec"]["validationFailureAction"] = "Enforce".into();
    }
    let enforcing = start("pod-security.json", &pod_security);
    // Of what this Pod does wrong, only `hostPID` is against the standards.
    let answer = enforcing.ask("/validate", &Review::named("pod-denied").json);
    let message = answer["status"]["message"].as_str().unwrap_or_default();
    assert!(
        message.starts_with("[disallow-host-namespaces:") && message.lines().count() == 1,
        "{answer}"
    );
    compare(
        &format!(
            "a Pod, from Gatekeeper's library to {} Pod Security ClusterPolicies (at most 1)",
            pod_security.len()
        ),
        &Review::named("pod-allowed"),
        &Server::start(&["-p", &gatekeepers.write(folder.path(), 1)]),
        &enforcing,
    );

    // The library has many a policy in several languages, under one name.
    let mut all = policies_in(checkout);
    for (number, policy) in all.iter_mut().enumerate() {
        let name = policy["metadata"]["name"].as_str().unwrap();
        policy["metadata"]["name"] = format!("{}-{number}", &name[..name.len().min(55)]).into();
    }
    let engine = Engine::new(&Registry::new(portcullis_registry::providers()), &[], true).unwrap();
    let (count, mut for_named_kinds) = (all.len(), Vec::new());
    let object = json!({"apiVersion": "bench.example/v1", "kind": "Unnamed", "metadata": {"name": "one", "namespace": "shop"}});
    let unnamed = Resource::new(gvk_of(&object), "unnameds", Scope::Namespaced);
    all.retain(|policy| {
        let object =
            PolicyObject { gvk: gvk_of(policy), document: Arc::new(policy.clone().into()) };
        let edition = engine.library.try_out(vec![object], &engine.discovery);
        if let Some(refusal) = edition.not_in_force().next() {
            println!("left out: {}", refusal.trim_start_matches("the cluster's "));
            return false;
        }
        if !edition.rules.iter().any(|rule| rule.scope.includes(&unnamed)) {
            for_named_kinds.push(policy.clone());
        }
        true
    });
    let whole = start("all.json", &all);
    println!(
        "{} of {count} policies loaded: {:.0} MiB (under 80)",
        all.len(),
        Endpoint::of(&whole).memory()
    );

    let mut unmatched = review(&object);
    unmatched["request"]["resource"] =
        json!({"group": "bench.example", "version": "v1", "resource": "unnameds"});
    unmatched["request"]["userInfo"] =
        Review::named("pod-allowed").json["request"]["userInfo"].clone();
    let (unmatched, none) = (Review::admitted(unmatched), Server::start(&[]));
    let what = format!(
        "an object that none matches, from no policy to the {} that name their kinds (at most 1.2)",
        for_named_kinds.len()
    );
    compare(&what, &unmatched, &none, &start("named.json", &for_named_kinds));
    let what = format!(
        "the same object, with the {} for every kind too",
        all.len() - for_named_kinds.len()
    );
    compare(&what, &unmatched, &none, &whole);
}

fn gvk_of(object: &Json) -> Gvk {
    Gvk::parse(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap()).unwrap()
}

/// Hidden folders hold the tests.
fn policies_in(folder: &Path) -> Vec<Json> {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let entries =
        entries.filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let files = entries.map(|entry| entry.unwrap().into_path());
    let files = files.filter(|file| file.extension().is_some_and(|end| end == "yaml"));
    let all = files.flat_map(|file| documents(&std::fs::read_to_string(file).unwrap()));
    let has = |object: &Json, key: &str, part| {
        object[key].as_str().is_some_and(|text| text.contains::<&str>(part))
    };
    let policies = Vec::from_iter(
        all.filter(|one| has(one, "apiVersion", "kyverno.io/") && has(one, "kind", "Policy")),
    );
    assert!(!policies.is_empty(), "{} has no policies", folder.display());
    policies
}
