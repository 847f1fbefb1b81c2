//! What a caller's rules know before anything is read for them.

use std::sync::Arc;

use portcullis_admission::{Answer, Fact, Facts, Query};
use portcullis_schema::Discovery;

/// Discovery is open to all. Every other fact needs the caller's RBAC.
pub(super) struct OnlyDiscovery(pub(super) Arc<Discovery>);

impl Facts for OnlyDiscovery {
    fn ask(&self, query: &Query) -> Fact<Answer> {
        match query {
            Query::Resource(gvk) => self.0.find(gvk).cloned().map(Answer::Resource).into(),
            _ => Fact::Unknown,
        }
    }

    fn discovery(&self) -> Option<&Discovery> {
        Some(&self.0)
    }
}
