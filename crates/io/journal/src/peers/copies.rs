//! Each replica has a copy of the others' notices, so they last for as long as one replica runs.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::{MAX_QUESTION_BYTES, Peers};
use crate::{Archive, Batch, Entry, Journal, Notice};

const TAKE: &str = "take-notices";
const GIVE: &str = "give-notices";
/// Leaves room for the rest of a question.
const MAX_PART_BYTES: usize = MAX_QUESTION_BYTES - 16 * 1024;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// Together they outlast the entry of a replica that was killed.
const ATTEMPTS: u32 = 9;

/// A notice, and its request in base64.
type Item = (Notice, Option<String>);

#[derive(Serialize, Deserialize)]
struct Message<T> {
    entries: Vec<T>,
    kept_since: String,
    dropped_before: Option<String>,
}

impl<T> Message<T> {
    fn of(batch: &Batch, entries: Vec<T>) -> Self {
        let Batch { kept_since, dropped_before, .. } = batch;
        Self { entries, kept_since: kept_since.clone(), dropped_before: dropped_before.clone() }
    }
}

impl From<Message<Item>> for Batch {
    fn from(Message { entries, kept_since, dropped_before }: Message<Item>) -> Self {
        let entry = |(notice, request): Item| Entry {
            notice: notice.into(),
            request: request.and_then(|text| STANDARD.decode(text).ok()).map(Arc::from),
        };
        let entries = entries.into_iter().map(entry).collect();
        Self { entries, kept_since, dropped_before, ..Self::default() }
    }
}

fn items(batch: &Batch) -> impl Iterator<Item = Box<RawValue>> {
    batch.entries.iter().filter_map(|Entry { notice, request }| {
        to_raw_value(&(&**notice, request.as_ref().map(|bytes| STANDARD.encode(bytes)))).ok()
    })
}

/// The other replicas as an archive.
pub struct Copies(Arc<Peers>);

impl Copies {
    /// Takes what the others have, and from now on what they send.
    pub fn start(peers: &Arc<Peers>, journal: &Arc<Journal>) -> Self {
        let (taker, giver) = (journal.clone(), journal.clone());
        peers.answer(TAKE, move |message: Message<Item>| taker.adopt(message.into()));
        peers.answer(GIVE, move |()| {
            let batch = giver.export(None);
            Message::of(&batch, items(&batch).collect())
        });
        tokio::spawn(inherit(peers.clone(), journal.clone()));
        Self(peers.clone())
    }
}

async fn inherit(peers: Arc<Peers>, journal: Arc<Journal>) {
    while peers.client.lock().is_none() {
        tokio::time::sleep(FIRST_PAUSE / 4).await;
    }
    for attempt in 0..ATTEMPTS {
        let given = peers.ask::<_, Message<Item>>(GIVE, |_| ()).await;
        given.answers.into_iter().for_each(|(_, message)| journal.adopt(message.into()));
        if !given.is_partial {
            return;
        }
        tokio::time::sleep(FIRST_PAUSE * 2u32.pow(attempt)).await;
    }
}

#[async_trait::async_trait]
impl Archive for Copies {
    /// What a replica misses here, it gets when this one leaves.
    async fn keep(&self, batch: Batch) -> bool {
        if self.0.others().await.0.is_empty() {
            return true;
        }
        // The newest first, in case time runs out.
        let mut items = Vec::from_iter(items(&batch)).into_iter().rev().peekable();
        while items.peek().is_some() {
            let (mut part, mut bytes) = (Vec::new(), 0);
            while let Some(item) =
                items.next_if(|item| bytes == 0 || bytes + item.get().len() < MAX_PART_BYTES)
            {
                bytes += item.get().len() + 1;
                part.push(item);
            }
            let message = Message::of(&batch, part);
            self.0.ask::<_, ()>(TAKE, |_| &message).await;
        }
        true
    }

    async fn hand_over(&self, journal: &Journal) {
        self.keep(journal.export(None)).await;
    }
}
