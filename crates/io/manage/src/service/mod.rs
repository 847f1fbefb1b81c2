//! Every operation of the API and the console. Each takes a [`Caller`], and checks their rights first.

mod admit;
mod approval;
mod changes;
mod decisions;
mod deleting;
mod entry;
mod evaluate;
mod exceptions;
mod facts;
mod feed;
mod findings;
mod history;
mod impact;
mod intake;
mod patching;
mod preview;
mod privacy;
mod reading;
mod report;
mod selection;
mod slots;
mod standards;
mod team;
mod view;
mod writing;

use std::num::NonZero;
use std::sync::Arc;

use portcullis_audit::LatestAudit;
use portcullis_engine::{Engine, Policies};
use portcullis_http::Lifecycle;
use portcullis_journal::{Journal, Peers};
use serde::Serialize;
use tokio::sync::Semaphore;

use crate::{Caller, Code, Error, Gate, Knowledge, Result, Store};
pub use admit::EvaluateRequest;
pub use approval::RequestReview;
pub use changes::{Change, Checked};
pub use decisions::{Count, Merged, Overview, Period};
pub use deleting::Cascade;
pub use entry::{Entry, Origin, STATES};
pub use evaluate::{Drafted, Evaluation};
pub use exceptions::{ExceptionDraft, Violators, WorkloadDraft, WorkloadDrafts, end_after};
pub use feed::{Feed, FeedItem};
pub use findings::{AuditState, Findings};
pub use history::Deletion;
pub use impact::{Affected, Example, Impact};
pub(crate) use patching::Patch;
pub use preview::{Preview, Proposal};
pub use reading::{Collection, Filter};
pub use selection::Selection;
use slots::{Limits, Slots};
pub use standards::{Adoption, STANDARDS, Standard};

const MAX_WAITING: usize = 16;
/// Each holds the kinds that its rules read.
const PREVIEWS: Limits =
    Limits { all: 2, all_teams: 2, one_team: 1, refusal: "other previews are running; try again" };
const FEEDS: Limits =
    Limits { all: 64, all_teams: 48, one_team: 16, refusal: "too many streams are open" };

/// What a service is made of.
pub struct ServiceConfig {
    /// What is in force.
    pub policies: Arc<Policies>,
    /// The built-in rules and the loaders.
    pub engine: Engine,
    /// What the providers know.
    pub knowledge: Arc<dyn Knowledge>,
    /// Who may call.
    pub gate: Gate,
    /// Where objects are kept.
    pub store: Box<dyn Store>,
    /// This replica's decisions.
    pub journal: Arc<Journal>,
    /// This replica's last audit.
    pub audits: Arc<LatestAudit>,
    /// The other replicas, in a cluster.
    pub peers: Option<Arc<Peers>>,
    /// Whether to refuse every change.
    pub is_read_only: bool,
    /// When to answer.
    pub lifecycle: Lifecycle,
}

/// The operations.
pub struct Service {
    config: ServiceConfig,
    /// One change at a time, so that each is checked against the last.
    writer: tokio::sync::Mutex<()>,
    running: Arc<Semaphore>,
    waiting: Semaphore,
    feeds: Slots,
    previews: Slots,
}

/// Which part of a list.
#[derive(Clone, Copy, Debug)]
pub struct Paging {
    page: usize,
    limit: usize,
}

/// A part of a list.
#[derive(Clone, Debug, Serialize)]
pub struct Page<T> {
    /// The length of the whole list.
    pub total: usize,
    pub items: Vec<T>,
}

impl Paging {
    /// The length of a page, unless another is asked for.
    pub(crate) const DEFAULT_LIMIT: usize = 100;
    /// The longest page.
    pub const MAX_LIMIT: usize = 500;

    /// Pages count from 1.
    pub fn new(page: usize, limit: usize) -> Result<Self> {
        if page == 0 {
            return Err(Error::parameter("page", "must be at least 1"));
        }
        if !(1..=Self::MAX_LIMIT).contains(&limit) {
            return Err(Error::parameter("limit", format!("must be 1 to {}", Self::MAX_LIMIT)));
        }
        Ok(Self { page, limit })
    }

    fn skipped(self) -> usize {
        (self.page - 1).saturating_mul(self.limit)
    }

    /// This part of `all`.
    fn of<T>(self, all: Vec<T>) -> Page<T> {
        let total = all.len();
        Page { total, items: all.into_iter().skip(self.skipped()).take(self.limit).collect() }
    }
}

impl Default for Paging {
    fn default() -> Self {
        Self { page: 1, limit: Self::DEFAULT_LIMIT }
    }
}

impl Service {
    /// From now on it also answers the peers' questions about decisions.
    pub fn new(config: ServiceConfig) -> Arc<Self> {
        if let Some(peers) = &config.peers {
            decisions::share(&config.journal, peers);
            findings::share(&config.audits, peers);
        }
        // Admission has threads of its own, and always keeps most of the cores.
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Arc::new(Self {
            config,
            writer: tokio::sync::Mutex::default(),
            running: Semaphore::new((cores / 4).clamp(1, 4)).into(),
            waiting: Semaphore::new(MAX_WAITING),
            feeds: Slots::new(FEEDS),
            previews: Slots::new(PREVIEWS),
        })
    }

    /// The bearer of a token. Call it for every request: a token may be revoked.
    pub async fn authenticate(&self, token: &str) -> Result<Caller> {
        let caller = self.config.gate.authenticate(token).await?;
        if !self.config.lifecycle.is_loaded() {
            return Err(Code::Unavailable.because("Portcullis is still loading"));
        }
        Ok(caller)
    }

    /// Whether every change is refused.
    pub fn is_read_only(&self) -> bool {
        self.config.is_read_only
    }

    /// Whether it admits what its rules deny.
    pub fn is_shadow(&self) -> bool {
        self.config.journal.is_shadow()
    }

    /// What the providers know. None of it is secret.
    pub fn knowledge(&self) -> &dyn Knowledge {
        &*self.config.knowledge
    }

    /// The other replicas, in a cluster.
    pub fn peers(&self) -> Option<&Arc<Peers>> {
        self.config.peers.as_ref()
    }

    /// Runs work that takes the processor for long: off the network threads, and little at a time.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let busy = || Code::TooManyRequests.because("too much is being evaluated; try again");
        let place = self.waiting.try_acquire().map_err(|_| busy())?;
        let slot = self.running.clone().acquire_owned().await.map_err(|_| busy())?;
        drop(place);
        // The slot goes with the work, which runs on even if the caller stops waiting.
        Ok(tokio::task::spawn_blocking(move || (work(), slot).0).await?)
    }
}
