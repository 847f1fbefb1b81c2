//! Calls to providers of external data.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderValue, Method, header};
use portcullis_outbound::{Asked, ProviderCall};
use portcullis_provider::{Fetcher, Response, Server};
use portcullis_value::{Document, Value, quote};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::network::{Call, Network, Reach, Tls, Url};

const MAX_ANSWER_BYTES: usize = 8 << 20;
const MAX_TIMEOUT: Duration = Duration::from_secs(25);
const KEPT_FOR: Duration = Duration::from_secs(180);
/// Long enough for a request that ran out of time to be sent again.
const KEPT_BRIEFLY: Duration = Duration::from_secs(10);

pub(crate) struct ExternalData(pub(crate) Arc<Network>);

#[derive(Deserialize)]
struct Envelope {
    response: Answer,
}

/// Providers are mostly written in Go, which gives `null` for what is empty.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    #[serde(skip_deserializing)]
    status: u16,
    idempotent: Option<bool>,
    items: Option<Vec<Item>>,
    system_error: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Item {
    key: Option<String>,
    value: Option<Json>,
    error: Option<String>,
}

#[async_trait::async_trait]
impl Fetcher for ExternalData {
    fn name(&self) -> &'static str {
        ProviderCall::FETCHER
    }

    fn time_limit(&self) -> Duration {
        crate::TIME_LIMIT
    }

    fn server(&self, question: &str) -> Option<Server> {
        self.0.server(question)
    }

    fn mock(&self, question: &str, mocks: Value<'_>) -> Result<Option<Document>, String> {
        let ProviderCall { name, keys, .. } = Asked::parse(question)?.details()?;
        let item = |key: &String| match mocks.get("providers").get(&name).get(key) {
            mock if mock.is_null() => Err(format!(
                "a test uses no network; give {} under mocks.providers.{name}",
                quote(key)
            )),
            mock => Ok(json!({"key": key, "value": mock.get("value"), "error": mock.get("error")})),
        };
        let items = keys.iter().map(item).collect::<Result<Vec<_>, _>>()?;
        Ok(Some(json!({"status": 200, "idempotent": true, "items": items}).into()))
    }

    async fn fetch(&self, question: &str) -> Result<Response, String> {
        let asked = Asked::parse(question)?;
        let details: ProviderCall = asked.details()?;
        let url = Url::parse(&details.url)?;
        let reach = self.0.reach_of(&url, asked.is_named);
        let answer = match self.call(&details, url, reach).await {
            // A draft's call may fail where the stored policy's would not.
            Err(why) if details.is_for_mutator && reach == Reach::Any => {
                Answer { system_error: Some(why), ..Answer::default() }
            }
            answer => answer?,
        };
        let keep_for = match () {
            () if answer.has_failed() => Duration::ZERO,
            () if details.is_for_mutator => KEPT_BRIEFLY,
            () => KEPT_FOR,
        };
        Ok(Response { document: Some(json!(answer).into()), keep_for })
    }
}

impl Answer {
    fn has_failed(&self) -> bool {
        self.system_error.as_ref().is_some_and(|why| !why.trim().is_empty())
    }
}

impl ExternalData {
    async fn call(&self, details: &ProviderCall, url: Url, reach: Reach) -> Result<Answer, String> {
        // A draft may not borrow our certificate for a server of its choice.
        let identity = self.0.flags.external_data_cert_dir.clone().filter(|_| reach == Reach::Any);
        let request = json!({
            "apiVersion": "externaldata.gatekeeper.sh/v1beta1", "kind": "ProviderRequest",
            "request": {"keys": details.keys},
        });
        let mut call = Call {
            method: Method::POST,
            body: request.to_string().into(),
            tls: Tls { authorities: Some(details.ca_bundle.clone()), requires_1_3: true, identity },
            time_limit: Duration::from_secs(details.timeout_seconds).min(MAX_TIMEOUT),
            ..Call::get(url, reach, MAX_ANSWER_BYTES)
        };
        call.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let reply = self.0.send(call).await?;
        let read = serde_json::from_slice(&reply.body).map(|Envelope { response }| response);
        // Without a word of its own about the failure, an empty answer could pass for a clean one.
        if !reply.status.is_success() && !read.as_ref().is_ok_and(Answer::has_failed) {
            return Err(reply.refusal());
        }
        let answer = read.map_err(|_| format!("{} sent no ProviderResponse", reply.url.host))?;
        Ok(Answer { status: reply.status.as_u16(), ..answer })
    }
}
