//! Holds the workspace to its layers, which are the folders under `crates`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use portcullis_admission::OWN_GROUP;
use portcullis_engine::{Engine, Registry};
use portcullis_schema::{Discovery, Gvk};
use serde_json::Value as Json;

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");
/// From the bottom up. A crate may depend on its own layer and on those before it.
const LAYERS: [&str; 9] =
    ["base", "languages", "core", "shared", "providers", "engine", "io", "testing", "portcullis"];

fn packages() -> Vec<Json> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(PACKAGE).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Json = serde_json::from_slice(&output.stdout).unwrap();
    metadata["packages"].as_array().unwrap().clone()
}

fn short_name(package: &Json) -> &str {
    package["name"].as_str().unwrap().trim_start_matches("portcullis-")
}

fn layer_of(package: &Json) -> &str {
    let manifest = Path::new(package["manifest_path"].as_str().unwrap());
    let within = manifest.strip_prefix(Path::new(PACKAGE).parent().unwrap()).unwrap();
    within.iter().next().unwrap().to_str().unwrap()
}

#[test]
fn dependencies_point_down_and_keep_providers_apart() {
    let packages = packages();
    let layers: BTreeMap<_, _> =
        packages.iter().map(|each| (short_name(each), layer_of(each))).collect();
    assert_eq!(BTreeSet::from_iter(layers.values().copied()), BTreeSet::from(LAYERS));
    let height = |layer| LAYERS.iter().position(|known| *known == layer);

    let mut faults = Vec::new();
    for package in &packages {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        for dependency in dependencies.filter(|dependency| dependency["path"].is_string()) {
            let (from, to) = (short_name(package), short_name(dependency));
            let fault = match (layers[from], layers[to]) {
                (_, "testing") if dependency["kind"] == "dev" => continue,
                (_, "testing") => "which is only for tests",
                (above, below) if height(above) < height(below) => "which is above it",
                ("providers", "providers") if from == "registry" => continue,
                // A large provider is several crates, which begin with its name.
                ("providers", "providers") if from.split('-').next() == to.split('-').next() => {
                    continue;
                }
                ("engine" | "io" | "providers", "providers") => "which is a provider",
                _ => continue,
            };
            faults.push(format!("{from} depends on {to}, {fault}"));
        }
    }
    assert_eq!(faults, [""; 0]);
}

/// Our own kinds, and those that every API server has, are the product's subject. So is Gatekeeper to
/// the commands for leaving it.
#[test]
fn only_a_provider_names_its_kinds() {
    let registry = Registry::new(portcullis_registry::providers());
    let engine = Engine::new(&registry, &[], true).unwrap();
    let built_in = Discovery::kubernetes();
    let mut names = BTreeSet::new();
    for resource in engine.discovery.resources() {
        let Gvk { group, kind, .. } = &resource.gvk;
        if group != OWN_GROUP && built_in.find(&resource.gvk).is_none() {
            names.insert(group.clone());
            // A kind such as Config or Cluster is also an ordinary word.
            names.extend((kind.matches(char::is_uppercase).count() > 1).then(|| kind.clone()));
        }
    }
    assert!(names.contains("ConstraintTemplate") && names.contains("policy.karmada.io"));

    let mut folders = Vec::new();
    for package in
        packages().iter().filter(|each| !["providers", "testing"].contains(&layer_of(each)))
    {
        folders.push(Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src"));
    }
    let mut faults = Vec::new();
    while let Some(path) = folders.pop() {
        if path.is_dir() && !path.ends_with("portcullis/src/gatekeeper") {
            folders.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|end| end == "rs") && !path.ends_with("tests.rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let named = names.iter().filter(|name| code.contains(*name));
            faults.extend(named.map(|name| format!("{} names {name}", path.display())));
        }
    }
    assert_eq!(faults, [""; 0]);
}
