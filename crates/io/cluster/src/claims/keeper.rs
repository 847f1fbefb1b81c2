//! The one task in a replica that writes a kind's ledger. It takes all waiting claims in one write,
//! so that replicas contend with each other and requests do not.

use std::time::{Duration, SystemTime};

use serde_json::{Value as Json, json};
use tokio::sync::{mpsc, oneshot, watch};

use super::LedgerLocation;
use super::ledger::{Conflict, Ledger, View, Wish, Write, namespace};
use super::survey::{Survey, Wanted};
use crate::api::ApiError;
use crate::names;
use crate::record::Record;

/// The annotations of an object may take 256 KiB.
const MAX_LEDGER_BYTES: usize = 240 << 10;
/// The most that the reservations of one namespace may take, while the Lease is at most half full.
const MAX_NAMESPACE_BYTES: usize = 48 << 10;
/// And after that, so that it takes some sixty namespaces to fill the rest.
const MIN_NAMESPACE_BYTES: usize = 2 << 10;
const MAX_BATCH: usize = 128;
const MAX_ATTEMPTS: u32 = 30;
const FIRST_SWEEP: Duration = Duration::from_millis(250);
const LAST_SWEEP: Duration = Duration::from_secs(4);

/// One write's wish.
pub(super) struct Ticket {
    pub(super) object: String,
    pub(super) wish: Wish,
    pub(super) write: Write,
    pub(super) reply: oneshot::Sender<Outcome>,
}

#[derive(Clone)]
pub(super) enum Outcome {
    Won,
    Lost(Vec<Conflict>),
    /// Its namespace has used up its share, for now.
    Crowded,
    Failed(String),
}

pub(super) struct Keeper {
    pub(super) survey: Survey,
    pub(super) place: LedgerLocation,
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
                let kind = &self.survey.index.watch.resource.gvk.kind;
                tracing::warn!(kind, %error, "cannot update the reservations");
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
        let (LedgerLocation { namespace, reservations, .. }, name) = (&self.place, names::CLAIMS);
        let record = Record::lease(&self.survey.api, namespace, name).await?;
        let before: Ledger = match record.annotation(reservations) {
            None => Ledger::default(),
            Some(text) => serde_json::from_str(text).map_err(|error| {
                ApiError::Unusable(format!(
                    "the Lease {name} is damaged ({error}); remove its annotation {reservations}"
                ))
            })?,
        };
        if before.is_empty() && tickets.is_empty() {
            return Ok((Vec::new(), true));
        }
        let (view, mark) = self.view(&record, &before, tickets).await?;
        let mut ledger = before.clone();
        let mark = mark.max(ledger.settle(&view));
        tickets.retain(|ticket| !ticket.reply.is_closed());
        let annotations = record.object().at(&["metadata", "annotations"]).entries();
        let others = annotations.filter(|(key, _)| key != reservations);
        let taken: usize = others.map(|(key, value)| key.len() + value.text().len()).sum();
        let outcomes = tickets.iter().map(|ticket| {
            let (in_namespace, in_all) = ledger.bytes_with(&ticket.object, &ticket.wish);
            let is_roomy = taken + in_all <= MAX_LEDGER_BYTES / 2;
            if in_namespace > if is_roomy { MAX_NAMESPACE_BYTES } else { MIN_NAMESPACE_BYTES } {
                return Outcome::Crowded;
            }
            match ledger.reserve(&view, &ticket.object, &ticket.wish, &ticket.write) {
                Ok(()) => Outcome::Won,
                Err(conflicts) => Outcome::Lost(conflicts),
            }
        });
        let outcomes: Vec<_> = outcomes.collect();
        if ledger != before || outcomes.iter().any(|outcome| matches!(outcome, Outcome::Won)) {
            let text = json!(ledger).to_string();
            if taken + text.len() > MAX_LEDGER_BYTES {
                return Err(ApiError::Unusable(
                    "too many admitted writes have yet to be stored".into(),
                ));
            }
            let edit = |lease: &mut Json| {
                let annotations = &mut lease["metadata"]["annotations"];
                annotations[reservations] = text.into();
                annotations[&self.place.mark] = mark.to_string().into();
            };
            record.write(edit).await?;
        }
        Ok((outcomes, ledger.is_empty()))
    }

    /// A view that is newer than every release from the ledger, and the mark that says so.
    async fn view(
        &self,
        record: &Record<'_>,
        ledger: &Ledger,
        tickets: &[Ticket],
    ) -> Result<(View, u64), ApiError> {
        let now =
            record.read_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        let mark = record.annotation(&self.place.mark).and_then(|text| text.parse().ok());
        let using = tickets.iter().filter(|ticket| !ticket.wish.usage.is_empty());
        let wanted = Wanted {
            keys: tickets.iter().flat_map(|ticket| ticket.wish.keys.iter().cloned()).collect(),
            namespaces: using.map(|ticket| namespace(&ticket.object).to_owned()).collect(),
        };
        let (objects, mark) = if let Some(mark) = mark
            && let Some(objects) = self.survey.since(mark, ledger, now, wanted).await?
        {
            (objects, mark)
        } else {
            // It comes after the read of the ledger. It also mends a mark that no watch can reach.
            let listed = self.survey.list().await?;
            let newest = listed.iter().map(|(_, stored)| stored.position()).max().unwrap_or(0);
            (listed.into_iter().map(|(name, stored)| (name.to_string(), stored)).collect(), newest)
        };
        let deleted = self.survey.index.watch.seen.borrow().deleted_lately().cloned().collect();
        Ok((View { now, objects, deleted }, mark))
    }
}
