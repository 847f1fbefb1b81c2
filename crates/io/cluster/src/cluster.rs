//! A real cluster, and all that lasts while the policies change.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use portcullis_admission::{
    Controller, Conversion, Inventory, ObjectRef, Obstacle, PolicySet, Request, Rule, Stage, State,
    User,
};
use portcullis_engine::Snapshot;
use portcullis_schema::{GroupKind, Resource};
use tokio::runtime::Handle;
use tokio::sync::{OnceCell, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::api::Api;
use crate::claims::{Claims, KeyIndex, LedgerLocation};
use crate::cluster_view::ClusterView;
use crate::discovery::{self, Served};
use crate::generation::{Generator, Progress};
use crate::reconciler::{Duty, Reconciler};
use crate::registration::Registered;
use crate::rights::{self, Rights};
use crate::watch::{Detail, Watch, Watches, loading};

/// What the states of rules rest on, besides the rules.
#[derive(Default)]
struct Conditions {
    registered: Arc<Registered>,
    /// For each kind that is watched, what is wrong with that.
    kinds: HashMap<GroupKind, Option<Obstacle>>,
    rights: Arc<Rights>,
    generation: Arc<Progress>,
}

/// Makes a [`ClusterView`] for each set of rules, and runs the controllers of the latest.
pub struct Cluster {
    api: Api,
    runtime: Handle,
    namespace: String,
    pub(crate) watches: Arc<Watches>,
    pub(crate) served: watch::Receiver<Served>,
    pub(crate) view: watch::Sender<Option<Arc<ClusterView>>>,
    pub(crate) registered: watch::Sender<Arc<Registered>>,
    pub(crate) user: OnceCell<User>,
    conditions: Mutex<Arc<Conditions>>,
    has_policies: CancellationToken,
    reconcilers: Mutex<Vec<Reconciler>>,
    reconciles: watch::Sender<bool>,
    generator: Generator,
    rights: watch::Receiver<Arc<Rights>>,
    _rights: AbortOnDropHandle<()>,
    _discovery: AbortOnDropHandle<()>,
}

impl Cluster {
    /// Reservations are kept in `namespace`.
    pub fn start(api: &Api, namespace: &str) -> Self {
        let watches = Arc::new(Watches::new(api.clone()));
        let (sender, served) = watch::channel(Served::default());
        let discovery = tokio::spawn(discovery::follow(api.clone(), watches.clone(), sender));
        let (view, (answers, rights)) = (watch::Sender::default(), watch::channel(Arc::default()));
        let asking = tokio::spawn(rights::follow(api.clone(), view.subscribe(), answers));
        let (reconciles, is_leader) = watch::channel(false);
        Self {
            generator: Generator::start(api, namespace, watches.clone(), is_leader),
            api: api.clone(),
            runtime: Handle::current(),
            namespace: namespace.to_owned(),
            watches,
            served,
            view,
            registered: watch::Sender::default(),
            user: OnceCell::new(),
            conditions: Mutex::default(),
            has_policies: CancellationToken::new(),
            reconcilers: Mutex::default(),
            reconciles,
            rights,
            _rights: AbortOnDropHandle::new(asking),
            _discovery: AbortOnDropHandle::new(discovery),
        }
    }

    /// Starts what these rules need, and waits for none of it. What only earlier rules needed stops when
    /// their last request ends. `files` go on top of the cluster's objects, and `given` are the policy
    /// objects that came with them.
    pub fn enforce(
        &self,
        policies: &Arc<PolicySet>,
        files: &Inventory,
        given: Vec<ObjectRef>,
    ) -> Arc<ClusterView> {
        let _runtime = self.runtime.enter();
        let whole = |kind: &Resource| (kind.gvk.group_kind(), self.watches.of(kind, Detail::Whole));
        let kinds = [policies.kinds_cached(), policies.kinds_read_if_cached(None)].concat();
        let watches: HashMap<_, _> = kinds.iter().map(whole).collect();
        let keyed = policies.keyed_kinds().into_iter().filter_map(|resource| {
            let kind = resource.gvk.group_kind();
            let claims = self.claims(policies, &kind, watches.get(&kind)?);
            Some((kind, claims))
        });
        let view = Arc::new(ClusterView {
            api: self.api.clone(),
            policies: policies.clone(),
            lists: Default::default(),
            claims: keyed.collect(),
            watches,
            unwatched: policies.kinds_read_live(),
            files: files.reindexed(policies),
            given,
        });
        self.view.send_replace(Some(view.clone()));
        view
    }

    /// The present keeper of a kind if its rules are the same, or else a new one.
    fn claims(&self, policies: &PolicySet, kind: &GroupKind, watch: &Arc<Watch>) -> Arc<Claims> {
        let index = KeyIndex::new(watch.clone(), policies.keyed_rules(kind).cloned().collect());
        let present = self.present().and_then(|view| view.claims.get(kind).cloned());
        present.filter(|claims| claims.index.is_like(&index)).unwrap_or_else(|| {
            let place = LedgerLocation::new(&self.namespace, &watch.resource);
            Claims::start(&self.api, index, place).into()
        })
    }

    /// Runs these controllers while this replica leads, in place of any others.
    pub fn assign(&self, controllers: Vec<Arc<dyn Controller>>) {
        let _runtime = self.runtime.enter();
        let mut reconcilers = self.reconcilers.lock();
        reconcilers.truncate(controllers.len());
        for (position, controller) in controllers.into_iter().enumerate() {
            let detail = Detail::Trimmed(position, controller.clone());
            let reads = controller.reads();
            let watches = reads.iter().map(|kind| self.watches.of(kind, detail.clone())).collect();
            let duty = Duty { controller, watches };
            match reconcilers.get(position) {
                Some(reconciler) => reconciler.assign(duty),
                None => {
                    reconcilers.push(Reconciler::start(
                        &self.api,
                        duty,
                        self.reconciles.subscribe(),
                    ));
                }
            }
        }
    }

    /// Carries out the generating rules of a snapshot while this replica leads, in place of any others.
    pub fn generate(&self, snapshot: &Snapshot) {
        self.generator.assign(snapshot);
    }

    pub(crate) fn present(&self) -> Option<Arc<ClusterView>> {
        self.view.borrow().clone()
    }

    /// Looks at the registration and the watches, and says whether [`obstacles`](Self::obstacles) may
    /// have changed by that.
    pub fn refresh_conditions(&self) -> bool {
        let view = self.present();
        let watches = view.iter().flat_map(|view| &view.watches);
        let now = Conditions {
            registered: self.registered.borrow().clone(),
            kinds: watches.map(|(kind, watch)| (kind.clone(), watch.obstacle())).collect(),
            rights: self.rights.borrow().clone(),
            generation: self.generator.progress(),
        };
        let mut last = self.conditions.lock();
        let has_changed = !Arc::ptr_eq(&last.registered, &now.registered)
            || last.kinds != now.kinds
            || !Arc::ptr_eq(&last.rights, &now.rights)
            || !Arc::ptr_eq(&last.generation, &now.generation);
        *last = now.into();
        has_changed
    }

    /// What in the cluster keeps a rule from being enforced.
    pub fn obstacles(&self, rule: &Rule) -> Vec<Obstacle> {
        let Some(view) = self.present() else { return Vec::new() };
        let Conditions { registered, kinds, rights, generation } = &*self.conditions.lock().clone();
        let are_all_read = view.watches.keys().all(|kind| kinds.get(kind) == Some(&None));
        let read = if are_all_read { Vec::new() } else { view.policies.kinds_read_by(rule) };
        let unread = read.iter().filter_map(|resource| {
            kinds
                .get(&resource.gvk.group_kind())
                .cloned()
                .unwrap_or_else(|| Some(loading(resource)))
        });
        let unsent = registered.obstacle(rule, &view.policies, &view.files.discovery);
        let all = unsent.into_iter().chain(unread).chain(rights.obstacles(rule));
        all.chain(generation.obstacles(rule)).collect()
    }

    /// Whether some rule waits for the leader to register it.
    pub(crate) fn has_pending_rules(&self) -> bool {
        let (Some(view), registered) = (self.present(), self.registered.borrow().clone()) else {
            return false;
        };
        let obstacle = |rule| registered.obstacle(rule, &view.policies, &view.files.discovery);
        view.policies
            .rules()
            .iter()
            .filter_map(obstacle)
            .any(|obstacle| obstacle.state == State::Pending)
    }

    /// Who converts a request that has come through our own webhook configurations.
    pub fn conversion(
        &self,
        stage: Stage,
        request: &Request<'_>,
        policies: &PolicySet,
    ) -> Conversion {
        self.registered.borrow().conversion(stage, request, policies)
    }

    /// Who the API server takes us for, once it has said.
    pub fn user(&self) -> Option<&User> {
        self.user.get()
    }

    /// Says that every source of policies has been heard, so that the present rules are all there are.
    pub fn mark_policies_loaded(&self) {
        self.has_policies.cancel();
    }

    /// Returns when the policies have loaded, and each kind that they read has too or has failed by name.
    pub(crate) async fn loaded(&self) {
        self.has_policies.cancelled().await;
        let mut watches: Vec<_> =
            self.reconcilers.lock().iter().flat_map(Reconciler::watches).collect();
        watches.extend(self.present().iter().flat_map(|view| view.watches.values().cloned()));
        for watch in watches {
            watch.loaded().await;
        }
    }

    /// The kinds that cannot be watched, and the ledgers that cannot be written.
    pub fn troubles(&self) -> Vec<String> {
        let mut lines = self.watches.troubles();
        lines.extend(self.served.borrow().trouble.clone());
        if let Some(view) = self.present() {
            lines.extend(view.claims.values().filter_map(|claims| claims.trouble.borrow().clone()));
        }
        lines
    }

    /// What controllers cannot fix. Only the leader knows.
    pub fn reports(&self) -> Vec<String> {
        self.reconcilers.lock().iter().flat_map(Reconciler::reports).collect()
    }

    /// Starts or stops the controllers.
    pub(crate) fn set_reconciling(&self, is_on: bool) {
        self.reconciles.send_replace(is_on);
    }

    /// Clears out reservations that a crashed replica left behind.
    pub(crate) fn sweep(&self) {
        if let Some(view) = self.present() {
            view.claims.values().for_each(|claims| claims.sweep());
        }
    }
}
