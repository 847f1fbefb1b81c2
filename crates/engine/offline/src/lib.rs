//! A cluster in memory, and the steps that an API server takes around the two admission stages.
//!
//! Internal to Portcullis: this crate has no stable API.

mod admit;
mod applied;
mod apply;
mod between;
mod copies;
mod decode;
mod events;
mod explanation;
mod facts;
mod flux;
mod generation;
mod invalid;
mod json;
mod kinds;
mod namespace_labels;
mod not_served;
mod outcome;
mod past;
mod plugins;
mod secret;
mod stages;
mod store;
mod verb;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;
use portcullis_admission::{
    Derivation, Environment, Facts, Inventory, ObjectRef, Origin, PolicySet, Query, Rule,
    rbac_kinds,
};
use portcullis_engine::{Engine, Round};
use portcullis_input::Manifest;
use portcullis_schema::{CRD_GROUP, CRD_KIND, Discovery, GroupKind, Gvk, Plugins, Resource, Scope};
use rpds::{HashTrieMapSync, HashTrieSetSync};

pub use admit::Submission;
pub use applied::Applied;
pub use apply::SERVER_METADATA;
pub use copies::Wanted;
pub use decode::{Decoding, Validation};
pub use explanation::{Explanation, RuleMatch};
pub use flux::flux_variable;
pub use json::json_entry;
pub use outcome::Outcome;
pub use past::PastByFolder;
pub use verb::Verb;

/// A clone shares nearly everything.
#[derive(Clone)]
pub struct Cluster {
    engine: Arc<Engine>,
    /// What rules read.
    inventory: Inventory,
    /// The objects as they were before the run, which its manifests update.
    stored: Inventory,
    past: Arc<PastByFolder>,
    /// For each manifest that is in the inventory, the objects that its rules put there.
    caused: HashTrieMapSync<ObjectRef, Vec<ObjectRef>>,
    whole_kinds: Arc<HashMap<GroupKind, Resource>>,
    /// The kinds that are held too, for the admission plugins and for rules that can do without them.
    optional_kinds: Arc<HashSet<GroupKind>>,
    /// The objects that came with the policies. No manifest changes them.
    pinned: Arc<HashSet<ObjectRef>>,
    /// The stored objects that came from a live cluster.
    adopted: HashTrieSetSync<ObjectRef>,
    has_adopted_secret: bool,
    /// The manifests of the objects that say what becomes of others.
    written: HashTrieMapSync<ObjectRef, Arc<Manifest>>,
    /// The kinds that could not be read whole, each with the one namespace in which it could, if any.
    partial: Arc<HashMap<GroupKind, Option<String>>>,
    /// If set, it collects the lists that rules ask for.
    asked: Option<Arc<Mutex<HashSet<Query>>>>,
    /// In a server: what rules read in place of the inventory, and when they give up.
    outside: Option<(Arc<Round>, Arc<dyn Facts>, Instant)>,
}

fn is_crd(kind: &GroupKind) -> bool {
    kind.group == CRD_GROUP && kind.kind == CRD_KIND
}

/// The kinds that these rules or `explain` read, and those for which a guard creates objects.
fn whole_kinds(engine: &Engine, policies: &PolicySet) -> HashMap<GroupKind, Resource> {
    let creates =
        |rule: &&Rule| rule.origin == Origin::Guard && !rule.logic.needs.creates.is_empty();
    let guards = policies.rules().iter().filter(creates);
    let whole = guards
        .flat_map(|rule| rule.scope.resources().cloned())
        .chain(policies.kinds_read())
        .chain(rbac_kinds().into_iter().filter(|_| policies.reads_access()))
        .chain(engine.built_in.explainers.iter().flat_map(|explainer| explainer.reads()));
    whole.map(|resource| (resource.gvk.group_kind(), resource)).collect()
}

impl Cluster {
    pub fn new(engine: &Engine) -> Self {
        let policies = &engine.policies;
        let optional = [Plugins::kinds(), &policies.kinds_read_if_cached(None)].concat();
        Self {
            optional_kinds: Arc::new(optional.iter().map(|kind| kind.gvk.group_kind()).collect()),
            whole_kinds: whole_kinds(engine, policies).into(),
            pinned: Arc::default(),
            inventory: Inventory::new(policies, engine.discovery.clone()),
            stored: Inventory::new(&PolicySet::default(), Discovery::default()),
            past: Arc::default(),
            caused: Default::default(),
            adopted: Default::default(),
            has_adopted_secret: false,
            written: Default::default(),
            partial: Arc::default(),
            asked: None,
            outside: None,
            engine: engine.clone().into(),
        }
    }

    /// Whether only the rules of teams read a kind.
    pub fn is_read_only_by_teams(&self, kind: &GroupKind) -> bool {
        let others = self.engine.policies.only(|rule| rule.scope.confinement().is_none());
        !whole_kinds(&self.engine, &others).contains_key(kind)
    }

    pub fn kinds_needed_whole(&self) -> Vec<Resource> {
        let served =
            self.whole_kinds.iter().filter(|(kind, _)| !self.inventory.discovery.lacks(kind));
        served.map(|(_, resource)| resource.clone()).collect()
    }

    /// Of this kind, only what is in `namespace` is known. A rule that asks for more has no verdict.
    pub fn know_only(&mut self, kind: GroupKind, namespace: Option<String>) {
        if namespace.is_none() {
            // So that a manifest's stored version is still asked for.
            Arc::make_mut(&mut self.whole_kinds).remove(&kind);
        }
        Arc::make_mut(&mut self.partial).insert(kind, namespace);
    }

    /// A kind that is not served stands in with no plural.
    fn resource_of(&self, gvk: &Gvk) -> Arc<Resource> {
        let served = self.inventory.discovery.find(gvk).cloned();
        served.unwrap_or_else(|| Resource::new(gvk.clone(), "", Scope::Namespaced).into())
    }

    /// Pod Security's labels are always looked at, which is no reason to fetch every workload.
    pub fn is_judged(&self, gvk: &Gvk) -> bool {
        let resource = self.resource_of(gvk);
        self.engine.policies.rules_for(&resource).any(|rule| self.is_chosen(rule))
    }

    /// Whether a rule is there because someone cares about its kinds.
    fn is_chosen(&self, rule: &Rule) -> bool {
        !self.engine.is_always_run(rule) && rule.logic.derivation() != Some(Derivation::Copies)
    }

    /// The same cluster, whose rules read `round` on top of `cached`, and have a deadline.
    pub fn within(self, round: Arc<Round>, cached: Arc<dyn Facts>, deadline: Instant) -> Self {
        Self { outside: Some((round, cached, deadline)), ..self }
    }

    /// The same cluster in a test, whose rules get `mocks` in place of the network.
    pub fn mocking(mut self, mocks: portcullis_value::Document) -> Self {
        let fetchers = &mut Arc::make_mut(&mut self.engine).built_in.fetchers;
        *fetchers = fetchers.mocked(mocks);
        self
    }

    /// Runs `judge` with these facts, again if it needs some from outside the cluster.
    fn decide<V>(&self, facts: &dyn Facts, judge: impl Fn(Environment<'_>) -> V) -> V {
        let (now, seed) = (SystemTime::now(), rand::random());
        match &self.outside {
            // A server has a loop of its own around the whole admission.
            Some((round, cached, deadline)) => {
                let facts = &round.over(cached.as_ref());
                judge(Environment { facts, deadline: Some(*deadline), now, seed })
            }
            None => self.engine.built_in.fetchers.decide_blocking(None, |round| {
                judge(Environment { facts: &round.over(facts), deadline: None, now, seed })
            }),
        }
    }

    pub fn knows_fields_of(&self, gvk: &Gvk) -> bool {
        self.inventory.discovery.find(gvk).is_some_and(|resource| resource.schema.is_some())
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn policies(&self) -> Arc<PolicySet> {
        self.engine.policies.clone()
    }

    pub fn into_inventory(self) -> Inventory {
        self.inventory
    }

    pub fn serves(&self, gvk: &Gvk) -> bool {
        self.inventory.discovery.find(gvk).is_some()
    }

    /// The kinds whose objects can sway the verdict on one of this kind.
    fn kinds_read_for(&self, gvk: &Gvk) -> Vec<GroupKind> {
        let policies = &self.engine.policies;
        let roles = rbac_kinds().into_iter().filter(|_| policies.reads_access());
        let read = policies.kinds_read_for(&self.resource_of(gvk)).into_iter().chain(roles);
        read.chain(self.optional_kinds_for(gvk)).map(|resource| resource.gvk.group_kind()).collect()
    }

    /// The object that a manifest names.
    pub fn target_of(&self, manifest: &Manifest, decoding: &Decoding) -> ObjectRef {
        let resource = self.inventory.discovery.find(&manifest.gvk).map(Arc::as_ref);
        ObjectRef { kind: manifest.gvk.group_kind(), name: decoding.name(manifest, resource) }
    }
}
