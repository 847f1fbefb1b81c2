//! Turns the sources of policy objects into snapshots. Compiling happens on the thread of whoever
//! brings the change, and requests go on under the last snapshot meanwhile.

mod approver_check;
mod broken_rule;
mod config;
mod submission_check;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use portcullis_admission::{Inventory, ObjectRef, PolicyObject, PolicyObjects, State};
use portcullis_schema::{KubernetesVersion, Resource};
use tokio::sync::watch;

use crate::{Backend, Snapshot, Source, Sources};
pub use broken_rule::BrokenRule;
pub use config::PoliciesConfig;

const SETTLING: Duration = Duration::from_millis(500);

/// What was given as files.
#[derive(Clone)]
pub struct Files {
    /// The policy objects, each with the name of its file.
    pub policies: Vec<(PolicyObject, Arc<str>)>,
    /// The other objects, and the kinds that are known without a cluster.
    pub inventory: Inventory,
}

struct Inputs {
    sources: Sources,
    served: Arc<[Resource]>,
    version: KubernetesVersion,
    inventory: Inventory,
    /// Whether the library has had every change so far. A load that hit a bug may have lost one.
    is_loaded: bool,
}

impl Inputs {
    fn set_files(&mut self, Files { policies, inventory }: Files) {
        let keyed =
            policies.into_iter().map(|(one, file)| (one.identity(), (one, Source::File(file))));
        (self.sources.files, self.inventory) = (Arc::new(keyed.collect()), inventory);
    }
}

/// The objects that have changed, or `None` if all have to be loaded again.
type Changed = Option<Vec<ObjectRef>>;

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
        let (sources, served, version) = Default::default();
        let inventory = files.inventory.clone();
        let mut inputs = Inputs { sources, served, version, inventory, is_loaded: true };
        inputs.set_files(files);
        let loaded = config.load(&inputs);
        loaded.policies.prepare();
        Self {
            present: ArcSwap::from_pointee(config.assess(&loaded)),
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
        self.change(true, |inputs| {
            inputs.set_files(files);
            None
        })
    }

    /// Replaces the objects of the management API's store.
    pub fn set_store(&self, objects: Vec<PolicyObject>) -> Arc<Snapshot> {
        self.change(true, |inputs| Some(replace(&mut inputs.sources.store, objects)))
    }

    /// Adds, replaces and deletes some of them. This loads only what they bear on, and leaves the indexes
    /// to the next request, since writes come in runs.
    pub fn edit_store(&self, stored: Vec<PolicyObject>, deleted: Vec<ObjectRef>) -> Arc<Snapshot> {
        self.change(false, |inputs| {
            deleted.iter().for_each(|identity| inputs.sources.store.remove(identity));
            let changed = stored.iter().map(PolicyObject::identity).chain(deleted).collect();
            inputs.sources.store.extend(stored);
            Some(changed)
        })
    }

    /// Replaces the cluster's policy objects, the kinds that it serves, and its release.
    pub fn set_cluster(
        &self,
        objects: Vec<PolicyObject>,
        served: Arc<[Resource]>,
        version: KubernetesVersion,
    ) -> Arc<Snapshot> {
        self.change(true, |inputs| {
            let has_same_kinds = Arc::ptr_eq(&inputs.served, &served) && inputs.version == version;
            (inputs.served, inputs.version) = (served, version);
            Some(replace(&mut inputs.sources.cluster, objects)).filter(|_| has_same_kinds)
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
        let (_, loaded) = &*self.inputs.lock();
        self.publish(self.config.assess(loaded));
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
            let wrong = snapshot.statuses_in(State::needs_attention);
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

    fn change(&self, prepares: bool, edit: impl FnOnce(&mut Inputs) -> Changed) -> Arc<Snapshot> {
        let (inputs, loaded) = &mut *self.inputs.lock();
        let was_loaded = std::mem::take(&mut inputs.is_loaded);
        *loaded = match edit(inputs).filter(|_| was_loaded) {
            Some(changed) => self.config.load_changed(inputs, changed, loaded),
            None => self.config.load(inputs),
        };
        inputs.is_loaded = true;
        if prepares {
            loaded.policies.prepare();
        }
        let (objects, rules) = (loaded.edition.standings.len(), loaded.edition.rules.len());
        tracing::debug!(objects, rules, "policies in force");
        self.publish(self.config.assess(loaded))
    }

    fn publish(&self, snapshot: Snapshot) -> Arc<Snapshot> {
        let snapshot = Arc::new(snapshot);
        self.present.store(snapshot.clone());
        self.changes.send_replace(());
        snapshot
    }
}

/// Names those that differ.
fn replace(present: &mut PolicyObjects, objects: Vec<PolicyObject>) -> Vec<ObjectRef> {
    std::mem::replace(present, objects.into_iter().collect()).differences(present)
}
