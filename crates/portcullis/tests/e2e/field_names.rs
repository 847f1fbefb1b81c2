//! CEL that names a field which its kinds lack gets a warning when it is loaded.

use serde_json::{Value as Json, json};

use crate::support::*;

const SLIP: &str = r#""hostNetwrok" is no field of spec in Pod; did you mean "hostNetwork"?"#;

fn load(policies: &[Json], more: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let file = write(folder.path(), "policies.json", stream(policies));
    check(namespace("shop").to_string(), &[&["-p", &file], more].concat())
}

#[track_caller]
fn assert_warns(policies: &[Json], expected: &[&str]) {
    let said = load(policies, &[]).succeeded().stderr;
    let warnings: Vec<_> = said.lines().filter(|line| line.contains("is no field")).collect();
    assert_eq!(warnings.len(), expected.len(), "{said}");
    assert!(warnings.iter().zip(expected).all(|(line, end)| line.ends_with(end)), "{said}");
}

fn with_cel(kinds: &[&str], cel: &Json) -> [Json; 2] {
    let policy = json!({"match": {"kinds": kinds}, "source": {"cel": cel}});
    [own("Policy", "p", &policy), own("Rule", "r", &json!({"policy": "p"}))]
}

fn testing(kinds: &[&str], expression: &str) -> [Json; 2] {
    with_cel(kinds, &json!({"validations": [{"expression": expression}]}))
}

#[test]
fn a_field_that_no_matched_kind_has_is_named_once() {
    let twice = "!has(object.spec.hostNetwrok) || !oldObject.spec['hostNetwrok'].deeper";
    assert_warns(&testing(&["Pod"], twice), &[SLIP]);
    let of_pod = "has(object.spec.containers)";
    assert_warns(
        &testing(&["Deployment"], of_pod),
        &[r#""containers" is no field of spec in Deployment"#],
    );
    let of_item = "has(object.spec.containers.image)";
    assert_warns(
        &testing(&["Pod"], of_item),
        &[r#""image" is no field of spec.containers in Pod"#],
    );
}

#[test]
fn what_may_exist_gets_no_warning() {
    for (kinds, expression) in [
        (&["Pod", "Deployment"][..], "has(object.spec.template) || has(object.spec.containers)"),
        (&["Pod", "Rollout.argoproj.io"], "has(object.spec.hostNetwrok)"),
        (&["*"], "!has(object.spec.hostNetwrok)"),
        (&["Pod"], "has(object.metadata.labels.team) && params.all(object, has(object.other))"),
        (&["Pod"], "has((params.own ? params : object.spec).other)"),
        (
            &["Pod"],
            "(object.spec.containers + object.spec.ephemeralContainers).all(c, has(c.targetContainerName))",
        ),
    ] {
        assert_warns(&testing(kinds, expression), &[]);
    }
}

#[test]
fn variables_loops_and_items_are_followed() {
    let all = "object.spec.containers + object.spec.?initContainers.orValue([])";
    let test =
        "variables.all.filter(c, true).all(c, !c.?securityContext.?priviliged.orValue(false))";
    let cel = json!({"variables": [{"name": "all", "expression": all}], "validations": [{"expression": test}]});
    let warning = r#"of spec.containers[].securityContext in Pod; did you mean "privileged"?"#;
    assert_warns(&with_cel(&["Pod"], &cel), &[warning]);

    let cel = json!({"validations": [
        {"forEach": ["object.spec.rules.http.paths"], "expression": "has(item.pathTyp)"},
        {"forEach": ["object.spec.rules.htp.paths"], "expression": "has(item.path)"},
    ]});
    assert_warns(&with_cel(&["Ingress"], &cel), &[r#"mean "pathType"?"#, r#"mean "http"?"#]);
}

#[test]
fn a_rule_that_chooses_the_kinds_is_warned_of_slips_alone() {
    let test = "!has(object.spec.hostNetwrok) && !has(object.spec.template)";
    let policy =
        own("Policy", "p", &json!({"source": {"cel": {"validations": [{"expression": test}]}}}));
    let rule = own("Rule", "r", &json!({"policy": "p", "match": {"kinds": ["Pod"]}}));
    assert_warns(&[policy, rule], &[SLIP]);
}

#[test]
fn admission_policies_and_constraints_are_read_too() {
    let policies = documents(
        r#"
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: host}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: ["", apps], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: "!has(object.spec.hostNetwrok)"}]
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: nohost}
spec:
  crd: {spec: {names: {kind: NoHost}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    code:
    - engine: K8sNativeValidation
      source: {validations: [{expression: "!has(variables.anyObject.spec.hostNetwrok)"}]}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoHost
metadata: {name: pods}
spec: {match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}}
"#,
    );
    assert_warns(&policies, &[SLIP, SLIP]);
}

#[test]
fn the_catalogue_names_only_fields_that_exist() {
    let catalogue = concat!(env!("CARGO_MANIFEST_DIR"), "/../providers/native/catalogue");
    let said = load(&testing(&["Pod"], "true"), &["-p", catalogue]).succeeded().stderr;
    assert!(
        said.contains("takes the place of the built-in") && !said.contains("is no field"),
        "{said}"
    );
}
