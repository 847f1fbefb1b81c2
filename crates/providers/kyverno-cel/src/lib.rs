//! Kyverno's policies in CEL.
//!
//! Internal to Portcullis: this crate has no stable API.
