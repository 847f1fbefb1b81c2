//! A real cluster, as the source of facts and the place of effects.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use portcullis_admission::{Effect, Facts, Fetched, ObjectRef, PolicySet, Query, Violation, Work};
use portcullis_schema::{GroupKind, Resource};
use portcullis_value::Document;
use tokio::sync::watch;

use crate::api::{Api, ApiError, object_path};
use crate::cache::{Cache, CachedFacts};
use crate::claims::Claims;
use crate::live::Live;
use crate::reconciler::{CONCURRENT_WRITES, Reconciler};

/// Answers rules' questions, and carries out their effects.
pub struct Cluster {
    api: Api,
    cache: Arc<Cache>,
    live: Live,
    claims: HashMap<GroupKind, Claims>,
    writable: Vec<Resource>,
    reconcilers: Vec<Arc<Reconciler>>,
    reconciles: watch::Sender<bool>,
}

impl Cluster {
    /// Starts watching. Reservations are kept in `namespace`.
    pub fn start(api: &Api, policies: &Arc<PolicySet>, namespace: &str) -> Self {
        let cache = Cache::start(api, policies);
        let claims = policies.keyed_kinds().into_iter().map(|resource| {
            (resource.gvk.group_kind(), Claims::start(api, policies, resource, namespace, &cache))
        });
        let reconciles = watch::Sender::new(false);
        let reconciler =
            |controller| Reconciler::start(api, &cache, controller, reconciles.subscribe());
        Self {
            reconcilers: policies.controllers().iter().map(reconciler).collect(),
            reconciles,
            api: api.clone(),
            claims: claims.collect(),
            live: Live::new(api.clone(), cache.clone(), policies.clone()),
            writable: policies.kinds_created(),
            cache,
        }
    }

    /// Returns when every kind that a rule reads has loaded, or has failed by name.
    pub(crate) async fn loaded(&self) {
        self.cache.loaded().await;
    }

    /// The kinds that cannot be watched, and the ledgers that cannot be written.
    pub fn troubles(&self) -> Vec<String> {
        let claims = self.claims.values().filter_map(|claims| claims.trouble.borrow().clone());
        self.cache.troubles().into_iter().chain(claims).collect()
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

    /// What controllers cannot mend. Only the leader knows.
    pub fn reports(&self) -> Vec<String> {
        self.reconcilers.iter().flat_map(|reconciler| reconciler.reports()).collect()
    }

    /// Starts or stops the controllers.
    pub(crate) fn set_reconciling(&self, is_on: bool) {
        self.reconciles.send_replace(is_on);
    }

    fn declared(&self, target: &ObjectRef) -> Result<&Resource, ApiError> {
        let resource =
            self.writable.iter().find(|resource| resource.gvk.group_kind() == target.kind);
        resource.ok_or_else(|| ApiError::Unusable("its rule does not declare that kind".into()))
    }

    async fn replace(&self, target: &ObjectRef, object: &Document) -> Result<(), ApiError> {
        let path = object_path(self.declared(target)?, &target.name.namespace, &target.name.name);
        self.api.replace(&path, &object.root().to_json()).await?;
        tracing::info!(object = %target, "updated");
        Ok(())
    }

    async fn create(&self, target: &ObjectRef, object: &Document) -> Result<(), ApiError> {
        let resource = self.declared(target)?;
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
