//! Kyverno's ClusterPolicies and Policies.
//!
//! Internal to Portcullis: this crate has no stable API.
