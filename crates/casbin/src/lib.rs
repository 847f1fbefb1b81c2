//! Casbin models as admission rules.
//!
//! Internal to Portcullis: this crate has no stable API.
