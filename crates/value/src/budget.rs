//! The limits on one evaluation.

use std::cell::Cell;
use std::time::Instant;

const BASE_STEPS: usize = 10_000_000;
const STEPS_PER_INPUT_BYTE: usize = 20;
const BASE_MEMORY: usize = 64 << 20;
const MEMORY_PER_INPUT_BYTE: usize = 4;
const MAX_MEMORY: usize = 128 << 20;
/// Some fifty times what a usual rule needs, and a few milliseconds.
const TRIAL_STEPS: usize = 200_000;
const TRIAL_STEPS_PER_INPUT_BYTE: usize = 2;
const TRIAL_MEMORY: usize = 2 << 20;
/// Reading the clock costs more than a step, so it is read this seldom.
const STEPS_PER_CLOCK_READ: usize = 4096;

/// What an evaluation ran out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exhausted {
    /// Steps.
    #[error("it used up its budget of evaluation steps")]
    Steps,
    /// Memory.
    #[error("it used up its budget of memory")]
    Memory,
    /// Time.
    #[error("it could not finish before the deadline")]
    Time,
}

/// Steps, memory and time left. Once spent, a budget stays spent: an evaluator that swallows the
/// error gets it again at its next charge.
#[derive(Debug)]
pub struct Budget {
    steps: Cell<usize>,
    memory: Cell<usize>,
    deadline: Option<Instant>,
    until_clock_read: Cell<usize>,
    exhausted: Cell<Option<Exhausted>>,
}

impl Budget {
    /// A budget that grows with the input, so that a large object is not refused for its size.
    pub fn for_input(bytes: usize, deadline: Option<Instant>) -> Self {
        let steps = bytes.saturating_mul(STEPS_PER_INPUT_BYTE).saturating_add(BASE_STEPS);
        let memory = bytes.saturating_mul(MEMORY_PER_INPUT_BYTE).saturating_add(BASE_MEMORY);
        Self::new(steps, memory.min(MAX_MEMORY), deadline)
    }

    /// A small part of that budget, which tells quick work from work that has to queue.
    pub fn for_trial(bytes: usize, deadline: Option<Instant>) -> Self {
        let steps = bytes.saturating_mul(TRIAL_STEPS_PER_INPUT_BYTE).saturating_add(TRIAL_STEPS);
        Self::new(steps, TRIAL_MEMORY + (bytes / 4).min(BASE_MEMORY / 4), deadline)
    }

    fn new(steps: usize, memory: usize, deadline: Option<Instant>) -> Self {
        Self {
            steps: Cell::new(steps),
            memory: Cell::new(memory),
            deadline,
            until_clock_read: Cell::new(0),
            exhausted: Cell::new(None),
        }
    }

    /// Pays for `steps` of work, before doing it.
    #[inline]
    pub fn charge(&self, steps: usize) -> Result<(), Exhausted> {
        self.take(&self.steps, steps, Exhausted::Steps)?;
        match self.until_clock_read.get().checked_sub(steps.max(1)) {
            Some(left) => self.until_clock_read.set(left),
            None => {
                self.until_clock_read.set(STEPS_PER_CLOCK_READ);
                if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    self.exhausted.set(Some(Exhausted::Time));
                }
            }
        }
        self.status()
    }

    /// Pays for `bytes` of memory, before allocating them.
    #[inline]
    pub fn allocate(&self, bytes: usize) -> Result<(), Exhausted> {
        self.take(&self.memory, bytes, Exhausted::Memory)
    }

    /// The error of any earlier charge.
    #[inline]
    pub fn status(&self) -> Result<(), Exhausted> {
        self.exhausted.get().map_or(Ok(()), Err)
    }

    #[inline]
    fn take(&self, from: &Cell<usize>, amount: usize, why: Exhausted) -> Result<(), Exhausted> {
        self.status()?;
        match from.get().checked_sub(amount) {
            Some(left) => from.set(left),
            None => self.exhausted.set(Some(why)),
        }
        self.status()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_spent() {
        let budget = Budget::for_input(0, None);
        assert_eq!(budget.allocate(BASE_MEMORY + 1), Err(Exhausted::Memory));
        assert_eq!(budget.charge(1), Err(Exhausted::Memory));
    }

    #[test]
    fn grows_with_the_input() {
        assert_eq!(Budget::for_input(0, None).charge(BASE_STEPS + 1), Err(Exhausted::Steps));
        assert_eq!(Budget::for_input(1, None).charge(BASE_STEPS + 1), Ok(()));
    }

    #[test]
    fn memory_stops_growing() {
        let budget = Budget::for_input(usize::MAX, None);
        assert_eq!(budget.allocate(MAX_MEMORY), Ok(()));
        assert_eq!(budget.allocate(1), Err(Exhausted::Memory));
    }

    #[test]
    fn the_first_charge_notices_a_passed_deadline() {
        assert_eq!(Budget::for_input(0, Some(Instant::now())).charge(0), Err(Exhausted::Time));
    }
}
