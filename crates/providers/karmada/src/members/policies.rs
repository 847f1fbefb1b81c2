//! The propagation and override policies that can reach a workload, before or after an edit to one.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, IndexedObjects, Listing, ObjectName, ObjectsOfKind, Query,
};
use portcullis_schema::{Resource, Scope};
use portcullis_value::{Document, Value};
use serde_json::json;

use super::in_force::InForce;
use crate::derived::{Source, is_labelled, is_leaving, origin};
use crate::index::{self, IndexedPolicies, Key, Wanted};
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

/// For each namespace, the policies that agree in some part, each group in order of name.
struct Alike(HashMap<String, Vec<Vec<ObjectName>>>);

impl Alike {
    fn of(policies: &ObjectsOfKind, part: fn(Value<'_>) -> Option<String>) -> Self {
        let mut groups = HashMap::<_, Vec<_>>::new();
        for (name, policy) in policies.iter() {
            if let Some(part) = part(policy.root()) {
                groups.entry((&name.namespace, part)).or_default().push(name.clone());
            }
        }
        let mut all = HashMap::<_, Vec<_>>::new();
        for ((namespace, _), names) in groups {
            all.entry(namespace.clone()).or_default().push(names);
        }
        Self(all)
    }
}

/// The stored policies of one sort.
#[derive(Clone)]
struct Stored {
    cluster_kind: Resource,
    of_cluster: IndexedPolicies,
    /// It may have those of other namespaces than were asked for.
    of_namespaces: IndexedPolicies,
    /// The policy that is being edited.
    edited: Option<ObjectName>,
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
    fn follows_edit(&self, policy: Value<'_>) -> bool {
        let edited = self.edited.as_ref().filter(|it| self.has_patterns && it.namespace.is_empty());
        edited.is_some_and(|edited| origin(policy).is_some_and(|(source, _)| source == edited.name))
    }
}

/// The policies of one sort that can reach the objects of one namespace.
pub(super) struct Reaching<'p> {
    stored: &'p Stored,
    namespace: String,
    /// The derived policies that are not stored yet, or not as they will be.
    derived: Vec<Document>,
    /// An override policy applies for as long as a finalizer keeps it.
    takes_leaving: bool,
}

impl<'p> Reaching<'p> {
    fn new(stored: &'p Stored, sources: &[Source], namespace: &str, takes_leaving: bool) -> Self {
        let object = Document::from(json!({"metadata": {"name": namespace}}));
        let sources = sources.iter().filter(|_| !namespace.is_empty());
        let derived = sources.filter_map(|source| source.derive(object.root(), &[]));
        let is_due = |name| {
            let known = stored.of_cluster.objects.all().get(&name);
            known.is_none_or(|known| stored.follows_edit(known.root()))
        };
        let derived =
            derived.filter_map(|(target, policy)| is_due(target.name).then(|| policy.into()));
        Self { stored, namespace: namespace.into(), derived: derived.collect(), takes_leaving }
    }

    fn counts(&self, stored: Value<'_>) -> bool {
        (self.takes_leaving || !is_leaving(stored)) && !self.stored.follows_edit(stored)
    }

    /// What `find` gives of the cluster's and then of the namespace's, and the derived ones last.
    fn gather<'s, I: Iterator<Item = &'s Arc<Document>>>(
        &'s self,
        find: impl Fn(&'s IndexedPolicies, &'s str) -> I,
    ) -> impl Iterator<Item = Value<'s>> {
        let own =
            (!self.namespace.is_empty()).then(|| find(&self.stored.of_namespaces, &self.namespace));
        let stored = find(&self.stored.of_cluster, "").chain(own.into_iter().flatten());
        let stored = stored.map(|policy| policy.root()).filter(|policy| self.counts(*policy));
        stored.chain(self.derived.iter().map(Document::root))
    }

    pub(super) fn derived_count(&self) -> usize {
        self.derived.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        let mut all = self.gather(|policies, namespace| {
            policies.objects.all().in_namespace(namespace).map(|(_, policy)| policy)
        });
        all.next().is_none()
    }

    /// All that have no selector, or one for a kind that agrees with `wanted`, and perhaps others.
    pub(super) fn search<'w>(
        &self,
        kind: &str,
        wanted: impl Fn(&Key) -> Wanted<'w>,
    ) -> Vec<Value<'_>> {
        let found = self.gather(|policies, namespace| {
            let found = policies.search(Some(namespace), kind, &wanted);
            policies.in_order(Some(namespace), found).map(|(_, policy)| policy)
        });
        found.collect()
    }

    /// The same without the namespace's own.
    pub(super) fn search_of_cluster<'w>(
        &self,
        kind: &str,
        wanted: impl Fn(&Key) -> Wanted<'w>,
    ) -> Vec<Value<'_>> {
        let policies = &self.stored.of_cluster;
        let stored = policies.in_order(Some(""), policies.search(Some(""), kind, wanted));
        let stored = stored.map(|(_, policy)| policy.root()).filter(|policy| self.counts(*policy));
        stored.chain(self.derived.iter().map(Document::root)).collect()
    }

    /// Of those that agree in a `part`, at least the first. Each sort can be asked for only one part, since
    /// the answer is kept.
    pub(super) fn distinct(&self, part: fn(Value<'_>) -> Option<String>) -> Vec<Value<'_>> {
        let found = self.gather(|policies, namespace| {
            let objects = &policies.objects;
            let alike = objects.index(|all| Alike::of(all, part));
            let first = |names: &Vec<ObjectName>| {
                let mut unchanged = names.iter().filter_map(|name| objects.unchanged(name));
                unchanged.find(|(_, policy)| self.counts(policy.root())).map(|it| it.0.clone())
            };
            let firsts = alike.0.get(namespace).into_iter().flatten().filter_map(first);
            let changed = objects.changed().map(|(name, _)| name.clone());
            let names = firsts.chain(changed.filter(|name| name.namespace == namespace));
            BTreeSet::from_iter(names).into_iter().filter_map(|name| objects.all().get(&name))
        });
        found.collect()
    }

    /// The policy that is being edited, and what is derived from it.
    pub(super) fn edited(&self) -> impl Iterator<Item = Value<'_>> {
        let Stored { of_cluster, of_namespaces, edited, .. } = self.stored;
        let stored = edited.as_ref().and_then(|name| match &name.namespace[..] {
            "" => of_cluster.objects.all().get(name),
            home => of_namespaces.objects.all().get(name).filter(|_| home == self.namespace),
        });
        let stored = stored.map(|policy| policy.root()).filter(|policy| self.counts(*policy));
        let derived = self.derived.iter().map(Document::root);
        stored.into_iter().chain(derived.filter(|policy| self.stored.follows_edit(*policy)))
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
