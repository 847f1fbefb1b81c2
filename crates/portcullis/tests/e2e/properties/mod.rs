//! What must hold of every request, tried on generated ones with a fixed seed.

mod agreement;
mod mutation;
mod objects;
mod stand_in;
mod webhook;

use serde_json::Value as Json;

use crate::support::case::items;
use crate::support::{check, stream};

const CASES: usize = 400;

/// What `check` says of each review or manifest, under the server's policies.
fn checked(inputs: &[Json], flags: &[&str]) -> Vec<Json> {
    let report = check(stream(inputs), &[&[webhook::POLICIES, "-o", "json"], flags].concat());
    let results = items(&report.json()["results"]).to_vec();
    assert_eq!(results.len(), inputs.len(), "{}", report.stderr);
    results
}
