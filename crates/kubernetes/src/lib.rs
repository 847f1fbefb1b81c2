//! Kubernetes' own admission policies.
//!
//! Internal to Portcullis: this crate has no stable API.
