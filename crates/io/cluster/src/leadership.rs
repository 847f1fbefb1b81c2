//! Work that only the leader does.

use tokio::sync::watch;

/// Starts `lead` whenever this replica comes to lead. When it no longer does, that work is dropped, and
/// `resign` is called.
pub(crate) async fn while_leading<F: Future<Output = ()>>(
    mut is_leader: watch::Receiver<bool>,
    lead: impl Fn() -> F,
    resign: impl Fn(),
) {
    while is_leader.wait_for(|leads| *leads).await.is_ok() {
        tokio::select! {
            () = lead() => {}
            _ = is_leader.wait_for(|leads| !leads) => {}
        }
        resign();
    }
}
