//! The built binary, driven as its users drive it.
#![cfg(test)]

mod admission_policies;
mod api;
mod audit;
#[cfg(feature = "browser-tests")]
mod browser;
mod check;
#[cfg(feature = "cluster-tests")]
mod cluster;
mod explain;
mod formats;
mod gatekeeper;
mod native;
mod patterns;
mod serve;
mod suites;
mod support;
