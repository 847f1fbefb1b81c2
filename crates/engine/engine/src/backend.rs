//! What the server needs from the world around it.

use std::sync::Arc;

use portcullis_admission::{
    Controller, Conversion, Effect, Facts, Inventory, ObjectRef, Obstacle, PolicySet, Request,
    Rule, Stage, User, Violation,
};
use portcullis_schema::Resource;

use crate::{Reader, Snapshot};

/// A cluster, or files that stand in for one.
pub trait Backend: Send + Sync {
    /// Gets ready for a new set of rules. `files` holds the objects that were given as files,
    /// and `given` names the policy objects that came with them.
    fn fact_source(
        &self,
        policies: &Arc<PolicySet>,
        files: &Inventory,
        given: Vec<ObjectRef>,
    ) -> Arc<dyn FactSource>;

    /// Runs these controllers, in place of any others.
    fn control(&self, controllers: Vec<Arc<dyn Controller>>);

    /// Carries out the generating rules of a snapshot, in place of any others. A shadow never calls it.
    fn generate(&self, _: &Snapshot) {}

    /// What keeps a rule from being enforced there.
    fn obstacles(&self, rule: &Rule) -> Vec<Obstacle>;

    /// What a rule's right to read a kind rests on: whose right it is, and what to say if it is lacking.
    fn reader(&self, _: &Resource) -> Option<(User, String)> {
        None
    }

    /// Who converts a request that has come through the backend's own registration.
    fn conversion(&self, _: Stage, _: &Request<'_>, _: &PolicySet) -> Conversion {
        Conversion::Offline
    }

    /// The flags that chose the rules, for a team's `check` and `audit`.
    fn settings(&self) -> Vec<String> {
        Vec::new()
    }

    /// What is not as it should be, a line each, for the readiness page.
    fn troubles(&self) -> Vec<String> {
        Vec::new()
    }

    /// What controllers have found and cannot fix.
    fn reports(&self) -> Vec<String> {
        Vec::new()
    }
}

/// The backend as one set of rules sees it.
#[async_trait::async_trait]
pub trait FactSource: Reader {
    /// What is known without asking.
    fn facts(&self) -> Arc<dyn Facts>;

    /// Carries out effects, and reports those that failed.
    async fn carry_out(&self, effects: &[Effect]) -> Vec<Violation>;
}
