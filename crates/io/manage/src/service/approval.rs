//! Approving and declining ExceptionRequests.

use portcullis_admission::{PolicyObject, needs_signature};
use portcullis_value::{Document, Value, quote};
use serde::Serialize;
use serde_json::Value as Json;

use crate::{
    Answer, Caller, Cascade, Code, Entry, Error, Kind, Preview, Proposal, Result, Right, Service,
    Submitted,
};

/// One version of a request, for whoever is to answer it.
#[derive(Serialize)]
pub struct RequestReview {
    pub request: Entry,
    /// Stands for this version. An answer has to quote it.
    pub digest: String,
    /// What approval would store.
    pub exception: Json,
    /// Why it cannot be approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objection: Option<String>,
}

fn object_of(request: &Entry) -> PolicyObject {
    PolicyObject { gvk: Kind::ExceptionRequest.gvk(), document: request.object.clone() }
}

/// Whoever changes what an Exception grants becomes its approver, if it names one.
pub(super) fn sign(caller: &Caller, kind: Kind, object: &mut Json, stored: Value<'_>) {
    if kind == Kind::Exception && needs_signature(Document::from(&*object).root(), stored) {
        object["spec"]["approver"] = caller.user().name.as_str().into();
    }
}

impl Service {
    /// A request as it is stored now.
    pub async fn review_request(&self, caller: &Caller, id: &str) -> Result<RequestReview> {
        caller.require(&Right::own("create", Kind::Exception, "")).await?;
        let request = self.get(caller, &Kind::ExceptionRequest.into(), id).await?;
        let (object, approver) = (object_of(&request), caller.user().name.clone());
        let (snapshot, library) =
            (self.config.policies.present(), self.config.engine.library.clone());
        let review = move || {
            let (remarks, _) =
                library.check(&object, &snapshot.edition.objects, &snapshot.discovery);
            let answer = Answer { request: &object, declined: None };
            let objection = answer.objection(&remarks, &snapshot.policies);
            let exception = answer.exception(&approver);
            RequestReview { request, digest: object.digest(), exception, objection }
        };
        self.compute(review).await
    }

    /// The stored objects and recent requests that its approval would newly cover.
    pub async fn preview_approval(
        &self,
        caller: &Caller,
        review: &RequestReview,
    ) -> Result<Option<Preview>> {
        if review.objection.is_some() {
            return Ok(None);
        }
        let mut proposal = Proposal::new(vec![Submitted::from_json(&review.exception)?]);
        proposal.namespace = Some(Kind::ExceptionRequest.split_id(&review.request.id).0.into());
        proposal.is_reversed = true;
        self.preview(caller, &proposal).await.map(Some)
    }

    /// Approves the version with this digest or, with a reason, declines it. Returns the request.
    pub async fn answer_request(
        &self,
        caller: &Caller,
        id: &str,
        digest: &str,
        declined: Option<&str>,
    ) -> Result<Entry> {
        self.permit(caller, "create", Kind::Exception, "").await?;
        if digest.is_empty() {
            return Err(Error::parameter("digest", "is required; the request's review has it"));
        }
        if declined.is_some_and(|reason| reason.trim().is_empty()) {
            return Err(Error::parameter("reason", "must tell the team why"));
        }
        let review = self.review_request(caller, id).await?;
        let answer = Answer { request: &object_of(&review.request), declined };
        answer.check_digest(digest).map_err(|problem| Code::Conflict.because(problem))?;
        if let Some(objection) = review.objection.filter(|_| declined.is_none()) {
            return Err(Code::Invalid.because(format!("cannot approve {}: {objection}", quote(id))));
        }
        let (exceptions, name, opposite) =
            (&Kind::Exception.into(), answer.name(), answer.opposite());
        let find = async |name: &str| match self.get(caller, exceptions, name).await {
            Err(error) if error.code == Code::NotFound => Ok(None),
            found => found.map(Some),
        };
        let earlier = find(&name).await?;
        if let Some(earlier) = &earlier {
            let is_ours = answer.may_replace(earlier.object.root());
            is_ours.map_err(|problem| Code::AlreadyExists.because(problem))?;
        }
        if find(&opposite).await?.is_some_and(|stored| answer.overturns(stored.object.root())) {
            self.delete(caller, exceptions, &opposite, Cascade::None).await?;
        }
        let exception = Submitted::from_json(&answer.exception(&caller.user().name))?;
        match earlier {
            Some(_) => self.update(caller, exceptions, &name, &exception).await?,
            None => self.create(caller, exceptions, &exception).await?,
        };
        self.get(caller, &Kind::ExceptionRequest.into(), id).await
    }
}
