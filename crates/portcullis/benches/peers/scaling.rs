//! How the cost of a review grows with the rules and with the cluster, and how long a start takes.

use std::time::{Duration, Instant};

use crate::load::Endpoint;
use crate::median;
use crate::opa::Opa;
use crate::support::server::Server;
use crate::support::{customization, review, stream, write};
use crate::workload::{Library, Review};

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(2);

pub(crate) fn compare(what: &str, review: &Review, small: &Server, large: &Server) {
    let cpu = |server| Endpoint::of(server).load(review, 4, ROUND).cpu;
    let (small, large): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (cpu(small), cpu(large))).unzip();
    let ratios: Vec<_> = large.iter().zip(&small).map(|(large, small)| large / small).collect();
    println!(
        "{what}: {:.0} to {:.0} µs, {:.2} times",
        median(&small),
        median(&large),
        median(&ratios)
    );
}

pub(crate) fn run(library: &Library) {
    let folder = tempfile::tempdir().unwrap();
    let files = [1, 10, 100].map(|copies| library.write(folder.path(), copies));
    let [once, tenfold, hundredfold] = files.each_ref().map(|file| Server::start(&["-p", file]));
    let unmatched = Review::named("configmap-unmatched");
    compare("an unmatched object, 49 to 4,900 constraints", &unmatched, &once, &hundredfold);
    compare(
        "a matched object, 49 to 490 constraints",
        &Review::named("pod-allowed"),
        &once,
        &tenfold,
    );

    let [few, many] = [27, 10_000].map(|count| {
        let stored = |n| customization(&format!("c{n}"), &format!("Kind{n}"), &["retention"]);
        let stored: Vec<_> = (0..count).map(stored).collect();
        Server::start(&[
            "--inventory",
            &write(folder.path(), &format!("{count}.json"), stream(&stored)),
        ])
    });
    let new = Review::admitted(review(&customization("new", "Till", &["retention"])));
    compare("a customization, 27 to 10,000 stored", &new, &few, &many);

    let ours = || {
        let started = Instant::now();
        let _server = Server::start(&["-p", &files[1]]);
        started.elapsed().as_secs_f64() * 1e3
    };
    let theirs = || Opa::start(library).start_up.as_secs_f64() * 1e3;
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (ours(), theirs())).unzip();
    println!(
        "start to ready: {:.0} ms with 490 constraints; OPA {:.0} ms with 49",
        median(&ours),
        median(&theirs)
    );
}
