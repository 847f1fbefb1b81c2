//! The built binary, driven as its users drive it.
#![cfg(test)]

mod admission_policies;
mod api;
mod audit;
#[cfg(feature = "browser-tests")]
mod browser;
mod check;
mod cli;
#[cfg(feature = "cluster-tests")]
mod cluster;
mod explain;
mod faults;
mod field_names;
mod formats;
mod gatekeeper;
mod karmada_paths;
mod layers;
mod manual;
mod members;
mod monitoring;
mod native;
mod network;
mod patterns;
mod properties;
mod repositories;
mod serve;
mod suites;
mod support;
mod validation;
mod versions;

#[cfg(not(feature = "cluster-tests"))]
#[test]
#[ignore = "the tests against a real API server are left out; scripts/test runs them"]
fn cluster_tests() {
    panic!("these need the feature cluster-tests");
}

#[cfg(not(feature = "browser-tests"))]
#[test]
#[ignore = "the tests in a browser are left out; scripts/test runs them"]
fn browser_tests() {
    panic!("these need the feature browser-tests");
}
