//! Reading many objects: lists and watches.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use futures_util::{AsyncBufReadExt, Stream, TryStreamExt};
use http::{Request, header};
use http_body_util::BodyExt;
use portcullis_admission::Listing;
use portcullis_schema::{Resource, as_stored};
use portcullis_value::{Document, Value};
use tokio::time::timeout_at;

use crate::api::{Api, ApiError, describe, escape, group_path, object_path};

const PAGE_SIZE: usize = 200;
/// An idle watch and a dead one look alike, until the API server fails to end it on time. So each is
/// short, and by chance a little shorter than others.
const WATCH_SECONDS: RangeInclusive<u64> = 8..=10;
const WATCH_GRACE: Duration = Duration::from_secs(3);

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

    /// The same without anything but their metadata.
    pub async fn select_metadata(
        &self,
        resource: &Resource,
        listing: &Listing,
    ) -> Result<Vec<Document>, ApiError> {
        let convert = |object: Value<'_>| Document::from(as_stored(resource, object));
        Ok(self.pages(resource, listing, Form::Metadata, convert).await?.0)
    }

    /// Every object of a kind, and the resource version from which to [`watch`](Self::watch) them.
    pub async fn list_at(&self, resource: &Resource) -> Result<(Vec<Document>, String), ApiError> {
        let convert = |object: Value<'_>| Document::from(as_stored(resource, object));
        self.impatient().pages(resource, &Listing::of(resource), Form::Whole, convert).await
    }

    /// Every event of a kind after a resource version, for a few seconds.
    pub async fn watch(
        &self,
        resource: &Resource,
        version: &str,
    ) -> Result<impl Stream<Item = Result<Document, ApiError>> + use<>, ApiError> {
        self.impatient().events(resource, version, Form::Whole).await
    }

    /// One page of a list. `token` is empty for the first.
    pub async fn page(
        &self,
        resource: &Resource,
        listing: &Listing,
        limit: usize,
        token: &str,
    ) -> Result<Document, ApiError> {
        self.page_as(resource, listing, Form::Whole, limit, token).await
    }

    async fn page_as(
        &self,
        resource: &Resource,
        listing: &Listing,
        form: Form,
        limit: usize,
        token: &str,
    ) -> Result<Document, ApiError> {
        let path = object_path(resource, listing.namespace.as_deref().unwrap_or(""), "");
        let (labels, token) = (escape(&listing.selector.to_string()).to_string(), escape(token));
        let path = format!("{path}?limit={limit}&labelSelector={labels}&continue={token}");
        self.get_as(&path, &form.media_type("List")).await
    }

    /// The objects, and the resource version that they are as of.
    pub(crate) async fn pages<T>(
        &self,
        resource: &Resource,
        listing: &Listing,
        form: Form,
        convert: impl Fn(Value<'_>) -> T,
    ) -> Result<(Vec<T>, String), ApiError> {
        let (mut objects, mut token) = (Vec::new(), String::new());
        loop {
            let page = self.page_as(resource, listing, form, PAGE_SIZE, &token).await?;
            objects.extend(page.root().get("items").items().map(&convert));
            let metadata = |key| page.root().at(&["metadata", key]).text().to_owned();
            token = metadata("continue");
            if token.is_empty() {
                return Ok((objects, metadata("resourceVersion")));
            }
        }
    }

    /// The events of a kind after a resource version, for a few seconds.
    pub(crate) async fn events(
        &self,
        resource: &Resource,
        version: &str,
        form: Form,
    ) -> Result<impl Stream<Item = Result<Document, ApiError>> + use<>, ApiError> {
        let (seconds, began) = (rand::random_range(WATCH_SECONDS), Instant::now());
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={}",
            object_path(resource, "", ""),
            escape(version)
        );
        let request = Request::get(path).header(header::ACCEPT, form.media_type(""));
        let (head, body) = self.send(began, request, None).await?.into_parts();
        if !head.status.is_success() {
            return Err(ApiError::of_answer(
                &head,
                &self.within(began, body.collect_bytes()).await?,
            ));
        }
        let (api, end) =
            (self.clone(), Instant::now() + Duration::from_secs(seconds) + WATCH_GRACE);
        let lines =
            body.into_data_stream().map_err(std::io::Error::other).into_async_read().lines();
        Ok(futures_util::stream::try_unfold((lines, api), move |(mut lines, api)| async move {
            // Events that are still coming in are no silence.
            let end = end.max(Instant::now() + WATCH_GRACE);
            let line =
                timeout_at(end.into(), lines.try_next()).await.map_err(|_| api.no_answer(began))?;
            let Some(line) = line.map_err(|error| ApiError::Unreachable(describe(&error)))? else {
                return Ok(None);
            };
            let event = Document::from_json(line.as_bytes())
                .map_err(|error| ApiError::Unusable(format!("cannot read an event: {error}")))?;
            Ok(Some((event, (lines, api))))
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
