//! Questions to the other replicas, over mutual TLS under the keyring's authority.
//!
//! A feature picks a topic, registers its answer with [`Peers::answer`] and asks with [`Peers::ask`].
//! A peer answers in full: it is the asker who holds a caller to their rights. No verdict waits for this.

mod copies;
mod roster;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use parking_lot::Mutex;
use portcullis_cluster::{Api, Keyring};
use portcullis_http::{Handler, Tls};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use crate::client::{self, Client};
pub use copies::Copies;
use roster::{Addresses, RENEW_INTERVAL, Roster};

/// In every peer's certificate, whatever its address. No DNS has it.
const PEER_NAME: &str = "peer.portcullis.invalid";
const TIME_LIMIT: Duration = Duration::from_millis(1500);
const ROSTER_LIFETIME: Duration = Duration::from_millis(500);
const MAX_QUESTION_BYTES: usize = 1 << 20;
const MAX_ANSWER_BYTES: usize = 32 << 20;

type Responder = Arc<dyn Fn(&[u8]) -> Option<Vec<u8>> + Send + Sync>;

/// What the other replicas said.
pub struct Gathered<T> {
    /// By replica.
    pub answers: Vec<(String, T)>,
    /// Whether one gave no answer, or it is not known which there are.
    pub is_partial: bool,
}

#[derive(Default)]
struct Known {
    addresses: Addresses,
    read_at: Option<Instant>,
    is_doubtful: bool,
}

/// This replica's end of the channel. As a [`Handler`] it belongs on a listener guarded by [`tls`](Self::tls).
pub struct Peers {
    replica: String,
    roster: Roster,
    known: tokio::sync::Mutex<Known>,
    tls: Tls,
    client: Mutex<Option<Client>>,
    responders: Mutex<HashMap<&'static str, Responder>>,
}

impl Peers {
    /// For the installation in `namespace`.
    pub fn new(api: Api, namespace: &str, replica: &str) -> Self {
        Self {
            replica: replica.to_owned(),
            roster: Roster { api, namespace: namespace.to_owned() },
            known: tokio::sync::Mutex::default(),
            tls: Tls::default(),
            client: Mutex::default(),
            responders: Mutex::default(),
        }
    }

    /// The listener's certificates.
    pub fn tls(&self) -> Tls {
        self.tls.clone()
    }

    /// Takes a certificate from the keyring, and trusts all its generations.
    pub fn set_keyring(&self, keyring: &Keyring) -> Result<(), Box<dyn std::error::Error>> {
        let (identity, bundle) =
            (portcullis_pki::issue_peer(keyring.authority(), PEER_NAME)?, keyring.bundle());
        self.tls.set(&identity.certificate, &identity.key, Some(&bundle))?;
        *self.client.lock() = Some(client::mutual(&identity, &bundle, PEER_NAME)?);
        Ok(())
    }

    /// Tells the others where this replica is until `stop`, and then that it has left.
    pub async fn attend(&self, address: SocketAddr, stop: CancellationToken) {
        let renew = async {
            let mut last_error = None;
            loop {
                let error = self.roster.set(&self.replica, Some(address)).await.err();
                let error = error.map(|error| error.to_string());
                if error.is_some() && error != last_error {
                    tracing::warn!(error, "other replicas will not see this one's decisions");
                }
                let pause = if error.is_some() { Duration::from_secs(2) } else { RENEW_INTERVAL };
                last_error = error;
                tokio::time::sleep(pause).await;
            }
        };
        stop.run_until_cancelled(renew).await;
        // If this fails, the entry lapses.
        let _ = tokio::time::timeout(TIME_LIMIT, self.roster.set(&self.replica, None)).await;
    }

    /// Answers a topic from now on, off the network threads. Replicas of two releases meet during an
    /// upgrade, so a topic's question and answer may only gain optional fields.
    pub fn answer<Q: DeserializeOwned, A: Serialize>(
        &self,
        topic: &'static str,
        respond: impl Fn(Q) -> A + Send + Sync + 'static,
    ) {
        let responder = move |bytes: &[u8]| {
            serde_json::to_vec(&respond(serde_json::from_slice(bytes).ok()?)).ok()
        };
        self.responders.lock().insert(topic, Arc::new(responder));
    }

    /// Asks all the other replicas at once, each what `question` makes of its name.
    pub async fn ask<Q: Serialize, A: DeserializeOwned + Send + 'static>(
        &self,
        topic: &str,
        question: impl Fn(&str) -> Q,
    ) -> Gathered<A> {
        let (addresses, is_doubtful) = self.others().await;
        let client = self.client.lock().clone();
        let ask_one = async |replica: String, address: SocketAddr, body: Option<Vec<u8>>| {
            let request = Request::post(format!("https://{address}/{replica}/{topic}"));
            let call =
                client::call(client.as_ref()?, request, body?.into(), TIME_LIMIT, MAX_ANSWER_BYTES);
            let note = |failure: &client::Failure| {
                tracing::debug!(replica, error = failure.reason, "a replica did not answer")
            };
            let bytes = call.await.inspect_err(note).ok()?;
            let parse = move || serde_json::from_slice(&bytes).ok();
            Some((replica, tokio::task::spawn_blocking(parse).await.ok()??))
        };
        let mut calls = Vec::new();
        for (replica, address) in addresses {
            let body = serde_json::to_vec(&question(&replica)).ok();
            calls.push(ask_one(replica, address, body));
        }
        let answers = futures_util::future::join_all(calls).await;
        let is_partial = is_doubtful || answers.iter().any(Option::is_none);
        Gathered { answers: answers.into_iter().flatten().collect(), is_partial }
    }

    /// The other replicas, and whether those are only the ones that were known last.
    async fn others(&self) -> (Addresses, bool) {
        let mut known = self.known.lock().await;
        if known.read_at.is_none_or(|at| at.elapsed() > ROSTER_LIFETIME) {
            let read = tokio::time::timeout(TIME_LIMIT, self.roster.read()).await;
            known.is_doubtful = true;
            if let Ok(Ok(mut addresses)) = read {
                // If this replica cannot enter itself, others may be missing too.
                known.is_doubtful = addresses.remove(&self.replica).is_none();
                known.addresses = addresses;
            }
            known.read_at = Some(Instant::now());
        }
        (known.addresses.clone(), known.is_doubtful)
    }

    async fn respond(&self, request: Request<Incoming>) -> Option<Vec<u8>> {
        // A successor at the same address must not answer for a replica that has gone.
        let path = request.uri().path().strip_prefix('/')?.strip_prefix(&self.replica)?;
        let responder = self.responders.lock().get(path.strip_prefix('/')?)?.clone();
        let body = Limited::new(request.into_body(), MAX_QUESTION_BYTES).collect().await.ok()?;
        tokio::task::spawn_blocking(move || responder(&body.to_bytes())).await.ok()?
    }
}

#[async_trait::async_trait]
impl Handler for Peers {
    async fn handle(
        self: Arc<Self>,
        request: Request<Incoming>,
        is_certified: bool,
    ) -> Response<Full<Bytes>> {
        let answer = if is_certified { self.respond(request).await } else { None };
        let status = if answer.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
        let mut response = Response::new(answer.unwrap_or_default().into());
        *response.status_mut() = status;
        response
    }
}
