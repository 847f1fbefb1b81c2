//! The Pod Security Standards.
//!
//! Internal to Portcullis: this crate has no stable API.
