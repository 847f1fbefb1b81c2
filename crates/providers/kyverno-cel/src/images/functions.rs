//! The functions that verify images.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use portcullis_admission::{Abort, Context};
use portcullis_images::{Authority, Images, Reference};
use portcullis_kyverno_common::lookups::{Failure, Found};
use portcullis_value::{Document, quote};
use serde_json::Value as Json;

use super::Verification;
use crate::bound::Shared;
use crate::evaluation::Stop;

/// What the functions know, and what they have found, while one object is judged.
#[derive(Default)]
pub(crate) struct Verifier {
    /// In the order of the attestors. An error counts only where its attestor is used.
    pub(super) authorities: OnceCell<Vec<Result<Authority, String>>>,
    /// By image, whether any check of it has passed.
    pub(super) verified: RefCell<HashMap<String, bool>>,
    /// The statements that have been verified, by image and predicate type.
    statements: RefCell<HashMap<(String, String), Arc<Document>>>,
}

impl Verifier {
    /// `None` if the function, whose name is in lower case, is none of these.
    pub(crate) fn call(
        &self,
        policy: &Verification,
        function: &str,
        arguments: &[Json],
        shared: &Shared,
        context: &Context<'_>,
    ) -> Option<Found> {
        let image = arguments.first()?.as_str()?;
        let count = |kind| {
            let attestors = arguments.last().and_then(Json::as_array).map_or(&[][..], |it| it);
            let count = match policy.selection.has(image, shared, context) {
                Ok(true) => self.count(policy, image, kind, attestors, context)?,
                Err(Stop::Error(error)) => return Err(Failure::Error(error)),
                Err(Stop::Abort(abort)) => return Err(abort.into()),
                _ => 0,
            };
            Ok(Arc::new(Json::from(count).into()))
        };
        let kind =
            || Self::predicate_type(policy, arguments.get(1).and_then(Json::as_str).unwrap_or(""));
        Some(match function {
            "verifyimagesignatures" => count(None),
            "verifyattestationsignatures" => kind().and_then(|kind| count(Some(kind))),
            "extractpayload" => kind().and_then(|kind| self.payload(image, kind, context)),
            "getimagedata" => shared.lookups.image_metadata(context, image),
            _ => return None,
        })
    }

    fn predicate_type<'a>(policy: &'a Verification, name: &str) -> Result<&'a str, Failure> {
        let found = policy.attestations.iter().find(|(known, _)| known == name);
        let missing = || Failure::Error(format!("attestation not found in policy: {name}"));
        found.map(|(_, kind)| kind.as_str()).ok_or_else(missing)
    }

    fn authority(&self, policy: &Verification, attestor: &Json) -> Result<&Authority, Failure> {
        let mut all = policy.attestors.iter().zip(self.authorities.get().into_iter().flatten());
        let Some((known, authority)) = all.find(|(known, _)| attestor["name"] == *known.name)
        else {
            return Err(Failure::Error("an attestor has to be one of `attestors`".into()));
        };
        let failed = |error| Failure::Error(format!("attestor {}: {error}", quote(&known.name)));
        authority.as_ref().map_err(failed)
    }

    /// How many of the attestors have signed the image or, with a predicate type, an attestation of it.
    fn count(
        &self,
        policy: &Verification,
        written: &str,
        kind: Option<&str>,
        attestors: &[Json],
        context: &Context<'_>,
    ) -> Result<usize, Failure> {
        let failed = |why: String| Failure::Error(format!("failed to get imagedata: {why}"));
        let image = Reference::parse(written).map_err(|error| failed(error.to_string()))?;
        let digest = Images(context).digest(image)?;
        let digest = digest.ok_or_else(|| failed(format!("{written} is not in its registry")))?;
        let (image, mut count, mut outcome) =
            (Reference { digest: Some(&digest), ..image }, 0, Ok::<_, Abort>(()));
        for attestor in attestors {
            context.budget.charge(64)?;
            let authority = self.authority(policy, attestor)?;
            let is_signed = match kind {
                None => Images(context).verify(image, authority).map(|it| it.is_ok()),
                Some(kind) => Images(context).attestations(image, authority, kind).map(|found| {
                    let mut known = self.statements.borrow_mut();
                    found.map(|found| known.insert((written.into(), kind.into()), found)).is_ok()
                }),
            };
            // The others are asked in the same round.
            outcome = outcome.and(is_signed.map(|is_signed| count += usize::from(is_signed)));
        }
        outcome?;
        *self.verified.borrow_mut().entry(written.into()).or_default() |= count > 0;
        Ok(count)
    }

    /// The last of the statements.
    fn payload(&self, image: &str, kind: &str, context: &Context<'_>) -> Found {
        const UNVERIFIED: &str = "failed to get payload: intoto attestation payload cannot be fetch \
            before verifying intoto attestation";
        let known = self.statements.borrow();
        let last =
            known.get(&(image.into(), kind.into())).and_then(|all| all.root().items().last());
        let statement = Document::from(last.ok_or_else(|| Failure::Error(UNVERIFIED.into()))?);
        context.budget.charge(statement.size() / 64)?;
        context.budget.allocate(statement.size())?;
        Ok(statement.into())
    }
}
