//! Which of a namespace's policies claim an object, override it, or take it along.

use portcullis_schema::Scope;
use portcullis_value::Value;
use serde_json::Value as Json;

use super::policies::may_select;
use super::reaching::Reaching;
use crate::index::{Key, Wanted};
use crate::overriders;
use crate::ranking::{Precision, Rank, Subject};

/// The policies that can reach the objects of one namespace.
pub(super) struct InForce<'p> {
    pub(super) propagation: Reaching<'p>,
    pub(super) overrides: Reaching<'p>,
}

fn is_in(scope: Scope, policy: Value<'_>) -> bool {
    policy.at(&["metadata", "namespace"]).is_blank() == (scope == Scope::Cluster)
}

pub(super) fn brings_dependencies(policy: Value<'_>) -> bool {
    policy.at(&["spec", "propagateDeps"]).is_true()
}

/// An override policy without selectors selects everything.
pub(super) fn selects(policy: Value<'_>, subject: &Subject<'_>) -> Option<Precision> {
    let selects_all = !policy.at(&["spec", "resourceSelectors"]).has_items();
    Precision::best(policy, subject).or(selects_all.then_some(Precision::Kind))
}

impl Reaching<'_> {
    /// All that select an object in some version, and perhaps others.
    pub(super) fn near(&self, object: Value<'_>) -> Vec<Value<'_>> {
        let subject = Subject::of(object);
        self.search(subject.kind, |key| subject.under(key))
    }
}

impl InForce<'_> {
    /// The policy that ranks first, and another that has claimed the object already.
    pub(super) fn claiming(&self, object: Value<'_>) -> Vec<Value<'_>> {
        let subject = Subject::of(object);
        let rank = |policy| Some((Rank::of(policy, &subject)?, policy));
        let mut ranked = Vec::from_iter(self.propagation.near(object).into_iter().filter_map(rank));
        ranked.sort_by_key(|(rank, _)| *rank);
        let claiming = ranked
            .into_iter()
            .enumerate()
            .filter(|(at, (rank, _))| *at == 0 || rank.has_claimed(object));
        claiming.map(|(_, (_, policy))| policy).collect()
    }

    /// The placements of the policies that take dependencies along. Few come twice.
    pub(super) fn placements_of_dependencies(&self) -> impl Iterator<Item = Value<'_>> {
        fn placement(policy: Value<'_>) -> Option<Value<'_>> {
            brings_dependencies(policy).then(|| policy.at(&["spec", "placement"]))
        }
        let part = |policy: Value<'_>| Some(placement(policy)?.to_json().to_string());
        self.propagation.distinct(part).into_iter().filter_map(placement)
    }

    /// The override policies of one scope that select an object, in the order in which they apply.
    pub(super) fn overriding(&self, scope: Scope, object: Value<'_>) -> Vec<Value<'_>> {
        let subject = Subject::of(object);
        let selecting = self.overrides.near(object).into_iter().filter_map(|policy| {
            let precision = is_in(scope, policy).then(|| selects(policy, &subject))??;
            Some(((precision, policy.at(&["metadata", "name"]).text()), policy))
        });
        let mut selecting = Vec::from_iter(selecting);
        selecting.sort_by_key(|(order, _)| *order);
        selecting.into_iter().map(|(_, policy)| policy).collect()
    }

    /// Enough of the namespace's own override policies to have every `targetCluster` of them.
    pub(super) fn with_each_target(&self) -> impl Iterator<Item = Value<'_>> {
        let targets = |policy: Value<'_>| {
            let targets = overriders::rules(policy).into_iter().map(|(target, _)| target.to_json());
            Some(Json::from_iter(targets).to_string())
        };
        self.overrides.distinct(targets).into_iter().filter(|it| is_in(Scope::Namespaced, *it))
    }

    /// The cluster's override policies that may select objects of a kind in a namespace.
    pub(super) fn cluster_overrides(&self, kind: &str, namespace: &str) -> Vec<Value<'_>> {
        let wanted =
            |key: &Key| if *key == Key::Namespace { Wanted::Is(namespace) } else { Wanted::Any };
        let mut found = self.overrides.search_of_cluster(kind, wanted);
        found.retain(|policy| may_select(*policy, kind));
        found
    }
}
