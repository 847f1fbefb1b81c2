//! What Karmada can ask a customization, and what it makes of the answer.

use portcullis_admission::{Findings, labels};
use portcullis_value::{Document, Field};
use serde_json::{Value as Json, json};

use crate::compare::describe;
use crate::types::{COMPONENTS, DEPENDENCIES, REQUIREMENTS, as_map};

pub(crate) struct Operation {
    pub(crate) name: &'static str,
    /// Under `spec.customizations`.
    pub(crate) field: &'static str,
    pub(crate) entry_point: &'static str,
    /// What it gets after the object.
    pub(crate) second_argument: Option<Argument>,
    /// Each result, under its name in Karmada's tests.
    pub(crate) results: &'static [(&'static str, Shape)],
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Argument {
    Observed,
    Replicas,
    StatusItems,
}

/// What a result has to be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Object,
    Count,
    Requirements,
    Components,
    Status,
    Boolean,
    Dependencies,
}

pub(crate) const OPERATIONS: [Operation; 8] = [
    Operation {
        name: "Retain",
        field: "retention",
        entry_point: "Retain",
        second_argument: Some(Argument::Observed),
        results: &[("retained", Shape::Object)],
    },
    Operation {
        name: "InterpretReplica",
        field: "replicaResource",
        entry_point: "GetReplicas",
        second_argument: None,
        results: &[("replica", Shape::Count), ("requires", Shape::Requirements)],
    },
    Operation {
        name: "InterpretComponent",
        field: "componentResource",
        entry_point: "GetComponents",
        second_argument: None,
        results: &[("components", Shape::Components)],
    },
    Operation {
        name: "ReviseReplica",
        field: "replicaRevision",
        entry_point: "ReviseReplica",
        second_argument: Some(Argument::Replicas),
        results: &[("revised", Shape::Object)],
    },
    Operation {
        name: "InterpretStatus",
        field: "statusReflection",
        entry_point: "ReflectStatus",
        second_argument: None,
        results: &[("status", Shape::Status)],
    },
    Operation {
        name: "AggregateStatus",
        field: "statusAggregation",
        entry_point: "AggregateStatus",
        second_argument: Some(Argument::StatusItems),
        results: &[("aggregatedStatus", Shape::Object)],
    },
    Operation {
        name: "InterpretHealth",
        field: "healthInterpretation",
        entry_point: "InterpretHealth",
        second_argument: None,
        results: &[("healthy", Shape::Boolean)],
    },
    Operation {
        name: "InterpretDependency",
        field: "dependencyInterpretation",
        entry_point: "GetDependencies",
        second_argument: None,
        results: &[("dependencies", Shape::Dependencies)],
    },
];

impl Operation {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        OPERATIONS.iter().find(|operation| operation.name.eq_ignore_ascii_case(name))
    }

    /// The answers of dependency scripts add up. Of any other, Karmada runs only one.
    pub(crate) fn adds_up(&self) -> bool {
        matches!(self.results, [(_, Shape::Dependencies)])
    }

    pub(crate) fn restores_empties(&self) -> bool {
        matches!(self.second_argument, Some(Argument::Observed | Argument::Replicas))
    }
}

impl Shape {
    /// What Karmada makes of a value that a script returned.
    pub(crate) fn accept(self, json: Json, name: &str) -> Result<Json, String> {
        let wanted = match (self, &json) {
            (Self::Object, Json::Object(_))
                if json["kind"].as_str().is_some_and(|it| !it.is_empty()) =>
            {
                return Ok(json);
            }
            (Self::Boolean, Json::Bool(_)) => return Ok(json),
            (Self::Status, Json::Array(_) | Json::Object(_)) => return Ok(as_map(json)),
            (Self::Count, _) => match json.as_f64().map(f64::trunc) {
                Some(count) if count.abs() <= i32::MAX.into() => {
                    return Ok(format!("{count}").parse::<i32>().unwrap_or_default().into());
                }
                _ => "a number of replicas",
            },
            (Self::Requirements, _) => return self.normalise(&as_map(json), name),
            (Self::Components, _) => return self.normalise(&json, name),
            (Self::Dependencies, Json::Array(_)) => {
                check_dependencies(&DEPENDENCIES.decode(&json, name)?, name)?;
                return self.normalise(&json, name);
            }
            (Self::Object, _) => "an object with a `kind`",
            (Self::Boolean, _) => "true or false",
            (Self::Status, _) => "a table",
            (Self::Dependencies, _) => "a list",
        };
        let found = if json.is_null() { "nil".to_owned() } else { describe(Some(&json)) };
        Err(format!("{name} must be {wanted}, but it is {found}"))
    }

    /// The form in which results are compared. The order of components and dependencies means nothing.
    pub(crate) fn normalise(self, json: &Json, name: &str) -> Result<Json, String> {
        let list = match self {
            Self::Requirements => return REQUIREMENTS.decode(json, name),
            Self::Components => COMPONENTS.decode(json, name)?,
            Self::Dependencies => DEPENDENCIES.decode(json, name)?,
            _ => return Ok(json.clone()),
        };
        let mut items = list.as_array().cloned().unwrap_or_default();
        items.sort_by_cached_key(|item| {
            let keys = ["apiVersion", "kind", "namespace", "name"];
            (
                keys.map(|key| item[key].as_str().map(str::to_owned)),
                item["labelSelector"].to_string(),
            )
        });
        if self == Self::Dependencies {
            // Karmada keeps equal selectors, since it compares their addresses.
            items.dedup_by(|a, b| a == b && a["labelSelector"].is_null());
        }
        Ok(items.into())
    }
}

fn check_dependencies(dependencies: &Json, name: &str) -> Result<(), String> {
    let (document, mut findings) =
        (Document::from(json!({name: dependencies})), Findings::default());
    for dependency in Field::root(document.root()).get(name).items() {
        for field in ["apiVersion", "kind"].map(|key| dependency.get(key)) {
            if field.is_null() {
                findings.refuse(&field, "is required");
            }
        }
        let selector = dependency.get("labelSelector");
        if selector.is_null() && dependency.get("name").is_null() {
            findings.refuse(&dependency, "needs a name or a labelSelector");
        }
        labels::check_selector(&selector, &mut findings);
    }
    findings.first_violation().map_or(Ok(()), Err)
}
