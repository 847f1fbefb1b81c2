//! The management API, its stores and access control. It imports no provider.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! The [`Service`] has every operation, and no HTTP. [`Service::authenticate`] turns a token into a
//! [`Caller`], and each operation holds that caller to their RBAC. Objects are kept in a [`Store`],
//! and decisions in each replica's journal. The [`Site`]
//! puts the routes on a listener, and has a place for the console. The binary supplies a
//! [`Knowledge`].

mod access;
mod answer;
mod error;
mod knowledge;
mod parameters;
mod service;
mod store;
mod submitted;
mod web;

use access::Right;
pub use access::{Caller, Gate};
pub use answer::Answer;
pub use error::{Code, Detail, Error, LineColumn, Result};
pub use knowledge::{Foreign, Knowledge, Provider};
pub use parameters::Parameters;
pub use portcullis_admission::Kind;
pub use portcullis_audit::{Compliance, Grant, Item, Row, Standing, Totals};
pub use portcullis_audit::{Counts, Finding, Found, Owner, RuleCount, Run, Search, Unread};
pub use portcullis_offline::Verb;
pub use portcullis_schema::GroupKind;
pub use service::{Adoption, STANDARDS, Standard};
pub use service::{
    Affected, AuditState, Cascade, Change, Checked, Collection, Count, Deletion, Drafted, Entry,
    EvaluateRequest, Evaluation, Example, ExceptionDraft, Feed, FeedItem, Filter, Findings, Impact,
    Merged, Origin, Overview, Page, Paging, Period, Preview, Proposal, STATES, Selection, Service,
    ServiceConfig,
};
pub use service::{RequestReview, Violators, WorkloadDraft, WorkloadDrafts, end_after};
pub use store::{ClusterStore, LocalStore, OpenError, RejectionFile, Store};
pub use submitted::{MAX_BODY_BYTES, RepeatedKeys, Submitted};
pub use web::{Body, Site, event_stream, read_body};
