//! Numbers, durations, zones, networks and URL escapes, as Go's standard library has them.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! The engines whose languages we accept are written in Go, and policies can see that. What more than
//! one of them takes from the same Go function is here. Messages and costs are each language's own.

pub mod float;
pub mod net;
pub mod quote;
pub mod time;
pub mod url;
