use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use portcullis_admission::{External, Inventory, PolicySet};
use portcullis_provider::{Fetcher, Response};
use portcullis_schema::Discovery;
use portcullis_value::Document;
use serde_json::json;

use super::*;

/// Answers a number with the next one.
#[derive(Default)]
struct Successor {
    calls: AtomicUsize,
    keep_for: Duration,
}

#[async_trait::async_trait]
impl Fetcher for Successor {
    fn name(&self) -> &'static str {
        "the number after"
    }

    fn time_limit(&self) -> Duration {
        Duration::from_secs(1)
    }

    async fn fetch(&self, question: &str) -> Result<Response, String> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        assert_ne!(question, "panic");
        if question == "never" {
            std::future::pending::<()>().await;
        }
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

#[test]
fn at_the_deadline_the_last_verdict_stands() {
    let (_, fetchers) = keeping(Duration::ZERO);
    let now = Some(std::time::Instant::now());
    assert_eq!(fetchers.decide_blocking(now, |round| after(round, "never")), Err("unknown".into()));
}
