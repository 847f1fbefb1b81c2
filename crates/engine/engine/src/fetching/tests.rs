use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use portcullis_admission::{External, Inventory, PolicySet};
use portcullis_provider::{Fetcher, Response, Server};
use portcullis_schema::Discovery;
use portcullis_value::Document;
use serde_json::json;

use super::*;

/// Answers a number with the next one.
#[derive(Default)]
struct Successor {
    calls: AtomicUsize,
    keep_for: Duration,
    time_limit: Option<Duration>,
    release: tokio::sync::Notify,
}

#[async_trait::async_trait]
impl Fetcher for Successor {
    fn name(&self) -> &'static str {
        "the number after"
    }

    fn time_limit(&self) -> Duration {
        self.time_limit.unwrap_or(Duration::from_secs(1))
    }

    /// A question may begin with `HOST/`.
    fn server(&self, question: &str) -> Option<Server> {
        question.split_once('/').map(|(host, _)| Server { host: host.into(), is_trusted: false })
    }

    async fn fetch(&self, question: &str) -> Result<Response, String> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        assert_ne!(question, "panic");
        if question == "never" || question.starts_with("dead") {
            std::future::pending::<()>().await;
        } else if question.starts_with("held/") {
            self.release.notified().await;
        }
        let question = question.rsplit('/').next().unwrap();
        let number: i64 = question.parse().map_err(|_| "it is no number")?;
        Ok(Response { document: Some(Document::from(json!(number + 1))), keep_for: self.keep_for })
    }
}

fn keeping(keep_for: Duration) -> (Arc<Successor>, Fetchers) {
    let fetcher = Arc::new(Successor { keep_for, ..Successor::default() });
    (fetcher.clone(), Fetchers::new(vec![fetcher]))
}

fn after(round: &Round, question: &str) -> Result<i64, String> {
    let cluster = Inventory::new(&PolicySet::default(), Discovery::default());
    let facts = round.over(&cluster);
    let query =
        Query::External(External { fetcher: "the number after", question: question.into() });
    match facts.ask(&query) {
        Fact::Found(Answer::Document(number)) => Ok(number.root().as_int().unwrap()),
        _ => Err(facts.trouble(&query).unwrap_or("unknown").into()),
    }
}

/// Each question depends on the answer before it.
fn count_to(fetchers: &Fetchers, last: usize) -> Result<i64, String> {
    let count = |round: &Round| (0..last).try_fold(0, |at, _| after(round, &at.to_string()));
    fetchers.decide_blocking(None, count)
}

#[test]
fn a_chain_of_questions_is_followed_up_to_the_limit() {
    let (fetcher, fetchers) = keeping(Duration::ZERO);
    assert_eq!(count_to(&fetchers, 40), Ok(40));
    assert_eq!(count_to(&fetchers, 2 * MAX_QUERIES + 1), Err("unknown".into()));
    assert_eq!(fetcher.calls.load(Ordering::Relaxed), 40 + 2 * MAX_QUERIES);
}

#[test]
fn an_answer_serves_other_requests_until_it_expires() {
    for (keep_for, calls) in [(Duration::from_secs(3600), 3), (Duration::from_millis(1), 6)] {
        let (fetcher, fetchers) = keeping(keep_for);
        assert_eq!(count_to(&fetchers, 3), Ok(3));
        std::thread::sleep(Duration::from_millis(5));
        assert_eq!(count_to(&fetchers, 3), Ok(3));
        assert_eq!(fetcher.calls.load(Ordering::Relaxed), calls);
    }
}

#[test]
fn a_failure_gives_its_reason_and_is_not_kept() {
    let (fetcher, fetchers) = keeping(Duration::from_secs(3600));
    for (question, reason) in [
        ("x", "it is no number"),
        ("x", "it is no number"),
        ("panic", "it hit a bug in Portcullis"),
        ("panic", "it hit a bug in Portcullis"),
        ("never", "there was no answer within 1s"),
    ] {
        assert_eq!(
            fetchers.decide_blocking(None, |round| after(round, question)),
            Err(reason.into())
        );
    }
    assert_eq!(fetcher.calls.load(Ordering::Relaxed), 5);
}

#[tokio::test]
async fn requests_that_ask_the_same_at_once_share_one_call() {
    let (fetcher, fetchers) = keeping(Duration::ZERO);
    let verdicts = join_all((0..20).map(|_| fetchers.decide(None, |round| after(round, "never"))));
    assert_eq!(verdicts.await, vec![Err("there was no answer within 1s".into()); 20]);
    assert_eq!(fetcher.calls.load(Ordering::Relaxed), 1);
}

/// Its calls never run out of time.
fn patient() -> (Arc<Successor>, Fetchers) {
    let hour = Duration::from_secs(3600);
    let fetcher =
        Arc::new(Successor { keep_for: hour, time_limit: Some(hour), ..Successor::default() });
    (fetcher.clone(), Fetchers::new(vec![fetcher]))
}

fn within(seconds: u64) -> Option<std::time::Instant> {
    Some(std::time::Instant::now() + Duration::from_secs(seconds))
}

#[test]
fn a_call_goes_on_after_the_deadline_and_serves_the_next_attempt() {
    let (fetcher, fetchers) = patient();
    let attempt = |deadline| fetchers.decide_blocking(deadline, |round| after(round, "held/1"));
    assert_eq!(attempt(within(0)), Err(LATE.into()));
    fetcher.release.notify_one();
    assert_eq!(attempt(None), Ok(2));
    assert_eq!(fetcher.calls.load(Ordering::Relaxed), 1);
}

#[test]
fn a_dead_server_holds_up_neither_another_server_nor_another_rule() {
    let (_, fetchers) = patient();
    let all_dead =
        |round: &Round| Vec::from_iter((0..300).map(|n| after(round, &format!("dead/{n}"))));
    let refused = fetchers.decide_blocking(within(0), all_dead).pop();
    assert_eq!(refused, Some(Err("too many calls are waiting for dead".into())));
    let chain = |round: &Round| (0..3).try_fold(0, |at, _| after(round, &format!("live/{at}")));
    let both = fetchers.decide_blocking(within(3), |round| (after(round, "dead/0"), chain(round)));
    assert_eq!(both, (Err(LATE.into()), Ok(3)));
}

#[test]
fn a_hundred_dead_servers_with_long_queues_hold_up_no_other() {
    let (_, fetchers) = patient();
    for host in 0..100 {
        let ask = |round: &Round| (0..20).map(|n| after(round, &format!("dead-{host}/{n}"))).last();
        assert!(fetchers.decide_blocking(within(0), ask).unwrap().is_err());
    }
    let three = |round: &Round| [0, 1, 2].map(|n| after(round, &format!("live/{n}")));
    assert_eq!(fetchers.decide_blocking(within(30), three), [Ok(1), Ok(2), Ok(3)]);
}

#[test]
fn beyond_a_number_of_waiting_requests_the_next_gives_up_early() {
    let (_, fetchers) = patient();
    let places = Vec::from_iter(std::iter::from_fn(|| fetchers.place_to_wait()));
    assert_eq!(places.len(), fetchers::MAX_WAITING_REQUESTS);
    assert_eq!(
        fetchers.decide_blocking(within(3600), |round| after(round, "dead/1")),
        Err(LATE.into())
    );
}

#[test]
fn a_test_fetches_only_what_needs_no_network() {
    let (fetcher, fetchers) = patient();
    let fetchers = fetchers.mocked(Document::default());
    let both = fetchers.decide_blocking(None, |round| [after(round, "live/1"), after(round, "1")]);
    assert_eq!(both, [Err("a test uses no network".into()), Ok(2)]);
    assert_eq!(fetcher.calls.load(Ordering::Relaxed), 1);
}
