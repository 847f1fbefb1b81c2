//! The decision function: requests, rules, facts and failure policy. It does no I/O.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! A [`PolicySet`] holds [`Rule`]s. Its two stages, [`mutate`](PolicySet::mutate) and
//! [`validate`](PolicySet::validate), take a [`Request`] and an [`Environment`] and return a
//! [`Decision`]. Every front end calls these two functions and nothing else.
//!
//! The rules of users come from a [`Loader`].

mod access;
mod amount;
mod arc_vec;
mod assembly;
mod audit;
mod candidates;
mod compiled;
mod confinement;
mod context;
mod controller;
mod decision;
mod derived;
mod edition;
mod evidence;
mod exception;
mod exemptions;
mod facts;
mod finalizers;
mod findings;
mod generation;
mod index;
mod indexed;
mod inventory;
mod kinds_read;
pub mod labels;
mod language;
mod library;
mod loading;
mod logic;
mod matching;
mod mismatch;
mod namespace;
mod needs;
mod objects_of_kind;
mod old_violations;
mod own;
mod pinning;
mod pod_templates;
mod pods;
mod policy_objects;
mod policy_set;
mod quota;
mod rbac;
mod references;
mod request;
mod rule;
mod run;
mod secrets;
mod shared;
mod stages;
mod state;
mod submission;
mod takeover;
mod unique;
mod versions;
mod vital;
mod waivers;
mod webhook;
mod wording;
mod workloads;

pub use access::{Access, AccessQuery, User};
pub use amount::{Amount, Usage};
pub use arc_vec::ArcVec;
pub use audit::{Audit, LeftOut};
pub use compiled::Compiled;
pub use context::{Abort, Allowance, Context, Environment};
pub use controller::{Controller, Correction, Plan, Snapshot};
pub use decision::{Assumed, Decision, Effect, Mutation, Pointing, Reason, Violation, Work};
pub use derived::{Cause, Derived, Destination};
pub use edition::Edition;
pub use evidence::{Applied, Excepted};
pub use exception::{Exception, RuleKey, RuleName, needs_signature};
pub use exemptions::{
    Exemptions, INSTALLED_PREFIXES, INSTALLED_ROLES, PROBE_LABEL, RBAC_GROUP, is_never_sent,
};
pub use facts::{
    Answer, External, Fact, Facts, Listing, ObjectName, ObjectRef, Query, UnknownLabels,
};
pub use findings::{Finding, Findings};
pub use generation::{Generated, Generating, Generation, SERVER_METADATA};
pub use indexed::IndexedObjects;
pub use inventory::Inventory;
pub use labels::LabelSelector;
pub use language::{Language, Program, field_path};
pub use library::Library;
pub use loading::{Loaded, Loader, PolicyObject, Remarks, Standing};
pub use logic::{Derivation, Logic, LogicBuilder};
pub use matching::{Filter, Match, Reach, Subject, Target};
pub use mismatch::Mismatch;
pub use namespace::namespaces;
pub use needs::Needs;
pub use objects_of_kind::{NamedObject, ObjectsOfKind};
pub use own::{HISTORY_KINDS, Kind, OWN_GROUP, OWN_VERSION, as_installed, rules_reviews};
pub use pod_templates::{name_label, pod_metadata, pod_of_template};
pub use pods::workload;
pub use policy_objects::PolicyObjects;
pub use policy_set::PolicySet;
pub use quota::Limit;
pub use rbac::rbac_kinds;
pub use request::{Attributes, Operation, Purpose, Request, ReviewError};
pub use rule::{Action, FailurePolicy, Origin, Rule};
pub use secrets::SECRET_MESSAGE;
pub use state::{Obstacle, State};
pub use submission::Submissions;
pub use takeover::Takeover;
pub use unique::{Claim, KeyRef, UniqueKey};
pub use versions::{Conversion, Converted, OneVersion, PreferredVersions, convert_back, relabel};
pub use vital::{VITAL_CORE_RESOURCES, VITAL_GROUPS};
pub use webhook::{ProjectPath, Stage};
pub use workloads::{CustomWorkload, KNOWN_WORKLOADS, WorkloadController, Workloads};
