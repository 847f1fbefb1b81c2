//! The results of `test`, for people and for CI.

use anstyle::AnsiColor;
use clap::ValueEnum;
use portcullis_provider::Verdict;
use portcullis_value::one_line;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::Tested;
use crate::Exit;
use crate::report::xml_safe;

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    /// Each failure with what was expected and what was found, then a summary
    Text,
    /// JUnit XML, a test suite for each file
    Junit,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) passed: usize,
    pub(super) failed: usize,
    pub(super) skipped: usize,
    pub(super) unjudged: usize,
    pub(super) broken: usize,
}

impl Tally {
    pub(super) fn of(results: &[Tested]) -> Self {
        let mut tally = Self::default();
        for result in results {
            *match result.verdict {
                Verdict::Passed => &mut tally.passed,
                Verdict::Failed { .. } => &mut tally.failed,
                Verdict::Skipped => &mut tally.skipped,
                Verdict::Unjudged(_) => &mut tally.unjudged,
                Verdict::Broken(_) => &mut tally.broken,
            } += 1;
        }
        tally
    }

    pub(super) fn exit(self) -> Exit {
        match self {
            Self { broken: 1.., .. } => Exit::CouldNotRun,
            Self { failed: 1.., .. } => Exit::Denied,
            _ => Exit::Passed,
        }
    }
}

pub(super) fn render(results: &[Tested], format: Format, verbose: bool) -> anyhow::Result<String> {
    match format {
        Format::Text => Ok(text(results, verbose)),
        Format::Junit => junit(results),
    }
}

/// The lines that say why a case did not pass.
fn reasons(verdict: &Verdict) -> Vec<String> {
    let labelled = |label: &str, line: &str| format!("{label}{}", one_line(line));
    match verdict {
        Verdict::Passed | Verdict::Skipped => Vec::new(),
        Verdict::Broken(reason) | Verdict::Unjudged(reason) => {
            reason.lines().map(|line| labelled("", line)).collect()
        }
        Verdict::Failed { expected, actual } => {
            let none = actual.is_empty().then_some("no violation");
            let actual = actual.iter().map(String::as_str).chain(none);
            let expected = expected.iter().map(|line| labelled("expected: ", line));
            expected.chain(actual.map(|line| labelled("actual:   ", line))).collect()
        }
    }
}

fn text(results: &[Tested], verbose: bool) -> String {
    let mut report = String::new();
    for Tested { file, line, name, verdict } in results {
        let (word, colour) = match verdict {
            Verdict::Passed | Verdict::Skipped if !verbose => continue,
            Verdict::Passed => ("ok", AnsiColor::Green),
            Verdict::Skipped => ("skipped", AnsiColor::Yellow),
            Verdict::Unjudged(_) => ("warning: not judged:", AnsiColor::Yellow),
            Verdict::Failed { .. } => ("FAILED", AnsiColor::Red),
            Verdict::Broken(_) => ("ERROR", AnsiColor::Red),
        };
        let (style, line) = (colour.on_default().bold(), line.map(|line| format!(":{line}")));
        let title = format!("{file}{} {name}", line.unwrap_or_default());
        report += &format!("{style}{word}{style:#} {}\n", one_line(title.trim_end()));
        report.extend(reasons(verdict).iter().map(|reason| format!("    {reason}\n")));
    }
    let Tally { passed, failed, skipped, unjudged, broken } = Tally::of(results);
    report += &format!("{passed} passed, {failed} failed");
    for (count, what) in [(skipped, "skipped"), (unjudged, "not judged"), (broken, "could not run")]
    {
        report.extend((count > 0).then(|| format!(", {count} {what}")));
    }
    report + "\n"
}

fn junit(results: &[Tested]) -> anyhow::Result<String> {
    let mut report = quick_junit::Report::new("portcullis");
    for results in results.chunk_by(|a, b| a.file == b.file) {
        let file = xml_safe(&one_line(&results[0].file));
        let mut suite = TestSuite::new(&file);
        for Tested { name, verdict, .. } in results {
            let mut status = match verdict {
                Verdict::Passed => TestCaseStatus::success(),
                Verdict::Skipped | Verdict::Unjudged(_) => TestCaseStatus::skipped(),
                Verdict::Failed { .. } => TestCaseStatus::non_success(NonSuccessKind::Failure),
                Verdict::Broken(_) => TestCaseStatus::non_success(NonSuccessKind::Error),
            };
            let reasons = reasons(verdict);
            if let Some(first) = reasons.first() {
                status.set_message(xml_safe(first)).set_description(xml_safe(&reasons.join("\n")));
            }
            let name = if name.is_empty() { "input".into() } else { xml_safe(&one_line(name)) };
            let mut case = TestCase::new(name, status);
            case.set_classname(&file);
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}
