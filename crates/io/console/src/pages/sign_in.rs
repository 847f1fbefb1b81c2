//! Signing in and out.

use std::time::Instant;

use http::request::Parts;
use http::{Response, header};
use maud::html;
use portcullis_manage::{Body, Code, Error, Parameters, Result};

use crate::Console;
use crate::session::Session;
use crate::view::{self, Page, parts};
use crate::web::{self, Params, Url};

impl Console {
    /// A link's code is used only once the form is sent, so whatever previews links does not spend it.
    pub(crate) async fn sign_in_page(&self, head: &Parts, query: &Params) -> Response<Body> {
        let Some(code) = query.given("code") else {
            // Another tab may have signed in meanwhile.
            if query.has("next")
                && let Some(session) = self.sessions.open(&head.headers).await
                && self.service.authenticate(&session.token).await.is_ok()
            {
                return web::redirect(&Url::local(query.text("next")));
            }
            return self.token_page(query, None);
        };
        let content = html! {
            h1 { "Welcome" }
            p.lead { "This link signs you in, once." }
            form method="post" action="/sign-in" data-submit {
                input type="hidden" name="code" value=(code);
                input type="hidden" name="next";
                button.primary { "Sign in" }
            }
        };
        web::html(200, view::signed_out(&Page::apart("Sign in", content)))
    }

    fn token_page(&self, given: &Params, error: Option<&Error>) -> Response<Body> {
        let content = html! {
            h1 { "Sign in" }
            @if given.has("ended") {
                p.lead {
                    "Your session has ended. Sign in to return to your page, with what you have typed."
                }
            }
            (parts::refusal(error))
            form method="post" action="/sign-in" {
                input type="hidden" name="next" value=(given.text("next"));
                div.field {
                    label for="token" { "Token" }
                    input #token type="password" name="token" required autofocus autocomplete="off"
                        aria-describedby="about";
                    p #about .help {
                        @if self.service.peers().is_some() {
                            "A Kubernetes token, such as one from " code {
                                "kubectl create token ACCOUNT"
                            }
                            ". You have its permissions here, and no others."
                        } @else {
                            "It is in the file " code { "token" }
                            " in the server's data folder, by default "
                            code { "~/.local/state/portcullis" } "."
                        }
                    }
                }
                button.primary { "Sign in" }
            }
        };
        let page = Page::apart("Sign in", content).failing(error);
        web::html(page.status, view::signed_out(&page))
    }

    pub(crate) async fn sign_in(&self, head: &Parts, form: &Params) -> Response<Body> {
        let begun = self.begin_session(head, form).await;
        begun.unwrap_or_else(|error| self.token_page(form, Some(&error)))
    }

    async fn begin_session(&self, head: &Parts, form: &Params) -> Result<Response<Body>> {
        let spent = || Code::Unauthorized.because("this link has been used, or has expired");
        let redeem = |code: String| self.link.as_ref()?.redeem(&code, Instant::now());
        let token = match form.given("code") {
            Some(code) => redeem(code).ok_or_else(spent)?,
            None => form.text("token").to_owned(),
        };
        let caller = self.service.authenticate(&token).await?;
        let cookie = self.sessions.begin(&token, &head.headers)?;
        // Signing out could no longer end the one whose cookie this replaces.
        if let Some(earlier) = self.sessions.open(&head.headers).await {
            self.sessions.end(&earlier).await;
        }
        tracing::info!(user = caller.user().name, "signed in to the console");
        let mut response = web::redirect(&Url::local(form.text("next")));
        response.headers_mut().insert(header::SET_COOKIE, cookie);
        Ok(response)
    }

    pub(crate) async fn sign_out(&self, session: &Session) -> Response<Body> {
        let (mut response, cookie) =
            (web::redirect(&Url::new("/sign-in")), self.sessions.end(session).await);
        response.headers_mut().extend(cookie.map(|cookie| (header::SET_COOKIE, cookie)));
        response
    }
}
