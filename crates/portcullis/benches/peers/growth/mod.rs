//! How CPU time grows: each case at some size, and at ten times that size.

mod console;
mod kyverno;
mod offline;
mod server;

use std::path::Path;

use crate::support::{Run, command, run as execute};

const MOST_GROWTH: f64 = 12.0;

struct Case {
    /// What `--case` calls it.
    name: &'static str,
    /// The smaller size.
    from: usize,
    /// Does the work at a size in an empty folder, checks the result, and returns the CPU time in
    /// microseconds.
    cpu: fn(&Path, usize) -> f64,
}

/// Runs the cases whose names begin with one of `chosen`, or all of them.
pub(crate) fn run(chosen: &[String]) {
    let all = [offline::CASES, server::CASES, console::CASES, kyverno::CASES].into_iter().flatten();
    let known = Vec::from_iter(all.clone().map(|case| case.name));
    for start in chosen {
        assert!(known.iter().any(|name| name.starts_with(start)), "{start} is none of {known:?}");
    }
    let is_chosen =
        |case: &&Case| chosen.is_empty() || chosen.iter().any(|start| case.name.starts_with(start));
    println!("{:28} {:>6} {:>10} {:>10} {:>6}", "case", "size", "CPU ms", "at 10x", "ratio");
    let mut steep = Vec::new();
    for Case { name, from, cpu } in all.filter(is_chosen) {
        let [small, large] =
            [*from, from * 10].map(|size| cpu(tempfile::tempdir().unwrap().path(), size) / 1e3);
        let ratio = large / small;
        println!("{name:28} {from:6} {small:10.1} {large:10.1} {ratio:6.1}");
        if ratio.is_nan() || ratio > MOST_GROWTH {
            steep.push(name);
        }
    }
    assert!(steep.is_empty(), "more than {MOST_GROWTH} times the CPU time: {steep:?}");
}

/// Runs `portcullis ARGUMENTS` in a folder. Returns what it printed, and its CPU time in microseconds.
fn timed(folder: &Path, arguments: &[&str]) -> (Run, f64) {
    // For a process that has ended, /proc counts ticks of 10 ms. The shell counts milliseconds.
    const SCRIPT: &str = r#"TIMEFORMAT=$'\n%3U %3S'; time "$0" "$@""#;
    let mut shell = command("bash");
    shell.current_dir(folder).env("LC_ALL", "C");
    let mut run =
        execute(shell.args(["-c", SCRIPT, env!("CARGO_BIN_EXE_portcullis")]).args(arguments), "");
    let times = run.stderr.split_off(run.stderr.trim_end().rfind('\n').unwrap());
    let seconds: f64 = times.split_whitespace().map(|time| time.parse::<f64>().unwrap()).sum();
    (run, seconds * 1e6)
}
