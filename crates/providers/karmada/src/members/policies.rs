//! The propagation and override policies that can reach a workload, before or after an edit to one.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, IndexedObjects, Listing, ObjectName, ObjectsOfKind, Query,
};
use portcullis_schema::{Resource, Scope};
use portcullis_value::Value;

use super::in_force::InForce;
use super::reaching::Reaching;
use crate::derived::{Source, is_labelled, origin};
use crate::index::{self, IndexedPolicies, Wanted};
use crate::kinds;

/// The cluster's policies that are not labelled as derived.
struct Written(Vec<ObjectName>);

/// A watch could miss the policy that came in the same `kubectl apply`. Derived ones are too many to list
/// each time, and follow from those that are.
fn read_of_cluster(context: &Context<'_>, kind: &Resource) -> Result<IndexedObjects, Abort> {
    let listing = kinds::written(kind);
    if let Some(all) = context.indexed(&Query::List(listing.clone())) {
        return Ok(all);
    }
    let written = context.list(&listing);
    let watched = context.objects_of(&listing.kind)?;
    Ok(with_written(watched.into(), &written?.into_iter().collect()))
}

/// The derived policies of `watched`, and `written` in place of its others.
fn with_written(mut watched: IndexedObjects, written: &ObjectsOfKind) -> IndexedObjects {
    let earlier = watched.index(|all| {
        let written = all.iter().filter(|(_, policy)| !is_labelled(policy.root()));
        Written(written.map(|(name, _)| name.clone()).collect())
    });
    for gone in earlier.0.iter().filter(|name| written.get(name).is_none()) {
        watched.set(gone, None);
    }
    for (name, policy) in written.iter() {
        if watched.all().get(name) != Some(policy) {
            watched.set(name, Some(policy.clone()));
        }
    }
    watched
}

/// The stored policies of one sort.
#[derive(Clone)]
pub(super) struct Stored {
    cluster_kind: Resource,
    pub(super) of_cluster: IndexedPolicies,
    /// It may have those of other namespaces than were asked for.
    pub(super) of_namespaces: IndexedPolicies,
    /// The policy that is being edited.
    pub(super) edited: Option<ObjectName>,
    has_patterns: bool,
}

impl Stored {
    fn read(
        context: &Context<'_>,
        kind: fn(Scope) -> Resource,
        namespace: Option<&str>,
        has_patterns: bool,
    ) -> Result<Self, Abort> {
        let cluster_kind = kind(Scope::Cluster);
        let listing = Listing {
            namespace: namespace.map(String::from),
            ..Listing::of(&kind(Scope::Namespaced))
        };
        let of_namespaces = match namespace {
            Some("") => Ok(IndexedObjects::default()),
            _ => index::at_least(context, &listing),
        };
        let of_cluster = read_of_cluster(context, &cluster_kind)?.into();
        let of_namespaces = of_namespaces?.into();
        Ok(Self { cluster_kind, of_cluster, of_namespaces, edited: None, has_patterns })
    }

    /// Whether it was derived from the policy that is being edited.
    pub(super) fn follows_edit(&self, policy: Value<'_>) -> bool {
        let edited = self.edited.as_ref().filter(|it| self.has_patterns && it.namespace.is_empty());
        edited.is_some_and(|edited| origin(policy).is_some_and(|(source, _)| source == edited.name))
    }
}

/// The policies that one request has to know.
#[derive(Clone)]
pub(super) struct Policies<'r> {
    propagation: Stored,
    overrides: Stored,
    namespace: Option<&'r str>,
}

impl<'r> Policies<'r> {
    /// Those of the cluster, and of one namespace or all.
    pub(super) fn read(
        context: &Context<'_>,
        namespace: Option<&'r str>,
        has_patterns: bool,
    ) -> Result<Self, Abort> {
        // Both are asked for before either fails, so that they are fetched together.
        let [propagation, overrides] = [kinds::propagation, kinds::overrides]
            .map(|kind| Stored::read(context, kind, namespace, has_patterns));
        Ok(Self { propagation: propagation?, overrides: overrides?, namespace })
    }

    /// The same with `policy` under this name, or with none if it is `null`.
    pub(super) fn with(&self, is_override: bool, name: &ObjectName, policy: Value<'_>) -> Self {
        let mut all = self.clone();
        let stored = if is_override { &mut all.overrides } else { &mut all.propagation };
        let policies = if name.namespace.is_empty() {
            &mut stored.of_cluster
        } else {
            &mut stored.of_namespaces
        };
        policies.objects.set(name, policy.present().map(|policy| Arc::new(policy.into())));
        stored.edited = Some(name.clone());
        all
    }

    pub(super) fn propagation(&self) -> impl Iterator<Item = Value<'_>> {
        let [of_cluster, of_namespaces] =
            [&self.propagation.of_cluster, &self.propagation.of_namespaces]
                .map(|it| it.objects.all());
        let namespaced = of_namespaces
            .starting_at(ObjectName::new(self.namespace.unwrap_or(""), ""))
            .take_while(|(name, _)| self.namespace.is_none_or(|own| own == name.namespace));
        of_cluster.iter().chain(namespaced).map(|(_, policy)| policy.root())
    }

    /// Whether an override policy selects any object of a kind.
    pub(super) fn may_override(&self, kind: &str) -> bool {
        let Stored { of_cluster, of_namespaces, .. } = &self.overrides;
        [(of_cluster, Some("")), (of_namespaces, self.namespace)].into_iter().any(
            |(policies, home)| {
                let mut found =
                    policies.in_order(home, policies.search(home, kind, |_| Wanted::Any));
                found.any(|(_, policy)| may_select(policy.root(), kind))
            },
        )
    }

    /// What gives those of each namespace.
    pub(super) fn by_namespace<'p>(&'p self) -> impl Fn(&str) -> InForce<'p> {
        let sources =
            [&self.propagation, &self.overrides].map(|stored| match stored.has_patterns {
                true => Source::among(&stored.cluster_kind, &stored.of_cluster.objects),
                false => Vec::new(),
            });
        move |namespace| InForce {
            propagation: Reaching::new(&self.propagation, &sources[0], namespace, false),
            overrides: Reaching::new(&self.overrides, &sources[1], namespace, true),
        }
    }
}

/// Whether an override policy selects any object of a kind.
pub(super) fn may_select(policy: Value<'_>, kind: &str) -> bool {
    let selectors = policy.at(&["spec", "resourceSelectors"]);
    !selectors.has_items() || selectors.items().any(|each| each.get("kind").text() == kind)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::derived::LABEL;

    #[test]
    fn a_list_overrules_the_watch_but_for_derived_policies() {
        let policies = |all: &[(&str, i64)]| {
            ObjectsOfKind::from_iter(all.iter().map(|(name, priority)| {
                let labels = if *name == "derived" { json!({LABEL: "true"}) } else { json!({}) };
                let metadata = json!({"name": name, "labels": labels});
                Arc::new(json!({"metadata": metadata, "spec": {"priority": priority}}).into())
            }))
        };
        let watched = policies(&[("derived", 0), ("edited", 0), ("gone", 0), ("kept", 0)]);
        let all =
            with_written(watched.into(), &policies(&[("edited", 1), ("kept", 0), ("new", 0)]));
        assert_eq!(*all.all(), policies(&[("derived", 0), ("edited", 1), ("kept", 0), ("new", 0)]));
        assert_eq!(Vec::from_iter(all.changed().map(|(name, _)| &name.name)), ["edited", "new"]);
    }
}
