//! The web console: pages rendered on the server, over the service layer of the management API.
//!
//! Internal to Portcullis: this crate has no stable API. It imports no provider.
//!
//! The [`Console`] turns a session's cookie into a caller and routes the visit to a page. A page asks
//! the service in that caller's name, and has no rights of its own. All markup is made by `maud`, which
//! escapes whatever is spliced in. The script fetches the same pages and swaps parts of them, so
//! nothing is rendered twice and nearly everything works without it.

mod assets;
mod form;
mod pages;
mod routes;
mod session;
mod team;
mod view;
mod visit;
mod web;

use std::sync::Arc;
use std::time::Duration;

use http::request::Parts;
use http::{Method, Request, Response};
use hyper::body::Incoming;
use portcullis_http::Handler;
use portcullis_manage::{Body, Code, MAX_BODY_BYTES, Result, Service};
use tokio::sync::Semaphore;

use session::{Session, Sessions};
pub use session::{SessionKeys, SignInLink};
pub use view::report::report_as_html;
use visit::Visit;
use web::{MAX_FORM_BYTES, Params, Reply, Url};

const MAX_IN_FLIGHT: usize = 32;
/// Apart, so that strangers cannot take the places of those at work.
const MAX_SIGNING_IN: usize = 32;

/// What a console is made of.
pub struct ConsoleConfig {
    /// The operations.
    pub service: Arc<Service>,
    /// What sessions are sealed with. Replicas must have the same.
    pub keys: Arc<SessionKeys>,
    /// Standalone, a way in that needs no token.
    pub link: Option<SignInLink>,
    /// How long a session lasts.
    pub lifetime: Duration,
    /// Whether the listener speaks TLS.
    pub is_secure: bool,
    pub port: u16,
}

/// The handler of every path on the console's listener that is not the API's or a probe's.
pub struct Console {
    service: Arc<Service>,
    sessions: Sessions,
    link: Option<SignInLink>,
    in_flight: Semaphore,
    signing_in: Semaphore,
}

fn busy<E>(_: E) -> portcullis_manage::Error {
    Code::TooManyRequests.because("too many requests at once; try again")
}

impl Console {
    /// Call it inside the runtime: in a cluster it starts asking which sessions have been ended.
    pub fn new(config: ConsoleConfig) -> Arc<Self> {
        let ConsoleConfig { service, keys, link, lifetime, is_secure, port } = config;
        Arc::new(Self {
            sessions: Sessions::new(keys, service.peers().cloned(), lifetime, is_secure, port),
            service,
            link,
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
            signing_in: Semaphore::new(MAX_SIGNING_IN),
        })
    }

    async fn answer(&self, head: &Parts, body: Incoming) -> Result<Response<Body>> {
        let (path, is_post) = (head.uri.path(), head.method == Method::POST);
        if !is_post && !matches!(head.method, Method::GET | Method::HEAD) {
            return Err(Code::MethodNotAllowed.because("the console takes only GET and POST"));
        }
        if is_post {
            web::require_same_origin(head)?;
        } else if let Some(asset) = assets::find(path) {
            return Ok(asset);
        }
        if path == "/sign-in" {
            let _place = self.signing_in.try_acquire().map_err(busy)?;
            return match is_post {
                true => {
                    let form = Params::of_body(head, body, MAX_BODY_BYTES).await?;
                    Ok(self.sign_in(head, &form).await)
                }
                false => Ok(self.sign_in_page(head, &Params::of_query(head)?).await),
            };
        }
        let Some(session) = self.sessions.open(&head.headers).await else {
            return Ok(to_sign_in(head));
        };
        let _slot = self.in_flight.try_acquire().map_err(busy)?;
        let form = match is_post {
            true => Some(Params::of_body(head, body, MAX_FORM_BYTES).await?),
            false => None,
        };
        let proven = form.as_ref().map(|form| session.require_proof(form.text(session::PROOF)));
        // Before the token is looked at, so that it works while the API server does not.
        if path == "/sign-out" && matches!(proven, Some(Ok(()))) {
            return Ok(self.sign_out(&session).await);
        }
        self.visit(head, &session, form, proven.unwrap_or(Ok(()))).await
    }

    async fn visit(
        &self,
        head: &Parts,
        session: &Session,
        form: Option<Params>,
        proven: Result<()>,
    ) -> Result<Response<Body>> {
        let caller = match self.service.authenticate(&session.token).await {
            Err(error) if error.code == Code::Unauthorized => return Ok(to_sign_in(head)),
            caller => caller?,
        };
        let (caller, cookie) = team::enter(&self.service, caller, head).await?;
        let mut visit =
            Visit::new(self.service.clone(), caller, session.proof.clone(), head, form)?;
        loop {
            // The refusal is a page of the present session, so a tab from an earlier one can catch up.
            let reply = match proven.clone() {
                Ok(()) => routes::follow(&visit).await,
                Err(error) => Err(error),
            };
            let mut response = match reply.unwrap_or_else(|error| pages::failure(&error).into()) {
                Reply::Page(page) => web::html(page.status, view::signed_in(&visit, &page)),
                Reply::Stream(response) => response.map(|body| self.sessions.bind(session, body)),
                Reply::Other(response) => response,
                Reply::Forward(url, form) => {
                    visit = visit.forwarded(url, form)?;
                    continue;
                }
            };
            response.headers_mut().extend(cookie.map(|line| (http::header::SET_COOKIE, line)));
            return Ok(response);
        }
    }
}

fn to_sign_in(head: &Parts) -> Response<Body> {
    // This is how a stream of events is told not to connect again.
    if head.uri.path() == "/events" {
        return web::respond(204, "text/event-stream", "");
    }
    let here = web::target(head);
    let next = if head.method == Method::POST || here == "/" { "" } else { here };
    web::redirect(&Url::new("/sign-in").with("next", next))
}

#[async_trait::async_trait]
impl Handler<Body> for Console {
    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: bool) -> Response<Body> {
        let (head, body) = request.into_parts();
        let mut response = self.answer(&head, body).await.unwrap_or_else(|error| {
            let page = pages::failure(&error);
            web::html(page.status, view::signed_out(&page))
        });
        web::protect(response.headers_mut());
        response
    }
}
