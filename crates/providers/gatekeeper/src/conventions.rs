//! What reports, audits and `install` learn of Gatekeeper's resources.

use std::collections::HashSet;

use portcullis_admission::{Edition, PolicyObject};
use portcullis_provider::{Conventions, Description, RuleAudit};
use portcullis_value::{Value, first_few};
use serde_json::Value as Json;

use crate::kinds::Kind;
use crate::{CONSTRAINT_GROUP, audit_status, is_ours};

pub(crate) struct Upstream;

/// The kind that a template defines.
fn constraint_kind(object: &PolicyObject) -> Option<&str> {
    let kind = object.document.root().at(&["spec", "crd", "spec", "names", "kind"]).text();
    (Kind::of(&object.gvk) == Some(Kind::Template)).then_some(kind)
}

impl Conventions for Upstream {
    fn describe(&self, objects: &[PolicyObject]) -> Vec<Description> {
        let describe = |object: &PolicyObject| {
            let annotations = object.document.root().at(&["metadata", "annotations"]);
            Description {
                policy: constraint_kind(object).unwrap_or(object.name()).into(),
                title: annotations.get("metadata.gatekeeper.sh/title").text().into(),
                ..Description::of(object)
            }
        };
        objects.iter().map(describe).collect()
    }

    fn unbound(&self, given: &[PolicyObject], edition: &Edition) -> Option<String> {
        let all = edition.standings.iter().map(|standing| &standing.object.gvk);
        let constraints = all.filter(|gvk| gvk.group == CONSTRAINT_GROUP);
        let bound: HashSet<_> = constraints.map(|gvk| gvk.kind.as_str()).collect();
        let kinds = given.iter().filter_map(constraint_kind);
        let kinds = first_few(kinds.filter(|kind| !bound.contains(kind)))?;
        Some(format!("a ConstraintTemplate does nothing without a constraint: {kinds}"))
    }

    fn audited_rule<'o>(&self, object: &'o PolicyObject) -> Option<[&'o str; 2]> {
        (object.gvk.group == CONSTRAINT_GROUP).then(|| [object.gvk.kind.as_str(), object.name()])
    }

    fn audit_status(&self, constraint: Value<'_>, audit: &RuleAudit) -> Vec<(&'static str, Json)> {
        audit_status::fields(constraint, audit)
    }

    fn is_audited_by_another(&self, constraint: Value<'_>) -> bool {
        audit_status::is_gatekeepers(constraint)
    }

    fn is_our_crd(&self, crd: Value<'_>) -> bool {
        is_ours(crd)
    }

    fn group_derived_from(&self, crd: &Json) -> Option<&'static str> {
        (crd["spec"]["names"]["kind"] == Kind::Template.names().kind).then_some(CONSTRAINT_GROUP)
    }
}
