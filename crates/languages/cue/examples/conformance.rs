//! Compares the parser and the names with the `cue` on PATH, on the archives in `cue/testdata` of a
//! checkout of cue-lang/cue.
#![expect(clippy::unwrap_used, clippy::expect_used, reason = "a broken checkout ends the run")]

#[path = "../tests/cue/reference.rs"]
mod reference;

use std::process::ExitCode;

use portcullis_conformance::Tally;

fn main() -> ExitCode {
    let checkout = std::env::args().nth(1).expect("give a checkout of cue-lang/cue");
    let mut tally = Tally::default();
    let files = walkdir::WalkDir::new(format!("{checkout}/cue/testdata")).sort_by_file_name();
    for entry in files.into_iter().filter_entry(|entry| entry.file_name() != "fuzz") {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "txtar") {
            continue;
        }
        let archive = format!("\n{}", std::fs::read_to_string(&path).unwrap());
        for (name, source) in archive.split("\n-- ").filter_map(|part| part.split_once(" --\n")) {
            if name.ends_with(".cue") && !name.starts_with("out/") {
                compare(&format!("{}: {name}", path.display()), source, &mut tally);
            }
        }
    }
    tally.report("cue")
}

fn compare(case: &str, source: &str, tally: &mut Tally) {
    let (ours, theirs) = match portcullis_cue::parse(source) {
        Err(error) if error.message.contains("experiment") => return tally.skip(error.message),
        // `cue` cannot load the archive's other packages, so only the syntax is compared.
        Ok(file) if file.imports.iter().any(|import| import.path.contains('.')) => {
            (None, reference::run(&["fmt", "--files", "file.cue"], source))
        }
        _ => (reference::our_complaint(source), reference::complaint(source)),
    };
    if theirs.as_ref().is_some_and(|said| said.starts_with("builtin package")) {
        tally.skip("which packages exist is the guard's question");
    } else if ours.is_some() == theirs.is_some() {
        tally.pass();
    } else {
        tally.fail(case, format_args!("ours: {ours:?}; cue: {theirs:?}"));
    }
}
