//! What a NamespaceRule can do, and what it cannot.

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::super::control_plane::path;
use super::super::installation::Installation;
use super::{Member, OTHER, core, namespace_rule, refusing};
use crate::support::server::Server;
use crate::support::*;

const OWN: &str = "must not be set: a NamespaceRule is for its own namespace";

/// The spec of a NamespaceRule, and why it is refused.
fn refusals() -> Vec<(Json, &'static str)> {
    let of = |kind: &str| json!({"policy": "no", "match": {"kinds": [kind]}});
    let with = |key: &str, value: Json| {
        let mut spec = of("Service");
        spec["match"][key] = value;
        spec
    };
    let asks =
        "authorizer.serviceAccount('a', 'b').group('').resource('pods').check('get').allowed()";
    vec![
        (with("namespaces", json!(["default"])), OWN),
        (with("namespacePatterns", json!([".*"])), OWN),
        (with("excludedNamespaces", json!(["default"])), OWN),
        (with("excludedNamespacePatterns", json!(["x"])), OWN),
        (with("namespaceSelector", json!({})), OWN),
        (of("*"), "must name each kind"),
        (of("*.apps"), "must name each kind"),
        (of("Namespace"), "Namespace is not in a namespace"),
        (of("ClusterRole"), "ClusterRole is not in a namespace"),
        (of("RoleBinding"), "only an administrator's Rule can judge RoleBinding"),
        (of("ResourceQuota"), "only an administrator's Rule can judge ResourceQuota"),
        (
            of("NamespaceRule.portcullis.dev"),
            "only an administrator's Rule can judge NamespaceRule",
        ),
        (with("subresources", json!(["*"])), "only an administrator's Rule can judge \"*\""),
        (
            with("conditions", json!([{"name": "a", "expression": asks}])),
            "must not use `authorizer`",
        ),
        (with("namePatterns", json!([r"\pL{30}"])), "may take 256 KiB once compiled"),
        (
            with("conditions", json!([{"name": "a", "expression": r"'a'.matches(r'\pL{30}')"}])),
            "may take 256 KiB once compiled",
        ),
        (json!({"policy": "hosts"}), "has unique keys"),
        (json!({"policy": "seccomp"}), "mutates, and a NamespaceRule can only restrict"),
        (json!({"policy": "reads", "match": {"kinds": ["Service"]}}), "reads other objects"),
        (
            json!({"policy": "barred", "match": {"kinds": ["Service"]}}),
            "does not allow NamespaceRules",
        ),
    ]
}

/// No replica is there yet to refuse them.
pub(super) fn store_past_the_webhook(cluster: &Installation) -> Vec<Json> {
    let module = "package reads\nviolation contains {\"msg\": name} if \
                  data.inventory.namespace[_].v1.ConfigMap[name]";
    let mut barred = refusing("barred");
    barred["spec"]["allowNamespaceRules"] = false.into();
    for policy in [
        refusing("no"),
        barred,
        own("Policy", "hosts", &json!({"template": "unique-ingress-host"})),
        own("Policy", "seccomp", &json!({"template": "default-seccomp-profile"})),
        own("Policy", "reads", &json!({"source": {"rego": {"module": module}}})),
    ] {
        cluster.create(&policy).ok();
    }
    cluster.create_namespace("past");
    let store = |(n, (spec, _)): (usize, (Json, _))| {
        cluster.create(&namespace_rule("past", &format!("r{n}"), &spec)).ok()
    };
    refusals().into_iter().enumerate().map(store).collect()
}

pub(super) fn what_would_reach_out_is_refused(
    cluster: &Installation,
    lead: &Member,
    stored: &[Json],
) {
    for ((spec, reason), stored) in refusals().into_iter().zip(stored) {
        let answer = lead.create(cluster, &namespace_rule("shop", "wide", &spec));
        assert!(answer.denial().contains(reason), "{spec}: {answer:?}");
        let ready = cluster.wait_for_state(stored, "Invalid");
        assert!(ready["message"].as_str().unwrap().contains(reason), "{spec}: {ready}");
    }
    cluster.dry_run(&core("past", "Service", "web")).ok();
    cluster.dry_run(&namespace("new")).ok();
}

pub(super) fn no_field_of_a_match_leaves_the_namespace(
    cluster: &Installation,
    replica: &Server,
    lead: &Member,
    other: &Member,
) {
    let anywhere = format!("request.namespace in ['shop', '{}' + '9']", &OTHER[..5]);
    let fields = [
        ("operations", json!(["CREATE", "UPDATE", "DELETE"])),
        ("subresources", json!([""])),
        ("podTemplates", json!(true)),
        ("names", json!(["probe"])),
        ("namePatterns", json!([".*"])),
        ("excludedNames", json!(["x"])),
        ("excludedNamePatterns", json!(["x"])),
        ("users", json!(["admin"])),
        ("userPatterns", json!([".*"])),
        ("excludedUsers", json!(["x"])),
        ("excludedUserPatterns", json!(["x"])),
        ("groups", json!(["system:authenticated"])),
        ("groupPatterns", json!([".*"])),
        ("excludedGroups", json!(["x"])),
        ("excludedGroupPatterns", json!(["x"])),
        ("labelSelector", json!({"matchExpressions": [{"key": "x", "operator": "DoesNotExist"}]})),
        ("conditions", json!([{"name": "anywhere", "expression": anywhere}])),
    ];
    let rules = fields.clone().map(|(key, value)| {
        let spec = json!({"policy": "no", "match": {"kinds": ["ConfigMap"], key: value}});
        lead.create(cluster, &namespace_rule("shop", &key.to_lowercase(), &spec)).ok()
    });
    rules.iter().for_each(|rule| drop(cluster.wait_for_state(rule, "Active")));
    let [here, there] = ["shop", OTHER].map(|name| core(name, "ConfigMap", "probe"));
    for (key, _) in fields {
        let line = format!("[shop/{}] refused", key.to_lowercase());
        eventually(&line, || cluster.dry_run(&here).denial().contains(&line));
    }
    // An administrator's rule that only warns brings every ConfigMap to the webhook.
    let answer = cluster.dry_run(&there);
    assert!(answer.is_ok() && answer.warnings == ["[everywhere] refused"], "{answer:?}");

    let theirs = json!({"policy": "no", "match": {"kinds": ["Service"], "names": ["probe"]}});
    let theirs = other.create(cluster, &namespace_rule(OTHER, OTHER, &theirs)).ok();
    cluster.wait_for_state(&theirs, "Active");
    eventually("the other team's rule holds", || {
        cluster.dry_run(&core(OTHER, "Service", "probe")).denial().contains("[vault9/vault9]")
    });

    // The cluster's entry and the teams' both take ConfigMaps, and only one of them calls.
    let calls = || replica.metric(r#"portcullis_violations_total{rule="everywhere""#);
    let before = calls();
    cluster.dry_run(&here).assert_denied("[shop/names]");
    assert_eq!(calls() - before, 1.0);

    // One with the name of an administrator's Rule takes nothing from that.
    let same =
        json!({"policy": "no", "action": "audit", "enabled": false, "match": {"kinds": ["Pod"]}});
    let same = lead.create(cluster, &namespace_rule("shop", "both", &same)).ok();
    cluster.wait_for_state(&same, "Disabled");
    lead.dry_run(cluster, &core("shop", "Service", "forbidden")).assert_denied("[both] refused");

    for rule in rules.iter().filter(|rule| rule["metadata"]["name"] != "names") {
        cluster.send(&lead.token, Method::DELETE, &path(rule), &Json::Null).ok();
    }
    eventually("they are gone", || cluster.dry_run(&here).denial() == "[shop/names] refused");
}

pub(super) fn an_outage_stops_only_what_a_namespace_has_asked_for(
    cluster: &Installation,
    lead: &Member,
    other: &Member,
) {
    for (member, namespace, kind, is_stopped) in [
        (lead, "shop", "ConfigMap", true),
        (other, OTHER, "ConfigMap", false),
        (other, OTHER, "ServiceAccount", true),
        (lead, "shop", "ServiceAccount", false),
    ] {
        let answer = member.dry_run(cluster, &core(namespace, kind, "any"));
        let said = answer.body["message"].as_str().unwrap_or("");
        assert_eq!(said.contains("failed calling webhook"), is_stopped, "{answer:?}");
        assert_eq!(answer.is_ok(), !is_stopped, "{answer:?}");
    }
    cluster.dry_run(&core("default", "ConfigMap", "any")).ok();
    let rule = path(&namespace_rule("shop", "names", &json!({})));
    cluster.send(&lead.token, Method::DELETE, &rule, &Json::Null).ok();
}
