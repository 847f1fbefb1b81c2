//! An outcome as JSON, for `-o json` and for the API. The keys are a public interface.

use std::collections::BTreeMap;

use humantime::format_rfc3339_seconds;
use portcullis_admission::{Action, Derived, Destination, Excepted, Violation};
use portcullis_value::Document;
use serde::Serialize;
use serde_json::json;

use crate::{Explanation, Outcome};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResultEntry<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<&'a str>,
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    api_version: String,
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    operation: &'static str,
    allowed: bool,
    violations: Vec<ViolationEntry<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    excepted: Vec<ExceptedEntry<'a>>,
    warnings: Vec<String>,
    object: &'a Document,
    created: Vec<&'a Document>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changed: Vec<&'a Document>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    derived: Vec<DerivedEntry<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<&'a str, String>,
    #[serde(flatten)]
    explanation: Option<serde_json::Value>,
}

#[derive(Serialize)]
struct DerivedEntry<'a> {
    description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    clusters: Option<&'a [String]>,
    object: &'a Document,
}

impl<'a> DerivedEntry<'a> {
    fn new(derived: &'a Derived) -> Self {
        let clusters = match &derived.destination {
            Destination::Members { names, .. } => Some(&names[..]),
            Destination::Here => None,
        };
        Self { description: derived.title(), clusters, object: &derived.object }
    }
}

#[derive(Serialize)]
struct ViolationEntry<'a> {
    policy: &'a str,
    rule: &'a str,
    action: Action,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    /// If it is not the result's.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
}

impl<'a> ViolationEntry<'a> {
    fn new(violation: &'a Violation, outcome: &Outcome) -> Self {
        let (field, manifest) = (violation.field.as_ref(), &outcome.manifest);
        let written = outcome.place_of(violation);
        let file = written.as_ref().map(|written| &written.file.name);
        Self {
            policy: &violation.policy,
            rule: &violation.rule,
            action: violation.action,
            message: violation.message(),
            field: field.map(ToString::to_string),
            file: file.filter(|file| **file != manifest.file.name).cloned(),
            line: written.map(|written| written.line()),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ExceptedEntry<'a> {
    #[serde(flatten)]
    violation: ViolationEntry<'a>,
    exception: &'a str,
    reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    approver: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<String>,
}

impl<'a> ExceptedEntry<'a> {
    fn new(excepted: &'a Excepted, outcome: &Outcome) -> Self {
        Self {
            violation: ViolationEntry::new(&excepted.violation, outcome),
            exception: &excepted.exception,
            reason: &excepted.reason,
            approver: excepted.approver.as_deref(),
            expires_at: excepted.expires.map(|end| format_rfc3339_seconds(end).to_string()),
        }
    }
}

/// One entry of `results`.
pub fn json_entry(outcome: &Outcome) -> impl Serialize {
    let (manifest, decision) = (&outcome.manifest, &outcome.decision);
    let annotations = decision.annotations.iter();
    let explain = |explanation: &Explanation| {
        let mut all = json!({"rules": explanation.rules, "mutations": outcome.mutations()});
        for (title, section) in &explanation.sections {
            all[title.to_lowercase()] = json!(section.as_ref().map(|section| &section.json));
        }
        all
    };
    ResultEntry {
        root: outcome.root.as_ref().map(|root| &*root.shown),
        file: &manifest.file.name,
        line: (!manifest.is_stored()).then(|| manifest.start().line()),
        api_version: outcome.gvk.api_version(),
        kind: &outcome.gvk.kind,
        namespace: &outcome.name.namespace,
        name: &outcome.name.name,
        operation: outcome.operation.as_str(),
        allowed: decision.allowed(),
        violations: decision.violations.iter().map(|v| ViolationEntry::new(v, outcome)).collect(),
        excepted: decision.excepted.iter().map(|one| ExceptedEntry::new(one, outcome)).collect(),
        warnings: decision.warnings(),
        object: &outcome.object,
        created: outcome.created().map(|(_, object)| object).collect(),
        changed: outcome.generated.mutated.iter().map(|(_, object)| object).collect(),
        derived: decision.derived.iter().map(DerivedEntry::new).collect(),
        audit_annotations: annotations.map(|(key, all)| (key.as_str(), all.join(", "))).collect(),
        explanation: outcome.explanation.as_ref().map(explain),
    }
}
