//! Keeps the webhook's sockets and deadlines apart from the rest of the server.

use std::num::NonZero;
use std::panic::resume_unwind;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::task::AbortOnDropHandle;

/// Judging is most of a review's work, and has a thread for each core. As many again for the network
/// would spend their time waking each other.
pub(super) fn for_webhook() -> std::io::Result<Runtime> {
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).div_ceil(2);
    Builder::new_multi_thread().worker_threads(threads).thread_name("webhook").enable_all().build()
}

/// Awaits `work` on another runtime's threads. As if it ran here, it ends when the caller stops
/// waiting, and its panic is the caller's.
pub(super) async fn run_on<T: Send + 'static>(
    runtime: &Handle,
    work: impl Future<Output = T> + Send + 'static,
) -> T {
    AbortOnDropHandle::new(runtime.spawn(work)).await.unwrap_or_else(|failure| {
        resume_unwind(failure.try_into_panic().unwrap_or_else(|cancelled| Box::new(cancelled)))
    })
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::mpsc::{RecvTimeoutError, channel};
    use std::time::Duration;

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(30);

    #[test]
    fn work_that_holds_its_thread_keeps_no_deadline_waiting_and_ends_with_its_caller() {
        let (webhook, general) = (for_webhook().unwrap(), Runtime::new().unwrap());
        let ((release, held), (report, reports)) = (channel(), channel());
        let work = async move {
            report.send("begun").unwrap();
            held.recv_timeout(PATIENCE).unwrap();
            report.send("released").unwrap();
            std::future::pending::<()>().await;
        };
        let (general_handle, (expire, deadline)) =
            (general.handle().clone(), tokio::sync::oneshot::channel());
        let review = webhook.spawn(async move {
            tokio::select! {
                () = run_on(&general_handle, work) => "done",
                _ = deadline => "late",
            }
        });

        assert_eq!(reports.recv_timeout(PATIENCE), Ok("begun"));
        expire.send(()).unwrap();
        assert_eq!(webhook.block_on(review).unwrap(), "late");
        release.send(()).unwrap();
        assert_eq!(reports.recv_timeout(PATIENCE), Ok("released"));
        assert_eq!(reports.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
    }

    #[test]
    fn a_panic_is_the_callers() {
        let (webhook, general) = (for_webhook().unwrap(), Runtime::new().unwrap());
        let review = run_on(general.handle(), async { panic!("a bug") });
        let panic = catch_unwind(AssertUnwindSafe(|| webhook.block_on(review))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"a bug"));
    }
}
