//! Cases for Karmada's interpreter scripts.

use tempfile::TempDir;

use crate::support::*;

/// The first two lines of the folded script become one.
const CUSTOMIZATION: &str = "apiVersion: config.karmada.io/v1alpha1
kind: ResourceInterpreterCustomization
metadata: {name: till}
spec:
  target: {apiVersion: shop.example/v1, kind: Till}
  customizations:
    healthInterpretation:
      luaScript: >
        local kube = require('kube')
        function InterpretHealth(till)
          print('kind', till.kind)
          return till.status.open
        end
";
const TILL: &str = "{apiVersion: shop.example/v1, kind: Till, status: {open: true}}";

fn folder(cases: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "Till/customizations.yaml", CUSTOMIZATION);
    write(folder.path(), "Till/testdata/health.yaml", cases.replace("TILL", TILL));
    folder
}

fn test(cases: &str) -> Run {
    run(portcullis().current_dir(folder(cases).path()).args(["test", "Till"]), "")
}

const PASSING: &str = "name: theirs
operation: interprethealth
observedObj: TILL
output: {healthy: true}
---
name: ours
operation: InterpretHealth
flags: [--inventory, ../customizations.yaml]
object: TILL
expect: {fields: {/healthy: true}}
";

#[test]
fn both_formats_run_from_any_folder_and_check_passes_over_them() {
    let folder = folder(PASSING);
    let within = |path: &str, arguments: &[&str]| {
        run(portcullis().current_dir(folder.path().join(path)).args(arguments), "")
    };
    assert_eq!(within("", &["test", "."]).succeeded().stdout, "2 passed, 0 failed\n");
    within("Till/testdata", &["test", "health.yaml"]).failed_with(0, "2 passed");
    within("", &["test", ".", "--run=theirs"]).failed_with(0, "1 passed");
    within("", &["check", "."]).failed_with(0, "1 allowed, 0 denied");
}

#[test]
fn a_failure_has_its_line_in_the_script_and_in_the_manifest() {
    let case = "name: new\noperation: InterpretHealth\nobservedObj: {apiVersion: shop.example/v1, kind: Till}";
    let report = "FAILED Till/testdata/health.yaml:1 new
    expected: the script to succeed
    actual:   printed: kind Till
    actual:   Till/customizations.yaml:12: the InterpretHealth script, line 3: attempt to index field 'status' (a nil value)
0 passed, 1 failed
";
    test(case).failed_with(1, report);
}

#[test]
fn a_case_that_could_test_less_than_it_seems_to_is_refused() {
    let health = "operation: InterpretHealth, object: TILL";
    for (fields, reason) in [
        ("operation: InterpretHealth, observedObj: TILL, ouput: {}", "did you mean \"output\""),
        (
            "operation: InterpretHealth, observedObj: TILL, output: {health: true}",
            "gives only healthy",
        ),
        ("operation: Health, observedObj: TILL", "operation: must be one of Retain, "),
        ("operation: InterpretHealth, observedObj: TILL, desiredObj: TILL", "takes one object"),
        ("operation: Retain, desiredObj: TILL", "observedObj: is required"),
        ("operation: InterpretStatus, observedObj: TILL", "Till has a script in statusReflection"),
        ("operation: InterpretHealth, observedObj: TILL, now: noon", "now: must be a time"),
        (health, "expect: is required"),
        (&format!("{health}, expect: {{}}"), "has a script in healthInterpretation"),
        (&format!("{health}, expect: {{absent: [/status]}}"), "gives only healthy"),
        (&format!("{health}, expect: {{error: x, output: {{}}}}"), "has no results to expect"),
        (&format!("{health}, expect: {{}}, replicas: 1"), "replicas: has no place"),
        (&format!("{health}, expect: {{}}, flags: [--cluster]"), "takes only `--inventory PATH`"),
    ] {
        test(&format!("# A case.\n{{name: c, {fields}}}")).failed_with(2, reason);
    }
}
