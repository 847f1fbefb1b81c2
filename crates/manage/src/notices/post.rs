//! Notices in batches, POSTed to a URL. The URL may hold a secret, and is never logged.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Uri, header};
use portcullis_server::Metrics;
use serde_json::json;
use tokio::sync::mpsc::Receiver;

use super::sink::{Health, Losses};
use super::{Notice, Sink};
use crate::client::{self, Client};

const MAX_BATCH: usize = 100;
const TIME_LIMIT: Duration = Duration::from_secs(5);
/// Before each attempt at one batch.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(500), Duration::from_secs(2)];

/// Where notices are POSTed to.
#[derive(Clone)]
pub struct NotifyUrl(Uri);

impl FromStr for NotifyUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_usable = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
        let url = text.parse().ok().filter(is_usable).ok_or("expected an http or https URL")?;
        if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            return Err("a user and password are not supported; put a secret in the path or query");
        }
        Ok(Self(url))
    }
}

impl Sink {
    /// POSTs `{"items": [notice, …]}`. An https URL needs the system's certificate authorities.
    pub fn post(NotifyUrl(url): NotifyUrl, metrics: &Arc<Metrics>) -> std::io::Result<Self> {
        let client = client::public(url.scheme_str() == Some("https"))?;
        Ok(Self::start("url", metrics, |queue, losses| post_batches(client, url, queue, losses)))
    }
}

async fn post_batches(client: Client, url: Uri, mut queue: Receiver<Arc<Notice>>, losses: Losses) {
    let (mut batch, mut health) = (Vec::new(), Health::default());
    while queue.recv_many(&mut batch, MAX_BATCH).await > 0 {
        let items: Vec<&Notice> = batch.iter().map(AsRef::as_ref).collect();
        let (body, mut error) = (Bytes::from(json!({"items": items}).to_string()), None);
        for pause in PAUSES {
            tokio::time::sleep(pause).await;
            let request = Request::post(&url).header(header::CONTENT_TYPE, "application/json");
            error = client::call(&client, request, body.clone(), TIME_LIMIT, 64 * 1024).await.err();
            if error.is_none() {
                break;
            }
        }
        losses.add(if error.is_some() { batch.len() } else { 0 });
        health.note(&losses, error.as_deref());
        batch.clear();
    }
}
