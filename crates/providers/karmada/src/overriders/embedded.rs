//! The field overrider, which patches the JSON or YAML inside a string.

use portcullis_go::float::Shortest;
use portcullis_value::{Budget, FieldPath, Step, Value, View, quote};
use portcullis_yaml::{Error, Node, Yaml};
use serde_json::Value as Json;

use super::json_text::JsonText;
use super::patch::{Patch, Tree, fail, pay_for, unescape};
use super::{Run, Stop};

pub(super) fn apply(run: &mut Run<'_>, entry: Value<'_>) -> Result<(), Stop> {
    let pointer = entry.get("fieldPath").text();
    let Some((path, text)) = find(run.object, pointer) else {
        return Err(format!("its fieldPath, {}, leads to no string", quote(pointer)).into());
    };
    let patched = match (entry.get("yaml"), entry.get("json")) {
        (edits, _) if edits.has_items() => patch_yaml(text, edits, run.budget),
        (_, edits) if edits.has_items() => patch_json(text, edits, run.budget),
        _ => Ok(String::new()),
    };
    let patched = patched.map_err(|stop| match stop {
        Stop::Failed(problem) => format!("in {}, {problem}", path.clone().abridged()).into(),
        exhausted @ Stop::Exhausted(_) => exhausted,
    })?;
    if patched == *text {
        return Ok(());
    }
    *text = patched;
    run.changed(path)
}

fn find<'j>(mut json: &'j mut Json, pointer: &str) -> Option<(FieldPath, &'j mut String)> {
    let mut trail = Vec::new();
    for step in pointer.strip_prefix('/')?.split('/').map(unescape) {
        if json.is_array() {
            let index = usize::try_from(step.parse::<isize>().ok()?).ok()?;
            json = json.get_mut(index)?;
            trail.push(Step::Index(index));
        } else {
            json = json.get_mut(&step)?;
            trail.push(Step::Key(step.into()));
        }
    }
    if let Json::String(text) = json { Some((FieldPath::from_steps(&trail), text)) } else { None }
}

fn patch<T: Tree>(tree: &mut T, edits: Value<'_>, budget: &Budget) -> Result<(), Stop> {
    let mut patch = Patch::new(tree, edits.items().map(|edit| edit.get("subPath").text()), budget)?;
    for edit in edits.items() {
        let (operator, path) = (edit.get("operator").text(), edit.get("subPath").text());
        patch.apply(tree, operator, path, edit.get("value"))?;
    }
    Ok(())
}

const NO_COLLECTION: &str = "the text holds no map or list";

fn patch_json(text: &str, edits: Value<'_>, budget: &Budget) -> Result<String, Stop> {
    let mut patched = String::new();
    if text.is_empty() {
        return Ok(patched);
    }
    budget.charge(text.len() / 4)?;
    budget.allocate(text.len())?;
    let mut tree =
        JsonText::parse(text).map_err(|error| format!("the text is no JSON: {error}"))?;
    if text.trim() != "null" && !tree.open(budget)? {
        return fail(NO_COLLECTION);
    }
    if tree.items().is_some() && !text.starts_with('[') {
        return fail("Karmada cannot read a list that has white space before it");
    }
    patch(&mut tree, edits, budget)?;
    tree.write(&mut patched, budget)?;
    Ok(patched)
}

fn patch_yaml(text: &str, edits: Value<'_>, budget: &Budget) -> Result<String, Stop> {
    let yaml = portcullis_yaml::read(text, budget)?;
    pay_for(yaml.root(), budget)?;
    let mut tree = to_json(yaml.root(), &yaml);
    if !tree.is_null() && !tree.open(budget)? {
        return fail(NO_COLLECTION);
    }
    patch(&mut tree, edits, budget)?;
    portcullis_yaml::write(&tree, &|json| Ok(open(json)), budget)
}

fn to_json(value: Value<'_>, yaml: &Yaml) -> Json {
    match yaml.view(value) {
        View::Text(text) => text.into(),
        View::Float(_) => yaml.unsigned(value).map_or_else(|| value.to_json(), Json::from),
        View::List => value.items().map(|item| to_json(item, yaml)).collect(),
        View::Map => value.entries().map(|(key, child)| (key, to_json(child, yaml))).collect(),
        _ => value.to_json(),
    }
}

fn open(json: &Json) -> Node<'_, &Json> {
    match json {
        Json::String(text) => Node::Text(text.into()),
        Json::Array(items) => Node::List(items.iter().collect()),
        Json::Object(entries) => {
            Node::Map(entries.iter().map(|(key, child)| (key.into(), child)).collect())
        }
        Json::Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or_default();
            // It passes through JSON, where a whole float reads as an integer of 64 bits.
            let whole = float.to_string().parse::<u64>();
            Node::Word(whole.map_or_else(|_| Shortest(float).to_string(), |n| n.to_string()))
        }
        _ => Node::Word(json.to_string()),
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(cause) => {
                format!("the text is no YAML: {}", cause.trim_start_matches("yaml: ")).into()
            }
            Error::Unsupported(what) => {
                format!("Portcullis cannot tell what Karmada makes of {what}").into()
            }
            Error::Exhausted(exhausted) => exhausted.into(),
        }
    }
}
