//! Kyverno among the providers.
//!
//! Internal to Portcullis: this crate has no stable API.
