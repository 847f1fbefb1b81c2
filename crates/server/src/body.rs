//! Reads request bodies within a limit on each, and a limit on all of them together.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::refusal::Refusal;

/// A review holds two objects of up to 3 MiB, and writes `<`, `>` and `&` as six bytes each.
const MAX_BODY_BYTES: usize = 40 << 20;
/// A body up to this size needs no share of the pool, so large ones can never starve it.
pub(crate) const SMALL_BODY_BYTES: usize = 64 << 10;
const POOL_BYTES: usize = 128 << 20;
const STALL_TIMEOUT: Duration = Duration::from_secs(3);

/// The memory for large bodies.
pub(crate) struct Pool(Arc<Semaphore>);

/// A body's part of the pool. It is held for as long as what was parsed from the body.
pub(crate) type Share = Option<OwnedSemaphorePermit>;

impl Pool {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Semaphore::new(POOL_BYTES)))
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
        let mut share = None;
        while let Some(frame) = tokio::time::timeout(STALL_TIMEOUT, body.frame())
            .await
            .map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body stopped arriving"))?
        {
            let frame = frame
                .map_err(|error| Refusal::bad_request(format!("cannot read the body: {error}")))?;
            let Some(data) = frame.data_ref() else { continue };
            let length = bytes.len() + data.len();
            if length > limit {
                return Err(too_large());
            }
            if length > SMALL_BODY_BYTES && share.is_none() {
                let wanted = u32::try_from(limit).map_err(|_| too_large())?;
                share = Some(
                    self.0
                        .clone()
                        .acquire_many_owned(wanted)
                        .await
                        .map_err(Refusal::unavailable)?,
                );
                bytes.reserve_exact(declared.unwrap_or(0).saturating_sub(bytes.len()));
            }
            bytes.extend_from_slice(data);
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
