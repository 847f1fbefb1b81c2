//! What it adds to a denial that rejections are kept on disk.

use std::time::Duration;

use serde_json::json;

use crate::against::report;
use crate::load::Endpoint;
use crate::support::server::Server;
use crate::support::{own, stream, write};
use crate::workload::{Library, Review};

const TURNS: usize = 9;
/// Long enough for several writes, which come once a second.
const TURN: Duration = Duration::from_secs(3);
const CONNECTIONS: usize = 16;

/// Every review has another name, so none is a retry and each is written.
pub(crate) fn run(library: Option<&Library>) {
    let folder = tempfile::tempdir().unwrap();
    let source = json!({"cel": {"validations": [{"expression": "false", "message": "no"}]}});
    let policy = own("Policy", "no", &json!({"source": source, "match": {"kinds": ["Pod"]}}));
    let cheapest = stream(&[policy, own("Rule", "no", &json!({"policy": "no"}))]);
    // One message quotes the object's name, so only that of the request varies.
    let Review { mut json, violations, .. } = Review::named("pod-denied");
    json["request"]["name"] = "try".into();
    let mut pod = Review::admitted(json);
    pod.violations = violations;
    if let Some(library) = library {
        compare("the library", &library.write(folder.path(), 1), &pod);
    }
    pod.violations = vec!["[no] no".into()];
    compare("one trivial rule", &write(folder.path(), "no.yaml", cheapest), &pod);
}

fn compare(what: &str, policies: &str, pod: &Review) {
    let flags = [&["-p", policies][..], &["-p", policies, "--no-keep-rejections"]];
    let servers = flags.map(Server::start);
    let endpoints = servers.each_ref().map(Endpoint::of);
    // At full speed most rejections make room before they are written, so a lower rate is the harder case.
    for (rate, beat) in
        [("full speed", Duration::ZERO), ("500 a second", Duration::from_millis(32))]
    {
        let turn = |()| endpoints.each_ref().map(|it| it.paced(pod, CONNECTIONS, TURN, beat));
        let turns = [(); TURNS].map(turn);
        let cpu = turns.each_ref().map(|pair| pair.each_ref().map(|round| round.cpu));
        report(&format!("{what}, {rate}: CPU per denial"), "µs", &cpu);
        let latency = turns.map(|pair| pair.map(|round| crate::median(&round.latencies)));
        report(&format!("{what}, {rate}: median latency"), "ms", &latency);
    }
    assert!(servers[0].folder.path().join("rejections.db").metadata().unwrap().len() > 100_000);
}
