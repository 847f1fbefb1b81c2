use portcullis_admission::{FailurePolicy, Pointing};
use portcullis_schema::Discovery;
use portcullis_value::Position;
use serde_json::json;

use crate::support::*;

const BROKEN: &str =
    "{match: {kinds: [Pod]}, source: {cel: {validations: [{expression: \"true &&\\n  objct\"}]}}}";

#[track_caller]
fn assert_says(said: &[String], start: &str) {
    assert!(said.iter().any(|remark| remark.starts_with(start)), "wanted {start}\nin {said:#?}");
}

#[test]
fn faults_in_a_rule_name_their_field() {
    for (rule, said) in [
        ("acton: warn", "spec.acton: unknown field; did you mean \"action\"?"),
        ("action: Deny", "spec.action: must be"),
        (
            "match: {kinds: [pod]}",
            "spec.match.kinds[0]: \"pod\" is not one of Kubernetes' kinds; did you mean \"Pod\"?",
        ),
        (
            "match: {kinds: [Rollout]}",
            "spec.match.kinds[0]: \"Rollout\" is not one of Kubernetes' kinds; add its group",
        ),
        (
            "match: {kinds: [apps/Deployment]}",
            "spec.match.kinds[0]: \"apps/Deployment\" must be written like",
        ),
        (
            "match: {kinds: [Service]}",
            "spec.match.kinds: the policy is about Pods, and Service is neither",
        ),
        (
            "match: {namespaces: [a, 'team-*']}",
            "spec.match.namespaces[1]: \"team-*\" is no name; a pattern goes in namespacePatterns",
        ),
        (
            "match: {excludedNamespaces: [Shop]}",
            "spec.match.excludedNamespaces[0]: \"Shop\" cannot be",
        ),
        (
            "match: {namespacePatterns: ['team-(']}",
            "spec.match.namespacePatterns[0]: is not a valid RE2 pattern",
        ),
        (
            "match: {labelSelector: {matchExpressions: [{key: a, operator: In}]}}",
            "spec.match.labelSelector.matchExpressions[0].values: In needs",
        ),
        (
            "match: {conditions: [{name: c, expression: '1'}]}",
            "spec.match.conditions[0].expression: the expression does not compile",
        ),
        ("parameters: {images: []}", "spec.parameters.images: unknown field"),
    ] {
        assert_says(
            &remarks(&load(from_template("privileged-containers", rule))),
            &format!("fault r: {said}"),
        );
    }
}

#[test]
fn faults_in_a_policy_name_their_field() {
    let test = "source: {cel: {validations: [{expression: 'true'}]}}";
    for (policy, said) in [
        ("description: x".to_owned(), "spec: needs a template, or source"),
        (format!("template: host-paths, {test}"), "spec.source: does not go with a template"),
        (
            "template: host-paths, provider: casbin".into(),
            "spec.provider: must be cel, which the template is written in",
        ),
        (
            format!("{test}, provider: rego"),
            "spec.provider: must be cel, which the source is written in",
        ),
        ("source: {cel: {}}".into(), "spec.source.cel: needs at least one of"),
        (
            "source: {cel: {generations: [{apiVersion: v1, kind: Secret}]}}".into(),
            "spec.source.cel.generations[0]: needs either expression or cloneExpression",
        ),
        (
            "source: {cel: {generations: [{apiVersion: v1, kind: Secret, expression: oldObject}]}}"
                .into(),
            "spec.source.cel.generations[0]: cannot depend on oldObject",
        ),
        (
            "source: {cel: {validations: [{expression: 'true'}], \
             generations: [{apiVersion: v1, kind: Secret, expression: object}]}}"
                .into(),
            "spec.source.cel.generations: needs a Policy of its own",
        ),
        (
            format!("{test}, parameterSchema: {{type: object, requird: [a]}}"),
            "spec.parameterSchema.requird: unknown keyword",
        ),
        (
            format!("{test}, parameterSchema: {{type: object, properties: {{a: {{}}}}}}"),
            "spec.parameterSchema.properties.a.type: must be",
        ),
        (
            format!(
                "{test}, parameterSchema: {{type: object, x-kubernetes-validations: [{{rule: '1 +'}}]}}"
            ),
            "spec.parameterSchema.x-kubernetes-validations[0].rule: ",
        ),
        (
            "source: {cel: {validations: [{expression: 'item.a'}]}}".into(),
            "spec.source.cel.validations[0].expression: uses item or key, but there is no forEach",
        ),
        (
            "source: {cel: {validations: [{expression: 'true', forEach: [spec.ports]}]}}".into(),
            "spec.source.cel.validations[0].forEach[0]: must be object, oldObject",
        ),
        (
            "source: {cel: {validations: [{expression: 'true', field: 'a..b'}]}}".into(),
            "spec.source.cel.validations[0].field: must be a path",
        ),
        (
            "source: {cel: {uniqueKeys: [{name: a, field: a, expression: request.name}]}}".into(),
            "spec.source.cel.uniqueKeys[0].expression: the expression does not compile",
        ),
    ] {
        let edition = load(vec![own("Policy", "p", &format!("{{{policy}}}"))]);
        assert_says(&remarks(&edition), &format!("fault p: {said}"));
    }
}

#[test]
fn a_compile_error_has_its_position() {
    let edition = load(vec![own("Policy", "p", BROKEN)]);
    let [fault] = &edition.standings[0].remarks.faults[..] else {
        panic!("{:?}", remarks(&edition))
    };
    assert_eq!(fault.pointing, Pointing::Within(Position { line: 2, column: 3 }));
}

#[test]
fn other_kinds_and_versions_of_the_group_are_refused() {
    assert_eq!(
        remarks(&load(vec![own("Rules", "r", "{}")])),
        ["fault r: kind: portcullis.dev has no kind \"Rules\"; did you mean \"Rule\"?"]
    );
    let later =
        json!({"apiVersion": "portcullis.dev/v1", "kind": "Rule", "metadata": {"name": "r"}});
    assert_says(
        &remarks(&load(vec![policy_object(&later)])),
        "fault r: apiVersion: must be portcullis.dev/v1alpha1",
    );
    assert_says(
        &remarks(&load(vec![own("Rule", "R", "policy: p")])),
        "fault R: metadata.name: must have",
    );
}

#[test]
fn what_is_missing_is_said_and_not_enforced() {
    let edition = load(vec![own("Rule", "r", "policy: p")]);
    assert_eq!(
        remarks(&edition),
        ["missing r: spec.policy: the rule is not enforced: there is no Policy \"p\""]
    );
    let edition = load(from_template("host-path", ""));
    assert_says(
        &remarks(&edition),
        "missing p: spec.template: there is no template \"host-path\"; did you mean \"host-paths\"?",
    );
    assert_says(&remarks(&edition), "missing r: spec.policy: the rule is not enforced");
    assert!(edition.rules.is_empty());
}

#[test]
fn a_rule_that_lacks_its_logic_fails_on_the_kinds_that_it_names() {
    let (scope, map) =
        ("match: {kinds: [ConfigMap], namespaces: [shop]}", object("v1", "ConfigMap", ""));
    for (policy, reason) in [
        (None, "there is no Policy \"p\""),
        (Some("template: nowhere"), "Policy \"p\" lacks its template"),
    ] {
        for (fields, action) in [
            ("", Some("deny")),
            ("failurePolicy: Ignore", Some("warn")),
            ("action: audit", Some("audit")),
            ("enabled: false", None),
        ] {
            let rule = own("Rule", "r", &format!("{{policy: p, {scope}, {fields}}}"));
            let policy = policy.map(|spec| own("Policy", "p", spec));
            let edition = load(policy.into_iter().chain([rule]).collect());
            assert_says(
                &remarks(&edition),
                &format!("missing r: spec.policy: the rule fails by its failure policy: {reason}"),
            );
            let gate = Gate::of(edition);
            let said = |action| {
                format!(
                    "{action} the rule reached no verdict: {reason}; fix that, or delete the Rule \"r\""
                )
            };
            assert_eq!(gate.judge(&create(map.clone())), Vec::from_iter(action.map(said)));
            assert!(!gate.refuses(&create(with(map.clone(), &["metadata", "namespace"], "lab"))));
            assert!(!gate.refuses(&create(pod(""))));
        }
    }
}

#[test]
fn a_rule_with_a_faulty_match_fails_on_what_can_be_read_of_it() {
    for faulty in [
        "excludedNamespacePatterns: ['(']",
        "conditions: [{name: a, expression: 'objct.a'}]",
        "labelSelector: {matchExpressions: [{key: a, operator: Inn, values: [b]}]}",
        "kinds: [Pod, Deploymnet]",
    ] {
        let gate = Gate::of(load(from_template("host-paths", &format!("match: {{{faulty}}}"))));
        let said =
            "deny the rule reached no verdict: it has faults; fix that, or delete the Rule \"r\"";
        assert_eq!(gate.judge(&create(pod("a: b"))), [said], "{faulty}");
        assert!(!gate.refuses(&create(object("v1", "ConfigMap", ""))));
    }
}

#[test]
fn a_rule_that_cannot_be_loaded_refuses_no_kind_on_a_guess() {
    for objects in [
        vec![own("Rule", "r", "{policy: p, match: {kinds: ['*']}}")],
        refusing("kinds: ['*'], conditions: [{name: a, expression: 'objct.a'}]"),
        from_template("host-paths", "match: {kinds: [Deploymnet]}"),
    ] {
        let edition = load(objects);
        assert!(edition.rules.is_empty(), "{:?}", remarks(&edition));
    }
}

#[test]
fn a_kind_that_is_not_served_leaves_the_others_enforced() {
    let edition = load(refusing("kinds: [Pod, Deploy.apps]"));
    assert_eq!(
        remarks(&edition),
        [
            "missing r: spec.match.kinds: the kind Deploy.apps is not served; check the spelling and letter case"
        ]
    );
    assert!(Gate::of(edition).refuses(&create(pod(""))));
}

#[test]
fn what_is_broken_fails_by_the_failure_policy() {
    let template = own("PolicyTemplate", "t", &BROKEN.replace("source", "implementations"));
    for (policy, rule, reason) in [
        (BROKEN, "", "its policy \"p\" has faults"),
        ("template: t", "", "its policy \"p\" has faults"),
        ("{template: host-paths, provider: rego}", "", "its policy \"p\" has faults"),
        ("template: trusted-registries", "", "its parameters have faults"),
        ("template: trusted-registries", "parameters: [a],", "its parameters have faults"),
        (
            "template: trusted-registries",
            "parameters: {registries: [nginx]},",
            "its parameters have faults",
        ),
    ] {
        for (failure_policy, action) in [("Fail", "deny"), ("Ignore", "warn")] {
            let mut objects = with_rule(policy, &format!("{rule} failurePolicy: {failure_policy}"));
            objects.push(template.clone());
            let gate = Gate::of(load(objects));
            let said = gate.judge(&create(workload("Deployment", "")));
            assert_eq!(
                said,
                [format!("{action} the rule reached no verdict: {reason}")],
                "{policy}"
            );
            assert!(!gate.refuses(&create(object("v1", "ConfigMap", ""))));
        }
    }
}

#[test]
fn a_bad_pattern_among_the_parameters_is_a_fault() {
    let edition = load(from_template(
        "required-labels",
        "parameters: {labels: [{key: a, pattern: 'a)|(b'}]}",
    ));
    assert_says(
        &remarks(&edition),
        "fault r: spec.parameters.labels[0].pattern: is not a valid RE2",
    );
}

#[test]
fn a_bad_edit_leaves_the_last_good_version_in_force() {
    let (library, discovery) = (library(), Discovery::kubernetes());
    library.load(from_template("privileged-containers", ""), &discovery);
    let edition = library.load(with_rule(BROKEN, ""), &discovery);
    assert!(edition.standings[0].is_superseded);
    assert!(Gate::of(edition).refuses(&create(pod(""))));
}

#[test]
fn disabling_a_policy_suspends_its_rules() {
    for (policy, rule) in [("enabled: false", ""), ("", "enabled: false")] {
        let edition = load(with_rule(&format!("{{template: host-paths, {policy}}}"), rule));
        assert_eq!((edition.rules.len(), edition.disabled.len()), (0, 1));
    }
}

#[test]
fn a_template_takes_the_place_of_a_built_in_one() {
    let spec = "{match: {kinds: [Pod]}, implementations: {cel: {validations: [{expression: 'false', message: mine}]}}}";
    let mut objects = from_template("host-paths", "");
    objects.push(own("PolicyTemplate", "host-paths", spec));
    objects.reverse();
    let edition = load(objects);
    assert_says(&remarks(&edition), "notice host-paths: metadata.name: this takes the place");
    assert_eq!(Gate::of(edition).judge(&create(pod(""))), ["deny mine"]);
}

#[test]
fn keys_make_a_rule_for_each_kind_that_never_fails_open() {
    let policy = "source: {cel: {uniqueKeys: [{name: id, field: metadata.name, expression: object.metadata.name}]}}";
    let edition =
        load(with_rule(policy, "failurePolicy: Ignore, match: {kinds: [Service, Secret]}"));
    let keyed =
        edition.rules.iter().map(|r| (&*r.keyed_resource().unwrap().plural, r.failure_policy));
    assert_eq!(
        keyed.collect::<Vec<_>>(),
        [("services", FailurePolicy::Fail), ("secrets", FailurePolicy::Fail)]
    );
    assert_says(
        &remarks(&load(with_rule(policy, "match: {kinds: ['*']}"))),
        "fault r: spec.match.kinds: the policy has unique keys",
    );
    assert_says(&remarks(&load(with_rule(policy, ""))), "fault r: spec.match.kinds: is required");

    let edition = load(with_rule(policy, "match: {kinds: [Goose.farm.example]}"));
    assert_says(
        &remarks(&edition),
        "missing r: spec.match.kinds: the kind Goose.farm.example is not served",
    );
    let said = Gate::of(edition).judge(&create(object("farm.example/v1", "Goose", ""))).concat();
    assert!(said.starts_with("deny the rule reached no verdict: the kind Goose"), "{said}");
}

#[test]
fn a_glob_draws_a_notice() {
    assert_eq!(
        remarks(&load(refusing("kinds: [Pod], namespacePatterns: ['team-*']"))),
        [
            "notice r: spec.match.namespacePatterns[0]: this is RE2, not a glob; did you mean \"team-.*\"?"
        ]
    );
}
