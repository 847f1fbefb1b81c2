//! The binary under bad input, bad policies and bad luck. Nothing here asserts how long it takes.

mod abuse;
mod bombs;
#[cfg(target_os = "linux")]
mod disk;
#[cfg(target_os = "linux")]
mod floods;
mod hogs;
#[cfg(unix)]
mod log;
mod names;
mod padding;
#[cfg(unix)]
mod swaps;

use serde_json::Value as Json;

use crate::api::client::Api;
use crate::support::server::Server;

/// The longest deadline, so that a busy machine changes no verdict.
const VALIDATE: &str = "/validate?timeout=30s";

fn api_of(server: &Server) -> Api {
    Api::new(server, std::fs::read_to_string(server.folder.path().join("token")).unwrap().trim())
}

/// The lines of a denial, sorted. An admission has none.
#[track_caller]
fn denial(response: &Json) -> Vec<&str> {
    let message = response["status"]["message"].as_str().unwrap_or("");
    assert_eq!(response["allowed"], message.is_empty(), "{response}");
    let mut lines: Vec<_> = message.lines().collect();
    lines.sort_unstable();
    lines
}
