//! The routes that draft exceptions, and that answer requests for them.

use http::{Method, Response};
use hyper::body::Incoming;
use serde_json::{Value as Json, json};

use super::{Body, Call, input, output};
use crate::{Caller, Error, Kind, Parameters, RepeatedKeys, Result, Right, Service};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    DraftRequest,
    Review,
    Approve,
    Decline,
    DraftInBulk,
}

pub(super) const ROUTES: [(Method, &str, Step); 5] = [
    (Method::GET, "/decisions/{name}/exceptionrequest", Step::DraftRequest),
    (Method::GET, "/namespaces/{namespace}/exceptionrequests/{name}/review", Step::Review),
    (Method::POST, "/namespaces/{namespace}/exceptionrequests/{name}/approve", Step::Approve),
    (Method::POST, "/namespaces/{namespace}/exceptionrequests/{name}/decline", Step::Decline),
    (Method::GET, "/findings/exceptions", Step::DraftInBulk),
];

impl Step {
    /// Its id, its summary, and the name of its answer's schema.
    pub(super) fn describe(self) -> [&'static str; 3] {
        match self {
            Self::DraftRequest => {
                ["draftExceptionRequest", "Draft a request for a rejection", "RequestDraft"]
            }
            Self::Review => {
                ["reviewExceptionRequest", "See what approval would cover", "RequestReview"]
            }
            Self::Approve => {
                ["approveExceptionRequest", "Approve one version of a request", "Entry"]
            }
            Self::Decline => {
                ["declineExceptionRequest", "Decline one version of a request", "Entry"]
            }
            Self::DraftInBulk => [
                "draftExceptions",
                "Draft one for each workload that breaks a rule",
                "WorkloadDrafts",
            ],
        }
    }

    pub(super) async fn permit(self, service: &Service, caller: &Caller) -> Result<()> {
        match self {
            Self::DraftRequest => service.permit_decisions(caller).await,
            Self::DraftInBulk => service.permit_evaluation(caller).await,
            Self::Review => caller.require(&Right::own("create", Kind::Exception, "")).await,
            Self::Approve | Self::Decline => {
                service.permit(caller, "create", Kind::Exception, "").await
            }
        }
    }
}

impl Call<'_> {
    pub(super) async fn on_exceptions(&self, step: Step, body: Incoming) -> Result<Response<Body>> {
        let (service, caller, id) = (&self.service, &self.caller, &self.captures.name);
        match step {
            Step::DraftRequest => {
                let (request, left_out) = service.request_for_decision(caller, id).await?;
                let left_out =
                    left_out.iter().map(|(rule, why)| json!({"rule": rule, "reason": why}));
                let left_out: Json = left_out.collect();
                output::json(200, json!({"request": request, "leftOut": left_out})).await
            }
            Step::Review => {
                let review = service.review_request(caller, id).await?;
                let mut answer = json!(review);
                if let Some(preview) = service.preview_approval(caller, &review).await? {
                    answer["preview"] = json!(preview);
                }
                output::json(200, answer).await
            }
            Step::Approve | Step::Decline => {
                let sent = input::object(&self.head.headers, body, RepeatedKeys::Refuse).await?;
                let [digest, reason] = ["digest", "reason"].map(|key| sent.root().get(key).text());
                let declined = (step == Step::Decline).then_some(reason);
                output::json(200, service.answer_request(caller, id, digest, declined).await?).await
            }
            Step::DraftInBulk => {
                let [rule, namespace] = ["rule", "namespace"].map(|name| self.query.given(name));
                let rule = rule.ok_or_else(|| Error::parameter("rule", "is required"))?;
                let drafts =
                    service.exceptions_for_rule(caller, &rule, namespace.as_deref()).await?;
                output::json(200, drafts).await
            }
        }
    }
}
