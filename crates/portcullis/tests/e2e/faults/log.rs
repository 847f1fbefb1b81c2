//! A log that nobody reads.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value as Json;

use crate::support::server::{Process, Server, client_trusting};
use crate::support::*;

#[test]
fn the_signal_to_stop_ends_the_process_all_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = portcullis();
    command.args(["serve", "--listen=127.0.0.1:0", "--console-listen=127.0.0.1:0", "--data-dir"]);
    let child = command.arg(folder.path()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    let mut process = Process::adopt(child.unwrap());
    let mut log = BufReader::new(process.child.stderr.take().unwrap()).lines();
    let [address, console] = ["webhook", "console"].map(|role| {
        let mut events = log.by_ref().map(|line| line.unwrap().parse::<Json>().unwrap());
        events.find(|event| event["role"] == role).unwrap()["address"].as_str().unwrap().to_owned()
    });
    let mut server = Server { process, address, console, folder };
    server.wait_until_ready();

    let client = client_trusting(&server.authority()).timeout(Duration::from_secs(5));
    let logged = server.post_with(client, "/nowhere");
    let is_stuck = |_| logged.try_clone().unwrap().send().is_err_and(|error| error.is_timeout());
    assert!((0..20_000).any(is_stuck));

    server.signal_stop();
    eventually("it ends", || server.process.child.try_wait().unwrap().is_some());
    assert_eq!(server.process.child.wait().unwrap().code(), Some(2));
}
