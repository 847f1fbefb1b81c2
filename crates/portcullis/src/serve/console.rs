//! Wires up the console: its certificate, the keys of its sessions and, standalone, the link that signs in.

use std::io::{IsTerminal, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;
use portcullis_console::{Console, ConsoleConfig, SessionKeys, SignInLink};
use portcullis_http::{Handler, Tls, Transport};
use portcullis_manage::{Body, Service, Site};

use super::certificates::read;
use super::data_dir::DataDir;
use super::{Options, Shared, keep_reloading};

const LINK_FILE: &str = "console-link";

/// What its listener speaks. Without a certificate of its own, it has the webhook's.
pub(super) fn transport(options: &Options, shared: &Shared) -> anyhow::Result<Transport> {
    let files = options.tls.console_tls_cert.clone().zip(options.tls.console_tls_key.clone());
    let Some((certificate, key)) = files else {
        let tls = options.console_has_tls().then(|| shared.certificates.tls.clone());
        return Ok(tls.map_or(Transport::Plain, Transport::Open));
    };
    let (tls, in_use) = (Tls::default(), Mutex::new(None));
    let transport = Transport::Open(tls.clone());
    let reload = move || {
        let wanted = (read(&certificate)?, read(&key)?);
        if in_use.lock().as_ref() != Some(&wanted) {
            let origin = format!("{} and {}", certificate.display(), key.display());
            tls.set(&wanted.0, &wanted.1, None).with_context(|| format!("cannot use {origin}"))?;
            tracing::info!(origin, "serving a new certificate for the console");
            *in_use.lock() = Some(wanted);
        }
        Ok(())
    };
    reload()?;
    keep_reloading("certificate of the console", &shared.metrics, reload);
    Ok(transport)
}

/// With a certificate of its own it is open to more people than the metrics are.
pub(super) fn publish(options: &Options, site: Site) -> Arc<Site> {
    let is_apart = options.tls.console_tls_cert.is_some() && options.probe_listen.is_some();
    Arc::new(if is_apart { site.without_metrics() } else { site })
}

/// `address` is the one that the console's listener is bound to.
pub(super) fn start(
    options: &Options,
    shared: &Shared,
    service: &Arc<Service>,
    address: SocketAddr,
) -> anyhow::Result<Arc<dyn Handler<Body>>> {
    let (is_secure, lifetime) = (options.console_has_tls(), options.session_lifetime);
    let (keys, link) = if options.cluster.is_on {
        let keys = Arc::<SessionKeys>::default();
        let renewed = keys.clone();
        shared.follow_keyring(move |keyring| renewed.set(keyring.private_keys()));
        (keys, None)
    } else {
        let folder = DataDir::open(options.data_dir.as_deref())?;
        let good_for = lifetime.min(SignInLink::MAX_LIFETIME);
        let (link, target) = SignInLink::new(&folder.token()?, good_for);
        hand_over(&folder, &format!("{}{target}", origin(address, is_secure)), good_for);
        (SessionKeys::random().into(), Some(link))
    };
    let (service, port) = (service.clone(), address.port());
    Ok(Console::new(ConsoleConfig { service, keys, link, lifetime, is_secure, port }))
}

fn origin(mut address: SocketAddr, is_secure: bool) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(IpAddr::V4(Ipv4Addr::LOCALHOST));
    }
    format!("{}://{address}", if is_secure { "https" } else { "http" })
}

/// The link is a credential. A terminal has a person at it; anything else may be a log that is shipped,
/// and is told only of the file.
fn hand_over(folder: &DataDir, link: &str, good_for: Duration) {
    match folder.write(LINK_FILE, &format!("{link}\n")) {
        Ok(()) => {
            let file = folder.path(LINK_FILE);
            tracing::info!(file = %file.display(), "this file has a link that signs in to the console, once");
        }
        Err(error) => {
            tracing::warn!(error = format!("{error:#}"), "the console's link is not in a file")
        }
    }
    let good_for = humantime::format_duration(good_for);
    let text =
        format!("\n  Open the console (this link works once, within {good_for}):\n  {link}\n\n");
    // A terminal that has gone is no reason to stop serving.
    if std::io::stderr().is_terminal() {
        drop(std::io::stderr().write_all(text.as_bytes()));
    } else if std::io::stdout().is_terminal() {
        drop(std::io::stdout().write_all(text.as_bytes()));
    }
}
