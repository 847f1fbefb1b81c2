//! The RBAC of an installation across the guarded cluster.

use portcullis_admission::OWN_GROUP;
use portcullis_cluster::names;
use portcullis_engine::{Engine, Switch};
use portcullis_journal::history;
use portcullis_provider::rbac::{PolicyRule, READ, allow};
use portcullis_schema::names::is_dns_subdomain;
use portcullis_schema::{CRD_GROUP, Scope};
use serde_json::Value as Json;

use crate::rule_options::{RuleOptions, registry};

/// The workloads whose old violations their Pods inherit.
const OWNERS: [(&str, &[&str]); 3] = [
    ("", &["replicationcontrollers"]),
    ("apps", &["daemonsets", "deployments", "replicasets", "statefulsets"]),
    ("batch", &["cronjobs", "jobs"]),
];

fn only(name: &str, mut rule: PolicyRule) -> PolicyRule {
    rule["resourceNames"] = [name].into();
    rule
}

fn on_webhooks(verbs: &[&str]) -> PolicyRule {
    let webhooks = ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];
    only(names::WEBHOOKS, allow(verbs, &["admissionregistration.k8s.io"], &webhooks))
}

/// After a takeover, the chart's hook runs `uninstall --webhooks-only` as our ServiceAccount.
fn switches() -> anyhow::Result<Vec<Switch>> {
    let mut all = registry().switches()?;
    for switch in &mut all {
        let alone = Engine::new(registry(), std::slice::from_ref(&switch.flag), false);
        if alone.is_ok_and(|engine| engine.built_in.takeovers.iter().any(|each| each.is_on)) {
            switch.rbac.push(on_webhooks(&["delete"]));
        }
    }
    Ok(all)
}

/// The rules of the ClusterRole. They are not left to aggregation, which needs a controller.
pub(crate) fn cluster_rules(options: &RuleOptions) -> anyhow::Result<Vec<PolicyRule>> {
    let mut rules = vec![
        on_webhooks(&["get", "patch"]),
        allow(READ, &[CRD_GROUP], &["customresourcedefinitions"]),
        allow(&["create"], &["authorization.k8s.io"], &["subjectaccessreviews"]),
        allow(&["create"], &["authentication.k8s.io"], &["tokenreviews"]),
        allow(&["create", "patch"], &["", "events.k8s.io"], &["events"]),
        allow(&["get", "list", "create", "update", "delete"], &[OWN_GROUP], &history::plurals()),
    ];
    let reports = [Scope::Namespaced, Scope::Cluster].map(portcullis_audit::report_kinds);
    rules.extend(reports.iter().flatten().map(|kind| {
        let verbs = &["list", "create", "patch", "delete"];
        only(portcullis_audit::REPORT_NAME, allow(verbs, &[&kind.gvk.group], &[&kind.plural]))
    }));
    rules.extend(OWNERS.map(|(group, kinds)| allow(&["get"], &[group], kinds)));
    rules.extend(registry().rbac()?);
    // The chart adds them up in the same way.
    let chosen =
        switches()?.into_iter().filter(|switch| options.arguments().contains(&switch.flag));
    rules.extend(chosen.flat_map(|switch| switch.rbac));
    Ok(rules)
}

/// Checks the value of `--allow-write`.
pub(super) fn parse_resource(text: &str) -> Result<String, &'static str> {
    let problem = "it must be a plural in lower case and its group, as in `networkpolicies.networking.k8s.io`";
    is_dns_subdomain(text).then(|| text.to_owned()).ok_or(problem)
}

/// Lets generating rules write these resources. The annotation is for an upgrade to read back.
pub(super) fn allow_writes(role: &mut Json, resources: &[&str]) {
    let Some(rules) = role["rules"].as_array_mut().filter(|_| !resources.is_empty()) else {
        return;
    };
    rules.extend(resources.iter().map(|resource| {
        let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
        allow(&[READ, &["create", "update", "delete"]].concat(), &[group], &[plural])
    }));
    role["metadata"]["annotations"][names::WRITES_ANNOTATION] = resources.join(",").into();
}

#[test]
fn the_chart_has_the_rbac_of_the_providers() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/portcullis/files/rbac.json");
    let list = |rules: &[PolicyRule]| {
        format!("[\n  {}]", Vec::from_iter(rules.iter().map(ToString::to_string)).join(",\n  "))
    };
    let switches = switches().unwrap().into_iter().map(|switch| {
        assert!(!switch.own.is_empty(), "`install` cannot read {} back from a role", switch.flag);
        format!(" {{\"flag\": \"{}\", \"rules\": {}}}", switch.flag, list(&switch.rbac))
    });
    let always = list(&cluster_rules(&RuleOptions::default()).unwrap());
    let switches = Vec::from_iter(switches).join(",\n");
    let text = format!("{{\"rules\": {always},\n\"switches\": [\n{switches}]}}\n");
    if std::env::var_os("UPDATE_TABLES").is_some() {
        std::fs::write(path, &text).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == text;
    assert!(is_current, "run `UPDATE_TABLES=1 scripts/test the_chart_has_the_rbac`");
}
