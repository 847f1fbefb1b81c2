//! The Common Expression Language, as Kubernetes offers it to admission policies.
//!
//! Internal to Portcullis: this crate has no stable API.
