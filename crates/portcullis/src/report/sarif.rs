//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeMap;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use portcullis_admission::{Action, PolicyObject};
use portcullis_audit::Grant;
use portcullis_input::{Location, Problem};
use portcullis_offline::Outcome;
use portcullis_provider::Format;
use portcullis_value::Position;
use serde_json::{Value as Json, json};

use super::descriptions::Descriptions;
use super::{Output, Summary, Writer, title};

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Default)]
pub(super) struct Sarif {
    /// With their policies.
    rules: BTreeMap<String, String>,
    descriptions: Descriptions,
    results: Vec<Json>,
    notifications: Vec<Json>,
}

fn location(path: &str, start: Option<Position>, end: Option<Position>) -> Json {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let path = utf8_percent_encode(path.strip_prefix("./").unwrap_or(path), ESCAPED_IN_PATHS);
    let mut physical = json!({"artifactLocation": {"uri": format!("{scheme}{path}")}});
    if let Some(start) = start {
        physical["region"] = json!({"startLine": start.line, "startColumn": start.column});
    }
    if let Some(end) = end {
        physical["region"]["endLine"] = end.line.into();
        physical["region"]["endColumn"] = end.column.into();
    }
    json!({"physicalLocation": physical})
}

/// In a SARIF message, square brackets make a link, and braces a placeholder.
fn message(text: &str) -> Json {
    json!({"text": text.replace("](", "\\](").replace('{', "{{").replace('}', "}}")})
}

impl Writer for Sarif {
    fn outcome(&mut self, outcome: &Outcome, _: &mut Output) -> io::Result<()> {
        let (manifest, decision) = (&outcome.manifest, &outcome.decision);
        let in_force = decision.violations.iter().chain(&decision.notices).map(|one| (one, None));
        let excepted = decision.excepted.iter().map(|one| (&one.violation, Some(Grant::of(one))));
        for (violation, grant) in in_force.chain(excepted) {
            let written = (!manifest.is_stored()).then(|| outcome.locate(violation));
            let [start, end] = written.as_ref().map_or([None; 2], |Location { file, range }| {
                [range.start, range.end].map(|at| Some(file.source.position(at)))
            });
            let file = written.as_ref().map_or(&manifest.file, |written| &written.file);
            self.rules.insert(violation.rule.clone(), violation.policy.clone());
            let mut result = json!({
                "ruleId": violation.rule,
                "level": match violation.action {
                    Action::Deny => "error",
                    Action::Warn => "warning",
                    Action::Audit => "note",
                },
                "message": message(&format!("{}: {}", title(outcome), violation.message())),
                "locations": [location(&file.name, start, end)],
            });
            if let Some(grant) = grant {
                result["suppressions"] = json!([{
                    "kind": "external", "status": "accepted", "justification": grant.reason, "properties": grant,
                }]);
            }
            self.results.push(result);
        }
        Ok(())
    }

    fn problem(&mut self, problem: &Problem) {
        self.notifications.push(json!({
            "level": "error",
            "message": message(&problem.message()),
            "locations": [location(&problem.path, problem.position, None)],
        }));
    }

    fn describe_rules(&mut self, formats: &[Format], policies: &[PolicyObject]) {
        self.descriptions = Descriptions::of(formats, policies);
    }

    fn finish(&mut self, summary: Summary, output: &mut Output) -> io::Result<()> {
        let describe = |(rule, policy): (&String, &String)| {
            let (title, description) = self.descriptions.get(rule, policy);
            let (title, description) = (message(&title), message(&description));
            json!({"id": rule, "shortDescription": title, "fullDescription": description, "help": description})
        };
        // SARIF wants suppressions on every result of a run, or on none.
        if self.results.iter().any(|result| result.get("suppressions").is_some()) {
            let others = self.results.iter_mut().filter(|one| one.get("suppressions").is_none());
            others.for_each(|result| result["suppressions"] = json!([]));
        }
        let rules: Vec<_> = self.rules.iter().map(describe).collect();
        let log = json!({
            "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "Portcullis", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "invocations": [{
                    "executionSuccessful": summary.errors == 0,
                    "toolExecutionNotifications": self.notifications,
                }],
                "columnKind": "unicodeCodePoints",
                "results": self.results,
            }],
        });
        writeln!(output.out, "{log:#}")
    }
}
