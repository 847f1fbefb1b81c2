//! The built binary, driven as its users drive it.
#![cfg(test)]

mod check;
#[cfg(feature = "cluster-tests")]
mod cluster;
mod explain;
mod formats;
mod patterns;
mod serve;
mod support;
