//! Queues of work for threads that compute, off the network threads.

use std::num::NonZero;
use std::sync::Arc;

use tokio::sync::Semaphore;

/// First come, first served, a few at a time.
pub(crate) struct Lane(Arc<Semaphore>);

/// The work hit a bug.
pub(crate) struct Panicked;

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

impl Lane {
    /// For work that is soon over.
    pub(crate) fn wide() -> Self {
        Self::with_slots(2 * cores())
    }

    /// For long work. It leaves half the cores to the rest, and its slots bound its memory.
    pub(crate) fn narrow() -> Self {
        Self::with_slots(cores().div_ceil(2).min(4))
    }

    pub(crate) fn with_slots(slots: usize) -> Self {
        Self(Semaphore::new(slots).into())
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Panicked> {
        let slot = self.0.clone().acquire_owned().await.map_err(|_| Panicked)?;
        // The slot goes with the work, which runs on even if the caller stops waiting.
        tokio::task::spawn_blocking(move || (work(), slot).0).await.map_err(|_| Panicked)
    }
}
