//! A rule: logic, what it applies to, and what its findings mean.

use std::sync::Arc;

use portcullis_schema::Resource;
use portcullis_value::{Budget, Value};

use crate::{AccessQuery, Logic, Match, ObjectRef, OneVersion, Stage, UniqueKey};

/// What a violation does to the request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Refuses it.
    Deny,
    /// Shows the caller a warning.
    Warn,
    /// Is only recorded.
    Audit,
}

impl Action {
    /// The word in reports and metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Warn => "warn",
            Self::Audit => "audit",
        }
    }
}

/// What happens when a rule cannot reach a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailurePolicy {
    /// The failure is a violation, with the rule's action.
    Fail,
    /// The failure is a warning.
    Ignore,
}

/// Whose rule it is, which limits what may waive it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Built in. No exception covers its mutations.
    Guard,
    /// A user's. It never applies to the writes that manage policies.
    User,
    /// The API server enforces it, and we only predict its verdict. Nothing of ours waives it.
    ApiServer,
}

/// Logic put to work.
#[derive(Clone)]
pub struct Rule {
    /// The name of the logic.
    pub policy: String,
    /// The name of what binds it, which begins each line of a denial.
    pub name: String,
    pub origin: Origin,
    /// What its violations do.
    pub action: Action,
    /// What its failures do.
    pub failure_policy: FailurePolicy,
    /// Whether an update may keep the violations that the stored object has.
    pub new_violations_only: bool,
    /// What it applies to.
    pub scope: Match,
    pub logic: Arc<Logic>,
    /// Set if it sees each kind in one version. Otherwise it sees the version that was written.
    pub one_version: Option<OneVersion>,
    /// The policy objects whose state says whether it is in force.
    pub objects: Vec<ObjectRef>,
    /// Those of its [hosts](crate::Needs::hosts) that only a draft names.
    pub drafted_hosts: Vec<String>,
    /// Set beside a draft that its sender may not store. See [`Context::may_log_in`](crate::Context::may_log_in).
    pub lacks_credentials: bool,
}

impl Rule {
    /// A user's rule that denies, and fails closed.
    pub fn new(policy: &str, name: &str, scope: Match, logic: Arc<Logic>) -> Self {
        Self {
            policy: policy.to_owned(),
            name: name.to_owned(),
            origin: Origin::User,
            action: Action::Deny,
            failure_policy: FailurePolicy::Fail,
            new_violations_only: false,
            scope,
            logic,
            one_version: None,
            objects: Vec::new(),
            drafted_hosts: Vec::new(),
            lacks_credentials: false,
        }
    }

    /// A built-in guard on the creates and updates of one kind.
    pub fn guard(name: &str, resource: Resource, logic: Arc<Logic>) -> Self {
        let rule = Self::new(name, name, Match::writes(resource), logic);
        Self { origin: Origin::Guard, ..rule }
    }

    /// What a failure of this rule does. One with keys never fails open.
    pub fn action_on_failure(&self) -> Action {
        let fails_open = self.failure_policy == FailurePolicy::Ignore && !self.logic.has_keys();
        if fails_open && self.action == Action::Deny { Action::Warn } else { self.action }
    }

    /// The kind whose objects hold its keys, if it has any.
    pub fn keyed_resource(&self) -> Option<&Resource> {
        self.scope.resources().next().filter(|_| self.logic.has_keys())
    }

    /// The keys of an object that is stored already. If they cannot be worked out it holds none.
    pub fn stored_keys(&self, object: Value<'_>) -> Vec<UniqueKey> {
        self.logic.keys(object, &Budget::for_input(0, None)).unwrap_or_default()
    }

    /// The kinds whose stored objects its verdict depends on.
    pub fn reads(&self) -> Vec<Resource> {
        let read = self.logic.needs.reads.iter().chain(&self.scope.needs.reads);
        self.keyed_resource().into_iter().chain(read).cloned().collect()
    }

    /// The kinds that it looks up without a watch.
    pub fn reads_live(&self) -> impl Iterator<Item = Resource> {
        self.logic.needs.reads_live.iter().chain(&self.scope.needs.reads_live).cloned()
    }

    /// The servers that it may ask even if they are not public. A team's rule has none.
    pub fn hosts(&self) -> impl Iterator<Item = &String> {
        let named = self.logic.needs.hosts.iter().chain(&self.scope.needs.hosts);
        named
            .filter(|host| self.scope.confinement().is_none() && !self.drafted_hosts.contains(host))
    }

    /// See [`Needs::rights`](crate::Needs::rights).
    pub fn rights(&self) -> impl Iterator<Item = &AccessQuery> {
        self.logic.needs.rights.iter().chain(&self.scope.needs.rights)
    }

    /// Whether it asks what a user may do.
    pub fn reads_access(&self) -> bool {
        self.logic.needs.access || self.scope.needs.access
    }

    pub(crate) fn runs_in(&self, stage: Stage) -> bool {
        match stage {
            Stage::Mutate => self.logic.mutates(),
            Stage::Validate => self.logic.validates(),
        }
    }

    /// Whether it has a say on [derived](crate::Derived) objects.
    pub(crate) fn judges_for_user(&self) -> bool {
        self.origin == Origin::User && self.logic.validates()
    }

    pub(crate) fn judges_caller(&self) -> bool {
        self.logic.needs.caller || self.scope.needs.caller
    }
}
