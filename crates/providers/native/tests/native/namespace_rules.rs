//! What keeps a NamespaceRule in its namespace. The cluster tests have a table of those that are refused.

use portcullis_admission::PolicyObject;
use serde_json::{Value as Json, json};

use crate::support::*;

const REFUSING: &str = "source: {cel: {validations: [{expression: 'false', message: refused}]}}";

fn rule_in(namespace: &str, name: &str, spec: &str) -> Json {
    let rule = own("NamespaceRule", name, spec).document.root().to_json();
    with(rule, &["metadata", "namespace"], namespace)
}

fn in_shop(policy: &str, rule: &str) -> Vec<PolicyObject> {
    let rule = rule_in("shop", "r", &format!("{{policy: p, {rule}}}"));
    vec![own("Policy", "p", policy), policy_object(&rule)]
}

#[test]
fn it_judges_pod_templates_in_its_namespace_alone() {
    let gate = Gate::new(in_shop("template: privileged-containers", ""));
    for object in [pod(""), workload("Deployment", "")] {
        assert!(gate.refuses(&create(object.clone())));
        assert!(!gate.refuses(&create(with(object, &["metadata", "namespace"], "bank"))));
    }
}

#[test]
fn the_oldest_twenty_of_a_namespace_are_in_force() {
    let rule = |namespace: &str, number: u32| {
        let rule = rule_in(namespace, &format!("r{number}"), "{policy: p, match: {kinds: [Pod]}}");
        let created = format!("2030-01-01T00:00:{:02}Z", 59 - number);
        policy_object(&with(rule, &["metadata", "creationTimestamp"], created))
    };
    let rules = (0..21).map(|number| rule("shop", number)).chain([rule("bank", 30)]);
    let edition = load(rules.chain([own("Policy", "p", REFUSING)]).collect());
    let expected = "fault r0: metadata.namespace: may have at most 20 NamespaceRules";
    assert_eq!((remarks(&edition), edition.rules.len()), (vec![expected.into()], 21));
}

#[test]
fn what_would_cost_others_is_refused() {
    let long = format!("description: {}, match: {{kinds: [Pod]}}", "x".repeat(17_000));
    for (rule, reason) in [
        (long.as_str(), "spec: may take at most 16 KiB"),
        ("match: {kinds: [Pod], namePatterns: [a, b, c, d, e]}", "may have at most 4 items"),
        ("match: {kinds: [Pod], subresources: [eviction]}", "can judge \"eviction\""),
        ("match: {kinds: [ServiceAccount], subresources: [token]}", "can judge \"token\""),
        ("match: {kinds: [Lease]}", "can judge Lease"),
        (
            "match: {kinds: [Pod], subresources: [exec], labelSelector: {matchLabels: {a: b}}}",
            "would take a watch on every Pod",
        ),
        // What stands in for a faulty rule is held to the same.
        ("action: maybe, match: {kinds: [Namespace]}", "Namespace is not in a namespace"),
    ] {
        let edition = load(in_shop(REFUSING, rule));
        let said = remarks(&edition).concat();
        assert!(said.contains(reason) && edition.rules.is_empty(), "{reason}: {said}");
    }
}

#[test]
fn a_copy_of_a_policy_in_its_status_is_not_run() {
    let copy = json!({"source": {"policy": {"name": "p", "spec": yaml(REFUSING)}}});
    let rule = rule_in("shop", "r", "{policy: p, match: {kinds: [Pod]}}");
    let gate = Gate::of(load(vec![policy_object(&with(rule, &["status"], copy))]));
    let said = gate.judge(&create(pod(""))).concat();
    assert!(
        said.starts_with("deny the rule reached no verdict: there is no Policy \"p\""),
        "{said}"
    );
}

#[test]
fn it_does_not_hold_up_kubernetes_own_deletions() {
    let gate = Gate::new(in_shop(REFUSING, "match: {kinds: [Pod], operations: [DELETE]}"));
    for (user, is_refused) in [
        ("ada", true),
        ("system:serviceaccount:shop:default", true),
        ("system:serviceaccount:kube-system:namespace-controller", false),
        ("system:node:a", false),
    ] {
        let request = with(request("DELETE", Json::Null, pod("")), &["userInfo", "username"], user);
        assert_eq!(gate.refuses(&request), is_refused, "{user}");
    }
}

#[test]
fn a_costly_condition_fails_where_a_rule_would_go_on() {
    let list = format!("{:?}", Vec::from_iter(0..40));
    let costly = format!("{list}.all(a, {list}.all(b, {list}.all(c, a + b + c >= 0)))");
    let scope = format!("kinds: [Pod], conditions: [{{name: c, expression: '{costly}'}}]");
    assert_eq!(Gate::new(refusing(&scope)).judge(&create(pod(""))), ["deny refused"]);
    let said = Gate::new(in_shop(REFUSING, &format!("match: {{{scope}}}"))).judge(&create(pod("")));
    assert_eq!(
        said,
        ["deny the rule reached no verdict: it used up its budget of evaluation steps"]
    );
}

#[test]
fn a_policy_that_may_ask_the_authorizer_asks_only_about_the_namespace() {
    let asks = "authorizer.group('').resource('pods').namespace('bank').check('get').allowed()";
    let source = format!("source: {{cel: {{validations: [{{expression: \"{asks}\"}}]}}}}");
    let scope = "match: {kinds: [Pod]}";
    assert!(remarks(&load(in_shop(&source, scope))).concat().contains("reads other objects"));
    let gate = Gate::new(in_shop(&format!("{{allowNamespaceRules: true, {source}}}"), scope));
    let said = gate.judge(&create(pod(""))).concat();
    assert!(said.starts_with("deny the rule reached no verdict"), "{said}");
}
