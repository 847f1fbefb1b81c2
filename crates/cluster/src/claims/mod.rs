//! Uniqueness under races: a write that adds a key reserves it in a Lease before we say yes.

mod keeper;
mod ledger;
#[cfg(test)]
mod model;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use portcullis_admission::{Effect, PolicySet, Rule, UniqueKey, Violation, Work};
use portcullis_schema::Resource;
use tokio::sync::{mpsc, oneshot, watch};

use crate::api::Api;
use crate::cache::Cache;
use keeper::{Keeper, Outcome, Ticket};
pub(crate) use ledger::RESERVATION_SECONDS;
use ledger::{Conflict, Write};

const MAX_WAITING: usize = 1024;
/// A reservation is usually settled within milliseconds. Waiting that out turns "is reserved" into
/// "is held", or frees the key.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(20), Duration::from_millis(80), Duration::from_millis(250)];

/// The way to one kind's ledger.
pub(crate) struct Claims {
    /// `None` asks only that it be settled.
    queue: mpsc::Sender<Option<Ticket>>,
    pub(crate) trouble: watch::Receiver<Option<String>>,
}

/// A key as the ledger has it: short whatever its text, and apart from those of other rules.
fn digest(rule: &Rule, key: &UniqueKey) -> String {
    portcullis_value::digest(&format!("{}\0{}", rule.name, key.id), 16)
}

impl Claims {
    pub(crate) fn start(
        api: &Api,
        policies: &Arc<PolicySet>,
        resource: Resource,
        namespace: &str,
        cache: &Arc<Cache>,
    ) -> Self {
        let ((queue, tickets), (trouble, heard)) =
            (mpsc::channel(MAX_WAITING), watch::channel(None));
        let (api, policies, cache) = (api.clone(), policies.clone(), cache.clone());
        tokio::spawn(
            Keeper { api, policies, resource, namespace: namespace.into(), cache, trouble }
                .run(tickets),
        );
        Self { queue, trouble: heard }
    }

    pub(crate) fn sweep(&self) {
        // A full queue settles the ledger anyway.
        let _ = self.queue.try_send(None);
    }

    /// Reserves the keys of every claim among the effects of one request, or says why not.
    pub(crate) async fn claim(&self, effects: &[Effect]) -> Vec<Violation> {
        let claims = effects.iter().filter_map(|effect| match &effect.work {
            Work::Claim(claim) => Some((effect, claim)),
            Work::Create { .. } | Work::Replace { .. } => None,
        });
        let Some((effect, claim)) = claims.clone().next() else { return Vec::new() };
        let keys: HashMap<_, _> = claims
            .flat_map(|(effect, claim)| {
                claim.keys.iter().map(|key| (digest(&effect.rule, key), (&effect.rule, key)))
            })
            .collect();
        let write = match (&claim.replaces, claim.uid.as_str()) {
            (Some(version), _) if !version.is_empty() => Write::Replaces(version.clone()),
            (Some(_), _) | (None, "") => Write::Unknown,
            (None, uid) => Write::Creates(uid.to_owned()),
        };
        let mut pauses = PAUSES.into_iter();
        loop {
            let (reply, outcome) = oneshot::channel();
            let (object, write) = (claim.object.to_string(), write.clone());
            let ticket = Ticket { object, keys: keys.keys().cloned().collect(), write, reply };
            let outcome = match self.queue.try_send(Some(ticket)) {
                Ok(()) => outcome
                    .await
                    .unwrap_or_else(|_| Outcome::Failed("the claim was dropped".into())),
                Err(_) => Outcome::Failed("too many claims are waiting".into()),
            };
            match outcome {
                Outcome::Won => return Vec::new(),
                Outcome::Failed(reason) => return vec![effect.failure(reason)],
                Outcome::Lost(conflicts) => match pauses.next() {
                    Some(pause) if conflicts.iter().all(|c| c.reserved_for.is_some()) => {
                        tokio::time::sleep(pause).await;
                    }
                    _ => {
                        let lost = |conflict: &Conflict| match keys.get(&conflict.key) {
                            Some((rule, key)) => lost(rule, key, conflict),
                            None => effect.failure("a key is taken"),
                        };
                        return conflicts.iter().map(lost).collect();
                    }
                },
            }
        }
    }
}

fn lost(rule: &Rule, key: &UniqueKey, conflict: &Conflict) -> Violation {
    let mut problem =
        key.held_by(rule.keyed_resource().map_or("", |r| &r.gvk.kind), &conflict.holder);
    if let Some(seconds) = conflict.reserved_for {
        problem += &format!(
            ", which was admitted a moment ago; if it is never stored, try again in {seconds} s"
        );
    }
    Violation { field: Some(key.field.clone()), ..Violation::general(rule, rule.action, problem) }
}
