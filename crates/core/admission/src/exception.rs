//! The ways out of a rule that administrators grant.

use std::sync::Arc;
use std::time::SystemTime;

use portcullis_value::{Value, digest};

use crate::{Abort, Context, Match, OWN_GROUP, Origin, PolicyObject, Rule};

/// The rules of this name, of this policy, or both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleName {
    /// See [`Rule::policy`].
    pub policy: Option<String>,
    /// See [`Rule::name`].
    pub rule: Option<String>,
}

/// A [`RuleName`] to look up by: the policy and the rule.
pub type RuleKey<'a> = (Option<&'a str>, Option<&'a str>);

impl RuleName {
    pub fn key(&self) -> RuleKey<'_> {
        (self.policy.as_deref(), self.rule.as_deref())
    }

    /// Those of all the names that a rule answers to.
    pub fn keys<'a>(policy: &'a str, rule: &'a str) -> [RuleKey<'a>; 4] {
        [(Some(policy), Some(rule)), (Some(policy), None), (None, Some(rule)), (None, None)]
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
    /// Whether a team has granted it to itself, as only our own kinds of rules can allow.
    pub is_self_service: bool,
}

impl Exception {
    /// Whether it names this rule, and may.
    pub fn waives(&self, rule: &Rule) -> bool {
        let keys = RuleName::keys(&rule.policy, &rule.name);
        self.rules.iter().any(|name| keys.contains(&name.key())) && self.may_waive(rule)
    }

    pub(crate) fn may_waive(&self, rule: &Rule) -> bool {
        let may = match self.scope.confinement() {
            // A guard keeps other namespaces safe too.
            Some(own) => rule.origin == Origin::User && rule.scope.is_open_to(own),
            None => rule.origin != Origin::ApiServer,
        };
        let is_ours = || rule.objects.iter().any(|object| object.kind.group == OWN_GROUP);
        may && (!self.is_self_service || is_ours())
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

impl PolicyObject {
    /// Stands for one version of its spec. An object that is made again has other digests.
    pub fn digest(&self) -> String {
        let root = self.document.root();
        let (uid, spec) = (root.at(&["metadata", "uid"]).text(), root.get("spec").to_json());
        digest(&serde_json::json!([uid, self.id(), spec]).to_string(), 20)
    }
}

/// Whether the `approver` of an Exception has to be whoever writes it in place of `stored`. Anyone may
/// switch one on or off, or label it.
pub fn needs_signature(exception: Value<'_>, stored: Value<'_>) -> bool {
    let [new, old] = [exception, stored].map(|object| object.get("spec"));
    let mut keys = new.entries().chain(old.entries()).map(|(key, _)| key);
    !new.get("approver").is_null()
        && keys.any(|key| key != "enabled" && new.get(key) != old.get(key))
}
