//! The one loop of deciding and fetching.
//!
//! A rule that lacks a fact fails, so every verdict on the way is safe as it stands. Giving up is never a yes.

mod fetchers;
mod servers;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use portcullis_admission::{Answer, Fact, Facts, IndexedObjects, Query, UnknownLabels};
use portcullis_schema::Discovery;
use tokio::time::{Instant, timeout_at};

pub use fetchers::Fetchers;

/// After this many queries for one stage of a request, nothing more is fetched for it.
pub const MAX_QUERIES: usize = 256;
/// How long a request waits for a call if very many are waiting already.
const SHORT_WAIT: Duration = Duration::from_secs(1);
const LATE: &str = "there was no answer in time; the call goes on, so try again";

/// What a query came to, or why it failed. `None` says that there is no such thing.
pub type Fetched = Result<Option<Answer>, String>;

/// Answers queries about a cluster.
#[async_trait::async_trait]
pub trait Reader: Send + Sync {
    /// One result for each query, in any order.
    async fn read(&self, queries: Vec<Query>) -> Vec<(Query, Fetched)>;
}

/// What has been fetched before one evaluation, and what that evaluation found unknown.
pub struct Round {
    fetched: Arc<HashMap<Query, Fetched>>,
    fetchers: Fetchers,
    unknown: Mutex<Vec<Query>>,
    /// Whether the request has had all its queries.
    is_full: bool,
}

impl Round {
    /// The facts of this round, on top of those that are known without asking.
    pub fn over<'a>(&'a self, cached: &'a dyn Facts) -> impl Facts + 'a {
        Layered { round: self, cached }
    }

    /// In the order asked, each once.
    pub fn unknown(&self) -> Vec<Query> {
        let (unknown, mut seen) = (self.unknown.lock(), HashSet::new());
        unknown.iter().filter(|query| seen.insert(*query)).cloned().collect()
    }

    /// Whether there is nothing left to fetch.
    pub fn is_final(&self) -> bool {
        self.unknown.lock().iter().all(|query| self.fetched.contains_key(query))
    }

    /// Why a query is unknown. The verdict of a round stands only if no answer comes in time for another.
    pub fn failure(&self, query: &Query) -> Option<&str> {
        match self.fetched.get(query) {
            Some(fetched) => fetched.as_ref().err().map(String::as_str),
            None => (matches!(query, Query::External(_)) && !self.is_full).then_some(LATE),
        }
    }

    /// Whether all that is left to fetch is outside the cluster.
    pub fn lacks_only_external(&self) -> bool {
        let is_settled =
            |query: &Query| self.fetched.contains_key(query) || query.is_only_for_advice();
        self.unknown
            .lock()
            .iter()
            .all(|query| matches!(query, Query::External(_)) || is_settled(query))
    }
}

struct Layered<'a> {
    round: &'a Round,
    cached: &'a dyn Facts,
}

impl Facts for Layered<'_> {
    fn ask(&self, query: &Query) -> Fact<Answer> {
        let fact = match (self.round.fetched.get(query), query) {
            (Some(Ok(answer)), _) => answer.clone().into(),
            (Some(Err(_)), _) => Fact::Unknown,
            (None, Query::External(external)) => self.round.fetchers.kept(external),
            (None, _) => self.cached.ask(query),
        };
        if matches!(fact, Fact::Unknown) {
            self.round.unknown.lock().push(query.clone());
        }
        fact
    }

    fn indexed(&self, query: &Query) -> Option<IndexedObjects> {
        self.cached.indexed(query).filter(|_| !self.round.fetched.contains_key(query))
    }

    fn unknown_labels(&self) -> Option<UnknownLabels> {
        self.cached.unknown_labels()
    }

    fn trouble(&self, query: &Query) -> Option<&str> {
        self.round.failure(query).or_else(|| self.cached.trouble(query))
    }

    fn discovery(&self) -> Option<&Discovery> {
        self.cached.discovery()
    }
}

/// What follows an evaluation that lacked facts.
pub enum Next {
    Stop,
    /// Fetch them, until this time if there is one.
    Fetch(Option<Instant>),
}

/// The facts that are fetched for one request.
pub struct Fetching<'r> {
    /// Without it, nothing more can be learned of the cluster.
    reader: Option<&'r dyn Reader>,
    fetchers: Fetchers,
    fetched: Arc<HashMap<Query, Fetched>>,
    max_queries: usize,
}

impl<'r> Fetching<'r> {
    pub fn new(reader: Option<&'r dyn Reader>, fetchers: &Fetchers, max_queries: usize) -> Self {
        Self { reader, fetchers: fetchers.clone(), fetched: Arc::default(), max_queries }
    }

    /// Decides and fetches by turns, and returns the last verdict. `decide` is handed the one before.
    pub async fn run<V, F: Future<Output = (V, Next)>>(
        &mut self,
        mut earlier: Option<V>,
        mut decide: impl FnMut(Arc<Round>, Option<V>) -> F,
    ) -> V {
        let (fetchers, mut calls) = (self.fetchers.clone(), Calls::default());
        let (mut place, mut patience) = (None, None);
        loop {
            let round = Arc::new(self.round(calls.under_way.len()));
            let (verdict, next) = decide(round.clone(), earlier).await;
            let Next::Fetch(mut deadline) = next else { return verdict };
            let (mut internal, mut awaits_call) = (Vec::new(), false);
            for query in round.unknown().into_iter().filter(|it| !self.fetched.contains_key(it)) {
                match &query {
                    _ if calls.under_way.contains(&query) => awaits_call = true,
                    _ if round.is_full => {}
                    Query::External(external) => {
                        calls.add(query.clone(), fetchers.fetch(external, deadline.is_some()));
                        awaits_call = true;
                    }
                    _ => internal.extend(self.reader.map(|_| query)),
                }
            }
            drop(round);
            if internal.is_empty() && !awaits_call {
                return verdict;
            }
            // Requests that wait for a dead server must not take every place of the webhook.
            if internal.is_empty() && deadline.is_some() {
                place = place.or_else(|| fetchers.place_to_wait());
                if place.is_none() {
                    deadline =
                        deadline.min(Some(*patience.get_or_insert(Instant::now() + SHORT_WAIT)));
                }
            }
            let Some(mut fetched) = until(deadline, self.first_answers(internal, &mut calls)).await
            else {
                return verdict;
            };
            // The other calls get a moment. Rules that have their answers may need more, and must not wait
            // for a slow server until it is too late for that.
            let moment = deadline
                .map(|end| Instant::now() + end.saturating_duration_since(Instant::now()) / 8);
            while let Some(Some(answer)) = until(moment, calls.next()).await {
                fetched.push(answer);
            }
            Arc::make_mut(&mut self.fetched).extend(fetched);
            earlier = Some(verdict);
        }
    }

    fn round(&self, under_way: usize) -> Round {
        let (fetched, fetchers) = (self.fetched.clone(), self.fetchers.clone());
        let is_full = fetched.len() + under_way >= self.max_queries;
        Round { fetched, fetchers, unknown: Mutex::default(), is_full }
    }

    /// Those of the cluster or, if it is not asked, that of one call.
    async fn first_answers(
        &self,
        internal: Vec<Query>,
        calls: &mut Calls,
    ) -> Vec<(Query, Fetched)> {
        let Some(reader) = self.reader.filter(|_| !internal.is_empty()) else {
            return Vec::from_iter(calls.next().await);
        };
        let read = reader.read(internal.clone()).await;
        // So that the loop ends, whatever a reader leaves out.
        internal
            .into_iter()
            .map(|query| (query, Err("no answer came".into())))
            .chain(read)
            .collect()
    }
}

async fn until<T>(deadline: Option<Instant>, work: impl Future<Output = T>) -> Option<T> {
    match deadline {
        Some(deadline) => timeout_at(deadline, work).await.ok(),
        None => Some(work.await),
    }
}

/// The calls to fetchers that one request has made and has no answer to.
#[derive(Default)]
struct Calls {
    under_way: HashSet<Query>,
    answers: Option<FuturesUnordered<BoxFuture<'static, (Query, Fetched)>>>,
}

impl Calls {
    fn add(&mut self, query: Query, call: BoxFuture<'static, Fetched>) {
        self.under_way.insert(query.clone());
        self.answers.get_or_insert_default().push(call.map(|fetched| (query, fetched)).boxed());
    }

    async fn next(&mut self) -> Option<(Query, Fetched)> {
        let answer = self.answers.as_mut()?.next().await?;
        self.under_way.remove(&answer.0);
        Some(answer)
    }
}

impl Fetchers {
    /// The loop where the cluster is known already, as in an audit.
    pub async fn decide<V>(
        &self,
        deadline: Option<std::time::Instant>,
        decide: impl Fn(&Round) -> V,
    ) -> V {
        let next = || Next::Fetch(deadline.map(Instant::from_std));
        let decide = |round: Arc<Round>, _| std::future::ready((decide(&round), next()));
        Fetching::new(None, self, 2 * MAX_QUERIES).run(None, decide).await
    }

    /// The same on a thread that runs no other task.
    pub fn decide_blocking<V>(
        &self,
        deadline: Option<std::time::Instant>,
        decide: impl Fn(&Round) -> V,
    ) -> V {
        // Most verdicts need no call, and so no runtime.
        let round = Fetching::new(None, self, 2 * MAX_QUERIES).round(0);
        let verdict = decide(&round);
        let needs_call =
            round.unknown.lock().iter().any(|query| matches!(query, Query::External(_)));
        match needs_call.then(|| self.runtime()).flatten() {
            Some(runtime) => runtime.block_on(self.decide(deadline, decide)),
            None => verdict,
        }
    }
}
