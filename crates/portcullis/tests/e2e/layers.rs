//! Holds the workspace to the table of crates in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use serde_json::Value as Json;

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

/// The row and the layer of each crate, by its name without the prefix.
fn documented(page: &str) -> BTreeMap<&str, (usize, &str)> {
    let table = page.lines().skip_while(|line| !line.starts_with("| Layer |")).skip(2);
    let mut crates = BTreeMap::new();
    for (row, line) in table.take_while(|line| line.starts_with('|')).enumerate() {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        crates.extend(cells[2].split(", ").map(|name| (name.trim_matches('`'), (row, cells[1]))));
    }
    crates
}

fn short_name(package: &Json) -> &str {
    package["name"].as_str().unwrap().trim_start_matches("portcullis-")
}

#[test]
fn dependencies_point_down_and_keep_providers_apart() {
    let page =
        std::fs::read_to_string(Path::new(PACKAGE).join("../../docs/architecture.md")).unwrap();
    let crates = documented(&page);
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(PACKAGE).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Json = serde_json::from_slice(&output.stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    assert_eq!(
        BTreeSet::from_iter(packages.iter().map(short_name)),
        crates.keys().copied().collect()
    );
    for layer in ["I/O", "Providers", "Tests"] {
        assert!(crates.values().any(|(_, own)| *own == layer), "the table has no layer {layer}");
    }

    let mut faults = Vec::new();
    for package in packages {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        for dependency in dependencies.filter(|dependency| dependency["path"].is_string()) {
            let (from, to) = (short_name(package), short_name(dependency));
            let fault = match (crates[from], crates[to]) {
                ((above, _), (below, _)) if above >= below => "which is not below it",
                ((_, "I/O" | "Providers"), (_, "Providers")) => "which is a provider",
                (_, (_, "Tests")) if dependency["kind"] != "dev" => "which is only for tests",
                _ => continue,
            };
            faults.push(format!("{from} depends on {to}, {fault}"));
        }
    }
    assert_eq!(faults, [""; 0]);
}
