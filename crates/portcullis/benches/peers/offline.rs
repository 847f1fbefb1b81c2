//! `check` and conftest on the same manifests.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value as Json;

use crate::load::memory_of;
use crate::opa::write_policies;
use crate::support::{command, portcullis, write};
use crate::workload::{Library, Review};

pub(crate) const FINDING: &str = "uses an image without a digest";
const ROUNDS: usize = 3;
const DENY: &str = r#"package main

deny[line] {
    request := {"kind": {"kind": input.kind}, "namespace": input.metadata.namespace, "object": input,
        "name": input.metadata.name, "operation": "CREATE", "userInfo": {"username": "portcullis"}}
    data.gate.violations[line] with input as request
}
"#;

/// Writes YAML files of a hundred manifests: of every ten, four Pods, three Deployments and three
/// ConfigMaps. One Pod in a thousand manifests is bad.
pub(crate) fn write_manifests(folder: &Path, count: u64) {
    let [pod, bad_pod, deployment, config_map] = Review::NAMES.map(Review::named);
    let manifest = |n: u64| {
        let review = match n % 10 {
            _ if n.is_multiple_of(1000) => &bad_pod,
            0..4 => &pod,
            4..7 => &deployment,
            _ => &config_map,
        };
        let mut object = review.varied(n).parse::<Json>().unwrap()["request"]["object"].take();
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.retain(|key, _| {
            ["name", "namespace", "labels", "annotations"].contains(&key.as_str())
        });
        object.as_object_mut().unwrap().remove("status");
        format!("---\n{}", serde_saphyr::to_string(&object).unwrap())
    };
    for file in 0..count / 100 {
        let text: String = (file * 100..(file + 1) * 100).map(manifest).collect();
        write(folder, &format!("{file:04}.yaml"), text);
    }
}

/// Seconds, the most memory in MiB, and how often the output has these words.
pub(crate) fn measure(command: &mut Command, folder: &Path, words: &str) -> (f64, f64, usize) {
    let log = folder.join("output");
    let started = Instant::now();
    command.stdout(std::fs::File::create(&log).unwrap()).stderr(Stdio::null());
    let (mut child, mut memory) = (command.spawn().unwrap(), 0.0);
    while child.try_wait().unwrap().is_none() {
        memory = memory_of(child.id(), "VmHWM:").unwrap_or(memory);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(child.wait().unwrap().code(), Some(1), "{command:?}");
    let seconds = started.elapsed().as_secs_f64();
    (seconds, memory, std::fs::read_to_string(log).unwrap().matches(words).count())
}

pub(crate) fn run(library: &Library) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let policies = library.write(folder, 1);
    let counts = [10_000, 100_000];
    counts.into_iter().for_each(|count| write_manifests(&folder.join(count.to_string()), count));
    // Or the kernel writes them out beside the runs.
    assert!(Command::new("sync").status().unwrap().success());
    let check = |count: u64| {
        let mut check = portcullis();
        check.args(["check", "-p", &policies]).arg(folder.join(count.to_string()));
        let figures = measure(&mut check, folder, FINDING);
        assert_eq!(figures.2 as u64, count / 1000);
        figures
    };
    let rounds = [(); ROUNDS].map(|()| counts.map(check));
    let [small, large] = [0, 1].map(|size| {
        let mut runs = rounds.map(|round| round[size]);
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        runs[ROUNDS / 2]
    });
    write_policies(library, &folder.join("rego"));
    write(folder, "rego/main.rego", DENY);
    let flags = "test 10000 --policy rego --data rego/data.json --rego-version v0 --no-color";
    let peer =
        measure(command("conftest").current_dir(folder).args(flags.split(' ')), folder, FINDING);
    assert_eq!(peer.2, small.2);
    println!("10,000 manifests: conftest {:.1} s in {:.0} MiB", peer.0, peer.1);
    println!(
        "10,000 manifests: check {:.2} s in {:.0} MiB, {:.1} times faster",
        small.0,
        small.1,
        peer.0 / small.0
    );
    println!(
        "100,000 manifests: check {:.1} s in {:.0} MiB, {:.1} times as long",
        large.0,
        large.1,
        large.0 / small.0
    );
}
