//! This build and another in turns, to show what a change costs.

use std::path::Path;
use std::time::Duration;

use crate::load::Endpoint;
use crate::offline::{FINDING, measure, write_manifests};
use crate::support::server::Server;
use crate::support::{command, portcullis};
use crate::workload::{Library, Review};
use crate::{median, quantile};

/// Many short turns, so that the load on the host is the same for both.
const TURNS: usize = 41;
const TURN: Duration = Duration::from_millis(500);
const CHECKS: usize = 5;

/// Each pair is of this build and the other.
pub(crate) fn report(what: &str, unit: &str, pairs: &[[f64; 2]]) {
    let [ours, theirs] =
        [0, 1].map(|side| median(&Vec::from_iter(pairs.iter().map(|pair| pair[side]))));
    let ratios = Vec::from_iter(pairs.iter().map(|[ours, theirs]| ours / theirs));
    let [low, middle, high] = [0.25, 0.5, 0.75].map(|share| quantile(&ratios, share));
    println!(
        "{what}: {ours:.2} {unit} against {theirs:.2}, {middle:.3} times (quartiles {low:.3} and {high:.3})"
    );
}

pub(crate) fn run(library: &Library, other: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let (folder, programs) = (folder.path(), || [portcullis(), command(other.to_str().unwrap())]);
    let policies = library.write(folder, 1);

    let servers = programs().map(|program| Server::launch_as(program, &["-p", &policies]));
    servers.iter().for_each(Server::wait_until_ready);
    let (endpoints, pod) = (servers.each_ref().map(Endpoint::of), Review::named("pod-allowed"));
    let turn = |()| endpoints.each_ref().map(|endpoint| endpoint.load(&pod, 16, TURN).cpu);
    report("CPU per review", "µs", &[(); TURNS].map(turn));
    drop(servers);

    let manifests = folder.join("manifests");
    write_manifests(&manifests, 10_000);
    let check = |mut program: std::process::Command| {
        let (seconds, _, findings) =
            measure(program.args(["check", "-p", &policies]).arg(&manifests), folder, FINDING);
        assert_eq!(findings, 10);
        seconds
    };
    report("check on 10,000 manifests", "s", &[(); CHECKS].map(|()| programs().map(check)));
}
