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
mod formats;
mod gatekeeper;
mod manual;
mod monitoring;
mod native;
mod patterns;
mod serve;
mod suites;
mod support;
