//! `patchesJson6902`, which is more lenient than the API server: `add` makes the parents that are
//! missing, and `remove` needs nothing to be there.

use portcullis_matching::json_patch::{self, PatchError};
use portcullis_value::{Budget, MAX_DEPTH, quote};
use serde_json::{Value as Json, json};

use crate::fault::Fault;

/// The operations in a text of YAML or JSON.
pub(crate) fn parse(text: &str, budget: &Budget) -> Result<Vec<Json>, Fault> {
    let failed = |why: &str| Fault::error(format_args!("failed to decode patches: {why}"));
    let yaml = portcullis_yaml::read(text, budget).map_err(|error| match error {
        portcullis_yaml::Error::Invalid(cause) => failed(&cause),
        portcullis_yaml::Error::Unsupported(what) => failed(what),
        portcullis_yaml::Error::Exhausted(exhausted) => exhausted.into(),
    })?;
    let list = yaml.root();
    if !list.is_list() && !list.is_null() {
        return Err(failed("it must be a list of operations"));
    }
    for operation in list.items() {
        let has_text = |key| operation.get(key).as_str().is_some();
        let lacking = match operation.get("op").text() {
            _ if !has_text("path") => "a path",
            "add" | "replace" | "test" if operation.find("value").is_none() => "a value",
            "move" | "copy" if !has_text("from") => "`from`",
            "add" | "replace" | "test" | "move" | "copy" | "remove" => continue,
            other => return Err(failed(&format!("{} is no operation", quote(other)))),
        };
        return Err(failed(&format!("an operation lacks {lacking}")));
    }
    budget.allocate(list.json_size())?;
    Ok(list.items().map(|operation| operation.to_json()).collect())
}

pub(crate) fn apply(object: &mut Json, operations: &[Json], budget: &Budget) -> Result<(), Fault> {
    for operation in operations {
        let text = |key: &str| operation[key].as_str().unwrap_or_default();
        let (op, path) = (text("op"), text("path"));
        budget.charge(10 + path.len())?;
        let needed = if matches!(op, "move" | "copy") { text("from") } else { path };
        match op {
            "add" => make_parents(object, path, budget)?,
            "test" => {}
            _ if exists(object, needed) => {}
            "remove" if !path.strip_suffix("/-").is_some_and(|list| exists(object, list)) => {
                continue;
            }
            _ => {
                let problem =
                    format!("{op} operation does not apply: doc is missing path: {needed}");
                return Err(Fault::Error(problem));
            }
        }
        json_patch::apply(object, &json!([operation]), budget).map_err(|error| match error {
            PatchError::TestFailed => {
                Fault::error(format_args!("testing value {path} failed: test failed"))
            }
            PatchError::DoesNotApply(problem) => Fault::Error(problem),
            PatchError::Exhausted(exhausted) => exhausted.into(),
        })?;
    }
    Ok(())
}

fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

/// A negative index counts from the end.
fn position(step: &str, length: usize) -> Option<usize> {
    let index: isize = step.parse().ok()?;
    if index < 0 { length.checked_add_signed(index) } else { index.try_into().ok() }
}

fn exists(object: &Json, pointer: &str) -> bool {
    let found = steps(pointer).try_fold(object, |json, step| match json {
        Json::Array(items) => items.get(position(&step, items.len())?),
        json => json.get(step),
    });
    found.is_some()
}

/// Each is a list if an index follows it, and lists are padded with nulls. What cannot be made is left for
/// the operation to report.
fn make_parents(object: &mut Json, pointer: &str, budget: &Budget) -> Result<(), Fault> {
    let pad = |items: &mut Vec<Json>, length: usize| {
        budget.allocate(length.saturating_sub(items.len()).saturating_mul(size_of::<Json>()))?;
        items.resize(length.max(items.len()), Json::Null);
        Ok::<_, Fault>(())
    };
    let (steps, mut parent) = (Vec::from_iter(steps(pointer).take(MAX_DEPTH)), object);
    for (step, next) in steps.iter().zip(steps.iter().skip(1)) {
        parent = match parent {
            Json::Object(entries) => entries.entry(step).or_insert(Json::Null),
            Json::Array(items) => {
                let end =
                    (step == "-" || (step == "-1" && items.is_empty())).then_some(items.len());
                let Some(index) = end.or(position(step, items.len())) else { return Ok(()) };
                pad(items, index + 1)?;
                &mut items[index]
            }
            _ => return Ok(()),
        };
        if parent.is_null() {
            *parent = if next == "-" || next.parse::<isize>().is_ok() {
                let mut items = Vec::new();
                pad(&mut items, next.parse().unwrap_or(0))?;
                items.into()
            } else {
                json!({})
            };
        }
    }
    Ok(())
}
