//! What the providers and the flags come to. Every command gets its rules here.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! A [`Registry`] holds the providers and defines the flags. An [`Engine`] is the result of some flags.
//! In a server, [`Policies`] keeps a [`Snapshot`] of the rules in force, and a [`Backend`] stands for the cluster.
//! [`Fetching`] is the loop in which every front end decides.
//! This crate imports no provider.

mod backend;
mod engine;
mod fetching;
mod guards;
mod holders;
mod policies;
mod rbac;
mod registry;
mod snapshot;
mod sources;
mod team;

pub use backend::{Backend, FactSource};
pub use engine::{BuiltIn, Engine};
pub use fetching::{Fetched, Fetchers, Fetching, MAX_QUERIES, Next, Reader, Round};
pub use holders::{listable_holders, withhold_holder, withhold_holders};
pub use policies::{BrokenRule, Files, Policies, PoliciesConfig};
pub use rbac::Switch;
pub use registry::Registry;
pub use snapshot::{Snapshot, Status};
pub use sources::{Source, Sources};
pub use team::{TeamView, team_boundary};
