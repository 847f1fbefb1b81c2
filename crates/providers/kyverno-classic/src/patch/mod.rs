//! The two kinds of patch.

mod anchors;
mod json6902;
mod merge;

use portcullis_value::{Budget, Document, Field, MAX_DEPTH, Value};
use serde_json::Value as Json;

use crate::fault::Fault;
use crate::reader::Reader;
use crate::variables::{Scope, Template, Text};

/// Stands for each variable while a JSON patch is checked.
const PLACEHOLDER: &str = "portcullisvariable";

#[derive(Debug)]
pub(crate) enum Patch {
    Merge(Template),
    Json(Vec<Json>),
    /// With the outline of its operations, unless variables make those.
    JsonWithVariables(Text, Option<Vec<Json>>),
}

fn wrong_type(stored: &str, patch: &str) -> Fault {
    Fault::error(format_args!(
        "wrong node kind: the object has {stored} where the patch has {patch}"
    ))
}

/// `None` if a condition cancels the patch.
pub(crate) fn apply_merge_patch(
    object: Value<'_>,
    patch: Json,
    budget: &Budget,
) -> Result<Option<Json>, Fault> {
    if !patch.is_object() {
        return Err(Fault::error("a merge patch must be a map"));
    }
    let Some(patch) = anchors::resolve(patch, object, budget)? else { return Ok(None) };
    merge::merge(copy(object, budget)?, patch, budget).map(Some)
}

pub(crate) fn apply_json_patch(
    object: Value<'_>,
    operations: &[Json],
    budget: &Budget,
) -> Result<Json, Fault> {
    let mut copy = copy(object, budget)?;
    json6902::apply(&mut copy, operations, budget).map(|()| copy)
}

fn copy(object: Value<'_>, budget: &Budget) -> Result<Json, Fault> {
    let size = object.json_size();
    budget.afford(size)?;
    budget.charge(size / 128)?;
    Ok(object.to_json())
}

/// Whether lists and maps nest at most this deep.
pub(crate) fn is_within(json: &Json, depth: usize) -> bool {
    match json {
        Json::Array(items) => depth > 0 && items.iter().all(|item| is_within(item, depth - 1)),
        Json::Object(entries) => depth > 0 && entries.values().all(|it| is_within(it, depth - 1)),
        _ => true,
    }
}

impl Patch {
    /// That of a `mutate` or of an item of its `foreach`, if it has one.
    pub(crate) fn read(mutation: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let (merge, json) = (mutation.get("patchStrategicMerge"), mutation.get("patchesJson6902"));
        if !merge.is_null() {
            if !json.is_blank() {
                reader.findings.advise(&json, "it is not used beside patchStrategicMerge");
            }
            return Some(Self::Merge(Template::read(&merge, reader)));
        } else if json.is_blank() {
            return None;
        }
        let text = Text::read(&json, reader);
        let outline = text.outline(PLACEHOLDER);
        let operations = json6902::parse(&outline, &Budget::for_input(outline.len(), None));
        if !text.is_plain() {
            return Some(Self::JsonWithVariables(text, operations.ok()));
        }
        let refuse = |fault: Fault| {
            reader
                .findings
                .refuse(&json, fault.recover().unwrap_or_else(|abort| abort.to_string()));
        };
        Some(Self::Json(operations.map_err(refuse).unwrap_or_default()))
    }

    /// The patched object, unless it is as before.
    pub(crate) fn apply(
        &self,
        object: Value<'_>,
        scope: &Scope<'_>,
    ) -> Result<Option<Document>, Fault> {
        let budget = scope.budget();
        let substituting = |fault: Fault| fault.during("variable substitution failed");
        let patched = match self {
            Self::Merge(patch) => {
                apply_merge_patch(object, patch.json(scope).map_err(substituting)?, budget)
            }
            Self::Json(operations) => apply_json_patch(object, operations, budget).map(Some),
            Self::JsonWithVariables(text, outline) => {
                let text = text.string(scope).map_err(substituting)?;
                json6902::parse(&text, budget).and_then(|operations| {
                    outline.iter().try_for_each(|outline| check_outline(&operations, outline))?;
                    apply_json_patch(object, &operations, budget).map(Some)
                })
            }
        };
        match patched.map_err(|fault| fault.during("failed to patch resource"))? {
            Some(patched) if !patched.is_object() || !is_within(&patched, MAX_DEPTH) => {
                Err(Fault::error(
                    "failed to patch resource: the result is no object, or nests too deep",
                ))
            }
            patched => Ok(patched.map(Document::from).filter(|patched| patched.root() != object)),
        }
    }
}

/// Variables are put into the text of a JSON patch, so one with a line break could bring its own
/// operations.
fn check_outline(operations: &[Json], outline: &[Json]) -> Result<(), Fault> {
    let is_kept = |(operation, written): (&Json, &Json)| {
        ["op", "path", "from"].iter().all(|key| {
            match written[key].as_str().and_then(|text| text.split_once(PLACEHOLDER)) {
                Some((start, _)) => operation[key].as_str().is_some_and(|it| it.starts_with(start)),
                None => operation[key] == written[key],
            }
        })
    };
    if operations.len() == outline.len() && operations.iter().zip(outline).all(is_kept) {
        return Ok(());
    }
    Err(Fault::error("the value of a variable changes the operations of the patch"))
}
