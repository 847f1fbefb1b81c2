//! The type that a schema gives `self`, with the largest sizes that its values can have.

use std::collections::BTreeMap;

use portcullis_cel::{DeclKind, DeclType, ListType};
use portcullis_value::Value;

use crate::open_api::Constraints;
use crate::shape::{Identity, Schema, Shape};

/// What has no limit of its own is bounded by the size of a request.
const MAX_REQUEST_BYTES: u64 = 3 << 20;
const MAX_BYTES_PER_CHARACTER: u64 = 4;
/// Kubernetes 1.34 does not know that names are short. Later releases do.
const MAX_NAME_LENGTH: u64 = 252;

/// A type, with the bytes that its smallest value takes in JSON.
struct Measured(DeclType, u64);

fn measured(kind: DeclKind, max_elements: u64, min_bytes: u64) -> Measured {
    Measured(DeclType { kind, max_elements }, min_bytes)
}

pub(super) fn decl_type(schema: &Schema) -> DeclType {
    measure(schema).0
}

/// How many values of this schema fit in a request.
pub(super) fn max_cardinality(schema: &Schema) -> u64 {
    MAX_REQUEST_BYTES / (measure(schema).1 + 1)
}

fn measure(schema: &Schema) -> Measured {
    let unconstrained = Constraints::default();
    let constraints = schema.constraints.as_deref().unwrap_or(&unconstrained);
    let most = |limit: Option<usize>, bytes_each: u64| {
        limit.map_or((MAX_REQUEST_BYTES - 2) / bytes_each, |most| most as u64)
    };
    match &schema.shape {
        Shape::Boolean => measured(DeclKind::Boolean, 0, 4),
        Shape::Integer => measured(DeclKind::Integer, 0, 1),
        Shape::Number => measured(DeclKind::Number, 0, 1),
        Shape::IntegerOrText => {
            let max_bytes = max_bytes(constraints).unwrap_or(u64::MAX).min(most(None, 1));
            measured(DeclKind::IntOrString, max_bytes, 1)
        }
        Shape::Text => match &*constraints.format {
            "byte" => measured(DeclKind::Byte, most(constraints.characters.most, 1), 2),
            "date" => measured(DeclKind::Date, 12, 12),
            "date-time" => measured(DeclKind::DateTime, 32, 21),
            "duration" => measured(DeclKind::Duration, 32, 3),
            _ => {
                let choices = constraints.choices.iter().flat_map(|list| list.root().items());
                let longest = choices.map(|choice| Value::text(choice).len() as u64).max();
                measured(
                    DeclKind::String,
                    max_bytes(constraints).or(longest).unwrap_or(most(None, 1)),
                    2,
                )
            }
        },
        Shape::List(item) => {
            let Measured(item, min_bytes) = measure(item);
            let list_type = match &schema.merging.identity {
                Identity::None => ListType::Atomic,
                Identity::Value => ListType::Set,
                Identity::Keys(keys) => ListType::Map(keys.clone()),
            };
            let kind = DeclKind::List(item.into(), list_type);
            measured(kind, most(constraints.items.most, min_bytes + 1), 2)
        }
        Shape::Object { fields, .. } => match schema.additional_properties().map(measure) {
            Some(Measured(value, min_bytes)) => {
                let max_entries = most(constraints.properties.most, min_bytes + 6);
                measured(DeclKind::Map(value.into()), max_entries, 2)
            }
            None => object(fields, constraints),
        },
        _ => measured(DeclKind::Unknown, 0, 1),
    }
}

fn max_bytes(constraints: &Constraints) -> Option<u64> {
    Some((constraints.characters.most? as u64).saturating_mul(MAX_BYTES_PER_CHARACTER))
}

fn object(fields: &BTreeMap<String, Schema>, constraints: &Constraints) -> Measured {
    let (mut types, mut min_bytes) = (BTreeMap::new(), 2);
    let declared = constraints.type_and_object_meta.as_ref();
    for (name, field) in fields {
        let field = declared.and_then(|declared| declared.field(name)).unwrap_or(field);
        let Measured(of_type, bytes) = match declared {
            Some(declared) if name == "metadata" && !declares_names(declared) => metadata(field),
            _ => measure(field),
        };
        if of_type.is_known() && field.default.is_none() && constraints.required.contains(name) {
            min_bytes += name.len() as u64 + bytes + 4;
        }
        types.insert(name.clone(), of_type);
    }
    measured(DeclKind::Object(types), 0, min_bytes)
}

/// Only a schema that declares all that rules see anyway can show them more of the metadata.
fn declares_names(declared: &Schema) -> bool {
    let metadata = declared.field("metadata");
    ["apiVersion", "kind"].iter().all(|key| declared.field(key).is_some())
        && ["name", "generateName"]
            .iter()
            .all(|key| metadata.and_then(|m| m.declared_field(key)).is_some())
}

fn metadata(declared: &Schema) -> Measured {
    let names = ["name", "generateName"].map(|key| {
        let limit = declared.field(key).and_then(|name| max_bytes(name.constraints.as_ref()?));
        let max_elements = limit.unwrap_or(u64::MAX).min(MAX_NAME_LENGTH * MAX_BYTES_PER_CHARACTER);
        (key.to_owned(), DeclType { kind: DeclKind::String, max_elements })
    });
    measured(DeclKind::Object(names.into()), 0, 2)
}
