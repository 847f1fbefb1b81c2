//! From the objects of all sources to a snapshot.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use portcullis_admission::{
    ArcVec, Edition, Finding, Inventory, Library, ObjectRef, Obstacle, Origin, PolicySet, Remarks,
    Rule, Standing, State, rules_reviews,
};
use portcullis_schema::{Discovery, Gvk, Resource};

use super::submission_check::SubmissionCheck;
use super::{Inputs, approver_check};
use crate::team::Reviewer;
use crate::{Backend, Fetchers, Snapshot, Source, Sources};

/// What snapshots are made with.
pub struct PoliciesConfig {
    /// The loaders.
    pub library: Arc<Library>,
    /// Joins an edition to the guards.
    pub assemble: Box<dyn Fn(Edition) -> Arc<PolicySet> + Send + Sync>,
    /// Whether the policy objects of a kind are taken from the cluster.
    pub is_served: Box<dyn Fn(&Gvk) -> bool + Send + Sync>,
    /// Whether nothing is enforced, not even the check of those that are submitted there.
    pub is_shadow: bool,
    /// The cluster, or what stands in for one.
    pub backend: Arc<dyn Backend>,
    pub fetchers: Fetchers,
}

impl PoliciesConfig {
    pub(super) fn kinds_served(&self, edition: &Edition) -> Vec<Resource> {
        let mut kinds = [self.library.resources(), edition.resources.clone()].concat();
        let mut seen = HashSet::new();
        kinds.retain(|kind| (self.is_served)(&kind.gvk) && seen.insert(kind.gvk.group_kind()));
        kinds
    }

    pub(super) fn load(&self, inputs: &Inputs) -> Snapshot {
        let mut files = inputs.inventory.clone();
        files.discovery.learn(&inputs.served, inputs.version);
        let discovery = Arc::new(files.discovery.clone());
        let objects = inputs.sources.cluster.values().chain(inputs.sources.given()).cloned();
        self.snapshot(inputs, self.library.load(objects.collect(), &discovery), discovery, files)
    }

    /// The same after a change to some objects, and to nothing else, since `last`.
    pub(super) fn load_changed(
        &self,
        inputs: &Inputs,
        changed: Vec<ObjectRef>,
        last: &Snapshot,
    ) -> Snapshot {
        let changes = changed.into_iter().map(|identity| {
            let object = inputs.sources.find(&identity).map(|(object, _)| object.clone());
            (identity, object)
        });
        let edition = self.library.change(changes.collect(), &last.discovery);
        self.snapshot(inputs, edition, last.discovery.clone(), last.files.clone())
    }

    fn snapshot(
        &self,
        inputs: &Inputs,
        edition: Edition,
        discovery: Arc<Discovery>,
        files: Inventory,
    ) -> Snapshot {
        let (rules, exceptions) = (edition.rules.clone(), edition.exceptions.clone());
        let mut enforced = Edition { rules, exceptions, ..Edition::default() };
        let kinds = self.kinds_served(&edition);
        if !self.is_shadow && !kinds.is_empty() {
            let mut served = self.kinds_served(&Edition::default());
            served.retain(|kind| inputs.served.iter().any(|resource| resource.gvk == kind.gvk));
            let submission_check = SubmissionCheck {
                library: self.library.clone(),
                discovery: discovery.clone(),
                stored: edition.objects.clone(),
                sources: inputs.sources.clone(),
                served,
                backend: self.backend.clone(),
            };
            enforced.rules.push(submission_check.rule(kinds));
            enforced.rules.push(approver_check::rule());
        }
        let review = rules_reviews().gvk;
        if !self.is_shadow && inputs.served.iter().any(|resource| resource.gvk == review) {
            let (library, settings) = (self.library.clone(), self.backend.settings());
            let standings = edition.standings.clone();
            enforced.rules.push(Reviewer { library, standings, settings }.rule());
        }
        let policies = (self.assemble)(enforced);
        let given = inputs.sources.files.keys().cloned().collect();
        let fact_source = self.backend.fact_source(&policies, &files, given);
        Snapshot {
            policies,
            edition,
            guards: BTreeMap::new(),
            fetchers: self.fetchers.clone(),
            sources: inputs.sources.clone(),
            discovery,
            files,
            fact_source,
        }
    }

    /// Adds what stands in the way of each rule, and has the controllers write that down.
    pub(super) fn assess(&self, loaded: &Snapshot) -> Snapshot {
        let obstacles = |rule: &Rule| {
            let shadow =
                || Obstacle::new(State::Shadow, "with --shadow it only records what it finds");
            let mut all = self.backend.obstacles(rule);
            all.extend(self.is_shadow.then(shadow));
            all
        };
        let mut snapshot = loaded.clone();
        snapshot.edition.obstruct(obstacles);
        let is_built_in =
            |rule: &&Rule| rule.objects.is_empty() && rule.origin != Origin::ApiServer;
        for rule in loaded.policies.rules().iter().filter(is_built_in) {
            snapshot.guards.entry(rule.name.clone()).or_default().extend(obstacles(rule));
        }
        let standings = standings_in_cluster(&snapshot.edition, &snapshot.sources);
        let mut controllers = loaded.policies.controllers().to_vec();
        controllers.extend(self.library.controllers_for(&standings, &self.is_served));
        controllers.retain(|controller| !self.is_shadow || controller.runs_in_shadow());
        self.backend.control(controllers);
        if !self.is_shadow {
            self.backend.generate(loaded);
        }
        snapshot
    }
}

/// The standing of each object that the cluster stores, even if another has taken its place.
pub(super) fn standings_in_cluster(edition: &Edition, sources: &Sources) -> ArcVec<Standing> {
    if sources.cluster.values().next().is_none() {
        return ArcVec::default();
    }
    let in_cluster = |standing: &Standing| {
        let identity = standing.object.identity();
        let (object, source) = (sources.cluster.get(&identity)?, sources.get(&identity)?);
        if *source == Source::Cluster {
            return Some(standing.clone());
        }
        let fault = Finding::new(format!("the one of this name in {source} is in force instead"));
        let remarks = Remarks { faults: vec![fault], ..Remarks::default() };
        Some(Standing { object: object.clone(), remarks, is_superseded: false })
    };
    edition.standings.iter().filter_map(in_cluster).collect()
}
