//! `kyverno-test.yaml`. The provider's own tests have the details of the format.

use crate::support::*;

const FILES: [(&str, &str); 6] = [
    ("chart/Chart.yaml", "name: chart"),
    ("chart/templates/rules/policy.yaml", "a: 1\n{{- if .Values.b }}\nb: 2\n{{- end }}"),
    (".kyverno-test/off.yaml", "{apiVersion: cli.kyverno.io/v1alpha1, kind: Test, results: [{policy: gone, result: pass}]}"),
    (
        "policies.yaml",
        "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: filled}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  matchConditions: [{name: lasting, expression: object.metadata.name != 'scratch'}]
  validations: [{expression: has(object.data), message: it is empty}]
",
    ),
    (
        ".kyverno-test/objects.yaml",
        "apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: full}, data: {a: b}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: empty}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: scratch}}
- {apiVersion: v1, kind: Secret, metadata: {name: other}}
",
    ),
    (
        ".chainsaw-test/chainsaw-test.yaml",
        "{apiVersion: chainsaw.kyverno.io/v1alpha1, kind: Test, metadata: {name: live}, spec: {}}",
    ),
];

fn test(suite: &str, flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in FILES.into_iter().chain([(".kyverno-test/kyverno-test.yaml", suite)]) {
        write(folder.path(), &format!("lib/{name}"), content);
    }
    run(portcullis().current_dir(folder.path()).args(["test", "lib"]).args(flags), "")
}

#[test]
fn a_result_that_no_rule_judged_is_counted_apart() {
    let suite = "apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: maps}
policies: [../policies.yaml]
resources: [objects.yaml]
results:
- {policy: filled, resources: [full], result: pass}
- {policy: filled, resources: [empty, other], result: fail}
- {policy: filled, resources: [scratch], result: skip}
";
    let reason = "expected fail, but the rule does not match the resource";
    let said = test(suite, &[]).succeeded().stdout;
    assert!(
        said.starts_with(
            "warning: not judged: lib/.kyverno-test/kyverno-test.yaml:1 maps//filled other\n"
        ),
        "{said}"
    );
    assert!(
        said.contains(reason) && said.ends_with("3 passed, 0 failed, 2 not judged\n"),
        "{said}"
    );
    assert!(said.contains("off.yaml:1\n    in a folder only kyverno-test.yaml is run"), "{said}");
    let junit = test(suite, &["-o", "junit"]).succeeded().stdout;
    assert!(junit.contains(&format!("<skipped message=\"{reason}")), "{junit}");
    test(suite, &["--run", "other"]).failed_with(2, "no rule judged any case");
}

#[test]
fn a_suite_without_its_kind_is_not_passed_over() {
    let run = test("name: maps\npolicies: [../policies.yaml]\n", &[]);
    assert!(run.code == 2 && run.stdout.contains("and `kind: Test`"), "{}", run.stdout);
}
