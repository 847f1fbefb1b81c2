//! Resident memory over a million reviews.

use std::time::Duration;

use crate::load::Endpoint;
use crate::support::server::Server;
use crate::workload::{Library, Review};

const CONNECTIONS: usize = 16;
const ROUND: Duration = Duration::from_secs(2);
const REVIEWS: usize = 1_000_000;
const READINGS: usize = 10;

pub(crate) fn run(library: &Library) {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(&["-p", &library.write(folder.path(), 1)]);
    let (endpoint, pod) = (Endpoint::of(&server), Review::named("pod-allowed"));
    println!("idle: {:.1} MiB", endpoint.memory());
    let mut sent = 0;
    for reading in 1..=READINGS {
        while sent < reading * REVIEWS / READINGS {
            sent += endpoint.load(&pod, CONNECTIONS, ROUND).latencies.len();
        }
        println!("after {sent:7} reviews: {:.1} MiB", endpoint.memory());
    }
}
