//! The propagation and override policies that can reach a workload, before or after an edit to one.

use std::sync::Arc;

use portcullis_admission::{Abort, Context, Listing, ObjectName, ObjectsOfKind};
use portcullis_schema::{Resource, Scope};
use portcullis_value::{Document, Value};
use serde_json::json;

use crate::derived::{LABEL, Source, is_leaving, origin};
use crate::kinds;
use crate::ranking::{Precision, Rank, Subject};

/// The stored policies of one sort. Those without a namespace are the cluster's.
#[derive(Clone)]
struct Stored {
    cluster_kind: Resource,
    policies: ObjectsOfKind,
    /// The policy that is being edited. What was derived from it is out of date.
    edited: Option<String>,
}

impl Stored {
    fn read(
        context: &Context<'_>,
        kind: fn(Scope) -> Resource,
        namespace: Option<&str>,
    ) -> Result<Self, Abort> {
        let cluster_kind = kind(Scope::Cluster);
        let namespaced = Listing {
            namespace: namespace.map(String::from),
            ..Listing::of(&kind(Scope::Namespaced))
        };
        // A watch could miss the policy that came in the same `kubectl apply`. Derived ones are too many
        // to list each time, and follow from those that are.
        let namespaced =
            if namespace == Some("") { Ok(Vec::new()) } else { context.list(&namespaced) };
        let written = context.list(&kinds::written(&cluster_kind));
        let watched = context.objects_of(&cluster_kind.gvk.group_kind())?;
        let derived = watched.iter().map(|(_, policy)| policy.clone());
        let derived =
            derived.filter(|policy| !policy.root().at(&["metadata", "labels", LABEL]).is_null());
        let policies = derived.chain(written?).chain(namespaced?).collect();
        Ok(Self { cluster_kind, policies, edited: None })
    }

    fn sources(&self) -> Vec<Source> {
        let all = self.policies.in_namespace("").map(|(_, policy)| policy.clone());
        Source::all(&self.cluster_kind, &Vec::from_iter(all))
    }

    fn in_force(&self, namespace: &str, sources: &[Source]) -> Vec<Arc<Document>> {
        let is_stale = |policy: &Document| {
            self.edited.is_some()
                && origin(policy.root())
                    .is_some_and(|(source, _)| self.edited.as_deref() == Some(source))
        };
        let own = self.policies.in_namespace(namespace).filter(|_| !namespace.is_empty());
        let stored = self.policies.in_namespace("").chain(own).map(|(_, policy)| policy);
        let mut all = Vec::from_iter(stored.filter(|policy| !is_stale(policy)).cloned());
        let namespace = Document::from(json!({"metadata": {"name": namespace}}));
        for (target, derived) in
            sources.iter().filter_map(|source| source.derive(namespace.root(), &[]))
        {
            if self.policies.get(&target.name).is_none_or(|stored| is_stale(stored)) {
                all.push(Arc::new(derived.into()));
            }
        }
        all
    }
}

/// The policies that one request has to know.
#[derive(Clone)]
pub(super) struct Policies {
    propagation: Stored,
    overrides: Stored,
    has_patterns: bool,
}

impl Policies {
    /// Those of the cluster, and of one namespace or all.
    pub(super) fn read(
        context: &Context<'_>,
        namespace: Option<&str>,
        has_patterns: bool,
    ) -> Result<Self, Abort> {
        // Both are asked for before either fails, so that they are fetched together.
        let [propagation, overrides] = [kinds::propagation, kinds::overrides]
            .map(|kind| Stored::read(context, kind, namespace));
        Ok(Self { propagation: propagation?, overrides: overrides?, has_patterns })
    }

    /// The same with `policy` under this name, or with none if it is `null`.
    pub(super) fn with(&self, is_override: bool, name: &ObjectName, policy: Value<'_>) -> Self {
        let mut all = self.clone();
        let stored = if is_override { &mut all.overrides } else { &mut all.propagation };
        match policy.present() {
            Some(policy) => stored.policies.insert(name.clone(), Arc::new(policy.into())),
            None => stored.policies.remove(name),
        }
        stored.edited = (self.has_patterns && name.namespace.is_empty()).then(|| name.name.clone());
        all
    }

    pub(super) fn propagation(&self) -> impl Iterator<Item = Value<'_>> {
        self.propagation.policies.iter().map(|(_, policy)| policy.root())
    }

    pub(super) fn may_override(&self, kind: &str) -> bool {
        self.overrides.policies.iter().any(|(_, policy)| may_select(policy.root(), kind))
    }

    /// What gives those of each namespace. It compiles the patterns once.
    pub(super) fn by_namespace(&self) -> impl Fn(&str) -> InForce + '_ {
        let sources = [&self.propagation, &self.overrides]
            .map(|stored| if self.has_patterns { stored.sources() } else { Vec::new() });
        move |namespace| {
            let of = |index: usize| if namespace.is_empty() { &[] } else { &sources[index][..] };
            let mut propagation = self.propagation.in_force(namespace, of(0));
            // An override policy applies for as long as a finalizer keeps it.
            propagation.retain(|policy| !is_leaving(policy.root()));
            InForce { propagation, overrides: self.overrides.in_force(namespace, of(1)) }
        }
    }
}

/// The policies that can reach the objects of one namespace.
pub(super) struct InForce {
    pub(super) propagation: Vec<Arc<Document>>,
    pub(super) overrides: Vec<Arc<Document>>,
}

impl InForce {
    /// The policy that ranks first, and another that has claimed the object already.
    pub(super) fn claiming(&self, object: Value<'_>) -> Vec<Value<'_>> {
        let subject = Subject::of(object);
        let rank = |policy| Some((Rank::of(policy, &subject)?, policy));
        let mut ranked = Vec::from_iter(self.propagation.iter().map(|p| p.root()).filter_map(rank));
        ranked.sort_by_key(|(rank, _)| *rank);
        let claiming = ranked
            .into_iter()
            .enumerate()
            .filter(|(at, (rank, _))| *at == 0 || rank.has_claimed(object));
        claiming.map(|(_, (_, policy))| policy).collect()
    }

    /// The override policies of one scope that select an object, in the order in which they apply.
    pub(super) fn overriding(&self, scope: Scope, object: Value<'_>) -> Vec<Value<'_>> {
        let subject = Subject::of(object);
        let selecting = self.overrides.iter().map(|policy| policy.root()).filter_map(|policy| {
            let metadata = policy.get("metadata");
            let is_in_scope = metadata.get("namespace").is_blank() == (scope == Scope::Cluster);
            let precision = is_in_scope.then(|| selects(policy, &subject))??;
            Some(((precision, metadata.get("name").text()), policy))
        });
        let mut selecting = Vec::from_iter(selecting);
        selecting.sort_by_key(|(order, _)| *order);
        selecting.into_iter().map(|(_, policy)| policy).collect()
    }
}

/// Whether an override policy selects any object of a kind.
pub(super) fn may_select(policy: Value<'_>, kind: &str) -> bool {
    let selectors = policy.at(&["spec", "resourceSelectors"]);
    !selectors.has_items() || selectors.items().any(|each| each.get("kind").text() == kind)
}

/// An override policy without selectors selects everything.
pub(super) fn selects(policy: Value<'_>, subject: &Subject<'_>) -> Option<Precision> {
    let selects_all = !policy.at(&["spec", "resourceSelectors"]).has_items();
    Precision::best(policy, subject).or(selects_all.then_some(Precision::Kind))
}
