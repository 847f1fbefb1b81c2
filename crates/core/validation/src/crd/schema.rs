//! The OpenAPI schema of a CRD's version, which must be structural.

use portcullis_re2::Pattern;
use portcullis_schema::{Invalid, Schema};
use portcullis_value::{Step, Value, View};

use crate::field::{Field, unique};

pub(super) const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub(super) const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";
pub(super) const LIST_TYPE: &str = "x-kubernetes-list-type";
const MAP_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const TYPES: [&str; 6] = ["object", "array", "string", "integer", "number", "boolean"];
const UNSUPPORTED: [&str; 7] = [
    "$ref",
    "$schema",
    "additionalItems",
    "definitions",
    "dependencies",
    "id",
    "patternProperties",
];

/// Where in an object the field of a schema is.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// It is a whole object, with `apiVersion`, `kind` and `metadata`.
    pub(super) is_resource: bool,
    /// It is below a list whose items have no keys, and so has no old value.
    pub(super) is_uncorrelated: bool,
    is_in_metadata: bool,
}

pub(super) fn validate(root: Field<'_>, has_status: bool) {
    root.get("type").one_of(&["object"]);
    root.get("nullable").forbidden_if(true, "at the root");
    root.get("additionalProperties").forbidden_if(true, "at the root");
    if has_status {
        let for_whole =
            ["allOf", "anyOf", "oneOf", "not", "default", "enum", "maxProperties", "minProperties"];
        for key in
            for_whole.into_iter().chain([EMBEDDED, INT_OR_STRING, LIST_TYPE, MAP_KEYS, MAP_TYPE])
        {
            root.get(key).forbidden_if(true, "at the root with the subresource status");
        }
    }
    for key in ["apiVersion", "kind", "metadata"] {
        root.at(&["properties", key, "default"]).forbidden_if(true, "for this field");
    }
    let metadata = root.at(&["properties", "metadata"]);
    let others = metadata.entries().filter(|(key, _)| {
        !matches!(*key, "type" | "properties" | "default" | "example" | "externalDocs")
    });
    let fields = metadata.get("properties").entries();
    for (_, other) in
        others.chain(fields.filter(|(key, _)| !matches!(*key, "name" | "generateName")))
    {
        other.refuse("a schema can restrict only the name and generateName of metadata; remove it");
    }
    for (_, name) in metadata.get("properties").entries() {
        name.get("default").forbidden_if(true, "in metadata");
    }
    structural(root, Place { is_resource: true, ..Place::default() });
}

fn structural(schema: Field<'_>, place: Place) {
    let place = Place { is_resource: place.is_resource || schema.has(EMBEDDED), ..place };
    let before = schema.refusals();
    keywords(schema);
    let kind = schema.get("type");
    kind.required_if(
        !schema.has(INT_OR_STRING) && !schema.has(PRESERVES),
        "in a structural schema",
    );
    schema.get("items").required_if(kind.text() == "array", "for an array");
    if schema.has(INT_OR_STRING) {
        schema.at_most_one_of(&[INT_OR_STRING, PRESERVES, EMBEDDED]);
    }
    if place.is_resource {
        resource(schema);
    }
    merging(schema);
    branches(schema, *schema, is_int_or_string_form(schema));

    let inner = Place { is_resource: false, ..place };
    for (name, property) in schema.get("properties").entries() {
        let is_in_metadata = place.is_in_metadata || (place.is_resource && name == "metadata");
        structural(property, Place { is_in_metadata, ..inner });
    }
    if let Some(values) = schema.given("additionalProperties").filter(|it| it.is_map()) {
        structural(values, inner);
    }
    if let Some(items) = schema.given("items").filter(|it| it.is_map()) {
        let is_uncorrelated = place.is_uncorrelated || schema.get(LIST_TYPE).text() != "map";
        structural(items, Place { is_uncorrelated, ..inner });
    }
    // Defaults mean nothing under a schema that is itself refused.
    if schema.refusals() == before {
        schema
            .given("default")
            .into_iter()
            .filter(|_| !place.is_in_metadata)
            .for_each(|it| default(it, *schema));
    }
}

/// What holds inside `allOf` and the like too.
fn keywords(schema: Field<'_>) {
    for (key, value) in schema.entries() {
        match key {
            "type" => _ = value.one_of(&TYPES),
            "uniqueItems" => value.refuse("cannot be true; use `x-kubernetes-list-type: set`"),
            "items" if value.is_list() => value.refuse("must be one schema, not a list"),
            "additionalProperties" if !value.is_true() => {
                _ = schema.at_most_one_of(&["properties", key])
            }
            "pattern" => {
                if let Some(error) =
                    Pattern::parse(value.text()).err().filter(|it| !it.is_over_limit())
                {
                    value.refuse(format_args!("is not a regular expression: {error}"));
                }
            }
            PRESERVES if !value.is_true() => value.refuse("can only be true; remove it"),
            _ if UNSUPPORTED.contains(&key) => value.refuse("is not supported in a CRD; remove it"),
            _ => {}
        }
    }
}

fn resource(schema: Field<'_>) {
    if schema.has(EMBEDDED) {
        schema.get("type").required().one_of(&["object"]);
        schema.get("properties").required_if(
            !schema.has(PRESERVES),
            "in an embedded resource that keeps no unknown fields",
        );
        schema.get("additionalProperties").forbidden_if(true, "in an embedded resource");
    }
    for (key, kind) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        if let Some(property) = schema.get("properties").given(key) {
            property.get("type").required().one_of(&[kind]);
        }
    }
}

fn merging(schema: Field<'_>) {
    let kind = schema.get("type").text();
    schema
        .get(MAP_TYPE)
        .forbidden_if(kind != "object", "unless the type is object")
        .one_of(&["atomic", "granular"]);
    let list = schema.get(LIST_TYPE).forbidden_if(kind != "array", "unless the type is array");
    let list = list.one_of(&["atomic", "set", "map"]).text();
    let keys =
        schema.get(MAP_KEYS).only_and_always(list == "map", "with `x-kubernetes-list-type: map`");
    let items = schema.get("items");
    items
        .get("nullable")
        .forbidden_if(matches!(list, "set" | "map"), "for the items of a set or a map");
    if list == "set" {
        let is_atomic = match items.get("type").text() {
            "object" => items.get(MAP_TYPE).text() == "atomic",
            "array" => matches!(items.get(LIST_TYPE).text(), "" | "atomic"),
            _ => true,
        };
        items.refuse_if(!is_atomic, "must be scalars or atomic in a set");
    } else if list == "map" {
        items.get("type").required().one_of(&["object"]);
        unique(keys.items());
        for key in keys.items() {
            let property = items.get("properties").get(key.text());
            let is_scalar =
                !property.is_null() && !matches!(property.get("type").text(), "object" | "array");
            key.refuse_if(!is_scalar, "must name a scalar property of the items");
            let is_there = items.get("required").lists(key.text()) || property.has("default");
            key.refuse_if(!is_there, "must name a property that is required or has a default");
            property.get("nullable").forbidden_if(true, "for a key of a list");
        }
    }
}

/// Whether `anyOf` says "an integer or a string", the one way in which a branch may have types.
fn is_int_or_string_form(schema: Field<'_>) -> bool {
    let only_type = |branch: Field<'_>, kind| {
        branch.entries().all(|(key, _)| matches!(key, "type" | "example" | "externalDocs"))
            && branch.get("type").text() == kind
    };
    let branches = schema.each("anyOf");
    branches.len() == 2 && branches.zip(["integer", "string"]).all(|(it, kind)| only_type(it, kind))
}

fn branches(schema: Field<'_>, outer: Value<'_>, skips_any_of: bool) {
    for (index, branch) in schema.each("allOf").enumerate() {
        let is_own = schema.identity() == outer.identity();
        restriction(branch, is_own && index == 0 && is_int_or_string_form(branch));
    }
    let any_of = schema.each("anyOf").filter(|_| !skips_any_of);
    for branch in any_of.chain(schema.each("oneOf")).chain(schema.given("not")) {
        restriction(branch, false);
    }
}

/// A branch can restrict values, and say nothing about their structure.
fn restriction(branch: Field<'_>, skips_any_of: bool) {
    keywords(branch);
    for (key, value) in branch.entries() {
        let is_structure = matches!(key, "type" | "default" | "title" | "description" | "nullable")
            || (key == "additionalProperties" && !matches!(value.view(), View::Bool(false)))
            || key.starts_with("x-kubernetes-");
        value.forbidden_if(is_structure, "inside allOf, anyOf, oneOf and not");
    }
    branch.at(&["properties", "metadata"]).forbidden_if(true, "inside allOf, anyOf, oneOf and not");
    branches(branch, Value::null(), skips_any_of);
    let properties = branch.get("properties").entries().map(|(_, property)| property);
    properties.chain(branch.given("items")).for_each(|inner| restriction(inner, false));
}

fn default(default: Field<'_>, schema: Value<'_>) {
    let Ok(schema) = Schema::from_open_api(schema) else { return };
    // A server is more lenient with a default: about metadata, `1.0` as an integer, and repeats.
    let counts = |invalid: &Invalid| {
        let value = invalid.path.value_in(*default);
        !invalid.path.steps().contains(&Step::Key("metadata".into()))
            && !matches!(value.view(), View::Float(number) if number.fract() == 0.0)
            && !invalid.problem.starts_with("repeats")
    };
    if let Some(invalid) = schema.validate(*default).into_iter().find(counts) {
        default.refuse(format_args!("does not fit its own schema: {invalid}"));
    }
}
