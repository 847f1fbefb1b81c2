//! The only code that reaches registries and other servers.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! It does nothing until a rule asks. Every call goes through `network`, which decides what may be dialled.

mod external_data;
mod http_call;
mod images;
mod network;
mod provider;
mod registry;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use provider::ExternalProvider;

/// For all the calls that one question takes, and the wait for their turn.
const TIME_LIMIT: Duration = Duration::from_secs(30);
