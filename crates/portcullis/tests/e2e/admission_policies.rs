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
    let foreign = "{apiVersion: jspolicy.com/v1beta1, kind: JsPolicy, metadata: {name: a}}";
    for (policies, reason) in [
        (vec![&*large()], "no policy resource is here"),
        (vec![BINDING], "there is no ValidatingAdmissionPolicy \"small\""),
        (vec![&misspelled, BINDING], "0.yaml:13:"),
        (vec![&misspelled, BINDING], "did you mean 'size'?"),
        (vec![POLICY, &BINDING.replace("Binding", "Bindings")], "has no kind"),
        (vec![POLICY, &BINDING.replace("[Deny]", "[Deny, Warn]")], "not both Deny and Warn"),
        (vec![POLICY, &BINDING.replace("validationActions", "validationAction")], "unknown field"),
        (vec![&with_params, BINDING], "give its CRD with --inventory"),
        (vec![POLICY, BINDING, foreign], "jsPolicy, which Portcullis does not run"),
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
    with_policies("check", &[POLICY, &selecting], &large(), &[])
        .failed_with(2, "the Namespace \"default\" is not given");
    let small = config_map("small", &json!({})).to_string();
    with_policies("check", &[POLICY, &selecting], &small, &[])
        .failed_with(0, "only its name label: default");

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
        let input = large() + &namespace("default").to_string();
        let explained = with_policies("explain", &[POLICY, binding], &input, &flags).json();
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
          restartPolicy: Never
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

/// A policy of this kind for version `v1` of everything, and its binding.
fn bound(kind: &str, mut spec: Json, mut binding: Json) -> String {
    let rule =
        json!({"apiGroups": ["*"], "apiVersions": ["v1"], "operations": ["*"], "resources": ["*"]});
    spec["matchConstraints"] = json!({"resourceRules": [rule]});
    binding["policyName"] = "rule".into();
    let object = |kind: &str, spec| {
        let api_version = "admissionregistration.k8s.io/v1beta1";
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "rule"}, "spec": spec})
    };
    format!("{}\n{}", object(kind, spec), object(&format!("{kind}Binding"), binding))
}

fn validating(expression: &str, mut spec: Json, mut binding: Json) -> String {
    spec["validations"] = json!([{"expression": expression}]);
    binding["validationActions"] = json!(["Deny"]);
    bound("ValidatingAdmissionPolicy", spec, binding)
}

fn mutating(expression: &str) -> String {
    let validation = json!({"expression": expression});
    let mutation = if expression.starts_with('[') {
        json!({"patchType": "JSONPatch", "jsonPatch": validation})
    } else {
        json!({"patchType": "ApplyConfiguration", "applyConfiguration": validation})
    };
    let spec = json!({"mutations": [mutation], "reinvocationPolicy": "Never"});
    bound("MutatingAdmissionPolicy", spec, json!({}))
}

fn mutated(policies: &[&str], input: &Json) -> Json {
    let run = with_policies("check", policies, &input.to_string(), &["-o", "json"]);
    run.succeeded().json()["results"][0]["object"].take()
}

#[test]
fn a_policy_sees_objects_and_parameters_in_its_own_version() {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = ["v1", "v2"].map(|name| json!({"name": name, "served": true, "schema": schema}));
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "geese.farm.example"},
        "spec": {"group": "farm.example", "scope": "Cluster", "versions": versions,
                 "names": {"kind": "Goose", "plural": "geese"}},
    })
    .to_string();
    let goose =
        json!({"apiVersion": "farm.example/v2", "kind": "Goose", "metadata": {"name": "a"}});
    let sees_v1 = validating(
        "[object, params].all(o, o.apiVersion == 'farm.example/v1') && request.kind.version == 'v1' \
         && request.resource.version == 'v1' && request.requestKind.version == 'v2'",
        json!({"paramKind": {"apiVersion": "farm.example/v1", "kind": "Goose"}}),
        json!({"paramRef": {"name": "a", "parameterNotFoundAction": "Deny"}}),
    );
    let records = mutating("Object{seen: object.apiVersion}");
    mutated(&[&crd, &sees_v1, &goose.to_string()], &goose);
    let object = mutated(&[&crd, &records], &goose);
    assert_eq!([&object["seen"], &object["apiVersion"]], ["farm.example/v1", "farm.example/v2"]);
}

#[test]
fn another_version_is_no_way_round_a_policy_that_ignores_failures() {
    let policy = validating("false", json!({"failurePolicy": "Ignore"}), json!({}));
    let scaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}}";
    with_policies("check", &[&policy], scaler, &[]).failed_with(1, "failed expression: false");

    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let versions = ["v1", "v2"].map(|name| json!({"name": name, "served": true, "schema": schema}));
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "geese.farm.example"},
        "spec": {"group": "farm.example", "scope": "Cluster", "versions": versions,
                 "names": {"kind": "Goose", "plural": "geese"}, "conversion": {"strategy": "Webhook"}},
    });
    let goose = "{apiVersion: farm.example/v2, kind: Goose, metadata: {name: a}}";
    with_policies("check", &[&policy, &crd.to_string()], goose, &[])
        .failed_with(1, "only an API server can convert");
}

#[test]
fn a_mutation_that_an_api_server_refuses_is_refused() {
    for (expression, reason) in [
        ("Object{data: {'a': null}}", "Object.data.a is null"),
        ("Object{metadata: Object.metadata{labels: oldObject}}", "Object.metadata.labels is null"),
        ("Object{metadata: {'labels': {'a': 'b'}}}", "write Object.metadata.labels{}"),
        ("Object{metadata: {'finalizers': ['a.example/b']}}", "a list inside a list or map"),
        ("[JSONPatch{op: 'add', path: '/metadata/namespace', value: 'b'}]", "changed it to \"b\""),
    ] {
        with_policies("check", &[&mutating(expression)], &large(), &[]).failed_with(1, reason);
    }
    let renames =
        mutating("Object{metadata: Object.metadata{name: oldObject == null ? 'large' : 'b'}}");
    let folder = tempfile::tempdir().unwrap();
    with_policies(
        "check",
        &[&renames],
        &large(),
        &["--old", &write(folder.path(), "old.json", large())],
    )
    .failed_with(1, "metadata.name: a mutation changed it");
    let removes = mutating("[JSONPatch{op: 'remove', path: '/metadata/namespace'}]");
    assert_eq!(
        mutated(&[&removes], &config_map("a", &json!({})))["metadata"]["namespace"],
        "default"
    );
}

#[test]
fn a_mutation_keeps_the_fields_of_a_newer_cluster() {
    let (original, added) = (json!({"name": "a", "novel": 1}), json!({"name": "b"}));
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "operation": "CREATE", "namespace": "shop", "name": "a",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "object": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [original]}},
    }});
    for expression in [
        "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'b'}, Object.spec.containers{name: 'a'}]}}",
        "[JSONPatch{op: 'add', path: '/spec/containers/0', value: {'name': 'b'}}]",
    ] {
        let pod = mutated(&[&mutating(expression)], &review);
        assert_eq!(pod["spec"]["containers"], json!([added, original]));
    }
}

#[test]
fn a_misspelled_kind_does_not_slip_past_a_rule() {
    let object = |api_version, kind| {
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}}).to_string()
    };
    for (api_version, kind, meant) in [
        ("v1", "pod", "Pod of v1"),
        ("core/v1", "Pod", "Pod of v1"),
        ("apps/v1", "Deploymnet", "Deployment of apps/v1"),
        ("extensions/v1beta1", "Deployment", "Deployment of apps/v1"),
        ("v1", "CronJob", "CronJob of batch/v1"),
    ] {
        let object = object(api_version, kind);
        check(&object, &["--pod-security=baseline"]).failed_with(1, "does not serve");
        check(&object, &["--pod-security=baseline", "--validate=ignore"]).failed_with(2, meant);
        check(&object, &["--validate=ignore"]).succeeded();
    }
    check(object("batch.volcano.sh/v1alpha1", "Job"), &["--pod-security=baseline"]).succeeded();
}

#[test]
fn roles_aggregate_through_others_and_in_circles() {
    let object = |kind: &str, name: &str, mut rest: Json| {
        (rest["apiVersion"], rest["kind"]) = ("rbac.authorization.k8s.io/v1".into(), kind.into());
        rest["metadata"] = json!({"name": name, "labels": {name: "yes"}});
        rest.to_string()
    };
    let of = |parts: [&str; 2]| {
        let selectors = parts.map(|part| json!({"matchLabels": {part: "yes"}}));
        json!({"aggregationRule": {"clusterRoleSelectors": selectors}})
    };
    let reads = json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]});
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "admin"}, "subjects": [{"kind": "User", "name": "ann"}]});
    let roles = [
        object("ClusterRole", "admin", of(["edit", "admin"])),
        object("ClusterRole", "edit", of(["view", "admin"])),
        object("ClusterRole", "view", reads),
        object("ClusterRoleBinding", "ann", binding),
    ]
    .concat();
    let may = |verb: &str| {
        let expression = format!("authorizer.group('').resource('pods').check('{verb}').allowed()");
        let policy = validating(&expression, json!({}), json!({}));
        with_policies("check", &[&policy, &roles], &large(), &["--as=ann"])
    };
    may("get").succeeded();
    may("delete").failed_with(1, "failed expression");
}

#[test]
fn an_event_cannot_pass_under_the_name_of_the_other_group() {
    let check = |group: &str, match_policy: &str, api_version: &str| {
        let policy = POLICY.replace("['*']", group).replace("configmaps", "events");
        let policy = policy
            .replace("  matchConditions", &format!("{match_policy}  matchConditions"))
            .replace("!has(object.data) ||", "object.?message.orValue('') != 'sold' &&")
            .replace("size(object.data) < 2", "object.?note.orValue('') != 'sold'");
        let field = if api_version == "v1" { "message" } else { "note" };
        let event = json!({"apiVersion": api_version, "kind": "Event", "metadata": {"name": "e"}, field: "sold"});
        with_policies("check", &[&policy, BINDING], &event.to_string(), &["--validate", "ignore"])
    };
    check("['']", "", "events.k8s.io/v1").failed_with(1, "failed expression");
    check("[events.k8s.io]", "", "v1").failed_with(1, "failed expression");
    check("['']", "    matchPolicy: Exact\n", "events.k8s.io/v1").succeeded();
}

#[test]
fn each_manifest_of_one_name_updates_what_is_stored() {
    let policy = POLICY.replace("[CREATE]", "[CREATE, UPDATE]").replace(
        "!has(object.data) ||\n        size(object.data) < 2",
        "oldObject == null || oldObject.data.a == object.data.a",
    );
    let folder = tempfile::tempdir().unwrap();
    let old =
        write(folder.path(), "old.json", config_map("x", &json!({"a": "1", "b": "2"})).to_string());
    let manifests = [
        config_map("x", &json!({"a": "2"})),
        config_map("y", &json!({"a": "2"})),
        config_map("x", &json!({"a": "1", "c": "3"})),
    ];
    let run = with_policies(
        "check",
        &[&policy, BINDING],
        &stream(&manifests),
        &["-o", "json", "--old", &old],
    );
    let results = &run.failed_with(1, "failed expression").json()["results"];
    let said =
        Vec::from_iter((0..3).map(|n| json!([results[n]["operation"], results[n]["allowed"]])));
    assert_eq!(json!(said), json!([["UPDATE", false], ["CREATE", true], ["UPDATE", true]]));
    assert_eq!(results[2]["object"]["data"], json!({"a": "1", "c": "3"}));
}
