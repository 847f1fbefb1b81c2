//! The routes under `/api/v1alpha1`: a thin layer over the [`Service`].

mod exceptions;
mod input;
mod openapi;
mod output;
mod query;
mod reports;
mod routes;
mod selector;

use std::sync::Arc;

use http::request::Parts;
use http::{HeaderValue, Request, Response, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use portcullis_http::Handler;
use portcullis_schema::names::is_dns_label;
use portcullis_webhook::Probes;
use tokio::sync::Semaphore;

use crate::{
    Caller, Cascade, Code, Collection, Kind, Page, Parameters, RepeatedKeys, Result, Service,
};
pub use input::read_body;
pub use output::{Body, event_stream};
use query::Query;
use routes::{Captures, Operation, PREFIX, Verb};

const MAX_IN_FLIGHT: usize = 32;
/// Apart, so that callers without a valid token cannot take the places of those at work.
const MAX_AT_THE_GATE: usize = 128;
const NAMESPACE: &str = "namespace";
const DEFAULT_MINUTES: u64 = 60;

/// Everything on the console's listener.
pub struct Site {
    service: Result<Arc<Service>>,
    probes: Arc<Probes>,
    has_metrics: bool,
    console: Option<Arc<dyn Handler<Body>>>,
    in_flight: Semaphore,
    at_the_gate: Semaphore,
}

impl Site {
    /// Without a service, the API answers with the reason. `console` gets every path that is neither
    /// the API's nor a probe's.
    pub fn new(
        service: Result<Arc<Service>>,
        probes: Arc<Probes>,
        console: Option<Arc<dyn Handler<Body>>>,
    ) -> Self {
        let (in_flight, at_the_gate) =
            (Semaphore::new(MAX_IN_FLIGHT), Semaphore::new(MAX_AT_THE_GATE));
        Self { service, probes, has_metrics: true, console, in_flight, at_the_gate }
    }

    /// Leaves out `/metrics` and `/readyz`, which take no token and name rules.
    pub fn without_metrics(self) -> Self {
        Self { has_metrics: false, ..self }
    }

    async fn answer(&self, path: &str, head: &Parts, body: Incoming) -> Result<Response<Body>> {
        let busy = |_| Code::TooManyRequests.because("too many requests at once; try again");
        let (operation, captures) = routes::find(&head.method, path)?;
        let (token, service) = (input::bearer_token(&head.headers)?, self.service.clone()?);
        let place = self.at_the_gate.try_acquire().map_err(busy)?;
        let caller = service.authenticate(token).await?;
        let query = head.uri.query().unwrap_or("");
        let asked = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == NAMESPACE);
        let in_path = Some(&*captures.namespace).filter(|name| !name.is_empty());
        let namespace = in_path.or(asked.as_ref().map(|(_, name)| &**name));
        let caller = service.enter(caller, namespace).await?;
        let id = match (operation, namespace) {
            (Operation::Objects(Verb::List, kind), Some(name)) if is_dns_label(name) => {
                Collection::within(kind, name).id()
            }
            _ => captures.name.clone(),
        };
        // The service does this too. Here it spares us the body of a caller who has no right.
        permit(&service, &caller, operation, &id).await?;
        drop(place);
        let _slot = self.in_flight.try_acquire().map_err(busy)?;
        // With it a team says, on any route, which of its namespaces it means.
        let mut known = operation.parameters().to_vec();
        known.extend((caller.team().is_some() && !known.contains(&NAMESPACE)).then_some(NAMESPACE));
        let query = Query::parse(query, &known)?;
        let caller = if query.is_dry_run()? { caller.in_dry_run() } else { caller };
        Call { service, caller, captures, query, head }.run(operation, body).await
    }
}

async fn permit(
    service: &Service,
    caller: &Caller,
    operation: Operation,
    name: &str,
) -> Result<()> {
    let may =
        async |verb, kind, name| service.permit_reading(caller, verb, kind, name).await.map(drop);
    match operation {
        Operation::Objects(Verb::List, kind) => may("list", kind, name).await,
        Operation::Objects(Verb::Get | Verb::Export, kind) => may("get", kind, name).await,
        Operation::Objects(Verb::Create, kind) => {
            service.permit(caller, "create", kind, name).await
        }
        Operation::Objects(Verb::Delete, kind) => {
            service.permit(caller, "delete", kind, name).await
        }
        Operation::Objects(Verb::Update | Verb::Patch | Verb::Enable | Verb::Disable, kind) => {
            service.permit(caller, "update", kind, name).await
        }
        Operation::Objects(Verb::History, kind) => may("get", kind, name).await,
        Operation::Objects(Verb::Undo, kind) => service.permit_undo(caller, kind, name).await,
        // The rights depend on the query, and there is no body.
        Operation::Deletions => Ok(()),
        Operation::Reports(step) => step.permit(service, caller).await,
        Operation::Exceptions(step) => step.permit(service, caller).await,
        Operation::Providers | Operation::Document => may("list", Kind::Policy, "").await,
        Operation::Evaluate | Operation::Preview | Operation::Selection => {
            service.permit_evaluation(caller).await
        }
        Operation::Findings
        | Operation::Decisions
        | Operation::Stream
        | Operation::Decision
        | Operation::Overview => service.permit_decisions(caller).await,
    }
}

#[async_trait::async_trait]
impl Handler<Body> for Site {
    async fn handle(
        self: Arc<Self>,
        request: Request<Incoming>,
        is_certified: bool,
    ) -> Response<Body> {
        let path = request.uri().path();
        let below =
            path.strip_prefix(PREFIX).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let Some(path) = below.map(str::to_owned) else {
            if !self.has_metrics && matches!(path, "/readyz" | "/metrics") {
                return output::error(&Code::NotFound.because("this is on --probe-listen"));
            }
            let is_probe = matches!(path, "/healthz" | "/readyz" | "/metrics");
            return match self.console.clone().filter(|_| !is_probe) {
                Some(console) => console.handle(request, is_certified).await,
                None => self
                    .probes
                    .clone()
                    .handle(request, is_certified)
                    .await
                    .map(BodyExt::boxed_unsync),
            };
        };
        let (head, body) = request.into_parts();
        self.answer(&path, &head, body).await.unwrap_or_else(|error| {
            if error.code.status() >= 500 {
                tracing::warn!(error = error.message, "a call to the API failed");
            }
            let mut response = output::error(&error);
            if error.code == Code::MethodNotAllowed
                && let Ok(methods) = HeaderValue::try_from(routes::methods(&path))
            {
                response.headers_mut().insert(header::ALLOW, methods);
            }
            response
        })
    }
}

/// One request of a known caller.
struct Call<'a> {
    service: Arc<Service>,
    caller: Caller,
    captures: Captures,
    query: Query,
    head: &'a Parts,
}

impl Call<'_> {
    async fn run(&self, operation: Operation, body: Incoming) -> Result<Response<Body>> {
        let Self { service, caller, captures, query, head } = self;
        match operation {
            Operation::Objects(verb, kind) => self.on_objects(verb, kind, body).await,
            Operation::Deletions => {
                let namespace = query.given("namespace").unwrap_or_default();
                output::json(200, service.deletions(caller, &namespace).await?).await
            }
            Operation::Reports(step) => self.on_reports(step).await,
            Operation::Exceptions(step) => self.on_exceptions(step, body).await,
            Operation::Providers => {
                let items = service.providers(caller).await?;
                output::json(200, Page { total: items.len(), items }).await
            }
            Operation::Evaluate => {
                let body = input::object(&head.headers, body, RepeatedKeys::TakeLast).await?;
                let (trial, drafts) = service.compute(move || input::trial(&body)).await??;
                let drafted = service.draft(caller, &drafts).await?;
                output::json(200, service.evaluate(caller, &drafted, trial).await?).await
            }
            Operation::Decisions => {
                let (filter, paging) = (query.notice_filter()?, query.paging()?);
                output::json(200, service.decisions(caller, &filter, paging).await?).await
            }
            Operation::Stream => {
                let mut filter = query.notice_filter()?;
                let resumed = head.headers.get("last-event-id").and_then(|id| id.to_str().ok());
                filter.after = resumed.map(str::to_owned).or(filter.after);
                Ok(event_stream(service.follow(caller, filter).await?))
            }
            Operation::Decision => {
                output::json(200, service.decision(caller, &captures.name).await?).await
            }
            Operation::Overview => {
                let minutes = query.value("minutes", DEFAULT_MINUTES, "a positive number")?;
                output::json(200, service.overview(caller, minutes).await?).await
            }
            Operation::Findings => {
                let (search, paging) = (query.search()?, query.paging()?);
                output::json(200, service.findings(caller, &search, paging).await?).await
            }
            Operation::Preview => {
                let body = input::object(&head.headers, body, RepeatedKeys::TakeLast).await?;
                let proposal = service.compute(move || input::proposal(&body)).await??;
                output::json(200, service.preview(caller, &proposal).await?).await
            }
            Operation::Selection => {
                let criteria = input::object(&head.headers, body, RepeatedKeys::TakeLast).await?;
                output::json(200, service.select_namespaces(caller, &criteria).await?).await
            }
            Operation::Document => output::json(200, openapi::document(service.knowledge())).await,
        }
    }

    async fn on_objects(&self, verb: Verb, kind: Kind, body: Incoming) -> Result<Response<Body>> {
        let Self { service, caller, captures, query, head } = self;
        let (within, id) = (&captures.collection(kind), &captures.name);
        match verb {
            Verb::List => {
                let (filter, paging) = (query.list_filter()?, query.paging()?);
                output::json(200, service.list(caller, within, &filter, paging).await?).await
            }
            Verb::Get => output::json(200, service.get(caller, within, id).await?).await,
            Verb::Export => {
                Ok(output::text(200, "application/yaml", service.export(caller, within, id).await?))
            }
            Verb::Create => {
                let object = input::object(&head.headers, body, RepeatedKeys::Refuse).await?;
                output::json(201, service.create(caller, within, &object).await?).await
            }
            Verb::Update => {
                let object = input::object(&head.headers, body, RepeatedKeys::Refuse).await?;
                output::json(200, service.update(caller, within, id, &object).await?).await
            }
            Verb::Patch => {
                let patch = input::patch(&head.headers, body).await?;
                output::json(200, service.patch(caller, within, id, &patch).await?).await
            }
            Verb::Enable | Verb::Disable => {
                let entry = service.set_enabled(caller, within, id, verb == Verb::Enable).await?;
                output::json(200, entry).await
            }
            Verb::History => output::json(200, service.history(caller, within, id).await?).await,
            Verb::Undo => {
                let number =
                    |name| query.given(name).map(|_| query.value(name, 0, "a positive number"));
                let (revision, latest) =
                    (number("revision").transpose()?, number("latest").transpose()?);
                match service.undo(caller, within, id, revision, latest).await? {
                    Some(entry) => output::json(200, entry).await,
                    None => Ok(output::nothing()),
                }
            }
            Verb::Delete => {
                let cascade = query.value("cascade", false, "true or false")?;
                let cascade = if cascade { Cascade::All } else { Cascade::None };
                service.delete(caller, within, id, cascade).await?;
                Ok(output::nothing())
            }
        }
    }
}
