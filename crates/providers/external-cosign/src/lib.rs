//! Verifying cosign's signatures and attestations.
//!
//! Internal to Portcullis: this crate has no stable API.
