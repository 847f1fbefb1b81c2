//! Numbers, times, versions, networks and encodings, as Go's libraries have them.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! The engines whose languages we accept are written in Go, and policies can see that. What more than
//! one of them takes from the same Go function is here. Messages and costs are each language's own.

pub mod encoding;
pub mod float;
pub mod layout;
pub mod net;
pub mod quote;
pub mod semver;
pub mod text;
pub mod time;
pub mod url;
