//! Notices outlive a replica by being copied, once a second and away from any review: into a file, or to
//! the other replicas.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::{Entry, Journal};

const INTERVAL: Duration = Duration::from_secs(1);
/// Less than the process is given after its last review.
const LAST_COPY: Duration = Duration::from_millis(1500);

/// Entries on their way into or out of a journal.
#[derive(Default)]
pub struct Batch {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// When the first replica started whose notices were handed on, in RFC 3339.
    pub kept_since: String,
    /// The id from which on the journal has all, if older ones have had to make room.
    pub dropped_before: Option<String>,
    /// The oldest id whose request it has.
    pub requests_from: Option<String>,
    /// All the ids that it has.
    pub kept: Vec<String>,
}

/// Where copies go.
#[async_trait::async_trait]
pub trait Archive: Send + Sync {
    /// Says whether it has taken them. If not, they are offered again.
    async fn keep(&self, batch: Batch) -> bool;

    /// The replica is about to leave.
    async fn hand_over(&self, _: &Journal) {}
}

/// Copies new notices until it is finished.
pub struct Keeping {
    end: CancellationToken,
    task: JoinHandle<()>,
}

impl Keeping {
    /// `stop` says that the replica is leaving, though it still answers reviews.
    pub fn start(
        journal: Arc<Journal>,
        archive: Box<dyn Archive>,
        stop: CancellationToken,
    ) -> Self {
        let end = CancellationToken::new();
        let ended = end.clone();
        let task = tokio::spawn(async move {
            let (mut copied, mut is_leaving, mut is_last) = (String::new(), false, false);
            while !is_last {
                tokio::select! {
                    biased;
                    () = stop.cancelled(), if !is_leaving => {
                        is_leaving = true;
                        archive.hand_over(&journal).await;
                    }
                    () = ended.cancelled() => is_last = true,
                    () = tokio::time::sleep(INTERVAL) => {}
                }
                let batch = journal.export(Some(&copied));
                if let Some(newest) = batch.entries.last().map(|entry| entry.notice.id.clone())
                    && archive.keep(batch).await
                {
                    copied = newest;
                }
            }
        });
        Self { end, task }
    }

    /// Copies what has come since the last time.
    pub async fn finish(self) {
        self.end.cancel();
        if tokio::time::timeout(LAST_COPY, self.task).await.is_err() {
            tracing::warn!("the last rejections may not have been kept");
        }
    }
}

impl Journal {
    /// This replica's own entries after an id or, without one, all that it has.
    pub(crate) fn export(&self, after: Option<&str>) -> Batch {
        let logs = self.logs.lock();
        let is_wanted = |entry: &Entry| after.is_none() || entry.notice.replica == self.replica;
        let entries = Vec::from_iter(logs.notable.after(after.unwrap_or("")).filter(is_wanted));
        Batch {
            kept: if entries.is_empty() { Vec::new() } else { logs.notable.ids() },
            entries,
            kept_since: logs.kept_since.clone(),
            dropped_before: logs.notable.whole_from().map(|notice| notice.id.clone()),
            requests_from: logs.notable.first_request().cloned(),
        }
    }

    /// Takes in what an earlier run, or another replica, has kept.
    pub fn adopt(&self, batch: Batch) {
        // One at a time, so that no review waits for long.
        for entry in batch.entries.into_iter().filter(|entry| entry.notice.replica != self.replica)
        {
            self.logs.lock().notable.adopt(entry);
        }
        let mut logs = self.logs.lock();
        logs.notable.dropped_until = logs.notable.dropped_until.take().max(batch.dropped_before);
        if !batch.kept_since.is_empty() && batch.kept_since < logs.kept_since {
            logs.kept_since = batch.kept_since;
        }
    }
}
