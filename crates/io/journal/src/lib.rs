//! What has been decided lately, and the [`history`] of our resources. The webhook waits while a decision
//! is recorded, so that is a bounded copy and a short lock; whatever is slow happens in a [`Sink`], behind a queue.
//!
//! Internal to Portcullis: this crate has no stable API.

mod client;
mod events;
pub mod history;
mod keeping;
mod log;
mod notice;
mod peers;
mod post;
mod retries;
mod ring;
mod sink;
mod tally;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use portcullis_admission::{Decision, Operation, Request, Stage};
use portcullis_webhook::Recorder;
use tokio::sync::watch;

pub use keeping::{Archive, Batch, Keeping};
pub use log::Entry;
use log::Log;
pub use notice::{Breach, Notice, NoticeFilter, Outcome};
pub use peers::{Copies, Gathered, Peers};
pub use post::NotifyUrl;
pub use retries::{fold, origin};
use ring::Ring;
pub use sink::Sink;
use tally::Tally;
pub use tally::{Counts, MAX_MINUTES, Minute, Refuser};

const MIB: usize = 1 << 20;
/// A larger request is not kept.
const MAX_REQUEST_BYTES: usize = 256 * 1024;
/// Of the requests in which nothing was found, one is kept in this many microseconds.
const SAMPLE_INTERVAL: u64 = 200_000;

/// A notice, and its request if that is still kept.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Record {
    /// The decision.
    #[serde(flatten)]
    pub notice: Notice,
    /// The AdmissionReview, which `evaluate` and `check` take as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<serde_json::Value>,
}

/// How far back the records go. All times are in RFC 3339, so they sort.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retention {
    /// When the replica started, and with it the counts.
    pub since: String,
    /// From when on it has notices, those of earlier runs and replicas included.
    #[serde(default)]
    pub kept_since: String,
    /// The time from which it has all notices, if older ones were dropped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped_before: Option<String>,
}

struct Logs {
    notable: Log,
    /// Apart, so that admitted requests never push a denial out.
    samples: Ring<Entry>,
    kept_since: String,
}

/// The bounded log of decisions, and the counts.
pub struct Journal {
    replica: String,
    started: String,
    is_shadow: bool,
    sinks: Vec<Sink>,
    logs: Mutex<Logs>,
    tally: Mutex<Tally>,
    next_sample: AtomicU64,
    news: watch::Sender<()>,
    authors: Arc<history::Authors>,
}

fn microseconds(time: SystemTime) -> u64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    u64::try_from(since.as_micros()).unwrap_or(u64::MAX)
}

/// Sorts before the id of every decision from this time on, and after those of all earlier ones.
pub fn id_at(time: SystemTime) -> String {
    format!("{:014x}", microseconds(time))
}

pub fn minute_of(time: SystemTime) -> u64 {
    microseconds(time) / 60_000_000
}

fn record_of(Entry { notice, request }: &Entry) -> Record {
    let unpack = |packed| lz4_flex::block::decompress_size_prepended(packed).ok();
    let text = request.as_deref().and_then(unpack);
    let request = text.and_then(|text| portcullis_value::Document::from_json(&text).ok());
    let review = request.map(|request| {
        serde_json::json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
    });
    Record { notice: Notice { replayable: review.is_some(), ..Notice::clone(notice) }, review }
}

impl Journal {
    /// An empty one, for a replica with a new name.
    pub fn new(is_shadow: bool, sinks: Vec<Sink>) -> Self {
        let started = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let logs = Logs {
            notable: Log::default(),
            samples: Ring::new(500, 4 * MIB),
            kept_since: started.clone(),
        };
        Self {
            replica: format!("{:08x}", rand::random::<u32>()),
            started,
            is_shadow,
            sinks,
            logs: logs.into(),
            tally: Mutex::default(),
            next_sample: AtomicU64::new(0),
            news: watch::Sender::default(),
            authors: Arc::default(),
        }
    }

    /// The name of this replica, until it stops.
    pub fn replica(&self) -> &str {
        &self.replica
    }

    /// Whether this replica admits what its rules deny.
    pub fn is_shadow(&self) -> bool {
        self.is_shadow
    }

    pub fn retention(&self) -> Retention {
        let logs = self.logs.lock();
        Retention {
            since: self.started.clone(),
            kept_since: logs.kept_since.clone(),
            dropped_before: logs.notable.whole_from().map(|notice| notice.time.clone()),
        }
    }

    /// Who has asked this replica's webhook for a change to one of our resources.
    pub fn authors(&self) -> &Arc<history::Authors> {
        &self.authors
    }

    /// Tells of each new notice.
    pub fn news(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }

    /// Newest first.
    pub fn notices(&self, filter: &NoticeFilter) -> Vec<Notice> {
        let after = filter.after.as_deref().unwrap_or("");
        let all: Vec<_> = self.logs.lock().notable.after(after).rev().collect();
        let is_wanted = |Entry { notice, .. }: &&Entry| {
            filter.takes(notice) && !(filter.without_copies && notice.replica != self.replica)
        };
        let copy = |Entry { notice, request }: &Entry| Notice {
            replayable: notice.replayable && request.is_some(),
            ..Notice::clone(notice)
        };
        all.iter().filter(is_wanted).map(copy).collect()
    }

    pub fn find(&self, id: &str) -> Option<Record> {
        let entry = self.logs.lock().notable.find(id);
        entry.as_ref().map(record_of)
    }

    /// The newest `limit` requests, half of them at most being ones with a finding if others wait.
    pub fn sample(&self, limit: usize) -> Vec<Record> {
        let logs = self.logs.lock();
        let clean: Vec<_> = logs.samples.newest_first().take(limit).cloned().collect();
        let room = limit - clean.len().min(limit / 2);
        // Every replica is asked, so none gives its copies of another's.
        let is_own =
            |entry: &Entry| entry.request.is_some() && entry.notice.replica == self.replica;
        let notable: Vec<_> = logs.notable.after("").rev().filter(is_own).take(room).collect();
        drop(logs);
        notable.iter().chain(&clean).take(limit).map(record_of).collect()
    }

    pub fn counts(&self, first_minute: u64) -> Counts {
        let numbers = self.tally.lock().numbers(first_minute);
        let (mut minutes, mut refusers) = (Vec::new(), HashMap::<_, u64>::new());
        // A minute at a time, so that no review waits for long.
        for (minute, counted) in
            numbers.into_iter().filter_map(|number| self.tally.lock().get(number))
        {
            minutes.push(minute);
            counted.counts().for_each(|(key, count)| *refusers.entry(key).or_default() += count);
        }
        Counts { minutes, refusers: refusers.into_iter().collect() }
    }

    fn is_sample_due(&self, now: u64) -> bool {
        let next = self.next_sample.load(Ordering::Relaxed);
        let later = now.saturating_add(SAMPLE_INTERVAL);
        now >= next
            && (self.next_sample)
                .compare_exchange(next, later, Ordering::Relaxed, Ordering::Relaxed)
                .is_ok()
    }

    fn keep(&self, mut notice: Notice, request: Option<Arc<[u8]>>, now: u64) -> Arc<Notice> {
        notice.replica.clone_from(&self.replica);
        notice.shadow = self.is_shadow;
        notice.replayable = request.as_ref().is_some_and(|packed| !packed.is_empty());
        let time = SystemTime::UNIX_EPOCH + Duration::from_micros(now);
        notice.time = humantime::format_rfc3339_millis(time).to_string();
        let mut logs = self.logs.lock();
        let notice = logs.notable.add(notice, request.clone(), now);
        if let Some(packed) = request.as_ref().filter(|_| notice.outcome == Outcome::Allowed) {
            let bytes = log::weight(&notice, packed);
            logs.samples.push(Entry { notice: notice.clone(), request }, bytes);
        }
        notice
    }
}

impl Recorder for Journal {
    fn record_author(&self, request: &Request<'_>) {
        self.authors.hear(request);
    }

    fn record(&self, stage: Stage, request: &Request<'_>, decision: &Decision, took: Duration) {
        let (time, outcome) = (SystemTime::now(), Outcome::of(decision));
        let now = microseconds(time);
        let is_last = stage == Stage::Validate || outcome == Outcome::Denied;
        // The right to list Pods does not show what is run in them with `exec`.
        let is_private = request.is_secret() || request.operation == Operation::Connect;
        let can_keep = request.size <= MAX_REQUEST_BYTES && !is_private;
        let is_notable = outcome != Outcome::Allowed;
        let is_kept = is_notable || (is_last && !is_private && self.is_sample_due(now));
        let notice = is_kept.then(|| Notice::new(stage, request, decision));
        // First, so that whoever hears of a decision finds it in the counts.
        let refuser = notice.as_ref().filter(|_| outcome == Outcome::Denied).map(Refuser::of);
        let counted = is_last.then_some(outcome);
        self.tally.lock().count(minute_of(time), counted, request.dry_run, took, refuser);
        let Some(notice) = notice else { return };
        let text = can_keep.then(|| serde_json::to_vec(&request.attributes).ok()).flatten();
        let packed = text.map(|text| lz4_flex::block::compress_prepend_size(&text).into());
        let packed = packed.or_else(|| (!is_private).then(Arc::default));
        let notice = self.keep(notice, packed, now);
        if is_notable {
            self.news.send_replace(());
        }
        // A dry run promises to have no effect outside.
        if is_notable && !request.dry_run {
            self.sinks.iter().for_each(|sink| sink.offer(&notice));
        }
    }
}
