//! Lists a kind and then follows it. It is our own loop because claims need to know exactly which
//! resource version it has reached, which kube's watcher keeps to itself.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use portcullis_admission::{Listing, ObjectsOfKind};
use portcullis_schema::{Resource, as_stored};
use portcullis_value::{Document, Value};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::{Detail, Seen, Status};
use crate::api::{Api, ApiError};
use crate::backoff::Backoff;
use crate::names::APP;
use crate::reading::Form;

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LAST_RETRY: Duration = Duration::from_secs(8);
/// The API server turns watches away while its own cache of a new kind fills. That is no trouble yet.
const PATIENCE: Duration = Duration::from_secs(5);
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
    /// After an error it lists again, which is the one sure sign of having recovered.
    pub(super) async fn run(self, mut kinds_changed: watch::Receiver<()>) {
        let (mut backoff, mut gone_since) = (Backoff::new(FIRST_RETRY, LAST_RETRY), None);
        let mut is_repeated = false;
        loop {
            kinds_changed.mark_unchanged();
            let started = Instant::now();
            let Err(error) = self.follow().await;
            if started.elapsed() > LAST_RETRY {
                backoff.reset();
                is_repeated = false;
            }
            if self.seen.borrow().status == Status::Synced {
                gone_since = None;
            }
            // 410 only says that the watch has fallen too far behind.
            if std::mem::replace(&mut is_repeated, true)
                || !matches!(error, ApiError::Refused { code: 410, .. })
            {
                self.set_status(self.status_after(error, &mut gone_since).await, |_| {});
            }
            match timeout(backoff.pause(None), kinds_changed.changed()).await {
                Ok(Ok(())) => backoff.reset(),
                Ok(Err(_)) => return,
                Err(_) => {}
            }
        }
    }

    /// Repeats a call for as long as the API server is too busy for it, at the pace that it asks for.
    async fn patiently<T, F>(&self, call: impl Fn() -> F) -> Result<T, ApiError>
    where
        F: Future<Output = Result<T, ApiError>>,
    {
        let (mut backoff, started) = (Backoff::new(FIRST_RETRY, LAST_RETRY), Instant::now());
        loop {
            let (asked, reason) = match call().await {
                Err(ApiError::Throttled { retry_after, message }) => (retry_after, message),
                outcome => return outcome,
            };
            let pause = backoff.pause(asked);
            if started.elapsed() + pause > PATIENCE {
                let status = match self.seen.borrow().status {
                    Status::Synced | Status::Stale(_) => Status::Stale(reason),
                    _ => Status::Loading(Some(reason)),
                };
                self.set_status(status, |_| {});
            }
            sleep(pause).await;
        }
    }

    async fn status_after(&self, error: ApiError, gone_since: &mut Option<Instant>) -> Status {
        if self.api.is_not_served(&self.resource, &error).await {
            let has_objects = self.seen.borrow().objects.iter().next().is_some();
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
        let list = || self.api.pages(&self.resource, &listing, form, |object| self.convert(object));
        let (objects, mut version) = self.patiently(list).await?;
        let objects: ObjectsOfKind = objects.into_iter().collect();
        // The right to list is no right to watch, and a status must not flap between the two.
        let was_refused = matches!(self.seen.borrow().status, Status::Failed(_));
        let mut listed = Some((objects, version.parse().ok()));
        let mut publish = || {
            let is_needed = listed.is_some() || self.seen.borrow().status != Status::Synced;
            let edit = |seen: &mut Seen| {
                if let Some((objects, position)) = listed.take() {
                    seen.replace(objects);
                    seen.position = position;
                }
            };
            if is_needed {
                self.set_status(Status::Synced, edit);
            }
        };
        if !was_refused {
            publish();
        }
        let mut backoff = Backoff::new(FIRST_RETRY / 2, LAST_RETRY);
        loop {
            let events = self.patiently(|| self.api.events(&self.resource, &version, form)).await?;
            publish();
            let (mut events, opened, mut asked) = (pin!(events), Instant::now(), None);
            while let Some(event) = events.try_next().await? {
                match self.apply(event.root()) {
                    Err(ApiError::Throttled { retry_after, .. }) => asked = retry_after,
                    applied => version = applied?,
                }
            }
            // Only a watch that ends at once has been turned away.
            if opened.elapsed() > PATIENCE {
                backoff.reset();
            }
            sleep(backoff.pause(asked)).await;
        }
    }

    /// Returns the resource version that the event leads to.
    fn apply(&self, event: Value<'_>) -> Result<String, ApiError> {
        let (what, object) = (event.get("type").text(), event.get("object"));
        if what == "ERROR" {
            let code = object.get("code").as_int().and_then(|code| code.try_into().ok());
            let message = object.get("message").text().to_owned();
            let seconds = object.at(&["details", "retryAfterSeconds"]).as_int();
            let retry_after = seconds
                .and_then(|seconds| u8::try_from(seconds).ok())
                .map(|seconds| Duration::from_secs(seconds.into()));
            return Err(match code.unwrap_or(500) {
                429 => ApiError::Throttled { retry_after, message },
                code => ApiError::Refused { code, message },
            });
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
            Detail::Trigger => {
                let writes = object.at(&["metadata", "managedFields"]).items().filter(|entry| {
                    entry.get("subresource").is_null() && entry.get("manager").text() != APP
                });
                let times =
                    writes.map(|entry| serde_json::json!({"time": entry.get("time").text()}));
                json["metadata"]["managedFields"] = times.collect();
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
                    seen.replace(ObjectsOfKind::default());
                    seen.position = None;
                }
                edit(seen);
                seen.status = status;
            });
        }
    }
}
