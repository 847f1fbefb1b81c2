//! What reviews that wait for a dead registry do to the others.

use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::abuse::{Dialler, serving};
use crate::load::Endpoint;
use crate::support::{own, review};
use crate::workload::Review;
use crate::{median, quantile};

const WAITING: usize = 200;
const ROUNDS: usize = 3;
const CONNECTIONS: usize = 2;
/// It ends before the deadline of those that wait.
const ROUND: Duration = Duration::from_secs(5);
/// 500 reviews a second in all.
const BEAT: Duration = Duration::from_millis(4);

pub(crate) fn run() {
    // It takes connections, and never says a word.
    let registry = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = registry.local_addr().unwrap().to_string();
    let authorities = json!([{"identities": [{"issuer": "https://id.example", "subject": "a"}]}]);
    let parameters = json!({"registries": [host], "authorities": authorities});
    let (server, _folder) = serving(&[
        own("Policy", "signed", &json!({"template": "signed-images"})),
        own("Rule", "signed", &json!({"policy": "signed", "parameters": parameters})),
        own("Policy", "tags", &json!({"template": "image-tags"})),
        own("Rule", "tags", &json!({"policy": "tags"})),
    ]);
    let pod = |image: &str| {
        review(&json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"},
            "spec": {"containers": [{"name": "web", "image": image}]},
        }))
    };
    let quick = Review::admitted(pod("elsewhere.example/web:1"));
    let (endpoint, dialler) = (Endpoint::of(&server), &Dialler::to(&server));
    let measure = || endpoint.paced(&quick, CONNECTIONS, ROUND, BEAT).latencies;
    let (mut alone, mut beside) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        alone.extend(measure());
        let has_ended = &AtomicBool::new(false);
        std::thread::scope(|scope| {
            for number in 0..WAITING {
                let body = pod(&format!("{host}/web@sha256:{number:064x}")).to_string();
                let mut call = dialler.dial();
                call.begin(10, body.len());
                call.send(body);
                scope.spawn(move || {
                    let answer = call.answer();
                    has_ended.store(true, Ordering::Relaxed);
                    assert!(answer.contains("reached no verdict"), "{answer}");
                });
            }
            beside.extend(measure());
            assert!(!has_ended.load(Ordering::Relaxed), "one did not wait throughout");
        });
        // So that no call of this round ends in the next.
        std::thread::sleep(Duration::from_secs(23));
    }
    for (company, latencies) in
        [("alone".into(), alone), (format!("beside {WAITING} that wait"), beside)]
    {
        let (middle, tail) = (median(&latencies), quantile(&latencies, 0.99));
        println!("other reviews {company}: median {middle:.2} ms, p99 {tail:.2} ms");
    }
}
