use portcullis_admission::{Action, Audit};

use super::*;

#[test]
fn what_is_not_run_is_refused_with_its_place() {
    let target = "targetMatchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [pods/resize]}]}";
    let template =
        |value| format!("generate: [{{template: {{interpolate: cel, value: \"{value}\"}}}}]");
    for (kind, fields, fault) in [
        (
            "ValidatingPolicy",
            "evaluation: {mode: JSON}",
            "spec.evaluation.mode: the mode \"JSON\" is not supported",
        ),
        ("ValidatingPolicy", "paramKind: {}", "spec.paramKind: "),
        (
            "ValidatingPolicy",
            "validationActions: [Block]",
            "spec.validationActions[0]: must be Deny, Warn or Audit",
        ),
        ("ValidatingPolicy", "failurePolicy: Open", "spec.failurePolicy: must be Fail or Ignore"),
        (
            "ValidatingPolicy",
            "variables: [{name: a, expression: 'true'}], matchConditions: [{name: a, expression: variables.a}]",
            "undefined field 'a' of 'variables'",
        ),
        (
            "MutatingPolicy",
            "mutations: [{patchType: Merge}]",
            "must be ApplyConfiguration or JSONPatch",
        ),
        ("MutatingPolicy", "evaluation: {admission: {enabled: false}}", "disabling both"),
        ("MutatingPolicy", target, "resources[0]: a subresource is not supported as a target"),
        (
            "GeneratingPolicy",
            "generate: [{}]",
            "spec.generate[0]: must have either an expression or a template",
        ),
        (
            "GeneratingPolicy",
            &template("a: b\\nc: (( 1 +"),
            "value: line 2: unterminated placeholder",
        ),
        ("GeneratingPolicy", &template("a: (( b ))"), "invalid placeholder expression \"b\""),
        (
            "GeneratingPolicy",
            &template("(( 1 )): a"),
            "placeholders are not supported in mapping keys",
        ),
        ("GeneratingPolicy", &template("- a"), "document must be a mapping"),
        (
            "ImageValidatingPolicy",
            "attestors: [{name: a, notary: {certs: {value: a}}}]",
            "spec.attestors[0].notary: Notation is not supported",
        ),
        (
            "ImageValidatingPolicy",
            "attestors: [{name: a, cosign: {key: {kms: a}}}]",
            "spec.attestors[0].cosign.key.kms: keys in a KMS are not supported",
        ),
        (
            "ImageValidatingPolicy",
            "attestors: [{name: a, cosign: {keyless: {identities: [{}]}}}]",
            "an attestor that anyone could be",
        ),
        (
            "ImageValidatingPolicy",
            "credentials: {providers: [azure]}",
            "spec.credentials.providers[0]: the provider \"azure\" is not supported",
        ),
        (
            "ImageValidatingPolicy",
            "matchImageReferences: [{glob: '{a'}]",
            "spec.matchImageReferences[0].glob: is not a valid glob",
        ),
    ] {
        let loaded = load(kind, fields);
        assert!(
            loaded.rules.is_empty() && faults(&loaded).contains(fault),
            "{fields}: {}",
            faults(&loaded)
        );
    }
}

#[test]
fn autogen_adds_the_controllers_that_are_chosen() {
    for (fields, expected) in [
        ("", "pods daemonsets deployments replicasets statefulsets jobs cronjobs"),
        ("autogen: {podControllers: {controllers: [cronjobs, jobs]}}", "pods jobs cronjobs"),
        ("autogen: {podControllers: {controllers: []}}", "pods"),
    ] {
        let rules = load("ValidatingPolicy", fields).rules;
        let names = rules[0].scope.targets.iter().map(|target| target.subject.name());
        assert_eq!(Vec::from_iter(names).join(" "), expected);
    }
}

#[test]
fn a_rule_needs_what_its_expressions_use() {
    let variables = "variables: [{name: plural, expression: \"'secrets'\"}, {name: unused, expression: namespaceObject},
        {name: gvr, expression: \"resource.ToGVR('apps/v1', 'Deployment')\"}]";
    for (expression, live, watched, caller) in [
        ("true", "", 0, false),
        ("resource.Get('v1', variables.plural, 'a', 'b') == null", "secrets", 0, false),
        ("resource.List(variables.gvr, '') == null", "deployments", 0, false),
        ("variables.unused.metadata.name == request.userInfo.username", "", 1, true),
    ] {
        let fields = format!("{variables}, validations: [{{expression: \"{expression}\"}}]");
        let rules = load("ValidatingPolicy", &fields).rules;
        let needs = &rules[0].logic.needs;
        let plurals =
            String::from_iter(needs.reads_live.iter().map(|resource| resource.plural.as_str()));
        assert_eq!(
            (&*plurals, needs.reads.len(), needs.caller),
            (live, watched, caller),
            "{expression}"
        );
    }
}

#[test]
fn evaluation_says_where_a_validation_runs() {
    for (switches, action, is_audited, is_denied) in [
        ("", Action::Deny, true, true),
        ("background: {enabled: false}", Action::Deny, false, true),
        ("admission: {enabled: false}", Action::Audit, true, false),
    ] {
        let fields = format!("evaluation: {{{switches}}}, validations: [{{expression: 'false'}}]");
        on_pod(load("ValidatingPolicy", &fields), &stored(), |rules, request, environment| {
            assert_eq!(rules.rules()[0].action, action);
            assert_eq!(Audit::new(rules).policies().rules().len(), usize::from(is_audited));
            assert_eq!(
                rules.validate(request, environment).violations.len(),
                usize::from(is_denied)
            );
        });
    }
}

#[test]
fn audit_annotations_go_to_the_audit_log() {
    let fields = "auditAnnotations: [{key: name, valueExpression: object.metadata.name}, {key: none, valueExpression: \"''\"}]";
    let loaded = load("ValidatingPolicy", fields);
    let decision = on_pod(loaded, &stored(), |rules, request, environment| {
        rules.validate(request, environment)
    });
    assert_eq!(Vec::from_iter(decision.annotations), [("p/name".into(), vec!["web".into()])]);
}
