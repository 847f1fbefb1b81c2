//! Serving without a cluster: files stand in for one.

use std::sync::Arc;

use portcullis_admission::{
    Action, Controller, Effect, Facts, Inventory, ObjectRef, Obstacle, PolicySet, Query, Rule,
    State, Violation, Work,
};
use portcullis_engine::{Backend, FactSource, Fetched, Reader};

pub(super) struct Standalone;

struct FileFactSource(Arc<Inventory>);

impl Backend for Standalone {
    fn fact_source(
        &self,
        policies: &Arc<PolicySet>,
        files: &Inventory,
        _: Vec<ObjectRef>,
    ) -> Arc<dyn FactSource> {
        Arc::new(FileFactSource(files.reindexed(policies).into()))
    }

    fn control(&self, _: Vec<Arc<dyn Controller>>) {}

    /// Whoever runs it registers it.
    fn obstacles(&self, rule: &Rule) -> Vec<Obstacle> {
        let reason = "nothing is generated, since Portcullis is running without --cluster";
        Vec::from_iter(rule.logic.generation().map(|_| Obstacle::new(State::Unresolved, reason)))
    }
}

#[async_trait::async_trait]
impl Reader for FileFactSource {
    /// An inventory leaves nothing unknown.
    async fn read(&self, _: Vec<Query>) -> Vec<(Query, Fetched)> {
        Vec::new()
    }
}

#[async_trait::async_trait]
impl FactSource for FileFactSource {
    fn facts(&self) -> Arc<dyn Facts> {
        self.0.clone()
    }

    async fn carry_out(&self, effects: &[Effect]) -> Vec<Violation> {
        let writes = effects.iter().filter(|effect| !matches!(effect.work, Work::Claim(_)));
        let undone = |effect: &Effect| effect.failure("Portcullis is running without --cluster");
        writes.map(|effect| Violation { action: Action::Warn, ..undone(effect) }).collect()
    }
}
