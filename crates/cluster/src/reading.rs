//! Reading many objects: lists and watches.

use std::time::Duration;

use futures_util::{AsyncBufReadExt, Stream, StreamExt, TryStreamExt};
use http::{Request, header};
use portcullis_admission::Listing;
use portcullis_schema::Resource;
use portcullis_value::{Document, Value, one_line};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep_until, timeout};

use crate::api::{Api, ApiError, describe, escape, group_path, object_path};

const PAGE_SIZE: usize = 200;
/// A watch that has died without a sign is replaced after this long.
const WATCH_TIME: Duration = Duration::from_secs(60);

/// What the API server sends of each object.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    Whole,
    Metadata,
}

impl Form {
    /// `suffix` is `List` for a list.
    fn media_type(self, suffix: &str) -> String {
        match self {
            Self::Whole => "application/json".into(),
            Self::Metadata => {
                format!("application/json;as=PartialObjectMetadata{suffix};g=meta.k8s.io;v=v1")
            }
        }
    }
}

/// An object as rules see it, however it was read: with its kind, which the items of a list may
/// lack, and without `managedFields`.
pub fn as_stored(resource: &Resource, object: Value<'_>) -> Json {
    let mut json = if object.is_map() { object.to_json() } else { serde_json::json!({}) };
    json["apiVersion"] = resource.gvk.api_version().into();
    json["kind"] = resource.gvk.kind.as_str().into();
    match json["metadata"].as_object_mut() {
        Some(metadata) => drop(metadata.remove("managedFields")),
        None => json["metadata"] = serde_json::json!({}),
    }
    json
}

impl Api {
    /// Every object of a kind, as of one moment after this call began.
    pub async fn list(&self, resource: &Resource) -> Result<Vec<Document>, ApiError> {
        self.select(resource, &Listing::of(resource)).await
    }

    /// Some objects of a kind.
    pub async fn select(
        &self,
        resource: &Resource,
        listing: &Listing,
    ) -> Result<Vec<Document>, ApiError> {
        let convert = |object: Value<'_>| Document::from(as_stored(resource, object));
        Ok(self.pages(resource, listing, Form::Whole, convert).await?.0)
    }

    /// The objects, and the resource version that they are as of.
    pub(crate) async fn pages<T>(
        &self,
        resource: &Resource,
        listing: &Listing,
        form: Form,
        convert: impl Fn(Value<'_>) -> T,
    ) -> Result<(Vec<T>, String), ApiError> {
        let labels = listing.without_label.map(|label| format!("!{label}")).unwrap_or_default();
        let (mut objects, mut token) = (Vec::new(), String::new());
        loop {
            let path = object_path(resource, listing.namespace.as_deref().unwrap_or(""), "");
            let path = format!(
                "{path}?limit={PAGE_SIZE}&labelSelector={}&continue={}",
                escape(&labels),
                escape(&token)
            );
            let page = self.get_as(&path, &form.media_type("List")).await?;
            objects.extend(page.root().get("items").items().map(&convert));
            let metadata = |key| page.root().at(&["metadata", key]).text().to_owned();
            token = metadata("continue");
            if token.is_empty() {
                return Ok((objects, metadata("resourceVersion")));
            }
        }
    }

    /// The events of a kind after a resource version, for about a minute.
    pub(crate) async fn events(
        &self,
        resource: &Resource,
        version: &str,
        form: Form,
    ) -> Result<impl Stream<Item = Result<Document, ApiError>> + use<>, ApiError> {
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
            object_path(resource, "", ""),
            WATCH_TIME.as_secs(),
            escape(version)
        );
        let request = Request::get(path).header(header::ACCEPT, form.media_type(""));
        let request = request.body(Vec::new()).map_err(|e| ApiError::Unusable(e.to_string()))?;
        let end = Instant::now() + WATCH_TIME + self.timeout;
        let opened = timeout(self.timeout, self.watcher.request_stream(request)).await;
        let body = opened.map_err(|_| self.no_answer())?.map_err(|error| match error {
            kube::Error::Api(status) => {
                ApiError::Refused { code: status.code, message: one_line(&status.message).into() }
            }
            error => ApiError::Unreachable(describe(&error)),
        })?;
        let lines = body.lines().map_err(|error| ApiError::Unreachable(describe(&error)));
        Ok(lines.take_until(sleep_until(end)).map(|line| {
            Document::from_json(line?.as_bytes())
                .map_err(|error| ApiError::Unusable(format!("cannot read an event: {error}")))
        }))
    }

    /// Whether an error in reading a kind means that it is not served. Rights are checked before
    /// existence, so a refusal may mean that too.
    pub(crate) async fn is_not_served(&self, resource: &Resource, error: &ApiError) -> bool {
        if !matches!(error, ApiError::Refused { code: 403, .. }) {
            return error.is_not_found();
        }
        self.get(&group_path(&resource.gvk)).await.is_ok_and(|group| {
            let group = group.unwrap_or_default();
            let mut served = group.root().get("resources").items();
            !served.any(|entry| entry.get("name").text() == resource.plural)
        })
    }
}
