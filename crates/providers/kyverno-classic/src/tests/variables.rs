use serde_json::{Value as Json, json};

use super::{create, load, rows, yaml};

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, \
    labels: {key: name, web: front}, annotations: {note: '{{ secret }}'}}, \
    spec: {priority: 3, containers: [{name: app, image: 'team/app:1'}]}}";
const CONTEXT: &str = "[{name: secret, variable: {value: hidden}}, \
    {name: unused, variable: {jmesPath: nothing.here}}, \
    {name: count, variable: {value: 1}}, {name: count, variable: {jmesPath: 'add(count, `1`)'}}, \
    {name: or, variable: {jmesPath: request.object.nothing, default: '{{ secret }}'}}, \
    {name: map, configMap: {name: settings, namespace: '{{ request.namespace }}'}}, \
    {name: lost, apiCall: {urlPath: /api/v1/namespaces/shop/pods/lost, default: none}}]";
const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {a: '{{ secret }}'}}";

/// What `spec.priority` is set to, or the error.
fn render(template: &str) -> Json {
    let mutate = json!({"patchStrategicMerge": {"spec": {"schedulerName": "fast", "priority": yaml(template)}}});
    let rule = json!({"name": "r", "match": {"resources": {"kinds": ["Pod"]}}, "context": yaml(CONTEXT), "mutate": mutate});
    let loaded = load(None, &json!({"rules": [rule]}).to_string());
    let mutation =
        create(loaded, POD, &[SETTINGS], |rules, request, env| rules.mutate(request, env));
    match mutation.object {
        Some(object) => object.root().at(&["spec", "priority"]).to_json(),
        None => mutation.decision.violations[0].problem.rsplit(": ").next().into(),
    }
}

#[test]
fn variables_are_what_the_author_wrote() {
    let table = r#"'{{ request.object.spec.priority }}' ¦ 3
        'p{{request.object.spec.priority}}{{ request.name }}' ¦ p3web
        'is {{ request.object.spec.containers[].name }}' ¦ 'is ["app"]'
        '{{ request.object.metadata.{{ request.object.metadata.labels.key }} }}' ¦ web
        '{{ length(keys({a: request.name})) }}' ¦ 1
        '\{{ secret }}' ¦ '{{ secret }}'
        '{{ not closed' ¦ '{{ not closed'
        'a {{ request.object.metadata.annotations.note }}' ¦ 'a {{ secret }}'
        'a {{ map.data.a }}' ¦ 'a {{ secret }}'
        '{{ @ }}0' ¦ '30'
        'very $(./../schedulerName)' ¦ very fast
        '\$(HOME)' ¦ $(HOME)
        '{{ count }}' ¦ 2
        '{{ or }}' ¦ hidden
        '{{ lost }}' ¦ none
        '{{ images.containers.app.reference }}' ¦ docker.io/team/app:1
        '{{ request.object.spec.nothing || `7` }}' ¦ 7
        '{{ request.object.spec.nothing }}' ¦ Unknown key "nothing" in path
        '{{ unused || `7` }}' ¦ Unknown key "nothing" in path"#;
    for [template, expected] in rows(table) {
        assert_eq!(render(template), yaml(expected).root().to_json(), "{template}");
    }
}

#[test]
fn no_default_and_no_loop_hides_a_look_up_that_was_refused() {
    let call = "{urlPath: /api/v1/namespaces/bank/configmaps, default: []}";
    for body in [
        "{deny: {conditions: [{key: '{{ length(all) }}', operator: Equals, value: 1}]}}",
        "{foreach: [{list: all, deny: {}}]}",
        "{foreach: [{list: '[`1`]', preconditions: {all: [{key: '{{ all }}', operator: Equals, value: 1}]}, deny: {}}]}",
    ] {
        let spec = format!(
            "{{validationFailureAction: Enforce, rules: [{{name: r, match: {{resources: {{kinds: [Pod]}}}}, \
            context: [{{name: all, apiCall: {call}}}], validate: {body}}}]}}"
        );
        let denial = create(load(Some("shop"), &spec), POD, &[], |it, request, env| {
            it.validate(request, env).denial()
        });
        assert!(
            denial.contains("it may read nothing outside the namespace \"shop\""),
            "{body}: {denial}"
        );
    }
}

#[test]
fn entries_cannot_nest_without_end() {
    let entry = |n: usize| json!({"name": format!("v{n}"), "variable": {"value": [format!("{{{{ v{} }}}}", n - 1)]}});
    let validate =
        json!({"deny": {"conditions": [{"key": "{{ v2000 }}", "operator": "Equals", "value": 1}]}});
    let context = Json::from_iter((1..=2000).map(entry));
    let rule = json!({"name": "r", "match": {"resources": {"kinds": ["Pod"]}}, "context": context, "validate": validate});
    let loaded =
        load(None, &json!({"validationFailureAction": "Enforce", "rules": [rule]}).to_string());
    let denial =
        create(loaded, POD, &[], |rules, request, env| rules.validate(request, env).denial());
    assert!(denial.contains("depend on each other in a row"), "{denial}");
}
