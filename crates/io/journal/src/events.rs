//! Notices as Kubernetes Events: one for each object and rule, whose count goes up.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use portcullis_cluster::{Api, names};
use portcullis_schema::names::is_dns_label;
use portcullis_value::{digest, one_line};
use portcullis_webhook::Metrics;
use serde_json::{Value as Json, json};
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, MissedTickBehavior};

use crate::sink::{Health, Losses};
use crate::{Notice, Outcome, Sink};

/// One write in this time, whatever happens.
const WRITE_INTERVAL: Duration = Duration::from_millis(200);
/// One write to the same Event in this time.
const REPEAT_INTERVAL: Duration = Duration::from_secs(10);
/// After this long without a repeat, the next is a new Event.
const SERIES_LIFETIME: Duration = Duration::from_secs(600);
const MAX_SERIES: usize = 500;
const MAX_MESSAGE_BYTES: usize = 1000;

struct Series {
    first: Arc<Notice>,
    last: Arc<Notice>,
    count: usize,
    /// How many of them are yet to be written.
    unsent: usize,
    /// No write before this.
    due: Instant,
}

#[derive(Default)]
struct Aggregator(HashMap<String, Series>);

impl Aggregator {
    /// Says whether there was room.
    fn add(&mut self, notice: Arc<Notice>, now: Instant) -> bool {
        let rule = notice.violations.first().map(|breach| &breach.rule);
        let Notice { group, kind, namespace, outcome, .. } = &*notice;
        let key = format!("{:?}", (group, kind, namespace, notice.subject(), outcome, rule));
        let is_over = |series: &Series| series.unsent == 0 && series.due + SERIES_LIFETIME < now;
        if self.0.get(&key).is_some_and(is_over) {
            self.0.remove(&key);
        }
        if self.0.len() >= MAX_SERIES && !self.0.contains_key(&key) {
            let idle = self.0.iter().filter(|(_, series)| series.unsent == 0);
            let Some((oldest, _)) = idle.min_by_key(|(_, series)| series.due) else { return false };
            self.0.remove(&oldest.clone());
        }
        let series = self.0.entry(key).or_insert_with(|| Series {
            first: notice.clone(),
            last: notice.clone(),
            count: 0,
            unsent: 0,
            due: now,
        });
        (series.last, series.count, series.unsent) = (notice, series.count + 1, series.unsent + 1);
        true
    }

    /// The Event that has waited longest, and how many notices are new in it.
    fn take(&mut self, now: Instant) -> Option<(Json, usize)> {
        let ready = self.0.values_mut().filter(|series| series.unsent > 0 && series.due <= now);
        let series = ready.min_by_key(|series| series.due)?;
        series.due = now + REPEAT_INTERVAL;
        Some((series.event(), std::mem::take(&mut series.unsent)))
    }
}

impl Series {
    fn event(&self) -> Json {
        let (first, last) = (&*self.first, &*self.last);
        let (reason, verb) = match (last.outcome, last.shadow) {
            (Outcome::Denied, false) => ("AdmissionDenied", "was denied"),
            (Outcome::Denied, true) => ("AdmissionWouldBeDenied", "would be denied"),
            _ => ("AdmissionWarned", "got a warning"),
        };
        // A message may quote an object that was never stored, which is not for whoever reads Events.
        let lines = last.violations.iter().map(|breach| match &breach.field {
            Some(field) => format!("[{}] {field}", breach.rule),
            None => format!("[{}]", breach.rule),
        });
        let lines = lines.collect::<Vec<_>>().join("; ");
        let message = format!("{} by {} {verb}: {lines}", last.operation, last.user);
        let message = one_line(&message);
        let home = if last.namespace.is_empty() { "default" } else { &last.namespace };
        json!({
            "apiVersion": "v1", "kind": "Event",
            "metadata": {"name": format!("{}.{}", names::APP, digest(&first.id, 8)), "namespace": home},
            "involvedObject": {
                "apiVersion": last.api_version, "kind": last.kind,
                "namespace": last.namespace, "uid": last.uid,
                "name": if last.uid.is_empty() { last.subject() } else { &last.name },
            },
            "type": "Warning", "reason": reason,
            "message": message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)],
            "source": {"component": names::APP},
            "reportingComponent": names::APP, "reportingInstance": last.replica,
            "count": self.count, "firstTimestamp": first.time, "lastTimestamp": last.time,
        })
    }
}

impl Sink {
    /// Writes Events for denials and warnings.
    pub fn events(api: Api, metrics: &Arc<Metrics>) -> Self {
        Self::start("events", metrics, |queue, losses| write_events(api, queue, losses))
    }
}

async fn write_events(api: Api, mut queue: Receiver<Arc<Notice>>, losses: Losses) {
    let (mut aggregator, mut health) = (Aggregator::default(), Health::default());
    let mut turns = tokio::time::interval(WRITE_INTERVAL);
    turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            notice = queue.recv() => {
                let Some(notice) = notice else { return };
                // An Event about a refused Event could be refused in its turn, without end.
                let is_wanted = notice.outcome != Outcome::Audited
                    && notice.resource != "events"
                    && (notice.namespace.is_empty() || is_dns_label(&notice.namespace));
                if is_wanted && !aggregator.add(notice, Instant::now()) {
                    losses.add(1);
                }
            }
            _ = turns.tick() => {
                let Some((event, news)) = aggregator.take(Instant::now()) else { continue };
                let [namespace, name] =
                    ["namespace", "name"].map(|key| event["metadata"][key].as_str().unwrap_or(""));
                let path = format!("/api/v1/namespaces/{namespace}/events/{name}");
                let error = api.apply(&path, names::APP, &event).await.err();
                losses.add(if error.is_some() { news } else { 0 });
                health.note(&losses, error.map(|error| error.to_string()).as_deref());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn denial(id: usize, name: &str, generate_name: &str) -> Arc<Notice> {
        crate::retries::tests::denial("a", name, generate_name, id.try_into().unwrap()).into()
    }

    #[test]
    fn repeats_become_one_event_that_is_seldom_written() {
        let (mut events, now) = (Aggregator::default(), Instant::now());
        events.add(denial(0, "web-a", "web-"), now);
        let (first, _) = events.take(now).unwrap();
        assert_eq!(first["message"], "CREATE by ann was denied: [r] spec");
        (1..100).for_each(|id| assert!(events.add(denial(id, &format!("web-{id}"), "web-"), now)));
        assert!(events.take(now + REPEAT_INTERVAL / 2).is_none());
        let (second, news) = events.take(now + REPEAT_INTERVAL).unwrap();
        assert_eq!(
            (&second["metadata"], &second["count"], news),
            (&first["metadata"], &json!(100), 99)
        );
    }

    #[test]
    fn only_what_was_written_makes_room() {
        let (mut events, now) = (Aggregator::default(), Instant::now());
        (0..MAX_SERIES).for_each(|id| assert!(events.add(denial(id, &id.to_string(), ""), now)));
        assert!(!events.add(denial(0, "more", ""), now));
        events.take(now).unwrap();
        assert!(events.add(denial(0, "more", ""), now));
        assert_eq!(events.0.len(), MAX_SERIES);
    }
}
