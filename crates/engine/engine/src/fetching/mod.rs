//! The one loop of deciding and fetching.
//!
//! A rule that lacks a fact fails, so every verdict on the way is safe as it stands. Giving up is never a yes.

mod fetchers;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::{join, join_all};
use parking_lot::Mutex;
use portcullis_admission::{Answer, Fact, Facts, Query, UnknownLabels};
use portcullis_schema::Discovery;
use tokio::time::{Instant, timeout_at};

pub use fetchers::Fetchers;

/// After this many queries for one stage of a request, nothing more is fetched for it.
pub const MAX_QUERIES: usize = 256;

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

    pub fn failure(&self, query: &Query) -> Option<&str> {
        self.fetched.get(query)?.as_ref().err().map(String::as_str)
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
        loop {
            let (fetched, fetchers) = (self.fetched.clone(), self.fetchers.clone());
            let round = Arc::new(Round { fetched, fetchers, unknown: Mutex::default() });
            let (verdict, next) = decide(round.clone(), earlier).await;
            let mut wanted = round.unknown();
            wanted.retain(|query| !self.fetched.contains_key(query) && self.can_fetch(query));
            let Next::Fetch(deadline) = next else { return verdict };
            if wanted.is_empty() || self.fetched.len() >= self.max_queries {
                return verdict;
            }
            drop(round);
            let fetched = match deadline {
                Some(deadline) => timeout_at(deadline, self.fetch(wanted.clone())).await.ok(),
                None => Some(self.fetch(wanted.clone()).await),
            };
            let Some(fetched) = fetched else { return verdict };
            // So that the loop ends, whatever a reader leaves out.
            let unanswered = wanted.into_iter().map(|query| (query, Err("no answer came".into())));
            Arc::make_mut(&mut self.fetched).extend(unanswered.chain(fetched));
            earlier = Some(verdict);
        }
    }

    fn can_fetch(&self, query: &Query) -> bool {
        self.reader.is_some() || matches!(query, Query::External(_))
    }

    async fn fetch(&self, queries: Vec<Query>) -> Vec<(Query, Fetched)> {
        let (mut external, mut internal) = (Vec::new(), Vec::new());
        for query in queries {
            match query {
                Query::External(question) => external.push(async move {
                    let fetched = self.fetchers.fetch(&question).await;
                    (Query::External(question), fetched)
                }),
                query => internal.push(query),
            }
        }
        let internal = async {
            match self.reader.filter(|_| !internal.is_empty()) {
                Some(reader) => reader.read(internal).await,
                None => Vec::new(),
            }
        };
        let (mut fetched, more) = join(internal, join_all(external)).await;
        fetched.extend(more);
        fetched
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
        match self.runtime() {
            Some(runtime) => runtime.block_on(self.decide(deadline, decide)),
            None => {
                let (fetched, unknown) = Default::default();
                decide(&Round { fetched, fetchers: self.clone(), unknown })
            }
        }
    }
}
