//! Changes to a part of an object. The result is checked and stored as a replacement would be.

use json_patch::{PatchErrorKind, PatchOperation};
use portcullis_value::{Source, Value};
use serde_json::Value as Json;

use super::writing::ATTEMPTS;
use crate::store::stale;
use crate::{Caller, Code, Collection, Entry, Error, RepeatedKeys, Result, Service, Submitted};

/// The object is measured after each, since a `copy` can double it.
const MAX_OPERATIONS: usize = 100;

/// What to change.
#[derive(Clone)]
pub(crate) enum Patch {
    /// RFC 7386.
    Merge(Json),
    /// RFC 6902.
    Operations(Vec<PatchOperation>),
}

impl Patch {
    pub(crate) fn merge(bytes: &[u8]) -> Result<Self> {
        Ok(Self::Merge(Submitted::parse_one(bytes, RepeatedKeys::Refuse)?.root().to_json()))
    }

    pub(crate) fn operations(bytes: &[u8]) -> Result<Self> {
        fn wrong(error: impl std::fmt::Display) -> Error {
            Code::BadRequest.because(format!("cannot read the JSON patch: {error}"))
        }
        let operations: Vec<PatchOperation> = serde_json::from_slice(bytes).map_err(wrong)?;
        if operations.len() > MAX_OPERATIONS {
            let problem = format!("a JSON patch may have {MAX_OPERATIONS} operations");
            return Err(Code::TooLarge.because(problem));
        }
        // Of a key that a value has twice, serde takes the last in silence.
        let source = Source::decode(bytes).map_err(wrong)?;
        for piece in source.pieces() {
            source.parse_strictly(&piece).map_err(wrong)?;
        }
        Ok(Self::Operations(operations))
    }

    fn apply(&self, mut object: Json) -> Result<Submitted> {
        match self {
            Self::Merge(patch) => json_patch::merge(&mut object, patch),
            Self::Operations(operations) => {
                for (index, operation) in operations.iter().enumerate() {
                    json_patch::patch(&mut object, std::slice::from_ref(operation)).map_err(
                        |error| {
                            let is_test = matches!(error.kind, PatchErrorKind::TestFailed);
                            let code = if is_test { Code::Conflict } else { Code::Invalid };
                            code.because(format!(
                                "operation {index}, on {}: {}",
                                error.path, error.kind
                            ))
                        },
                    )?;
                    Submitted::from_json(&object).map_err(|error| {
                        error.code.because(format!("after operation {index}: {error}"))
                    })?;
                }
            }
        }
        Submitted::from_json(&object)
    }
}

/// A patch that sets one of these makes it a condition.
fn contradicts(patched: Value<'_>, stored: Value<'_>) -> bool {
    ["uid", "resourceVersion", "generation"].into_iter().any(|key| {
        let [sent, stored] = [patched, stored].map(|object| object.get("metadata").get(key));
        !sent.is_blank() && sent != stored
    })
}

/// They would be places in the patched object, whose text the caller has never seen.
fn without_places(mut error: Error) -> Error {
    error.details.iter_mut().for_each(|detail| detail.place = None);
    error
}

impl Service {
    /// Patches the latest version of an object. If someone else writes first, it patches theirs.
    pub(crate) async fn patch(
        &self,
        caller: &Caller,
        collection: &Collection,
        id: &str,
        patch: &Patch,
    ) -> Result<Entry> {
        let kind = collection.kind;
        self.permit(caller, "update", kind, id).await?;
        let turn = self.writer.lock().await;
        for _ in 0..ATTEMPTS {
            let current = self.get_writable(caller, collection, id).await?;
            let (patch, shown) = (patch.clone(), current.to_json());
            let patched = tokio::task::spawn_blocking(move || patch.apply(shown)).await?;
            let patched = patched.map_err(without_places)?;
            let object = self.take_in(collection, Some(id), &patched, caller.api().is_some());
            let object = object.map_err(without_places)?;
            if contradicts(patched.root(), current.object.root()) {
                break;
            }
            self.check(caller, collection, &object, &patched, &[]).await.map_err(without_places)?;
            if let Some(stored) = self.swap(caller, kind, &current, object).await? {
                drop(turn);
                return self.acknowledge(caller, "updated", kind, &stored).await;
            }
        }
        Err(stale(kind, id))
    }
}
