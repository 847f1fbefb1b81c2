//! Kyverno's policies in CEL: the kinds of `policies.kyverno.io`, and the libraries that they may use.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! Each kind is a `Body` of a `Policy`. A policy with its autogen copies, its exceptions and its look-ups is
//! `Bound`, and becomes one core rule.

mod autogen;
mod bound;
mod compiling;
mod evaluation;
mod exceptions;
mod generating;
mod images;
mod library;
mod loader;
mod mutating;
mod policy;
mod schemas;
mod targets;
mod template;
mod validating;

pub use loader::Cel;
pub use policy::is_enabled;
pub use targets::is_own_target;

#[cfg(test)]
mod tests;
