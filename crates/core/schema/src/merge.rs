//! Merges an apply configuration into an object, as a MutatingAdmissionPolicy does.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use crate::Resource;
use crate::built_in::{Scalar, Writing};
use crate::shape::{Identity, Schema, Shape, any, map};

/// Why an apply configuration does not merge. An API server puts `error applying patch: ` before it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MergeError {
    /// It has an unknown field, a wrong type, or a repeated key.
    #[error("failed to convert patch object to typed object: {0}")]
    Patch(String),
    /// It sets these, which can only be set whole.
    #[error("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {}", .0.join(", "))]
    Atomic(Vec<String>),
    /// The object itself has one of those. Two variables of one name are enough.
    #[error("failed to convert original object to typed object: {0}")]
    Object(String),
    /// Both have this list, and nothing says what identifies its items.
    #[error("only the CRD can tell how to merge the list {0}; give it with -p")]
    NeedsSchema(String),
}

/// What a field is that the schema does not have.
#[derive(Clone, Copy, PartialEq)]
enum Strangers {
    Refused,
    Kept,
}

impl Resource {
    /// Merges `patch` into `object`, which an error leaves as it was. Call
    /// [`normalize`](Self::normalize) next.
    ///
    /// In a kind without a schema, maps are merged, and a list outside `metadata` can only be added.
    pub fn merge_apply_configuration(
        &self,
        object: &mut Json,
        patch: &Json,
    ) -> Result<(), MergeError> {
        self.merge_patch(object, patch, false)
    }

    /// The same, but atomic fields are replaced, as in a server-side apply.
    pub fn merge_with_atomics(&self, object: &mut Json, patch: &Json) -> Result<(), MergeError> {
        self.merge_patch(object, patch, true)
    }

    fn merge_patch(
        &self,
        object: &mut Json,
        patch: &Json,
        replaces_atomics: bool,
    ) -> Result<(), MergeError> {
        let open;
        let schema = match self.schema.as_deref().filter(|schema| schema.field("kind").is_some()) {
            Some(schema) => schema,
            None => {
                if let Some(path) = shared_list(object, patch, "") {
                    return Err(MergeError::NeedsSchema(path));
                }
                open = map(any()).with_identity();
                &open
            }
        };
        check(schema, patch, Strangers::Refused).map_err(MergeError::Patch)?;
        let mut atomics = Vec::new();
        find_atomics(schema, patch, "", &mut atomics);
        if !atomics.is_empty() && !replaces_atomics {
            return Err(MergeError::Atomic(atomics));
        }
        // In one of Kubernetes' own kinds they come from a cluster that is newer than we are.
        let strangers = if self.is_built_in() { Strangers::Kept } else { Strangers::Refused };
        check(schema, object, strangers).map_err(MergeError::Object)?;
        let identity = ["apiVersion", "kind"].map(|key| (key, object.get(key).cloned()));
        merge(Some(schema), object, patch);
        for (key, value) in identity {
            if let Some((slot, value)) = object.get_mut(key).zip(value) {
                *slot = value;
            }
        }
        Ok(())
    }
}

/// The path of a list outside `metadata` that the patch would have to merge with items.
fn shared_list(object: &Json, patch: &Json, path: &str) -> Option<String> {
    match (object, patch) {
        _ if path == ".metadata" => None,
        (Json::Array(items), Json::Array(_)) if !items.is_empty() => Some(path.to_owned()),
        (Json::Object(fields), Json::Object(patch)) => patch.iter().find_map(|(key, value)| {
            shared_list(fields.get(key)?, value, &format!("{path}.{key}"))
        }),
        _ => None,
    }
}

/// The first misfit, as its path and `: ` and its cause.
fn check(schema: &Schema, json: &Json, strangers: Strangers) -> Result<(), String> {
    let expected = match (&schema.resolved().shape, json) {
        (_, Json::Null) | (Shape::Any | Shape::Named(_) | Shape::Loose(_), _) => return Ok(()),
        (Shape::Object { .. }, Json::Object(entries)) => {
            return entries.iter().try_for_each(|(key, value)| {
                let checked = match schema.field(key) {
                    Some(field) => check(field, value, strangers),
                    None if strangers == Strangers::Kept => Ok(()),
                    None => Err(": field not declared in schema".into()),
                };
                checked.map_err(|misfit| format!(".{key}{misfit}"))
            });
        }
        (Shape::List(item), Json::Array(items)) => {
            return check_items(schema, item, items, strangers);
        }
        (Shape::Object { .. }, _) => "map",
        (Shape::List(_), _) => "list",
        (Shape::Boolean, Json::Bool(_)) => return Ok(()),
        (Shape::Boolean, _) => "boolean",
        (Shape::Integer | Shape::Number | Shape::Scalar(Scalar::Int32), Json::Number(_)) => {
            return Ok(());
        }
        (Shape::Integer | Shape::Number | Shape::Scalar(Scalar::Int32), _) => {
            "numeric (int or float)"
        }
        (Shape::Text | Shape::Scalar(Scalar::Bytes), Json::String(_)) => return Ok(()),
        (Shape::Text | Shape::Scalar(Scalar::Bytes), _) => "string",
        (_, Json::Array(_) | Json::Object(_)) => "any scalar",
        _ => return Ok(()),
    };
    let found = match json {
        Json::Array(_) => "a list".into(),
        Json::Object(_) => "a map".into(),
        Json::String(_) => "a string".into(),
        scalar => scalar.to_string(),
    };
    Err(format!(": expected {expected}, got {found}"))
}

fn check_items(
    list: &Schema,
    item: &Schema,
    items: &[Json],
    strangers: Strangers,
) -> Result<(), String> {
    let mut seen = HashSet::new();
    for (index, json) in items.iter().enumerate() {
        let key = match list.merging.identity {
            Identity::None => format!("[{index}]"),
            _ => key_of(list, json).map_err(|cause| format!(": element {index}: {cause}"))?,
        };
        check(item, json, strangers).map_err(|misfit| format!("{key}{misfit}"))?;
        if let Some(key) = seen.replace(key) {
            return Err(format!(": duplicate entries for key {key}"));
        }
    }
    Ok(())
}

/// What identifies an item, as it is written in a path: `[name="app"]`.
fn key_of(list: &Schema, item: &Json) -> Result<String, String> {
    let Identity::Keys(keys) = &list.merging.identity else {
        return match item {
            Json::Null => {
                Err("associative list without keys has an element that's an explicit null".into())
            }
            Json::Object(_) => {
                Err("associative list without keys has an element that's a map type".into())
            }
            Json::Array(_) => Err("not supported: associative list with lists as elements".into()),
            scalar => Ok(format!("[={scalar}]")),
        };
    };
    match item {
        Json::Object(_) => {}
        Json::Null => return Err("associative list with keys may not have a null element".into()),
        _ => return Err("associative list with keys may not have non-map elements".into()),
    }
    let default = |key| {
        let field = list.item()?.field(key)?;
        let zero = || (field.writing == Writing::Always).then(|| field.zero());
        field.default.as_ref().map(|default| default.root().to_json()).or_else(zero)
    };
    let value = |key| item.get(key).cloned().or_else(|| default(key));
    let mut parts: Vec<_> =
        keys.iter().filter_map(|key| Some(format!("{key}={}", value(key.as_str())?))).collect();
    if parts.is_empty() {
        let keys = format!("{keys:?}").replace(',', "");
        return Err(format!(
            "associative list with keys has an element that omits all key fields {keys} \
             (and doesn't have default values for any key fields)"
        ));
    }
    parts.sort();
    Ok(format!("[{}]", parts.join(",")))
}

fn is_atomic(schema: &Schema, json: &Json) -> bool {
    match json {
        Json::Array(_) => matches!(schema.merging.identity, Identity::None),
        Json::Object(_) => {
            schema.merging.is_atomic.or(schema.resolved().merging.is_atomic) == Some(true)
        }
        _ => false,
    }
}

/// An API server does not look below keys that the schema does not name, and neither does this.
fn find_atomics(schema: &Schema, patch: &Json, path: &str, found: &mut Vec<String>) {
    if is_atomic(schema, patch) {
        found.push(path.to_owned());
    }
    match (&schema.resolved().shape, patch) {
        (Shape::Object { fields, .. }, Json::Object(entries)) => {
            for (key, value) in entries {
                if let Some(field) = fields.get(key) {
                    find_atomics(field, value, &format!("{path}.{key}"), found);
                }
            }
        }
        (Shape::List(item), Json::Array(items)) => {
            for (index, value) in items.iter().enumerate() {
                find_atomics(item, value, &format!("{path}[{index}]"), found);
            }
        }
        _ => {}
    }
}

fn merge(schema: Option<&Schema>, target: &mut Json, patch: &Json) {
    let is_whole = schema.map_or(target.is_array(), |schema| is_atomic(schema, target));
    let is_typed = schema.is_some_and(|schema| !matches!(schema.shape, Shape::Any));
    match (target, patch, schema) {
        (target, ..) if is_whole => target.clone_from(patch),
        (Json::Object(entries), Json::Object(patch), _) => {
            for (key, value) in patch {
                let field = schema.and_then(|schema| schema.field(key));
                merge(field, entries.entry(key).or_insert(Json::Null), value);
            }
        }
        (Json::Array(items), Json::Array(patch), Some(list)) => {
            *items = merge_items(list, std::mem::take(items), patch);
        }
        // A null takes nothing away from what is merged piece by piece.
        (Json::Object(entries), Json::Null, _) if is_typed && !entries.is_empty() => {}
        (Json::Array(items), Json::Null, _) if !items.is_empty() => {}
        (target, ..) => target.clone_from(patch),
    }
}

/// The patch's items come in the patch's order. The others stay ahead of the shared item that they
/// were ahead of, and ahead of new ones.
fn merge_items(list: &Schema, items: Vec<Json>, patch: &[Json]) -> Vec<Json> {
    enum Slot {
        Own(Json),
        Shared(usize),
    }
    let key = |item: &Json| key_of(list, item).unwrap_or_default();
    let places: HashMap<_, _> = patch.iter().map(key).zip(0..).collect();
    let mut bases: Vec<Option<Json>> = vec![None; patch.len()];
    let mut slots = Vec::with_capacity(items.len());
    for item in items {
        match places.get(&key(&item)) {
            None => slots.push(Slot::Own(item)),
            Some(&place) => {
                bases[place] = Some(item);
                slots.push(Slot::Shared(place));
            }
        }
    }
    let shared: Vec<_> = (0..patch.len()).filter(|place| bases[*place].is_some()).collect();
    let mut shared = shared.into_iter().peekable();
    let mut patched = bases.into_iter().zip(patch).map(|(base, patch)| {
        let mut item = base.unwrap_or_default();
        merge(list.item(), &mut item, patch);
        item
    });
    let (mut merged, mut taken) = (Vec::new(), 0);
    for slot in slots {
        match slot {
            Slot::Own(item) => merged.push(item),
            Slot::Shared(place) if shared.next_if_eq(&place).is_some() => {
                merged.extend(patched.by_ref().take(place + 1 - taken));
                taken = place + 1;
            }
            Slot::Shared(_) => {}
        }
    }
    merged.extend(patched);
    merged
}
