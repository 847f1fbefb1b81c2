//! HTTP clients that connect only within their reach. They use no proxy, which would do the dialling for them.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

use super::Reach;

const MAX_IDLE_PER_HOST: usize = 4;
const IDLE_FOR: Duration = Duration::from_secs(15);

pub(super) type Client =
    hyper_util::client::legacy::Client<HttpsConnector<HttpConnector<Resolver>>, Full<Bytes>>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Tls {
    /// In PEM, in place of the machine's.
    pub(crate) authorities: Option<String>,
    pub(crate) requires_1_3: bool,
    /// The folder of the certificate to show.
    pub(crate) identity: Option<PathBuf>,
}

/// No address of a host is within reach.
#[derive(Debug)]
pub(super) struct OutOfReach;

impl std::fmt::Display for OutOfReach {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("its address is out of reach")
    }
}

impl std::error::Error for OutOfReach {}

/// The connector dials what this returns and resolves nothing itself, so a name cannot change in between.
#[derive(Clone)]
pub(super) struct Resolver(Reach);

impl tower_service::Service<Name> for Resolver {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = Box<dyn std::error::Error + Send + Sync>;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Self::Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let reach = self.0;
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let within = Vec::from_iter(found.filter(|address| reach.takes(address.ip())));
            if within.is_empty() { Err(OutOfReach.into()) } else { Ok(within.into_iter()) }
        })
    }
}

/// It reads files. An address that is written as one passes the resolver by, so check those apart.
pub(super) fn build(
    reach: Reach,
    tls: &Tls,
    ca_file: Option<&Path>,
    connect_limit: Option<Duration>,
) -> Result<Client, String> {
    let mut roots = RootCertStore::empty();
    if let Some(pem) = &tls.authorities {
        let found = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten();
        if roots.add_parsable_certificates(found).0 == 0 {
            return Err("caBundle holds no certificate".into());
        }
    } else {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        roots.add_parsable_certificates(ca_file.map(certificates).transpose()?.unwrap_or_default());
    }
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let versions =
        if tls.requires_1_3 { &[&rustls::version::TLS13] } else { rustls::DEFAULT_VERSIONS };
    let config = ClientConfig::builder_with_provider(provider).with_protocol_versions(versions);
    let config = config.map_err(|error| error.to_string())?.with_root_certificates(roots);
    let config = match &tls.identity {
        Some(folder) => {
            let path = folder.join("tls.key");
            let key = PrivateKeyDer::from_pem_file(&path).map_err(|why| unreadable(&path, why))?;
            let config = config.with_client_auth_cert(certificates(&folder.join("tls.crt"))?, key);
            config.map_err(|why| unreadable(folder, why))?
        }
        None => config.with_no_client_auth(),
    };
    let mut sockets = HttpConnector::new_with_resolver(Resolver(reach));
    sockets.enforce_http(false);
    sockets.set_nodelay(true);
    sockets.set_connect_timeout(connect_limit);
    let connector = HttpsConnectorBuilder::new().with_tls_config(config).https_or_http();
    let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
    builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_FOR);
    builder.pool_max_idle_per_host(MAX_IDLE_PER_HOST);
    Ok(builder.build(connector.enable_http1().wrap_connector(sockets)))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match all.map_err(|why| unreadable(path, why))? {
        none if none.is_empty() => Err(unreadable(path, "it holds no certificate")),
        all => Ok(all),
    }
}

fn unreadable(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot use {}: {why}", path.display())
}
