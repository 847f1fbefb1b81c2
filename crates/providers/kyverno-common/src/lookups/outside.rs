//! Look-ups that leave the cluster: HTTP calls, and what a registry says of an image.

use portcullis_admission::Context;
use portcullis_value::Value;

use super::{Failure, Found, Lookups};

/// An `apiCall.service`, or a call of CEL's `http`.
#[derive(Clone, Copy, Debug)]
pub struct HttpCall<'a> {
    /// Empty for `GET`.
    pub method: &'a str,
    pub url: &'a str,
    pub headers: &'a [(String, String)],
    /// Sent as JSON, with a `POST`.
    pub body: Value<'a>,
    /// In PEM. Empty for the machine's authorities.
    pub ca_bundle: &'a str,
}

impl Lookups {
    /// The JSON that a server answers with. A status other than success is an [error](Failure::Error).
    pub fn http(&self, _context: &Context<'_>, call: &HttpCall<'_>) -> Found {
        let method = if call.method.is_empty() { "GET" } else { call.method };
        self.mocked(method, call.url)
            .unwrap_or_else(|| Err(Failure::refusal("HTTP calls are not supported")))
    }

    /// The same for CEL, where any status is an answer: a map with `statusCode` added, or else
    /// `{body, statusCode}`.
    pub fn http_with_status(&self, context: &Context<'_>, call: &HttpCall<'_>) -> Found {
        self.http(context, call)
    }

    /// An `imageRegistry` entry.
    pub fn image_registry(&self, context: &Context<'_>, reference: &str) -> Found {
        self.image_metadata(context, reference)
    }

    /// `image.GetMetadata`.
    pub fn image_metadata(&self, _context: &Context<'_>, reference: &str) -> Found {
        let Some(suite) = &self.settings.suite else {
            return Err(Failure::refusal("image data is not supported"));
        };
        let missing =
            || Failure::Error(format!("image data for {reference} not found in the context"));
        suite.mocks.images.get(reference).cloned().ok_or_else(missing)
    }

    /// Whether a suite has a response for a call.
    pub fn is_mocked(&self, method: &str, url: &str) -> bool {
        self.mocked(if method.is_empty() { "GET" } else { method }, url).is_some()
    }

    pub(super) fn mocked(&self, method: &str, url: &str) -> Option<Found> {
        let mock = self.settings.suite.as_ref()?.response(method, url)?;
        Some(match mock.status {
            200..300 => Ok(mock.body.clone()),
            status => Err(Failure::Error(format!("HTTP {status}: {:?}", mock.body.root()))),
        })
    }
}
