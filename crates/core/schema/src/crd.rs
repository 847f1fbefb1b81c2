//! Reads the resources that a CustomResourceDefinition defines.

use portcullis_value::{Field, FieldPath, Value};

use crate::open_api::Holder;
use crate::{Gvk, Invalid, Resource, Schema, Scope};

/// The group of CustomResourceDefinitions.
pub const CRD_GROUP: &str = "apiextensions.k8s.io";
pub const CRD_KIND: &str = "CustomResourceDefinition";

pub fn crd_resource() -> Resource {
    Resource::new(Gvk::new(CRD_GROUP, "v1", CRD_KIND), "customresourcedefinitions", Scope::Cluster)
}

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
    let is_converted = spec.at(&["conversion", "strategy"]).text() == "Webhook";
    let (mut resources, mut earlier) = (Vec::<Resource>::new(), None);
    for version in served {
        let gvk = Gvk::new(group, required(&version.get("name"))?, kind);
        let written = version.at(&["schema", "openAPIV3Schema"]).present();
        let has_status = version.at(&["subresources", "status"]).is_map();
        // Versions often repeat one schema, which is most of what a resource takes in memory.
        let is_repeated = earlier.replace((written, has_status)) == Some((written, has_status));
        let schema = match resources.last() {
            Some(last) if is_repeated => last.schema.clone(),
            _ => written.map(|schema| Schema::of_crd(schema, has_status, is_converted).into()),
        };
        resources.push(Resource { schema, has_crd: true, ..Resource::new(gvk, plural, scope) });
    }
    Ok(resources)
}

/// Why an API server refuses the rules in a CRD's `x-kubernetes-validations`. `old` is the stored CRD
/// of an update, or `null`.
pub fn crd_rule_errors(crd: Value<'_>, old: Value<'_>) -> Vec<Invalid> {
    const SCHEMA: [&str; 2] = ["schema", "openAPIV3Schema"];
    let (mut errors, mut earlier) = (Vec::new(), None);
    for version in Field::root(crd).at(&["spec", "versions"]).items() {
        let schema = version.at(&SCHEMA);
        if earlier.replace(*schema) == Some(*schema) {
            continue;
        }
        let is_stored = (old.at(&["spec", "versions"]).items())
            .any(|old| old.get("name") == *version.get("name") && old.at(&SCHEMA) == *schema);
        let holder = if is_stored { Holder::StoredCrd } else { Holder::Crd };
        let found = Schema::of_crd(*schema, false, false).rule_errors_in(holder).into_iter();
        errors
            .extend(found.map(|error| Invalid { path: schema.path().join(&error.path), ..error }));
    }
    errors
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;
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
    fn only_versions_with_one_schema_share_it() {
        let mut crd = crd(&json!({}));
        let version = |name, of| {
            let schema = json!({"type": "object", "properties": {"age": {"type": of}}});
            json!({"name": name, "served": true, "schema": {"openAPIV3Schema": schema}})
        };
        crd["spec"]["versions"] =
            json!([version("v3", "integer"), version("v2", "integer"), version("v1", "string")]);
        let resources = resources_of_crd(Document::from(crd).root()).unwrap();
        let [a, b, c] = [0, 1, 2].map(|place| resources[place].schema.clone().unwrap());
        assert!(std::sync::Arc::ptr_eq(&a, &b));
        let goose = Document::from(json!({"age": 3}));
        assert_eq!([b, c].map(|schema| schema.faults(goose.root()).len()), [0, 1]);
    }

    #[test]
    fn a_crd_without_a_plural_is_refused() {
        let mut crd = crd(&json!({}));
        crd["spec"]["names"]["plural"] = json!(null);
        let error = resources_of_crd(Document::from(crd).root()).unwrap_err();
        assert!(error.to_string().starts_with("spec.names.plural: "), "{error}");
    }
}
