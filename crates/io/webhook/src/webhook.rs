//! One review's way from the socket to its answer, under one deadline.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::request::Parts;
use http::{HeaderValue, Method, Response, StatusCode, header};
use http_body_util::Full;
use hyper::body::Incoming;
use portcullis_admission::{Decision, ProjectPath, Takeover, Violation};
use portcullis_engine::{FactSource, Policies, listable_holders, withhold_holders};
use portcullis_http::{Handler, Lifecycle};
use portcullis_value::quote;
use tokio::task::block_in_place;
use tokio::time::{Instant, timeout_at};

use crate::body::{discard, receive};
use crate::conversion::convert;
use crate::decide::{Evaluator, Verdict};
use crate::memory::Pool;
use crate::places::Places;
use crate::refusal::{Refusal, response};
use crate::reply::reply;
use crate::review::{Parser, Review};
use crate::review_log::log;
use crate::routes::{Route, Unanswered};
use crate::{Callers, Metrics, Recorder};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT: Duration = Duration::from_secs(30);

/// What a webhook is made of.
pub struct WebhookConfig {
    pub policies: Arc<Policies>,
    /// Who hears of decisions.
    pub recorder: Option<Arc<dyn Recorder>>,
    /// The paths to serve besides `/validate` and `/mutate`.
    pub project_paths: Vec<ProjectPath>,
    /// Whose kinds `/convert` takes. It does so even if they are off, since CRDs may still name us.
    pub takeovers: Vec<Takeover>,
    /// Who may call.
    pub callers: Arc<Callers>,
    /// Decide and record, but never deny, mutate or cause an effect.
    pub is_shadow: bool,
    pub metrics: Arc<Metrics>,
    /// When to answer.
    pub lifecycle: Lifecycle,
}

/// Answers AdmissionReviews.
pub struct Webhook {
    config: WebhookConfig,
    places: Places,
    bodies: Pool,
    parser: Parser,
    evaluator: Evaluator,
}

#[async_trait::async_trait]
impl Handler for Webhook {
    async fn handle(
        self: Arc<Self>,
        request: http::Request<Incoming>,
        is_certified: bool,
    ) -> Response<Full<Bytes>> {
        let (head, mut body) = request.into_parts();
        let answer = AssertUnwindSafe(self.admit(&head, &mut body, is_certified));
        let refusal = match answer.catch_unwind().await {
            Ok(Ok(reply)) => return response(StatusCode::OK, "application/json", reply),
            Ok(Err(refusal)) => refusal,
            Err(_) => Refusal::bug(),
        };
        // The path stays out of the log: it may hold the secret. And a stranger must not fill the log.
        let (status, reason) = (refusal.status.as_u16(), &refusal.reason);
        if refusal.status == StatusCode::FORBIDDEN {
            tracing::debug!(status, reason, "request refused");
        } else {
            tracing::warn!(status, reason, "request refused");
            self.config.metrics.count_request(head.version);
        }
        self.config.metrics.count_refusal(refusal.status);
        // A caller that waits for leave to send has sent nothing.
        if !head.headers.contains_key(header::EXPECT) {
            tokio::spawn(discard(body));
        }
        let mut response = refusal.into_response();
        if response.status() == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("POST"));
        }
        response
    }
}

impl Webhook {
    /// A webhook with nothing in flight.
    pub fn new(config: WebhookConfig) -> Self {
        Self {
            config,
            places: Places::new(),
            bodies: Pool::new(),
            parser: Parser::new(),
            evaluator: Evaluator::new(),
        }
    }

    /// A caller without proof takes no place, and none of its body is read.
    async fn admit(
        &self,
        head: &Parts,
        body: &mut Incoming,
        is_certified: bool,
    ) -> Result<Bytes, Refusal> {
        let WebhookConfig { project_paths, callers, lifecycle, .. } = &self.config;
        let started = Instant::now();
        let deadline = started + time_to_answer(head.uri.query());
        // The path secrets are part of what is loaded.
        timeout_at(deadline, lifecycle.loaded.cancelled())
            .await
            .map_err(|_| Refusal::unavailable("Portcullis is still loading"))?;
        if callers.converts(head.uri.path(), is_certified) {
            let _place = self.places.take(deadline).await?;
            let review = self.read(head, body, deadline).await?;
            let answer = || convert(review.document.root(), &self.config.takeovers);
            let answer = if review.is_large { block_in_place(answer) } else { answer() };
            return Ok(review.keep_for(answer?));
        }
        if callers.names_author(head.uri.path()) {
            let _place = self.places.take(deadline).await?;
            let review = self.read(head, body, deadline).await?;
            let request = review.request().map_err(Refusal::bad_request)?;
            let record = || self.config.recorder.iter().for_each(|it| it.record_author(&request));
            if review.is_large {
                block_in_place(record)
            } else {
                record()
            }
            return Ok(reply(review.document.root(), &Verdict::default(), false).into());
        }
        let route = callers.route(head.uri.path(), project_paths, is_certified)?;
        let mut unanswered = Unanswered(route.is_registered.then_some(&**callers));
        let answer = self.answer(&route, head, body, started, deadline).await;
        unanswered.0 = None;
        answer
    }

    async fn read(
        &self,
        head: &Parts,
        body: &mut Incoming,
        deadline: Instant,
    ) -> Result<Arc<Review>, Refusal> {
        check_form(head)?;
        let body = self.places.await_body(receive(body, &self.bodies), deadline).await?;
        let parsed = timeout_at(deadline, self.parser.parse(body)).await;
        Ok(Arc::new(parsed.map_err(|_| Refusal::too_late())??))
    }

    async fn answer(
        &self,
        route: &Route<'_>,
        head: &Parts,
        body: &mut Incoming,
        started: Instant,
        deadline: Instant,
    ) -> Result<Bytes, Refusal> {
        let WebhookConfig { policies, recorder, is_shadow, metrics, .. } = &self.config;
        let _place = self.places.take(deadline).await?;
        let review = self.read(head, body, deadline).await?;
        let request = review.request().map_err(Refusal::bad_request)?;
        let uid = review.document.root().at(&["request", "uid"]).text();
        if uid.is_empty() || uid.len() > 256 {
            return Err(Refusal::bad_request("request.uid must be a string of 1 to 256 bytes"));
        }
        review.check_attributes()?;
        if let Some(ProjectPath { path, kind: Some(kind), .. }) = route.project
            && (kind.group != request.group || kind.kind != request.kind)
        {
            let (wanted, found) = (&kind.kind, quote(request.kind));
            return Err(Refusal::bad_request(format!(
                "{path} takes only {wanted} of {}, not {found}",
                kind.group
            )));
        }

        let snapshot = policies.present();
        if snapshot.policies.exemptions().is_probe(&request) {
            return Ok(reply(review.document.root(), &Verdict::default(), false).into());
        }
        metrics.count_request(head.version);
        let mut request = request;
        if route.is_registered {
            request.conversion =
                policies.backend().conversion(route.stage, &request, &snapshot.policies);
        }
        let mut verdict =
            self.evaluator.decide(route.stage, &review, &request, &snapshot, deadline).await;
        if let Some(ProjectPath { guard, objection: Some((action, why)), .. }) = route.project {
            verdict.decision.violations.push(Violation::of(guard, *action, why));
            if !verdict.decision.allowed() {
                verdict.decision.cancel_effects();
            }
        }
        if !is_shadow {
            Self::carry_out(&*snapshot.fact_source, &mut verdict.decision, deadline).await;
        }
        if route.is_registered && request.is_namespaced() {
            let asking = listable_holders(&*snapshot.fact_source, &request, &verdict.decision);
            let listable = timeout_at(deadline, asking).await.unwrap_or_default();
            withhold_holders(&mut verdict.decision, request.namespace, &listable);
        }
        let is_long = verdict.is_long();
        let conclude = || {
            // Moved in so that it is dropped here: freeing a long verdict blocks too.
            let verdict = verdict;
            if let Some(recorder) = recorder {
                recorder.record(route.stage, &request, &verdict.decision, started.elapsed());
            }
            metrics.count_review(route.stage, &verdict.decision, started.elapsed());
            log(route.stage, uid, &request, &verdict.decision, *is_shadow);
            review.keep_for(reply(review.document.root(), &verdict, *is_shadow))
        };
        // Meanwhile another thread takes over the sockets. In a queue, the answer could miss its deadline.
        Ok(if is_long { block_in_place(conclude) } else { conclude() })
    }

    /// An effect that fails is a failure of its rule: without the claim a key could be held twice.
    async fn carry_out(fact_source: &dyn FactSource, decision: &mut Decision, deadline: Instant) {
        let effects = std::mem::take(&mut decision.effects);
        if effects.is_empty() {
            return;
        }
        let late = |_| {
            let reason = "the API server did not answer before the deadline";
            effects.iter().map(|effect| effect.failure(reason)).collect()
        };
        decision.violations.extend(
            timeout_at(deadline, fact_source.carry_out(&effects)).await.unwrap_or_else(late),
        );
    }
}

fn check_form(head: &Parts) -> Result<(), Refusal> {
    if head.method != Method::POST {
        return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "a review is sent with POST"));
    }
    let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("");
    let media_type = header(header::CONTENT_TYPE).split(';').next().unwrap_or("").trim();
    let unsupported = |reason| Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, reason));
    if !media_type.eq_ignore_ascii_case("application/json") {
        return unsupported("Content-Type must be application/json");
    }
    match header(header::CONTENT_ENCODING) {
        "" | "identity" => Ok(()),
        _ => unsupported("a compressed body is not supported"),
    }
}

/// The API server rounds what it has left up to a whole second, so `timeout=3s` may mean just over
/// two. A tenth of the rest is for the way back.
fn time_to_answer(query: Option<&str>) -> Duration {
    let offered = query
        .into_iter()
        .flat_map(|query| query.split('&'))
        .find_map(|pair| humantime::parse_duration(pair.strip_prefix("timeout=")?).ok());
    let certain =
        offered.unwrap_or(DEFAULT_TIMEOUT).min(MAX_TIMEOUT).saturating_sub(Duration::from_secs(1));
    (certain * 9 / 10).max(Duration::from_millis(400))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deadline_allows_for_rounding() {
        for (query, milliseconds) in [
            (Some("timeout=3s"), 1800),
            (Some("a=b&timeout=1s"), 400),
            (Some("timeout=9999999h"), 26_100),
            (Some("timeout=soon"), 8100),
            (None, 8100),
        ] {
            assert_eq!(time_to_answer(query).as_millis(), milliseconds, "{query:?}");
        }
    }
}
