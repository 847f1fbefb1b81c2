//! `verifyImages`. Mutation pins digests. Validation verifies what the object names by then, so nothing has to
//! be passed from one to the other. A rule with conditions, which pinning may change, is judged in both stages.

mod attestors;
mod schema;
mod signatures;

use std::collections::HashSet;

use portcullis_admission::{Abort, Purpose};
use portcullis_images::{Images, Reference};
use portcullis_kyverno_common::images::{
    Digests, is_on, literal_host, refuse_providers, spellings,
};
use portcullis_kyverno_common::unpinned::OTHER_DIGEST;
use portcullis_kyverno_common::wildcard::any_matches;
use portcullis_value::{Draft, Field, Value};

use crate::fault::Fault;
use crate::reader::Reader;
use crate::validate::{Actions, Verdict};
use crate::variables::{Extracted, Extractor, Held, Scope, Template};
use attestors::Checked;
use signatures::Signatures;

pub(crate) struct VerifyImages {
    /// If one item enforces, the whole rule does.
    pub(crate) actions: Actions,
    items: Box<[Item]>,
}

struct Item {
    /// `imageReferences`, `image` and `skipImageReferences`.
    patterns: Template,
    digests: Digests,
    is_required: bool,
    signatures: Option<Signatures>,
}

#[derive(PartialEq)]
enum Selected {
    No,
    Skipped,
    Yes,
}

/// Its value. A variable has to give some text, since a field that is empty asks for nothing.
fn filled<'s>(template: &'s Template, scope: &'s Scope<'s>) -> Result<Held<'s>, Fault> {
    fn check(template: &Template, scope: &Scope<'_>) -> Result<(), Fault> {
        match template {
            Template::Text(text) if text.value(scope)?.root().text().trim().is_empty() => {
                Err(Fault::error(format_args!("{} gives no text", text.written())))
            }
            Template::List(items) => items.iter().try_for_each(|item| check(item, scope)),
            Template::Map(entries) => entries.iter().try_for_each(|(_, it)| check(it, scope)),
            _ => Ok(()),
        }
    }
    let value = check(template, scope).and_then(|()| template.value(scope));
    value.map_err(|fault| fault.during("failed to substitute variables"))
}

fn wanted(item: Value<'_>) -> impl Iterator<Item = &str> {
    item.get("imageReferences").items().chain(item.get("image").present()).map(Value::text)
}

impl Item {
    fn read(item: &Field<'_>, reader: &mut Reader<'_>) -> Self {
        reader.check(item, &schema::ITEM);
        if wanted(**item).all(str::is_empty) {
            reader.findings.refuse(item, "needs imageReferences");
        }
        reader.uses.needs.hosts.extend(wanted(**item).filter_map(literal_host));
        refuse_providers(&item.get("imageRegistryCredentials"), reader.findings);
        if !is_on(**item, "useCache") {
            let advice = "it has no effect: answers about a digest are always kept for a while";
            reader.findings.advise(&item.get("useCache"), advice);
        }
        let keys = ["imageReferences", "image", "skipImageReferences"];
        let signatures = Signatures::read(item, reader);
        Self {
            patterns: Template::of_fields(item, &keys, reader),
            digests: Digests::read(**item, signatures.is_some()),
            is_required: is_on(**item, "required"),
            signatures,
        }
    }

    /// Only the name that a runtime goes by can skip an image: a tag beside a digest means nothing.
    fn selects(&self, image: &Extracted, scope: &Scope<'_>) -> Result<Selected, Fault> {
        let patterns = filled(&self.patterns, scope)?;
        let skipped = patterns.root().get("skipImageReferences");
        let skips =
            |name: &str| any_matches(skipped.items().map(Value::text), name, scope.budget());
        for name in spellings(image.reference()?) {
            if any_matches(wanted(patterns.root()), &name, scope.budget())? {
                // A pattern for any digest must not skip a tag because that has been pinned.
                let is_skipped = skips(image.name())?
                    && match (image.name().split_once('@'), image.reference()?.tag) {
                        (Some((name, _)), Some(tag)) => {
                            skips(&format!("{name}:{tag}"))?
                                || !skips(&format!("{name}@{OTHER_DIGEST}"))?
                        }
                        _ => true,
                    };
                return Ok(if is_skipped { Selected::Skipped } else { Selected::Yes });
            }
        }
        Ok(Selected::No)
    }

    fn digests(&self, image: &Extracted) -> Digests {
        let can_pin = !image.is_transformed;
        let Digests { mutate, verify, checks_signatures } = self.digests;
        Digests {
            mutate: mutate && can_pin,
            verify,
            checks_signatures: checks_signatures && can_pin,
        }
    }

    fn judge(&self, image: &Extracted, denies: bool, scope: &Scope<'_>) -> Checked {
        let (reference, name, digests) = (image.reference()?, image.name(), self.digests(image));
        if self.signatures.is_some() || digests.mutate {
            let Some(digest) = Images(scope.context).digest(reference)? else {
                return Ok(Err(format!(
                    "failed to verify image {name}: it is not in its registry"
                )));
            };
            let pinned = Reference { digest: Some(&digest), ..reference };
            if let Some(signatures) = &self.signatures
                && let error @ Err(_) = signatures.verify(pinned, name, &image.described, scope)?
            {
                return Ok(error);
            }
        }
        let lacks = reference.digest.is_none() && digests.insists(&scope.context.request, denies);
        Ok(if lacks { Err(format!("missing digest for {name}")) } else { Ok(()) })
    }
}

/// Does the work for each image that the request adds. All are asked about before it gives up.
fn for_new_images(
    extractors: &[Extractor],
    scope: &Scope<'_>,
    mut work: impl FnMut(&Extracted) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let request = &scope.context.request;
    // A suite's update is of the object to itself.
    let old = if request.purpose == Purpose::Suite { Value::null() } else { request.old_object };
    let old =
        Extracted::all(old, extractors, scope).or_else(|it| it.recover().map(|_| Vec::new()))?;
    let had = HashSet::<_>::from_iter(old.iter().map(Extracted::identity));
    let mut outcome = Ok(());
    for image in Extracted::all(request.object, extractors, scope)? {
        match (!had.contains(&image.identity())).then(|| work(&image)) {
            Some(Err(fault @ Fault::Abort(Abort::Unknown(_)))) => outcome = outcome.and(Err(fault)),
            Some(Err(fault)) => return Err(fault),
            _ => {}
        }
    }
    outcome
}

impl VerifyImages {
    pub(crate) fn read(list: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let items = list.items().map(|item| Item::read(&item, reader)).collect();
        let keys = ["failureAction", "failureActionOverrides"];
        let actions = list.items().map(|item| Actions::read(&item, keys, reader));
        Some(Self { actions: actions.max_by_key(|actions| actions.enforces)?, items })
    }

    /// Whether there is any request in which it pins.
    pub(crate) fn may_pin(&self) -> bool {
        let mut all = self.items.iter().map(|item| item.digests);
        all.any(|it| it.mutate || (it.checks_signatures && !it.verify))
    }

    /// What it cannot pin is left for validation to refuse.
    pub(crate) fn pin(
        &self,
        extractors: &[Extractor],
        scope: &Scope<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<(), Fault> {
        for_new_images(extractors, scope, |image| {
            let reference = image.reference()?;
            for item in self.items.iter().filter(|_| reference.digest.is_none()) {
                if item.digests(image).pins(&scope.context.request)
                    && item.selects(image, scope)? == Selected::Yes
                    && let Some(digest) = Images(scope.context).digest(reference)?
                {
                    draft.set(&image.field, format!("{}@{digest}", image.name()));
                    break;
                }
            }
            Ok(())
        })
    }

    pub(crate) fn judge(
        &self,
        extractors: &[Extractor],
        denies: bool,
        scope: &Scope<'_>,
    ) -> Result<Verdict, Fault> {
        let mut verdict = Verdict::Nothing;
        for_new_images(extractors, scope, |image| {
            match (self.judge_image(image, denies, scope)?, &verdict) {
                (_, Verdict::Fail { .. }) | (Ok(Selected::No), _) => {}
                (Err(message), _) => {
                    verdict = Verdict::Fail { message, field: Some(image.field.clone()) }
                }
                (Ok(Selected::Yes), _) => verdict = Verdict::Pass,
                (Ok(Selected::Skipped), Verdict::Pass) => {}
                (Ok(Selected::Skipped), _) => {
                    verdict = Verdict::skip("its skipImageReferences has the image")
                }
            }
            Ok(())
        })?;
        Ok(verdict)
    }

    fn judge_image(&self, image: &Extracted, denies: bool, scope: &Scope<'_>) -> Checked<Selected> {
        let (mut selected, mut is_required, mut is_verified) = (Selected::No, false, false);
        for item in &self.items {
            match item.selects(image, scope)? {
                Selected::No => {}
                Selected::Skipped
                    if item.digests.verify
                        && !item.digests.mutate
                        && image.reference()?.digest.is_none() =>
                {
                    return Ok(Err(format!("missing digest for {}", image.name())));
                }
                Selected::Skipped if selected == Selected::Yes => {}
                Selected::Skipped => selected = Selected::Skipped,
                Selected::Yes => {
                    if let Err(message) = item.judge(image, denies, scope)? {
                        return Ok(Err(message));
                    }
                    selected = Selected::Yes;
                    is_required |= item.is_required;
                    is_verified |= item.signatures.is_some();
                }
            }
        }
        let is_unverified = is_required && !is_verified;
        Ok(if is_unverified {
            Err(format!("unverified image {}", image.name()))
        } else {
            Ok(selected)
        })
    }
}
