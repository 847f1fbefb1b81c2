//! Kyverno decides whether to verify before it pins. Validation sees the object afterwards, when a condition
//! on a tag may no longer hold.

use portcullis_admission::{Abort, Context, Request};
use portcullis_images::{DOCKER_HUB, Reference};
use portcullis_value::Document;
use serde_json::Value as Json;

/// One that no policy names.
pub const OTHER_DIGEST: &str =
    "sha256:0000000000000000000000000000000000000000000000000000000000000000";

/// How many of an object's pinned images are also tried one by one.
const MAX_SINGLED_OUT: usize = 8;

fn pinned_images(json: &mut Json) -> Vec<&mut String> {
    match json {
        Json::String(text) if text.contains('@') && Reference::parse(text).is_ok() => vec![text],
        Json::Array(items) => items.iter_mut().flat_map(pinned_images).collect(),
        Json::Object(map) => map.values_mut().flat_map(pinned_images).collect(),
        _ => Vec::new(),
    }
}

/// Which images may have come without their digests: all of them, one, or all but one.
fn choices(count: usize) -> impl Iterator<Item = Vec<bool>> {
    let singled_out = (0..count.min(MAX_SINGLED_OUT)).flat_map(move |one| {
        [true, false].map(|is_alone| Vec::from_iter((0..count).map(|it| (it == one) == is_alone)))
    });
    std::iter::once(vec![true; count]).chain(singled_out)
}

/// For a rule that passes over an object: what `attempt` gives for the object as it may have been written.
/// `None` also if the rule passes over these very digests and no others, since its author means that.
pub fn before_pinning<T>(
    context: &Context<'_>,
    attempt: impl Fn(&Context<'_>) -> Result<Option<T>, Abort>,
) -> Result<Option<T>, Abort> {
    let (request, hub) = (context.request, format!("{DOCKER_HUB}/"));
    context.budget.charge(request.size / 64)?;
    let mut object = request.object.to_json();
    let images = Vec::from_iter(pinned_images(&mut object).into_iter().map(|it| it.clone()));
    let mut tried = vec![images.clone()];
    let mut attempt_with = |chosen: &[bool], with: &dyn Fn(&str) -> String| -> Result<_, Abort> {
        context.budget.charge(request.size / 64)?;
        let rewrite = |(image, is_chosen): (&String, &bool)| match image.split_once('@') {
            Some((name, _)) if *is_chosen => with(name),
            _ => image.clone(),
        };
        let names = Vec::from_iter(images.iter().zip(chosen).map(rewrite));
        if tried.contains(&names) {
            return Ok(None);
        }
        context.budget.allocate(request.size)?;
        let mut object = object.clone();
        for (image, name) in pinned_images(&mut object).into_iter().zip(&names) {
            image.clone_from(name);
        }
        tried.push(names);
        let document = Document::from(&object);
        attempt(&context.about(Request { object: document.root(), ..request }))
    };
    for chosen in choices(images.len()) {
        // Pinning also adds the default registry and tag.
        for (start, end) in [("", ""), (&*hub, ""), ("", ":latest"), (&*hub, ":latest")] {
            let found = attempt_with(&chosen, &|name| {
                let name = name.strip_prefix(start).unwrap_or(name);
                name.strip_suffix(end).unwrap_or(name).into()
            })?;
            if found.is_some() {
                let other = attempt_with(&chosen, &|name| format!("{name}@{OTHER_DIGEST}"))?;
                return Ok(found.filter(|_| other.is_none()));
            }
        }
    }
    Ok(None)
}
