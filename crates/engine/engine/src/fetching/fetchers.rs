//! The providers' fetchers, behind a cache that all requests share.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, Shared};
use futures_util::{FutureExt, TryFutureExt};
use moka::sync::Cache;
use parking_lot::Mutex;
use portcullis_admission::{Answer, External, Fact};
use portcullis_provider::{Fetcher, Response};
use portcullis_value::Document;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

use super::Fetched;

const MAX_KEPT_BYTES: u64 = 64 << 20;
/// What an entry of the cache takes besides its question and its answer.
const BYTES_PER_ENTRY: usize = 256;
/// For each fetcher, so that a slow one keeps no other waiting.
const CONCURRENT_CALLS: usize = 16;
/// Calls outlive the requests that gave up on them, so their number needs a limit of its own.
const MAX_PENDING_CALLS: usize = 1024;
const PANICKED: &str = "it hit a bug in Portcullis";

/// Fetchers run apart from their callers, some of which have no runtime.
static RUNTIME: LazyLock<Option<Runtime>> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(1).thread_name("fetch").enable_all().build().ok()
});

#[derive(Clone)]
struct Kept {
    document: Option<Arc<Document>>,
    keep_for: Duration,
}

struct AsFetched;

impl moka::Expiry<External, Kept> for AsFetched {
    fn expire_after_create(&self, _: &External, kept: &Kept, _: Instant) -> Option<Duration> {
        Some(kept.keep_for)
    }

    fn expire_after_update(
        &self,
        _: &External,
        kept: &Kept,
        _: Instant,
        _: Option<Duration>,
    ) -> Option<Duration> {
        Some(kept.keep_for)
    }
}

struct Cached {
    fetcher: Arc<dyn Fetcher>,
    calls: Semaphore,
    /// Requests that ask the same at once wait for one call.
    pending: Mutex<HashMap<External, Shared<BoxFuture<'static, Fetched>>>>,
    kept: Cache<External, Kept>,
}

/// A clone shares the cache.
#[derive(Clone, Default)]
pub struct Fetchers(Option<Arc<[Arc<Cached>]>>);

impl Fetchers {
    pub fn new(fetchers: Vec<Arc<dyn Fetcher>>) -> Self {
        if fetchers.is_empty() {
            return Self(None);
        }
        let weigh = |external: &External, kept: &Kept| {
            let answer = kept.document.as_ref().map_or(0, |document| document.size());
            u32::try_from(BYTES_PER_ENTRY + external.question.len() + answer).unwrap_or(u32::MAX)
        };
        let kept = Cache::builder().max_capacity(MAX_KEPT_BYTES).weigher(weigh);
        let kept = kept.expire_after(AsFetched).build();
        let cached = |fetcher| {
            let (calls, pending) = (Semaphore::new(CONCURRENT_CALLS), Mutex::default());
            Arc::new(Cached { fetcher, calls, pending, kept: kept.clone() })
        };
        Self(Some(fetchers.into_iter().map(cached).collect()))
    }

    /// See [`Fetcher::check_ready`].
    pub fn check_ready(&self) -> Result<(), String> {
        self.0.iter().flat_map(|all| all.iter()).try_for_each(|cached| cached.fetcher.check_ready())
    }

    /// It is started only if there is a fetcher.
    pub(super) fn runtime(&self) -> Option<&'static Runtime> {
        self.0.as_ref().and_then(|_| RUNTIME.as_ref())
    }

    fn find(&self, external: &External) -> Option<&Arc<Cached>> {
        self.0.as_ref()?.iter().find(|cached| cached.fetcher.name() == external.fetcher)
    }

    pub(super) fn kept(&self, external: &External) -> Fact<Answer> {
        let kept = self.find(external).and_then(|cached| cached.kept.get(external));
        kept.map_or(Fact::Unknown, |kept| kept.document.map(Answer::Document).into())
    }

    /// The call goes on if its caller gives up, so that the next attempt finds the answer.
    pub(super) async fn fetch(&self, external: &External) -> Fetched {
        let cached = self.find(external).ok_or("no provider fetches it")?;
        let runtime = self.runtime().ok_or("no thread could be started to fetch it")?;
        let call = {
            let mut pending = cached.pending.lock();
            if pending.len() >= MAX_PENDING_CALLS && !pending.contains_key(external) {
                return Err("too many calls are waiting".into());
            }
            let start = || {
                let task = runtime.spawn(cached.clone().call(external.clone()));
                task.unwrap_or_else(|_| Err(PANICKED.into())).boxed().shared()
            };
            pending.entry(external.clone()).or_insert_with(start).clone()
        };
        call.await
    }
}

impl Cached {
    async fn call(self: Arc<Self>, external: External) -> Fetched {
        let limit = self.fetcher.time_limit();
        let call = async {
            let _permit = self.calls.acquire().await;
            self.fetcher.fetch(&external.question).await
        };
        let response =
            match tokio::time::timeout(limit, AssertUnwindSafe(call).catch_unwind()).await {
                Ok(Ok(response)) => response,
                Ok(Err(_)) => Err(PANICKED.into()),
                Err(_) => Err(format!("there was no answer within {limit:?}")),
            };
        let fetched = response.map(|Response { document, keep_for }| {
            let document = document.map(Arc::new);
            if !keep_for.is_zero() {
                self.kept.insert(external.clone(), Kept { document: document.clone(), keep_for });
            }
            document.map(Answer::Document)
        });
        self.pending.lock().remove(&external);
        fetched
    }
}
