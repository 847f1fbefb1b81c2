//! `kyverno-test.yaml`, run as `kyverno test` runs it. But a result that no rule judged does not pass.

mod compare;
mod files;
mod format;
mod given;
mod kubernetes;
mod mocks;
mod results;
mod run;
#[cfg(test)]
mod tests;
mod values;

use std::collections::HashMap;
use std::path::Path;

use portcullis_admission::{Finding, Library, Pointing};
use portcullis_kyverno_common::CLASSIC_GROUP;
use portcullis_provider::{CaseResult, Suites, Verdict};
use portcullis_schema::Gvk;
use portcullis_value::{FieldPath, Value};

use given::Given;
use results::Expected;

const SUITE_GROUP: &str = "cli.kyverno.io";

pub struct Runner;

/// Whether it is a suite, a part of one, or a test for Chainsaw, which needs a cluster.
pub(crate) fn is_for_tests(gvk: &Gvk) -> bool {
    matches!(&*gvk.group, SUITE_GROUP | "chainsaw.kyverno.io")
        || (gvk.group == CLASSIC_GROUP
            && matches!(&*gvk.kind, "Test" | "Values" | "Value" | "UserInfo"))
}

impl Suites for Runner {
    fn is_suite(&self, gvk: &Gvk) -> bool {
        is_for_tests(gvk)
    }

    fn file_name(&self) -> Option<&'static str> {
        Some("kyverno-test.yaml")
    }

    fn run(
        &self,
        suite: Value<'_>,
        folder: &Path,
        others: &Library,
        is_wanted: &dyn Fn(&str, &str) -> bool,
    ) -> Result<Vec<CaseResult>, Finding> {
        let gvk = Gvk::parse(suite.get("apiVersion").text(), suite.get("kind").text());
        let Some(Gvk { group, .. }) = gvk.filter(|gvk| gvk.kind == "Test" || is_for_tests(gvk))
        else {
            let problem =
                format!("a suite needs `apiVersion: {SUITE_GROUP}/v1alpha1` and `kind: Test`");
            return Err(Finding::at(FieldPath::of(&["kind"]), Pointing::Value, problem));
        };
        let is_part = matches!(
            suite.get("kind").text(),
            "Values" | "Value" | "UserInfo" | "Context" | "ClusterResource"
        );
        if is_part || group.starts_with("chainsaw.") {
            return Ok(Vec::new());
        }
        let suite = format::read(suite, &format::test())?;
        let suite = suite.root();
        format::check_results(suite)?;
        let test = suite.at(&["metadata", "name"]).as_str().unwrap_or(suite.get("name").text());
        let mut cases = Vec::from_iter(suite.get("results").items().flat_map(Expected::in_result));
        if cases.is_empty() && is_wanted(test, "") {
            let verdict = Verdict::Unjudged("the suite has no results".into());
            return Ok(vec![CaseResult { test: test.into(), case: String::new(), verdict }]);
        }
        cases.retain(|case| is_wanted(test, &case.name()));
        if cases.is_empty() {
            return Ok(Vec::new());
        }
        let (given, mut by_operation) = (Given::read(suite, folder, others), HashMap::new());
        let conclude = |case: &Expected<'_>| {
            let verdict = given.as_ref().map_err(String::clone).and_then(|given| {
                let operation = case.operation();
                let judged = by_operation.entry(operation).or_insert_with(|| given.run(operation));
                case.verdict(given, judged.as_ref().map_err(String::clone)?)
            });
            let verdict = verdict.unwrap_or_else(Verdict::Broken);
            CaseResult { test: test.into(), case: case.name(), verdict }
        };
        Ok(cases.iter().map(conclude).collect())
    }
}
