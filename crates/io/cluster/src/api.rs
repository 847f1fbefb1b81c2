//! Calls to the API server, in the project's own documents and each with a time limit.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use http::{HeaderValue, Method, Request, header};
use kube::config::{KubeConfigOptions, Kubeconfig};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use portcullis_schema::{Gvk, Resource};
use portcullis_value::{Document, one_line};
use serde_json::Value as Json;

use crate::backoff::retry_after;
use crate::names::READER_LABEL;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const APPLY_PATCH: &str = "application/apply-patch+yaml";

/// A kubeconfig that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the kubeconfig: {0}")]
pub struct ConnectError(String);

/// A call that failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    /// The API server said no.
    #[error("{message}")]
    Refused {
        /// The HTTP status.
        code: u16,
        message: String,
    },
    /// The API server is busy, and has turned the call away.
    #[error("{message}")]
    Throttled {
        /// How long it asks us to wait.
        retry_after: Option<Duration>,
        message: String,
    },
    /// There was no answer. A write may have happened all the same.
    #[error("the API server did not answer: {0}")]
    Unreachable(String),
    /// The answer was not what we can use.
    #[error("{0}")]
    Unusable(String),
}

impl ApiError {
    /// 404.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused { code: 404, .. })
    }

    /// 409: the name is taken, or the object has changed since it was read.
    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::Refused { code: 409, .. })
    }

    /// If we may not read a kind, it says how to change that.
    pub(crate) fn with_advice(self, resource: &Resource) -> Self {
        let Self::Refused { code: 403, .. } = self else { return self };
        Self::Refused { code: 403, message: may_not_read(resource) }
    }

    /// Whether the same call may succeed later.
    pub fn is_outage(&self) -> bool {
        matches!(
            self,
            Self::Unreachable(_) | Self::Throttled { .. } | Self::Refused { code: 500.., .. }
        )
    }

    /// What an answer that is no success says.
    pub(crate) fn of_answer(head: &http::response::Parts, body: &[u8]) -> Self {
        let status = Document::from_json(body).unwrap_or_default();
        let message = status.root().get("message").as_str().map(|text| one_line(text).into_owned());
        let message = message.unwrap_or(head.status.to_string());
        match head.status.as_u16() {
            429 => Self::Throttled { retry_after: retry_after(&head.headers), message },
            code => Self::Refused { code, message },
        }
    }
}

/// Says that we lack the right to read a kind, and how to change that.
pub fn may_not_read(resource: &Resource) -> String {
    format!(
        "Portcullis may not read {}; grant it get, list and watch in a ClusterRole with the label \
         {READER_LABEL}=true",
        resource.qualified_plural()
    )
}

/// A pool of connections. Each of those that a dead route has left in it would cost a call its whole
/// time limit, so one silence ends them all.
struct Pool {
    config: kube::Config,
    client: Mutex<(kube::Client, Instant)>,
}

impl Pool {
    fn new(config: kube::Config) -> Result<Arc<Self>, ConnectError> {
        let client = config.clone().try_into().map_err(|error| ConnectError(describe(&error)))?;
        Ok(Arc::new(Self { config, client: Mutex::new((client, Instant::now())) }))
    }

    /// Unless that has been done since the silent call began.
    fn renew(&self, began: Instant) {
        let mut client = self.client.lock();
        if client.1 <= began
            && let Ok(new) = self.config.clone().try_into()
        {
            *client = (new, Instant::now());
        }
    }
}

/// A connection to an API server.
#[derive(Clone)]
pub struct Api {
    pool: Arc<Pool>,
    /// It repeats no call: a watch keeps its own pace.
    impatient_pool: Arc<Pool>,
    /// Someone else's token, on a connection that has no credentials of ours.
    bearer: Option<HeaderValue>,
    pub(crate) timeout: Duration,
}

/// A connection that can only be used in someone else's name.
pub struct Anonymous(Api);

impl Anonymous {
    /// Calls with the rights of a token's bearer, if it can stand in a header.
    pub fn with_token(&self, token: &str) -> Option<Api> {
        let mut bearer = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
        bearer.set_sensitive(true);
        Some(Api { bearer: Some(bearer), ..self.0.clone() })
    }
}

pub(crate) fn escape(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, ESCAPED)
}

pub(crate) fn group_path(gvk: &Gvk) -> String {
    match gvk.group.as_str() {
        "" => format!("/api/{}", escape(&gvk.version)),
        group => format!("/apis/{}/{}", escape(group), escape(&gvk.version)),
    }
}

/// The path of an object. An empty namespace or name is left out.
pub fn object_path(resource: &Resource, namespace: &str, name: &str) -> String {
    let mut path = group_path(&resource.gvk);
    if !namespace.is_empty() {
        path += &format!("/namespaces/{}", escape(namespace));
    }
    path += &format!("/{}", escape(&resource.plural));
    if !name.is_empty() {
        path += &format!("/{}", escape(name));
    }
    path
}

fn apply_path(path: &str, manager: &str) -> String {
    format!("{path}?fieldManager={}&force=true", escape(manager))
}

/// An error with its causes, which is where the useful part of a connection error is.
pub(crate) fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text += &format!(": {cause}");
        }
    }
    text
}

impl Api {
    /// Uses `kubeconfig`, or else `KUBECONFIG`, `~/.kube/config` or the pod's own account.
    pub async fn connect(
        kubeconfig: Option<&Path>,
        context: Option<&str>,
        timeout: Duration,
    ) -> Result<Self, ConnectError> {
        fn failed(error: impl std::error::Error + 'static) -> ConnectError {
            ConnectError(describe(&error))
        }
        let options = KubeConfigOptions { context: context.map(Into::into), ..Default::default() };
        let is_named =
            context.is_some() || std::env::var_os("KUBECONFIG").is_some_and(|v| !v.is_empty());
        let is_in_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        let has_default =
            std::env::home_dir().is_some_and(|home| home.join(".kube/config").exists());
        let config = match kubeconfig {
            Some(path) => {
                let file = Kubeconfig::read_from(path).map_err(failed)?;
                kube::Config::from_custom_kubeconfig(file, &options).await.map_err(failed)?
            }
            // A kubeconfig that is named but broken must not fall back to the pod's cluster.
            None if is_named => kube::Config::from_kubeconfig(&options).await.map_err(failed)?,
            None if !is_in_pod && !has_default => {
                let problem =
                    "there is none in ~/.kube/config; give --kubeconfig, or set KUBECONFIG";
                return Err(ConnectError(problem.into()));
            }
            None => kube::Config::infer().await.map_err(failed)?,
        };
        let mut impatient = config.clone();
        impatient.default_retry = false;
        Ok(Self {
            pool: Pool::new(config)?,
            impatient_pool: Pool::new(impatient)?,
            bearer: None,
            timeout,
        })
    }

    /// The same connection, without a second try at a call that is turned away.
    pub(crate) fn impatient(&self) -> Self {
        Self { pool: self.impatient_pool.clone(), ..self.clone() }
    }

    /// A new connection to the same server, with none of our credentials.
    pub fn without_credentials(&self) -> Result<Anonymous, ConnectError> {
        let mut config = self.pool.config.clone();
        config.auth_info = Default::default();
        config.headers.clear();
        let (pool, timeout) = (Pool::new(config)?, self.timeout);
        Ok(Anonymous(Self { impatient_pool: pool.clone(), pool, bearer: None, timeout }))
    }

    /// The address of the API server.
    pub fn server(&self) -> String {
        self.pool.config.cluster_url.to_string().trim_end_matches('/').to_owned()
    }

    /// The authorities that vouch for it, in DER form.
    pub fn server_authorities(&self) -> &[Vec<u8>] {
        self.pool.config.root_cert.as_deref().unwrap_or_default()
    }

    /// An object, or `None` if there is none.
    pub async fn get(&self, path: &str) -> Result<Option<Document>, ApiError> {
        Ok(self.get_dated(path).await?.0)
    }

    /// An object, and the time on the API server's clock.
    pub(crate) async fn get_dated(
        &self,
        path: &str,
    ) -> Result<(Option<Document>, SystemTime), ApiError> {
        let (result, date) = self.exchange(Request::get(path), None).await?;
        match result {
            Err(error) if error.is_not_found() => Ok((None, date)),
            result => Ok((Some(result?), date)),
        }
    }

    /// A document in one of these media types.
    pub async fn get_as(&self, path: &str, accepted: &str) -> Result<Document, ApiError> {
        self.exchange(Request::get(path).header(header::ACCEPT, accepted), None).await?.0
    }

    /// Creates an object in a collection.
    pub async fn create(&self, collection: &str, object: &Json) -> Result<Document, ApiError> {
        self.write(
            Method::POST,
            &format!("{collection}?fieldManager=portcullis"),
            "application/json",
            object,
        )
        .await
    }

    /// The same as a dry run.
    pub async fn try_create(&self, collection: &str, object: &Json) -> Result<Document, ApiError> {
        let path = format!("{collection}?dryRun=All");
        self.write(Method::POST, &path, "application/json", object).await
    }

    /// Replaces an object, if its `resourceVersion` is still the stored one.
    pub async fn replace(&self, path: &str, object: &Json) -> Result<Document, ApiError> {
        self.write(
            Method::PUT,
            &format!("{path}?fieldManager=portcullis"),
            "application/json",
            object,
        )
        .await
    }

    /// The same as a dry run.
    pub async fn try_replace(&self, path: &str, object: &Json) -> Result<Document, ApiError> {
        self.write(Method::PUT, &format!("{path}?dryRun=All"), "application/json", object).await
    }

    /// Server-side apply: `manager` comes to own exactly the fields of `object`.
    pub async fn apply(
        &self,
        path: &str,
        manager: &str,
        object: &Json,
    ) -> Result<Document, ApiError> {
        self.write(Method::PATCH, &apply_path(path, manager), APPLY_PATCH, object).await
    }

    /// The same as a dry run: it goes through admission, and stores nothing.
    pub async fn try_apply(
        &self,
        path: &str,
        manager: &str,
        object: &Json,
    ) -> Result<Document, ApiError> {
        let path = apply_path(path, manager) + "&dryRun=All";
        self.write(Method::PATCH, &path, APPLY_PATCH, object).await
    }

    /// Deletes an object, and says whether there was one.
    pub async fn delete(&self, path: &str) -> Result<bool, ApiError> {
        match self.exchange(Request::delete(path), None).await?.0 {
            Err(error) if error.is_not_found() => Ok(false),
            result => result.map(|_| true),
        }
    }

    /// Deletes an object, if it is still at this resource version.
    pub async fn delete_version(&self, path: &str, version: &str) -> Result<Document, ApiError> {
        let options = serde_json::json!({"preconditions": {"resourceVersion": version}});
        match self.write(Method::DELETE, path, "application/json", &options).await {
            Err(error) if error.is_not_found() => Ok(Document::default()),
            result => result,
        }
    }

    async fn write(
        &self,
        method: Method,
        path: &str,
        media_type: &str,
        body: &Json,
    ) -> Result<Document, ApiError> {
        let request = Request::builder().method(method).uri(path);
        self.exchange(request.header(header::CONTENT_TYPE, media_type), Some(body)).await?.0
    }

    /// Gives up on the connections of a call that `began` and got no answer.
    pub(crate) fn no_answer(&self, began: Instant) -> ApiError {
        self.pool.renew(began);
        ApiError::Unreachable(format!("waited {} s", began.elapsed().as_secs()))
    }

    /// Waits for a part of the call that `began`, until its time is up.
    pub(crate) async fn within<T>(
        &self,
        began: Instant,
        part: impl Future<Output = Result<T, kube::Error>>,
    ) -> Result<T, ApiError> {
        let outcome = tokio::time::timeout_at((began + self.timeout).into(), part).await;
        outcome
            .map_err(|_| self.no_answer(began))?
            .map_err(|error| ApiError::Unreachable(describe(&error)))
    }

    /// Returns once the answer has begun.
    pub(crate) async fn send(
        &self,
        began: Instant,
        request: http::request::Builder,
        body: Option<&Json>,
    ) -> Result<http::Response<kube::client::Body>, ApiError> {
        let bytes = body.map(|json| json.to_string().into_bytes()).unwrap_or_default();
        let mut request =
            request.body(bytes.into()).map_err(|error| ApiError::Unusable(error.to_string()))?;
        request
            .headers_mut()
            .extend(self.bearer.clone().map(|token| (header::AUTHORIZATION, token)));
        let client = self.pool.client.lock().0.clone();
        self.within(began, client.send(request)).await
    }

    /// The outer error is for no answer at all.
    async fn exchange(
        &self,
        request: http::request::Builder,
        body: Option<&Json>,
    ) -> Result<(Result<Document, ApiError>, SystemTime), ApiError> {
        let began = Instant::now();
        let (head, body) = self.send(began, request, body).await?.into_parts();
        let bytes = self.within(began, body.collect_bytes()).await?;
        let date = head
            .headers
            .get(header::DATE)
            .and_then(|date| httpdate::parse_http_date(date.to_str().ok()?).ok());
        let result = if head.status.is_success() {
            Document::from_json(&bytes).map_err(|error| {
                ApiError::Unusable(format!("cannot read the API server's answer: {error}"))
            })
        } else {
            Err(ApiError::of_answer(&head, &bytes))
        };
        Ok((result, date.unwrap_or_else(SystemTime::now)))
    }
}
