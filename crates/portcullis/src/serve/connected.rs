//! Serving with `--cluster`.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use portcullis_admission::{Effect, Facts, Fetched, Query, Violation};
use portcullis_cluster::{Address, Api, Cluster, Registration, Steward, StewardEvent};
use portcullis_server::Backend;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::Shared;
use super::options::Options;

/// Short enough that a review can still be answered from the cache afterwards.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Connected {
    cluster: Arc<Cluster>,
    steward_trouble: Mutex<Option<String>>,
}

impl Connected {
    /// Starts the watches and the steward. The handle ends once the steward has stopped and resigned.
    pub(super) async fn start(
        options: &Options,
        shared: &Shared,
        stop: CancellationToken,
    ) -> anyhow::Result<(Arc<Self>, JoinHandle<()>)> {
        let (settings, policies) = (&options.cluster, &shared.catalog.policies);
        let api =
            Api::connect(settings.kubeconfig.as_deref(), settings.context.as_deref(), CALL_TIMEOUT)
                .await?;
        let namespace = settings.namespace().to_owned();
        tracing::info!(server = api.server(), namespace, "connecting");
        let cluster = Arc::new(Cluster::start(&api, policies, &namespace));
        let connected =
            Arc::new(Self { cluster: cluster.clone(), steward_trouble: Mutex::default() });
        let registration = Registration {
            policies: policies.clone(),
            settings: options.rules().to_arguments(),
            address: match &settings.webhook_url {
                Some(url) => Address::Url(url.base.clone()),
                None => Address::Service(namespace.clone()),
            },
            authority: shared.certificates.authority(),
            is_shadow: options.shadow,
        };
        let steward = Steward::new(api, namespace, registration, settings.rotation_overlap);
        let (listener, shared) = (connected.clone(), shared.clone());
        let running = steward.run(cluster, stop, move |event| listener.hear(event, &shared));
        Ok((connected, tokio::spawn(running)))
    }

    fn hear(&self, event: StewardEvent, shared: &Shared) {
        match event {
            StewardEvent::Keyring(keyring) => {
                shared.callers.set_path_secrets(keyring.path_secrets());
                if let Err(error) =
                    shared.certificates.issue(keyring.authority(), &keyring.bundle())
                {
                    tracing::error!(error = format!("{error:#}"), "cannot renew the certificate");
                }
            }
            StewardEvent::Loaded => shared.lifecycle.mark_loaded(),
            StewardEvent::Leading(is_leader) => {
                tracing::info!(is_leader, "leadership changed");
                shared.metrics.set_leader(is_leader);
            }
            StewardEvent::Trouble(trouble) => {
                match &trouble {
                    Some(trouble) => tracing::warn!(trouble, "the installation is not in order"),
                    None => tracing::info!("the installation is in order"),
                }
                *self.steward_trouble.lock() = trouble;
            }
        }
    }
}

#[async_trait::async_trait]
impl Backend for Connected {
    fn facts(&self, will_claim: bool) -> Arc<dyn Facts> {
        self.cluster.facts(will_claim)
    }

    async fn fetch(&self, queries: Vec<Query>, fetched: &mut Fetched) {
        self.cluster.fetch(queries, fetched).await;
    }

    async fn carry_out(&self, effects: &[Effect]) -> Vec<Violation> {
        self.cluster.carry_out(effects).await
    }

    fn reports(&self) -> Vec<String> {
        self.cluster.reports()
    }

    fn troubles(&self) -> Vec<String> {
        self.cluster.troubles().into_iter().chain(self.steward_trouble.lock().clone()).collect()
    }
}
