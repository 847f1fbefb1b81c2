//! The crate through its public functions. The cluster tests compare it with an API server.
#![cfg(test)]

mod merge;
mod open_api;
mod rules;
mod stages;

use portcullis_schema::{Gvk, Resource, Scope, resources_of_crd};
use portcullis_value::Document;
use serde_json::{Value as Json, json};

fn resource(api_version: &str, kind: &str) -> Resource {
    Resource::new(Gvk::parse(api_version, kind).unwrap(), "", Scope::Namespaced)
}

/// A custom kind whose `spec` has these properties.
fn custom(properties: &Json) -> Resource {
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": properties}}});
    let crd = Document::from(json!({"spec": {
        "group": "farm.example", "scope": "Cluster", "names": {"kind": "Barn", "plural": "barns"},
        "versions": [{"name": "v1", "served": true, "schema": {"openAPIV3Schema": schema}}],
    }}));
    resources_of_crd(crd.root()).unwrap().remove(0)
}
