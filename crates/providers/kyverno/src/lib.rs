//! Kyverno among the providers.
//!
//! Internal to Portcullis: this crate has no stable API.

mod conventions;
mod flags;
mod loader;
mod provider;
mod suite;

pub use loader::Kyverno;
pub use provider::KyvernoProvider;
pub use suite::Runner;
