//! Lets a burst of requests share their live lists.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use portcullis_admission::{Listing, ObjectsOfKind};

use crate::api::ApiError;

type Listed = Result<ObjectsOfKind, ApiError>;
/// The last answer, which serves those who asked before this moment.
type Turn = tokio::sync::Mutex<Option<(Instant, Listed)>>;

#[derive(Default)]
pub(crate) struct SharedLists(Mutex<HashMap<Listing, Weak<Turn>>>);

impl SharedLists {
    /// Those who ask while a list is under way share the next one, so each gets one that began after it
    /// asked. They share a failure at once, since there is no time for a second.
    pub(crate) async fn list(
        &self,
        listing: &Listing,
        read: impl Future<Output = Listed>,
    ) -> Listed {
        let (asked, turn) = (Instant::now(), self.turn(listing));
        let mut last = turn.lock().await;
        if let Some((_, listed)) = last.as_ref().filter(|(moment, _)| asked < *moment) {
            return listed.clone();
        }
        let began = Instant::now();
        let listed = read.await;
        *last = Some((if listed.is_ok() { began } else { Instant::now() }, listed.clone()));
        listed
    }

    fn turn(&self, listing: &Listing) -> Arc<Turn> {
        let mut turns = self.0.lock();
        turns.retain(|_, turn| turn.strong_count() > 0);
        turns.get(listing).and_then(Weak::upgrade).unwrap_or_else(|| {
            let turn = Arc::default();
            turns.insert(listing.clone(), Arc::downgrade(&turn));
            turn
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::time::Duration;

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn latecomers_share_one_newer_list_or_the_failure() {
        let (lists, listing) =
            (SharedLists::default(), Listing::of(&portcullis_admission::namespaces()));
        for (answer, wanted) in
            [(Ok(ObjectsOfKind::default()), 2), (Err(ApiError::Unusable("no".into())), 1)]
        {
            let calls = AtomicUsize::new(0);
            let read = async || {
                calls.fetch_add(1, Ordering::Relaxed);
                tokio::time::sleep(Duration::from_millis(5)).await;
                answer.clone()
            };
            let answers = join_all((0..20).map(|_| lists.list(&listing, read()))).await;
            assert!(answers.iter().all(|each| each.is_ok() == answer.is_ok()));
            assert_eq!(calls.into_inner(), wanted);
        }
    }
}
