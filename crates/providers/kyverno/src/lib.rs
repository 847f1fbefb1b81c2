//! Kyverno among the providers.
//!
//! Internal to Portcullis: this crate has no stable API.

mod cluster;
mod conventions;
mod flags;
mod loader;
mod provider;
mod stand_in;
mod suite;

pub use cluster::preflight;
pub use loader::Kyverno;
pub use provider::KyvernoProvider;
pub use suite::Runner;
