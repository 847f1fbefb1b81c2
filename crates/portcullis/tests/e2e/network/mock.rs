//! A provider of external data that wants a client certificate, and a registry that wants a password.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value as Json, json};

use crate::support::case::items;
use crate::support::{eventually, write};

/// `ann:secret`.
pub(super) const PASSWORD: &str = "YW5uOnNlY3JldA==";

pub(crate) struct Mock {
    pub(crate) host: String,
    state: Arc<State>,
    authority: String,
    folder: tempfile::TempDir,
}

#[derive(Default)]
struct State {
    seen: Mutex<Vec<String>>,
    is_held: AtomicBool,
    is_over: AtomicBool,
}

/// What it says of a key depends on how that begins.
fn provide(_: &str, body: &str) -> (u16, String) {
    let request: Json = body.parse().unwrap();
    let keys = Vec::from_iter(items(&request["request"]["keys"]).iter().flat_map(Json::as_str));
    let has = |start| keys.iter().any(|key| key.starts_with(start));
    let item = |key: &&str| match key.starts_with("bad") {
        true => json!({"key": key, "error": "unsigned"}),
        false => json!({"key": key, "value": format!("{}-ok", key.trim_end_matches("-ok"))}),
    };
    let answer =
        json!({"items": Vec::from_iter(keys.iter().map(item)), "idempotent": !has("random")});
    (if has("broken") { 503 } else { 200 }, json!({"response": answer}).to_string())
}

impl Mock {
    pub(crate) fn provider() -> Self {
        Self::start(true, provide)
    }

    pub(crate) fn registry() -> Self {
        Self::start(false, |head, _| (if head.contains(PASSWORD) { 200 } else { 401 }, "{}".into()))
    }

    fn start(has_tls: bool, answer: fn(&str, &str) -> (u16, String)) -> Self {
        let authority = portcullis_pki::new_authority(Duration::from_secs(3600)).unwrap();
        let identity = portcullis_pki::issue_peer(&authority, "127.0.0.1").unwrap();
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), "tls.crt", &identity.certificate);
        write(folder.path(), "tls.key", &identity.key);
        let der = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(der(&authority.certificate)).unwrap();
        #[expect(deprecated, reason = "it is the provider that the binary has")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        let config =
            ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.unwrap().with_client_cert_verifier(clients.build().unwrap());
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).unwrap();
        let config =
            Arc::new(config.with_single_cert(vec![der(&identity.certificate)], key).unwrap());

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (host, state) = (listener.local_addr().unwrap().to_string(), Arc::<State>::default());
        let shared = state.clone();
        std::thread::spawn(move || {
            let is_open = |_: &TcpStream| !shared.is_over.load(Ordering::Relaxed);
            for socket in listener.incoming().flatten().take_while(is_open) {
                let (state, session) =
                    (shared.clone(), ServerConnection::new(config.clone()).unwrap());
                std::thread::spawn(move || match has_tls {
                    true => state.serve(StreamOwned::new(session, socket), answer),
                    false => state.serve(socket, answer),
                });
            }
        });
        Self { host, state, authority: authority.certificate, folder }
    }

    /// Its Provider, which is called `signatures`.
    pub(crate) fn object(&self) -> Json {
        json!({
            "apiVersion": "externaldata.gatekeeper.sh/v1beta1", "kind": "Provider", "metadata": {"name": "signatures"},
            "spec": {
                "url": format!("https://{}/ask", self.host), "timeout": 25,
                "caBundle": BASE64_STANDARD.encode(&self.authority),
            },
        })
    }

    /// The flag that gives Portcullis a certificate which it accepts.
    pub(crate) fn flag(&self) -> String {
        format!("--external-data-cert-dir={}", self.folder.path().display())
    }

    /// How many requests had this text.
    pub(super) fn count(&self, text: &str) -> usize {
        self.state.seen.lock().unwrap().iter().filter(|seen| seen.contains(text)).count()
    }

    /// While it is held, it reads requests and answers none.
    pub(super) fn hold(&self, is_held: bool) {
        self.state.is_held.store(is_held, Ordering::Relaxed);
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.hold(false);
        self.state.is_over.store(true, Ordering::Relaxed);
        _ = TcpStream::connect(&self.host);
    }
}

impl State {
    fn serve(
        &self,
        socket: impl Read + Write,
        answer: fn(&str, &str) -> (u16, String),
    ) -> std::io::Result<()> {
        let (mut socket, mut head, mut body) =
            (BufReader::new(socket), String::new(), String::new());
        if !socket.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
            return Ok(());
        }
        while socket.read_line(&mut head)? > "\r\n".len() {}
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        socket.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body)?;
        self.seen.lock().unwrap().push(format!("{head}{body}"));
        eventually("the mock is let go", || !self.is_held.load(Ordering::Relaxed));
        let (status, body) = answer(&head, &body);
        let (length, socket) = (body.len(), socket.get_mut());
        write!(
            socket,
            "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
        )?;
        socket.flush()
    }
}
