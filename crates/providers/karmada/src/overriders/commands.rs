//! The overriders of a container's `command` and `args`.

use std::collections::HashSet;

use portcullis_go::float::Shortest;
use portcullis_value::{Document, Value};
use serde_json::Value as Json;

use super::patch::pay_for;
use super::{Run, Stop};

pub(super) fn apply(run: &mut Run<'_>, entry: Value<'_>, field: &str) -> Result<(), Stop> {
    let Some(pod_spec) = run.pod_spec() else { return Ok(()) };
    let pointer = format!("{pod_spec}/containers");
    let misfit = |place: &str, shape| Stop::Failed(format!("{place} is not {shape}"));
    let mut found = &*run.object;
    for key in pointer.split('/').skip(1) {
        found = match found.get(key) {
            Some(child) => child,
            None if found.is_object() || found.is_null() => return Ok(()),
            None => return Err(misfit(&format!("what should hold {key}"), "a map")),
        };
    }
    let containers = found.as_array().ok_or_else(|| misfit(&pointer, "a list"))?;
    run.budget.charge(containers.len())?;

    let values = entry.get("value").items().map(Value::text);
    let mut lists = Vec::new();
    for (index, container) in containers.iter().enumerate() {
        if !container.is_object() {
            return Err(misfit(&format!("{pointer}/{index}"), "a map"));
        }
        if container["name"] != entry.get("containerName").text() {
            continue;
        }
        let (path, old) = (format!("{pointer}/{index}/{field}"), &container[field]);
        if !old.is_array() && !old.is_null() {
            return Err(misfit(&path, "a list"));
        }
        pay_for(Document::from(old).root(), run.budget)?;
        pay_for(entry, run.budget)?;
        let mut list: Vec<_> = old.as_array().into_iter().flatten().map(as_word).collect();
        match entry.get("operator").text() {
            "add" => list.extend(values.clone().map(str::to_owned)),
            "remove" => {
                let unwanted: HashSet<_> = values.clone().collect();
                list.retain(|word| !unwanted.contains(word.as_str()));
            }
            _ => {}
        }
        lists.push((path, old.is_null() && list.is_empty(), list));
    }
    for (path, stays_empty, list) in lists {
        run.patch("add", &path, list.into())?;
        // An empty list is written all the same, but means what none does.
        if stays_empty {
            run.applied.edits.pop();
        }
    }
    Ok(())
}

/// An earlier override may have put in what is no string. Karmada prints it with Go's `%s`.
fn as_word(item: &Json) -> String {
    if item.is_null() { "%!s(<nil>)".into() } else { printed(item) }
}

fn printed(json: &Json) -> String {
    match json {
        Json::String(text) => text.clone(),
        Json::Null => "<nil>".into(),
        Json::Bool(flag) => format!("%!s(bool={flag})"),
        Json::Number(number) => match number.as_i64() {
            Some(integer) => format!("%!s(int64={integer})"),
            None => format!("%!s(float64={})", Shortest(number.as_f64().unwrap_or_default())),
        },
        Json::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(printed)).join(" ")),
        Json::Object(entries) => {
            let entries = entries.iter().map(|(key, child)| format!("{key}:{}", printed(child)));
            format!("map[{}]", Vec::from_iter(entries).join(" "))
        }
    }
}
