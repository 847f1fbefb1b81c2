//! What the server needs from the world around it.

use std::sync::Arc;

use portcullis_admission::{Effect, Facts, Fetched, Query, Violation};

/// A cluster, or files that stand in for one.
#[async_trait::async_trait]
pub trait Backend: Send + Sync {
    /// What is known without asking. Unless a claim will confirm it, a key may be called free only
    /// if that is certain.
    fn facts(&self, will_claim: bool) -> Arc<dyn Facts>;

    /// Reads what is unknown. Each query ends up among the answers or the failures.
    async fn fetch(&self, queries: Vec<Query>, fetched: &mut Fetched);

    /// Carries out effects, and reports those that failed.
    async fn carry_out(&self, effects: &[Effect]) -> Vec<Violation>;

    /// What is not as it should be, a line each, for the readiness page.
    fn troubles(&self) -> Vec<String>;

    /// What controllers have found and cannot mend.
    fn reports(&self) -> Vec<String> {
        Vec::new()
    }
}
