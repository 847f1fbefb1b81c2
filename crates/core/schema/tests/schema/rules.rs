use portcullis_schema::{crd_rule_errors, resources_of_crd};

use portcullis_value::Value;

use super::*;

fn crd(spec: &Json) -> Document {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    Document::from(json!({"spec": {
        "group": "farm.example", "scope": "Cluster", "names": {"kind": "Goose", "plural": "geese"},
        "versions": [{"name": "v1", "served": true, "schema": schema}],
    }}))
}

fn said(spec: &Json, value: &Json) -> Vec<String> {
    let (goose, object) =
        (resources_of_crd(crd(spec).root()).unwrap().remove(0), json!({"spec": value}));
    let (object, old) = (Document::from(object), Value::null());
    assert_eq!(goose.validate_sketch(object.root(), old), []);
    goose.validate(object.root(), old).iter().map(ToString::to_string).collect()
}

#[test]
fn a_broken_rule_names_its_field_and_says_why() {
    let spec = json!({
        "type": "object", "additionalProperties": {"type": "integer"},
        "x-kubernetes-validations": [
            {"rule": "self['a.b'] > 1", "fieldPath": "['a.b']", "message": "too few"},
            {"rule": "size(self) > 1"},
            {"rule": "self.c > 1", "message": "c is small"},
            {"rule": "self.unheardOf()"},
        ],
    });
    let said = said(&spec, &json!({"a.b": 1}));
    assert_eq!(
        said[..3],
        [
            "spec[a.b]: too few",
            "spec: failed rule: size(self) > 1",
            "spec: c is small (the rule could not be evaluated: no such key: c)",
        ]
    );
    assert!(said[3].contains("the rule does not compile"), "{said:?}");
}

#[test]
fn a_stored_crd_may_keep_a_costly_rule() {
    let rules = json!([{"rule": "self.all(x, x.matches('a'))"}]);
    let crd = crd(
        &json!({"type": "array", "items": {"type": "string", "maxLength": 100}, "x-kubernetes-validations": rules}),
    );
    let [error] = &crd_rule_errors(crd.root(), Value::null())[..] else { panic!() };
    assert!(error.problem.starts_with("has an estimated cost"), "{error}");
    assert_eq!(crd_rule_errors(crd.root(), crd.root()), []);
}
