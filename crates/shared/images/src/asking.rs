//! A rule's questions, and their answers.

use std::borrow::Cow;
use std::sync::Arc;

use portcullis_admission::{Abort, Context};
use portcullis_outbound::Question;
use portcullis_value::Document;

use crate::{Ask, Authority, FETCHER, ImageQuestion, Platforms, Reference};

/// Asks registries. A rule lists those that its policy names in `Needs::hosts`.
///
/// It may go on to its other images after an [`Abort::Unknown`], so that all are fetched at once.
#[derive(Clone, Copy)]
pub struct Images<'c, 'a>(pub &'c Context<'a>);

/// Why an image does not count as signed. It completes "it is not signed: …".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unverified {
    /// Nothing was asked.
    #[error("it has no digest, and a tag can be moved")]
    Unpinned,
    /// There is no signature or attestation at all.
    #[error("the registry has none for it")]
    Absent,
    /// Why those that there are do not count.
    #[error("{0}")]
    Refused(String),
}

impl Images<'_, '_> {
    /// The digest that it has, or else that its tag stands for now. `None` if there is no such tag.
    /// That of a multi-platform image is its index's.
    pub fn digest(&self, image: Reference<'_>) -> Result<Option<String>, Abort> {
        if let Some(digest) = image.digest {
            return Ok(Some(digest.into()));
        }
        let answer = self.ask(image, image, Ask::Digest)?;
        Ok(answer.map(|answer| answer.root().text().into()))
    }

    /// `{digest, index, platforms: [{digest, manifest, config}]}`, or `None` if there is no such image.
    /// An image without an `index` has null there, and one platform whatever is asked for.
    pub fn contents(
        &self,
        image: Reference<'_>,
        platforms: Platforms,
    ) -> Result<Option<Arc<Document>>, Abort> {
        let Some(digest) = self.digest(image)? else { return Ok(None) };
        self.ask(Reference { digest: Some(&digest), ..image }, image, Ask::Contents(platforms))
    }

    /// Whether an authority has signed the image's digest.
    pub fn verify(
        &self,
        image: Reference<'_>,
        authority: &Authority,
    ) -> Result<Result<(), Unverified>, Abort> {
        let ask = Ask::Signature(Cow::Borrowed(authority));
        Ok(self.verified(image, authority, ask)?.map(drop))
    }

    /// The in-toto statements about the image's digest that an authority has signed: a list of at least one
    /// `{_type, subject, predicateType, predicate}`. An empty `predicate_type` stands for any.
    pub fn attestations(
        &self,
        image: Reference<'_>,
        authority: &Authority,
        predicate_type: &str,
    ) -> Result<Result<Arc<Document>, Unverified>, Abort> {
        let ask = Ask::Attestations(Cow::Borrowed(authority), predicate_type.into());
        self.verified(image, authority, ask)
    }

    fn verified(
        &self,
        image: Reference<'_>,
        authority: &Authority,
        ask: Ask<'_>,
    ) -> Result<Result<Arc<Document>, Unverified>, Abort> {
        if image.digest.is_none() {
            return Ok(Err(Unverified::Unpinned));
        }
        let place = authority.place(image).map_err(|error| Abort::Failed(error.to_string()))?;
        let answer = self.ask(image, place, ask)?.ok_or(Unverified::Absent);
        Ok(answer.and_then(|answer| match answer.root().find("refused") {
            Some(reason) => Err(Unverified::Refused(reason.text().into())),
            None => Ok(answer),
        }))
    }

    fn ask(
        &self,
        image: Reference<'_>,
        place: Reference<'_>,
        ask: Ask<'_>,
    ) -> Result<Option<Arc<Document>>, Abort> {
        // All the tags of a digest share its answers.
        let mark = if image.digest.is_some() { "@" } else { ":" };
        let subject =
            &[image.registry(), "/", &image.repository(), mark, image.identifier()].concat();
        // Whoever may create a Pod learns the digest, and whether it is signed. The rest may hold secrets.
        let is_anonymous = !matches!(ask, Ask::Digest | Ask::Signature(_)) && !self.0.may_log_in();
        let details = &ImageQuestion { image: subject.into(), ask, is_anonymous };
        let host = place.registry();
        Question { fetcher: FETCHER, subject, host, details, is_open_to_teams: true }.ask(self.0)
    }
}
