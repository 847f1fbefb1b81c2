//! Reads the resources that a CustomResourceDefinition defines.

use std::sync::Arc;

use portcullis_value::{Document, Field, FieldPath, Value};

use crate::shape::{Schema, Shape, any, map};
use crate::{Gvk, Resource, Scope};

/// The group of CustomResourceDefinitions.
pub const CRD_GROUP: &str = "apiextensions.k8s.io";
/// Their kind.
pub const CRD_KIND: &str = "CustomResourceDefinition";

/// A CRD that lacks what discovery needs.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct CrdError {
    /// The field at fault.
    pub field: FieldPath,
    /// What is wrong with it.
    pub problem: &'static str,
}

/// One resource for each served version.
pub fn resources_of_crd(crd: Value<'_>) -> Result<Vec<Resource>, CrdError> {
    fn fault(field: &Field<'_>, problem: &'static str) -> CrdError {
        CrdError { field: field.path(), problem }
    }
    fn required<'a>(field: &Field<'a>) -> Result<&'a str, CrdError> {
        let text = field.as_str().filter(|text| !text.is_empty());
        text.ok_or_else(|| fault(field, "a CustomResourceDefinition needs a string here"))
    }
    let crd = Field::root(crd);
    // The items of a list from the API server have no apiVersion.
    if !matches!(crd.get("apiVersion").text(), "" | "apiextensions.k8s.io/v1") {
        return Err(fault(&crd.get("apiVersion"), "only apiextensions.k8s.io/v1 is supported"));
    }
    let spec = crd.get("spec");
    let group = required(&spec.get("group"))?;
    let kind = required(&spec.at(&["names", "kind"]))?;
    let plural = required(&spec.at(&["names", "plural"]))?;
    let scope = Scope::parse(spec.get("scope").text())
        .ok_or_else(|| fault(&spec.get("scope"), "must be Namespaced or Cluster"))?;
    if !spec.get("versions").has_items() {
        return Err(fault(&spec.get("versions"), "must list at least one version"));
    }
    let served = spec.get("versions").items().filter(|version| version.get("served").is_true());
    served
        .map(|version| {
            let gvk = Gvk::new(group, required(&version.get("name"))?, kind);
            let schema = version.at(&["schema", "openAPIV3Schema"]).present();
            let schema = schema.map(|schema| Arc::new(convert(schema).with_identity()));
            Ok(Resource { schema, ..Resource::new(gvk, plural, scope) })
        })
        .collect()
}

fn convert(open_api: Value<'_>) -> Schema {
    let keeps_unknown = open_api.get("x-kubernetes-preserve-unknown-fields").is_true();
    let shape = match open_api.get("type").text() {
        _ if open_api.get("x-kubernetes-int-or-string").is_true() => Shape::IntegerOrText,
        "string" => Shape::Text,
        "integer" => Shape::Integer,
        "number" => Shape::Number,
        "boolean" => Shape::Boolean,
        "array" => Shape::List(Box::new(convert(open_api.get("items")))),
        "object" => {
            let additional = open_api.get("additionalProperties");
            let others = if additional.is_map() {
                Some(convert(additional))
            } else {
                (keeps_unknown || additional.is_true()).then(any)
            };
            let properties = open_api.get("properties").entries();
            let fields = properties.map(|(name, field)| (name.to_owned(), convert(field)));
            Shape::Object { fields: fields.collect(), others: others.map(Box::new) }
        }
        _ => Shape::Any,
    };
    let schema = Schema {
        shape,
        default: open_api.get("default").present().map(Document::from),
        nullable: open_api.get("nullable").is_true() || open_api.is_null(),
    };
    if open_api.get("x-kubernetes-embedded-resource").is_true() {
        let is_untyped = matches!(schema.shape, Shape::Any);
        return if is_untyped { map(any()) } else { schema }.with_identity();
    }
    schema
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn crd(schema: &serde_json::Value) -> serde_json::Value {
        json!({"apiVersion": "apiextensions.k8s.io/v1", "spec": {
            "group": "farm.example", "scope": "Cluster", "names": {"kind": "Goose", "plural": "geese"},
            "versions": [
                {"name": "v1", "served": true, "schema": {"openAPIV3Schema": schema}},
                {"name": "v0", "served": false},
            ],
        }})
    }

    #[test]
    fn served_versions_keep_their_fields_and_defaults() {
        let crd = crd(&json!({"type": "object", "properties": {
            "age": {"type": "integer", "default": 1},
            "port": {"x-kubernetes-int-or-string": true},
            "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        }}));
        let resources = resources_of_crd(Document::from(crd).root()).unwrap();
        let [goose] = &resources[..] else { panic!("{resources:?}") };
        assert_eq!(goose.qualified_plural(), "geese.farm.example");

        let mut object = json!({"kind": "Goose", "port": true, "free": {"a": 1}, "extra": 1});
        let schema = goose.schema.as_ref().unwrap();
        schema.apply_defaults(&mut object);
        assert_eq!(object["age"], 1);
        let faults = schema.faults(Document::from(object).root());
        assert_eq!(
            faults.iter().map(|f| f.path.to_string()).collect::<Vec<_>>(),
            ["extra", "port"]
        );
    }

    #[test]
    fn a_crd_without_a_plural_is_refused() {
        let mut crd = crd(&json!({}));
        crd["spec"]["names"]["plural"] = json!(null);
        let error = resources_of_crd(Document::from(crd).root()).unwrap_err();
        assert!(error.to_string().starts_with("spec.names.plural: "), "{error}");
    }
}
