//! The results of an audit in a constraint's status, as Gatekeeper writes them.

use std::time::{Duration, SystemTime};

use portcullis_admission::Action;
use portcullis_provider::{AuditViolation, RuleAudit};
use portcullis_value::{Value, cut};
use serde_json::{Value as Json, json};

/// Of one violation there.
pub const MAX_MESSAGE_BYTES: usize = 256;
/// The `auditTimestamp` that we wrote last.
const OWN_TIMESTAMP: &str = "portcullisAuditTimestamp";
const AUDIT_POINT: &str = "audit.gatekeeper.sh";
/// A Gatekeeper that has not audited for this long has been removed, and left its name behind.
const GATEKEEPER_SILENCE: Duration = Duration::from_secs(600);

/// Whether a pod of Gatekeeper says that it audits this constraint, and the last audit was not ours.
/// A Gatekeeper that is removed leaves its name behind.
pub fn is_audited_by_gatekeeper(constraint: Value<'_>) -> bool {
    let status = constraint.get("status");
    let is_ours = status
        .find(OWN_TIMESTAMP)
        .is_some_and(|timestamp| timestamp == status.get("auditTimestamp"));
    !is_ours
        && status.get("byPod").items().any(|pod| {
            pod.get("id").text() != "portcullis"
                && pod.get("operations").items().any(|operation| operation.text() == "audit")
        })
}

/// Two auditors would overwrite each other, and leave nothing to compare.
pub(crate) fn is_gatekeepers(constraint: Value<'_>) -> bool {
    let timestamp = constraint.at(&["status", "auditTimestamp"]).text();
    let is_old = |time: SystemTime| time.elapsed().is_ok_and(|age| age > GATEKEEPER_SILENCE);
    let created = constraint.at(&["metadata", "creationTimestamp"]).text();
    let last_heard =
        humantime::parse_rfc3339(if timestamp.is_empty() { created } else { timestamp });
    is_audited_by_gatekeeper(constraint) && !last_heard.is_ok_and(is_old)
}

fn violation(constraint: Value<'_>, finding: &AuditViolation) -> Json {
    let mut violation = json!({
        "group": finding.gvk.group, "version": finding.gvk.version, "kind": finding.gvk.kind, "name": finding.name,
        "message": cut(&finding.message, MAX_MESSAGE_BYTES),
        "enforcementAction": if finding.action == Action::Audit { "dryrun" } else { finding.action.as_str() },
    });
    if !finding.namespace.is_empty() {
        violation["namespace"] = finding.namespace.as_str().into();
    }
    if constraint.at(&["spec", "enforcementAction"]).text() == "scoped" {
        let is_for_audit = |entry: &Value<'_>| {
            let mut points = entry.get("enforcementPoints").items();
            points.any(|point| [AUDIT_POINT, "*"].contains(&point.get("name").text()))
        };
        let entries = constraint.at(&["spec", "scopedEnforcementActions"]).items();
        violation["enforcementAction"] = "scoped".into();
        violation["enforcementActions"] =
            entries.filter(is_for_audit).map(|entry| entry.get("action").text()).collect();
    }
    violation
}

pub(crate) fn fields(constraint: Value<'_>, audit: &RuleAudit) -> Vec<(&'static str, Json)> {
    if !audit.has_run {
        return Vec::new();
    }
    let or_null = |items: Vec<Json>| if items.is_empty() { Json::Null } else { items.into() };
    let violations = audit.violations.iter().map(|finding| violation(constraint, finding));
    vec![
        ("auditTimestamp", json!(audit.timestamp)),
        (OWN_TIMESTAMP, json!(audit.timestamp)),
        ("totalViolations", json!(audit.total)),
        ("incomplete", json!((!audit.unread.is_empty()).then_some(true))),
        ("unread", or_null(audit.unread.iter().map(|name| json!(name)).collect())),
        ("violations", or_null(violations.collect())),
    ]
}
