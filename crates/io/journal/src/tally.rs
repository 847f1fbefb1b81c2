//! Counts and latencies by the minute, in a form that replicas can add up.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use portcullis_admission::Action;
use serde::{Deserialize, Serialize};

use crate::{Notice, Outcome};

/// How far back the counts go, in minutes.
pub const MAX_MINUTES: u64 = 360;
/// For one minute. Past that, the rarest make room.
const MAX_REFUSERS: usize = 64;
/// Bucket N holds the latencies up to 50 µs × 1.25^N, which reach past the longest review.
const BUCKETS: usize = 62;

fn bucket_bounds() -> impl Iterator<Item = f64> {
    std::iter::successors(Some(0.05), |milliseconds| Some(milliseconds * 1.25)).take(BUCKETS)
}

/// The decisions of one minute.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Minute {
    /// Since the epoch.
    pub number: u64,
    pub allowed: u64,
    pub warned: u64,
    pub denied: u64,
    /// Those among `denied` that were dry runs.
    #[serde(default)]
    pub denied_dry_runs: u64,
    latencies: Vec<u64>,
}

impl Minute {
    pub fn empty(number: u64) -> Self {
        Self { number, latencies: vec![0; BUCKETS], ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        self.allowed += other.allowed;
        self.warned += other.warned;
        self.denied += other.denied;
        self.denied_dry_runs += other.denied_dry_runs;
        self.latencies.iter_mut().zip(&other.latencies).for_each(|(count, more)| *count += more);
    }

    /// In milliseconds, at most a quarter too high.
    pub fn latency(&self, percentile: u64) -> Option<f64> {
        let rank = (self.latencies.iter().sum::<u64>() * percentile).div_ceil(100).max(1);
        let mut below = 0;
        let reaches = |(count, _): &(&u64, f64)| {
            below += **count;
            below >= rank
        };
        let (_, bound) = self.latencies.iter().zip(bucket_bounds()).find(reaches)?;
        Some((bound * 1000.0).round() / 1000.0)
    }
}

/// Who refused what. The resource is there so that it can be shown only to those who may read it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Refuser {
    pub rules: Vec<String>,
    pub group: String,
    pub resource: String,
    pub namespace: String,
}

impl Refuser {
    pub(crate) fn of(notice: &Notice) -> Self {
        let denying = notice.violations.iter().filter(|breach| breach.action == Action::Deny);
        let mut rules: Vec<_> = denying.map(|breach| breach.rule.clone()).collect();
        rules.dedup();
        let Notice { group, resource, namespace, .. } = notice;
        Self {
            rules,
            group: group.clone(),
            resource: resource.clone(),
            namespace: namespace.clone(),
        }
    }
}

/// What one replica has counted since some minute.
#[derive(Default, Serialize, Deserialize)]
pub struct Counts {
    pub minutes: Vec<Minute>,
    pub refusers: Vec<(Refuser, u64)>,
}

/// The most frequent refusers of a minute, by the Space-Saving algorithm: a newcomer takes the place and
/// the weight of the lightest, so one that is frequent stays whenever it came.
#[derive(Clone, Default)]
pub(crate) struct Frequent(HashMap<Refuser, Share>);

#[derive(Clone, Copy, Default)]
struct Share {
    weight: u64,
    /// Since it got its place, so never too high.
    count: u64,
}

impl Frequent {
    fn add(&mut self, refuser: Refuser) {
        let mut weight = 0;
        if self.0.len() >= MAX_REFUSERS && !self.0.contains_key(&refuser) {
            let lightest = self.0.iter().min_by_key(|(_, share)| (share.weight, share.count));
            let lightest = lightest.map(|(refuser, _)| refuser.clone());
            weight = lightest.and_then(|key| self.0.remove(&key)).map_or(0, |share| share.weight);
        }
        let share = self.0.entry(refuser).or_insert(Share { weight, count: 0 });
        share.weight += 1;
        share.count += 1;
    }

    pub(crate) fn counts(self) -> impl Iterator<Item = (Refuser, u64)> {
        self.0.into_iter().map(|(refuser, share)| (refuser, share.count))
    }
}

#[derive(Default)]
pub(crate) struct Tally(VecDeque<(Minute, Frequent)>);

impl Tally {
    /// Without an outcome, the review is not the last of its request, and only its latency counts.
    pub(crate) fn count(
        &mut self,
        number: u64,
        outcome: Option<Outcome>,
        is_dry_run: bool,
        took: Duration,
        refuser: Option<Refuser>,
    ) {
        if self.0.back().is_none_or(|(last, _)| last.number < number) {
            self.0.retain(|(minute, _)| minute.number + MAX_MINUTES > number);
            self.0.push_back((Minute::empty(number), Frequent::default()));
        }
        let Some((minute, refusers)) = self.0.back_mut() else { return };
        match outcome {
            Some(Outcome::Denied) => {
                minute.denied += 1;
                minute.denied_dry_runs += u64::from(is_dry_run);
            }
            Some(Outcome::Warned) => minute.warned += 1,
            Some(Outcome::Audited | Outcome::Allowed) => minute.allowed += 1,
            None => {}
        }
        let bucket = bucket_bounds().position(|bound| took.as_secs_f64() * 1000.0 <= bound);
        minute.latencies[bucket.unwrap_or(BUCKETS - 1)] += 1;
        if let Some(refuser) = refuser {
            refusers.add(refuser);
        }
    }

    /// The minutes that there are counts for, from `first` on.
    pub(crate) fn numbers(&self, first: u64) -> Vec<u64> {
        self.0.iter().map(|(minute, _)| minute.number).filter(|number| *number >= first).collect()
    }

    pub(crate) fn get(&self, number: u64) -> Option<(Minute, Frequent)> {
        self.0.iter().find(|(minute, _)| minute.number == number).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frequent_refuser_is_counted_among_many_rare_ones() {
        let of = |namespace: String| {
            let (rules, group, resource) = Default::default();
            Refuser { rules, group, resource, namespace }
        };
        let mut frequent = Frequent::default();
        for number in 0..1000 {
            frequent.add(of(format!("rare-{number}")));
            if number >= 800 {
                frequent.add(of("busy".into()));
            }
        }
        assert_eq!(frequent.0.len(), MAX_REFUSERS);
        let (most, count) = frequent.counts().max_by_key(|(_, count)| *count).unwrap();
        assert_eq!((&*most.namespace, count), ("busy", 200));
    }

    #[test]
    fn percentiles_are_close_and_old_minutes_go() {
        let mut tally = Tally::default();
        for milliseconds in 1..=100 {
            tally.count(
                7,
                Some(Outcome::Allowed),
                false,
                Duration::from_millis(milliseconds),
                None,
            );
        }
        let (minute, _) = tally.get(7).unwrap();
        assert!((50.0..62.5).contains(&minute.latency(50).unwrap()));
        assert!((99.0..123.75).contains(&minute.latency(99).unwrap()));
        assert_eq!(Minute::empty(1).latency(50), None);

        tally.count(6 + MAX_MINUTES, None, false, Duration::MAX, None);
        assert_eq!(tally.numbers(0), [7, 6 + MAX_MINUTES]);
        tally.count(7 + MAX_MINUTES, None, false, Duration::ZERO, None);
        assert_eq!(tally.numbers(0), [6 + MAX_MINUTES, 7 + MAX_MINUTES]);
    }
}
