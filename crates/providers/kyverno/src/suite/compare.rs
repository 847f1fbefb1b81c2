//! Compares an object with the one that a suite expects.

use portcullis_value::{FieldPath, Value, cut};
use serde_json::Value as Json;

const MAX_DIFFERENCES: usize = 5;
const MAX_SHOWN_BYTES: usize = 200;

/// The first fields in which they differ, each with what is expected there and what was found.
pub(super) fn differences(expected: Value<'_>, actual: Value<'_>) -> Vec<[String; 2]> {
    let [expected, actual] = [expected, actual].map(|object| {
        let mut json = object.to_json();
        if let Some(labels) = json.pointer_mut("/metadata/labels").and_then(Json::as_object_mut) {
            labels.retain(|key, value| {
                !key.starts_with("generate.kyverno.io/")
                    && (key != "app.kubernetes.io/managed-by" || value != "kyverno")
            });
        }
        without_blanks(json)
    });
    let mut found = Vec::new();
    compare(&expected, &actual, &FieldPath::default(), &mut found);
    found
}

/// Nulls, empty maps and empty lists make no difference.
fn without_blanks(json: Json) -> Json {
    let kept = |json| Some(without_blanks(json)).filter(|kept| !kept.is_null());
    let json = match json {
        Json::Object(fields) => Json::Object(
            fields.into_iter().filter_map(|(key, value)| Some((key, kept(value)?))).collect(),
        ),
        Json::Array(items) => items.into_iter().filter_map(kept).collect(),
        scalar => scalar,
    };
    let is_empty = json.as_object().is_some_and(|map| map.is_empty())
        || json.as_array().is_some_and(Vec::is_empty);
    if is_empty { Json::Null } else { json }
}

fn compare(expected: &Json, actual: &Json, path: &FieldPath, found: &mut Vec<[String; 2]>) {
    match (expected, actual) {
        _ if found.len() == MAX_DIFFERENCES || expected == actual => {}
        (Json::Object(wanted), Json::Object(fields)) => {
            for key in wanted.keys().chain(fields.keys().filter(|key| !wanted.contains_key(*key))) {
                compare(&expected[key], &actual[key], &path.key(key), found);
            }
        }
        (Json::Array(wanted), Json::Array(items)) => {
            for index in 0..wanted.len().max(items.len()) {
                compare(&expected[index], &actual[index], &path.index(index), found);
            }
        }
        (Json::Number(a), Json::Number(b))
            if (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64() => {}
        _ => found.push([expected, actual].map(|json| match json {
            Json::Null => format!("no {path}"),
            _ => format!("{path}: {}", cut(&json.to_string(), MAX_SHOWN_BYTES)),
        })),
    }
}
