//! The providers' fetchers, behind a cache that all requests share.

use std::collections::HashMap;
use std::future::ready;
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
use tokio::sync::{Semaphore, SemaphorePermit};

use super::Fetched;
use super::servers::{Queue, Servers};

const MAX_KEPT_BYTES: u64 = 64 << 20;
/// What an entry of the cache takes besides its question and its answer.
const BYTES_PER_ENTRY: usize = 256;
/// For each fetcher, so that a slow one keeps no other waiting. Calls to a server have a queue of their own.
const CONCURRENT_CALLS: usize = 16;
/// Calls outlive the requests that gave up on them, so their number needs a limit of its own.
/// Servers that are down soon reach it, so those with a short queue, and the trusted ones, have more room.
const MAX_PENDING_CALLS: usize = 1024;
/// Half of the reviews that may be in flight.
pub(super) const MAX_WAITING_REQUESTS: usize = 512;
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

struct All {
    fetchers: Vec<Arc<Cached>>,
    servers: Servers,
    waiting: Semaphore,
}

/// A clone shares the cache.
#[derive(Clone, Default)]
pub struct Fetchers {
    all: Option<Arc<All>>,
    mocks: Option<Arc<Document>>,
}

impl Fetchers {
    pub fn new(fetchers: Vec<Arc<dyn Fetcher>>) -> Self {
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
        let fetchers = fetchers.into_iter().map(cached).collect();
        let (servers, waiting) = (Servers::new(), Semaphore::new(MAX_WAITING_REQUESTS));
        Self { all: Some(All { fetchers, servers, waiting }.into()), mocks: None }
    }

    /// The same for a test: what would reach the network is answered from `mocks`, or not at all.
    pub fn mocked(&self, mocks: Document) -> Self {
        Self { all: self.all.clone(), mocks: Some(mocks.into()) }
    }

    fn each(&self) -> impl Iterator<Item = &Arc<Cached>> {
        self.all.iter().flat_map(|all| &all.fetchers)
    }

    /// See [`Fetcher::check_ready`].
    pub fn check_ready(&self) -> Result<(), String> {
        self.each().try_for_each(|cached| cached.fetcher.check_ready())
    }

    /// It is started only when there is something to fetch.
    pub(super) fn runtime(&self) -> Option<&'static Runtime> {
        self.all.as_ref().and_then(|_| RUNTIME.as_ref())
    }

    fn find(&self, external: &External) -> Option<&Arc<Cached>> {
        self.each().find(|cached| cached.fetcher.name() == external.fetcher)
    }

    pub(super) fn kept(&self, external: &External) -> Fact<Answer> {
        let kept = self.find(external).and_then(|cached| cached.kept.get(external));
        kept.map_or(Fact::Unknown, |kept| kept.document.map(Answer::Document).into())
    }

    /// A place among the requests that wait for a call, if one is free.
    pub(super) fn place_to_wait(&self) -> Option<SemaphorePermit<'_>> {
        self.all.as_ref()?.waiting.try_acquire().ok()
    }

    /// The call starts at once, and goes on if its caller gives up, so that the next attempt finds the answer.
    /// A caller without a deadline, such as an audit, does not wait for a server that is down.
    pub(super) fn fetch(
        &self,
        external: &External,
        has_deadline: bool,
    ) -> BoxFuture<'static, Fetched> {
        self.start(external, has_deadline).unwrap_or_else(|why| ready(Err(why)).boxed())
    }

    fn start(
        &self,
        external: &External,
        has_deadline: bool,
    ) -> Result<BoxFuture<'static, Fetched>, String> {
        let (all, cached) =
            self.all.as_ref().zip(self.find(external)).ok_or("no provider fetches it")?;
        let server = cached.fetcher.server(&external.question);
        if let Some(mocks) = self.mocks.as_ref().filter(|_| server.is_some()) {
            let mocked = cached.fetcher.mock(&external.question, mocks.root())?;
            return Ok(ready(Ok(mocked.map(|mocked| Answer::Document(mocked.into())))).boxed());
        }
        let runtime = self.runtime().ok_or("no thread could be started to fetch it")?;
        let mut pending = cached.pending.lock();
        // A call may have ended since the rule asked. It is kept before it leaves `pending`.
        if let Some(kept) = cached.kept.get(external) {
            return Ok(ready(Ok(kept.document.map(Answer::Document))).boxed());
        }
        let call = match pending.get(external) {
            Some(call) => call.clone(),
            None => {
                let is_trusted = server.as_ref().is_some_and(|server| server.is_trusted);
                let queue = server.as_ref().map(|server| all.servers.join(server)).transpose()?;
                let is_short = queue.as_ref().is_some_and(Queue::is_short);
                let room = 1 + 2 * usize::from(is_short) + 3 * usize::from(is_trusted);
                if pending.len() >= room * MAX_PENDING_CALLS {
                    return Err("too many calls are waiting".into());
                }
                let task = runtime.spawn(cached.clone().call(external.clone(), queue));
                let call = task.unwrap_or_else(|_| Err(PANICKED.into())).boxed().shared();
                pending.entry(external.clone()).or_insert(call).clone()
            }
        };
        let outage =
            server.filter(|_| !has_deadline).and_then(|server| all.servers.outage(&server));
        outage.map_or(Ok(call.boxed()), Err)
    }
}

impl Cached {
    async fn call(self: Arc<Self>, external: External, queue: Option<Arc<Queue>>) -> Fetched {
        let (limit, started) = (self.fetcher.time_limit(), Instant::now());
        let call = async {
            let fetch = self.fetcher.fetch(&external.question);
            if let Some(queue) = &queue {
                return queue.run(fetch).await;
            }
            let _permit = self.calls.acquire().await;
            fetch.await
        };
        let response =
            match tokio::time::timeout(limit, AssertUnwindSafe(call).catch_unwind()).await {
                Ok(Ok(response)) => response,
                Ok(Err(_)) => Err(PANICKED.into()),
                Err(_) => Err(format!("there was no answer within {limit:?}")),
            };
        if let Some(queue) = &queue {
            queue.record(response.as_ref().err(), started.elapsed());
        }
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
