//! The decision function: requests, rules, facts and failure policy. It does no I/O.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! A [`PolicySet`] holds [`Rule`]s. Its two stages, [`mutate`](PolicySet::mutate) and
//! [`validate`](PolicySet::validate), take a [`Request`] and an [`Environment`] and return a
//! [`Decision`]. Every front end calls these two functions and nothing else.

mod context;
mod controller;
mod decision;
mod facts;
mod finalizers;
mod findings;
mod inventory;
mod policy_set;
mod provider;
mod request;
mod rule;
mod unique;

pub use context::{Abort, Context, Environment};
pub use controller::{Controller, Correction, Plan, Snapshot};
pub use decision::{Decision, Effect, Mutation, Pointing, Violation, Work};
pub use facts::{Fact, Facts, Fetched, Layered, Listing, ObjectName, ObjectRef, Query};
pub use findings::Findings;
pub use inventory::Inventory;
pub use policy_set::PolicySet;
pub use provider::{ProjectPath, Provider, Stage};
pub use request::{Operation, Request, ReviewError};
pub use rule::{Action, FailurePolicy, Logic, Match, Mismatch, Rule};
pub use unique::{Claim, KeyRef, UniqueKey};
