//! Kyverno decides whether to verify before it pins. Afterwards a condition on a tag may no longer hold.

use portcullis_admission::{Abort, Context, Request};
use portcullis_images::Reference;
use portcullis_value::{Document, Value};
use serde_json::Value as Json;

/// One that no policy names.
pub const OTHER_DIGEST: &str =
    "sha256:0000000000000000000000000000000000000000000000000000000000000000";

/// A copy of `value` with `end` in place of the digest of each image that `spared` does not have in that place.
fn with_digests(value: Value<'_>, spared: Value<'_>, end: &str) -> Json {
    match value.text().split_once('@') {
        Some((name, _)) if value != spared && Reference::parse(value.text()).is_ok() => {
            [name, end].concat().into()
        }
        _ if value.is_list() => {
            let spared = spared.items().chain(std::iter::repeat(Value::null()));
            value
                .items()
                .zip(spared)
                .map(|(item, spared)| with_digests(item, spared, end))
                .collect()
        }
        _ if value.is_map() => {
            value.entries().map(|(key, it)| (key, with_digests(it, spared.get(key), end))).collect()
        }
        _ => value.to_json(),
    }
}

/// For a rule that passes over an object: what `attempt` gives for the object without its digests.
///
/// The mutating stage knows which digests it has added, and takes out just those. Validation takes out all,
/// so that a digest which the author wrote gets no tag past a rule either. `None` also if the rule passes
/// over these very digests and no others, since its author means that.
pub fn without_digests<T>(
    context: &Context<'_>,
    mut attempt: impl FnMut(&Context<'_>) -> Result<Option<T>, Abort>,
) -> Result<Option<T>, Abort> {
    let request = context.request;
    let copy = |spared, end: &str| {
        context.budget.charge(request.size / 64)?;
        context.budget.afford(request.size)?;
        Ok::<_, Abort>(Document::from(with_digests(request.object, spared, end)))
    };
    let stripped;
    let unpinned = match context.before_pinning() {
        Some(object) => object,
        None => {
            stripped = copy(Value::null(), "")?;
            stripped.root()
        }
    };
    if unpinned == request.object {
        return Ok(None);
    }
    let Some(found) = attempt(&context.about(Request { object: unpinned, ..request }))? else {
        return Ok(None);
    };
    let other = copy(unpinned, &format!("@{OTHER_DIGEST}"))?;
    let for_other = attempt(&context.about(Request { object: other.root(), ..request }))?;
    Ok(for_other.is_none().then_some(found))
}
