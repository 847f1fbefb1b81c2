//! Reads tokens and bodies. What is not understood is refused by name.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use portcullis_admission::User;
use portcullis_schema::names::is_dns_label;
use portcullis_value::{Value, quote};
use tokio::sync::Semaphore;

use crate::service::Patch;
use crate::{
    Code, Error, EvaluateRequest, MAX_BODY_BYTES, Proposal, RepeatedKeys, Result, Submitted, Verb,
};

pub(super) const MERGE_PATCH: &str = "application/merge-patch+json";
pub(super) const JSON_PATCH: &str = "application/json-patch+json";
const SMALL_BODY_BYTES: usize = 16 * 1024;
const BODY_TIME_LIMIT: Duration = Duration::from_secs(15);

/// The token in `Authorization`.
pub(super) fn bearer_token(headers: &HeaderMap) -> Result<&str> {
    let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let parts = value.and_then(|value| value.split_once(' '));
    let token = parts.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    token.map(|(_, token)| token.trim()).ok_or_else(|| {
        Code::Unauthorized.because("send a token in the header `Authorization: Bearer TOKEN`")
    })
}

/// A body, within the limits of size and time.
pub async fn read_body(body: Incoming, max_bytes: usize) -> Result<Bytes> {
    let reading = tokio::time::timeout(BODY_TIME_LIMIT, Limited::new(body, max_bytes).collect());
    match reading.await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            Err(Code::TooLarge.because(format!("a body may have {} KiB", max_bytes >> 10)))
        }
        Ok(Err(error)) => Err(Code::BadRequest.because(format!("cannot read the body: {error}"))),
        Err(_) => Err(Code::RequestTimeout.because("the body took too long")),
    }
}

pub(super) async fn object(
    headers: &HeaderMap,
    body: Incoming,
    keys: RepeatedKeys,
) -> Result<Submitted> {
    let known = ["application/json", "application/yaml", "application/x-yaml", "text/yaml"];
    if !known.contains(&&*media_type(headers)) {
        let problem = "Content-Type must be application/json or application/yaml";
        return Err(Code::UnsupportedMediaType.because(problem));
    }
    parse(headers, body, move |bytes| Submitted::parse_one(bytes, keys)).await
}

pub(super) async fn patch(headers: &HeaderMap, body: Incoming) -> Result<Patch> {
    match &*media_type(headers) {
        MERGE_PATCH => parse(headers, body, Patch::merge).await,
        JSON_PATCH => parse(headers, body, Patch::operations).await,
        other => Err(Code::UnsupportedMediaType.because(format!(
            "Content-Type must be {MERGE_PATCH} or {JSON_PATCH}, not {}",
            quote(other)
        ))),
    }
}

fn text_of(headers: &HeaderMap, name: header::HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("")
}

fn media_type(headers: &HeaderMap) -> String {
    text_of(headers, header::CONTENT_TYPE).split(';').next().unwrap_or("").trim().to_lowercase()
}

async fn parse<T: Send + 'static>(
    headers: &HeaderMap,
    body: Incoming,
    read: impl FnOnce(&[u8]) -> Result<T> + Send + 'static,
) -> Result<T> {
    if !matches!(text_of(headers, header::CONTENT_ENCODING), "" | "identity") {
        return Err(Code::UnsupportedMediaType.because("a compressed body is not supported"));
    }
    let bytes = read_body(body, MAX_BODY_BYTES).await?;
    // Large bodies are parsed one at a time, which leaves the other cores to admission.
    static LARGE: Semaphore = Semaphore::const_new(1);
    let turn = if bytes.len() > SMALL_BODY_BYTES { LARGE.acquire().await.ok() } else { None };
    tokio::task::spawn_blocking(move || (read(&bytes), turn).0).await?
}

/// An object in a body, or its text.
fn part(body: &Submitted, key: &str, value: Value<'_>) -> Result<Submitted> {
    match value.as_str() {
        Some(text) => Submitted::parse(text.as_bytes()).map_err(|mut error| {
            error.details.iter_mut().for_each(|detail| detail.field = Some(key.to_owned()));
            Error { message: format!("{key}: {}", error.message), ..error }
        }),
        None if value.is_map() => Ok(body.part(value)),
        None => Err(body.refuse(&[key], "must be an object, or its text in YAML or JSON")),
    }
}

/// The `policy`, `rule` and `drafts` of a body.
fn drafts(body: &Submitted) -> Result<Vec<Submitted>> {
    let (root, more) = (body.root(), body.root().get("drafts"));
    if !more.is_null() && !more.is_list() {
        return Err(body.refuse(&["drafts"], "must be a list"));
    }
    let single = ["policy", "rule"].into_iter().filter_map(|k| Some((k, root.get(k).present()?)));
    let all = single.chain(more.items().map(|draft| ("drafts", draft)));
    all.map(|(key, value)| part(body, key, value)).collect()
}

fn refuse_unknown(body: &Submitted, known: &[&str]) -> Result<()> {
    let Some((key, _)) = body.root().entries().find(|(key, _)| !known.contains(key)) else {
        return Ok(());
    };
    Err(body.refuse(&[key], format!("is unknown; there are {}", known.join(", "))))
}

fn namespace(body: &Submitted) -> Result<Option<String>> {
    match body.root().get("namespace").present().map(Value::text) {
        Some(name) if !is_dns_label(name) => {
            Err(body.refuse(&["namespace"], "must be the name of a namespace"))
        }
        name => Ok(name.map(str::to_owned)),
    }
}

/// The body of `preview`.
pub(super) fn proposal(body: &Submitted) -> Result<Proposal> {
    refuse_unknown(body, &["rule", "policy", "drafts", "namespace", "timeoutSeconds"])?;
    let root = body.root();
    let mut proposal = Proposal { namespace: namespace(body)?, ..Proposal::new(drafts(body)?) };
    if let Some(seconds) = root.get("timeoutSeconds").present() {
        let most = Proposal::MAX_TIME_LIMIT.as_secs();
        let seconds = seconds.as_int().and_then(|seconds| u64::try_from(seconds).ok());
        let seconds = seconds.filter(|seconds| *seconds <= most);
        let wrong = || body.refuse(&["timeoutSeconds"], format!("must be 0 to {most}"));
        proposal.time_limit = Duration::from_secs(seconds.ok_or_else(wrong)?);
    }
    Ok(proposal)
}

/// The body of `evaluate`, and its drafts.
pub(super) fn trial(body: &Submitted) -> Result<(EvaluateRequest, Vec<Submitted>)> {
    let known =
        ["object", "oldObject", "operation", "namespace", "user", "policy", "rule", "drafts"];
    refuse_unknown(body, &known)?;
    let root = body.root();
    let optional = |key| root.get(key).present().map(|value| part(body, key, value)).transpose();
    let verb = root.get("operation").present().map_or(Some(Verb::Apply), |w| Verb::parse(w.text()));
    let verb =
        verb.ok_or_else(|| body.refuse(&["operation"], "must be APPLY, CREATE, UPDATE or DELETE"))?;
    let drafts = drafts(body)?;
    let trial = EvaluateRequest {
        object: part(body, "object", root.get("object"))?,
        old_object: optional("oldObject")?,
        verb,
        namespace: namespace(body)?,
        user: root.get("user").present().map(|user| self::user(body, user)).transpose()?,
    };
    Ok((trial, drafts))
}

fn user(body: &Submitted, user: Value<'_>) -> Result<User> {
    let is_valid = |(key, value): (&str, Value<'_>)| match key {
        "username" => value.as_str().is_some(),
        "groups" => value.is_list() && value.items().all(|group| group.as_str().is_some()),
        _ => false,
    };
    if user.get("username").is_blank() || !user.entries().all(is_valid) {
        return Err(
            body.refuse(&["user"], "must have a `username`, and may have a list of `groups`")
        );
    }
    let mut user = User::of(user);
    // As `check --as` does.
    if !user.groups.iter().any(|group| group == "system:authenticated") {
        user.groups.push("system:authenticated".into());
    }
    Ok(user)
}
