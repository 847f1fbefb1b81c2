use portcullis_gatekeeper::Settings;
use serde_json::{Value as Json, json};

use crate::support::*;

const VALIDATION: &str = "/spec/crd/spec/validation";

#[track_caller]
fn assert_says(said: &[String], words: &str) {
    assert!(said.iter().any(|line| line.contains(words)), "nothing says {words:?}: {said:?}");
}

fn sized(schema: &Json) -> Json {
    with(showing("input.parameters"), VALIDATION, json!({"openAPIV3Schema": schema}))
}

#[test]
fn the_names_that_old_templates_give_are_ignored() {
    let template = with(showing("1"), "/spec/crd/spec/names/plural", json!("gates"));
    let (faults, notices) = remarks(&[template]);
    assert_eq!(faults, [""; 0]);
    assert_says(&notices, "names.plural: is ignored");
}

#[test]
fn a_faulty_template_is_refused_with_its_reason() {
    let check = |expression: &str| json!({"validations": [{"expression": expression}]});
    let library = |module: &str| with(showing("1"), "/spec/targets/0/libs", json!([module]));
    for (template, reason) in [
        (with(showing("1"), "/metadata/name", json!("door")), "metadata.name: must be \"gate\""),
        (
            with(showing("1"), "/spec/targets", json!([])),
            "spec.targets: must have exactly one item",
        ),
        (
            with(showing("1"), "/spec/targets/0/target", json!("x")),
            "must be admission.k8s.gatekeeper.sh",
        ),
        (
            with(showing("1"), "/spec/targets/0/lib", json!([])),
            "unknown field; did you mean \"libs\"?",
        ),
        (
            with(showing("1"), "/spec/targets/0/operations", json!(["*", "DELETE"])),
            "`*` must stand alone",
        ),
        (
            with(showing("1"), "/apiVersion", json!("templates.gatekeeper.sh/v2")),
            "the version must be v1",
        ),
        (template(json!({})), "needs `rego`, or `code`"),
        (rego("deny { true }"), "has no rule named `violation`"),
        (
            rego("violation[x] { y }"),
            "rego: the Rego does not compile: line 2: rego_unsafe_var_error",
        ),
        (rego("import rego.v1\nviolation contains 1 if true"), "rego.v1"),
        (showing("data.secrets"), "data.secrets"),
        (showing("http.send({})"), "http.send"),
        (library("package helpers\nx = 1"), "libs[0]: its package must be below `lib`"),
        (library("package lib.helpers\nx = "), "libs[0]: the Rego does not compile"),
        (
            cel(check("params.size > 1")),
            "validations[0].expression: the expression does not compile",
        ),
        (cel(check("authorizer.path('/').check('get').allowed()")), "authorizer"),
        (
            cel(json!({"variables": [{"name": "params", "expression": "1"}]})),
            "\"params\" is reserved",
        ),
        (cel(json!({"validations": "true"})), "validations: must be a list"),
        (cel(json!({"failurePolicy": "ignore"})), "must be Fail or Ignore"),
        (sized(&json!({"properties": {}})), "openAPIV3Schema.type: must be"),
    ] {
        assert_says(&remarks(&[template]).0, reason);
    }
}

#[test]
fn a_faulty_constraint_is_refused_with_its_reason() {
    let template = sized(
        &json!({"type": "object", "properties": {"size": {"type": "integer", "minimum": 1}}}),
    );
    let scoped =
        |entry| json!({"enforcementAction": "scoped", "scopedEnforcementActions": [entry]});
    for (spec, reason) in [
        (json!({"match": {"namespace": ["a"]}}), "spec.match.namespace: unknown field"),
        (json!({"match": {"namespaces": ["a*b"]}}), "namespaces[0]: \"a*b\" may have only a-z"),
        (json!({"match": {"name": "a.b"}}), "spec.match.name: \"a.b\" may have only"),
        (json!({"match": {"source": "generated"}}), "must be All, Original or Generated"),
        (
            json!({"match": {"labelSelector": {"matchExpressions": [{"key": "a", "operator": "Is"}]}}}),
            "must be In",
        ),
        (json!({"enforcementAction": "block"}), "must be deny, warn, dryrun or scoped"),
        (json!({"enforcementAction": "scoped"}), "scopedEnforcementActions: is required"),
        (
            scoped(json!({"action": "deny", "enforcementPoints": [{"name": "webhook"}]})),
            "not \"webhook\"",
        ),
        (json!({"parameters": {"size": 0}}), "spec.parameters.size: must be at least 1"),
        (json!({"parameters": {"sizes": 1}}), "spec.parameters.sizes: unknown field"),
    ] {
        assert_says(&remarks(&[template.clone(), constraint(spec)]).0, reason);
    }
    let with_parameters = constraint(json!({"parameters": {}}));
    assert_says(
        &remarks(&[showing("1"), with_parameters]).0,
        "the template has no openAPIV3Schema",
    );
    let edition = load(&[constraint(json!({}))], Settings::default());
    let remarks = &edition.standings[0].remarks;
    assert!(remarks.faults.is_empty());
    assert_eq!(remarks.missing[0].to_string(), "kind: no ConstraintTemplate defines \"Gate\"");
}

#[test]
fn other_kinds_are_refused_by_name() {
    let of = |api_version, kind| object(api_version, kind, "a", json!({}));
    for (object, reason) in [
        (
            of("externaldata.gatekeeper.sh/v1beta1", "Provider"),
            "spec.url: must begin with https://",
        ),
        (
            of("mutations.gatekeeper.sh/v1", "Asign"),
            "\"Asign\" of \"mutations.gatekeeper.sh\" is not supported",
        ),
        (of("constraint.gatekeeper.sh/v1beta1", "Gate"), "is not supported"),
        (of("config.gatekeeper.sh/v1alpha1", "Config"), "must be \"config\""),
    ] {
        assert_says(&remarks(&[object]).0, reason);
    }
}

#[test]
fn what_gatekeeper_passes_over_is_pointed_out() {
    let elsewhere = with(config(json!({})), "/metadata/namespace", json!("default"));
    for (objects, notice) in [
        (
            vec![cel(json!({"matchConditions": []}))],
            "has no effect, as in Gatekeeper; write matchCondition",
        ),
        (
            vec![showing("1"), constraint(json!({"match": {"scope": "cluster"}}))],
            "it stands for both",
        ),
        (vec![elsewhere], "only the Config in namespace gatekeeper-system has any effect"),
    ] {
        let (faults, notices) = remarks(&objects);
        assert_eq!(faults, NONE);
        assert_says(&notices, notice);
    }
}

#[test]
fn defaults_need_an_object_to_go_in() {
    let items =
        json!({"type": "object", "properties": {"mode": {"type": "string", "default": "ro"}}});
    let fields = json!({"size": {"type": "integer", "default": 3}, "paths": {"type": "array", "items": items}});
    let template = sized(&json!({"type": "object", "properties": fields}));
    for (spec, shown) in [
        (json!({}), "deny: {}"),
        (json!({"parameters": {"paths": [{}]}}), r#"deny: {"paths": [{"mode": "ro"}], "size": 3}"#),
    ] {
        assert_eq!(World::new(&[template.clone(), constraint(spec)]).judge(&pod("a/b")), [shown]);
    }
}

#[test]
fn a_stored_constraint_never_stops_denying_because_something_broke() {
    let judge = |objects: &[Json]| World::set_up(objects, Settings::default()).judge(&pod("a/b"));
    let said = judge(&[showing("http.send({})"), constraint(json!({}))]);
    assert_says(&said, "deny: the rule reached no verdict: its template is at fault");
    let stale = constraint(json!({"parameters": {"old": 1}}));
    assert_eq!(judge(&[sized(&json!({"type": "object"})), stale]), [r#"deny: {"old": 1}"#]);
}

#[test]
fn the_field_rego_beats_a_listed_one_and_a_setting_makes_it_beat_cel() {
    let mut template = showing("\"field\"");
    template["spec"]["targets"][0]["code"] = json!([
        {"engine": "Rego", "source": {"rego": "package gate\nviolation[{\"msg\": \"listed\"}] { true }"}},
        {"engine": "K8sNativeValidation", "source": {"validations": [{"expression": "false", "message": "cel"}]}},
    ]);
    for (force_rego, said) in [(false, "deny: cel"), (true, "deny: field")] {
        let settings = Settings { force_rego, ..Settings::default() };
        let world = World::set_up(&[template.clone(), constraint(json!({}))], settings);
        assert_eq!(world.judge(&pod("a/b")), [said]);
    }
}
