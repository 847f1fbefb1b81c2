//! A rule: logic, what it applies to, and what its findings mean.

use std::sync::Arc;

use portcullis_schema::Resource;
use portcullis_value::{Draft, Value};

use crate::{Abort, Context, Findings, Operation, Request, UniqueKey};

/// What a violation does to the request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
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

/// The requests that a rule applies to.
#[derive(Clone, Debug)]
pub struct Match {
    /// The kind, in any version. Its subresources do not match.
    pub resource: Resource,
    /// The operations.
    pub operations: Vec<Operation>,
}

impl Match {
    /// Creates and updates of a kind.
    pub fn writes(resource: Resource) -> Self {
        Self { resource, operations: vec![Operation::Create, Operation::Update] }
    }

    /// Whether objects of this kind can match.
    pub fn covers(&self, group: &str, kind: &str) -> bool {
        self.resource.gvk.group == group && self.resource.gvk.kind == kind
    }

    pub(crate) fn mismatch(&self, request: &Request<'_>) -> Option<Mismatch> {
        if !self.covers(request.group, request.kind) {
            Some(Mismatch::Kind)
        } else if !request.subresource.is_empty() {
            Some(Mismatch::Subresource)
        } else {
            (!self.operations.contains(&request.operation)).then_some(Mismatch::Operation)
        }
    }
}

/// Why a rule does not apply to a request, in the order in which that is tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mismatch {
    /// It is switched off.
    Disabled,
    /// It is for other kinds.
    Kind,
    /// The request is for a subresource.
    Subresource,
    /// It is for other operations.
    Operation,
    /// The namespace is exempt.
    Namespace,
}

/// What a provider implements. Every method is a pure function of its arguments.
pub trait Logic: Send + Sync {
    /// The kinds whose objects it looks up.
    fn reads(&self) -> Vec<Resource> {
        Vec::new()
    }

    /// Whether it looks kinds up in discovery.
    fn reads_discovery(&self) -> bool {
        false
    }

    /// The kinds that it may ask to create or replace.
    fn creates(&self) -> Vec<Resource> {
        Vec::new()
    }

    /// Whether [`mutate`](Self::mutate) can change anything.
    fn mutates(&self) -> bool {
        false
    }

    /// Edits the object. Applying the edits a second time must be harmless.
    ///
    /// It reports a violation only if a later webhook could hide it from [`validate`](Self::validate).
    fn mutate(&self, _: &Context<'_>, _: &mut Draft<'_>, _: &mut Findings) -> Result<(), Abort> {
        Ok(())
    }

    /// Judges the object.
    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort>;

    /// Whether [`keys`](Self::keys) can return any.
    fn has_keys(&self) -> bool {
        false
    }

    /// The keys that `object` holds, which no other object of its kind may add.
    fn keys(&self, _object: Value<'_>) -> Vec<UniqueKey> {
        Vec::new()
    }
}

/// Logic put to work.
#[derive(Clone)]
pub struct Rule {
    /// The name of the logic.
    pub policy: String,
    /// The name of what binds it, which begins each line of a denial.
    pub name: String,
    /// What its violations do.
    pub action: Action,
    /// What its failures do.
    pub failure_policy: FailurePolicy,
    /// What it applies to.
    pub scope: Match,
    /// The logic.
    pub logic: Arc<dyn Logic>,
}

impl Rule {
    /// A built-in guard on the creates and updates of one kind.
    pub fn guard(name: &str, resource: Resource, logic: impl Logic + 'static) -> Self {
        Self {
            policy: name.to_owned(),
            name: name.to_owned(),
            action: Action::Deny,
            failure_policy: FailurePolicy::Fail,
            scope: Match::writes(resource),
            logic: Arc::new(logic),
        }
    }

    /// What a failure of this rule does. One with keys never fails open.
    pub fn action_on_failure(&self) -> Action {
        let fails_open = self.failure_policy == FailurePolicy::Ignore && !self.logic.has_keys();
        if fails_open && self.action == Action::Deny { Action::Warn } else { self.action }
    }

    /// Whether its verdict can depend on anything but the request.
    pub fn reads_facts(&self) -> bool {
        self.logic.reads_discovery() || self.logic.has_keys() || !self.logic.reads().is_empty()
    }
}
