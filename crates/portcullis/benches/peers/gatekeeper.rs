//! `serve` and its peers in turns, on the same reviews.

use std::path::Path;
use std::time::Duration;

use crate::cluster::manager::Manager;
use crate::load::{Endpoint, Round};
use crate::opa::Opa;
use crate::support::server::Server;
use crate::workload::{Library, Review};
use crate::{median, quantile};

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(3);
/// Its name, the connections, and the time from one review to the next on each.
const LOADS: [(&str, usize, Duration); 2] = [
    ("16 connections at full speed", 16, Duration::ZERO),
    ("one connection at 50 reviews a second", 1, Duration::from_millis(20)),
];

/// `gatekeeper` is the path of Gatekeeper's binary.
pub(crate) fn run(library: &Library, gatekeeper: Option<&Path>) {
    let folder = tempfile::tempdir().unwrap();
    let policies = library.write(folder.path(), 1);
    let as_shipped = Server::start(&["-p", &policies]);
    let rego_alone = Server::start(&["-p", &policies, "--gatekeeper-force-rego"]);
    let (ours, ours_in_rego) = (Endpoint::of(&as_shipped), Endpoint::of(&rego_alone));
    let opa = Opa::start(library);
    let manager = gatekeeper.map(|binary| Manager::start(binary, library));
    let gatekeeper = manager.as_ref().map(|manager| &manager.endpoint);
    let mut servers = vec![("OPA", &opa.endpoint)];
    servers.extend(gatekeeper.map(|endpoint| ("Gatekeeper", endpoint)));
    let peers = servers.len();
    servers.extend([("Portcullis", &ours), ("Portcullis, Rego only", &ours_in_rego)]);

    for review in Review::NAMES.map(Review::named) {
        for server in gatekeeper.into_iter().chain([&ours]) {
            review.verify(&server.connect().ask(review.as_recorded()));
        }
        // A template's Rego and its CEL word some violations differently.
        for (name, server) in &servers {
            let answer: serde_json::Value =
                serde_json::from_slice(&server.connect().ask(review.as_recorded())).unwrap();
            assert_eq!(
                answer["response"]["allowed"],
                review.violations.is_empty(),
                "{name}: {answer}"
            );
        }
    }
    println!("the four recorded reviews get Gatekeeper's answers, to the letter");

    let pod = Review::named("pod-allowed");
    for (load, connections, beat) in LOADS {
        let mut rounds = Vec::from_iter(servers.iter().map(|_| Vec::new()));
        for _ in 0..ROUNDS {
            for ((_, server), rounds) in servers.iter().zip(&mut rounds) {
                rounds.push(server.paced(&pod, connections, ROUND, beat));
            }
        }
        println!("{load}, medians of {ROUNDS} rounds of {ROUND:?}:");
        for (position, ((name, server), its_rounds)) in servers.iter().zip(&rounds).enumerate() {
            report(name, server, its_rounds);
            if position >= peers {
                for ((peer, _), peers_rounds) in servers[..peers].iter().zip(&rounds) {
                    compare(peer, peers_rounds, its_rounds);
                }
            }
        }
    }
}

fn report(name: &str, server: &Endpoint, rounds: &[Round]) {
    let of = |figure: fn(&Round) -> f64| median(&Vec::from_iter(rounds.iter().map(figure)));
    println!(
        "{name:22} CPU {:6.0} µs a review, {:5.0} a second, p99 {:6.1} ms, {:.0} MiB",
        of(|round| round.cpu),
        of(|round| round.per_second),
        of(|round| quantile(&round.latencies, 0.99)),
        server.memory(),
    );
}

fn compare(peer: &str, theirs: &[Round], ours: &[Round]) {
    let ratios = Vec::from_iter(theirs.iter().zip(ours).map(|(peer, us)| peer.cpu / us.cpu));
    let [least, usual, most] = [0.0, 0.5, 1.0].map(|share| quantile(&ratios, share));
    println!("{:22} {usual:.1} times less CPU than {peer} ({least:.1} to {most:.1})", "");
}
