//! A real cluster, as the source of facts and the place of effects.

use std::collections::HashMap;
use std::sync::Arc;

use portcullis_admission::{Effect, Facts, Fetched, ObjectRef, PolicySet, Query, Violation, Work};
use portcullis_schema::{GroupKind, Resource};
use portcullis_value::Document;

use crate::api::{Api, ApiError, object_path};
use crate::cache::{Cache, CachedFacts};
use crate::claims::Claims;
use crate::live::Live;

/// Answers rules' questions, and carries out their effects.
pub struct Cluster {
    api: Api,
    cache: Arc<Cache>,
    live: Live,
    claims: HashMap<GroupKind, Claims>,
    creatable: Vec<Resource>,
}

impl Cluster {
    /// Starts watching. Reservations are kept in `namespace`.
    pub fn start(api: &Api, policies: &Arc<PolicySet>, namespace: &str) -> Self {
        let cache = Cache::start(api, policies);
        let claims = policies.keyed_kinds().into_iter().map(|resource| {
            (resource.gvk.group_kind(), Claims::start(api, policies, resource, namespace, &cache))
        });
        Self {
            api: api.clone(),
            claims: claims.collect(),
            live: Live::new(api.clone(), cache.clone(), policies.clone()),
            creatable: policies.rules().iter().flat_map(|rule| rule.logic.creates()).collect(),
            cache,
        }
    }

    /// Returns when every kind that a rule reads has loaded, or has failed by name.
    pub(crate) async fn loaded(&self) {
        self.cache.loaded().await;
    }

    /// The kinds that are not being watched as they should be.
    pub fn troubles(&self) -> Vec<String> {
        self.cache.troubles()
    }

    /// What is known without asking. Unless a claim will follow, no key is known to be free.
    pub fn facts(&self, will_claim: bool) -> Arc<dyn Facts> {
        Arc::new(CachedFacts { cache: self.cache.clone(), will_claim })
    }

    /// Reads live.
    pub async fn fetch(&self, queries: Vec<Query>, fetched: &mut Fetched) {
        self.live.fetch(queries, fetched).await;
    }

    /// Carries out the effects of one request, and reports those that failed.
    pub async fn carry_out(&self, effects: &[Effect]) -> Vec<Violation> {
        // All the claims of one request are on its own kind, and are won or lost together.
        if let Some(first) = effects.iter().find(|effect| matches!(effect.work, Work::Claim(_))) {
            let violations = match self.claims.get(&first.rule.scope.resource.gvk.group_kind()) {
                Some(claims) => claims.claim(effects).await,
                None => vec![first.failure("its rule does not declare that it has keys")],
            };
            if !violations.is_empty() {
                return violations;
            }
        }
        let mut violations = Vec::new();
        for effect in effects {
            if let Work::Create { target, object } = &effect.work {
                violations
                    .extend(self.create(target, object).await.err().map(|e| effect.failure(e)));
            }
        }
        violations
    }

    async fn create(&self, target: &ObjectRef, object: &Document) -> Result<(), ApiError> {
        let resource =
            self.creatable.iter().find(|resource| resource.gvk.group_kind() == target.kind);
        let resource = resource
            .ok_or_else(|| ApiError::Unusable("its rule does not declare that kind".into()))?;
        let collection = object_path(resource, &target.name.namespace, "");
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

    /// Clears out reservations that a crashed replica left behind.
    pub(crate) fn sweep(&self) {
        self.claims.values().for_each(Claims::sweep);
    }
}
