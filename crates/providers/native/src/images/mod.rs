//! The built-in checks that ask a registry. Each pins the digests of a Pod's images, and judges those.

mod attestations;
mod functions;
mod selection;

use std::sync::Arc;

use portcullis_admission::{Abort, Context, Findings, Logic, Needs, Pointing, Program};
use portcullis_images::{Authority, Images, PodImage, Reference, Unverified, new_images};
use portcullis_value::{Document, Draft, Value, quote};

use attestations::Attestations;
pub(crate) use functions::{FromRegistries, LIBRARY, literal_hosts};
use selection::Selection;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Check {
    Pinned,
    Signed,
    Attested,
}

impl Program for Check {
    fn bind(&self, parameters: Arc<Document>) -> Result<Arc<Logic>, String> {
        let parameters = parameters.root();
        let selection = Selection::read(parameters)?;
        let authorities = if *self == Self::Pinned {
            Vec::new()
        } else {
            authorities(parameters.get("authorities"))?
        };
        let attestations =
            (*self == Self::Attested).then(|| Attestations::read(parameters)).transpose()?;
        let places = authorities.iter().filter_map(|one| Reference::parse(&one.repository).ok());
        let hosts =
            selection.hosts().chain(places.map(|place| place.registry())).map(Into::into).collect();
        let needs =
            Needs { hosts, ..attestations.as_ref().map_or(Needs::NOTHING, Attestations::needs) };
        let logic = Logic::of(Bound { selection, authorities, attestations }, needs);
        Ok(logic.mutating(Bound::pin).pinning().validating(Bound::validate).build())
    }
}

fn authorities(list: Value<'_>) -> Result<Vec<Authority>, String> {
    let read = |(index, written): (usize, Value<'_>)| {
        let authority = Authority::read(&written.to_json());
        let checked = authority.and_then(|authority| authority.check_in_full().map(|()| authority));
        checked.map_err(|error| format!("authorities[{index}]: {error}"))
    };
    if !list.has_items() {
        return Err("authorities must list at least one".into());
    }
    list.items().enumerate().map(read).collect()
}

struct Bound {
    selection: Selection,
    /// One is enough. Without any, a digest is all that is asked.
    authorities: Vec<Authority>,
    attestations: Option<Attestations>,
}

/// Does the work for each image that the request adds. All are asked about before it gives up.
fn for_new_images(
    context: &Context<'_>,
    mut work: impl FnMut(PodImage<'_>) -> Result<(), Abort>,
) -> Result<(), Abort> {
    let request = &context.request;
    if (request.group, request.kind) != ("", "Pod") {
        return Err(Abort::Failed("it is for Pods; match the kind Pod".into()));
    }
    let mut outcome = Ok(());
    for image in new_images(request.object, context.old_template.unwrap_or(request.old_object)) {
        context.budget.charge(1 + image.written.len())?;
        outcome = outcome.and(work(image));
    }
    outcome
}

impl Bound {
    /// What it cannot pin is left for validation to refuse.
    fn pin(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        _: &mut Findings,
    ) -> Result<(), Abort> {
        for_new_images(context, |image| {
            if let Ok(name @ Reference { digest: None, .. }) = Reference::parse(image.written)
                && self.selection.has(name, context.budget)?
                && let Some(digest) = Images(context).digest(name)?
            {
                draft.set(&image.field(), format!("{}@{digest}", image.written));
            }
            Ok(())
        })
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        for_new_images(context, |image| {
            let problem = match Reference::parse(image.written) {
                Err(error) => Some(error.to_string()),
                Ok(name) if self.selection.has(name, context.budget)? => {
                    let problem = self.problem(context, name)?;
                    problem.map(|problem| format!("image {} {problem}", quote(image.written)))
                }
                Ok(_) => None,
            };
            if let Some(problem) = problem {
                findings.refuse_at(image.field(), Pointing::Value, problem);
            }
            Ok(())
        })
    }

    /// A template runs nothing, and cannot always be changed, so it may keep a tag. Its Pods may not.
    /// They are refused in words of their own, so that they cannot inherit this from their template.
    fn problem(
        &self,
        context: &Context<'_>,
        image: Reference<'_>,
    ) -> Result<Option<String>, Abort> {
        if image.digest.is_some() {
            return self.judge(context, image);
        }
        let problem = match Images(context).digest(image)? {
            Some(digest) => self.judge(context, Reference { digest: Some(&digest), ..image })?,
            None => Some("is not in its registry".into()),
        };
        Ok(match (context.old_template, problem) {
            (Some(_), problem) => problem,
            (None, Some(problem)) => Some(format!("has no digest, and {problem}")),
            (None, None) => Some("has no digest, so its tag could be moved before it runs".into()),
        })
    }

    fn judge(&self, context: &Context<'_>, image: Reference<'_>) -> Result<Option<String>, Abort> {
        if let Some(attestations) = &self.attestations {
            return attestations.judge(context, image, &self.authorities);
        }
        let mut refusals = Vec::new();
        for authority in &self.authorities {
            match Images(context).verify(image, authority)? {
                Ok(()) => return Ok(None),
                Err(refusal) => refusals.push(refusal),
            }
        }
        Ok((!refusals.is_empty())
            .then(|| format!("has no signature that counts: {}", in_words(&refusals))))
    }
}

fn in_words(refusals: &[Unverified]) -> String {
    let mut words: Vec<_> = refusals.iter().map(Unverified::to_string).collect();
    words.dedup();
    words.join("; ")
}
