//! A server that loads rules, and audits.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::{Case, timed};
use crate::cluster::applying;
use crate::load::Endpoint;
use crate::support::server::Server;
use crate::support::{eventually, own, stream, write};

pub(super) const CASES: &[Case] = &[
    Case { name: "exceptions-by-namespace", from: 100, cpu: exceptions_by_namespace },
    Case { name: "exceptions-by-label", from: 100, cpu: exceptions_by_label },
    Case { name: "applied-standalone", from: 100, cpu: applied_standalone },
    Case { name: "applied-by-teams", from: 100, cpu: applied_by_teams },
    Case { name: "applied-in-cluster", from: 100, cpu: applied_in_cluster },
    Case { name: "audit-by-namespace", from: 300, cpu: audit_by_namespace },
];

fn policy() -> Json {
    own("Policy", "tags", &json!({"template": "image-tags"}))
}

/// The one for the namespace `team-NUMBER`.
fn rule(number: usize) -> Json {
    let scope = json!({"namespaces": [format!("team-{number}")]});
    own("Rule", &format!("rule-{number}"), &json!({"policy": "tags", "match": scope}))
}

fn violator(number: usize) -> Json {
    let team = format!("team-{number}");
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": "web", "namespace": team, "labels": {"team": team}},
        "spec": {"containers": [{"name": "web", "image": "web:latest"}]},
    })
}

/// Rules of one Policy, and as many Exceptions that name it. The last covers one Pod, and none the other.
fn excepted(folder: &Path, size: usize, scope: fn(String) -> Json) -> f64 {
    let pair = |number| {
        let scope = scope(format!("team-{number}"));
        let exception = json!({"rules": [{"policy": "tags"}], "match": scope, "reason": "Moving."});
        [
            own("Rule", &format!("rule-{number}"), &json!({"policy": "tags"})),
            own("Exception", &format!("team-{number:05}"), &exception),
        ]
    };
    let policies = Vec::from_iter((0..size).flat_map(pair).chain([policy()]));
    write(folder, "policies.json", stream(&policies));
    write(folder, "pods.json", stream(&[violator(size - 1), violator(size)]));
    let (run, cpu) = timed(folder, &["check", "pods.json", "-p", "policies.json", "-o", "json"]);
    let count = |result: &Json| result["violations"].as_array().map_or(0, Vec::len);
    assert!(run.json()["results"].as_array().unwrap().iter().map(count).eq([0, size]));
    cpu
}

fn exceptions_by_namespace(folder: &Path, size: usize) -> f64 {
    excepted(folder, size, |team| json!({"namespaces": [team]}))
}

fn exceptions_by_label(folder: &Path, size: usize) -> f64 {
    excepted(folder, size, |team| json!({"labelSelector": {"matchLabels": {"team": team}}}))
}

fn applied_standalone(_: &Path, size: usize) -> f64 {
    let rules = (0..size).map(|number| ("policies/tags/rules".to_owned(), rule(number)));
    applying::standalone(&policy(), rules, &violator(size - 1))
}

fn applied_by_teams(_: &Path, size: usize) -> f64 {
    let rule = own("NamespaceRule", "tags", &json!({"policy": "tags"}));
    let rules =
        (0..size).map(|number| (format!("namespaces/team-{number}/namespacerules"), rule.clone()));
    applying::standalone(&policy(), rules, &violator(size - 1))
}

fn applied_in_cluster(_: &Path, size: usize) -> f64 {
    applying::in_cluster(&policy(), &Vec::from_iter((0..size).map(rule)), &violator(size - 1))
}

fn audit_by_namespace(folder: &Path, size: usize) -> f64 {
    let policies = Vec::from_iter((0..size).map(rule).chain([policy()]));
    let policies = write(folder, "policies.json", stream(&policies));
    let pods = write(folder, "pods.json", stream(&Vec::from_iter((0..size).map(violator))));
    let server = Server::start(&["-p", &policies, "--inventory", &pods]);
    let findings = r#"portcullis_audit_findings{action="deny"}"#;
    eventually("the audit has ended", || server.process.log().contains(r#""audited""#));
    let cpu = Endpoint::of(&server).cpu();
    assert_eq!(server.metric(findings), size as f64);
    cpu
}
