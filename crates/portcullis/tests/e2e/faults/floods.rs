//! Many large, slow and half-sent requests at once.

use reqwest::Version;

use super::abuse::*;
use super::{VALIDATE, denial};
use crate::support::server::{Server, client_trusting};
use crate::support::*;

fn assert_judges_well(server: &Server) {
    let ask = |name| server.ask(VALIDATE, &review(&small_pod("shop", name)));
    assert_eq!(denial(&ask("good")), [""; 0]);
    assert_eq!(denial(&ask("bad")), ["[strict] it is bad"]);
}

#[test]
fn a_flood_stays_within_the_stated_memory_and_is_never_admitted() {
    let (server, _folder) = serving(&hog_policies());
    let before = server.process.peak_memory();
    // Taken as they come, these would need 4 GiB.
    let answers = std::thread::scope(|scope| {
        let flood = scope.spawn(|| flood(&server, 16));
        while !flood.is_finished() {
            assert_judges_well(&server);
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        flood.join().unwrap()
    });
    let admitted = answers.iter().filter(|answer| answer.contains("\"allowed\":true"));
    assert_eq!(admitted.collect::<Vec<_>>(), [""; 0]);
    assert!(answers.iter().any(|answer| answer.starts_with("HTTP/1.1 ")), "nothing was answered");

    // The figures of docs/limits.md.
    let slots = std::thread::available_parallelism().unwrap().get().div_ceil(2).min(4);
    let taken = server.process.peak_memory() - before;
    assert!(taken < 600 + 300 * slots, "{taken} MiB");

    let mut large = small_pod("shop", "bad");
    large["spec"]["padding"] = "x".repeat(5 << 20).into();
    assert_eq!(denial(&server.ask(VALIDATE, &review(&large))), ["[strict] it is bad"]);
}

#[test]
fn past_eight_connections_http2_gives_way_to_http1() {
    let server = Server::start(&[]);
    let url = format!("https://{}/validate", server.address);
    let connect = |_| {
        let client = client_trusting(&server.authority()).build().unwrap();
        let response = client.post(&url).json(&review(&small_pod("shop", "a"))).send().unwrap();
        assert_eq!(response.status(), 200);
        (response.version(), client)
    };
    let (versions, clients): (Vec<_>, Vec<_>) = (0..9).map(connect).unzip();
    assert_eq!(versions, [[Version::HTTP_2; 8].as_slice(), &[Version::HTTP_11]].concat());
    drop(clients);
    eventually("it is offered again", || connect(0).0 == Version::HTTP_2);
}
