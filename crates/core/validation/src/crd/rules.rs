//! The `x-kubernetes-validations` of a CRD's schemas.

use portcullis_schema::{Invalid, crd_rule_errors};
use portcullis_value::{Step, Value};

use crate::field::Field;

/// Call it last: rules mean nothing in a schema that is itself refused.
pub(super) fn validate(crd: Field<'_>, old: Option<Value<'_>>) {
    if crd.refusals() > 0 {
        return;
    }
    for Invalid { path, problem } in crd_rule_errors(*crd, old.unwrap_or_else(Value::null)) {
        refuse(crd, path.steps(), &problem);
    }
}

fn refuse(field: Field<'_>, steps: &[Step<'_>], problem: &str) {
    let Some((step, rest)) = steps.split_first() else { return field.refuse(problem) };
    let inner = match step {
        Step::Key(key) => field.entries().find(|(name, _)| name == key).map(|(_, inner)| inner),
        Step::Index(index) => field.items().nth(*index),
    };
    match (inner, step) {
        (Some(inner), _) => refuse(inner, rest, problem),
        (None, Step::Key(key)) => field.refuse(format_args!("{key} {problem}")),
        (None, Step::Index(_)) => field.refuse(problem),
    }
}

/// The schema of the field that a path such as `.spec['a.b']` leads to.
pub(super) fn schema_at<'a>(mut schema: Value<'a>, mut path: &str) -> Option<Value<'a>> {
    while !path.is_empty() {
        let name;
        (name, path) = match path.strip_prefix("['") {
            Some(quoted) => quoted.split_once("']")?,
            None => {
                let rest = path.strip_prefix('.').filter(|rest| !rest.is_empty())?;
                rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len()))
            }
        };
        schema = match schema.find("properties") {
            Some(properties) => properties.find(&name.replace("\\'", "'").replace("\\\\", "\\"))?,
            None => schema.find("additionalProperties")?,
        };
    }
    Some(schema)
}
