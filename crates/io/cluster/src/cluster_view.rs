//! The cluster as one set of rules sees it: the source of their facts, and the place of their effects.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use portcullis_admission::{
    Correction, Effect, Facts, Inventory, ObjectName, ObjectRef, PolicySet, Violation, Work,
    namespaces,
};
use portcullis_schema::names::is_dns_label;
use portcullis_schema::{GroupKind, Resource, Scope};
use portcullis_value::quote;

use crate::api::{Api, ApiError, object_path};
use crate::cached::CachedFacts;
use crate::claims::Claims;
use crate::shared_lists::SharedLists;
use crate::watch::Watch;
use crate::writing::{CONCURRENT_WRITES, declared};

/// Answers the questions of one set of rules, and carries out their effects.
pub struct ClusterView {
    pub(crate) api: Api,
    pub(crate) policies: Arc<PolicySet>,
    /// Of the kinds that the rules read.
    pub(crate) watches: HashMap<GroupKind, Arc<Watch>>,
    /// The kinds that they read without a watch.
    pub(crate) unwatched: Vec<Resource>,
    pub(crate) lists: SharedLists,
    pub(crate) claims: HashMap<GroupKind, Arc<Claims>>,
    /// The objects that go on top of the cluster's, and every kind that is known.
    pub(crate) files: Inventory,
    /// The policy objects that came from files, which nobody can read in the cluster.
    pub(crate) given: Vec<ObjectRef>,
}

impl ClusterView {
    /// What is known without asking.
    pub fn facts(self: Arc<Self>) -> Arc<dyn Facts> {
        Arc::new(CachedFacts { view: self })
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
                Some(claims) => match self.expect_namespace(first).await {
                    Ok(()) => claims.claim(effects).await,
                    Err(error) => vec![first.failure(error)],
                },
                None => vec![first.failure("its rule does not declare that it has keys")],
            };
            if !violations.is_empty() {
                return violations;
            }
        }
        if effects.iter().all(|effect| matches!(effect.work, Work::Claim(_))) {
            return Vec::new();
        }
        let writable = &self.policies.kinds_created();
        let writes = effects.iter().map(|effect| async move {
            self.write(&effect.work, writable).await.err().map(|error| effect.failure(error))
        });
        let writes = futures_util::stream::iter(writes.collect::<Vec<_>>());
        writes.buffered(CONCURRENT_WRITES).collect::<Vec<_>>().await.into_iter().flatten().collect()
    }

    /// Each namespace has a share of the reservations, so a forged review must not get to invent one.
    async fn expect_namespace(&self, effect: &Effect) -> Result<(), ApiError> {
        let Work::Claim(claim) = &effect.work else { return Ok(()) };
        let (kind, name) = (namespaces(), &claim.object.namespace);
        let is_namespaced = effect
            .rule
            .keyed_resource()
            .is_some_and(|resource| resource.scope == Scope::Namespaced);
        let is_seen = || {
            let seen = self.last_seen(&kind.gvk.group_kind());
            seen.is_some_and(|objects| objects.get(&ObjectName::new("", name)).is_some())
        };
        let exists = match is_namespaced {
            false => name.is_empty(),
            true if !is_dns_label(name) => false,
            true => is_seen() || self.api.get(&object_path(&kind, "", name)).await?.is_some(),
        };
        let missing =
            || ApiError::Unusable(format!("there is no namespace {} for it", quote(name)));
        exists.then_some(()).ok_or_else(missing)
    }

    async fn write(&self, work: &Work, writable: &[Resource]) -> Result<(), ApiError> {
        let (target, correction) = match work {
            Work::Claim(_) => return Ok(()),
            Work::Create { target, object } => {
                (target, Correction::Create(object.root().to_json()))
            }
            Work::Replace { target, object } => {
                (target, Correction::Replace(object.root().to_json()))
            }
        };
        let resource = declared(writable, target, "rule")?;
        match (self.api.correct(resource, target, &correction, "").await, work) {
            // Whoever won the race made the same object.
            (Err(error), Work::Create { .. }) if error.is_conflict() => Ok(()),
            (Err(error), Work::Create { .. }) if error.is_not_found() => {
                let plural = resource.qualified_plural();
                Err(ApiError::Unusable(format!("{error}; is the CRD {plural} installed?")))
            }
            (result, _) => result.map(drop),
        }
    }
}
