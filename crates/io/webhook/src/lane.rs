//! Queues of work for threads that compute, off the network threads.

use std::num::NonZero;
use std::sync::Arc;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

/// First come, first served, a few at a time.
pub(crate) struct Lane {
    slots: Arc<Semaphore>,
    slot_count: usize,
    /// Only its blocking threads are used. In the shared pool, work wanders over dozens of threads,
    /// and each keeps memory and has cold caches.
    pool: Option<Runtime>,
}

/// The work hit a bug.
pub(crate) struct Panicked;

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

impl Lane {
    /// For work that is soon over. Each thread has its next piece waiting, so it need not sleep.
    pub(crate) fn wide() -> Self {
        let threads = cores().max(2);
        Self::new(threads, 2 * threads)
    }

    /// For long work. It leaves half the cores to the rest, and its slots bound its memory.
    pub(crate) fn narrow() -> Self {
        Self::with_slots(cores().div_ceil(2).min(4))
    }

    pub(crate) fn with_slots(slots: usize) -> Self {
        Self::new(slots, slots)
    }

    fn new(threads: usize, slots: usize) -> Self {
        let mut builder = Builder::new_current_thread();
        // Without I/O or timers, building cannot fail.
        let pool = builder.max_blocking_threads(threads).thread_name("lane").build().ok();
        Self { slots: Semaphore::new(slots).into(), slot_count: slots, pool }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.slots.available_permits() == self.slot_count
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Panicked> {
        let slot = self.slots.clone().acquire_owned().await.map_err(|_| Panicked)?;
        let pool = self.pool.as_ref().ok_or(Panicked)?;
        // The slot goes with the work, which runs on even if the caller stops waiting.
        pool.spawn_blocking(move || (work(), slot).0).await.map_err(|_| Panicked)
    }
}

impl Drop for Lane {
    /// A runtime that is simply dropped waits for its threads, which a task may not do.
    fn drop(&mut self) {
        self.pool.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
