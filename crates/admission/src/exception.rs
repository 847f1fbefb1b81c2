//! Ways out of a rule: those that administrators grant, and those that keep them in control.

use std::sync::Arc;
use std::time::SystemTime;

use portcullis_schema::names::namespace_is;
use portcullis_schema::{CRD_GROUP, CRD_KIND};

use crate::{Abort, Context, Match, OWN_GROUP, Operation, Origin, Request, Rule};

/// The rules of this name, of this policy, or both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleName {
    /// See [`Rule::policy`].
    pub policy: Option<String>,
    /// See [`Rule::name`].
    pub rule: Option<String>,
}

/// Requests to which some rules do not apply. It never covers a unique key.
#[derive(Clone)]
pub struct Exception {
    /// Its name.
    pub name: Arc<str>,
    /// The rules that it waives.
    pub rules: Vec<RuleName>,
    /// The requests that it covers.
    pub scope: Match,
    /// From this moment on it covers nothing.
    pub expires: Option<SystemTime>,
}

impl Exception {
    /// Whether it names this rule, and may.
    pub fn waives(&self, rule: &Rule) -> bool {
        let names = |name: &RuleName| {
            name.policy.as_ref().is_none_or(|policy| *policy == rule.policy)
                && name.rule.as_ref().is_none_or(|name| *name == rule.name)
        };
        rule.origin != Origin::ApiServer && self.rules.iter().any(names)
    }

    /// A condition that fails covers nothing.
    pub(crate) fn covers(&self, rule: &Rule, context: &Context<'_>) -> Result<bool, Abort> {
        if self.expires.is_some_and(|expiry| expiry <= context.now())
            || self.scope.excludes(&context.request).is_some()
        {
            return Ok(false);
        }
        let examined = match &self.scope.filter {
            Some(filter) if rule.logic.judges_pod_template(&context.request) => {
                filter.examine_pod_template(context)
            }
            _ => self.scope.examine(context),
        };
        match examined {
            Err(Abort::Failed(_)) => Ok(false),
            result => result.map(|mismatch| mismatch.is_none()),
        }
    }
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
        self.namespaces.iter().any(|exempt| namespace_is(exempt, request.namespace))
    }

    /// Whether a user's rule on this request could lock administrators, or us, out.
    pub(crate) fn protect(&self, request: &Request<'_>) -> bool {
        let is_coordination = self.own_namespace.as_deref() == Some(request.namespace)
            && request.name.starts_with("portcullis-")
            && matches!(
                (request.group, request.kind),
                ("coordination.k8s.io", "Lease") | ("", "Secret")
            );
        let is_policy_group = |group: &str| self.policy_groups.iter().any(|own| own == group);
        let keeps_policy = is_policy_group(request.group)
            && (request.operation == Operation::Delete || request.subresource == "status");
        // A template is of no use until we have made the CRD of its constraints.
        let defines_policy_kind = (request.group, request.kind) == (CRD_GROUP, CRD_KIND)
            && Operation::WRITES.contains(&request.operation)
            && (request.name.split_once('.'))
                .is_some_and(|(_, group)| group == OWN_GROUP || is_policy_group(group));
        request.group == OWN_GROUP || is_coordination || keeps_policy || defines_policy_kind
    }
}
