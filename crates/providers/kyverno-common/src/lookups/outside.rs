//! Look-ups that leave the cluster: HTTP calls, and what a registry says of an image.

use std::sync::Arc;

use portcullis_admission::Context;
use portcullis_images::{DOCKER_HUB, Images, Platforms, Reference};
use portcullis_outbound::HttpResponse;
use portcullis_value::{Document, Value, cut};
use serde_json::{Value as Json, json};

use super::{Failure, Found, Lookups};

/// Of a body that an error quotes.
const MAX_QUOTED_BYTES: usize = 200;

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

pub(super) fn or_get(method: &str) -> &str {
    if method.is_empty() { "GET" } else { method }
}

fn parsed(context: &Context<'_>, response: &HttpResponse) -> Result<Option<Document>, Failure> {
    /// The most that a byte of JSON takes once it is read.
    const GROWTH: usize = 8;
    context.budget.charge(response.body().len() / GROWTH)?;
    context.budget.allocate(response.body().len() * GROWTH)?;
    Ok(Document::from_json(response.body().as_bytes()).ok())
}

fn unsuccessful(status: impl std::fmt::Display, body: &str) -> Failure {
    Failure::Error(format!("HTTP {status}: {}", cut(body, MAX_QUOTED_BYTES)))
}

impl Lookups {
    /// The JSON that a server answers with. A status other than success is an [error](Failure::Error).
    pub fn http(&self, context: &Context<'_>, call: &HttpCall<'_>) -> Found {
        self.confine("")?;
        if let Some(mocked) = self.mocked(call.method, call.url) {
            return mocked;
        }
        let response = self.send(context, call)?;
        if !(200..300).contains(&response.status()) {
            return Err(unsuccessful(response.status(), response.body()));
        }
        let body = parsed(context, &response)?;
        body.map(Arc::new).ok_or_else(|| Failure::refusal("the server's answer is not JSON"))
    }

    /// The same for CEL, where any status is an answer: a map with `statusCode` added, or else
    /// `{body, statusCode}`. A suite's mock always has the second form.
    pub fn http_with_status(&self, context: &Context<'_>, call: &HttpCall<'_>) -> Found {
        self.confine("")?;
        let suite = self.settings.suite.as_ref();
        let (status, body) = match suite.and_then(|it| it.response(or_get(call.method), call.url)) {
            Some(mock) => (mock.status.into(), mock.body.clone()),
            None => {
                let response = self.send(context, call)?;
                (response.status(), parsed(context, &response)?.unwrap_or_default().into())
            }
        };
        context.budget.allocate(body.root().json_size())?;
        let body = body.root();
        let mut answer =
            if body.is_map() && suite.is_none() { body.to_json() } else { json!({"body": body}) };
        answer["statusCode"] = status.into();
        Ok(Arc::new(answer.into()))
    }

    fn send(&self, context: &Context<'_>, call: &HttpCall<'_>) -> Result<HttpResponse, Failure> {
        let method = or_get(call.method);
        if self.settings.suite.is_some() {
            let url = call.url;
            return Err(Failure::refusal(format_args!(
                "apiCallResponses has no {method} of {url}"
            )));
        }
        context.budget.afford(call.body.json_size())?;
        let call = portcullis_outbound::HttpCall {
            method: method.into(),
            url: call.url.into(),
            headers: call.headers.to_vec(),
            body: (method == "POST").then(|| call.body.to_json().to_string()),
            ca_bundle: Some(call.ca_bundle.to_owned()).filter(|bundle| !bundle.is_empty()),
        };
        Ok(call.ask(context)?)
    }

    /// An `imageRegistry` entry.
    pub fn image_registry(&self, context: &Context<'_>, reference: &str) -> Found {
        let mut data = self.image(context, reference)?;
        if let Some(fields) = data.as_object_mut() {
            let mut take = |key: &str| fields.remove(key).unwrap_or_default();
            let [index, config, _, _] = ["imageIndex", "config", "tag", "digest"].map(&mut take);
            fields.extend([("manifestList".into(), index), ("configData".into(), config)]);
        }
        if let Ok(Reference { tag: Some(tag), digest: Some(digest), .. }) =
            Reference::parse(reference)
        {
            data["identifier"] = format!("{tag}@{digest}").into();
        }
        Ok(Arc::new(data.into()))
    }

    /// `image.GetMetadata`.
    pub fn image_metadata(&self, context: &Context<'_>, reference: &str) -> Found {
        Ok(Arc::new(self.image(context, reference)?.into()))
    }

    /// Of an image for several platforms, the manifest and the configuration are those for linux/amd64.
    fn image(&self, context: &Context<'_>, written: &str) -> Result<Json, Failure> {
        if let Some(suite) = &self.settings.suite {
            let mocked = suite.mocks.images.get(written).filter(|data| data.root().is_map());
            let missing =
                || Failure::Error(format!("image data for {written} not found in the context"));
            return mocked.map(|data| data.root().to_json()).ok_or_else(missing);
        }
        let error = |problem: &dyn std::fmt::Display| {
            Failure::Error(format!("failed to fetch image descriptor: {written}, error: {problem}"))
        };
        let image = Reference::parse(written).map_err(|problem| error(&problem))?;
        let contents = Images(context).contents(image, Platforms::Default)?;
        let contents = contents.ok_or_else(|| error(&"there is no such image"))?;
        let contents = contents.root();
        context.budget.allocate(contents.json_size())?;
        let platform = contents.get("platforms").item(0);
        let platform = platform.ok_or_else(|| error(&"it has nothing for linux/amd64"))?;
        let registry =
            if image.registry() == DOCKER_HUB { "index.docker.io" } else { image.registry() };
        let (repository, digest) = (image.repository(), contents.get("digest").text());
        let mut data = json!({
            "image": written, "resolvedImage": format!("{registry}/{repository}@{digest}"),
            "registry": registry, "repository": repository, "identifier": image.identifier(),
            "digest": digest, "manifest": platform.get("manifest"), "config": platform.get("config"),
        });
        if image.digest.is_none() {
            data["tag"] = image.identifier().into();
        }
        if let Some(index) = contents.get("index").present() {
            data["imageIndex"] = index.to_json();
        }
        Ok(data)
    }

    /// Whether a suite has a response for a call.
    pub fn is_mocked(&self, method: &str, url: &str) -> bool {
        self.mocked(method, url).is_some()
    }

    pub(super) fn mocked(&self, method: &str, url: &str) -> Option<Found> {
        let mock = self.settings.suite.as_ref()?.response(or_get(method), url)?;
        Some(match mock.status {
            200..300 => Ok(mock.body.clone()),
            status => Err(unsuccessful(status, &mock.body.root().to_json().to_string())),
        })
    }
}
