//! Which violations an update may keep under [`Rule::new_violations_only`]: those that the stored
//! object has in itself, about what the update leaves alone.

use std::collections::HashMap;

use portcullis_value::{Document, FieldPath, Step, Value};
use serde_json::Value as Json;

use crate::{Finding, Operation, Request, Rule};

/// A rule that is about the caller, or about changes alone, says nothing of a stored object.
pub(crate) fn may_spare(rule: &Rule, request: &Request<'_>) -> bool {
    rule.new_violations_only
        && request.operation == Operation::Update
        && !rule.judges_caller()
        && rule.scope.targets.iter().any(|target| target.operations.contains(&Operation::Create))
}

/// The creation of an update's stored object. A rule that forbids updates, as of a frozen object,
/// also faults one that changes nothing. Only this tells such a violation from the object's own.
pub(crate) struct Creation {
    attributes: Document,
}

impl Creation {
    pub(crate) fn of(update: &Request<'_>) -> Self {
        let kept =
            update.attributes.entries().filter(|(key, _)| !matches!(*key, "object" | "oldObject"));
        let mut attributes: Json = kept.map(|(key, value)| (key, value.to_json())).collect();
        attributes["operation"] = Operation::Create.as_str().into();
        Self { attributes: attributes.into() }
    }

    pub(crate) fn request<'a>(&'a self, update: &Request<'a>) -> Request<'a> {
        Request {
            operation: Operation::Create,
            attributes: self.attributes.root(),
            object: update.old_object,
            old_object: Value::null(),
            ..*update
        }
    }
}

/// Keeps the findings whose value at fault is the same in both objects. A message need not name it.
pub(crate) fn keep_left_alone(findings: &mut Vec<Finding>, request: &Request<'_>) {
    // A thousand of them may be about one long list.
    let mut compared = HashMap::new();
    findings.retain(|finding| {
        finding.field.as_ref().is_none_or(|field| {
            *compared.entry(field.clone()).or_insert_with(|| is_left_alone(field, request))
        })
    });
}

/// A finding about a map, or a list of maps, is about some part that it does not name, as with a
/// missing label. The other parts must stay free to change, so only its words count.
fn is_left_alone(field: &FieldPath, request: &Request<'_>) -> bool {
    let [new, old] = [request.object, request.old_object].map(|object| {
        field.steps().iter().fold(object, |value, step| match step {
            Step::Key(key) => value.get(key),
            Step::Index(index) => value.item(*index).unwrap_or_else(Value::null),
        })
    });
    new.is_map() || new.items().any(|item| item.is_map()) || new == old
}

/// Takes out of `now` each finding that `before` has too, as often as it has it.
pub(crate) fn take_old(now: &mut Vec<Finding>, before: Vec<Finding>) -> Vec<Finding> {
    let mut counts = HashMap::<Finding, usize>::new();
    before.into_iter().for_each(|finding| *counts.entry(finding).or_default() += 1);
    let is_old = |finding: &mut Finding| {
        counts.get_mut(finding).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    };
    now.extract_if(.., is_old).collect()
}
