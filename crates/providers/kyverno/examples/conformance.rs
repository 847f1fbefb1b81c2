//! Loads the policies and runs the suites of a checkout of kyverno/policies, or of some of its folders.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use portcullis_admission::{Library, Loader, PolicyObject};
use portcullis_conformance::Tally;
use portcullis_kyverno::{Kyverno, Runner};
use portcullis_kyverno_common::Settings;
use portcullis_provider::{CaseResult, Suites, Verdict};
use portcullis_schema::{Discovery, Gvk};
use portcullis_value::{Document, Source};
use walkdir::WalkDir;

/// How a feature is refused by name.
const REFUSED: &str = "not supported";

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let [mut policies, mut suites, mut results] = <[Tally; 3]>::default();
    let (loader, discovery) = (Kyverno::new(Settings::default()), Discovery::kubernetes());
    for folder in std::env::args_os().skip(1) {
        for entry in WalkDir::new(&folder).sort_by_file_name() {
            let path = entry?.into_path();
            let within = path.strip_prefix(&folder)?.display().to_string();
            if Runner.file_name().is_some_and(|name| path.ends_with(name)) {
                run(&path, &mut suites, &mut results)?;
            } else if within.ends_with(".yaml") && !format!("/{within}").contains("/.") {
                // Other files may be no YAML at all.
                for document in documents(&path).unwrap_or_default() {
                    load(&path, document, &loader, &discovery, &mut policies);
                }
            }
        }
    }
    let exits = [
        policies.report("kyverno, policies"),
        suites.report("kyverno, suites"),
        results.report("kyverno, results"),
    ];
    Ok(exits.into_iter().find(|exit| *exit != ExitCode::SUCCESS).unwrap_or_default())
}

fn documents(path: &Path) -> Result<Vec<Document>, Box<dyn Error>> {
    let source = Source::decode(&std::fs::read(path)?)?;
    let all: Result<Vec<_>, _> = source.pieces().iter().map(|piece| source.parse(piece)).collect();
    Ok(all?.into_iter().filter(|document| !document.root().is_null()).collect())
}

fn load(
    path: &Path,
    document: Document,
    loader: &Kyverno,
    discovery: &Discovery,
    tally: &mut Tally,
) {
    let gvk =
        Gvk::parse(document.root().get("apiVersion").text(), document.root().get("kind").text());
    let Some(gvk) = gvk.filter(|gvk| loader.owns(gvk) && gvk.kind.ends_with("Policy")) else {
        return;
    };
    let object = PolicyObject { gvk, document: Arc::new(document) };
    let loaded = loader.load(std::slice::from_ref(&object), discovery);
    let remarks = loaded.remarks.get(&object.identity());
    match remarks.and_then(|remarks| remarks.faults.first()) {
        Some(fault)
            if fault.problem.contains(REFUSED) || fault.problem.starts_with("unknown field") =>
        {
            tally.skip(format!("{}: {fault}", path.display()))
        }
        Some(fault) => tally.fail(path.display(), fault),
        None if loaded.rules.is_empty() && loaded.disabled.is_empty() => {
            tally.fail(path.display(), "it comes to no rule")
        }
        None => tally.pass(),
    }
}

/// A suite passes if each of its results does.
fn run(path: &Path, suites: &mut Tally, results: &mut Tally) -> Result<(), Box<dyn Error>> {
    let (folder, file) = (path.parent().unwrap_or(path), path.display());
    for suite in documents(path)? {
        let cases = match Runner.run(suite.root(), folder, &Library::new(Vec::new()), &|_, _| true)
        {
            Ok(cases) => cases,
            Err(fault) => {
                suites.fail(&file, fault);
                continue;
            }
        };
        let (mut failed, mut skipped) = (0, 0);
        for CaseResult { case, verdict, .. } in cases {
            let (has_failed, reason) = match verdict {
                Verdict::Passed | Verdict::Skipped => {
                    results.pass();
                    continue;
                }
                Verdict::Unjudged(reason) => (false, format!("not judged: {reason}")),
                // Signatures have no mock.
                Verdict::Broken(reason) if reason.contains("reads the image") => (false, reason),
                Verdict::Broken(reason) => (!reason.contains(REFUSED), reason),
                Verdict::Failed { expected, actual } => {
                    (true, format!("expected {expected:?}, found {actual:?}"))
                }
            };
            if has_failed {
                failed += 1;
                results.fail(format!("{file}: {case}"), reason);
            } else {
                skipped += 1;
                results.skip(format!("{file}: {case}: {reason}"));
            }
        }
        match (failed, skipped) {
            (0, 0) => suites.pass(),
            (0, _) => {
                suites.skip("none of its results fails, but some are not judged or are refused")
            }
            _ => suites.fail(&file, format!("{failed} results")),
        }
    }
    Ok(())
}
