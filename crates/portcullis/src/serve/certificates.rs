//! Keeps the listeners' certificate current, whether it is given in files or issued by us.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail};
use parking_lot::Mutex;
use portcullis_cluster::Authority;
use portcullis_http::Tls;
use portcullis_pki::Identity;
use portcullis_webhook::Metrics;
use tokio::sync::watch;

use super::data_dir::DataDir;
use super::options::{Options, TlsOptions};

pub(super) struct Certificates {
    pub(super) tls: Tls,
    files: TlsOptions,
    names: Vec<String>,
    data_dir: Option<DataDir>,
    given_authority: watch::Sender<String>,
    metrics: Arc<Metrics>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Our own authority, and the certificate that it issued.
    issued: Option<(Identity, Identity)>,
    /// The certificate and the client authority in use.
    in_use: Option<(Identity, Option<String>)>,
}

pub(super) fn read(path: &Path) -> anyhow::Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

impl Certificates {
    /// In a cluster, a self-made certificate has to wait for [`issue`](Self::issue).
    pub(super) fn load(options: &Options, metrics: Arc<Metrics>) -> anyhow::Result<Self> {
        let makes_authority = !options.cluster.is_on && options.tls.tls_cert.is_none();
        let needs_folder = makes_authority || options.data_dir.is_some();
        let certificates = Self {
            tls: Tls::default(),
            files: options.tls.clone(),
            names: options.certificate_names(),
            data_dir: needs_folder
                .then(|| DataDir::open(options.data_dir.as_deref()))
                .transpose()?,
            given_authority: watch::Sender::default(),
            metrics,
            state: Mutex::default(),
        };
        if let Some(name) =
            certificates.names.iter().find(|name| name.is_empty() || !name.is_ascii())
        {
            bail!("{name:?} cannot be a name in a certificate");
        }
        if let Some(folder) = certificates.data_dir.as_ref().filter(|_| makes_authority) {
            let authority = folder.authority()?;
            certificates.issue(&authority, &authority.certificate)?;
            tracing::info!(file = %folder.path("ca.crt").display(), "callers should trust this authority");
        }
        certificates.reload()?;
        Ok(certificates)
    }

    /// Who vouches for the certificate.
    pub(super) fn authority(&self) -> Authority {
        match (&self.files.tls_cert, &self.files.tls_ca) {
            (None, _) => Authority::Own,
            (Some(_), Some(_)) => Authority::Given(self.given_authority.subscribe()),
            (Some(_), None) => Authority::Injected,
        }
    }

    /// Serves a certificate from `authority`, unless one was given. `bundle` is what callers trust.
    pub(super) fn issue(&self, authority: &Identity, bundle: &str) -> anyhow::Result<()> {
        if self.files.tls_cert.is_some() {
            return Ok(());
        }
        let issued = self.state.lock().issued.clone().filter(|(issuer, _)| issuer == authority);
        let identity = match issued {
            Some((_, identity)) => identity,
            None => portcullis_pki::issue(authority, &self.names)?,
        };
        self.state.lock().issued = Some((authority.clone(), identity.clone()));
        self.reload()?;
        let Some(folder) = &self.data_dir else { return Ok(()) };
        folder.write("ca.crt", bundle)?;
        // These are only copies, and a full disk must not keep admission from starting.
        let copied = (folder.write("tls.crt", &identity.certificate))
            .and_then(|()| folder.write("tls.key", &identity.key));
        if let Err(error) = copied {
            tracing::warn!(
                error = format!("{error:#}"),
                "the serving certificate is only in memory"
            );
        }
        Ok(())
    }

    /// Reads the given files again. On an error the last good certificate stays in use.
    pub(super) fn reload(&self) -> anyhow::Result<()> {
        let authority_in = |path: &Path| {
            let pem = read(path)?;
            portcullis_pki::expiry(&pem)
                .with_context(|| format!("cannot use {}", path.display()))?;
            anyhow::Ok(pem)
        };
        let mut state = self.state.lock();
        let client_ca = self.files.client_ca.as_deref().map(authority_in).transpose()?;
        if let Some(path) = &self.files.tls_ca {
            self.given_authority.send_replace(authority_in(path)?);
        }
        let (identity, origin) = match (&self.files.tls_cert, &self.files.tls_key, &state.issued) {
            (Some(certificate), Some(key), _) => (
                Identity { certificate: read(certificate)?, key: read(key)? },
                format!("{} and {}", certificate.display(), key.display()),
            ),
            (_, _, Some((_, identity))) => (identity.clone(), "the self-made certificate".into()),
            _ => return Ok(()),
        };
        let wanted = (identity, client_ca);
        if state.in_use.as_ref() == Some(&wanted) {
            return Ok(());
        }
        let (Identity { certificate, key }, client_ca) = &wanted;
        let unusable = || format!("cannot use {origin}");
        let expiry = portcullis_pki::expiry(certificate).with_context(unusable)?;
        self.tls.set(certificate, key, client_ca.as_deref()).with_context(unusable)?;
        self.metrics.set_certificate_expiry(expiry);
        tracing::info!(origin, "serving a new certificate");
        state.in_use = Some(wanted);
        Ok(())
    }
}
