//! Searches the policies of one sort that can reach the objects of one namespace.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use portcullis_admission::{ObjectName, ObjectsOfKind};
use portcullis_value::{Document, Value};
use serde_json::json;

use super::policies::Stored;
use crate::derived::{Source, is_leaving};
use crate::index::{IndexedPolicies, Key, Wanted};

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

pub(super) struct Reaching<'p> {
    stored: &'p Stored,
    namespace: String,
    /// The derived policies that are not stored yet, or not as they will be.
    derived: Vec<Document>,
    /// An override policy applies for as long as a finalizer keeps it.
    takes_leaving: bool,
}

impl<'p> Reaching<'p> {
    pub(super) fn new(
        stored: &'p Stored,
        sources: &[Source],
        namespace: &str,
        takes_leaving: bool,
    ) -> Self {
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
