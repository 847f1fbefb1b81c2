//! Policies that an API server will not store, and their neighbours that it will.

use serde_json::{Value as Json, json};

use super::dice::merged;
use super::policies::policy_object;
use super::store_policy;
use crate::cluster::control_plane::ControlPlane;
use crate::support::*;

/// Each with what we say of it; nothing if it is good.
fn edits() -> Vec<(Json, &'static str)> {
    let test = |expression| json!({"validations": [{"expression": expression}]});
    let with = |more: Json| json!({"validations": [merged(json!({"expression": "true"}), &more)]});
    let named = |name, expression| json!([{"name": name, "expression": expression}]);
    let rule = |more: Json| {
        let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["*"]});
        json!({"matchConstraints": {"resourceRules": [merged(rule, &more)]}})
    };
    vec![
        (test("object.spec.replicas > 1"), ""),
        (test("object.spec.paused"), "bool"),
        (test("objet.spec == null"), "did you mean 'object'"),
        (test("params == null"), "params"),
        (test("request.userInfo.name == ''"), "name"),
        (test("request.uid == ''"), "uid"),
        (test("namespaceObject.metadata.labels.size() == 1"), ""),
        (test("namespaceObject.kind == ''"), "kind"),
        (test("1 == 1.0"), "overload"),
        (test("1 < 1.5"), ""),
        (test("[1, 'a'].size() == 2"), "type"),
        (test("'a'.matches('(')"), "does not compile"),
        (test("math.greatest(1, 2) == 2"), "math"),
        (test("cel.bind(x, 1, x == 1)"), "bind"),
        (test("size(1, 2) == 0"), "size"),
        (test("Object{} != null"), "Object"),
        (test(" "), "must be a CEL expression"),
        (with(json!({"messageExpression": "object.metadata.name"})), "string"),
        (
            with(json!({"messageExpression": "authorizer.path('/').check('get').reason()"})),
            "authorizer",
        ),
        (with(json!({"message": "two\nlines"})), "one line"),
        (with(json!({"reason": "Teapot"})), "must be one of"),
        (json!({"validations": null}), "needs validations or auditAnnotations"),
        (json!({"failurePolicy": "fail"}), "must be Fail or Ignore"),
        (json!({"variables": named("a-b", "1")}), "not a valid CEL identifier"),
        (json!({"variables": named("a", "variables.a")}), "does not compile"),
        (
            json!({"variables": named("a", "true"), "matchConditions": named("c", "variables.a")}),
            "variables",
        ),
        (json!({"matchConditions": named("a b", "true")}), "name of a condition"),
        (json!({"auditAnnotations": [{"key": "k", "valueExpression": "null"}]}), ""),
        (json!({"auditAnnotations": [{"key": "k", "valueExpression": "1"}]}), "string"),
        (json!({"matchConstraints": null}), "at least one rule"),
        (
            json!({"matchConstraints": {"objectSelector": {"matchLabels": {"a b": "c"}}}}),
            "label key",
        ),
        (rule(json!({"operations": ["PATCH"]})), "must be CREATE"),
        (rule(json!({"apiVersions": []})), "at least one item"),
        (rule(json!({"scope": "namespaced"})), "must be Cluster"),
        (json!({"validation": []}), "did you mean \"validations\""),
    ]
}

pub(super) fn the_same_policies_are_refused(plane: &ControlPlane) {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["*"]});
    let good = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "true"}]});
    for (edit, reason) in edits() {
        let policy =
            policy_object("ValidatingAdmissionPolicy", "tried", &merged(good.clone(), &edit));
        let answer = store_policy(plane, &policy, "?dryRun=All&fieldValidation=Strict");
        assert_eq!(answer.is_ok(), reason.is_empty(), "{edit}: {answer:?}");
        let file = write(plane.folder.path(), "tried.json", policy.to_string());
        let run = check(namespace("a").to_string(), &["-p", &file, "-o", "json"]);
        let said = run.json()["errors"][0]["message"].as_str().unwrap_or("").to_owned();
        assert!(
            run.code == if answer.is_ok() { 0 } else { 2 } && said.contains(reason),
            "{edit}: {said}"
        );
    }
}
