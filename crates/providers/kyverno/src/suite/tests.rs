use portcullis_value::Source;

use super::*;

const CLASSIC: &str = r#"apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: maps}
spec:
  background: false
  rules:
  - name: stamp
    match: {resources: {kinds: [ConfigMap], names: [blank]}}
    mutate: {patchStrategicMerge: {metadata: {labels: {+(team): web}}}}
  - name: team
    match: {resources: {kinds: [ConfigMap]}}
    validate: {message: needs a team, pattern: {metadata: {labels: {team: "?*"}}}}
  - name: keep
    match: {resources: {kinds: [ConfigMap], operations: [DELETE]}}
    validate: {deny: {}}
  - name: admin
    match: {any: [{resources: {kinds: [ConfigMap]}, clusterRoles: [admin]}]}
    validate: {deny: {conditions: [{key: "{{request.userInfo.username}}", operator: Equals, value: ada}]}}
  - name: frozen
    match: {resources: {kinds: [ConfigMap], namespaceSelector: {matchLabels: {frozen: "true"}}}}
    validate: {deny: {}}
  - name: scale
    match: {resources: {kinds: [Deployment/scale]}}
    validate: {pattern: {spec: {replicas: "<3"}}}
  - name: quota
    match: {resources: {kinds: [ConfigMap]}}
    context: [{name: usage, apiCall: {urlPath: /api/v1/configmaps}}]
    validate: {deny: {conditions: [{key: "{{usage.count}}", operator: GreaterThan, value: 2}]}}
  - name: shared
    match: {resources: {kinds: [ConfigMap]}}
    context: [{name: names, globalReference: {name: known, jmesPath: all}}]
    validate: {deny: {conditions: [{key: "{{request.object.metadata.name}}", operator: AnyIn, value: "{{names}}"}]}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: follow}
spec:
  rules:
  - name: copy
    match: {resources: {kinds: [Namespace]}}
    generate: {apiVersion: v1, kind: Secret, name: pull, namespace: shop, clone: {namespace: default, name: pull}}
  - name: mark
    match: {resources: {kinds: [Namespace]}}
    mutate:
      targets: [{apiVersion: v1, kind: Secret, namespace: default, name: pull}]
      patchStrategicMerge: {metadata: {labels: {used: "true"}}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: listed, annotations: {policies.kyverno.io/scored: "false"}}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  validations: [{expression: "resource.List('v1', 'configmaps', 'default').items.size() == 0"}]
---
{apiVersion: kyverno.io/v2, kind: ClusterCleanupPolicy, metadata: {name: sweep}}
"#;

const FILES: [(&str, &str); 11] = [
    ("policies/all.yaml", CLASSIC),
    (
        "objects.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: blank, labels: null}}\n---
{apiVersion: v1, kind: ConfigMap, metadata: {name: bare, namespace: shop}}\n---
{apiVersion: autoscaling/v1, kind: Scale, metadata: {name: web}, spec: {replicas: 5}}\n---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
    ),
    ("web.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: blank, labels: {team: web}}, data: {}}"),
    ("db.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: blank, labels: {team: db}}}"),
    ("secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: pull}, data: {a: Yg==}}"),
    ("copy.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: shop}, data: {a: Yg==}}"),
    ("used.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: pull, labels: {used: 'true'}}, data: {a: Yg==}}"),
    ("user.yaml", "{kind: UserInfo, clusterRoles: [admin], userInfo: {username: ada}}"),
    ("values.yaml", "{kind: Values, namespaceSelector: [{name: shop, labels: {frozen: true}}]}"),
    ("context.yaml", "{kind: Context, spec: {resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]}}"),
    (
        "waiver.yaml",
        "{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: a, namespace: any}, spec:
  {exceptions: [{policyName: maps, ruleNames: [team]}], match: {any: [{resources: {kinds: [ConfigMap]}}]}}}",
    ),
];

/// Lines of `more fields of the suite | one result | the beginning of its verdict`.
const CASES: &str = r#"
| policy: maps, rule: team, resources: [shop/bare], result: fail | Passed
| Policy: maps, RULE: team, resources: [blank], result: pass, isMUtatingPolicy: false | Passed
| policy: maps, rule: team, resourceSpecs: [{version: v1, kind: ConfigMap, name: bare}], result: fail | Passed
| policy: maps, rule: team, resources: [bare], result: pass | Failed: pass, fail: validation error: needs a team
| policy: maps, rule: team, result: pass | Failed: pass, fail
| policy: maps, rule: team, resources: [web], result: fail | Unjudged: expected fail, but the rule does not match
| policy: maps, rule: team, resources: [default/bare, bare], result: fail | Unjudged: expected fail, but no resource has
| policy: maps, rule: team, resources: [none], result: pass | Failed: pass, fail
| policy: maps, rule: stamp, resources: [none], result: pass | Unjudged: expected pass, but no resource has
| policy: maps, rule: teem, resources: [bare], result: fail | Unjudged: expected fail, but the policy has no rule
| policy: naps, resources: [bare], result: fail | Broken: `policies` has no policy "naps"
| policy: sweep, resources: [bare], result: pass | Broken: ClusterCleanupPolicy sweep: kind: "ClusterCleanupPolicy" is not supported
exceptions: [waiver.yaml] | policy: maps, rule: team, resources: [bare], result: skip | Passed
| policy: maps, rule: stamp, resources: [blank], result: pass, patchedResources: web.yaml | Passed
| policy: maps, rule: stamp, resources: [blank], result: pass, patchedResources: db.yaml | Failed: metadata.labels.team: "db", metadata.labels.team: "web"
| policy: maps, rule: stamp, resources: [blank], result: pass, patchedResources: copy.yaml | Unjudged: expected pass, but the file
| policy: maps, rule: stamp, resources: [blank], result: pass, patchedResources: copy.yaml, failOnMissingResources: true | Failed: an object of copy.yaml
| policy: maps, rule: stamp, resources: [blank], result: pass, patchedResources: none.yaml | Broken: none.yaml: No such file
| policy: maps, rule: keep, resources: [bare], result: fail, operation: DELETE | Passed
values: {globalValues: {request.operation: DELETE}} | policy: maps, rule: keep, resources: [bare], result: fail | Passed
values: {globalValues: {request.operation: GET}} | policy: maps, rule: keep, resources: [bare], result: fail | Broken: the value request.operation must be
values: {policies: [{name: maps, resources: [{name: bare, values: {'request.object.metadata.labels."team"': a}}]}]} | policy: maps, rule: team, resources: [bare], result: pass | Passed
values: {policies: [{name: maps, rules: [{name: quota, values: {usage.count: 3}}]}]} | policy: maps, rule: quota, resources: [bare], result: fail | Passed
values: {policies: [{name: maps, rules: [{name: quota, foreachValues: {usage.count: [1, 3]}}]}]} | policy: maps, rule: quota, resources: [bare], result: pass | Passed
| policy: maps, rule: quota, resources: [bare], result: error | Passed
apiCallResponses: [{urlPath: /api/v1/configmaps, response: {body: {count: 3}}}] | policy: maps, rule: quota, resources: [bare], result: fail | Passed
apiCallResponses: [{urlPath: api, response: {body: {}}}] | policy: maps, result: fail | Broken: apiCallResponses[0]: it needs either
globalContextEntries: [{name: known, resourceFiles: [web.yaml], projections: [{name: all, path: "[].metadata.name"}]}] | policy: maps, rule: shared, resources: [blank], result: fail | Passed
userinfo: user.yaml | policy: maps, rule: admin, resources: [bare], result: fail | Passed
variables: values.yaml | policy: maps, rule: frozen, resources: [bare], result: fail | Passed
variables: user.yaml | policy: maps, result: fail | Broken: user.yaml: clusterRoles: unknown field
variables: "https://files.example/values.yaml" | policy: maps, result: fail | Broken: https://files.example/values.yaml: `test` uses no network
values: {subresources: [{subresource: {name: deployments/scale, group: autoscaling, version: v1, kind: Scale}, parentResource: {name: deployments, group: apps, version: v1, kind: Deployment}}]} | policy: maps, rule: scale, resources: [web], result: fail | Passed
| policy: follow, rule: copy, resources: [shop], result: pass, cloneSourceResource: secret.yaml, generatedResource: copy.yaml | Passed
| policy: follow, rule: copy, resources: [shop], result: pass, cloneSourceResource: secret.yaml, generatedResources: [used.yaml] | Failed: an object of used.yaml, Secret shop/pull
targetResources: [secret.yaml] | policy: follow, rule: mark, resources: [pull], result: pass, patchedResources: used.yaml | Passed
targetResources: [secret.yaml] | policy: follow, rule: mark, resources: [pull], result: pass, patchedResources: secret.yaml | Failed: no metadata.labels
| policy: listed, resources: [bare], result: pass | Passed
context: context.yaml | policy: listed, resources: [bare], result: warn | Passed
jsonPayload: a.json | policy: listed, result: pass | Broken: `jsonPayload` is not supported
| policy: maps, resource: bare, result: pass | Refused: results[0].resource: unknown field
| policy: maps, result: denied | Refused: results[0].result: must be pass, fail
"#;

#[test]
fn results_have_their_verdicts() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("policies")).unwrap();
    for (name, content) in FILES {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    let mut wrong = Vec::new();
    for line in CASES.trim().lines() {
        let [more, result, expected] = Vec::from_iter(line.split('|').map(str::trim))[..] else {
            panic!("{line}")
        };
        let text = format!(
            "apiVersion: cli.kyverno.io/v1alpha1\nkind: Test\npolicies: [policies]\nresources: [objects.yaml]\n\
             results: [{{{result}}}]\n{more}"
        );
        let source = Source::decode(text.as_bytes()).unwrap();
        let suite = source.parse(&source.pieces()[0]).unwrap();
        let said = match Runner.run(
            suite.root(),
            folder.path(),
            &Library::new(Vec::new()),
            &|_, _| true,
        ) {
            Ok(mut cases) => match cases.remove(0).verdict {
                Verdict::Failed { expected, actual } => {
                    format!("Failed: {}, {}", expected[0], actual[0])
                }
                Verdict::Unjudged(reason) => format!("Unjudged: {reason}"),
                Verdict::Broken(reason) => format!("Broken: {reason}"),
                other => format!("{other:?}"),
            },
            Err(fault) => format!("Refused: {fault}"),
        };
        wrong.extend((!said.starts_with(expected)).then(|| format!("{line}\n  => {said}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
