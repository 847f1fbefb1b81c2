//! Which jobs are due, and what the others wait for.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::time::Instant;

use portcullis_admission::{LabelSelector, ObjectName, ObjectRef, Query};
use portcullis_schema::GroupKind;

use super::Job;
use super::store::Change;

/// A kind, a namespace unless all are meant, and likewise a name.
type Place = (GroupKind, Option<String>, Option<String>);

#[derive(Default)]
pub(super) struct Queue {
    /// A job that is no longer in `due` is passed over.
    urgent: VecDeque<Job>,
    others: VecDeque<Job>,
    /// With whether it is urgent.
    due: HashMap<Job, bool>,
    waiting: HashMap<Place, HashMap<Job, Vec<LabelSelector>>>,
    places: HashMap<Job, HashSet<Place>>,
    timers: BTreeSet<(Instant, Job)>,
    timer_of: HashMap<Job, Instant>,
}

impl Queue {
    pub(super) fn push(&mut self, job: Job) {
        if !self.due.contains_key(&job) {
            self.due.insert(job.clone(), false);
            self.others.push_back(job);
        }
    }

    /// A new trigger does not wait until a changed rule has gone through all the old ones.
    pub(super) fn push_urgent(&mut self, job: Job) {
        if self.due.insert(job.clone(), true) != Some(true) {
            self.urgent.push_back(job);
        }
    }

    pub(super) fn keep_rules(&mut self, keeps: impl Fn(&str) -> bool) {
        let others = self.places.keys().chain(self.timer_of.keys()).filter(|job| !keeps(&job.rule));
        Vec::from_iter(others.cloned()).iter().for_each(|job| self.stop_waiting(job));
    }

    /// Up to `count` jobs, which wait for nothing any more. Both queues get their turn.
    pub(super) fn take(&mut self, count: usize) -> Vec<Job> {
        while self.timers.first().is_some_and(|(at, _)| *at <= Instant::now()) {
            self.timers.pop_first().into_iter().for_each(|(_, job)| self.push(job));
        }
        let mut taken = Vec::new();
        while taken.len() < count {
            let (first, second) = match taken.len() % 2 {
                0 => (&mut self.urgent, &mut self.others),
                _ => (&mut self.others, &mut self.urgent),
            };
            let Some(job) = first.pop_front().or_else(|| second.pop_front()) else { break };
            if self.due.remove(&job).is_some() {
                self.stop_waiting(&job);
                taken.push(job);
            }
        }
        taken
    }

    fn stop_waiting(&mut self, job: &Job) {
        if let Some(at) = self.timer_of.remove(job) {
            self.timers.remove(&(at, job.clone()));
        }
        for place in self.places.remove(job).unwrap_or_default() {
            let Some(jobs) = self.waiting.get_mut(&place) else { continue };
            jobs.remove(job);
            if jobs.is_empty() {
                self.waiting.remove(&place);
            }
        }
    }

    /// The job runs again by then.
    pub(super) fn wait_until(&mut self, job: &Job, at: Instant) {
        if self.timer_of.get(job).is_none_or(|earlier| at < *earlier) {
            let later = self.timer_of.insert(job.clone(), at);
            later.map(|later| self.timers.remove(&(later, job.clone())));
            self.timers.insert((at, job.clone()));
        }
    }

    pub(super) fn next_timer(&self) -> Option<Instant> {
        self.timers.first().map(|(at, _)| *at)
    }

    /// The job runs again when the answer to a query may have changed.
    pub(super) fn wait_for(&mut self, job: &Job, query: &Query) {
        let (place, selector) = match query {
            Query::Object(ObjectRef { kind, name }) => {
                ((kind.clone(), Some(name.namespace.clone()), Some(name.name.clone())), None)
            }
            Query::List(listing) | Query::CachedList(listing) => {
                let namespace = listing.namespace.clone().filter(|name| !name.is_empty());
                ((listing.kind.clone(), namespace, None), Some(listing.selector.clone()))
            }
            Query::Kind(kind) => ((kind.clone(), None, None), None),
            _ => return,
        };
        self.places.entry(job.clone()).or_default().insert(place.clone());
        let selectors = self.waiting.entry(place).or_default().entry(job.clone()).or_default();
        selectors.push(selector.unwrap_or_default());
    }

    pub(super) fn kinds_waited_for(&self) -> HashSet<&GroupKind> {
        self.waiting.keys().map(|(kind, ..)| kind).collect()
    }

    /// Wakes the jobs that a change concerns.
    pub(super) fn notice(&mut self, kind: &GroupKind, change: &Change) {
        let versions = || change.iter().flatten().map(|object| object.root());
        let Some(ObjectName { namespace, name }) = versions().next().map(ObjectName::of) else {
            return;
        };
        let selects = |selector: &LabelSelector| versions().any(|object| selector.selects(object));
        let namespace = Some(namespace);
        for (namespace, name) in [(namespace.clone(), Some(name)), (namespace, None), (None, None)]
        {
            let waiting = self.waiting.get(&(kind.clone(), namespace, name)).into_iter().flatten();
            let woken = waiting.filter(|(_, selectors)| selectors.iter().any(selects));
            Vec::from_iter(woken.map(|(job, _)| job.clone()))
                .into_iter()
                .for_each(|job| self.push(job));
        }
    }
}

#[cfg(test)]
mod tests {
    use portcullis_admission::Listing;
    use portcullis_value::Document;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_change_wakes_only_the_jobs_that_read_it() {
        let job = |name: &str| Job { rule: "r".into(), trigger: name.into() };
        let kind = GroupKind { group: String::new(), kind: "Secret".into() };
        let shared = Document::from(json!({"matchLabels": {"shared": "yes"}}));
        let (namespace, selector) = (Some("a".into()), LabelSelector::read(shared.root()).unwrap());
        let named = ObjectRef { kind: kind.clone(), name: ObjectName::new("a", "one") };
        let listed = Listing { kind: kind.clone(), namespace, selector };
        let secret = |namespace: &str, name: &str, shared: &str| {
            let metadata =
                json!({"namespace": namespace, "name": name, "labels": {"shared": shared}});
            Some(Document::from(json!({"metadata": metadata})).into())
        };
        for (change, woken) in [
            ([None, secret("a", "one", "no")], vec![job("named")]),
            ([secret("a", "two", "yes"), secret("a", "two", "no")], vec![job("listed")]),
            ([secret("a", "two", "no"), None], vec![]),
            ([None, secret("b", "one", "yes")], vec![]),
        ] {
            let mut queue = Queue::default();
            queue.wait_for(&job("named"), &Query::Object(named.clone()));
            queue.wait_for(&job("listed"), &Query::List(listed.clone()));
            queue.notice(&kind, &change);
            assert_eq!(queue.take(9), woken);
        }
    }

    #[test]
    fn a_new_trigger_goes_before_the_backlog_and_runs_once() {
        let job = |n: usize| Job { rule: "r".into(), trigger: n.to_string() };
        let mut queue = Queue::default();
        (0..4).for_each(|n| queue.push(job(n)));
        queue.push_urgent(job(3));
        assert_eq!(queue.take(9), [3, 0, 1, 2].map(job));
        assert_eq!(queue.take(9), []);
    }
}
