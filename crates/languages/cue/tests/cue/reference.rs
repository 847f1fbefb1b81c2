//! Asks the `cue` on PATH.

use std::process::Command;

/// What `cue` says of a file, if it fails.
pub(crate) fn run(arguments: &[&str], source: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("file.cue"), source).unwrap();
    // A name that is not declared stops `cue` before it evaluates anything.
    let package = portcullis_cue::parse(source).ok().and_then(|file| file.package);
    let clause = package.map_or(String::new(), |package| format!("package {}\n", package.name));
    std::fs::write(folder.path().join("stop.cue"), clause + "stopHere: context").unwrap();
    let mut command = Command::new("cue");
    command.args(arguments).current_dir(&folder).env("CUE_REGISTRY", "none");
    let output = command.output().expect("cue is not on PATH");
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

/// Its first complaint about the syntax or the names, where `context` counts as declared.
pub(crate) fn complaint(source: &str) -> Option<String> {
    let said = run(&["vet", "--all-errors", "-c=false", "file.cue", "stop.cue"], source).unwrap();
    let is_forgiven = |line: &&str| line.ends_with(r#"reference "context" not found:"#);
    said.lines().find(|line| !line.starts_with([' ', '\t']) && !is_forgiven(line)).map(String::from)
}

/// Ours.
pub(crate) fn our_complaint(source: &str) -> Option<String> {
    match portcullis_cue::parse(source) {
        Ok(file) => {
            portcullis_cue::resolve(&file, &["context"]).errors.first().map(ToString::to_string)
        }
        Err(error) => Some(error.to_string()),
    }
}
