//! The ClusterRoles that a RoleBinding gives a team. Kubernetes adds them to `view`, `edit` and `admin`.

use portcullis_admission::{OWN_GROUP, rules_reviews};
use portcullis_provider::rbac::{PolicyRule, READ, allow};

const WRITE: &[&str] = &["create", "update", "patch", "delete", "deletecollection"];

/// Each has all that the one before it has, so it can be bound alone too. None may write a status.
pub(super) fn team_roles() -> [(&'static str, Vec<PolicyRule>); 3] {
    let view = vec![
        allow(READ, &[OWN_GROUP], &["exceptionrequests", "namespacehistories", "namespacerules"]),
        allow(&["create"], &[OWN_GROUP], &[&rules_reviews().plural]),
        // Its labels say which rules apply.
        allow(&["get"], &[""], &["namespaces"]),
        // An audit of a rule about Pods reads them, and Kubernetes' own `view` lacks them.
        allow(&["list"], &[""], &["podtemplates"]),
    ];
    let edit = [view.clone(), vec![allow(WRITE, &[OWN_GROUP], &["exceptionrequests"])]].concat();
    // A restriction would mean nothing if all whom it restricts could delete it.
    let admin = [edit.clone(), vec![allow(WRITE, &[OWN_GROUP], &["namespacerules"])]].concat();
    [("view", view), ("edit", edit), ("admin", admin)]
}
