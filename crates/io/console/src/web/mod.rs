//! HTTP as browsers speak it: answers, their protective headers, and where a request came from.

mod params;
mod url;

use http::request::Parts;
use http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use maud::Markup;
use portcullis_manage::{Body, Code, Result};

use crate::view::Page;
pub(crate) use params::{MAX_FORM_BYTES, Params};
pub(crate) use url::Url;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; \
    frame-ancestors 'none'";

/// What a visit leads to.
pub(crate) enum Reply {
    Page(Page),
    /// An answer that goes on, but not beyond the session.
    Stream(Response<Body>),
    /// What another page answers to this form. It is how typed work moves from one editor to another.
    Forward(Url, Params),
    Other(Response<Body>),
}

impl From<Page> for Reply {
    fn from(page: Page) -> Self {
        Self::Page(page)
    }
}

impl From<Url> for Reply {
    fn from(url: Url) -> Self {
        Self::Other(redirect(&url))
    }
}

pub(crate) fn respond(
    status: u16,
    media_type: &'static str,
    body: impl Into<Bytes>,
) -> Response<Body> {
    let mut response = Response::new(Full::new(body.into()).boxed_unsync());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

pub(crate) fn html(status: u16, markup: Markup) -> Response<Body> {
    respond(status, "text/html; charset=utf-8", markup.into_string())
}

pub(crate) fn redirect(url: &Url) -> Response<Body> {
    let mut response = respond(303, "text/plain", "");
    let location = HeaderValue::try_from(url.to_string()).unwrap_or(HeaderValue::from_static("/"));
    response.headers_mut().insert(header::LOCATION, location);
    response
}

/// Adds what every answer has.
pub(crate) fn protect(headers: &mut HeaderMap) {
    for (name, value) in [
        ("content-security-policy", CONTENT_SECURITY_POLICY),
        ("x-content-type-options", "nosniff"),
        ("x-frame-options", "DENY"),
        // Under `no-referrer`, our own forms would have the origin `null`.
        ("referrer-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("cache-control", "no-store"),
    ] {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
}

/// Empty if it is missing or is not ASCII.
pub(crate) fn header<'h>(headers: &'h HeaderMap, name: &str) -> &'h str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("")
}

/// The path and the query.
pub(crate) fn target(head: &Parts) -> &str {
    head.uri.path_and_query().map_or("/", |target| target.as_str())
}

/// Refuses what a page of another origin made a browser send. Another port of the same host is the
/// same site, so `SameSite` does not see to that. A client with neither header is no browser.
pub(crate) fn require_same_origin(head: &Parts) -> Result<()> {
    let host =
        head.uri.authority().map_or(header(&head.headers, "host"), |authority| authority.as_str());
    let is_own = match header(&head.headers, "sec-fetch-site") {
        "" if !head.headers.contains_key(header::ORIGIN) => true,
        "" => header(&head.headers, "origin")
            .split_once("://")
            .is_some_and(|(_, origin_host)| origin_host == host),
        site => matches!(site, "same-origin" | "none"),
    };
    let foreign = || Code::Forbidden.because("this form was sent from another site");
    is_own.then_some(()).ok_or_else(foreign)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_pages_may_post() {
        for (headers, is_taken) in [
            (&[][..], true),
            (&[("sec-fetch-site", "same-origin"), ("origin", "https://proxy.example")], true),
            (&[("sec-fetch-site", "same-site"), ("origin", "http://localhost:8080")], false),
            (&[("sec-fetch-site", "cross-site")], false),
            (&[("origin", "http://localhost:8080")], true),
            (&[("origin", "http://localhost:8081")], false),
            (&[("origin", "null")], false),
        ] {
            let request = http::Request::post("/").header("host", "localhost:8080");
            let request = headers
                .iter()
                .fold(request, |builder, (name, value)| builder.header(*name, *value));
            let result = require_same_origin(&request.body(()).unwrap().into_parts().0);
            assert_eq!(result.is_ok(), is_taken, "{headers:?}");
            assert!(result.err().is_none_or(|error| error.message.contains("another site")));
        }
    }
}
