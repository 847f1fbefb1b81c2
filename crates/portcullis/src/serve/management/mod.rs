//! Wires up the management API: its store, its gate, the journal of decisions and the peers.

mod knowledge;
mod options;

use std::net::{IpAddr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::Arc;

use anyhow::{Context, bail};
use portcullis_cluster::Api;
use portcullis_engine::{Engine, Policies};
use portcullis_http::Transport;
use portcullis_journal::history::Histories;
use portcullis_journal::{Archive, Copies, Journal, Keeping, Peers, Sink};
use portcullis_manage::{
    ClusterStore, Code, Gate, LocalStore, RejectionFile, Service, ServiceConfig, Store,
};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::data_dir::DataDir;
use super::{Options, Shared, bind};
use knowledge::Providers;
pub(super) use options::ManagementOptions;

const STORE_FILE: &str = "store.db";
const REJECTIONS_FILE: &str = "rejections.db";

pub(super) struct Management {
    /// Or why there is none.
    pub(super) service: portcullis_manage::Result<Arc<Service>>,
    pub(super) journal: Arc<Journal>,
    /// Ends once the other replicas have been told that this one leaves.
    pub(super) attendance: Option<JoinHandle<()>>,
    pub(super) keeping: Option<Keeping>,
}

impl Management {
    /// Standalone, the stored objects are in force when this returns.
    pub(super) async fn start(
        options: &Options,
        engine: &Engine,
        shared: &Shared,
        policies: &Arc<Policies>,
        api: Option<&Api>,
        stop: &CancellationToken,
    ) -> anyhow::Result<Self> {
        let settings = &options.management;
        let mut sinks = Vec::from_iter(api.map(|api| Sink::events(api.clone(), &shared.metrics)));
        if let Some(url) = settings.notify_url()? {
            sinks.push(Sink::post(url, &shared.metrics).context("cannot use --notify-url")?);
        }
        let journal = Arc::new(Journal::new(options.shadow, sinks));
        let (mut peers, mut attendance) = (None, None);
        let (gate, store): (_, Box<dyn Store>) = if let Some(api) = api {
            let replicas =
                Arc::new(Peers::new(api.clone(), options.cluster.namespace(), journal.replica()));
            attendance = Some(join_peers(&replicas, options, shared, api, stop.clone()).await?);
            peers = Some(replicas);
            let histories = Histories(api.clone());
            histories.follow(journal.authors());
            (Gate::cluster(api)?, Box::new(ClusterStore(histories)))
        } else {
            let folder = DataDir::open(options.data_dir.as_deref());
            let is_used = folder
                .as_ref()
                .is_ok_and(|folder| folder.has_token() || folder.path(STORE_FILE).exists());
            let (token, store) = match folder
                .and_then(|folder| open_store(&folder, settings.new_store, policies))
            {
                // With a given certificate and no stored rule, admission needs no folder to write in.
                Err(error) if options.tls.tls_cert.is_some() && !is_used => {
                    tracing::warn!(error = format!("{error:#}"), "the management API is off");
                    let reason = "the API needs a data folder that it can write in; see --data-dir";
                    let service = Err(Code::Unavailable.because(reason));
                    return Ok(Self { service, journal, attendance, keeping: None });
                }
                opened => opened?,
            };
            (Gate::standalone(&token), Box::new(store))
        };
        let archive =
            (!settings.no_keep_rejections).then(|| archive(options, &journal, peers.as_ref()));
        let keep = |archive| Keeping::start(journal.clone(), archive, stop.clone());
        let keeping = archive.flatten().map(keep);
        let service = Service::new(ServiceConfig {
            policies: policies.clone(),
            engine: engine.clone(),
            knowledge: Arc::new(Providers::new(engine)),
            gate,
            store,
            journal: journal.clone(),
            audits: shared.audits.clone(),
            peers,
            is_read_only: settings.read_only,
            lifecycle: shared.lifecycle.clone(),
        });
        Ok(Self { service: Ok(service), journal, attendance, keeping })
    }
}

/// Where rejections outlive this process. Admission goes on without it.
fn archive(
    options: &Options,
    journal: &Arc<Journal>,
    peers: Option<&Arc<Peers>>,
) -> Option<Box<dyn Archive>> {
    if let Some(peers) = peers {
        return Some(Box::new(Copies::start(peers, journal)));
    }
    let path = DataDir::open(options.data_dir.as_deref()).ok()?.path(REJECTIONS_FILE);
    create_private(&path);
    Some(Box::new(RejectionFile::open(path, journal)))
}

/// Only its owner may read a new file, as with the token.
fn create_private(path: &std::path::Path) {
    let mut file = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    // If it is there, or cannot be made, opening it says what matters.
    drop(file.write(true).create_new(true).open(path));
}

/// The token and the store. The token is made second, so a folder with a token has had a store.
fn open_store(
    folder: &DataDir,
    is_new: bool,
    policies: &Arc<Policies>,
) -> anyhow::Result<(String, LocalStore)> {
    let (path, is_used) = (folder.path(STORE_FILE), folder.has_token());
    match (LocalStore::is_blank(&path), is_new) {
        (true, false) if is_used => bail!(
            "the store {} is missing or empty, but the folder has been used, and without its rules \
             everything would be admitted; restore it, or start once with --new-store to begin anew",
            path.display()
        ),
        // Or it could stay in a unit file, and let the next loss pass.
        (false, true) => bail!("{} holds a store; start without --new-store", path.display()),
        _ => {}
    }
    create_private(&path);
    let store = LocalStore::open(&path, policies.clone())?;
    let token = folder.token()?;
    tracing::info!(file = %folder.path("token").display(), "callers of the API need this token");
    Ok((token, store))
}

async fn join_peers(
    peers: &Arc<Peers>,
    options: &Options,
    shared: &Shared,
    api: &Api,
    stop: CancellationToken,
) -> anyhow::Result<JoinHandle<()>> {
    let settings = &options.management;
    let wanted = settings.peer_listen.unwrap_or(SocketAddr::new(options.listen.ip(), 0));
    let listener = bind("peers", wanted).await?;
    let (bound, given, server) = (listener.local_addr()?, settings.peer_address, api.server());
    let transport = Transport::Guarded(peers.tls());
    tokio::spawn(portcullis_http::serve(
        listener,
        transport,
        peers.clone(),
        shared.lifecycle.clone(),
    ));
    let renewed = peers.clone();
    shared.follow_keyring(move |keyring| {
        if let Err(error) = renewed.set_keyring(keyring) {
            tracing::error!(%error, "cannot renew the certificate for other replicas");
        }
    });
    let peers = peers.clone();
    Ok(tokio::spawn(async move {
        let find = move || match given {
            Some(address) => Some(address),
            None if bound.ip().is_unspecified() => {
                Some((address_towards(&server)?, bound.port()).into())
            }
            None => Some(bound),
        };
        match stop.run_until_cancelled(tokio::task::spawn_blocking(find)).await {
            Some(Ok(Some(address))) => peers.attend(address, stop).await,
            Some(_) => tracing::warn!("other replicas cannot find this one; give --peer-address"),
            None => {}
        }
    }))
}

/// Our own address on the way to a server: in a pod, the pod's. Connecting a UDP socket sends nothing.
fn address_towards(url: &str) -> Option<IpAddr> {
    let url: http::Uri = url.parse().ok()?;
    let host = url.host()?.trim_matches(['[', ']']);
    (host, url.port_u16().unwrap_or(443)).to_socket_addrs().ok()?.find_map(|server| {
        let socket = UdpSocket::bind(if server.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).ok()?;
        socket.connect(server).and_then(|()| socket.local_addr()).ok().map(|address| address.ip())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_address_is_the_one_that_leads_to_the_server() {
        assert_eq!(address_towards("https://127.0.0.1:6443"), Some([127, 0, 0, 1].into()));
    }
}
