//! The five output formats of `check`. Problems with the input also go to standard error in each.

mod derived;
mod descriptions;
mod explanation;
mod json;
mod junit;
mod progress;
mod sarif;
mod streams;
mod text;
mod yaml;

use std::io;

use anstream::{AutoStream, ColorChoice};
use anyhow::Context;
use clap::ValueEnum;
use portcullis_admission::{Action, PolicyObject};
use portcullis_engine::Engine;
use portcullis_input::{Problem, Sort};
use portcullis_offline::Outcome;
use portcullis_value::one_line;

use crate::Exit;
pub(crate) use derived::Shown;
pub(crate) use junit::xml_safe;
pub(crate) use progress::Progress;
use streams::{Output, UNWRITABLE};
pub(crate) use streams::{caution, emit, note};
pub(crate) use yaml::{escape_for_yaml, to_yaml};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Format {
    /// Each violation with its place in the source, then a summary
    Text,
    /// Every result, with the object after mutation
    Json,
    /// The admitted objects after mutation, without generated ids
    Yaml,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, a test case for each object
    Junit,
}

#[derive(Clone, Copy, Default)]
struct Summary {
    allowed: usize,
    denied: usize,
    /// Allowed objects to which no rule applied.
    uncovered: usize,
    warnings: usize,
    /// Violations that are only recorded.
    audited: usize,
    /// Violations that a baseline accepts.
    accepted: usize,
    errors: usize,
    /// Those among `errors` that are kinds in a cluster.
    unread: usize,
}

impl Summary {
    fn exit(self) -> Exit {
        match self {
            Self { errors: 1.., .. } => Exit::CouldNotRun,
            Self { denied: 1.., .. } => Exit::Denied,
            _ => Exit::Passed,
        }
    }
}

trait Writer {
    fn outcome(&mut self, outcome: &Outcome, output: &mut Output) -> io::Result<()>;
    fn problem(&mut self, _problem: &Problem) {}
    fn describe_rules(
        &mut self,
        _formats: &[portcullis_provider::Format],
        _policies: &[PolicyObject],
    ) {
    }
    fn finish(&mut self, summary: Summary, output: &mut Output) -> io::Result<()>;
}

/// For a command that prints something else, and needs only the problems and the exit code.
struct Silent;

impl Writer for Silent {
    fn outcome(&mut self, _: &Outcome, _: &mut Output) -> io::Result<()> {
        Ok(())
    }

    fn finish(&mut self, _: Summary, _: &mut Output) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) struct Report {
    writer: Box<dyn Writer>,
    /// For standard error.
    diagnostics: text::Style,
    summary: Summary,
}

impl Report {
    pub(crate) fn new(format: Format, engine: &Engine) -> Self {
        let style = |choice| text::Style::new(choice != ColorChoice::Never);
        let diagnostics = style(AutoStream::choice(&io::stderr()));
        let writer: Box<dyn Writer> = match format {
            Format::Text => Box::new(style(AutoStream::choice(&io::stdout()))),
            Format::Json => Box::<json::Json>::default(),
            Format::Yaml => {
                Box::new(yaml::Yaml::new(diagnostics, engine.built_in.generated_fields.clone()))
            }
            Format::Sarif => Box::<sarif::Sarif>::default(),
            Format::Junit => Box::<junit::Junit>::default(),
        };
        Self { writer, diagnostics, summary: Summary::default() }
    }

    pub(crate) fn silent(engine: &Engine) -> Self {
        Self { writer: Box::new(Silent), ..Self::new(Format::Text, engine) }
    }

    pub(crate) fn show_derived(&mut self, shown: Shown) {
        let diagnostics = self.diagnostics;
        self.writer = Box::new(derived::DerivedYaml { diagnostics, shown, is_empty: true });
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.summary.allowed + self.summary.denied + self.summary.errors == 0
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.summary.errors > 0
    }

    pub(crate) fn count_accepted(&mut self, violations: usize) {
        self.summary.accepted += violations;
    }

    /// Takes the rules' descriptions from their policy objects, for the formats that have any.
    pub(crate) fn describe_rules(&mut self, engine: &Engine, policies: &[PolicyObject]) {
        self.writer.describe_rules(&engine.built_in.formats, policies);
    }

    /// Ends a run in which nothing can be judged.
    pub(crate) fn give_up(mut self, problems: Vec<Problem>) -> anyhow::Result<Exit> {
        self.add(problems.into_iter().map(Err).collect())?;
        self.finish()
    }

    pub(crate) fn add(&mut self, results: Vec<Result<Outcome, Problem>>) -> anyhow::Result<()> {
        let mut output = Output::default();
        for result in results {
            match result {
                Ok(outcome) => {
                    let is_allowed = outcome.decision.allowed();
                    self.summary.allowed += usize::from(is_allowed);
                    self.summary.denied += usize::from(!is_allowed);
                    self.summary.uncovered +=
                        usize::from(is_allowed && !outcome.decision.is_covered);
                    self.summary.warnings += outcome.decision.warning_count();
                    let actions =
                        outcome.decision.violations.iter().map(|violation| violation.action);
                    self.summary.audited +=
                        actions.filter(|action| *action == Action::Audit).count();
                    self.writer.outcome(&outcome, &mut output).context(UNWRITABLE)?;
                }
                Err(problem) => {
                    self.summary.errors += 1;
                    self.summary.unread += usize::from(problem.sort == Sort::Unread);
                    self.writer.problem(&problem);
                    self.diagnostics.write_problem(&problem, &mut output.err)?;
                }
            }
        }
        output.flush()
    }

    pub(crate) fn finish(mut self) -> anyhow::Result<Exit> {
        let mut output = Output::default();
        self.writer.finish(self.summary, &mut output).context(UNWRITABLE)?;
        output.flush()?;
        Ok(self.summary.exit())
    }
}

/// `Kind namespace/name in root`, for people.
fn title(outcome: &Outcome) -> String {
    let root = outcome.root.as_ref().map(|root| format!(" in {}", one_line(&root.shown)));
    format!("{} {}{}", one_line(&outcome.gvk.kind), outcome.shown_name(), root.unwrap_or_default())
}
