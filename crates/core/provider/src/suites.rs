//! A provider's own format of tests.

use std::path::Path;

use portcullis_admission::{Finding, Library};
use portcullis_schema::Gvk;
use portcullis_value::Value;

pub trait Suites: Send + Sync {
    /// `test` runs the documents of such a kind, and other commands skip them.
    fn is_suite(&self, gvk: &Gvk) -> bool;

    /// The name of the files that hold nothing else, so that a document of another kind there is an error.
    fn file_name(&self) -> Option<&'static str> {
        None
    }

    /// Runs the cases that `is_wanted` picks by the names of test and case. The suite's paths start
    /// at `folder`, and `others` loads the policies of other providers. The error is a field that a suite
    /// cannot have.
    fn run(
        &self,
        suite: Value<'_>,
        folder: &Path,
        others: &Library,
        is_wanted: &dyn Fn(&str, &str) -> bool,
    ) -> Result<Vec<CaseResult>, Finding>;
}

/// What came of one case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every assertion holds.
    Passed,
    /// The suite says to skip it.
    Skipped,
    /// It tests nothing, for this reason, although the format's own tool lets it pass.
    Unjudged(String),
    /// Some assertions do not hold.
    Failed {
        /// Those assertions, in words.
        expected: Vec<String>,
        /// The messages of all the violations.
        actual: Vec<String>,
    },
    /// It could not be run, for this reason.
    Broken(String),
}

/// One case of a suite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CaseResult {
    /// The name of its test.
    pub test: String,
    /// Its own name. Empty where the result is about the test as a whole.
    pub case: String,
    /// What came of it.
    pub verdict: Verdict,
}
