//! Every server here is a mock on loopback.

mod calls;
mod mock;
mod registries;

use crate::network::Network;
use crate::provider::Flags;
use crate::registry::Credentials;
use mock::Mock;

/// It trusts the mocks' authority, and has `docker` as its credentials.
fn network(listed: &[&Mock], docker: &serde_json::Value) -> (Network, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, content: &str| {
        let path = folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        path
    };
    let flags = Flags {
        allowed_hosts: listed.iter().map(|mock| mock.host.clone()).collect(),
        registry_ca_file: Some(write("ca.crt", &mock::AUTHORITY.certificate)),
        ..Flags::default()
    };
    let files = vec![folder.path().join("missing"), write("config.json", &docker.to_string())];
    (Network::new(flags, Credentials { files, runs_helpers: false }), folder)
}

fn question(host: impl std::fmt::Display, is_named: bool, details: &serde_json::Value) -> String {
    format!("subject\n{}{host}\n{details}", if is_named { '+' } else { '-' })
}

#[track_caller]
fn assert_fails<T>(result: Result<T, String>, reason: &str) {
    let said = result.err().unwrap_or_else(|| panic!("no failure for {reason}"));
    assert!(said.contains(reason), "{said}");
}
