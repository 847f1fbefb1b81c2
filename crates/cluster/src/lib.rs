//! Everything that talks to a cluster. It imports no provider.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! A [`Cluster`] answers rules' questions from watches and live reads, and carries out their
//! effects. A [`Steward`] keeps the installation itself in order: the election, the keyring and the
//! webhook configurations.

mod api;
mod cache;
mod claims;
mod cluster;
mod election;
mod keyring;
mod live;
pub mod names;
mod reconciler;
mod record;
mod registration;
mod steward;

pub use api::{Api, ApiError, ConnectError, object_path};
pub use cluster::Cluster;
pub use keyring::Keyring;
pub use registration::{Address, Authority, Registration, configurations};
pub use steward::{Steward, StewardEvent};
