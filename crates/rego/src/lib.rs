//! Rego, v0 and v1.
//!
//! Internal to Portcullis: this crate has no stable API.
