mod requests;

use portcullis_admission::PolicyObject;
use serde_json::Value as Json;

use crate::support::*;

fn excepted(mut objects: Vec<PolicyObject>, fields: &str) -> Vec<PolicyObject> {
    objects.push(own(
        "Exception",
        "e",
        &format!("{{rules: [{{name: r}}], reason: legacy, {fields}}}"),
    ));
    objects
}

fn privileged(fields: &str) -> Vec<PolicyObject> {
    excepted(from_template("privileged-containers", ""), fields)
}

#[test]
fn a_selector_covers_a_workload_and_all_that_is_made_of_it() {
    for kinds in ["", "kinds: [Pod],"] {
        let gate = Gate::new(privileged(&format!(
            "match: {{{kinds} labelSelector: {{matchLabels: {{app: old}}}}}}"
        )));
        for (labels, is_refused) in [("app: old", false), ("app: new", true)] {
            for object in
                [workload("Deployment", labels), owned(workload("ReplicaSet", labels)), pod(labels)]
            {
                assert_eq!(gate.refuses(&create(object)), is_refused, "{kinds} {labels}");
            }
        }
        // Its Pods would be refused, with nobody there to read why.
        let outside = with(workload("Deployment", ""), &["metadata", "labels", "app"], "old");
        assert!(gate.refuses(&create(outside)));
    }
}

#[test]
fn it_must_hold_for_the_new_object() {
    let gate = Gate::new(privileged("match: {labelSelector: {matchLabels: {app: old}}}"));
    assert!(gate.refuses(&update(pod(""), pod("app: old"))));
    assert!(!gate.refuses(&update(pod("app: old"), pod(""))));
}

#[test]
fn for_a_rule_about_the_workload_itself_its_own_labels_count() {
    let limits =
        |fields| excepted(from_template("replica-limits", "parameters: {maximum: 1}"), fields);
    let gate = || Gate::new(limits("match: {labelSelector: {matchLabels: {app: old}}}"));
    let big = |labels| with(workload("Deployment", labels), &["spec", "replicas"], 9);
    let labelled = with(big(""), &["metadata", "labels", "app"], "old");
    assert!(gate().refuses(&create(big("app: old"))));
    assert!(!gate().refuses(&create(labelled.clone())));
    assert!(!gate().storing(&labelled).refuses(&scale(9)));
    assert!(gate().refuses(&scale(9)), "a parent that is not found may lack the label");
    assert!(Gate::new(limits("match: {kinds: [Pod]}")).refuses(&create(big(""))));
}

#[test]
fn it_ends_at_its_time_or_when_switched_off() {
    for (field, is_refused) in [
        ("expiresAt: '2030-01-01T00:00:01Z'", false),
        ("expiresAt: '2030-01-01T01:00:00+01:00'", true),
        ("enabled: false", true),
    ] {
        let gate = Gate::new(privileged(&format!("match: {{namespaces: [shop]}}, {field}")));
        assert_eq!(gate.refuses(&create(pod(""))), is_refused, "{field}");
    }
}

#[test]
fn it_covers_deletes_and_spares_mutation() {
    let gate =
        Gate::new(excepted(from_template("deletion-protection", ""), "match: {users: [ada]}"));
    let delete = request(
        "DELETE",
        Json::Null,
        object("apps/v1", "Deployment", "portcullis.dev/protected: 'true'"),
    );
    assert!(!gate.refuses(&delete));
    assert!(gate.refuses(&with(delete, &["userInfo", "username"], "bob")));
    let gate = Gate::new(excepted(
        from_template("default-seccomp-profile", ""),
        "match: {namespaces: [shop]}",
    ));
    assert_eq!(gate.mutate(&create(workload("Deployment", ""))), Json::Null);
}

#[test]
fn one_that_is_too_wide_or_unclear_is_refused() {
    for (fields, said) in [
        ("match: {}", "fault e: spec.match: covers every request"),
        (
            "match: {labelSelector: {}, excludedNames: []}",
            "fault e: spec.match: covers every request",
        ),
        ("match: {namespaces: []}", "fault e: spec.match.namespaces: must have at least 1"),
        ("match: {namespace: shop}", "fault e: spec.match.namespace: unknown field"),
        (
            "match: {kinds: [Pod]}, expiresAt: soon",
            "fault e: spec.expiresAt: must have the format date-time",
        ),
        ("match: {kinds: [Pod]}, reason: ' '", "fault e: spec.reason: must say why"),
    ] {
        let edition = load(privileged(fields));
        assert!(remarks(&edition)[0].starts_with(said), "{:?}", remarks(&edition));
        assert!(edition.exceptions.is_empty());
    }
}

#[test]
fn one_that_would_not_do_what_it_seems_to_draws_a_notice() {
    let said = remarks(&load(privileged("match: {kinds: [Deployment], names: [web]}"))).concat();
    assert!(said.starts_with("notice e: spec.match: \"r\" also judges the ReplicaSets"), "{said}");
    let unique = excepted(from_template("unique-ingress-host", ""), "match: {namespaces: [shop]}");
    assert_eq!(
        remarks(&load(unique)),
        ["notice e: spec.rules: the unique keys of \"r\" hold all the same"]
    );
}
