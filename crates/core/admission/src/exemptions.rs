//! The requests that no rule gets, so that administrators stay in control.

use portcullis_schema::names::namespace_is;
use portcullis_schema::{CRD_GROUP, CRD_KIND};

use crate::{OWN_GROUP, Operation, Request, Rule, Subject, Target};

/// The group of roles and their bindings.
pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
/// The names of an installation's ClusterRoles, and of their bindings.
pub const INSTALLED_ROLES: [&str; 5] =
    ["portcullis", "portcullis-admin", "portcullis-edit", "portcullis-reader", "portcullis-view"];
/// How the names of its other objects begin, and those of Helm's records.
pub const INSTALLED_PREFIXES: [&str; 2] = ["portcullis", "sh.helm.release.v1."];

/// On the dry run through which the leader finds out whether the API server can call us.
pub const PROBE_LABEL: &str = "portcullis.dev/probe";

const ADMISSION_GROUP: &str = "admissionregistration.k8s.io";
const NEVER_SENT: [(&str, &str); 6] = [
    ("MutatingAdmissionPolicy", "mutatingadmissionpolicies"),
    ("MutatingAdmissionPolicyBinding", "mutatingadmissionpolicybindings"),
    ("MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
    ("ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
    ("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"),
    ("ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
];

/// Whether the API server keeps the kind or plural of this name from all webhooks.
pub fn is_never_sent(group: &str, name: &str) -> bool {
    group == ADMISSION_GROUP
        && NEVER_SENT.iter().any(|(kind, plural)| [*kind, *plural].contains(&name))
}

/// The requests that rules leave alone.
#[derive(Clone, Debug, Default)]
pub struct Exemptions {
    /// No rule of ours applies in these: names, or prefixes that end in `*`.
    pub namespaces: std::collections::BTreeSet<String>,
    /// The groups of policy resources. No user's rule can keep one from being deleted.
    pub policy_groups: Vec<String>,
    /// Where the installation keeps its Leases and its Secret, if there is one.
    pub own_namespace: Option<String>,
}

impl Exemptions {
    pub(crate) fn has_namespace_of(&self, request: &Request<'_>) -> bool {
        self.has_namespace(request.namespace)
    }

    pub(crate) fn has_namespace(&self, namespace: &str) -> bool {
        self.namespaces.iter().any(|exempt| namespace_is(exempt, namespace))
    }

    /// Whether a user's rule on this request could lock administrators, or us, out.
    pub(crate) fn protect(&self, request: &Request<'_>) -> bool {
        let is_coordination = self.own_namespace.as_deref() == Some(request.namespace)
            && request.name.starts_with("portcullis-")
            && matches!(
                (request.group, request.kind),
                ("coordination.k8s.io", "Lease") | ("", "Secret")
            );
        let is_policy_group = |group: &str| self.policy_groups.iter().any(|known| known == group);
        let keeps_policy = is_policy_group(request.group)
            && (request.operation == Operation::Delete || request.subresource == "status");
        // A template is of no use until we have made the CRD of its constraints.
        let defines_policy_kind = (request.group, request.kind) == (CRD_GROUP, CRD_KIND)
            && Operation::WRITES.contains(&request.operation)
            && (request.name.split_once('.'))
                .is_some_and(|(_, group)| group == OWN_GROUP || is_policy_group(group));
        request.group == OWN_GROUP
            || is_coordination
            || keeps_policy
            || defines_policy_kind
            || self.uninstalls(request)
    }

    /// Whether the request is our own leader's probe.
    pub fn is_probe(&self, request: &Request<'_>) -> bool {
        request.dry_run
            && request.kind == "Lease"
            && self.own_namespace.as_deref() == Some(request.namespace)
            && self.protect(request)
            && !request.object.at(&["metadata", "labels", PROBE_LABEL]).is_null()
    }

    /// Helm 3 deletes the webhook configurations last, when no replica is left to answer.
    fn uninstalls(&self, request: &Request<'_>) -> bool {
        let Some(home) = &self.own_namespace else { return false };
        let is_ours = if request.is_namespaced() {
            request.namespace == home
                && INSTALLED_PREFIXES.iter().any(|prefix| request.name.starts_with(prefix))
        } else {
            request.group == RBAC_GROUP && INSTALLED_ROLES.contains(&request.name)
        };
        request.operation == Operation::Delete && is_ours
    }

    /// The parts of a rule's match for which no webhook is ever called.
    pub(crate) fn hide(&self, rule: &Rule) -> Vec<String> {
        let hidden = |target: &Target| self.hide_target(target);
        let mut reasons: Vec<_> = rule.scope.targets.iter().filter_map(hidden).collect();
        reasons.dedup();
        let own = rule.scope.confinement().map(|namespace| vec![namespace.to_owned()]);
        let namespaces = own.or_else(|| rule.scope.filter.as_ref()?.namespaces());
        let is_exempt =
            |name: &String| self.namespaces.iter().any(|pattern| namespace_is(pattern, name));
        if let Some(names) = namespaces.filter(|all| !all.is_empty() && all.iter().all(is_exempt)) {
            let names = names.join(", ");
            reasons
                .push(format!("it is only for exempt namespaces ({names}), where no rule applies"));
        }
        reasons
    }

    fn hide_target(&self, target: &Target) -> Option<String> {
        let (group, name) = match &target.subject {
            Subject::Known(resource) => (Some(&resource.gvk.group), Some(&resource.gvk.kind)),
            Subject::Kind { group, kind: name } | Subject::Resource { group, plural: name } => {
                (group.as_ref(), name.as_ref())
            }
        };
        let is_in = |wanted: &str| group.is_some_and(|name| name == wanted);
        let is_never_sent = match name {
            Some(name) => is_never_sent(group.map_or(ADMISSION_GROUP, |name| name), name),
            None => is_in(ADMISSION_GROUP),
        };
        let keeps_policy = self.policy_groups.iter().any(|policy_group| is_in(policy_group))
            && (target.operations == [Operation::Delete]
                || target.subresource.as_deref() == Some("status"));
        let name = target.subject.name();
        if is_never_sent {
            Some(format!("the API server calls no webhook for {name}"))
        } else if is_in(OWN_GROUP) {
            Some(format!("no rule applies to Portcullis' own resources, such as {name}"))
        } else {
            keeps_policy.then(|| format!("no rule applies to deleting {name}, or to its status"))
        }
    }
}
