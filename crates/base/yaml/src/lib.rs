//! YAML inside strings, as `sigs.k8s.io/yaml` reads and writes it for OPA and for Karmada.
//!
//! Internal to Portcullis: this crate has no stable API.

mod read;
mod scalar;
mod write;

use portcullis_value::Exhausted;

pub use read::{Yaml, read};
pub use write::{Node, write};

/// Why there is no result.
#[derive(Debug)]
pub enum Error {
    /// Go refuses it too, for this cause.
    Invalid(String),
    /// Go may have an answer for this, and we have none.
    Unsupported(&'static str),
    Exhausted(Exhausted),
}

impl From<Exhausted> for Error {
    fn from(exhausted: Exhausted) -> Self {
        Self::Exhausted(exhausted)
    }
}
