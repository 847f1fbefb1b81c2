//! A suite's `values`: variables under dotted keys, which are written into the context of classic rules.

use std::sync::Arc;

use portcullis_admission::Operation;
use portcullis_kyverno_common::Values;
use portcullis_value::{Document, MAX_DEPTH, Value};
use serde_json::{Value as Json, json};

/// The request for one policy and one object, as the values change it.
pub(super) struct Variables {
    pub(super) operation: Operation,
    pub(super) object: Document,
    pub(super) old_object: Document,
    pub(super) values: Values,
}

impl Variables {
    /// `operation` is what the result asks for. Policies in CEL have no name here, and get only the operation.
    pub(super) fn new(
        values: Value<'_>,
        policy: Option<&str>,
        object: Value<'_>,
        operation: Option<Operation>,
    ) -> Result<Self, String> {
        let is_its = |entry: &Value<'_>| Some(entry.get("name").text()) == policy;
        let entries = values.get("policies").items().filter(is_its);
        let resources = entries.clone().flat_map(|entry| entry.get("resources").items());
        let name = object.at(&["metadata", "name"]).text();
        let own = resources
            .filter(|entry| entry.get("name").text() == name)
            .map(|entry| entry.get("values"));
        let mut tree =
            nested([values.get("globalValues")].into_iter().chain(own).flat_map(Value::entries))?;
        let operation = match (operation, &tree["request"]["operation"]) {
            (Some(asked), _) => asked,
            (None, Json::String(word)) if !word.is_empty() => Operation::parse(word)
                .ok_or("the value request.operation must be CREATE, UPDATE, DELETE or CONNECT")?,
            (None, _) => Operation::Create,
        };
        if policy.is_none() {
            tree = json!({});
        }
        let mut request = tree.get_mut("request").and_then(Json::as_object_mut);
        request.as_mut().map(|request| request.remove("operation"));
        let mut take = |key, is_there: bool| {
            if !is_there {
                return Value::null().into();
            }
            let mut json = object.to_json();
            if let Some(written) = request.as_mut().and_then(|request| request.remove(key)) {
                merge(&mut json, written);
            }
            Document::from(json)
        };
        let object = take("object", operation != Operation::Delete);
        let old_object =
            take("oldObject", matches!(operation, Operation::Update | Operation::Delete));
        if request.is_some_and(|request| request.is_empty()) {
            tree.as_object_mut().map(|tree| tree.remove("request"));
        }
        let mut values = Values { of_policy: shared(tree), of_rules: Vec::new() };
        for rule in entries.flat_map(|entry| entry.get("rules").items()) {
            // Kyverno gives every element the first value.
            let first = rule
                .get("foreachValues")
                .entries()
                .filter_map(|(key, all)| Some((key, all.item(0)?)));
            let tree = shared(nested(rule.get("values").entries().chain(first))?);
            values.of_rules.extend(tree.map(|tree| (rule.get("name").text().to_owned(), tree)));
        }
        Ok(Self { operation, object, old_object, values })
    }
}

fn shared(tree: Json) -> Option<Arc<Document>> {
    (tree != json!({})).then(|| Arc::new(tree.into()))
}

fn nested<'v>(values: impl Iterator<Item = (&'v str, Value<'v>)>) -> Result<Json, String> {
    let mut tree = json!({});
    for (key, value) in values {
        let path = split(key);
        if path.len() > MAX_DEPTH / 2 {
            return Err(format!("the key of a value has more than {} parts", MAX_DEPTH / 2));
        }
        let within = |inner, name| Json::Object([(name, inner)].into_iter().collect());
        merge(&mut tree, path.into_iter().rev().fold(value.to_json(), within));
    }
    Ok(tree)
}

/// A part in double quotes may have dots.
fn split(key: &str) -> Vec<String> {
    let mut is_quoted = false;
    let parts = key.split(|c| {
        is_quoted ^= c == '"';
        c == '.' && !is_quoted
    });
    let unquoted = |part: &str| match part.strip_prefix('"').and_then(|part| part.strip_suffix('"'))
    {
        Some(inner) => inner.replace("\"\"", "\""),
        None => part.to_owned(),
    };
    parts.map(unquoted).collect()
}

fn merge(into: &mut Json, value: Json) {
    match (into, value) {
        (Json::Object(into), Json::Object(fields)) => {
            for (key, value) in fields {
                merge(into.entry(key).or_insert(Json::Null), value);
            }
        }
        (into, value) => *into = value,
    }
}
