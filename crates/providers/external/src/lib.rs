//! The only code that reaches registries and other servers.
//!
//! Internal to Portcullis: this crate has no stable API.
