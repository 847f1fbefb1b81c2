//! Says where a result differs from what was expected.

use std::collections::BTreeSet;

use portcullis_value::{FieldPath, Step, cut};
use serde_json::Value as Json;

use crate::operation::Shape;
use crate::types::quantity;

/// In an object, a field with this value may have any, or none.
const EXCLUDE: &str = "{{EXCLUDE}}";
const MAX_DIFFERENCES: usize = 20;
const MAX_SHOWN: usize = 400;

pub(crate) fn describe(json: Option<&Json>) -> String {
    json.map_or("absent".into(), |json| cut(&json.to_string(), MAX_SHOWN))
}

/// Each difference, in words that read on from "expected".
pub(crate) fn differences(shape: Shape, name: &str, wanted: &Json, found: &Json) -> Vec<String> {
    let mut all = Vec::new();
    compare(shape, &FieldPath::of(&[name]), Some(wanted), Some(found), &mut all);
    all
}

fn compare(
    shape: Shape,
    path: &FieldPath,
    wanted: Option<&Json>,
    found: Option<&Json>,
    all: &mut Vec<String>,
) {
    let holds_quantity = matches!(shape, Shape::Requirements | Shape::Components)
        && matches!(path.steps(), [.., Step::Key(key), _] if key == "resourceRequest");
    let is_same = match (wanted, found) {
        _ if all.len() >= MAX_DIFFERENCES => true,
        (Some(Json::Object(wanted)), Some(Json::Object(found))) => {
            let keys = BTreeSet::from_iter(wanted.keys().chain(found.keys()));
            let is_compared = |key: &&String| {
                shape != Shape::Object || wanted.get(*key).is_none_or(|it| it != EXCLUDE)
            };
            for key in keys.into_iter().filter(is_compared) {
                compare(shape, &path.key(key), wanted.get(key), found.get(key), all);
            }
            true
        }
        (Some(Json::Array(wanted)), Some(Json::Array(found))) => {
            for index in 0..wanted.len().max(found.len()) {
                compare(shape, &path.index(index), wanted.get(index), found.get(index), all);
            }
            true
        }
        (Some(Json::Number(wanted)), Some(Json::Number(found))) => {
            wanted.as_f64() == found.as_f64()
        }
        (Some(wanted), Some(found)) if holds_quantity => quantity(wanted) == quantity(found),
        _ => wanted == found,
    };
    if !is_same {
        all.push(format!("{path} to be {}, but it is {}", describe(wanted), describe(found)));
    }
}
