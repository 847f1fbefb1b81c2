//! What this replica has decided lately. The webhook waits while a decision is recorded, so that is
//! a bounded copy and a short lock; whatever is slow happens in a [`Sink`], behind a queue.
//!
//! Internal to Portcullis: this crate has no stable API.

mod client;
mod events;
mod notice;
mod peers;
mod post;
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

pub use notice::{Breach, Notice, NoticeFilter, Outcome};
pub use peers::{Gathered, Peers};
pub use post::NotifyUrl;
use ring::Ring;
pub use sink::Sink;
use tally::Tally;
pub use tally::{Counts, MAX_MINUTES, Minute, Refuser};

const MIB: usize = 1 << 20;
/// A larger request is not kept.
const MAX_REQUEST_BYTES: usize = 256 * 1024;
/// Of the requests in which nothing was found, one is kept in this many microseconds.
const SAMPLE_INTERVAL: u64 = 50_000;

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

/// How far back the records go. Both times are in RFC 3339, so they sort.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retention {
    /// When the replica started.
    pub since: String,
    /// The time of its oldest notice, if older ones were dropped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped_before: Option<String>,
}

/// A notice with the `request` of its review, as compressed JSON. It is empty if the request was
/// too large, so that a preview can say what it lacks.
type Kept = (Arc<Notice>, Arc<[u8]>);

struct Logs {
    notices: Ring<Arc<Notice>>,
    requests: Ring<Kept>,
    /// Apart, so that admitted requests never push a denial out.
    samples: Ring<Kept>,
    last_time: u64,
}

/// The bounded log of decisions, and the counts.
pub struct Journal {
    replica: String,
    started: SystemTime,
    is_shadow: bool,
    sinks: Vec<Sink>,
    logs: Mutex<Logs>,
    tally: Mutex<Tally>,
    next_sample: AtomicU64,
    news: watch::Sender<()>,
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

fn record_of((notice, request): &Kept) -> Record {
    let text = lz4_flex::block::decompress_size_prepended(request).ok();
    let request = text.and_then(|text| portcullis_value::Document::from_json(&text).ok());
    let review = request.map(|request| {
        serde_json::json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
    });
    Record { notice: Notice::clone(notice), review }
}

impl Journal {
    /// An empty one, for a replica with a new name.
    pub fn new(is_shadow: bool, sinks: Vec<Sink>) -> Self {
        let logs = Logs {
            notices: Ring::new(2000, 4 * MIB),
            requests: Ring::new(2000, 8 * MIB),
            samples: Ring::new(500, 4 * MIB),
            last_time: 0,
        };
        Self {
            replica: format!("{:08x}", rand::random::<u32>()),
            started: SystemTime::now(),
            is_shadow,
            sinks,
            logs: logs.into(),
            tally: Mutex::default(),
            next_sample: AtomicU64::new(0),
            news: watch::Sender::default(),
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
        let oldest = self.logs.lock().notices.first_after_dropped().cloned();
        Retention {
            since: humantime::format_rfc3339_millis(self.started).to_string(),
            dropped_before: oldest.map(|notice| notice.time.clone()),
        }
    }

    /// Tells of each new notice.
    pub fn news(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }

    /// Newest first.
    pub fn notices(&self, filter: &NoticeFilter) -> Vec<Notice> {
        let is_new = |notice: &&Arc<Notice>| filter.after.as_ref().is_none_or(|id| notice.id > *id);
        let all: Vec<_> =
            self.logs.lock().notices.newest_first().take_while(is_new).cloned().collect();
        all.iter()
            .filter(|notice| filter.takes(notice))
            .map(|notice| Notice::clone(notice))
            .collect()
    }

    pub fn find(&self, id: &str) -> Option<Record> {
        let logs = self.logs.lock();
        let notice = logs.notices.newest_first().find(|notice| notice.id == id).cloned();
        let kept = logs.requests.newest_first().find(|(notice, _)| notice.id == id).cloned();
        drop(logs);
        let alone = |notice: Arc<Notice>| Record {
            notice: Notice { replayable: false, ..Notice::clone(&notice) },
            review: None,
        };
        kept.as_ref().map(record_of).or_else(|| notice.map(alone))
    }

    /// The newest `limit` requests, half of them at most being ones with a finding if others wait.
    pub fn sample(&self, limit: usize) -> Vec<Record> {
        let logs = self.logs.lock();
        let clean: Vec<_> = logs.samples.newest_first().take(limit).cloned().collect();
        let room = limit - clean.len().min(limit / 2);
        let notable: Vec<_> = logs.requests.newest_first().take(room).cloned().collect();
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
        let size = notice.size();
        let mut logs = self.logs.lock();
        // Ids only ever grow, whatever the clock does: readers resume from them.
        logs.last_time = now.max(logs.last_time + 1);
        notice.id = format!("{:014x}-{}", logs.last_time, self.replica);
        let notice = Arc::new(notice);
        let is_clean = notice.outcome == Outcome::Allowed;
        if !is_clean {
            logs.notices.push(notice.clone(), size);
        }
        if let Some(request) = request {
            // By its whole length, since readers unpack many at once.
            let bytes = size + lz4_flex::block::uncompressed_size(&request).map_or(0, |(n, _)| n);
            let ring = if is_clean { &mut logs.samples } else { &mut logs.requests };
            ring.push((notice.clone(), request), bytes);
        }
        notice
    }
}

impl Recorder for Journal {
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
