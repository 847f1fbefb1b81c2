//! `portcullis test`: runs the providers' suites, cases in our own format, and cases for scripts.

mod case;
mod expectation;
mod filter;
mod policies;
mod report;
mod scripts;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::bail;
use clap::Args;
use portcullis_engine::Engine;
use portcullis_input::{self as input, Entry, Exclusions, File, Problem};
use portcullis_karmada_scripts::is_case as is_for_a_script;
use portcullis_provider::{CaseResult, Suites, Verdict};
use portcullis_schema::Gvk;
use portcullis_value::{Document, FieldPath, Value};
use rayon::prelude::*;

use crate::Exit;
use crate::report::emit;
use crate::rule_options::RuleOptions;
use filter::Filter;
use policies::Policies;
use report::{Format, Tally};

#[derive(Args)]
pub(crate) struct Options {
    /// Suites and cases: files or folders. Other documents there are skipped
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Run only the tests or cases whose names match this RE2 pattern. `TEST//CASE` asks for both
    #[arg(long = "run", value_name = "PATTERN", value_parser = Filter::parse)]
    filter: Option<Filter>,

    /// The form of the report
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// List the cases that pass, too
    #[arg(short, long)]
    verbose: bool,

    #[command(flatten)]
    rules: RuleOptions,
}

/// What came of one case.
struct Tested {
    /// The file, as the user named it.
    file: String,
    /// Where the suite or the case begins.
    line: Option<usize>,
    name: String,
    verdict: Verdict,
}

impl From<Problem> for Tested {
    fn from(problem: Problem) -> Self {
        let line = problem.position.map(|position| position.line);
        Self {
            file: problem.path,
            line,
            name: String::new(),
            verdict: Verdict::Broken(problem.cause),
        }
    }
}

/// A suite or a case, in its file.
struct Written {
    file: Arc<File>,
    document: Document,
}

impl Written {
    /// Where its paths start.
    fn folder(&self) -> &Path {
        Path::new(&self.file.name).parent().unwrap_or(Path::new(""))
    }

    fn line_of(&self, value: Value<'_>) -> Option<usize> {
        value.span().map(|span| self.file.source.line_of(span.range().start))
    }

    fn result(&self, name: String, verdict: Verdict) -> Tested {
        Tested {
            file: self.file.name.clone(),
            line: self.line_of(self.document.root()),
            name,
            verdict,
        }
    }

    fn fault(&self, field: &FieldPath, problem: impl std::fmt::Display) -> Tested {
        let name = self.document.root().get("name").text().to_owned();
        let line = self.line_of(field.locate(self.document.root()).value);
        Tested { line, ..self.result(name, Verdict::Broken(format!("{field}: {problem}"))) }
    }
}

pub(crate) fn run(options: &Options) -> anyhow::Result<Exit> {
    // gator writes `folder/...` for a folder with all that is below it.
    let without_dots = |path: &PathBuf| match path.parent() {
        Some(folder) if path.ends_with("...") && folder != Path::new("") => folder.to_owned(),
        _ => path.clone(),
    };
    let entries = input::list(
        &Vec::from_iter(options.paths.iter().map(without_dots)),
        &mut Exclusions::none(),
    );
    let engine = options.rules.engine()?;
    let found: Vec<_> =
        entries.into_par_iter().flat_map_iter(|entry| tests_in(entry, &engine)).collect();
    let policies = Policies::read(&options.rules)?;
    let run_one = |test: Result<Written, Problem>| match test {
        Ok(written) => run_written(&written, &engine, &policies, options),
        Err(problem) => vec![problem.into()],
    };
    let results: Vec<_> = found.into_par_iter().flat_map_iter(run_one).collect();

    let tally = Tally::of(&results);
    if tally.passed + tally.failed + tally.broken + tally.unjudged == 0 {
        match (tally.skipped, &options.filter) {
            (1.., _) => bail!("every test is skipped, so nothing was tested"),
            (0, Some(_)) => bail!("no test matches --run, so nothing was tested"),
            (0, None) => bail!("the input has no suite and no case, so nothing was tested"),
        }
    }
    let report = report::render(&results, options.output, options.verbose)?;
    emit(anstream::stdout(), report.as_bytes())?;
    if tally.passed + tally.failed + tally.broken == 0 {
        bail!("no rule judged any case, so nothing was tested");
    }
    Ok(tally.exit())
}

fn suites_for<'e>(document: Value<'_>, file: &File, engine: &'e Engine) -> Option<&'e dyn Suites> {
    let gvk = Gvk::parse(document.get("apiVersion").text(), document.get("kind").text());
    gvk.and_then(|gvk| engine.suites_for(&gvk)).or_else(|| {
        let is_its_file = |name| !document.is_null() && Path::new(&file.name).ends_with(name);
        let mut all = engine.built_in.formats.iter().filter_map(|format| format.suites.as_deref());
        all.find(|suites| suites.file_name().is_some_and(is_its_file))
    })
}

/// Whether it was come upon among the templates of a Helm chart, which are no YAML until they are rendered.
fn is_template(file: &File) -> bool {
    let is_of_chart = |folder: &Path| {
        folder.ends_with("templates") && folder.with_file_name("Chart.yaml").is_file()
    };
    !file.is_named && Path::new(&file.name).ancestors().any(is_of_chart)
}

/// A file that cannot be read is an error, since it may hold a test.
fn tests_in(entry: Result<Entry, Problem>, engine: &Engine) -> Vec<Result<Written, Problem>> {
    let file = match entry.and_then(|entry| entry.open()) {
        Ok(file) => file,
        Err(problem) => return vec![Err(problem)],
    };
    let read = |piece| match file.source.parse(&piece) {
        Ok(document) => (suites_for(document.root(), &file, engine).is_some()
            || case::is_case(document.root())
            || is_for_a_script(document.root()))
        .then(|| Ok(Written { file: file.clone(), document })),
        Err(_) if is_template(&file) => None,
        Err(error) => Some(Err(Problem::in_file(&file, error.position, error.cause))),
    };
    file.source.pieces().into_iter().filter_map(read).collect()
}

fn run_written(
    written: &Written,
    engine: &Engine,
    policies: &Policies<'_>,
    options: &Options,
) -> Vec<Tested> {
    let root = written.document.root();
    let is_wanted = |test: &str, case: &str| {
        options.filter.as_ref().is_none_or(|filter| filter.picks(test, case))
    };
    if is_for_a_script(root) {
        let is_picked = is_wanted(root.get("operation").text(), root.get("name").text());
        return Vec::from_iter(is_picked.then(|| scripts::run(written)));
    }
    let Some(suites) = suites_for(root, &written.file, engine) else {
        let is_picked = is_wanted("", root.get("name").text());
        return Vec::from_iter(is_picked.then(|| case::run(written, policies)));
    };
    let named = |CaseResult { test, case, verdict }| {
        written.result(if case.is_empty() { test } else { format!("{test}//{case}") }, verdict)
    };
    // People switch such a suite off by renaming its file.
    let is_elsewhere =
        |name: &&str| !written.file.is_named && !Path::new(&written.file.name).ends_with(name);
    if let Some(name) = suites.file_name().filter(is_elsewhere) {
        let has_cases = Cell::new(false);
        let note = |test: &str, case: &str| {
            has_cases.update(|so_far| so_far || is_wanted(test, case));
            false
        };
        drop(suites.run(root, written.folder(), &engine.library, &note));
        let reason = format!("in a folder only {name} is run; name this file to run it");
        return Vec::from_iter(
            has_cases.get().then(|| written.result(String::new(), Verdict::Unjudged(reason))),
        );
    }
    match suites.run(root, written.folder(), &engine.library, &is_wanted) {
        Ok(results) => results.into_iter().map(named).collect(),
        Err(fault) => vec![written.fault(&fault.field.unwrap_or_default(), fault.problem)],
    }
}
