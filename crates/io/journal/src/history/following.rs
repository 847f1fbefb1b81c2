//! Writes history from watches of its own, since the rules' watches skip versions. Every replica does
//! so: only the one that got the review knows the author, and no change has to wait for an election.

use std::collections::HashMap;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use portcullis_admission::{Kind, ObjectName};
use portcullis_cluster::{ApiError, Backoff};
use portcullis_value::{Document, Value};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{Authors, Histories, Sighting};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LAST_PAUSE: Duration = Duration::from_secs(15);

struct Follower {
    kind: Kind,
    histories: Histories,
    authors: Arc<Authors>,
    /// The resource version and the state of each object.
    known: HashMap<ObjectName, (String, String)>,
    /// The resource version that they are as of.
    version: String,
    last_error: Option<String>,
}

impl Histories {
    /// Records every change to our resources, until the process ends.
    pub fn follow(&self, authors: &Arc<Authors>) {
        for kind in Kind::ALL {
            let (histories, authors) = (self.clone(), authors.clone());
            let (known, version, last_error) = Default::default();
            tokio::spawn(Follower { kind, histories, authors, known, version, last_error }.run());
        }
    }
}

fn asked_pause(error: &ApiError) -> Option<Duration> {
    if let ApiError::Throttled { retry_after, .. } = error { *retry_after } else { None }
}

impl Follower {
    async fn run(mut self) {
        let mut backoff = Backoff::new(FIRST_PAUSE, LAST_PAUSE);
        loop {
            let started = Instant::now();
            let Err(error) = self.follow().await;
            if started.elapsed() > LAST_PAUSE {
                backoff.reset();
            }
            // After an outage the watch goes on where it was, and so misses nothing.
            if !error.is_outage() {
                self.version.clear();
                // 410 only says that the watch has fallen too far behind.
                if !matches!(error, ApiError::Refused { code: 410, .. }) {
                    self.complain(&error);
                }
            }
            sleep(backoff.pause(asked_pause(&error))).await;
        }
    }

    fn complain(&mut self, error: &ApiError) {
        let error = error.to_string();
        if self.last_error.as_ref() != Some(&error) {
            tracing::warn!(kind = self.kind.name(), error, "cannot keep history");
        }
        self.last_error = Some(error);
    }

    async fn follow(&mut self) -> Result<Infallible, ApiError> {
        if self.version.is_empty() {
            self.catch_up().await?;
        }
        loop {
            let (api, resource) = (self.histories.0.clone(), self.kind.resource());
            let (mut events, opened) =
                (pin!(api.watch(&resource, &self.version).await?), Instant::now());
            while let Some(event) = events.try_next().await? {
                self.apply(event.root()).await?;
            }
            sleep(Duration::from_secs(1).saturating_sub(opened.elapsed())).await;
        }
    }

    /// Records what has changed while no replica was watching.
    async fn catch_up(&mut self) -> Result<(), ApiError> {
        let (objects, version) = self.histories.0.list_at(&self.kind.resource()).await?;
        let mut recorded: HashMap<_, _> =
            self.histories.states(self.kind).await?.into_iter().collect();
        self.known.clear();
        for object in objects.iter().map(Document::root) {
            let (name, sighting) = (ObjectName::of(object), Sighting::stored(object, true));
            let entry = (version_of(object).to_owned(), sighting.state());
            if recorded.remove(&name).as_ref() != Some(&entry.1) {
                let creators = self.authors.of(uid_of(object), "", sighting.digest());
                let sighting =
                    if creators.is_empty() { sighting.late() } else { sighting.by(creators) };
                self.record(&name, &sighting).await?;
            }
            self.known.insert(name, entry);
        }
        for (name, state) in recorded {
            let Some((uid, _)) = state.split_once('/') else { continue };
            let metadata =
                json!({"namespace": name.namespace, "uid": uid, "resourceVersion": version});
            let gone = Document::from(json!({"metadata": metadata}));
            let sighting = Sighting::deleted(gone.root()).late().by(self.authors.of(uid, "", ""));
            self.record(&name, &sighting).await?;
        }
        self.version = version;
        Ok(())
    }

    async fn apply(&mut self, event: Value<'_>) -> Result<(), ApiError> {
        let (what, object) = (event.get("type").text(), event.get("object"));
        let (name, version) = (ObjectName::of(object), version_of(object).to_owned());
        match what {
            "ERROR" => {
                let code = object.get("code").as_int().and_then(|code| code.try_into().ok());
                let message = object.get("message").text().to_owned();
                return Err(match code.unwrap_or(410) {
                    429 => ApiError::Throttled { retry_after: None, message },
                    code => ApiError::Refused { code, message },
                });
            }
            "DELETED" => {
                let authors = self.authors.of(uid_of(object), "", "");
                self.record(&name, &Sighting::deleted(object).by(authors)).await?;
                self.known.remove(&name);
            }
            "ADDED" | "MODIFIED" => {
                let sighting = Sighting::stored(object, what == "ADDED");
                let (replaced, old_state) = self.known.get(&name).cloned().unwrap_or_default();
                let state = sighting.state();
                // A new status is no change.
                if state != old_state {
                    let authors = self.authors.of(uid_of(object), &replaced, sighting.digest());
                    self.record(&name, &sighting.by(authors)).await?;
                }
                self.known.insert(name, (version.clone(), state));
            }
            _ => {}
        }
        self.version = version;
        Ok(())
    }

    /// One history that cannot be written, as in a namespace that is being deleted, holds up no other.
    async fn record(&mut self, name: &ObjectName, sighting: &Sighting) -> Result<(), ApiError> {
        match self.histories.add(self.kind, name, sighting).await {
            Err(error) if error.is_outage() => return Err(error),
            Err(error) => self.complain(&error),
            Ok(()) => self.last_error = None,
        }
        Ok(())
    }
}

fn uid_of(object: Value<'_>) -> &str {
    object.at(&["metadata", "uid"]).text()
}

fn version_of(object: Value<'_>) -> &str {
    object.at(&["metadata", "resourceVersion"]).text()
}
