//! The five output formats of `check`. Problems with the input also go to standard error in each.

mod explanation;
mod json;
mod junit;
mod sarif;
mod text;
mod yaml;

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use clap::ValueEnum;

use crate::Exit;
use crate::catalog::Catalog;
use crate::input::Problem;
use crate::offline::Outcome;
pub(crate) use json::json_entry;
pub(crate) use yaml::to_yaml;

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
pub(crate) struct Summary {
    allowed: usize,
    denied: usize,
    /// Allowed objects to which no rule applied.
    uncovered: usize,
    warnings: usize,
    errors: usize,
}

impl Summary {
    pub(crate) fn is_empty(self) -> bool {
        self.allowed + self.denied + self.errors == 0
    }

    pub(crate) fn exit(self) -> Exit {
        match self {
            Self { errors: 1.., .. } => Exit::CouldNotRun,
            Self { denied: 1.., .. } => Exit::Denied,
            _ => Exit::Passed,
        }
    }
}

/// Text on its way to the two standard streams.
#[derive(Default)]
struct Output {
    out: Vec<u8>,
    err: Vec<u8>,
}

trait Writer {
    fn outcome(&mut self, outcome: &Outcome, output: &mut Output) -> io::Result<()>;
    fn problem(&mut self, _problem: &Problem) {}
    fn finish(&mut self, summary: Summary, output: &mut Output) -> io::Result<()>;
}

pub(crate) struct Report {
    writer: Box<dyn Writer>,
    /// For standard error.
    diagnostics: text::Style,
    summary: Summary,
}

impl Report {
    pub(crate) fn new(format: Format, catalog: &Catalog) -> Self {
        let style = |choice| text::Style::new(choice != ColorChoice::Never);
        let diagnostics = style(AutoStream::choice(&io::stderr()));
        let writer: Box<dyn Writer> = match format {
            Format::Text => Box::new(style(AutoStream::choice(&io::stdout()))),
            Format::Json => Box::<json::Json>::default(),
            Format::Yaml => {
                Box::new(yaml::Yaml::new(diagnostics, catalog.generated_fields.clone()))
            }
            Format::Sarif => Box::<sarif::Sarif>::default(),
            Format::Junit => Box::<junit::Junit>::default(),
        };
        Self { writer, diagnostics, summary: Summary::default() }
    }

    pub(crate) fn summary(&self) -> Summary {
        self.summary
    }

    pub(crate) fn add(&mut self, results: Vec<Result<Outcome, Problem>>) -> io::Result<()> {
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
                    self.writer.outcome(&outcome, &mut output)?;
                }
                Err(problem) => {
                    self.summary.errors += 1;
                    self.writer.problem(&problem);
                    self.diagnostics.write_problem(&problem, &mut output.err)?;
                }
            }
        }
        output.flush()
    }

    pub(crate) fn finish(mut self) -> io::Result<Summary> {
        let mut output = Output::default();
        self.writer.finish(self.summary, &mut output)?;
        output.flush()?;
        Ok(self.summary)
    }
}

impl Output {
    /// A reader that has seen enough, as `head` has, does not change the exit code.
    fn flush(self) -> io::Result<()> {
        let forgive = |result: io::Result<()>| match result {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result,
        };
        forgive(io::stdout().write_all(&self.out).and_then(|()| io::stdout().flush()))?;
        forgive(io::stderr().write_all(&self.err))
    }
}

/// `Kind namespace/name`, for people.
fn title(outcome: &Outcome) -> String {
    let mut target = outcome.target();
    if target.name.name.is_empty() {
        let prefix = outcome.object.root().at(&["metadata", "generateName"]).text();
        target.name.name =
            if prefix.is_empty() { "(no name)".into() } else { format!("{prefix}*") };
    }
    target.to_string()
}
