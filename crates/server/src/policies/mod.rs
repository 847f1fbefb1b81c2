//! Turns the sources of policy objects into snapshots. Compiling happens on the thread of whoever
//! brings the change, and requests go on under the last snapshot meanwhile.

mod casualty;
mod neighbours;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use portcullis_admission::{
    Edition, Finding, Inventory, Library, ObjectRef, PolicyObject, PolicySet, Remarks, Standing,
};
use portcullis_schema::{Gvk, Resource};
use tokio::sync::watch;

use crate::{Backend, Snapshot, Source};
pub use casualty::Casualty;
use neighbours::Neighbours;

/// What snapshots are made with.
pub struct PoliciesConfig {
    /// The loaders.
    pub library: Arc<Library>,
    /// Joins an edition to the guards.
    pub assemble: Box<dyn Fn(Edition) -> Arc<PolicySet> + Send + Sync>,
    /// Whether the policy objects of a kind are taken from the cluster.
    pub is_served: Box<dyn Fn(&Gvk) -> bool + Send + Sync>,
    /// Whether faulty ones are refused when they are submitted there.
    pub checks_submissions: bool,
    /// The cluster, or what stands in for one.
    pub backend: Arc<dyn Backend>,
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
    store: Vec<PolicyObject>,
    files: Files,
}

/// The policies in force, as they change. Each `set_…` blocks until its change is in force, and
/// returns the snapshot that it made, so call it off the network threads.
pub struct Policies {
    config: PoliciesConfig,
    inputs: Mutex<Inputs>,
    present: ArcSwap<Snapshot>,
    changes: watch::Sender<()>,
    troubles: Mutex<BTreeMap<&'static str, String>>,
}

impl Policies {
    /// Starts with the files alone. Mark the server as loaded only once every other source is set.
    pub fn new(config: PoliciesConfig, files: Files) -> Self {
        let inputs = Inputs { cluster: Vec::new(), served: Vec::new(), store: Vec::new(), files };
        Self {
            present: ArcSwap::from_pointee(config.snapshot(&inputs)),
            config,
            inputs: inputs.into(),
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

    /// Replaces the cluster's policy objects, and the kinds that it serves.
    pub fn set_cluster(&self, objects: Vec<PolicyObject>, served: Vec<Resource>) -> Arc<Snapshot> {
        self.change(|inputs| (inputs.cluster, inputs.served) = (objects, served))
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

    /// What is not as it should be, a line each.
    pub fn troubles(&self) -> Vec<String> {
        let sources = self.troubles.lock().values().cloned().collect();
        [sources, self.config.backend.troubles(), self.present().troubles()].concat()
    }

    pub(crate) fn reports(&self) -> Vec<String> {
        self.config.backend.reports()
    }

    fn change(&self, edit: impl FnOnce(&mut Inputs)) -> Arc<Snapshot> {
        let mut inputs = self.inputs.lock();
        edit(&mut inputs);
        let snapshot = Arc::new(self.config.snapshot(&inputs));
        self.present.store(snapshot.clone());
        self.changes.send_replace(());
        let (objects, rules) = (snapshot.edition.standings.len(), snapshot.edition.rules.len());
        tracing::debug!(objects, rules, "policies in force");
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

    fn snapshot(&self, inputs: &Inputs) -> Snapshot {
        let mut files = inputs.files.inventory.clone();
        // What is known without the cluster comes with schemas, so it stays.
        let is_new =
            |served: &&Resource| inputs.files.inventory.discovery.find(&served.gvk).is_none();
        files.discovery.extend(inputs.served.iter().filter(is_new).cloned());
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
        if self.checks_submissions && !kinds.is_empty() {
            let mut served = self.kinds_served(&Edition::default());
            served.retain(|kind| inputs.served.iter().any(|own| own.gvk == kind.gvk));
            let neighbours = Neighbours {
                library: self.library.clone(),
                discovery: discovery.clone(),
                stored: inputs.cluster.clone(),
                given: objects[inputs.cluster.len()..].to_vec(),
                served,
            };
            enforced.rules.push(neighbours.rule(kinds));
        }
        let policies = (self.assemble)(enforced);
        let standings = standings_in_cluster(&edition, &sources, &inputs.cluster);
        let controllers = self.library.controllers_for(&standings, &self.is_served);
        let world = self.backend.world(&policies, &files, controllers);
        Snapshot { policies, edition, sources, discovery, files, world }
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
