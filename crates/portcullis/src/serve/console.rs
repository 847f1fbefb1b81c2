//! Wires up the console: the keys of its sessions and, standalone, the link that signs in.

use std::io::{IsTerminal, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use portcullis_console::{Console, ConsoleConfig, SessionKeys, SignInLink};
use portcullis_http::Handler;
use portcullis_manage::{Body, Service};

use super::data_dir::DataDir;
use super::{Options, Shared};

const LINK_FILE: &str = "console-link";

/// `address` is the one that the console's listener is bound to.
pub(super) fn start(
    options: &Options,
    shared: &Shared,
    service: &Arc<Service>,
    address: SocketAddr,
) -> anyhow::Result<Arc<dyn Handler<Body>>> {
    let (is_secure, lifetime) = (!address.ip().is_loopback(), options.session_lifetime);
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
