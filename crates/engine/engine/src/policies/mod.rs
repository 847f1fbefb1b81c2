//! Turns the sources of policy objects into snapshots. Compiling happens on the thread of whoever
//! brings the change, and requests go on under the last snapshot meanwhile.

mod broken_rule;
mod submission_check;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use portcullis_admission::{
    Edition, Finding, Inventory, Library, ObjectRef, Obstacle, Origin, PolicyObject, PolicySet,
    Remarks, Rule, Standing, State, rules_reviews,
};
use portcullis_schema::{Gvk, KubernetesVersion, Resource};
use tokio::sync::watch;

use crate::team::Reviewer;
use crate::{Backend, Fetchers, Snapshot, Source};
pub use broken_rule::BrokenRule;
use submission_check::SubmissionCheck;

const SETTLING: Duration = Duration::from_millis(500);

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

/// What was given as files.
#[derive(Clone)]
pub struct Files {
    /// The policy objects, each with the name of its file.
    pub policies: Vec<(PolicyObject, Arc<str>)>,
    /// The other objects, and the kinds that are known without a cluster.
    pub inventory: Inventory,
}

struct Inputs {
    cluster: Vec<PolicyObject>,
    served: Vec<Resource>,
    version: KubernetesVersion,
    store: Vec<PolicyObject>,
    files: Files,
}

/// The policies in force, as they change. Each `set_…` blocks until its change is in force, and
/// returns the snapshot that it made, so call it off the network threads.
pub struct Policies {
    config: PoliciesConfig,
    /// With the snapshot that they load as, before anything stands in the way of its rules.
    inputs: Mutex<(Inputs, Snapshot)>,
    present: ArcSwap<Snapshot>,
    changes: watch::Sender<()>,
    troubles: Mutex<BTreeMap<&'static str, String>>,
}

impl Policies {
    /// Starts with the files alone. Mark the server as loaded only once every other source is set.
    pub fn new(config: PoliciesConfig, files: Files) -> Self {
        let (cluster, served, version, store) = Default::default();
        let inputs = Inputs { cluster, served, version, store, files };
        let loaded = config.load(&inputs);
        Self {
            present: ArcSwap::from_pointee(config.assess(&loaded, &inputs)),
            config,
            inputs: (inputs, loaded).into(),
            changes: watch::Sender::default(),
            troubles: Mutex::default(),
        }
    }

    /// What is in force now.
    pub fn present(&self) -> Arc<Snapshot> {
        self.present.load_full()
    }

    /// Tells of each new snapshot.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Replaces what came from files.
    pub fn set_files(&self, files: Files) -> Arc<Snapshot> {
        self.change(|inputs| inputs.files = files)
    }

    /// Replaces the objects of the management API's store.
    pub fn set_store(&self, objects: Vec<PolicyObject>) -> Arc<Snapshot> {
        self.change(|inputs| inputs.store = objects)
    }

    /// Replaces the cluster's policy objects, the kinds that it serves, and its release.
    pub fn set_cluster(
        &self,
        objects: Vec<PolicyObject>,
        served: Vec<Resource>,
        version: KubernetesVersion,
    ) -> Arc<Snapshot> {
        self.change(|inputs| {
            (inputs.cluster, inputs.served, inputs.version) = (objects, served, version)
        })
    }

    /// The policy kinds to take from the cluster now. Some are defined by policy objects.
    pub fn kinds_served(&self) -> Vec<Resource> {
        self.config.kinds_served(&self.present().edition)
    }

    /// Says on the readiness page why a source is not followed, or takes that back.
    pub fn set_trouble(&self, source: &'static str, trouble: Option<String>) {
        match trouble {
            Some(trouble) => self.troubles.lock().insert(source, trouble),
            None => self.troubles.lock().remove(source),
        };
    }

    /// Works out the states anew, after a change in what the backend has in the way of rules.
    pub fn reassess(&self) {
        let (inputs, loaded) = &*self.inputs.lock();
        self.publish(self.config.assess(loaded, inputs));
    }

    /// What is not as it should be, a line each.
    pub fn troubles(&self) -> Vec<String> {
        [self.source_troubles(), self.present().troubles()].concat()
    }

    /// Logs each rule that drops out of force, until the process ends.
    pub async fn keep_warning(self: Arc<Self>) {
        let (mut changes, mut told) = (self.changes(), HashSet::new());
        loop {
            // Objects that are applied together arrive one by one.
            tokio::time::sleep(SETTLING).await;
            changes.mark_unchanged();
            let snapshot = self.present();
            let wrong = snapshot.statuses().filter(|status| status.state.needs_attention());
            let lines: HashSet<_> = wrong.map(|status| status.to_string()).collect();
            lines
                .difference(&told)
                .for_each(|trouble| tracing::warn!(trouble, "not in force as written"));
            told = lines;
            drop(snapshot);
            if changes.changed().await.is_err() {
                return;
            }
        }
    }

    pub fn source_troubles(&self) -> Vec<String> {
        let sources = self.troubles.lock().values().cloned().collect();
        [sources, self.config.backend.troubles()].concat()
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.config.backend
    }

    fn change(&self, edit: impl FnOnce(&mut Inputs)) -> Arc<Snapshot> {
        let (inputs, loaded) = &mut *self.inputs.lock();
        edit(inputs);
        *loaded = self.config.load(inputs);
        let (objects, rules) = (loaded.edition.standings.len(), loaded.edition.rules.len());
        tracing::debug!(objects, rules, "policies in force");
        self.publish(self.config.assess(loaded, inputs))
    }

    fn publish(&self, snapshot: Snapshot) -> Arc<Snapshot> {
        let snapshot = Arc::new(snapshot);
        self.present.store(snapshot.clone());
        self.changes.send_replace(());
        snapshot
    }
}

impl PoliciesConfig {
    fn kinds_served(&self, edition: &Edition) -> Vec<Resource> {
        let mut kinds = [self.library.resources(), edition.resources.clone()].concat();
        let mut seen = HashSet::new();
        kinds.retain(|kind| (self.is_served)(&kind.gvk) && seen.insert(kind.gvk.group_kind()));
        kinds
    }

    fn load(&self, inputs: &Inputs) -> Snapshot {
        let mut files = inputs.files.inventory.clone();
        files.discovery.learn(&inputs.served, inputs.version);
        let discovery = Arc::new(files.discovery.clone());

        let cluster = inputs.cluster.iter().map(|object| (object, Source::Cluster));
        let store = inputs.store.iter().map(|object| (object, Source::Store));
        let given = inputs.files.policies.iter();
        let given = given.map(|(object, file)| (object, Source::File(file.clone())));
        let (objects, sources): (Vec<_>, HashMap<_, _>) = cluster
            .chain(store)
            .chain(given)
            .map(|(object, source)| (object.clone(), (object.identity(), source)))
            .unzip();
        let edition = self.library.load(objects.clone(), &discovery);

        let mut enforced = Edition { standings: Vec::new(), ..edition.clone() };
        let kinds = self.kinds_served(&edition);
        if !self.is_shadow && !kinds.is_empty() {
            let mut served = self.kinds_served(&Edition::default());
            served.retain(|kind| inputs.served.iter().any(|resource| resource.gvk == kind.gvk));
            let submission_check = SubmissionCheck {
                library: self.library.clone(),
                discovery: discovery.clone(),
                stored: inputs.cluster.clone(),
                given: objects[inputs.cluster.len()..].to_vec(),
                served,
                backend: self.backend.clone(),
            };
            enforced.rules.push(submission_check.rule(kinds));
        }
        let review = rules_reviews().gvk;
        if !self.is_shadow && inputs.served.iter().any(|resource| resource.gvk == review) {
            let (library, settings) = (self.library.clone(), self.backend.settings());
            let standings = edition.standings.clone();
            enforced.rules.push(Reviewer { library, standings, settings }.rule());
        }
        let policies = (self.assemble)(enforced);
        let given = inputs.files.policies.iter().map(|(object, _)| object.identity());
        let fact_source = self.backend.fact_source(&policies, &files, given.collect());
        Snapshot {
            policies,
            edition,
            guards: BTreeMap::new(),
            fetchers: self.fetchers.clone(),
            sources,
            discovery,
            files,
            fact_source,
        }
    }

    /// Adds what stands in the way of each rule, and has the controllers write that down.
    fn assess(&self, loaded: &Snapshot, inputs: &Inputs) -> Snapshot {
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
        let standings = standings_in_cluster(&snapshot.edition, &snapshot.sources, &inputs.cluster);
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
fn standings_in_cluster(
    edition: &Edition,
    sources: &HashMap<ObjectRef, Source>,
    stored: &[PolicyObject],
) -> Vec<Standing> {
    let stored: HashMap<_, _> = stored.iter().map(|object| (object.identity(), object)).collect();
    let in_cluster = |standing: &Standing| {
        let identity = standing.object.identity();
        let (object, source) = (*stored.get(&identity)?, sources.get(&identity)?);
        if *source == Source::Cluster {
            return Some(standing.clone());
        }
        let fault = Finding::new(format!("the one of this name in {source} is in force instead"));
        let remarks = Remarks { faults: vec![fault], ..Remarks::default() };
        Some(Standing { object: object.clone(), remarks, is_superseded: false })
    };
    edition.standings.iter().filter_map(in_cluster).collect()
}
