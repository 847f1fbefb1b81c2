//! A case, in Karmada's format or in ours.

use std::sync::LazyLock;

use jiff::Timestamp;
use portcullis_admission::{Finding, Pointing};
use portcullis_schema::Schema;
use portcullis_schema::shape::{any, integer, list, map, object, text, texts};
use portcullis_value::{Field, FieldPath, Value};
use serde_json::{Value as Json, json};

use crate::operation::{Argument, OPERATIONS, Operation, Shape};
use crate::types::STATUS_ITEMS;

/// The keys that both formats have. Karmada's own tests ignore `now`.
fn common() -> Schema {
    texts(&["name", "operation", "now"]).and([("statusItems", list(map(any())))])
}

// A misspelled key must not make a case expect less.
static KARMADAS: LazyLock<Schema> = LazyLock::new(|| {
    common().and([
        ("description", text()),
        ("filepath", text()),
        ("desiredObj", map(any())),
        ("observedObj", map(any())),
        ("inputReplicas", integer()),
        ("output", map(any())),
    ])
});

static OURS: LazyLock<Schema> = LazyLock::new(|| {
    let expect = object([
        ("output", map(any())),
        ("fields", map(any())),
        ("absent", list(text())),
        ("error", text()),
    ]);
    common().and([
        ("why", text()),
        ("basis", text()),
        ("flags", list(text())),
        ("inventory", list(any())),
        ("object", map(any())),
        ("oldObject", map(any())),
        ("replicas", integer()),
        ("expect", expect),
    ])
});

/// Whether a document is a case for a script.
pub fn is_case(document: Value<'_>) -> bool {
    let names_an_operation = Operation::named(document.get("operation").text()).is_some();
    document.find("kind").is_none() && (names_an_operation || is_karmadas(document))
}

fn is_karmadas(document: Value<'_>) -> bool {
    ["desiredObj", "observedObj"].iter().any(|key| document.find(key).is_some())
}

/// A case that has been read.
pub struct Case<'a> {
    /// Whether it is in Karmada's format, whose customizations lie beside the folder `testdata`.
    pub is_karmadas: bool,
    pub(crate) operation: &'static Operation,
    pub(crate) object: Value<'a>,
    pub(crate) arguments: Vec<Json>,
    pub(crate) now: Timestamp,
    pub(crate) output: Vec<(&'static str, Shape, Json)>,
    /// Null in Karmada's format.
    pub(crate) expect: Value<'a>,
}

fn fault(field: &Field<'_>, problem: impl std::fmt::Display) -> Finding {
    Finding::at(field.path(), Pointing::Value, problem)
}

impl<'a> Case<'a> {
    /// The error is the first field at fault.
    pub fn read(document: Value<'a>) -> Result<Self, Finding> {
        let (case, is_karmadas) = (Field::root(document), is_karmadas(document));
        let schema = if is_karmadas { &KARMADAS } else { &OURS };
        if let Some(fault) = schema.faults(document).into_iter().next() {
            return Err(Finding::at(fault.path, Pointing::Key, fault.mistake));
        }
        let Some(operation) = Operation::named(case.get("operation").text()) else {
            let names = OPERATIONS.map(|operation| operation.name).join(", ");
            return Err(fault(&case.get("operation"), format_args!("must be one of {names}")));
        };
        let now = case.get("now").as_str().map_or_else(|| Ok(Timestamp::now()), str::parse);
        let now =
            now.or(Err(fault(&case.get("now"), "must be a time such as 2030-01-02T03:04:05Z")))?;
        let (object, arguments) = arguments(&case, operation, is_karmadas)?;
        let expect = case.get("expect");
        if !is_karmadas {
            check_ours(&case, operation)?;
        }
        let output = if is_karmadas { case.get("output") } else { expect.get("output") };
        let read = |(name, field): (_, Field<'_>)| {
            let (name, shape) = result_named(operation, name, &field)?;
            let wanted =
                shape.normalise(&field.to_json(), name).map_err(|it| fault(&output, it))?;
            Ok((name, shape, wanted))
        };
        let output = output.entries().map(read).collect::<Result<_, Finding>>()?;
        Ok(Self { is_karmadas, operation, object, arguments, now, output, expect: *expect })
    }
}

fn result_named(
    operation: &Operation,
    name: &str,
    field: &Field<'_>,
) -> Result<(&'static str, Shape), Finding> {
    operation.results.iter().find(|result| result.0 == name).copied().ok_or_else(|| {
        let names = Vec::from_iter(operation.results.iter().map(|result| result.0)).join(" and ");
        fault(field, format_args!("{} gives only {names}", operation.name))
    })
}

/// The object whose kind chooses the script, and all that the script gets.
fn arguments<'a>(
    case: &Field<'a>,
    operation: &Operation,
    is_karmadas: bool,
) -> Result<(Value<'a>, Vec<Json>), Finding> {
    let keys = match is_karmadas {
        true => ["desiredObj", "observedObj", "inputReplicas"],
        false => ["object", "oldObject", "replicas"],
    };
    let [desired, observed, replicas] = keys.map(|key| case.get(key));
    let takes_both = operation.second_argument == Some(Argument::Observed);
    if !takes_both && !desired.is_null() && !observed.is_null() {
        return Err(fault(&observed, format_args!("{} takes one object", operation.name)));
    }
    let first = if is_karmadas && !takes_both && desired.is_null() { &observed } else { &desired };
    let whole = |object: &Field<'_>| {
        let parts = [object.clone(), object.get("apiVersion"), object.get("kind")];
        let missing = parts.into_iter().find(|part| part.is_blank());
        missing.map_or_else(|| Ok(object.to_json()), |part| Err(fault(&part, "is required")))
    };
    let items = case.get("statusItems");
    let second = operation.second_argument.map(|argument| match argument {
        Argument::Observed => whole(&observed),
        Argument::Replicas => Ok(json!(replicas.as_int().unwrap_or(0))),
        Argument::StatusItems => {
            let decoded = STATUS_ITEMS.decode(&items.to_json(), "statusItems");
            let mut decoded = decoded.map_err(|problem| fault(&items, problem))?;
            for item in decoded.as_array_mut().into_iter().flatten().filter_map(Json::as_object_mut)
            {
                item.entry("clusterName").or_insert(json!(""));
            }
            Ok(decoded)
        }
    });
    Ok((**first, [whole(first)].into_iter().chain(second).collect::<Result<_, _>>()?))
}

fn check_ours(case: &Field<'_>, operation: &Operation) -> Result<(), Finding> {
    let takes = |argument| operation.second_argument == Some(argument);
    for (key, argument) in
        [("replicas", Argument::Replicas), ("statusItems", Argument::StatusItems)]
    {
        if !case.get(key).is_null() && !takes(argument) {
            return Err(fault(&case.get(key), format_args!("has no place in {}", operation.name)));
        }
    }
    let needed =
        ["name", "expect"].into_iter().chain(takes(Argument::Replicas).then_some("replicas"));
    if let Some(key) = needed.into_iter().find(|key| case.get(key).is_null()) {
        return Err(Finding::at(FieldPath::of(&[key]), Pointing::Value, "is required"));
    }
    let expect = case.get("expect");
    if !expect.get("error").is_null() && expect.entries().count() > 1 {
        return Err(fault(&expect.get("error"), "a script that fails has no results to expect"));
    }
    let absent = expect.get("absent").items().map(|pointer| (pointer.text(), pointer));
    for (pointer, field) in expect.get("fields").entries().chain(absent) {
        let Some(rest) = pointer.strip_prefix('/') else {
            return Err(fault(&field, "a JSON pointer begins with `/`"));
        };
        result_named(operation, rest.split('/').next().unwrap_or(rest), &field)?;
    }
    Ok(())
}
