//! The ways out of a rule that administrators grant.

use std::sync::Arc;
use std::time::SystemTime;

use crate::{Abort, Context, Match, Origin, Rule};

/// The rules of this name, of this policy, or both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleName {
    /// See [`Rule::policy`].
    pub policy: Option<String>,
    /// See [`Rule::name`].
    pub rule: Option<String>,
}

impl RuleName {
    pub(crate) fn names(&self, policy: &str, rule: &str) -> bool {
        self.policy.as_ref().is_none_or(|name| name == policy)
            && self.rule.as_ref().is_none_or(|name| name == rule)
    }
}

/// Requests to which some rules do not apply. It never covers a unique key.
#[derive(Clone)]
pub struct Exception {
    pub name: Arc<str>,
    /// The rules that it waives.
    pub rules: Vec<RuleName>,
    /// The requests that it covers.
    pub scope: Match,
    /// From this moment on it covers nothing.
    pub expires: Option<SystemTime>,
    /// Why it was granted.
    pub reason: String,
    /// Who granted it, if that is known.
    pub approver: Option<String>,
}

impl Exception {
    /// Whether it names this rule, and may.
    pub fn waives(&self, rule: &Rule) -> bool {
        let names = |name: &RuleName| name.names(&rule.policy, &rule.name);
        rule.origin != Origin::ApiServer && self.rules.iter().any(names)
    }

    /// A condition that fails covers nothing.
    pub(crate) fn covers(&self, rule: &Rule, context: &Context<'_>) -> Result<bool, Abort> {
        if self.expires.is_some_and(|expiry| expiry <= context.now())
            || self.scope.excludes(&context.request, context.budget)?.is_some()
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
