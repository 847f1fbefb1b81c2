//! Reads query strings and bodies. What is not understood is refused by name.

use std::collections::HashMap;
use std::str::FromStr;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use portcullis_admission::User;
use portcullis_schema::names::is_dns_label;
use portcullis_value::Value;
use tokio::sync::Semaphore;

use crate::{
    Code, Error, Filter, MAX_BODY_BYTES, NoticeFilter, Outcome, Paging, Result, Submitted, Trial,
    Verb,
};

const SMALL_BODY_BYTES: usize = 16 * 1024;
const BODY_TIME_LIMIT: Duration = Duration::from_secs(15);

pub(super) struct Query(HashMap<String, String>);

impl Query {
    pub(super) fn parse(text: &str, known: &[&str]) -> Result<Self> {
        let mut values = HashMap::new();
        for (name, value) in form_urlencoded::parse(text.as_bytes()) {
            if !known.contains(&&*name) {
                let others = if known.is_empty() { "none".into() } else { known.join(", ") };
                return Err(Error::parameter(
                    &name,
                    format!("is no parameter here; there are {others}"),
                ));
            }
            if values.insert(name.to_string(), value.into_owned()).is_some() {
                return Err(Error::parameter(&name, "is given twice"));
            }
        }
        Ok(Self(values))
    }

    pub(super) fn text(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    /// `expected` reads on from "must be".
    pub(super) fn value<T: FromStr>(&self, name: &str, default: T, expected: &str) -> Result<T> {
        let wrong = |_| Error::parameter(name, format!("must be {expected}"));
        self.0.get(name).map_or(Ok(default), |text| text.parse().map_err(wrong))
    }

    pub(super) fn paging(&self) -> Result<Paging> {
        let number = |name, default| self.value(name, default, "a positive number");
        Paging::new(number("page", 1)?, number("limit", Paging::DEFAULT_LIMIT)?)
    }

    pub(super) fn filter(&self) -> Filter {
        let [template, provider, state, search] =
            ["template", "provider", "state", "search"].map(|name| self.text(name));
        Filter { template, provider, state, search }
    }

    pub(super) fn notice_filter(&self) -> Result<NoticeFilter> {
        let outcome = self.text("outcome").map(|word| {
            let outcome = Outcome::parse(&word).filter(|outcome| *outcome != Outcome::Allowed);
            outcome.ok_or_else(|| Error::parameter("outcome", "must be denied, warned or audited"))
        });
        let [policy, rule, kind, namespace, name, user, after] =
            ["policy", "rule", "kind", "namespace", "name", "user", "after"].map(|n| self.text(n));
        Ok(NoticeFilter {
            outcome: outcome.transpose()?,
            policy,
            rule,
            kind,
            namespace,
            name,
            user,
            after,
        })
    }
}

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
pub async fn read_body(body: Incoming) -> Result<Bytes> {
    let reading =
        tokio::time::timeout(BODY_TIME_LIMIT, Limited::new(body, MAX_BODY_BYTES).collect());
    match reading.await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            Err(Code::TooLarge.because(format!("a body may have {} KiB", MAX_BODY_BYTES >> 10)))
        }
        Ok(Err(error)) => Err(Code::BadRequest.because(format!("cannot read the body: {error}"))),
        Err(_) => Err(Code::RequestTimeout.because("the body took too long")),
    }
}

pub(super) async fn object(headers: &HeaderMap, body: Incoming) -> Result<Submitted> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("");
    let media_type = header(header::CONTENT_TYPE).split(';').next().unwrap_or("").trim();
    let known = ["application/json", "application/yaml", "application/x-yaml", "text/yaml"];
    if !known.iter().any(|known| known.eq_ignore_ascii_case(media_type)) {
        let problem = "Content-Type must be application/json or application/yaml";
        return Err(Code::UnsupportedMediaType.because(problem));
    }
    if !matches!(header(header::CONTENT_ENCODING), "" | "identity") {
        return Err(Code::UnsupportedMediaType.because("a compressed body is not supported"));
    }
    let bytes = read_body(body).await?;
    // Large bodies are parsed one at a time, which leaves the other cores to admission.
    static LARGE: Semaphore = Semaphore::const_new(1);
    let turn = if bytes.len() > SMALL_BODY_BYTES { LARGE.acquire().await.ok() } else { None };
    tokio::task::spawn_blocking(move || (Submitted::parse(&bytes), turn).0).await?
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
pub(super) fn drafts(body: &Submitted) -> Result<Vec<Submitted>> {
    let (root, more) = (body.root(), body.root().get("drafts"));
    if !more.is_null() && !more.is_list() {
        return Err(body.refuse(&["drafts"], "must be a list"));
    }
    let single = ["policy", "rule"].into_iter().filter_map(|k| Some((k, root.get(k).present()?)));
    let all = single.chain(more.items().map(|draft| ("drafts", draft)));
    all.map(|(key, value)| part(body, key, value)).collect()
}

/// The body of `evaluate`.
pub(super) fn trial(body: &Submitted) -> Result<Trial> {
    let root = body.root();
    let known =
        ["object", "oldObject", "operation", "namespace", "user", "policy", "rule", "drafts"];
    if let Some((key, _)) = root.entries().find(|(key, _)| !known.contains(key)) {
        return Err(body.refuse(&[key], format!("is unknown; there are {}", known.join(", "))));
    }
    let optional = |key| root.get(key).present().map(|value| part(body, key, value)).transpose();
    let word = |key, rule: &str, is_valid: fn(&str) -> bool| match root.get(key).present() {
        Some(value) if !is_valid(value.text()) => Err(body.refuse(&[key], rule)),
        given => Ok(given.map(Value::text)),
    };
    let verb =
        word("operation", "must be APPLY, CREATE, UPDATE or DELETE", |w| Verb::parse(w).is_some())?;
    let drafts = drafts(body)?;
    Ok(Trial {
        object: part(body, "object", root.get("object"))?,
        old_object: optional("oldObject")?,
        verb: verb.and_then(Verb::parse).unwrap_or_default(),
        namespace: word("namespace", "must be the name of a namespace", is_dns_label)?
            .map(Into::into),
        user: root.get("user").present().map(|user| self::user(body, user)).transpose()?,
        drafts,
    })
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
