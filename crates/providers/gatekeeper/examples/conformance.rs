//! Runs the suites of a checkout of open-policy-agent/gatekeeper-library: once with CEL preferred,
//! and once with Rego forced.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use portcullis_admission::Library;
use portcullis_conformance::Tally;
use portcullis_gatekeeper::Settings;
use portcullis_gatekeeper::suite::Runner;
use portcullis_provider::{CaseResult, Suites, Verdict};
use portcullis_value::Source;
use walkdir::WalkDir;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let checkout = std::env::args_os().nth(1).ok_or("usage: conformance CHECKOUT")?;
    let mut suites = Vec::new();
    for entry in WalkDir::new(PathBuf::from(checkout).join("library")).sort_by_file_name() {
        suites.extend(Some(entry?.into_path()).filter(|path| path.ends_with("suite.yaml")));
    }
    let mut exit = ExitCode::SUCCESS;
    for (force_rego, language) in [(false, "CEL preferred"), (true, "Rego forced")] {
        let runner = Runner::new(&Settings { force_rego, ..Settings::default() });
        let mut tally = Tally::default();
        suites.iter().try_for_each(|path| run(&runner, path, &mut tally))?;
        if tally.report(&format!("gatekeeper-library, {language}")) != ExitCode::SUCCESS {
            exit = ExitCode::FAILURE;
        }
    }
    Ok(exit)
}

fn run(runner: &Runner, path: &Path, tally: &mut Tally) -> Result<(), Box<dyn Error>> {
    let source = Source::decode(&std::fs::read(path)?)?;
    for piece in source.pieces() {
        let (suite, folder) = (source.parse(&piece)?, path.parent().unwrap_or(path));
        let results = runner.run(suite.root(), folder, &Library::new(Vec::new()), &|_, _| true);
        let results = results.map_err(|fault| format!("{}: {fault}", path.display()))?;
        for CaseResult { test, case, verdict } in results {
            let name = format!("{}: {test}//{case}", path.display());
            match verdict {
                Verdict::Passed => tally.pass(),
                Verdict::Skipped => tally.skip("its suite says so"),
                Verdict::Broken(reason) | Verdict::Unjudged(reason) => tally.fail(name, reason),
                Verdict::Failed { expected, actual } => {
                    tally.fail(name, format_args!("expected {expected:?} among {actual:?}"));
                }
            }
        }
    }
    Ok(())
}
