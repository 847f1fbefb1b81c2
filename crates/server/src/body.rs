//! Reads request bodies within a limit on each, and a limit on all of them together.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::refusal::Refusal;

/// A review holds two objects of up to 3 MiB, and writes `<`, `>` and `&` as six bytes each.
const MAX_BODY_BYTES: usize = 40 << 20;
/// A body up to this size needs no share of the pool, so large ones can never starve it.
pub(crate) const SMALL_BODY_BYTES: usize = 64 << 10;
/// Bodies up to this size have a pool of their own, so that a few huge ones cannot starve them.
const MEDIUM_BODY_BYTES: usize = 1 << 20;
const MEDIUM_POOL_BYTES: usize = 64 << 20;
const LARGE_POOL_BYTES: usize = 128 << 20;
/// After the stall timeout, a body that holds a share has to keep up 1 MB a second.
const TIME_PER_BYTE: Duration = Duration::from_micros(1);
const STALL_TIMEOUT: Duration = Duration::from_secs(3);

/// The memory for large bodies.
pub(crate) struct Pool {
    medium: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

/// A body's part of the pool. It is held for as long as what was parsed from the body.
pub(crate) type Share = Option<OwnedSemaphorePermit>;

impl Pool {
    pub(crate) fn new() -> Self {
        Self {
            medium: Semaphore::new(MEDIUM_POOL_BYTES).into(),
            large: Semaphore::new(LARGE_POOL_BYTES).into(),
        }
    }

    /// A large body reserves all that it may need at once. Were it to take its share bit by bit,
    /// several could each hold a part and wait for each other.
    pub(crate) async fn read(&self, body: &mut Incoming) -> Result<(Vec<u8>, Share), Refusal> {
        let too_large =
            || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "a review may be at most 40 MiB");
        let declared =
            body.size_hint().exact().map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        let limit = declared.unwrap_or(MAX_BODY_BYTES);
        if limit > MAX_BODY_BYTES {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(limit.min(SMALL_BODY_BYTES));
        let (mut share, mut next_due) = (None, Instant::now() + STALL_TIMEOUT);
        while let Some(frame) = timeout_at(next_due, body.frame()).await.map_err(|_| {
            Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body is arriving too slowly")
        })? {
            let frame = frame
                .map_err(|error| Refusal::bad_request(format!("cannot read the body: {error}")))?;
            let Some(data) = frame.data_ref() else { continue };
            let length = bytes.len() + data.len();
            if length > limit {
                return Err(too_large());
            }
            if length > SMALL_BODY_BYTES && share.is_none() {
                let wanted = u32::try_from(limit).map_err(|_| too_large())?;
                let pool = if limit <= MEDIUM_BODY_BYTES { &self.medium } else { &self.large };
                share = Some(
                    pool.clone().acquire_many_owned(wanted).await.map_err(Refusal::unavailable)?,
                );
                next_due = Instant::now() + STALL_TIMEOUT;
                bytes.reserve_exact(declared.unwrap_or(0).saturating_sub(bytes.len()));
            }
            bytes.extend_from_slice(data);
            let earned = next_due + TIME_PER_BYTE * u32::try_from(data.len()).unwrap_or(u32::MAX);
            let latest = Instant::now() + STALL_TIMEOUT;
            next_due = if share.is_some() { earned.min(latest) } else { latest };
        }
        if let Some(share) = &mut share {
            drop(share.split(limit - bytes.len()));
        }
        Ok((bytes, share))
    }
}

/// Reads on for a while after a refusal. Closing at once would reset the connection, and a caller
/// that is still sending would never learn why.
pub(crate) async fn discard(mut body: Incoming) {
    let to_the_end = async { while let Some(Ok(_)) = body.frame().await {} };
    let _ = tokio::time::timeout(STALL_TIMEOUT, to_the_end).await;
}
