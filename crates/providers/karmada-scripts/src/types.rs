//! Karmada's Go types, through which status items go in and most results come out.

use portcullis_value::{FieldPath, Quantity, QuantityError};
use serde_json::{Map, Value as Json, json};

pub(crate) enum Type {
    Any,
    Text,
    Boolean,
    Int32,
    /// Zero is not the same as unset.
    OptionalInt64,
    Quantity,
    List(&'static Type),
    Map(&'static Type),
    Struct(&'static [(&'static str, Type)]),
}

use Type::{Any, Boolean, Int32, List, OptionalInt64, Struct, Text};

const EXPRESSIONS: Type =
    List(&Struct(&[("key", Text), ("operator", Text), ("values", List(&Text))]));
const NODE_SELECTOR_TERM: Type =
    Struct(&[("matchExpressions", EXPRESSIONS), ("matchFields", EXPRESSIONS)]);
const TOLERATION: Type = Struct(&[
    ("effect", Text),
    ("key", Text),
    ("operator", Text),
    ("tolerationSeconds", OptionalInt64),
    ("value", Text),
]);
const NODE_CLAIM: Type = Struct(&[
    ("hardNodeAffinity", Struct(&[("nodeSelectorTerms", List(&NODE_SELECTOR_TERM))])),
    ("nodeSelector", Type::Map(&Text)),
    ("tolerations", List(&TOLERATION)),
]);
const RESOURCES: Type = Type::Map(&Type::Quantity);
const COMPONENT_REQUIREMENTS: Type = Struct(&[
    ("nodeClaim", NODE_CLAIM),
    ("priorityClassName", Text),
    ("resourceRequest", RESOURCES),
]);

pub(crate) const REQUIREMENTS: Type = Struct(&[
    ("namespace", Text),
    ("nodeClaim", NODE_CLAIM),
    ("priorityClassName", Text),
    ("resourceRequest", RESOURCES),
]);
pub(crate) const COMPONENTS: Type = List(&Struct(&[
    ("name", Text),
    ("replicaRequirements", COMPONENT_REQUIREMENTS),
    ("replicas", Int32),
]));
pub(crate) const DEPENDENCIES: Type = List(&Struct(&[
    ("apiVersion", Text),
    ("kind", Text),
    (
        "labelSelector",
        Struct(&[("matchExpressions", EXPRESSIONS), ("matchLabels", Type::Map(&Text))]),
    ),
    ("name", Text),
    ("namespace", Text),
]));
pub(crate) const STATUS_ITEMS: Type = List(&Struct(&[
    ("applied", Boolean),
    ("appliedMessage", Text),
    ("clusterName", Text),
    ("health", Text),
    ("status", Any),
]));

/// An empty table comes out of Lua as a list.
pub(crate) fn as_map(json: Json) -> Json {
    if json.as_array().is_some_and(Vec::is_empty) { json!({}) } else { json }
}

pub(crate) fn quantity(json: &Json) -> Result<Quantity, QuantityError> {
    Quantity::parse(json.as_str().map_or(json.to_string(), |text| text.trim().to_owned()).as_str())
}

impl Type {
    /// What is left once Go has read and written it. Go ignores unknown fields, and the case of names.
    pub(crate) fn decode(&self, json: &Json, name: &str) -> Result<Json, String> {
        self.decode_at(json, &FieldPath::of(&[name]))
    }

    fn decode_at(&self, json: &Json, path: &FieldPath) -> Result<Json, String> {
        let wanted = match (self, json) {
            (_, Json::Null) | (Any, _) | (Text, Json::String(_)) | (Boolean, Json::Bool(_)) => {
                return Ok(json.clone());
            }
            (Int32, _) if json.as_i64().is_some_and(|it| i32::try_from(it).is_ok()) => {
                return Ok(json.clone());
            }
            (OptionalInt64, _) if json.is_i64() => return Ok(json.clone()),
            (Self::Quantity, _) => match quantity(json) {
                Ok(amount) => return Ok(amount.to_string().into()),
                Err(_) => "a quantity",
            },
            (List(item), Json::Array(items)) => {
                let decode = |(index, json)| item.decode_at(json, &path.index(index));
                return items.iter().enumerate().map(decode).collect();
            }
            (Self::Map(value), Json::Object(entries)) => {
                let decode = |(key, json): (&String, _)| {
                    Ok((key.clone(), value.decode_at(json, &path.key(key))?))
                };
                return entries.iter().map(decode).collect();
            }
            (Struct(fields), Json::Object(entries)) => return decode_struct(fields, entries, path),
            (Text, _) => "a string",
            (Boolean, _) => "a boolean",
            (Int32, _) => "a 32-bit integer",
            (OptionalInt64, _) => "an integer",
            (List(_), _) => "a list",
            _ => "a map",
        };
        Err(format!("{path} must be {wanted}, but it is {}", crate::compare::describe(Some(json))))
    }

    fn is_left_out(&self, json: &Json) -> bool {
        match self {
            Text => json == "",
            Boolean => json == false,
            List(_) => json == &json!([]),
            Self::Map(_) => json == &json!({}),
            _ => false,
        }
    }
}

fn decode_struct(
    fields: &[(&str, Type)],
    entries: &Map<String, Json>,
    path: &FieldPath,
) -> Result<Json, String> {
    let mut decoded = Map::new();
    for (name, field) in fields {
        let written = entries.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(name));
        let value =
            written.map_or(Ok(Json::Null), |(key, json)| field.decode_at(json, &path.key(key)))?;
        let value = if matches!(field, Int32) && value.is_null() { json!(0) } else { value };
        if !value.is_null() && !field.is_left_out(&value) {
            decoded.insert((*name).to_owned(), value);
        }
    }
    Ok(decoded.into())
}
