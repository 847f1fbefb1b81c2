//! `test`: gator's and Kyverno's suites, and cases in our own format.

use serde_json::{Value as Json, json};
use tempfile::TempDir;

mod kyverno;
mod scripts;

use crate::support::*;

const TEMPLATE: &str = r#"apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: echo}
spec:
  crd:
    spec:
      names: {kind: Echo}
      validation: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    operations: [UPDATE]
    rego: |
      package echo
      review := input.review
      violation[{"msg": sprintf("%s <%s>", [review.object.metadata.name, review.operation])}] { true }
      violation[{"msg": sprintf("in %s", [review.namespace])}] { true }
      violation[{"msg": sprintf("beside %s", [name])}] { data.inventory.cluster.v1.Namespace[name] }
"#;

const EXPANSION: &str = "apiVersion: expansion.gatekeeper.sh/v1alpha1
kind: ExpansionTemplate
metadata: {name: jobs}
spec:
  applyTo: [{groups: [batch], versions: [v1], kinds: [Job]}]
  templateSource: spec.template
  generatedGVK: {group: '', version: v1, kind: Pod}
";

/// A folder with the files that the suites name, and `tests.yaml`.
fn folder(tests: &str) -> TempDir {
    let constraint = |spec: Json| json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "Echo", "metadata": {"name": "echo"}, "spec": spec});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}});
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in [
        ("dryrun", constraint(json!({"enforcementAction": "dryrun"}))),
        ("invalid", constraint(json!({"parameters": {"size": "big"}}))),
        ("selecting", constraint(json!({"match": {"namespaceSelector": {}}}))),
        (
            "placed",
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}}),
        ),
        (
            "job",
            json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "sweep"}, "spec": {"template": {}}}),
        ),
        (
            "delete",
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"operation": "DELETE", "oldObject": pod}}),
        ),
        ("shop", namespace("shop")),
        ("pod", pod),
    ] {
        write(folder.path(), &format!("deep/{name}.json"), content.to_string());
    }
    for (name, content) in [("template", TEMPLATE), ("expansion", EXPANSION), ("tests", tests)] {
        write(folder.path(), &format!("deep/{name}.yaml"), content);
    }
    folder
}

fn test(tests: &str, flags: &[&str]) -> Run {
    let folder = folder(tests);
    run(portcullis().current_dir(folder.path()).args(["test", "deep/..."]).args(flags), "")
}

fn suite(tests: &str) -> String {
    format!("kind: Suite\napiVersion: test.gatekeeper.sh/v1alpha1\ntests:\n{tests}")
}

/// A suite with one case.
fn one_case(fields: &str) -> String {
    suite(&format!(
        "- {{name: t, template: template.yaml, constraint: dryrun.json, cases: [{{name: c, {fields}}}]}}"
    ))
}

const PASSING: &str = r#"
- name: echo
  template: template.yaml
  constraint: dryrun.json
  expansion: expansion.yaml
  cases:
  - name: as-written
    object: pod.json
    assertions: [{message: "^web <>$"}, {violations: 1}, {message: "^in ", violations: no}, {message: WEB, violations: "no"}]
  - {name: review, object: delete.json, assertions: [{message: "web <DELETE>", violations: yes}]}
  - {name: inventory, object: pod.json, inventory: [shop.json], assertions: [{message: beside shop}]}
  - {name: expanded, object: job.json, assertions: [{violations: 2}, {message: '^\[Implied by jobs\] sweep-pod <>'}]}
  - {name: left-out, skip: true}
- name: selector
  template: template.yaml
  constraint: selecting.json
  cases:
  - {name: unknown, object: placed.json, assertions: [{message: "^unable to match constraints: "}, {violations: 1}]}
  - {name: known, object: placed.json, inventory: [shop.json], assertions: [{message: in shop}]}
- {name: schema, template: template.yaml, constraint: invalid.json, invalid: true}
"#;

#[test]
fn a_suite_runs_as_in_gator() {
    assert_eq!(test(&suite(PASSING), &[]).succeeded().stdout, "7 passed, 0 failed, 1 skipped\n");
}

#[test]
fn the_filter_takes_a_test_a_case_or_both() {
    for (pattern, summary) in [
        ("selector", "2 passed"),
        ("known|review", "3 passed"),
        ("sel//^known", "1 passed"),
        ("schema", "1 passed"),
    ] {
        test(&suite(PASSING), &["--run", pattern]).failed_with(0, summary);
    }
    test(&suite(PASSING), &["--run=echo//known"]).failed_with(2, "no test matches --run");
    test(&suite(PASSING), &["--run=left-out"]).failed_with(2, "every test is skipped");
    test("", &[]).failed_with(2, "no suite and no case");
}

#[test]
fn a_failure_shows_expected_against_actual() {
    let failing = one_case("object: pod.json, assertions: [{violations: no}, {message: absent}]");
    assert_eq!(
        test(&failing, &[]).failed_with(1, "").stdout,
        "FAILED deep/tests.yaml:1 t//c
    expected: no violation, but found 1
    expected: at least 1 violation matching \"absent\", but found 0
    actual:   web <>
0 passed, 1 failed
"
    );
    test(&failing, &["-o", "junit"])
        .failed_with(1, r#"<testcase name="t//c" classname="deep/tests.yaml">"#)
        .failed_with(1, "<failure message=\"expected: no violation, but found 1\">")
        .failed_with(1, "actual:   web &lt;&gt;");
    let valid =
        suite("- {name: t, template: template.yaml, constraint: dryrun.json, invalid: true}");
    test(&valid, &[]).failed_with(1, "expected: the constraint fails its schema");
}

#[test]
fn a_suite_that_cannot_run_is_no_pass() {
    for (tests, reason) in [
        (one_case("object: pod.json"), "`assertions` is required"),
        (one_case("object: gone.json, assertions: [{}]"), "gone.json: No such file"),
        (
            one_case("object: pod.json, assertions: [{violation: no}]"),
            "did you mean \"violations\"?",
        ),
        (
            one_case("object: pod.json, assertions: [{violations: -1}]"),
            "must be yes, no, or a count",
        ),
        (one_case("object: pod.json, assertions: [{message: '('}]"), "the message \"(\""),
        (
            suite("- {name: t, template: pod.json, constraint: dryrun.json}"),
            "is not a ConstraintTemplate",
        ),
        (
            suite("- {name: t, template: template.yaml, constraint: invalid.json}"),
            "must be an integer",
        ),
        ("kind: [".into(), "ERROR deep/tests.yaml:"),
    ] {
        test(&tests, &[]).failed_with(2, reason);
    }
}

#[test]
fn the_acceptance_cases_pass_through_it() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");
    let summary = format!("{} passed, 0 failed\n", case::all().len());
    assert_eq!(run(portcullis().args(["test", cases]), "").succeeded().stdout, summary);
}

const UPDATE: &str = "name: update
operation: UPDATE
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
";

#[test]
fn a_case_takes_policies_from_its_flags_and_from_the_command() {
    let case = format!(
        "{UPDATE}flags: [-p, dryrun.json, -n, shop]\n\
         expect: {{allowed: true, violations: 2, mentions: ['[echo] in shop', a <UPDATE>]}}"
    );
    test(&case, &["-v", "-p", "deep/template.yaml"]).failed_with(0, "ok deep/tests.yaml:1 update");
    test(&case, &[]).failed_with(2, "no ConstraintTemplate defines \"Echo\"");
}

#[test]
fn a_case_says_each_thing_that_is_not_as_expected() {
    let expect = "expect: {allowed: false, violations: 2, warns: true, mentions: [why], absent: [/kind], \
                  fields: {/metadata/name: b}, creates: [{kind: Secret, name: key}]}";
    assert_eq!(
        test(&format!("{UPDATE}{expect}"), &[]).failed_with(1, "").stdout,
        r#"FAILED deep/tests.yaml:1 update
    expected: denied, but it is allowed
    expected: 2 violations, but found 0
    expected: a warning, but found 0
    expected: a message that mentions "why"
    expected: no /kind, but it is "ConfigMap"
    expected: /metadata/name to be "b", but it is "a"
    expected: Secret key to be created
    actual:   no rule applies; policies come from -p, `flags` and `policies`
0 passed, 1 failed
"#
    );
}

#[test]
fn a_malformed_case_is_refused() {
    for (rest, reason) in [
        ("", "expect.allowed: is required"),
        (
            "expect: {allowed: true, mention: [a]}",
            "tests.yaml:5 update\n    expect.mention: unknown field",
        ),
        ("expect: {allowed: true, absent: [spec]}", "a JSON pointer begins with `/`"),
        ("expect: {allowed: true}\nflags: [--cluster]", "a case cannot use --cluster"),
        ("expect: {allowed: true}\nflags: [--nope]", "unexpected argument '--nope'"),
        (
            "expect: {allowed: true}\npolicies: [{apiVersion: v1, kind: Pod}]",
            "no policy resource is here",
        ),
    ] {
        test(&format!("{UPDATE}{rest}"), &[]).failed_with(2, reason);
    }
}
