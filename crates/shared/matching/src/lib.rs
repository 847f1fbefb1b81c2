//! What providers share about matching and editing objects.
//!
//! Internal to Portcullis: this crate has no stable API.

pub mod constraints;
pub mod conversion;
pub mod glob;
pub mod json_patch;
pub mod namespaces;
pub mod pods;
