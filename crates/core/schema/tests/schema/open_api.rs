use portcullis_schema::Schema;

use super::*;

fn strict(schema: Json) -> Result<Schema, String> {
    Schema::from_open_api(Document::from(schema).root()).map_err(|error| error.to_string())
}

fn lenient(schema: Json) -> Schema {
    Schema::from_open_api_lenient(Document::from(schema).root()).unwrap()
}

fn said(schema: &Schema, value: Json) -> Vec<String> {
    schema.validate(Document::from(value).root()).iter().map(ToString::to_string).collect()
}

#[test]
fn each_broken_limit_is_named_with_its_field() {
    let schema = strict(json!({"type": "object", "required": ["name"], "properties": {
        "name": {"type": "string"},
        "big": {"type": "integer", "maximum": 9_007_199_254_740_992_i64},
        "mode": {"type": "string", "enum": ["a", "b"]},
        "tags": {"type": "array", "uniqueItems": true, "items": {"type": "string", "pattern": "^a", "maxLength": 1}},
    }}));
    let value = json!({"nmae": "a", "big": 9_007_199_254_740_993_i64, "mode": "c", "tags": ["a", "a", "bé"]});
    assert_eq!(
        said(&schema.unwrap(), value),
        [
            r#"nmae: unknown field; did you mean "name"?"#,
            "name: is required",
            "big: must be at most 9007199254740992",
            r#"mode: must be one of "a", "b""#,
            "tags: must not repeat an item",
            "tags[2]: must have at most 1 character, not 2",
            r#"tags[2]: must match "^a""#,
        ]
    );
}

#[test]
fn a_lenient_schema_checks_what_it_names_and_keeps_the_rest() {
    let open_api =
        json!({"properties": {"repos": {"items": {"type": "string"}}, "n": {"default": 1}}});
    assert!(strict(open_api.clone()).unwrap_err().starts_with("type: must be array, "));
    let schema = lenient(open_api);
    assert_eq!(
        said(&schema, json!({"repos": [[]], "other": 1})),
        ["repos[0]: must be a string, not a list"]
    );
    assert_eq!(said(&schema, json!({"repos": "a"})), [""; 0]);
    let mut value = json!({"other": 1});
    schema.apply_defaults(&mut value);
    assert_eq!(value, json!({"other": 1, "n": 1}));
}

#[test]
fn a_malformed_schema_is_refused() {
    for (field, reason) in [
        (json!({"type": "text"}), ".type: must be array, "),
        (json!({"type": "array"}), ".items: must be the schema of the items"),
        (json!({"type": "string", "pattern": "("}), ".pattern: "),
        (json!({"type": "string", "required": true}), ".required: must be a list of names"),
        (json!({"type": "string", "maxLength": -1}), ".maxLength: must be an integer, 0 or more"),
        (json!({"type": "number", "multipleOf": 0}), ".multipleOf: must be a number above 0"),
        (json!("string"), ": a schema must be a map, not a string"),
    ] {
        let error = strict(json!({"type": "object", "properties": {"a": field}})).unwrap_err();
        assert!(error.starts_with(&format!("properties.a{reason}")), "{error}");
    }
}

#[test]
fn keywords_without_effect_are_listed() {
    let schema =
        lenient(json!({"requird": [], "x-kubernetes-validations": [], "items": {"$ref": "#"}}));
    let unevaluated =
        schema.unevaluated_keywords().iter().map(|k| format!("{} at {}", k.name, k.field));
    let expected = ["x-kubernetes-validations at x-kubernetes-validations", "$ref at items[$ref]"];
    assert_eq!(unevaluated.collect::<Vec<_>>(), expected);
    assert_eq!(schema.unknown_keywords()[0].name, "requird");
}

#[test]
fn the_deepest_schemas_fit_the_stack() {
    let nest = |key: &str, inner| (0..254).fold(inner, |inner, _| Json::from_iter([(key, inner)]));
    assert_eq!(said(&lenient(nest("not", json!({"type": "string"}))), json!(1)).len(), 1);
    let maps = lenient(nest("additionalProperties", json!({"type": "string"})));
    assert_eq!(said(&maps, nest("a", json!(1))).len(), 1);
}
