//! Everything that talks to a cluster. It imports no provider.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! A [`Cluster`] gives each set of rules a [`ClusterView`], which answers their questions from watches and
//! live reads, and carries out their effects. [`StoredPolicies`] follows the policy resources. A
//! [`InstallationController`] keeps the installation itself in order: the election, the keyring and the webhook
//! configurations.

mod api;
mod backoff;
mod cached;
mod claims;
mod cluster;
mod cluster_view;
mod discovery;
mod election;
mod generation;
mod installation;
mod keyring;
mod leadership;
mod live;
pub mod names;
mod reading;
mod reconciler;
mod record;
mod registration;
mod rights;
mod shared_lists;
mod stored;
mod takeover;
mod version;
mod watch;
mod writing;

pub use api::{Anonymous, Api, ApiError, ConnectError, may_not_read, object_path};
pub use backoff::{Backoff, retry_after};
pub use cluster::Cluster;
pub use cluster_view::ClusterView;
pub use discovery::{ServedKind, ServedVersion};
pub use installation::{InstallationController, InstallationEvent};
pub use keyring::Keyring;
pub use record::Record;
pub use registration::{Address, Authority, Registration, configurations};
pub use rights::may_not;
pub use stored::{ClusterContents, StoredPolicies};
pub use takeover::give_back;
