//! Kyverno's ClusterPolicies and Policies, and the PolicyExceptions of `kyverno.io`.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! A `policy` is compiled once, with the autogen copies of its rules. At each load every `rule` is `bound` to
//! its exceptions, and becomes one rule of the core.

mod autogen;
mod bound;
mod conditions;
mod environment;
mod exception;
mod exception_index;
mod fault;
mod generate;
mod guard;
mod loader;
mod lowering;
mod matching;
mod mutate;
mod patch;
mod pattern;
mod policy;
mod reader;
mod rule;
mod scalars;
mod schema;
mod steps;
mod stored;
#[cfg(test)]
mod tests;
mod validate;
mod variables;
mod verify_images;

pub use autogen::{AUTOGEN_ANNOTATION, has_autogen};
pub use loader::Classic;
