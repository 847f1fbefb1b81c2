use portcullis_admission::Rule;

use super::{create, load, rows};

const PODS: &str = "match: {resources: {kinds: [Pod]}}";

fn with_rule(fields: &str) -> String {
    format!("{{rules: [{{name: r, {}}}]}}", fields.replace("PODS", PODS))
}

#[test]
fn faults_are_reported_at_their_place() {
    let table = "PODS ¦ : needs exactly one of validate, mutate, generate and verifyImages
        PODS, validate: {patern: {}} ¦ .validate.patern: unknown field; did you mean \"pattern\"?
        PODS, validate: {deny: {}, pattern: {a: b}} ¦ .validate: needs exactly one of pattern,
        PODS, validate: {assert: {a: b}} ¦ .validate.assert: assert is not supported
        PODS, validate: {manifests: {attestors: []}} ¦ .validate.manifests: manifests is not supported
        PODS, validate: {pattern: {+(a): b}} ¦ .validate.pattern[+(a)]: +() is only for mutations
        PODS, validate: {foreach: [{list: a, deny: {}, lsit: b}]} ¦ .validate.foreach[0].lsit: unknown field
        PODS, validate: {deny: {conditions: [{key: a, operator: Is}]}} ¦ .validate.deny.conditions[0].operator: must be an operator
        PODS, validate: {deny: {conditions: {key: a}}} ¦ .validate.deny.conditions.key: unknown field
        PODS, validate: {pattern: {a: '{{ a.[ }}'}} ¦ .validate.pattern.a: \"a.[\" is not valid JMESPath
        PODS, validate: {pattern: {a: '{{ request.userInfo.uid }}'}} ¦ .validate.pattern.a: a stored object has no user
        PODS, validate: {failureAction: Deny, deny: {}} ¦ .validate.failureAction: must be Enforce or Audit
        PODS, validate: {cel: {expressions: [{expression: '1 +'}]}} ¦ .validate.cel.expressions[0].expression: the expression does not compile
        PODS, validate: {podSecurity: {level: baseline, exclude: [{controlName: Host Ports}]}} ¦ .validate.podSecurity.exclude[0]: needs images
        PODS, exclude: {clusterRoles: [admin]}, validate: {deny: {}} ¦ .exclude.clusterRoles: a stored object has no user
        PODS, context: [{name: request, variable: {value: 1}}], validate: {deny: {}} ¦ .context[0].name: \"request\" is the name of a built-in
        PODS, mutate: {patchesJson6902: '[{op: put, path: /a}]'} ¦ .mutate.patchesJson6902: failed to decode patches: \"put\" is no operation
        PODS, mutate: {targets: [{apiVersion: v1, kind: Node/status}], patchStrategicMerge: {a: b}} ¦ .mutate.targets[0].kind: a subresource or a wildcard is not supported
        PODS, verifyImages: [{required: true}] ¦ .verifyImages[0]: needs imageReferences
        PODS, verifyImages: [{image: a, roots: b, attestors: [{entries: [{keyless: {subject: a}}]}]}] ¦ .verifyImages[0].roots: is supported here only with issuer
        PODS, verifyImages: [{image: a, additionalExtensions: {a: b}}] ¦ .verifyImages[0].additionalExtensions: is supported here only with issuer
        PODS, verifyImages: [{image: a, type: Notary}] ¦ .verifyImages[0].type: Notation is not supported
        PODS, verifyImages: [{image: a, key: 'awskms:///a'}] ¦ .verifyImages[0]: key: keys in a KMS
        PODS, verifyImages: [{image: a, attestors: [{entries: [{attestor: {entries: [{keys: {kms: a}}]}}]}]}] ¦ .verifyImages[0].attestors[0].entries[0].attestor.entries[0].keys.kms: keys in a KMS
        PODS, verifyImages: [{image: a, attestors: [{entries: [{keyless: {rekor: {url: a}}}]}]}] ¦ .verifyImages[0].attestors[0].entries[0].keyless: an attestor that anyone could be
        PODS, verifyImages: [{image: a, attestors: [{count: 2, entries: [{keyless: {subject: a}}]}]}] ¦ .verifyImages[0].attestors[0].count: must be from 0
        PODS, verifyImages: [{image: a, attestations: [{type: a}]}] ¦ .verifyImages[0].attestations[0]: an attestation that anyone may have signed
        PODS, verifyImages: [{image: a, imageRegistryCredentials: {providers: [amazon]}}] ¦ .verifyImages[0].imageRegistryCredentials.providers[0]: the provider
        match: {resources: {names: [a]}}, validate: {deny: {}} ¦ .match.resources.kinds: must have at least one kind
        match: {resources: {kinds: [Pod], names: ['{{ a }}']}}, validate: {deny: {}} ¦ .match.resources.names[0]: variables cannot be used
        match: {resources: {kinds: [Pod], selector: {matchExpressions: [{key: a, operator: In}]}}}, validate: {deny: {}} ¦ .match.resources.selector.matchExpressions[0].values: In needs";
    for [fields, expected] in rows(table) {
        let loaded = load(None, &with_rule(fields));
        let fault =
            loaded.remarks.values().flat_map(|it| &it.faults).next().map(ToString::to_string);
        let fault = fault.unwrap_or_default();
        assert!(fault.starts_with(&format!("spec.rules[0]{expected}")), "{fields}: {fault}");
        assert!(loaded.rules.is_empty(), "{fields}");
    }
}

#[test]
fn a_team_cannot_load_a_huge_policy() {
    let spec =
        with_rule(&format!("PODS, validate: {{pattern: {{a: '{}'}}}}", "|".repeat(128 << 10)));
    let remarks = load(Some("shop"), &spec).remarks.into_values().next().unwrap();
    assert_eq!(
        remarks.faults[0].to_string(),
        "spec: that of a Policy may take at most 128 KiB as JSON"
    );
}

/// Its name, and each target with the initials of its operations.
fn describe(rule: &Rule) -> String {
    let targets = rule.scope.targets.iter().map(|target| {
        let operations = String::from_iter(target.operations.iter().map(|it| &it.as_str()[..2]));
        let subresource = target.subresource.as_deref().unwrap_or("*");
        format!("{}/{subresource}:{operations}", target.subject.name())
    });
    format!("{} {}", rule.name, Vec::from_iter(targets).join(" "))
}

#[test]
fn the_api_server_sends_only_what_a_rule_can_judge() {
    let table = "match: {resources: {kinds: [Secret]}}, validate: {deny: {}} ¦ p:r Secret/:CRUPDE
        match: {resources: {kinds: [Secret]}}, validate: {pattern: {a: b}} ¦ p:r Secret/:CRUP
        match: {resources: {kinds: [Secret]}}, mutate: {patchStrategicMerge: {a: b}} ¦ p:r Secret/:CRUP
        match: {resources: {kinds: [Pod/exec], operations: [CONNECT]}}, validate: {deny: {}} ¦ p:r pods/exec:CO
        match: {resources: {kinds: [apps/v1/Deployment.scale]}}, validate: {deny: {}} ¦ p:r deployments/scale:CRUPDECO
        match: {resources: {kinds: [Pod], names: [a]}}, validate: {deny: {}} ¦ p:r Pod/:CRUPDE Pod/ephemeralcontainers:UP
        match: {resources: {kinds: [Pod], operations: [CREATE]}}, validate: {deny: {}} ¦ p:r Pod/:CR; p:autogen-r DaemonSet/:CR Deployment/:CR Job/:CR ReplicaSet/:CR ReplicationController/:CR StatefulSet/:CR; p:autogen-cronjob-r CronJob/:CR";
    for [fields, expected] in rows(table) {
        let rules = load(None, &with_rule(fields)).rules;
        assert_eq!(Vec::from_iter(rules.iter().map(describe)).join("; "), expected);
    }
}

#[test]
fn a_rule_needs_what_it_reads() {
    let table = "match: {resources: {kinds: [Secret]}} ¦ [] [] false
        match: {resources: {kinds: [Secret], namespaceSelector: {matchLabels: {a: b}}}} ¦ [\"Namespace\"] [] false
        match: {resources: {kinds: [Secret]}, clusterRoles: [a]} ¦ [\"ClusterRoleBinding\", \"RoleBinding\"] [] true
        match: {resources: {kinds: [Secret]}}, context: [{name: a, configMap: {name: a}}] ¦ [] [\"ConfigMap\"] false
        match: {resources: {kinds: [Secret]}}, context: [{name: a, variable: {jmesPath: request.userInfo}}] ¦ [] [] true";
    for [fields, expected] in rows(table) {
        let spec = format!(
            "{{background: false, rules: [{{name: r, {fields}, validate: {{deny: {{}}}}}}]}}"
        );
        let rules = load(None, &spec).rules;
        let needs = &rules[0].logic.needs;
        let [reads, live] = [&needs.reads, &needs.reads_live].map(|kinds| {
            let mut kinds = Vec::from_iter(kinds.iter().map(|it| &it.gvk.kind));
            kinds.sort();
            kinds
        });
        assert_eq!(format!("{reads:?} {live:?} {}", needs.caller), expected, "{fields}");
    }
}

#[test]
fn a_rule_gets_the_requests_of_every_namespace_that_it_may_match() {
    let table = "
        any: [{resources: {kinds: [Secret], namespaces: [bank, shop]}}] ¦ true
        any: [{resources: {kinds: [Secret], namespaces: [bank]}}] ¦ false
        any: [{resources: {kinds: [Secret], namespaces: [bank, sh*]}}] ¦ true
        any: [{resources: {kinds: [Secret], namespaces: ['sho?']}}] ¦ true
        any: [{resources: {kinds: [Secret], namespaces: [bank]}}, {resources: {kinds: [Secret]}}] ¦ true
        all: [{resources: {kinds: [Secret]}}, {resources: {kinds: [Secret], namespaces: [shop]}}] ¦ true";
    for [blocks, expected] in rows(table) {
        let spec = format!("rules: [{{name: a, match: {{{blocks}}}, validate: {{deny: {{}}}}}}]");
        let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: shop}}";
        let matched =
            create(load(None, &spec), secret, &[], |all, request, _| all.matching(request).count());
        assert_eq!((matched == 1).to_string(), expected, "{blocks}");
    }
}
