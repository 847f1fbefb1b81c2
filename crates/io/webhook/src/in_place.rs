//! Lets a network thread do a quick piece of work itself.
//!
//! Waking another thread and being woken by it costs as much as a dozen rules. So an idle server tries a
//! review where it arrived, for so short a time that no socket or deadline suffers.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const LIMIT: Duration = Duration::from_millis(4);
/// After work that was not done in time, since the next may be the same.
const PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct InPlace {
    /// It is locked while work is done.
    not_before: Mutex<Instant>,
}

impl InPlace {
    pub(crate) fn new() -> Self {
        Self { not_before: Instant::now().into() }
    }

    /// The result of `work`, if it was tried and ended before the deadline that it was handed. It must
    /// stop at that deadline, and have no effect that a second run would repeat.
    pub(crate) fn attempt<T>(&self, work: impl FnOnce(Instant) -> Option<T>) -> Option<T> {
        let started = Instant::now();
        let mut not_before = self.not_before.try_lock().filter(|time| **time <= started)?;
        let result = catch_unwind(AssertUnwindSafe(|| work(started + LIMIT))).ok().flatten();
        let took = started.elapsed();
        // Under load, the rest that follows lets requests pile up, and they then go to all cores.
        *not_before = started + took + if took < LIMIT { took } else { PAUSE };
        result.filter(|_| took < LIMIT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_reaches_its_deadline_has_no_result_and_starts_a_pause() {
        let (in_place, started) = (InPlace::new(), Instant::now());
        let cut_short = in_place.attempt(|deadline| {
            std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
            Some("allowed")
        });
        assert_eq!(cut_short, None);
        assert!(*in_place.not_before.lock() >= started + PAUSE);
    }

    #[test]
    fn nothing_is_tried_during_a_pause_or_beside_other_work() {
        let tried = std::cell::RefCell::new(Vec::new());
        let note = |name| {
            tried.borrow_mut().push(name);
            Some(())
        };
        let paused = InPlace { not_before: (Instant::now() + 1000 * PAUSE).into() };
        paused.attempt(|_| note("paused"));
        let idle = InPlace::new();
        idle.attempt(|_| note("idle").and(idle.attempt(|_| note("beside"))));
        assert_eq!(tried.into_inner(), ["idle"]);
    }

    #[test]
    fn a_panic_is_left_to_the_second_run() {
        assert_eq!(InPlace::new().attempt::<()>(|_| panic!("a bug")), None);
    }
}
