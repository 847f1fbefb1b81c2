//! The fields for a parameter schema.

use serde_json::Value as Json;

use super::read::shown;
use super::{Column, Field, Scalar, Widget};
use crate::view::words::{items, text};

fn scalar(schema: &Json) -> Option<Scalar> {
    let words: Vec<_> = items(&schema["enum"]).iter().map(shown).collect();
    Some(match text(&schema["type"]) {
        "string" if !words.is_empty() => Scalar::OneOf(words),
        "string" => Scalar::Text,
        "integer" => Scalar::Integer,
        "number" => Scalar::Number,
        "boolean" => Scalar::Boolean,
        _ if schema["x-kubernetes-int-or-string"] == true => Scalar::IntegerOrText,
        _ => return None,
    })
}

/// The required ones first.
fn properties(schema: &Json) -> Vec<(&String, &Json, bool)> {
    let all = schema["properties"].as_object().into_iter().flatten();
    let is_required = |key: &String| items(&schema["required"]).iter().any(|name| name == key);
    let mut all: Vec<_> = all.map(|(key, property)| (key, property, is_required(key))).collect();
    all.sort_by_key(|(.., is_required)| !is_required);
    all
}

fn title(key: &str, schema: &Json) -> String {
    schema["title"].as_str().unwrap_or(key).into()
}

fn widget(schema: &Json) -> Option<Widget> {
    let item = &schema["items"];
    let column = |(key, property, _): (&String, &Json, bool)| {
        Some(Column {
            key: key.clone(),
            label: title(key, property),
            scalar: scalar(property)?,
            default: property["default"].clone(),
            example: shown(&schema["example"][0][key]),
            suggestions: Vec::new(),
        })
    };
    match (text(&schema["type"]), scalar(item)) {
        ("array", Some(Scalar::OneOf(words))) => Some(Widget::Ticks(words)),
        ("array", Some(scalar)) => Some(Widget::Lines(scalar)),
        ("array", None) => {
            let columns: Vec<_> =
                properties(item).into_iter().map(column).collect::<Option<_>>()?;
            (!columns.is_empty()).then_some(Widget::Rows(columns))
        }
        ("object", _) => scalar(&schema["additionalProperties"]).map(Widget::Pairs),
        _ => scalar(schema).map(Widget::One),
    }
}

/// A field for each parameter. Without a schema any parameters are taken, so they are written as YAML.
pub(crate) fn parameter_fields(schema: &Json) -> Vec<Field> {
    let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true
        || schema["additionalProperties"].is_object();
    if schema.is_null() || is_open {
        let help = "Whatever the policy expects, if anything.";
        return vec![Field::new("spec.parameters", "Parameters", Widget::Yaml).help(help)];
    }
    let field = |(key, property, is_required): (&String, &Json, bool)| Field {
        path: vec!["spec".into(), "parameters".into(), key.clone()],
        label: title(key, property),
        help: text(&property["description"]).into(),
        widget: widget(property).unwrap_or(Widget::Yaml),
        default: property["default"].clone(),
        example: match &property["example"] {
            Json::Array(entries) => entries.iter().map(shown).collect::<Vec<_>>().join("\n"),
            Json::Object(pairs) => pairs
                .iter()
                .take(1)
                .map(|(key, value)| format!("{key}\n{}", shown(value)))
                .collect(),
            one => shown(one),
        },
        is_required: is_required && property["default"].is_null(),
    };
    properties(schema).into_iter().map(field).collect()
}
