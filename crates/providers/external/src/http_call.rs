//! A policy's own calls, to the hosts that the operator lists.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderName, HeaderValue, Method, header};
use portcullis_outbound::{Asked, HttpCall, HttpResponse};
use portcullis_provider::{Fetcher, Response, Server};
use portcullis_value::{Document, Value, quote};

use crate::network::{Call, Network, Reach, Url};

const MAX_ANSWER_BYTES: usize = 2 << 20;
/// With these a call could get past the listed host to another behind it, or be read as two.
const RESERVED: [HeaderName; 5] = [
    header::HOST,
    header::CONTENT_LENGTH,
    header::TRANSFER_ENCODING,
    header::CONNECTION,
    header::UPGRADE,
];

pub(crate) struct HttpCalls(pub(crate) Arc<Network>);

#[async_trait::async_trait]
impl Fetcher for HttpCalls {
    fn name(&self) -> &'static str {
        HttpCall::FETCHER
    }

    fn time_limit(&self) -> Duration {
        crate::TIME_LIMIT
    }

    fn server(&self, question: &str) -> Option<Server> {
        self.0.server(question)
    }

    fn mock(&self, question: &str, mocks: Value<'_>) -> Result<Option<Document>, String> {
        let HttpCall { url, .. } = Asked::parse(question)?.details()?;
        let mock = mocks.get("http").get(&url);
        if mock.is_null() {
            return Err("a test uses no network; give its answer under mocks.http".into());
        }
        let status = mock.get("status").as_int().map_or(Ok(200), u16::try_from);
        let status = status.ok().filter(|status| (100..500).contains(status) && *status != 429);
        let status =
            status.ok_or_else(|| format!("the mock answered {}", mock.get("status").to_json()))?;
        let body = mock.get("body");
        let body = body.as_str().map_or_else(|| body.to_json().to_string(), str::to_owned);
        Ok(Some(HttpResponse::document(status, &body)))
    }

    async fn fetch(&self, question: &str) -> Result<Response, String> {
        let HttpCall { method, url, headers, body, ca_bundle } =
            Asked::parse(question)?.details()?;
        let url = Url::parse(&url)?;
        if !self.0.lists(&url) {
            return Err(format!(
                "a policy may call only listed hosts; add --allow-host {}",
                url.host
            ));
        }
        let mut call =
            Call { may_leave_list: false, ..Call::get(url, Reach::Any, MAX_ANSWER_BYTES) };
        call.method = match method.as_str() {
            "" | "GET" => Method::GET,
            "POST" => Method::POST,
            _ => return Err(format!("the method {} is neither GET nor POST", quote(&method))),
        };
        for (name, value) in headers {
            let key = HeaderName::try_from(&name).ok().filter(|key| !RESERVED.contains(key));
            let pair = key.zip(HeaderValue::try_from(value).ok());
            let (key, value) =
                pair.ok_or_else(|| format!("the header {} cannot be sent", quote(&name)))?;
            call.headers.append(key, value);
        }
        call.body = body.unwrap_or_default().into();
        call.tls.authorities = ca_bundle.filter(|pem| !pem.is_empty());
        let reply = self.0.send(call).await?;
        if reply.is_outage() {
            return Err(reply.refusal());
        }
        let document =
            HttpResponse::document(reply.status.as_u16(), &String::from_utf8_lossy(&reply.body));
        Ok(Response { document: Some(document), keep_for: Duration::ZERO })
    }
}
