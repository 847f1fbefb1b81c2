//! What a leader remembers of a job. The next one can do without it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use portcullis_admission::ObjectRef;

use super::steps::Settled;

/// So many writes to one object may follow each other closely.
const FREE_WRITES: u32 = 6;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

fn pause(first: Duration, count: u32) -> Duration {
    (first * 2u32.pow(count.min(16))).min(LONGEST_PAUSE)
}

/// Slows our writes to an object that something else keeps changing back.
#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    writes: u32,
    next: Option<Instant>,
}

impl Pace {
    /// The writes so far that had no quiet minute between them.
    fn in_a_row(self, now: Instant) -> u32 {
        if self.next.is_some_and(|next| now < next + LONGEST_PAUSE) { self.writes } else { 0 }
    }

    pub(super) fn is_contested(self, now: Instant) -> bool {
        self.in_a_row(now) >= FREE_WRITES
    }

    /// When the next write may be, unless that is now.
    pub(super) fn held_until(self, now: Instant) -> Option<Instant> {
        self.next.filter(|next| now < *next)
    }

    pub(super) fn note_write(&mut self, now: Instant) {
        self.writes = self.in_a_row(now).saturating_add(1);
        let extra = self.writes.checked_sub(FREE_WRITES);
        self.next = Some(now + extra.map_or(Duration::ZERO, |n| pause(Duration::from_secs(1), n)));
    }
}

#[derive(Default)]
pub(super) struct Target {
    pub(super) settled: Option<Settled>,
    pub(super) pace: Pace,
    /// The versions of the rule and of the trigger that it was last mutated for.
    pub(super) mutated_for: Option<(String, String)>,
}

#[derive(Default)]
pub(super) struct Memory {
    pub(super) targets: HashMap<ObjectRef, Target>,
    /// The runs in a row that have failed.
    pub(super) failures: u32,
}

impl Memory {
    /// Notes a failure, and says when to try again.
    pub(super) fn fail(&mut self) -> Instant {
        self.failures = self.failures.saturating_add(1);
        Instant::now() + pause(Duration::from_millis(100), self.failures)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fight_slows_to_a_write_a_minute_and_a_quiet_minute_ends_it() {
        let (mut pace, mut now, mut pauses) = (Pace::default(), Instant::now(), Vec::new());
        for _ in 0..14 {
            pace.note_write(now);
            let next = pace.held_until(now).unwrap_or(now);
            pauses.push((next - std::mem::replace(&mut now, next)).as_secs());
        }
        assert_eq!(pauses, [0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 60, 60, 60]);
        assert!(pace.is_contested(now) && !pace.is_contested(now + LONGEST_PAUSE));
    }
}
