//! What reports, statuses and `install` learn of a provider's objects.

use portcullis_admission::{Action, Edition, PolicyObject};
use portcullis_schema::Gvk;
use portcullis_value::Value;
use serde_json::Value as Json;

/// No verdict rests on any of this, so all of it has a default. A method gets only the provider's own objects.
pub trait Conventions: Send + Sync {
    /// What the policies among these objects say about themselves.
    fn describe(&self, objects: &[PolicyObject]) -> Vec<Description> {
        objects.iter().map(Description::of).collect()
    }

    /// The controls that the rules among these objects serve, by the names that violations have for them.
    fn controls(&self, _objects: &[PolicyObject]) -> Vec<(String, Vec<Control>)> {
        Vec::new()
    }

    /// A warning that names the policies among `given` which nothing in the edition puts to work.
    fn unbound(&self, _given: &[PolicyObject], _edition: &Edition) -> Option<String> {
        None
    }

    /// Whether `check` may be given objects of this kind that come to no rule.
    fn may_stand_alone(&self, _gvk: &Gvk) -> bool {
        false
    }

    /// The policy and the rule whose audit belongs in an object's status.
    fn audited_rule<'o>(&self, _object: &'o PolicyObject) -> Option<[&'o str; 2]> {
        None
    }

    /// The fields to set in that status. `null` removes one.
    fn audit_status(&self, _object: Value<'_>, _audit: &RuleAudit) -> Vec<(&'static str, Json)> {
        Vec::new()
    }

    /// Whether another program writes its own audits there.
    fn is_audited_by_another(&self, _object: Value<'_>) -> bool {
        false
    }

    /// The fields to set in the results that PolicyReports have for one of an object's rules.
    fn report_fields(&self, _object: &PolicyObject, _rule: &str) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Whether an installation makes the CRDs that are missing, even if someone else has made the others.
    fn completes_crds(&self) -> bool {
        true
    }

    /// Whether a stored CRD is one that an installation made, so that it may change or delete it.
    fn is_our_crd(&self, crd: Value<'_>) -> bool {
        crd.at(&["metadata", "labels", "app.kubernetes.io/name"]).text() == "portcullis"
    }

    /// The API group of the CRDs that its controller makes for the objects of one of its own CRDs.
    fn group_derived_from(&self, _crd: &Json) -> Option<&'static str> {
        None
    }
}

/// Every default.
impl Conventions for () {}

/// One requirement of a standard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Control {
    pub standard: String,
    pub id: String,
    /// It may be empty.
    pub title: String,
}

pub struct Description {
    /// As violations name it.
    pub policy: String,
    pub title: String,
    pub description: String,
}

impl Description {
    /// By the object's name and its annotation `description`.
    pub fn of(object: &PolicyObject) -> Self {
        let description = object.document.root().at(&["metadata", "annotations", "description"]);
        let (policy, description) = (object.name().into(), description.text().into());
        Self { policy, title: String::new(), description }
    }
}

/// What an audit found of one rule.
pub struct RuleAudit {
    /// In RFC 3339.
    pub timestamp: String,
    pub has_run: bool,
    /// Why it has not, if it is in force.
    pub left_out: Option<String>,
    /// `None` if it saw no object for lack of RBAC, since zero would be a lie.
    pub total: Option<usize>,
    /// The first of them.
    pub violations: Vec<AuditViolation>,
    /// The first of the resources that it needed and that could not be read.
    pub unread: Vec<String>,
}

pub struct AuditViolation {
    pub gvk: Gvk,
    pub namespace: String,
    pub name: String,
    pub action: Action,
    pub message: String,
}
