//! CEL over admission requests.
//!
//! Internal to Portcullis: this crate has no stable API.
