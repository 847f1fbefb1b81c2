//! Gatekeeper's templates, constraints and mutators.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! [`Gatekeeper`] is the loader. Each constraint becomes a rule whose policy is its template's kind.
//! The mutators become one rule, since they run together. [`suite`] runs gator's test suites, and
//! [`RegoLanguage`] lends the calling convention of templates to our own policies.

mod actions;
mod audit_status;
mod config;
mod constraint;
mod controller;
mod conventions;
mod crds;
mod criteria;
mod engine;
mod expansion;
mod external_data;
mod flags;
mod inventory;
mod kinds;
mod label;
mod language;
mod loader;
mod mutation;
mod provider;
mod review;
mod schemas;
mod settings;
pub mod suite;
mod targets;
mod template;
mod within;

pub use audit_status::{MAX_MESSAGE_BYTES, is_audited_by_gatekeeper};
pub use crds::{crds, is_ours};
pub use kinds::CONSTRAINT_GROUP;
pub use label::IGNORE_LABEL;
pub use language::RegoLanguage;
pub use loader::Gatekeeper;
pub use portcullis_matching::glob::Glob;
pub use provider::GatekeeperProvider;
pub use settings::Settings;
pub use targets::is_judged_subresource;
