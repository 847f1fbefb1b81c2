//! What rules may ask of a server outside the cluster.
//!
//! Internal to Portcullis: this crate has no stable API.
