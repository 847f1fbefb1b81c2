//! The one task in a replica that writes a kind's ledger. It takes all waiting claims in one write,
//! so that replicas contend with each other and requests do not.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use portcullis_admission::{ObjectName, PolicySet};
use portcullis_schema::Resource;
use portcullis_value::Document;
use serde_json::json;
use tokio::sync::{mpsc, oneshot, watch};

use super::digest;
use super::ledger::{Conflict, Ledger, Stored, View, Write};
use crate::api::{Api, ApiError};
use crate::cache::Cache;
use crate::names;
use crate::record::Record;

const ANNOTATION: &str = "portcullis.dev/reservations";
/// The annotations of an object may take 256 KiB.
const MAX_LEDGER_BYTES: usize = 240 << 10;
const MAX_BATCH: usize = 128;
const MAX_ATTEMPTS: u32 = 30;
const FIRST_SWEEP: Duration = Duration::from_millis(250);
const LAST_SWEEP: Duration = Duration::from_secs(4);

/// One write's wish for keys.
pub(super) struct Ticket {
    pub(super) object: String,
    pub(super) keys: BTreeSet<String>,
    pub(super) write: Write,
    pub(super) reply: oneshot::Sender<Outcome>,
}

#[derive(Clone)]
pub(super) enum Outcome {
    Won,
    Lost(Vec<Conflict>),
    Failed(String),
}

pub(super) struct Keeper {
    pub(super) api: Api,
    pub(super) policies: Arc<PolicySet>,
    pub(super) resource: Resource,
    pub(super) namespace: String,
    pub(super) cache: Arc<Cache>,
    /// Why the ledger could not be used, until a claim is won again.
    pub(super) trouble: watch::Sender<Option<String>>,
}

impl Keeper {
    pub(super) async fn run(self, mut queue: mpsc::Receiver<Option<Ticket>>) {
        // While the ledger holds anything it is settled again, less and less often.
        let mut next_sweep: Option<Duration> = None;
        loop {
            let mut received = Vec::new();
            let receiving = queue.recv_many(&mut received, MAX_BATCH);
            if tokio::time::timeout(next_sweep.unwrap_or(Duration::MAX), receiving).await == Ok(0) {
                return;
            }
            let mut tickets: Vec<_> = received.into_iter().flatten().collect();
            let pause = match next_sweep {
                Some(last) if tickets.is_empty() => (last * 2).min(LAST_SWEEP),
                _ => FIRST_SWEEP,
            };
            let (outcomes, is_empty) = self.transact(&mut tickets).await.unwrap_or_else(|error| {
                tracing::warn!(kind = self.resource.gvk.kind, %error, "cannot update the reservations");
                if !error.is_outage() {
 self.trouble.send_replace(Some(format!("claims fail: {error}")));
 }
                // The leader's sweep sees to whatever a failed write left behind.
                (vec![Outcome::Failed(error.to_string()); tickets.len()], true)
            });
            if outcomes.iter().any(|outcome| matches!(outcome, Outcome::Won)) {
                self.trouble.send_replace(None);
            }
            for (ticket, outcome) in tickets.into_iter().zip(outcomes) {
                // A caller that gave up has refused its write, and the reservation will expire.
                let _ = ticket.reply.send(outcome);
            }
            next_sweep = (!is_empty).then_some(pause);
        }
    }

    async fn transact(&self, tickets: &mut Vec<Ticket>) -> Result<(Vec<Outcome>, bool), ApiError> {
        for attempt in 1..MAX_ATTEMPTS {
            match self.attempt(tickets).await {
                Err(error) if error.is_conflict() => {
                    tokio::time::sleep(Duration::from_millis(
                        rand::random_range(0..5 * attempt).into(),
                    ))
                    .await;
                }
                result => return result,
            }
        }
        self.attempt(tickets).await
    }

    /// An outcome for each ticket, and whether the ledger is now empty.
    async fn attempt(&self, tickets: &mut Vec<Ticket>) -> Result<(Vec<Outcome>, bool), ApiError> {
        let name = names::ledger(&self.resource);
        let record = Record::lease(&self.api, &self.namespace, &name).await?;
        let before: Ledger = match record.annotation(ANNOTATION) {
            None => Ledger::default(),
            Some(text) => serde_json::from_str(text).map_err(|error| {
                ApiError::Unusable(format!(
                    "the Lease {name} is damaged ({error}); remove its annotation {ANNOTATION}"
                ))
            })?,
        };
        if before.is_empty() && tickets.is_empty() {
            return Ok((Vec::new(), true));
        }
        // Listing after the read is what makes the view newer than every release in the ledger.
        let view = self.view(record.read_at).await?;
        let mut ledger = before.clone();
        ledger.settle(&view);
        tickets.retain(|ticket| !ticket.reply.is_closed());
        let outcomes = tickets.iter().map(|ticket| {
            match ledger.reserve(&view, &ticket.object, &ticket.keys, &ticket.write) {
                Ok(()) => Outcome::Won,
                Err(conflicts) => Outcome::Lost(conflicts),
            }
        });
        let outcomes: Vec<_> = outcomes.collect();
        if ledger != before || outcomes.iter().any(|outcome| matches!(outcome, Outcome::Won)) {
            let text = json!(ledger).to_string();
            if text.len() > MAX_LEDGER_BYTES {
                return Err(ApiError::Unusable(
                    "too many admitted writes have yet to be stored".into(),
                ));
            }
            record
                .write(|lease| lease["metadata"]["annotations"][ANNOTATION] = text.into())
                .await?;
        }
        Ok((outcomes, ledger.is_empty()))
    }

    async fn view(&self, now: SystemTime) -> Result<View, ApiError> {
        let kind = self.resource.gvk.group_kind();
        let stored = |object: &Document| {
            let (object, rules) = (object.root(), self.policies.keyed_rules(&kind));
            let keys = rules.flat_map(|rule| {
                rule.stored_keys(object).into_iter().map(|key| digest(rule, &key))
            });
            let text = |key| object.at(&["metadata", key]).text().to_owned();
            let stored =
                Stored { uid: text("uid"), version: text("resourceVersion"), keys: keys.collect() };
            (ObjectName::of(object).to_string(), stored)
        };
        Ok(View {
            now: now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs(),
            objects: self.api.list(&self.resource).await?.iter().map(stored).collect(),
            deleted: self.cache.deleted_lately(),
        })
    }
}
