//! The webhook's endpoints, limits and metrics.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! The [`Webhook`] judges each review under one snapshot of the policies. The [`Probes`] say whether it can.

mod body;
mod conversion;
mod decide;
mod in_place;
mod lane;
mod memory;
mod metrics;
mod places;
mod probes;
mod recorder;
mod refusal;
mod reply;
mod review;
mod review_log;
mod routes;
#[cfg(test)]
mod tests;
mod webhook;

pub use metrics::{AuditFigures, Metrics};
pub use probes::Probes;
pub use recorder::Recorder;
pub use routes::Callers;
pub use webhook::{Webhook, WebhookConfig};
