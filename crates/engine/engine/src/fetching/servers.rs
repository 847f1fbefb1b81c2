//! A queue for each server, so that one that is down holds up no call to another.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::select;
use parking_lot::Mutex;
use portcullis_provider::Server;
use tokio::sync::Semaphore;

const CALLS_TO_ONE: usize = 8;
/// To all trusted servers, and again to all the others. So many servers may have one more each, so that
/// a few that are down cannot take every turn.
const CALLS_TO_ALL: usize = 256;
const MAX_PENDING_FOR_ONE: usize = 256;
/// A server is down once so many calls in a row have failed, each after this long.
const FAILURES_TO_BE_DOWN: usize = 3;
const SLOW: Duration = Duration::from_secs(2);
const DOWN_FOR: Duration = Duration::from_secs(60);

pub(super) struct Servers {
    queues: Mutex<HashMap<Server, Arc<Queue>>>,
    turns: [Arc<Turns>; 2],
}

/// A server has one first call at a time.
struct Turns {
    first: Semaphore,
    further: Semaphore,
}

/// Each call holds it until it is over.
pub(super) struct Queue {
    own: Turns,
    of_all: Arc<Turns>,
    outage: Mutex<Option<Outage>>,
}

struct Outage {
    failures: usize,
    last: Instant,
    reason: String,
}

impl Turns {
    fn new(first: usize, further: usize) -> Self {
        Self { first: Semaphore::new(first), further: Semaphore::new(further) }
    }
}

impl Servers {
    pub(super) fn new() -> Self {
        let turns = [(); 2].map(|()| Turns::new(CALLS_TO_ALL, CALLS_TO_ALL).into());
        Self { queues: Mutex::default(), turns }
    }

    pub(super) fn join(&self, server: &Server) -> Result<Arc<Queue>, String> {
        let mut queues = self.queues.lock();
        if let Some(queue) = queues.get(server) {
            let has_room = Arc::strong_count(queue) <= MAX_PENDING_FOR_ONE;
            let refusal = || format!("too many calls are waiting for {}", server.host);
            return has_room.then(|| queue.clone()).ok_or_else(refusal);
        }
        queues.retain(|_, queue| Arc::strong_count(queue) > 1 || queue.failing(1).is_some());
        let of_all = self.turns[usize::from(server.is_trusted)].clone();
        let queue =
            Queue { own: Turns::new(1, CALLS_TO_ONE - 1), of_all, outage: Mutex::default() };
        Ok(queues.entry(server.clone()).or_insert(queue.into()).clone())
    }

    /// The last failure of a server that is down.
    pub(super) fn outage(&self, server: &Server) -> Option<String> {
        self.queues.lock().get(server)?.failing(FAILURES_TO_BE_DOWN)
    }
}

impl Queue {
    /// Makes a call when its turn comes.
    pub(super) async fn run<T>(&self, call: impl Future<Output = T>) -> T {
        let first = async { (self.own.first.acquire().await, self.of_all.first.acquire().await) };
        let further =
            async { (self.own.further.acquire().await, self.of_all.further.acquire().await) };
        let _turn = select(pin!(first), pin!(further)).await.factor_first().0;
        call.await
    }

    /// Whether no more calls are pending than it makes at once.
    pub(super) fn is_short(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) <= CALLS_TO_ONE + 1
    }

    pub(super) fn record(&self, failure: Option<&String>, took: Duration) {
        let mut outage = self.outage.lock();
        let failures = outage.as_ref().map_or(0, |outage| outage.failures) + 1;
        let reason = failure.filter(|_| took >= SLOW).cloned();
        *outage = reason.map(|reason| Outage { failures, last: Instant::now(), reason });
    }

    fn failing(&self, times: usize) -> Option<String> {
        let outage = self.outage.lock();
        let outage =
            outage.as_ref().filter(|it| it.failures >= times && it.last.elapsed() < DOWN_FOR);
        outage.map(|outage| outage.reason.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_down_after_slow_failures_in_a_row_and_up_after_one_answer() {
        let (servers, server) = (Servers::new(), Server { host: "a".into(), is_trusted: true });
        let (queue, reason) = (servers.join(&server).unwrap(), "silence".to_owned());
        let after = |failure, took| {
            queue.record(failure, took);
            servers.outage(&server)
        };
        let slow = [(); 3].map(|()| after(Some(&reason), SLOW));
        assert_eq!(slow, [None, None, Some(reason.clone())]);
        assert_eq!(after(None, SLOW), None);
        assert_eq!([(); 3].map(|()| after(Some(&reason), Duration::ZERO)), [None, None, None]);
    }
}
