//! What policies that never end do to other reviews, and what a flood does to memory.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::abuse::{Dialler, bait, flood, hog_policies, hogs, serving, small_pod};
use crate::load::{Endpoint, memory_of};
use crate::support::review;
use crate::workload::Review;
use crate::{median, quantile};

const CONNECTIONS: usize = 2;
const ROUND: Duration = Duration::from_secs(5);
/// 500 reviews a second in all.
const BEAT: Duration = Duration::from_millis(4);
const HOGS: usize = 64;
const FLOOD_OF_EACH_KIND: usize = 100;

pub(crate) fn run() {
    let (server, _folder) = serving(&hog_policies());
    let quick = Review::admitted(review(&small_pod("shop", "good")));
    let (endpoint, dialler) = (Endpoint::of(&server), Dialler::to(&server));
    let measure = |company: &str| {
        let latencies = endpoint.paced(&quick, CONNECTIONS, ROUND, BEAT).latencies;
        let (middle, tail) = (median(&latencies), quantile(&latencies, 0.99));
        println!("quick reviews {company}: median {middle:.2} ms, p99 {tail:.2} ms");
    };
    measure("alone");

    let is_over = &AtomicBool::new(false);
    let baits = hogs().map(|hog| bait(hog.name).to_string());
    std::thread::scope(|scope| {
        for body in baits.iter().cycle().take(HOGS) {
            let dialler = &dialler;
            scope.spawn(move || {
                while !is_over.load(Ordering::Relaxed) {
                    let mut call = dialler.dial();
                    call.begin(10, body.len());
                    call.send(body);
                    assert!(call.answer().contains("reached no verdict"));
                }
            });
        }
        // Until each has had its trial.
        std::thread::sleep(Duration::from_secs(1));
        let measured = scope.spawn(|| measure(&format!("beside {HOGS} that never end"))).join();
        is_over.store(true, Ordering::Relaxed);
        measured.unwrap();
    });

    let (server, _folder) = serving(&hog_policies());
    let memory = |key| memory_of(server.process.child.id(), key).unwrap();
    let idle = memory("VmRSS:");
    let answers = flood(&server, FLOOD_OF_EACH_KIND);
    assert!(!answers.iter().any(|answer| answer.contains("\"allowed\":true")));
    println!(
        "a flood of {} greedy, dense, large and half-sent requests: none admitted, \
         {idle:.0} MiB before, at most {:.0} MiB",
        answers.len(),
        memory("VmHWM:"),
    );
}
