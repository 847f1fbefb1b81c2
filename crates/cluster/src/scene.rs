//! The cluster as one set of rules sees it: the source of their facts, and the place of their effects.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use portcullis_admission::{Effect, Facts, Inventory, ObjectRef, PolicySet, Violation, Work};
use portcullis_schema::{GroupKind, Resource};
use portcullis_value::Document;

use crate::api::{Api, ApiError, object_path};
use crate::cached::CachedFacts;
use crate::claims::Claims;
use crate::reconciler::CONCURRENT_WRITES;
use crate::watch::Watch;

/// Answers the questions of one set of rules, and carries out their effects.
pub struct Scene {
    pub(crate) api: Api,
    pub(crate) policies: Arc<PolicySet>,
    /// Of the kinds that the rules read.
    pub(crate) watches: HashMap<GroupKind, Arc<Watch>>,
    pub(crate) claims: HashMap<GroupKind, Arc<Claims>>,
    /// The objects that go on top of the cluster's, and every kind that is known.
    pub(crate) files: Inventory,
}

impl Scene {
    /// What is known without asking. `will_claim` says whether a claim will confirm a free key.
    pub fn facts(self: Arc<Self>, will_claim: bool) -> Arc<dyn Facts> {
        Arc::new(CachedFacts { scene: self, will_claim })
    }

    /// Carries out the effects of one request, and reports those that failed.
    pub async fn carry_out(&self, effects: &[Effect]) -> Vec<Violation> {
        // All the claims of one request are on its own kind, and are won or lost together.
        if let Some(first) = effects.iter().find(|effect| matches!(effect.work, Work::Claim(_))) {
            let violations = match first
                .rule
                .keyed_resource()
                .and_then(|kind| self.claims.get(&kind.gvk.group_kind()))
            {
                Some(claims) => claims.claim(effects).await,
                None => vec![first.failure("its rule does not declare that it has keys")],
            };
            if !violations.is_empty() {
                return violations;
            }
        }
        let writes = effects.iter().map(|effect| async move {
            let result = match &effect.work {
                Work::Claim(_) => Ok(()),
                Work::Create { target, object } => self.create(target, object).await,
                Work::Replace { target, object } => self.replace(target, object).await,
            };
            result.err().map(|error| effect.failure(error))
        });
        let writes = futures_util::stream::iter(writes.collect::<Vec<_>>());
        writes.buffered(CONCURRENT_WRITES).collect::<Vec<_>>().await.into_iter().flatten().collect()
    }

    fn declared(&self, target: &ObjectRef) -> Result<Resource, ApiError> {
        let mut writable = self.policies.kinds_created().into_iter();
        let resource = writable.find(|resource| resource.gvk.group_kind() == target.kind);
        resource.ok_or_else(|| ApiError::Unusable("its rule does not declare that kind".into()))
    }

    async fn replace(&self, target: &ObjectRef, object: &Document) -> Result<(), ApiError> {
        let path = object_path(&self.declared(target)?, &target.name.namespace, &target.name.name);
        self.api.replace(&path, &object.root().to_json()).await?;
        tracing::info!(object = %target, "updated");
        Ok(())
    }

    async fn create(&self, target: &ObjectRef, object: &Document) -> Result<(), ApiError> {
        let resource = self.declared(target)?;
        let collection = object_path(&resource, &target.name.namespace, "");
        match self.api.create(&collection, &object.root().to_json()).await {
            Ok(_) => tracing::info!(object = %target, "created"),
            // Whoever won the race made the same object.
            Err(error) if error.is_conflict() => {}
            Err(error) if error.is_not_found() => {
                let plural = resource.qualified_plural();
                return Err(ApiError::Unusable(format!("{error}; is the CRD {plural} installed?")));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
