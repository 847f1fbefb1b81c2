//! Kyverno decides whether to verify before it pins. Validation sees the object afterwards, when a condition
//! on a tag may no longer hold.

use portcullis_admission::{Abort, Context, Request};
use portcullis_images::{DOCKER_HUB, Reference};
use portcullis_value::Document;
use serde_json::Value as Json;

/// One that no policy names.
pub const OTHER_DIGEST: &str =
    "sha256:0000000000000000000000000000000000000000000000000000000000000000";

/// Rewrites what stands before the digest of each pinned image, and says whether there was any.
fn rewrite(json: &mut Json, with: &dyn Fn(&str) -> String) -> bool {
    match json {
        Json::String(text) => {
            let name = text.split_once('@').filter(|_| Reference::parse(text).is_ok());
            name.map(|(name, _)| with(name)).map(|new| *text = new).is_some()
        }
        Json::Array(items) => items.iter_mut().fold(false, |any, it| any | rewrite(it, with)),
        Json::Object(map) => map.values_mut().fold(false, |any, it| any | rewrite(it, with)),
        _ => false,
    }
}

/// For a rule that passes over an object: what `attempt` gives for the object as it may have been written.
/// `None` also if the rule passes over these very digests and no others, since its author means that.
pub fn before_pinning<T>(
    context: &Context<'_>,
    attempt: impl Fn(&Context<'_>) -> Result<Option<T>, Abort>,
) -> Result<Option<T>, Abort> {
    let (request, hub) = (context.request, format!("{DOCKER_HUB}/"));
    let mut tried = Vec::new();
    let mut attempt_with = |with: &dyn Fn(&str) -> String| -> Result<Option<T>, Abort> {
        context.budget.charge(request.size / 64)?;
        let mut object = request.object.to_json();
        if !rewrite(&mut object, with) || tried.contains(&object) {
            return Ok(None);
        }
        context.budget.allocate(request.size)?;
        let document = Document::from(&object);
        tried.push(object);
        attempt(&context.about(Request { object: document.root(), ..request }))
    };
    // Pinning also adds the default registry and tag.
    for (start, end) in [("", ""), (&*hub, ""), ("", ":latest"), (&*hub, ":latest")] {
        let found = attempt_with(&|name| {
            let name = name.strip_prefix(start).unwrap_or(name);
            name.strip_suffix(end).unwrap_or(name).into()
        })?;
        if found.is_some() {
            let is_meant = attempt_with(&|name| format!("{name}@{OTHER_DIGEST}"))?.is_some();
            return Ok(found.filter(|_| !is_meant));
        }
    }
    Ok(None)
}
