//! Where decisions go.

use std::time::Duration;

use portcullis_admission::{Decision, Request, Stage};

/// Hears of every decision.
pub trait Recorder: Send + Sync {
    /// The answer waits for this call, so it only copies what it needs into a bounded queue. A shadow
    /// passes the decision that it held back.
    fn record(&self, stage: Stage, request: &Request<'_>, decision: &Decision, took: Duration);

    /// Hears from the API server who asks for a change to one of our own resources.
    fn record_author(&self, _: &Request<'_>) {}
}
