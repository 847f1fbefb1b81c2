//! Every result as JSON, one a line. The keys are a public interface.

use std::collections::BTreeMap;
use std::io::{self, Write};

use portcullis_admission::{Action, Violation};
use portcullis_value::Document;
use serde::Serialize;
use serde_json::json;

use super::{Output, Summary, Writer};
use crate::input::{Manifest, Problem};
use crate::offline::{Explanation, Outcome};

#[derive(Default)]
pub(super) struct Json {
    has_results: bool,
    errors: Vec<serde_json::Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResultEntry<'a> {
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
    warnings: Vec<String>,
    object: &'a Document,
    created: Vec<&'a Document>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<&'a str, String>,
    #[serde(flatten)]
    explanation: Option<serde_json::Value>,
}

#[derive(Serialize)]
struct ViolationEntry<'a> {
    policy: &'a str,
    rule: &'a str,
    action: Action,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
}

impl<'a> ViolationEntry<'a> {
    fn new(violation: &'a Violation, manifest: &Manifest) -> Self {
        let field = violation.field.as_ref();
        let start =
            field.filter(|_| !manifest.is_stored()).map(|_| manifest.range_of(violation).start);
        Self {
            policy: &violation.policy,
            rule: &violation.rule,
            action: violation.action,
            message: violation.message(),
            field: field.map(ToString::to_string),
            line: start.map(|start| manifest.file.source.line_of(start)),
        }
    }
}

/// One entry of `results`.
pub(crate) fn json_entry(outcome: &Outcome) -> impl Serialize {
    let (manifest, decision) = (&outcome.manifest, &outcome.decision);
    let annotations = decision.annotations.iter();
    let explain = |explanation: &Explanation| {
        let submitted = explanation.submitted.as_ref().unwrap_or(&outcome.object);
        let mutations =
            json_patch::diff(&submitted.root().to_json(), &outcome.object.root().to_json());
        json!({"rules": explanation.rules, "mutations": mutations, "karmada": explanation.routing})
    };
    ResultEntry {
        file: &manifest.file.name,
        line: (!manifest.is_stored()).then(|| manifest.line()),
        api_version: outcome.gvk.api_version(),
        kind: &outcome.gvk.kind,
        namespace: &outcome.name.namespace,
        name: &outcome.name.name,
        operation: outcome.operation.as_str(),
        allowed: decision.allowed(),
        violations: decision.violations.iter().map(|v| ViolationEntry::new(v, manifest)).collect(),
        warnings: decision.warnings(),
        object: &outcome.object,
        created: outcome.created().map(|(_, object)| object).collect(),
        audit_annotations: annotations.map(|(key, all)| (key.as_str(), all.join(", "))).collect(),
        explanation: outcome.explanation.as_ref().map(explain),
    }
}

impl Writer for Json {
    fn outcome(&mut self, outcome: &Outcome, output: &mut Output) -> io::Result<()> {
        let is_first = !std::mem::replace(&mut self.has_results, true);
        output.out.write_all(if is_first { b"{\"results\":[\n" } else { b",\n" })?;
        Ok(serde_json::to_writer(&mut output.out, &json_entry(outcome))?)
    }

    fn problem(&mut self, problem: &Problem) {
        let mut error = json!({"file": problem.path, "message": problem.cause});
        if let Some(position) = problem.position {
            error["line"] = position.line.into();
            error["column"] = position.column.into();
        }
        self.errors.push(error);
    }

    fn finish(&mut self, summary: Summary, output: &mut Output) -> io::Result<()> {
        let opening = if self.has_results { "\n" } else { "{\"results\":[" };
        let errors = serde_json::to_string(&self.errors)?;
        let summary = json!({"allowed": summary.allowed, "denied": summary.denied});
        writeln!(output.out, "{opening}],\n\"errors\":{errors},\n\"summary\":{summary}}}")
    }
}
