//! `-p` and `--pod-security` in `check`: loading, errors and what is said on the side.

use serde_json::{Value as Json, json};

use crate::support::*;

const POLICY: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: small}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: ['*'], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}
  matchConditions:
  - {name: not-ops, expression: \"request.userInfo.username != 'ops'\"}
  validations:
  - expression: |
      !has(object.data) ||
        size(object.data) < 2
  auditAnnotations:
  - {key: who, valueExpression: 'request.userInfo.username'}
";
const BINDING: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: small-on}
spec: {policyName: small, validationActions: [Deny]}
";

fn config_map(name: &str, data: &Json) -> Json {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

fn large() -> String {
    config_map("large", &json!({"a": "1", "b": "2"})).to_string()
}

fn with_policies(command: &str, policies: &[&str], input: &str, flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    for (n, text) in policies.iter().enumerate() {
        write(folder.path(), &format!("{n}.yaml"), text);
    }
    run(portcullis().args([command, "-", "-p"]).arg(folder.path()).args(flags), input)
}

#[test]
fn policies_load_in_any_order_past_suites_and_cases() {
    let suite = "{apiVersion: test.gatekeeper.sh/v1alpha1, kind: Suite, tests: []}";
    let case = "{name: a, object: {}, expect: {allowed: true}}";
    let run = with_policies("check", &[BINDING, suite, case, POLICY], &large(), &["-o", "json"]);
    let result = &run.failed_with(1, "failed expression").json()["results"][0];
    assert_eq!(result["violations"][0]["policy"], "small");
    assert_eq!(result["violations"][0]["rule"], "small-on");
    assert_eq!(result["auditAnnotations"], json!({"small/who": "portcullis"}));
}

#[test]
fn a_gate_does_not_pass_by_accident() {
    let misspelled = POLICY.replace("size(object.data)", "sise(object.data)");
    let with_params =
        POLICY.replace("spec:\n", "spec:\n  paramKind: {apiVersion: a.example/v1, kind: Cap}\n");
    let kyverno = "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: a}}";
    for (policies, reason) in [
        (vec![&*large()], "no policy resource is here"),
        (vec![BINDING], "there is no ValidatingAdmissionPolicy \"small\""),
        (vec![&misspelled, BINDING], "0.yaml:13:"),
        (vec![&misspelled, BINDING], "did you mean 'size'?"),
        (vec![POLICY, &BINDING.replace("Binding", "Bindings")], "has no kind"),
        (vec![POLICY, &BINDING.replace("[Deny]", "[Deny, Warn]")], "not both Deny and Warn"),
        (vec![POLICY, &BINDING.replace("validationActions", "validationAction")], "unknown field"),
        (vec![&with_params, BINDING], "its CRD is needed"),
        (vec![POLICY, BINDING, kyverno], "Kyverno, which Portcullis does not run"),
    ] {
        with_policies("check", &policies, &config_map("a", &json!({})).to_string(), &[])
            .failed_with(2, reason);
    }
    let goose =
        json!({"apiVersion": "farm.example/v1", "kind": "Goose", "metadata": {"name": "a"}});
    with_policies("check", &[POLICY, BINDING], &goose.to_string(), &[])
        .failed_with(2, "needs its plural");
}

#[test]
fn what_makes_a_verdict_mean_less_is_said() {
    let run = with_policies("check", &[POLICY], &large(), &[]).succeeded();
    assert!(run.stderr.contains("no binding names this policy"), "{}", run.stderr);

    let selecting = BINDING
        .replace("spec: {", "spec: {matchResources: {namespaceSelector: {matchLabels: {a: b}}}, ");
    let run = with_policies("check", &[POLICY, &selecting], &large(), &[]).succeeded();
    assert!(run.stderr.contains("only its name label: default"), "{}", run.stderr);

    let folder = tempfile::tempdir().unwrap();
    let run = check(large(), &["--inventory", &write(folder.path(), "p.yaml", POLICY)]).succeeded();
    assert!(run.stderr.contains("policies are enforced when given with -p"), "{}", run.stderr);
}

#[test]
fn manifests_change_the_cluster_but_not_what_came_with_the_policies() {
    let policy =
        POLICY.replace("spec:\n", "spec:\n  paramKind: {apiVersion: v1, kind: ConfigMap}\n");
    let policy = policy.replace("< 2", "< int(params.data.most)");
    let binding = BINDING
        .replace("spec: {", "spec: {paramRef: {name: cap, parameterNotFoundAction: Allow}, ");
    let cap = |most: &str| config_map("cap", &json!({"most": most})).to_string();
    let input = format!("{}\n{}", cap("9"), large());
    with_policies("check", &[&policy, &binding, &cap("2")], &input, &[]).failed_with(1, "1 denied");
    with_policies("check", &[&policy, &binding], &input, &[]).succeeded();
    with_policies("check", &[&policy, &binding], &input.replace('9', "2"), &[])
        .failed_with(1, "1 denied");
}

#[test]
fn explain_names_the_condition_or_the_selector() {
    let reason = |binding: &str, flags: &[&str]| {
        let flags = [flags, &["-o", "json"]].concat();
        let explained = with_policies("explain", &[POLICY, binding], &large(), &flags).json();
        let rules = case::items(&explained["results"][0]["rules"]);
        let rule = rules.iter().find(|rule| rule["rule"] == "small-on").unwrap();
        json!([rule["matched"], rule["reason"], rule["detail"]])
    };
    assert_eq!(reason(BINDING, &[]), json!([true, null, null]));
    assert_eq!(
        reason(BINDING, &["--as=ops"]),
        json!([false, "condition", "the condition not-ops is false"])
    );
    for (selector, word) in
        [("objectSelector", "labelSelector"), ("namespaceSelector", "namespaceSelector")]
    {
        let spec = format!("spec: {{matchResources: {{{selector}: {{matchLabels: {{a: b}}}}}}, ");
        assert_eq!(reason(&BINDING.replace("spec: {", &spec), &[])[1], word);
    }
}

#[test]
fn pod_security_points_at_the_line_in_a_workload() {
    let job = "\
apiVersion: batch/v1
kind: CronJob
metadata: {name: a}
spec:
  schedule: '@daily'
  jobTemplate:
    spec:
      template:
        spec:
          hostPID: true
          containers: [{name: a, image: b}]
";
    let run =
        check(job, &["--pod-security=baseline", "-o", "json"]).failed_with(1, "baseline:latest");
    let violation = &run.json()["results"][0]["violations"][0];
    assert_eq!(violation["field"], "spec.jobTemplate.spec.template.spec.hostPID");
    assert_eq!(violation["line"], 10);
    check(job.replace("true", "false"), &["--pod-security=baseline"]).succeeded();
    check(job.replace("true", "false"), &["--pod-security=restricted:v1.25"])
        .failed_with(1, "runAsNonRoot");

    // As in a cluster, a label refuses Pods and only warns of their workloads.
    let mut labelled = namespace("default");
    labelled["metadata"]["labels"] = json!({"pod-security.kubernetes.io/enforce": "baseline"});
    let run = check(format!("---\n{labelled}\n---\n{job}"), &[]).succeeded();
    assert!(run.stdout.contains("warning[pod-security-labels]"), "{}", run.stdout);
    check(labelled.to_string().replace("baseline", "strict"), &[]).failed_with(1, "must be one of");
}
