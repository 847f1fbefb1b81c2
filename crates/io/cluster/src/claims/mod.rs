//! Uniqueness and quota under races: a write that adds a key, or uses more, reserves that in a Lease
//! before we say yes.

mod index;
mod keeper;
mod ledger;
mod location;
#[cfg(test)]
mod model;
mod survey;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use portcullis_admission::{Claim, Effect, KeyRef, ObjectName, Reason, Rule, Violation, Work};
use tokio::sync::{mpsc, oneshot, watch};

use crate::api::{Api, ApiError};
pub(crate) use index::KeyIndex;
use keeper::{Keeper, Outcome, Ticket};
pub(crate) use ledger::RESERVATION_SECONDS;
use ledger::{Conflict, Rival, Wish, Write};
pub(crate) use location::LedgerLocation;
use survey::Survey;

const CONCURRENT_READS: usize = 16;
const CROWDED: &str =
    "its namespace has too many keys reserved for writes that are yet to be stored";
/// Longer than any uid or resource version. A forged review may hold any text there.
const MAX_WRITE_BYTES: usize = 40;
const MAX_WAITING: usize = 1024;
/// A reservation is usually settled within milliseconds. Waiting that out turns "is reserved" into
/// "is held", or frees the key.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(20), Duration::from_millis(80), Duration::from_millis(250)];
/// On a busy API server, another round could turn a plain refusal into a missed deadline.
const LAST_RETRY: Duration = Duration::from_secs(1);

/// Reserves the keys of one kind under one set of rules. While the rules change, two of these may write the
/// same ledger, just as two replicas do.
pub(crate) struct Claims {
    /// `None` asks only that it be settled.
    queue: mpsc::Sender<Option<Ticket>>,
    survey: Survey,
    pub(crate) index: Arc<KeyIndex>,
    pub(crate) trouble: watch::Receiver<Option<String>>,
}

/// A key as the ledger has it: short whatever its text, and apart from those of other rules.
fn digest(rule: &str, id: &str) -> String {
    portcullis_value::digest(&format!("{rule}\0{id}"), 16)
}

impl Claims {
    pub(crate) fn start(api: &Api, index: KeyIndex, place: LedgerLocation) -> Self {
        let ((queue, tickets), (trouble, heard)) =
            (mpsc::channel(MAX_WAITING), watch::channel(None));
        let index = Arc::new(index);
        let survey = Survey { api: api.clone(), index: index.clone() };
        tokio::spawn(Keeper { survey: survey.clone(), place, trouble }.run(tickets));
        let building = index.clone();
        tokio::spawn(async move {
            building.watch.loaded().await;
            building.read(|_| ()).await
        });
        Self { queue, survey, index, trouble: heard }
    }

    /// For each key, objects that hold it now. While the API server is away, those seen last.
    pub(crate) async fn holders(&self, keys: &[&KeyRef]) -> Vec<Result<Vec<ObjectName>, ApiError>> {
        let needs_list = !self.index.is_synced();
        let listed = &if needs_list { Some(self.survey.list().await) } else { None };
        let answers = keys.iter().map(|key| async move {
            let seen = self.survey.last_holders(key).await;
            let live = match (listed, &seen) {
                (Some(listed), _) => listed.as_ref().map_err(Clone::clone).map(|objects| {
                    let key = digest(&key.rule, &key.id);
                    let holders = objects.iter().filter(|(_, stored)| stored.keys.contains(&key));
                    holders.map(|(name, _)| name.clone()).collect()
                }),
                (None, Some(seen)) => self.survey.confirm(key, seen.clone()).await,
                (None, None) => Err(ApiError::Unusable("its watch has just failed".into())),
            };
            live.or_else(|error| seen.filter(|_| error.is_outage()).ok_or(error))
        });
        let answers = futures_util::stream::iter(answers.collect::<Vec<_>>());
        answers.buffered(CONCURRENT_READS).collect().await
    }

    pub(crate) fn sweep(&self) {
        // A full queue settles the ledger anyway.
        let _ = self.queue.try_send(None);
    }

    /// Reserves every claim among the effects of one request, or says why not.
    pub(crate) async fn claim(&self, effects: &[Effect]) -> Vec<Violation> {
        let claims = effects.iter().filter_map(|effect| match &effect.work {
            Work::Claim(claim) => Some((effect, claim)),
            Work::Create { .. } | Work::Replace { .. } => None,
        });
        let Some((effect, claim)) = claims.clone().next() else { return Vec::new() };
        let mut wish = Wish::default();
        for (Effect { rule, .. }, claim) in claims.clone() {
            wish.keys.extend(claim.keys.iter().map(|key| digest(&rule.name, &key.id)));
            let shared = claim.keys.iter().filter(|key| key.is_shared_by(&claim.object));
            wish.shared.extend(shared.map(|key| digest(&rule.name, &key.id)));
            for (limit, wanted) in &claim.usage {
                let resource = digest(&rule.name, &limit.resource);
                wish.usage.insert(resource.clone(), *wanted);
                let least = wish.limits.entry(resource).or_insert(limit.most);
                *least = limit.most.min(*least);
            }
        }
        let write = match (&claim.replaces, claim.uid.as_str()) {
            (version, uid) if version.as_deref().unwrap_or(uid).len() > MAX_WRITE_BYTES => {
                Write::Unknown
            }
            (Some(version), _) if !version.is_empty() => Write::Replaces(version.clone()),
            (Some(_), _) | (None, "") => Write::Unknown,
            (None, uid) => Write::Creates(uid.to_owned()),
        };
        let (mut pauses, began) = (PAUSES.into_iter(), Instant::now());
        loop {
            let (reply, outcome) = oneshot::channel();
            let (object, write) = (claim.object.to_string(), write.clone());
            let ticket = Ticket { object, wish: wish.clone(), write, reply };
            let outcome = match self.queue.try_send(Some(ticket)) {
                Ok(()) => outcome
                    .await
                    .unwrap_or_else(|_| Outcome::Failed("the claim was dropped".into())),
                Err(_) => Outcome::Failed("too many claims are waiting".into()),
            };
            match outcome {
                Outcome::Won => return Vec::new(),
                Outcome::Failed(reason) => return vec![effect.failure(reason)],
                Outcome::Crowded => match pauses.next() {
                    Some(pause) => tokio::time::sleep(pause).await,
                    None => return vec![effect.failure(CROWDED)],
                },
                Outcome::Lost(conflicts) => {
                    match pauses.next().filter(|_| began.elapsed() < LAST_RETRY) {
                        Some(pause) if conflicts.iter().all(may_pass) => {
                            tokio::time::sleep(pause).await;
                        }
                        _ => {
                            let lost = |conflict| {
                                let mut all = claims.clone();
                                all.find_map(|(effect, claim)| lost(&effect.rule, claim, conflict))
                                    .unwrap_or_else(|| effect.failure("it is taken"))
                            };
                            return conflicts.iter().map(lost).collect();
                        }
                    }
                }
            }
        }
    }
}

/// A key's holder has been read live, but amounts come from the watch, which may yet show less.
fn may_pass(conflict: &Conflict) -> bool {
    conflict.reserved_for.is_some() || matches!(conflict.rival, Rival::Others(_))
}

/// What a conflict means for one claim, if it is about that.
fn lost(rule: &Rule, claim: &Claim, conflict: &Conflict) -> Option<Violation> {
    let is_meant = |id: &str| digest(&rule.name, id) == conflict.key;
    let (field, mut problem, reason, pending) = match &conflict.rival {
        Rival::Holder(holder) => {
            let key = claim.keys.iter().find(|key| is_meant(&key.id))?;
            let problem = key.held_by(rule.keyed_resource().map_or("", |r| &r.gvk.kind), holder);
            (&key.field, problem, Reason::Forbidden, "which was admitted a moment ago; if it is")
        }
        Rival::Others(taken) => {
            let limits = claim.usage.iter().filter(|(limit, _)| is_meant(&limit.resource));
            let (limit, wanted) = limits.min_by_key(|(limit, _)| limit.most)?;
            let pending = "with what was admitted a moment ago; if that is";
            (&limit.field, limit.exceeded(*wanted, *taken), Reason::QuotaExceeded, pending)
        }
    };
    if let Some(seconds) = conflict.reserved_for {
        problem += &format!(", {pending} never stored, try again in {seconds} s");
    }
    let violation = Violation::general(rule, rule.action, problem);
    Some(Violation { field: Some(field.clone()), reason, ..violation })
}
