//! Judges the objects that a cluster holds already. It imports no provider.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! A [`Store`] is a cluster, or files that stand in for one. A [`Survey`] lists the kinds that the
//! rules of an [`Audit`](portcullis_admission::Audit) match, a [`Page`] at a time, and [`Known`] holds
//! the kinds that they read. A [`Collector`] turns verdicts into [`Results`] of bounded size.
//! A [`Tally`] turns them into a report for an auditor.
//! In a server, the [`Auditor`] does all that again and again.

mod api_server_rules;
mod auditor;
mod compliance;
mod drafts;
mod known;
mod latest;
mod owner;
mod pager;
mod reports;
mod results;
mod search;
mod served;
mod status;
mod store;
mod survey;
#[cfg(test)]
mod tests;

pub use api_server_rules::ApiServerRules;
pub use auditor::{AFTER_FAILURE, Auditor};
pub use compliance::{Compliance, Grant, Item, Row, Standing, Tally, Totals, Workload};
pub use drafts::Touched;
pub use known::Known;
pub use latest::{LatestAudit, Run};
pub use owner::Owner;
pub use reports::{REPORT_NAME, report_kinds};
pub use results::{Collector, Counts, Finding, Results, distinct};
pub use search::{Area, Found, RuleCount, Search, Sight};
pub use served::Served;
pub use store::{Store, Unread};
pub use survey::{Page, Survey};
