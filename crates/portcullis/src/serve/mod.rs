//! `portcullis serve`: wires the rules, a backend and the listeners together.

mod audit;
mod certificates;
mod connected;
mod console;
mod data_dir;
mod files;
mod management;
mod options;
mod process;
mod runtimes;
mod standalone;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use portcullis_cluster::Keyring;
use portcullis_engine::{Backend, Engine, Policies, PoliciesConfig};
use portcullis_http::{Handler, Lifecycle, Transport};
use portcullis_manage::Site;
use portcullis_webhook::{Callers, Metrics, Probes, Webhook, WebhookConfig};
use tokio::net::TcpListener;
use tokio::runtime::{Handle, Runtime};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::Exit;
use certificates::Certificates;
use connected::Connected;
use files::FileSource;
use management::Management;
pub(crate) use options::Options;
use process::{start_logging, start_watchdog, stop_signal};
use runtimes::run_on;
use standalone::Standalone;

/// Certificates are polled: change notifications miss the swap of a mounted Secret, and network drives.
const RELOAD_INTERVAL: Duration = Duration::from_millis(500);

/// What the parts of a server have in common.
#[derive(Clone)]
struct Shared {
    certificates: Arc<Certificates>,
    callers: Arc<Callers>,
    keyring: watch::Sender<Option<Keyring>>,
    audits: Arc<portcullis_audit::LatestAudit>,
    /// Whether this replica leads. Standalone it does.
    leads: watch::Sender<bool>,
    metrics: Arc<Metrics>,
    lifecycle: Lifecycle,
}

impl Shared {
    /// Calls `follow` with the keyring once there is one, and whenever it changes.
    fn follow_keyring(&self, follow: impl Fn(&Keyring) + Send + 'static) {
        let mut keyrings = self.keyring.subscribe();
        keyrings.mark_changed();
        tokio::spawn(async move {
            while keyrings.changed().await.is_ok() {
                let keyring = keyrings.borrow_and_update().clone();
                keyring.iter().for_each(&follow);
            }
        });
    }
}

pub(crate) fn run(options: &Options) -> anyhow::Result<Exit> {
    let mut engine = options.rules().ready_engine()?;
    let cluster = &options.cluster;
    engine.built_in.exemptions.own_namespace =
        cluster.is_on.then(|| cluster.namespace().to_owned());
    start_logging(options);
    let runtime = Runtime::new().context("cannot start the runtime")?;
    let webhook_runtime = runtimes::for_webhook().context("cannot start the webhook's runtime")?;
    let result = runtime.block_on(serve(options, engine, webhook_runtime.handle()));
    webhook_runtime.shutdown_background();
    runtime.shutdown_background();
    result.map(|()| Exit::Passed)
}

async fn serve(options: &Options, engine: Engine, webhook_runtime: &Handle) -> anyhow::Result<()> {
    let signal = stop_signal().context("cannot listen for signals")?;
    start_watchdog(options.shutdown_delay()).context("cannot start the watchdog")?;
    let metrics = Arc::new(Metrics::default());
    let shared = Shared {
        certificates: Certificates::load(options, metrics.clone())?.into(),
        callers: Callers::new(!options.cluster.is_on || options.cluster.trust_any_caller).into(),
        keyring: watch::Sender::default(),
        audits: options.audit.latest_audit()?.into(),
        leads: watch::Sender::new(!options.cluster.is_on),
        metrics,
        lifecycle: Lifecycle::default(),
    };
    let (source, files) = FileSource::open(
        &engine,
        options.rules().policy,
        options.inventory.clone(),
        options.cluster.is_on,
    )?;
    let console_transport = console::transport(options, &shared)?;
    // Bound before anything is registered, so that a port in use changes nothing in the cluster.
    let webhook_listener = run_on(webhook_runtime, bind("webhook", options.listen)).await?;
    let console_listener = bind("console", options.console_listen).await?;
    let probe_listener = match options.probe_listen {
        Some(address) => Some(bind("probes", address).await?),
        None => None,
    };

    let stop = CancellationToken::new();
    let connected = if options.cluster.is_on { Some(Connected::new(options).await?) } else { None };
    let backend =
        connected.clone().map_or(Arc::new(Standalone) as Arc<dyn Backend>, |connected| connected);
    let policies = Arc::new(Policies::new(policies_config(options, &engine, backend), files));
    source.keep_reloading(policies.clone(), shared.metrics.clone());
    let api = connected.as_ref().map(|connected| &connected.api);
    let Management { service, journal, attendance, keeping } =
        Management::start(options, &engine, &shared, &policies, api, &stop).await?;
    let console_address = console_listener.local_addr()?;
    let start_console = |service| console::start(options, &shared, service, console_address);
    let console = service.as_ref().ok().map(start_console).transpose()?;
    audit::start(options, &engine, &shared, &policies)?;
    let controller = connected.map(|connected| {
        connected.start(options, &engine, &shared, policies.clone(), stop.clone())
    });
    if controller.is_none() {
        tracing::warn!(
            "without --cluster, only --inventory is known to exist, and nothing is claimed or created"
        );
        shared.lifecycle.mark_loaded();
        shared.lifecycle.mark_registered();
    }
    let (lifecycle, watched) = (shared.lifecycle.clone(), policies.clone());
    tokio::spawn(async move {
        lifecycle.loaded().await;
        watched.keep_warning().await;
    });
    let Shared { certificates, callers, metrics, lifecycle, .. } = shared;
    let tls = certificates.tls.clone();
    keep_reloading("certificate", &metrics, move || certificates.reload());

    let probes = Arc::new(Probes {
        policies: policies.clone(),
        metrics: metrics.clone(),
        lifecycle: lifecycle.clone(),
        webhook_runtime: webhook_runtime.clone(),
    });
    let webhook = Arc::new(Webhook::new(WebhookConfig {
        policies,
        recorder: Some(journal),
        project_paths: engine.built_in.project_paths,
        takeovers: engine.built_in.takeovers,
        callers,
        is_shadow: options.shadow,
        metrics,
        lifecycle: lifecycle.clone(),
    }));
    let listen = |listener, transport, handler: Arc<dyn Handler>| {
        portcullis_http::serve(listener, transport, handler, lifecycle.clone())
    };
    tokio::spawn(portcullis_http::serve(
        console_listener,
        console_transport,
        console::publish(options, Site::new(service, probes.clone(), console)),
        lifecycle.clone(),
    ));
    webhook_runtime.spawn(listen(webhook_listener, Transport::Guarded(tls), webhook));
    if let Some(listener) = probe_listener {
        tokio::spawn(listen(listener, Transport::Plain, probes));
    }

    signal.await;
    tracing::info!("shutting down");
    stop.cancel();
    let resigned = async {
        for task in controller.into_iter().chain(attendance) {
            drop(task.await)
        }
    };
    tokio::join!(lifecycle.shut_down(options.shutdown_delay()), resigned);
    if let Some(keeping) = keeping {
        keeping.finish().await;
    }
    Ok(())
}

fn policies_config(
    options: &Options,
    engine: &Engine,
    backend: Arc<dyn Backend>,
) -> PoliciesConfig {
    let (engine, formats, is_in_cluster) = (engine.clone(), engine.clone(), options.cluster.is_on);
    PoliciesConfig {
        library: engine.library.clone(),
        fetchers: engine.built_in.fetchers.clone(),
        assemble: Box::new(move |edition| engine.with_edition(&edition, Vec::new()).policies),
        is_served: Box::new(move |gvk| is_in_cluster && formats.is_read_from_cluster(gvk)),
        is_shadow: options.shadow,
        backend,
    }
}

async fn bind(role: &str, address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address} for the {role}"))?;
    tracing::info!(role, address = %listener.local_addr()?, "listening");
    Ok(listener)
}

/// Calls `reload` for ever, and reports each new failure once.
fn keep_reloading(
    what: &'static str,
    metrics: &Arc<Metrics>,
    reload: impl Fn() -> anyhow::Result<()> + Send + 'static,
) {
    let metrics = metrics.clone();
    std::thread::spawn(move || {
        let mut last_error = None;
        loop {
            std::thread::sleep(RELOAD_INTERVAL);
            let error = reload().err().map(|error| format!("{error:#}"));
            if error.is_some() && error != last_error {
                tracing::error!(error, "keeping the last good {what}");
                metrics.count_reload_failure();
            }
            last_error = error;
        }
    });
}
