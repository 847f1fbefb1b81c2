//! Turns a merge patch with anchors into a plain one for one object.

use portcullis_value::{Budget, Document, Value};
use serde_json::{Map, Value as Json};

use crate::fault::Fault;
use crate::pattern::{Anchor, Pattern};
use crate::scalars::printed;

/// The kind of the condition that does not hold, if one does not.
type Unmet = Result<Option<Anchor>, Fault>;

/// `None` if a condition cancels the patch.
pub(super) fn resolve(
    mut patch: Json,
    object: Value<'_>,
    budget: &Budget,
) -> Result<Option<Json>, Fault> {
    if settle(&mut patch, Some(object), budget)?.is_some() {
        return Ok(None);
    }
    if let Json::Object(entries) = &mut patch {
        entries.retain(|key, value| !is_condition(key) && prune(value, false));
    }
    Ok(Some(patch))
}

fn is_condition(key: &str) -> bool {
    Anchor::parse(key).is_some_and(|(anchor, _)| anchor.is_condition())
}

fn is_for_patches(anchor: Anchor) -> bool {
    anchor.is_condition() || anchor == Anchor::AddIfAbsent
}

fn has_anchor(patch: &Json, is_meant: fn(Anchor) -> bool) -> bool {
    match patch {
        Json::Array(items) => items.iter().any(|item| has_anchor(item, is_meant)),
        Json::Object(entries) => entries.iter().any(|(key, value)| {
            Anchor::parse(key).is_some_and(|(anchor, _)| is_meant(anchor))
                || has_anchor(value, is_meant)
        }),
        _ => false,
    }
}

/// Tests the conditions, decides each `+()`, and adds an item for each one of a list that is picked.
fn settle(patch: &mut Json, object: Option<Value<'_>>, budget: &Budget) -> Unmet {
    budget.charge(4)?;
    match patch {
        Json::Object(entries) => settle_map(entries, object, budget),
        Json::Array(items) if items.first().is_some_and(Json::is_object) => {
            settle_list(items, object, budget)
        }
        _ => Ok(None),
    }
}

/// Whether there was any `+()`.
fn settle_additions(entries: &mut Map<String, Json>, object: Option<Value<'_>>) -> bool {
    let is_addition = |key: &&String| matches!(Anchor::parse(key), Some((Anchor::AddIfAbsent, _)));
    let additions = Vec::from_iter(entries.keys().filter(is_addition).cloned());
    for written in &additions {
        let key = Anchor::strip(written);
        let is_absent = object.and_then(|object| object.find(key)).is_none();
        if let Some(value) = entries.remove(written).filter(|_| is_absent) {
            entries.insert(key.into(), value);
        }
    }
    !additions.is_empty()
}

fn settle_map(
    entries: &mut Map<String, Json>,
    object: Option<Value<'_>>,
    budget: &Budget,
) -> Unmet {
    budget.charge(entries.len())?;
    settle_additions(entries, object);
    let find = |key: &str| object.and_then(|object| object.find(key));
    for kind in [Anchor::Global, Anchor::Conditional] {
        for (written, condition) in entries.iter_mut() {
            let Some((_, key)) = Anchor::parse(written).filter(|it| it.0 == kind) else { continue };
            let Some(value) = find(key) else { return Ok(Some(kind)) };
            let adds =
                condition.as_object_mut().is_some_and(|it| settle_additions(it, Some(value)));
            if !adds && !holds(condition, value, budget)? {
                return Ok(Some(kind));
            }
        }
    }
    for (key, patch) in entries.iter_mut().filter(|(key, _)| !is_condition(key)) {
        if let unmet @ Some(_) = settle(patch, find(key), budget)? {
            return Ok(unmet);
        }
    }
    Ok(None)
}

/// Scalars are compared as the text that they are written in.
fn holds(condition: &Json, value: Value<'_>, budget: &Budget) -> Result<bool, Fault> {
    let as_text = |it: Value<'_>| {
        let text = || if it.is_null() { "null".into() } else { printed(it) };
        (!it.is_map() && !it.is_list()).then(|| Document::from(Json::from(text())))
    };
    let condition = Document::from(condition);
    budget.charge(condition.size() / 4)?;
    let pattern = Pattern::compile(as_text(condition.root()).unwrap_or(condition).root());
    let text = as_text(value);
    Ok(pattern.mismatch(text.as_ref().map_or(value, Document::root), budget)?.is_none())
}

fn settle_list(items: &mut Vec<Json>, list: Option<Value<'_>>, budget: &Budget) -> Unmet {
    let mut picked = Vec::new();
    for item in items.iter().filter(|item| has_anchor(item, is_for_patches)) {
        if let Some(other) = list.filter(|list| !list.is_list() && !list.is_null()) {
            return Err(super::wrong_type(other.type_name(), "a list"));
        }
        let is_global = has_anchor(item, |anchor| anchor == Anchor::Global);
        let size = Document::from(item).root().json_size();
        // As in Kyverno, the first item of the object decides each `+()` for the others too.
        let (mut item, mut holds_once, mut fails_once) = (item.clone(), false, false);
        let stored = list.into_iter().flat_map(Value::items).map(Some);
        for stored in stored.chain(list.is_none().then_some(None)) {
            budget.charge(size / 64)?;
            match settle(&mut item, stored, budget)? {
                Some(unmet) => fails_once |= unmet == Anchor::Global,
                None if is_global => holds_once = true,
                None => {
                    let Some(name) = stored.and_then(|it| it.get("name").present()) else {
                        continue;
                    };
                    budget.allocate(size + name.json_size())?;
                    let mut copy = item.clone();
                    if prune(&mut copy, true) && copy.is_object() {
                        copy["name"] = name.to_json();
                        picked.push(copy);
                    }
                }
            }
        }
        if fails_once && !holds_once {
            return Ok(Some(Anchor::Global));
        }
    }
    items.append(&mut picked);
    Ok(None)
}

/// Takes the conditions out, and says whether anything is left. An empty map is nothing.
fn prune(patch: &mut Json, is_in_condition: bool) -> bool {
    match patch {
        Json::Object(entries) => {
            let kept = std::mem::take(entries).into_iter().filter_map(|(key, mut value)| {
                let is_condition = is_condition(&key);
                let key = if is_condition { Anchor::strip(&key).to_owned() } else { key };
                prune(&mut value, is_condition).then_some((key, value))
            });
            *entries = kept.collect();
            !entries.is_empty()
        }
        Json::Array(items) if items.is_empty() => true,
        Json::Array(items) => {
            items.retain_mut(|item| !has_anchor(item, is_for_patches) && prune(item, false));
            !items.is_empty()
        }
        _ => !is_in_condition,
    }
}
