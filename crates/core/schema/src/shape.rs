//! Field schemas: the names, types and defaults that a CRD declares, and functions to write them.

use std::collections::BTreeMap;

use portcullis_value::{Document, Value, View};
use serde_json::Value as Json;

use crate::built_in::{Definition, Scalar, Writing};
use crate::open_api::Constraints;

const TYPE_AND_OBJECT_META: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// What one field holds.
#[derive(Clone, Debug)]
pub struct Schema {
    pub(crate) shape: Shape,
    pub(crate) default: Option<Document>,
    pub(crate) nullable: bool,
    pub(crate) merging: Merging,
    pub(crate) writing: Writing,
    pub(crate) constraints: Option<Box<Constraints>>,
}

/// How two values of a field are merged.
#[derive(Clone, Debug, Default)]
pub(crate) struct Merging {
    /// What tells the items of a list apart.
    pub(crate) identity: Identity,
    /// Whether a map is only ever set whole. A field may overrule its type.
    pub(crate) is_atomic: Option<bool>,
    /// For `kubectl apply`, which goes by older annotations: what tells items apart,
    pub(crate) patch_identity: Identity,
    /// whether the keys of a map that the manifest lacks are cleared,
    pub(crate) retains_keys: bool,
    /// and whether the map is replaced.
    pub(crate) is_replaced: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Identity {
    /// The list is only ever set whole.
    #[default]
    None,
    /// The list is a set.
    Value,
    Keys(Vec<String>),
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Any,
    Text,
    Integer,
    Number,
    Boolean,
    IntegerOrText,
    /// A scalar that Kubernetes' own kinds parse further.
    Scalar(Scalar),
    /// A struct of Kubernetes' own kinds.
    Named(&'static Definition),
    /// That struct if the value is a map, and otherwise anything. No fault is seen inside.
    Loose(&'static Definition),
    List(Box<Schema>),
    /// `others` describes the keys that `fields` does not name. Without it they are unknown.
    Object {
        fields: BTreeMap<String, Schema>,
        others: Option<Box<Schema>>,
    },
}

impl From<Shape> for Schema {
    fn from(shape: Shape) -> Self {
        Self {
            nullable: matches!(shape, Shape::Any),
            shape,
            default: None,
            merging: Merging::default(),
            writing: Writing::default(),
            constraints: None,
        }
    }
}

/// Anything, unchecked.
pub fn any() -> Schema {
    Shape::Any.into()
}

pub fn text() -> Schema {
    Shape::Text.into()
}

pub fn integer() -> Schema {
    Shape::Integer.into()
}

/// As a quantity is in a CRD.
pub fn integer_or_text() -> Schema {
    Shape::IntegerOrText.into()
}

/// `true` or `false`.
pub fn boolean() -> Schema {
    Shape::Boolean.into()
}

/// A list of `item`.
pub fn list(item: Schema) -> Schema {
    Shape::List(Box::new(item)).into()
}

/// A map from any key to `value`.
pub fn map(value: Schema) -> Schema {
    Shape::Object { fields: BTreeMap::new(), others: Some(Box::new(value)) }.into()
}

/// A map with these fields and no others.
pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Schema)>) -> Schema {
    Schema::from(Shape::Object { fields: BTreeMap::new(), others: None }).and(fields)
}

/// A map whose fields are all strings.
pub fn texts(names: &[&str]) -> Schema {
    object(names.iter().map(|name| (*name, text())))
}

/// A whole object: these fields beside `apiVersion`, `kind` and `metadata`.
pub fn resource<'a>(fields: impl IntoIterator<Item = (&'a str, Schema)>) -> Schema {
    object(fields).with_identity()
}

impl Schema {
    /// The same map with more fields.
    pub fn and<'a>(mut self, more: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        if let Shape::Object { fields, .. } = &mut self.shape {
            fields.extend(more.into_iter().map(|(name, schema)| (name.to_owned(), schema)));
        }
        self
    }

    /// The same field with a default.
    pub fn or(self, default: impl Into<Json>) -> Self {
        Self { default: Some(default.into().into()), ..self }
    }

    pub(crate) fn with_identity(mut self) -> Self {
        if let Shape::Object { fields, .. } = &mut self.shape {
            let declared = TYPE_AND_OBJECT_META.map(|key| Some((key, fields.remove(key)?)));
            self.constraints.get_or_insert_default().type_and_object_meta =
                Some(object(declared.into_iter().flatten()));
        }
        let mut owner = texts(&["apiVersion", "kind", "name", "uid"])
            .and([("blockOwnerDeletion", boolean()), ("controller", boolean())]);
        owner.merging.is_atomic = Some(true);
        let (mut owners, mut finalizers) = (list(owner), list(text()));
        owners.merging.identity = Identity::Keys(vec!["uid".into()]);
        finalizers.merging.identity = Identity::Value;
        let metadata =
            texts(&["name", "generateName", "namespace", "uid", "resourceVersion"]).and([
                ("annotations", map(text())),
                ("creationTimestamp", text()),
                ("deletionGracePeriodSeconds", integer()),
                ("deletionTimestamp", text()),
                ("finalizers", finalizers),
                ("generation", integer()),
                ("labels", map(text())),
                ("managedFields", list(any())),
                ("ownerReferences", owners),
                ("selfLink", text()),
            ]);
        self.and([("apiVersion", text()), ("kind", text()), ("metadata", metadata)])
    }

    /// The schema that has the fields, where this one only names it.
    pub(crate) fn resolved(&self) -> &Self {
        match self.shape {
            Shape::Named(definition) => definition.schema(),
            _ => self,
        }
    }

    /// The schema of the items of a list.
    pub fn item(&self) -> Option<&Self> {
        if let Shape::List(item) = &self.shape { Some(item) } else { None }
    }

    /// The schema of one key of a map.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Shape::Object { fields, others } = &self.resolved().shape else { return None };
        fields.get(name).or(others.as_deref())
    }

    /// The fields of a map that can have no others.
    pub fn field_names(&self) -> Option<impl Iterator<Item = &str>> {
        let Shape::Object { fields, others: None } = &self.resolved().shape else { return None };
        Some(fields.keys().map(String::as_str))
    }

    /// The schema of the values of a map. Unknown fields that are merely kept have none.
    pub(crate) fn additional_properties(&self) -> Option<&Self> {
        let Shape::Object { others, .. } = &self.shape else { return None };
        let is_declared = |it: &&Self| {
            !matches!(it.shape, Shape::Any) || !it.nullable || it.constraints.is_some()
        };
        others.as_deref().filter(is_declared)
    }

    /// As [`field`](Self::field), with only what the schema itself declares.
    pub(crate) fn declared_field(&self, name: &str) -> Option<&Self> {
        let Shape::Object { fields, .. } = &self.shape else { return None };
        match self.constraints.as_ref().and_then(|own| own.type_and_object_meta.as_ref()) {
            Some(declared) if TYPE_AND_OBJECT_META.contains(&name) => declared.field(name),
            _ => fields.get(name).or_else(|| self.additional_properties()),
        }
    }

    /// Drops nulls and fills in defaults, as the API server does before admission.
    pub fn apply_defaults(&self, json: &mut Json) {
        if let Some(default) = self.default.as_ref().filter(|_| json.is_null()) {
            *json = default.root().to_json();
        }
        match (&self.shape, json) {
            (Shape::Named(_), json) => crate::built_in::reencode(self, json),
            (Shape::Any, json) => {
                let forms = self.constraints.iter().flat_map(|constraints| &constraints.forms);
                forms.for_each(|form| form.apply_defaults(json));
            }
            (Shape::List(schema), Json::Array(items)) => {
                items.iter_mut().for_each(|item| schema.apply_defaults(item));
            }
            (Shape::Object { fields, .. }, Json::Object(entries)) => {
                entries.retain(|key, value| {
                    !value.is_null() || self.field(key).is_none_or(|schema| schema.nullable)
                });
                for (name, schema) in fields {
                    if let Some(default) = &schema.default {
                        entries.entry(name).or_insert_with(|| default.root().to_json());
                    }
                }
                for (key, value) in entries.iter_mut().filter(|(_, value)| !value.is_null()) {
                    if let Some(schema) = self.field(key) {
                        schema.apply_defaults(value);
                    }
                }
            }
            _ => {}
        }
    }

    /// Whether two objects of this schema have the [`same`](Self::same) `spec`.
    pub fn same_spec(&self, a: Value<'_>, b: Value<'_>) -> bool {
        a.is_map()
            && b.is_map()
            && self.field("spec").is_some_and(|spec| spec.same(a.get("spec"), b.get("spec")))
    }

    /// Whether two values mean the same to a Go program: a missing field equals its default or,
    /// without one, its zero value.
    pub fn same(&self, a: Value<'_>, b: Value<'_>) -> bool {
        let default = self.default.as_ref().map_or_else(Value::null, Document::root);
        let (a, b) = (a.present().unwrap_or(default), b.present().unwrap_or(default));
        let both = |is: fn(Value<'_>) -> bool| [a, b].into_iter().all(|v| v.is_null() || is(v));
        match &self.resolved().shape {
            Shape::Any | Shape::Loose(_) => a == b,
            Shape::List(item) if both(|value| value.is_list()) => {
                a.items().len() == b.items().len()
                    && a.items().zip(b.items()).all(|(a, b)| item.same(a, b))
            }
            Shape::Object { fields, .. } if both(|value| value.is_map()) => {
                let only_in_b = b.entries().filter(|(key, _)| a.find(key).is_none());
                a.entries().chain(only_in_b).all(|(key, _)| match fields.get(key) {
                    Some(schema) => schema.same(a.get(key), b.get(key)),
                    None => a.find(key) == b.find(key),
                })
            }
            _ => {
                let is_zero = |value: Value<'_>| {
                    matches!(value.view(), View::Bool(false) | View::Int(0) | View::Text(""))
                };
                a == b || both(is_zero)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema() -> Schema {
        object([
            ("wait", integer().or(300)),
            ("name", text()),
            ("labels", map(text())),
            ("raw", any()),
            ("items", list(object([("mode", text().or("Fast"))]))),
            ("child", object([("mode", text().or("Slow"))])),
        ])
    }

    #[test]
    fn defaults_need_their_parent() {
        let mut json = json!({"wait": null, "name": null, "raw": null, "items": [{}]});
        schema().apply_defaults(&mut json);
        assert_eq!(json, json!({"wait": 300, "raw": null, "items": [{"mode": "Fast"}]}));
    }

    #[test]
    fn sameness_sees_through_defaults_and_zero_values_only() {
        let same_as_empty = |json: Json| {
            let (a, b) = (Document::from(json), Document::from(json!({})));
            assert_eq!(schema().same(a.root(), b.root()), schema().same(b.root(), a.root()));
            schema().same(a.root(), b.root())
        };
        assert!(same_as_empty(json!({"wait": 300, "name": "", "items": [], "labels": {}})));
        for different in [
            json!({"wait": 0}),
            json!({"labels": {"a": ""}}),
            json!({"raw": false}),
            json!({"items": [{}]}),
            json!({"items": "text"}),
            json!({"unknown": ""}),
        ] {
            assert!(!same_as_empty(different.clone()), "{different}");
        }
    }
}
