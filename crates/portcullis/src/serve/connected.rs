//! Serving with `--cluster`.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use portcullis_admission::{
    Controller, Conversion, Effect, Facts, Inventory, ObjectRef, Obstacle, PolicySet, Query,
    Request, Rule, Stage, User, Violation,
};
use portcullis_cluster::{
    Address, Api, Cluster, ClusterContents, ClusterView, InstallationController, InstallationEvent,
    Registration, StoredPolicies, may_not_read,
};
use portcullis_engine::{
    Backend, BuiltIn, Engine, FactSource, Fetched, Policies, Reader, Snapshot,
};
use portcullis_schema::Resource;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Shared;
use super::options::Options;
use super::runtimes::run_on;

/// Short enough that a review can still be answered from the cache afterwards.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// Every change looks at all rules for their states and their registration. So the more there are, the more
/// changes of a run are taken together.
const REST_PER_OBJECT: Duration = Duration::from_micros(500);
const LONGEST_REST: Duration = Duration::from_secs(1);

pub(super) struct Connected {
    pub(super) api: Api,
    cluster: Arc<Cluster>,
    runtime: Handle,
    installation_troubles: Mutex<Vec<String>>,
    settings: Vec<String>,
}

struct ClusterFactSource {
    view: Arc<ClusterView>,
    /// Calls to the API server run here: parsing a long list would hold up the webhook's thread.
    runtime: Handle,
}

impl Connected {
    pub(super) async fn new(options: &Options) -> anyhow::Result<Arc<Self>> {
        let (settings, namespace) = (&options.cluster, options.cluster.namespace());
        let api = settings.connection.connect(CALL_TIMEOUT).await?;
        tracing::info!(server = api.server(), namespace, "connecting");
        let cluster = Arc::new(Cluster::start(&api, namespace));
        Ok(Arc::new(Self {
            api,
            cluster,
            runtime: Handle::current(),
            installation_troubles: Mutex::default(),
            settings: options.rules().arguments().to_vec(),
        }))
    }

    /// Starts following the stored policies, and the installation controller. The handle ends once
    /// the controller has stopped and resigned.
    pub(super) fn start(
        self: Arc<Self>,
        options: &Options,
        engine: &Engine,
        shared: &Shared,
        policies: Arc<Policies>,
        stop: CancellationToken,
    ) -> JoinHandle<()> {
        tokio::spawn(follow_conditions(self.cluster.clone(), policies.clone()));
        tokio::spawn(follow_policies(self.cluster.clone(), policies));
        let (settings, namespace) = (&options.cluster, options.cluster.namespace().to_owned());
        let registration = Registration {
            settings: self.settings.clone(),
            address: match &settings.webhook_url {
                Some(url) => Address::Url(url.base.clone()),
                None => Address::Service(namespace.clone()),
            },
            authority: shared.certificates.authority(),
            is_shadow: options.shadow,
            namespace,
        };
        let BuiltIn { takeovers, project_paths, .. } = &engine.built_in;
        // Where a guard is switched off, the project's own webhook goes on with that work.
        let served = project_paths.iter().filter(|path| path.objection.is_none());
        let controller =
            InstallationController::new(self.api.clone(), registration, settings.rotation_overlap)
                .with_takeovers(takeovers.clone(), served.map(|path| path.path.clone()).collect());
        let (cluster, shared) = (self.cluster.clone(), shared.clone());
        let callers = shared.callers.clone();
        let has_missed_review = move || callers.take_missed_review();
        tokio::spawn(
            controller
                .run(cluster, stop, has_missed_review, move |event| self.hear(event, &shared)),
        )
    }

    fn hear(&self, event: InstallationEvent, shared: &Shared) {
        match event {
            InstallationEvent::Keyring(keyring) => {
                shared.callers.set_path_secrets(keyring.path_secrets());
                shared.callers.set_conversion_tokens(keyring.conversion_tokens().collect());
                // Its followers need the authorities alone, and renew their connections for them.
                shared.keyring.send_if_modified(|last| {
                    let is_new = last.as_ref().is_none_or(|last| last.bundle() != keyring.bundle());
                    *last = Some(portcullis_cluster::Keyring::clone(&keyring));
                    is_new
                });
                if let Err(error) =
                    shared.certificates.issue(keyring.authority(), &keyring.bundle())
                {
                    tracing::error!(error = format!("{error:#}"), "cannot renew the certificate");
                }
            }
            InstallationEvent::Loaded => shared.lifecycle.mark_loaded(),
            InstallationEvent::CanRegister => shared.lifecycle.mark_registered(),
            InstallationEvent::Leading(is_leader) => {
                tracing::info!(is_leader, "leadership changed");
                shared.metrics.set_leader(is_leader);
                shared.leads.send_replace(is_leader);
            }
            InstallationEvent::Troubles(troubles) => {
                for trouble in &troubles {
                    tracing::warn!(trouble, "the installation is not in order");
                }
                if troubles.is_empty() {
                    tracing::info!("the installation is in order");
                }
                *self.installation_troubles.lock() = troubles;
            }
        }
    }
}

/// Keeps the states of the rules true while the registration and our rights change.
async fn follow_conditions(cluster: Arc<Cluster>, policies: Arc<Policies>) {
    loop {
        tokio::time::sleep(BETWEEN_LOOKS).await;
        if cluster.refresh_conditions() {
            let policies = policies.clone();
            drop(tokio::task::spawn_blocking(move || policies.reassess()).await);
        }
    }
}

/// Puts each change in force. A policy can define another policy kind, so loading is complete only
/// when every known kind has been read in full and no new kind has turned up.
async fn follow_policies(cluster: Arc<Cluster>, policies: Arc<Policies>) {
    let (mut stored, mut snapshots) = (StoredPolicies::new(&cluster), policies.changes());
    let (mut is_in_force, mut is_loaded, mut next_load) = (false, false, Instant::now());
    loop {
        if is_loaded {
            tokio::time::sleep_until(next_load).await;
        }
        snapshots.mark_unchanged();
        if let Some(ClusterContents { objects, served, version }) =
            stored.changed_contents(&policies.kinds_served())
        {
            let rest = REST_PER_OBJECT.saturating_mul(objects.len().try_into().unwrap_or(u32::MAX));
            let compiler = policies.clone();
            let compiling =
                tokio::task::spawn_blocking(move || compiler.set_cluster(objects, served, version));
            is_in_force = compiling.await.is_ok();
            next_load = Instant::now() + rest.min(LONGEST_REST);
            let bug = "keeping the last good policies: loading them hit a bug in Portcullis";
            policies.set_trouble("cluster", (!is_in_force).then(|| bug.to_owned()));
            continue;
        }
        if is_in_force && stored.is_whole() {
            cluster.mark_policies_loaded();
            is_loaded = true;
        }
        tokio::select! {
            () = stored.changed() => {}
            _ = snapshots.changed() => {}
        }
    }
}

#[async_trait::async_trait]
impl Reader for ClusterFactSource {
    async fn read(&self, queries: Vec<Query>) -> Vec<(Query, Fetched)> {
        let view = self.view.clone();
        run_on(&self.runtime, async move { view.read(queries).await }).await
    }
}

#[async_trait::async_trait]
impl FactSource for ClusterFactSource {
    fn facts(&self) -> Arc<dyn Facts> {
        self.view.clone().facts()
    }

    async fn carry_out(&self, effects: &[Effect]) -> Vec<Violation> {
        let (view, effects) = (self.view.clone(), effects.to_vec());
        run_on(&self.runtime, async move { view.carry_out(&effects).await }).await
    }
}

impl Backend for Connected {
    fn fact_source(
        &self,
        policies: &Arc<PolicySet>,
        files: &Inventory,
        given: Vec<ObjectRef>,
    ) -> Arc<dyn FactSource> {
        let view = self.cluster.enforce(policies, files, given);
        Arc::new(ClusterFactSource { view, runtime: self.runtime.clone() })
    }

    fn control(&self, controllers: Vec<Arc<dyn Controller>>) {
        self.cluster.assign(controllers);
    }

    fn generate(&self, snapshot: &Snapshot) {
        self.cluster.generate(snapshot);
    }

    fn obstacles(&self, rule: &Rule) -> Vec<Obstacle> {
        self.cluster.obstacles(rule)
    }

    fn reader(&self, kind: &Resource) -> Option<(User, String)> {
        Some((self.cluster.user()?.clone(), may_not_read(kind)))
    }

    fn conversion(&self, stage: Stage, request: &Request<'_>, policies: &PolicySet) -> Conversion {
        self.cluster.conversion(stage, request, policies)
    }

    fn settings(&self) -> Vec<String> {
        self.settings.clone()
    }

    fn reports(&self) -> Vec<String> {
        self.cluster.reports()
    }

    fn troubles(&self) -> Vec<String> {
        self.cluster
            .troubles()
            .into_iter()
            .chain(self.installation_troubles.lock().clone())
            .collect()
    }
}
