//! Lists a kind and then follows it. It is our own loop because claims need to know exactly which
//! resource version it has reached, which kube's watcher keeps to itself.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use portcullis_admission::{Listing, Shelf};
use portcullis_schema::Resource;
use portcullis_value::{Document, Value};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::{Detail, Seen, Status};
use crate::api::{Api, ApiError};
use crate::reading::{Form, as_stored};

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LAST_RETRY: Duration = Duration::from_secs(8);
/// The API server turns watches away while its own cache of a new kind fills.
const PATIENCE: Duration = Duration::from_secs(2);
/// Deleting a CRD deletes its objects first. If a kind that still has some seems gone, that is more
/// likely an API server that is starting, until it has seemed so for this long.
const DOUBT: Duration = Duration::from_secs(10);

pub(super) struct Follower {
    pub(super) api: Api,
    pub(super) resource: Resource,
    pub(super) detail: Detail,
    pub(super) seen: watch::Sender<Seen>,
}

impl Follower {
    /// After any error it lists again, which is the one sure sign of having recovered.
    pub(super) async fn run(self, mut kinds_changed: watch::Receiver<()>) {
        let (mut delay, mut gone_since) = (FIRST_RETRY, None);
        loop {
            kinds_changed.mark_unchanged();
            let started = Instant::now();
            let Err(error) = self.follow().await;
            if started.elapsed() > LAST_RETRY {
                delay = FIRST_RETRY;
            }
            if self.seen.borrow().status == Status::Synced {
                gone_since = None;
            }
            // 410 only says that the watch has fallen too far behind.
            if !matches!(error, ApiError::Refused { code: 410, .. }) || delay > FIRST_RETRY {
                self.set_status(self.status_after(error, &mut gone_since).await, |_| {});
            }
            delay = match timeout(delay, kinds_changed.changed()).await {
                Ok(Ok(())) => FIRST_RETRY,
                Ok(Err(_)) => return,
                Err(_) => (delay * 2).min(LAST_RETRY),
            };
        }
    }

    async fn status_after(&self, error: ApiError, gone_since: &mut Option<Instant>) -> Status {
        if self.api.is_not_served(&self.resource, &error).await {
            let has_objects = self.seen.borrow().shelf.iter().next().is_some();
            if has_objects && gone_since.get_or_insert_with(Instant::now).elapsed() < DOUBT {
                return Status::Stale("its CRD seems to be gone".into());
            }
            return Status::NotServed;
        }
        *gone_since = None;
        let reason = error.clone().with_advice(&self.resource).to_string();
        match (&error, &self.seen.borrow().status) {
            (ApiError::Refused { code: 401 | 403, .. }, _) => Status::Failed(reason),
            (_, Status::Synced | Status::Stale(_)) => Status::Stale(reason),
            // That says nothing of any one kind.
            (ApiError::Unreachable(_), Status::Loading(_)) => Status::Loading(Some(reason)),
            _ => Status::Failed(reason),
        }
    }

    async fn follow(&self) -> Result<Infallible, ApiError> {
        let form =
            if matches!(self.detail, Detail::Metadata) { Form::Metadata } else { Form::Whole };
        let listing = Listing::of(&self.resource);
        let (objects, mut version) =
            self.api.pages(&self.resource, &listing, form, |object| self.convert(object)).await?;
        let shelf: Shelf = objects.into_iter().collect();
        self.set_status(Status::Synced, |seen| {
            seen.replace(shelf);
            seen.position = version.parse().ok();
        });
        let mut last_heard = Instant::now();
        loop {
            match self.api.events(&self.resource, &version, form).await {
                Err(ApiError::Refused { code: 429, .. }) if last_heard.elapsed() < PATIENCE => {}
                events => {
                    let mut events = pin!(events?);
                    while let Some(event) = events.try_next().await? {
                        version = self.apply(event.root())?;
                    }
                    last_heard = Instant::now();
                }
            }
            sleep(FIRST_RETRY / 2).await;
        }
    }

    /// Returns the resource version that the event leads to.
    fn apply(&self, event: Value<'_>) -> Result<String, ApiError> {
        let (what, object) = (event.get("type").text(), event.get("object"));
        if what == "ERROR" {
            let code = object.get("code").as_int().and_then(|code| code.try_into().ok());
            let message = object.get("message").text().to_owned();
            return Err(ApiError::Refused { code: code.unwrap_or(500), message });
        }
        let version = object.at(&["metadata", "resourceVersion"]).text();
        if version.is_empty() {
            return Err(ApiError::Unusable("an event has no resource version".into()));
        }
        let object = (what != "BOOKMARK").then(|| self.convert(object));
        self.seen.send_modify(|seen| {
            match object {
                Some(object) if what == "DELETED" => seen.delete(&object),
                Some(object) => seen.store(object),
                None => {}
            }
            seen.position = version.parse().ok();
        });
        Ok(version.to_owned())
    }

    fn convert(&self, object: Value<'_>) -> Arc<Document> {
        let mut json = as_stored(&self.resource, object);
        match &self.detail {
            Detail::Whole => {}
            Detail::Trimmed(_, controller) => {
                controller.trim(&self.resource.gvk.group_kind(), &mut json);
            }
            // `kubectl apply` keeps a copy of the whole object there.
            Detail::Metadata => json["metadata"]["annotations"] = serde_json::Value::Null,
        }
        Document::from(json).into()
    }

    fn set_status(&self, status: Status, edit: impl FnOnce(&mut Seen)) {
        let kind = &self.resource.gvk.kind;
        let is_new = self.seen.borrow().status != status;
        match &status {
            _ if !is_new => {}
            Status::Synced => tracing::info!(kind, "watching"),
            Status::NotServed => tracing::info!(kind, "not served; waiting for its CRD"),
            Status::Loading(None) => {}
            Status::Loading(Some(reason)) | Status::Failed(reason) | Status::Stale(reason) => {
                tracing::warn!(kind, reason, "cannot watch");
            }
        }
        if is_new || status == Status::Synced {
            self.seen.send_modify(|seen| {
                if status == Status::NotServed {
                    seen.replace(Shelf::default());
                    seen.position = None;
                }
                edit(seen);
                seen.status = status;
            });
        }
    }
}
