//! The management API, its stores and access control.
//!
//! Internal to Portcullis: this crate has no stable API.
