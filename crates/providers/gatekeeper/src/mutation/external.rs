//! `assign.externalData`. While the mutators run, a placeholder stands for the value. Once the object stays as
//! it is, each provider is asked for all its keys in one call.

use std::collections::{BTreeMap, BTreeSet};

use portcullis_admission::{Abort, Context, Findings};
use portcullis_value::{Field, Value};
use serde_json::Value as Json;

use super::Mutator;
use super::edit::Change;
use crate::external_data::{Providers, items_of};

/// A placeholder is this, the position of its mutator, a colon and the key.
const MARK: &str = "\0external data ";

#[derive(Debug)]
pub(super) struct External {
    provider: String,
    /// Whether the key is the name of who asks, and not the value at the location.
    pub(super) is_by_username: bool,
    on_failure: OnFailure,
}

#[derive(Debug)]
enum OnFailure {
    Fail,
    UseKey,
    Use(String),
}

impl External {
    pub(super) fn read(external: &Field<'_>, findings: &mut Findings) -> Self {
        let [provider, source, policy, default] =
            ["provider", "dataSource", "failurePolicy", "default"].map(|key| external.get(key));
        if provider.is_blank() {
            findings.refuse(&provider, "is required");
        }
        if !matches!(source.text(), "" | "ValueAtLocation" | "Username") {
            findings.refuse_choice(&source, "ValueAtLocation or Username");
        }
        let on_failure = match policy.text() {
            "Ignore" => OnFailure::UseKey,
            "UseDefault" => OnFailure::Use(default.text().to_owned()),
            "" | "Fail" => OnFailure::Fail,
            _ => {
                findings.refuse_choice(&policy, "Fail, Ignore or UseDefault");
                OnFailure::Fail
            }
        };
        if matches!(&on_failure, OnFailure::Use(text) if text.is_empty()) {
            findings.refuse(&default, "is required when failurePolicy is UseDefault");
        }
        let is_by_username = source.text() == "Username";
        Self { provider: provider.text().to_owned(), is_by_username, on_failure }
    }
}

pub(super) fn placeholder(mutator: usize, key: &str) -> String {
    format!("{MARK}{mutator}:{key}")
}

/// The position of its mutator and its key, if the text is a placeholder.
pub(super) fn parts(text: &str) -> Option<(usize, &str)> {
    let (mutator, key) = text.strip_prefix(MARK)?.split_once(':')?;
    Some((mutator.parse().ok()?, key))
}

pub(super) fn placeholders(object: &mut Json) -> Vec<&mut String> {
    let (mut found, mut rest) = (Vec::new(), vec![object]);
    while let Some(value) = rest.pop() {
        match value {
            Json::String(text) => found.extend(text.starts_with(MARK).then_some(text)),
            Json::Array(items) => rest.extend(items),
            Json::Object(fields) => rest.extend(fields.values_mut()),
            _ => {}
        }
    }
    found
}

pub(super) fn resolve(
    object: &mut Json,
    mutators: &[Mutator],
    providers: &Providers,
    context: &Context<'_>,
) -> Result<(), Abort> {
    let (mut wanted, mut keys) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for slot in placeholders(object) {
        let Some((position, key)) = parts(slot) else { continue };
        let Some(Mutator { change: Change::External(external), .. }) = mutators.get(position)
        else {
            continue;
        };
        let key = key.to_owned();
        keys.entry(external.provider.as_str()).or_default().insert(key.clone());
        wanted.push((slot, external, key));
    }
    // All are asked before any answer is looked at, so that they are fetched at once.
    let ask = |(name, keys): (_, BTreeSet<_>)| {
        (name, providers.ask(context, name, Vec::from_iter(keys), true))
    };
    let answers = Vec::from_iter(keys.into_iter().map(ask));
    let mut items = BTreeMap::new();
    for (name, answer) in &answers {
        let answer = match answer {
            Ok(answer) => usable(name, answer.root()),
            Err(Abort::Failed(why)) => Err(why.clone()),
            Err(abort) => return Err(abort.clone()),
        };
        items.insert(*name, answer.map(items_of));
    }
    for (slot, External { provider, on_failure, .. }, key) in wanted {
        let Some(items) = items.get(provider.as_str()) else { continue };
        let item =
            items.as_ref().map_err(String::clone).map(|items| items.get(key.as_str()).copied());
        *slot = match (item.and_then(|item| value_of(provider, item)), on_failure) {
            (Ok(value), _) => value.to_owned(),
            (Err(_), OnFailure::UseKey) => key,
            (Err(_), OnFailure::Use(default)) => default.clone(),
            (Err(why), OnFailure::Fail) => {
                return Err(Abort::Failed(format!(
                    "failed to resolve external data placeholders: {why}"
                )));
            }
        };
        context.budget.allocate(slot.len())?;
    }
    Ok(())
}

fn usable<'a>(provider: &str, answer: Value<'a>) -> Result<Value<'a>, String> {
    let why = match answer.get("systemError").text().trim() {
        "" if answer.get("idempotent").is_true() => return Ok(answer),
        "" => "non-idempotent response".to_owned(),
        // No status means that no answer came.
        error if answer.get("status").as_int() == Some(0) => {
            return Err(format!(
                "failed to send external data request to provider {provider}: {error}"
            ));
        }
        error => format!("non-empty system error: {error}"),
    };
    Err(format!("failed to validate external data response from provider {provider}: {why}"))
}

fn value_of<'a>(provider: &str, item: Option<Value<'a>>) -> Result<&'a str, String> {
    let Some(item) = item else {
        return Err(format!(
            "failed to find external data item in response for provider {provider}"
        ));
    };
    match (item.get("error").text(), item.get("value").as_str()) {
        ("", Some(value)) => Ok(value),
        ("", None) => Err(format!(
            "failed to convert external data item value from provider {provider} to string"
        )),
        (error, _) => {
            Err(format!("failed to retrieve external data item from provider {provider}: {error}"))
        }
    }
}
