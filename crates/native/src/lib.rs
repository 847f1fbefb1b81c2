//! Portcullis's own policy resources.
//!
//! Internal to Portcullis: this crate has no stable API.
