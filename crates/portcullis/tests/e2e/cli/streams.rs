//! Colour, and output that nobody reads.

use std::io::{BufRead, BufReader, PipeWriter};
use std::process::Stdio;

use super::{in_folder, repository};
use crate::support::server::client_trusting;
use crate::support::*;

const SERVE: &str = "serve --data-dir state --listen 127.0.0.1:0 --console-listen 127.0.0.1:0";

fn closed_pipe() -> PipeWriter {
    std::io::pipe().unwrap().1
}

#[test]
fn a_closed_pipe_is_met_in_silence_and_keeps_the_exit_code() {
    let folder = repository();
    let failing = "{name: a, expect: {allowed: false}, object: {apiVersion: v1, kind: Namespace, metadata: {name: a}}}";
    write(folder.path(), "failing.yaml", failing);
    let denied = ["text", "json", "sarif", "junit"]
        .map(|format| (format!("check -p policies manifests -o {format}"), 1));
    let others = [
        ("check manifests -o yaml", 0),
        ("explain -p policies manifests", 1),
        ("test policies", 0),
        ("test failing.yaml", 1),
        ("install --dry-run", 0),
        ("example policy", 0),
        ("completions zsh", 0),
        ("check --help", 0),
        ("--version", 0),
    ];
    for (line, code) in denied.into_iter().chain(others.map(|(line, code)| (line.into(), code))) {
        let output = in_folder(&folder, &line).stdout(closed_pipe()).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), said.as_str()), (Some(code), ""), "{line}");
    }
    for (line, code) in [
        ("check -p policies manifests -o yaml", 1),
        ("check --nonsense", 2),
        ("audit", 2),
        ("preflight", 2),
        ("uninstall", 2),
    ] {
        let status = in_folder(&folder, line).stdout(closed_pipe()).stderr(closed_pipe()).status();
        assert_eq!(status.unwrap().code(), Some(code), "{line}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let folder = repository();
    for line in ["install --dry-run", "example policy", "check manifests"] {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        let output = in_folder(&folder, line).stdout(full).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(2) && said.contains("No space left"),
            "{line}: {said}"
        );
    }
}

#[test]
fn the_server_answers_when_its_log_is_no_longer_read() {
    let folder = repository();
    let mut serve = in_folder(&folder, &format!("{SERVE} --log-level debug"));
    let mut child = serve.stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
    let listening = log.find(|line| line.contains(r#""role":"webhook""#)).unwrap();
    drop(log);
    let address = documents(&listening).remove(0)["address"].take();
    let url = format!("https://{}/validate", address.as_str().unwrap());
    let authority = std::fs::read_to_string(folder.path().join("state/ca.crt")).unwrap();
    let client = client_trusting(&authority).build().unwrap();
    let answer = client.post(url).json(&review(&policy("wrong", "other"))).send();
    let answer = answer.and_then(reqwest::blocking::Response::text);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(answer.unwrap().contains("[karmada-propagation]"));
}

#[test]
fn no_color_wins_in_reports_help_and_logs() {
    let folder = repository();
    for no_color in ["", "1"] {
        let coloured = |line: &str| {
            let mut command = in_folder(&folder, line);
            command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color);
            command
        };
        for line in ["check -p policies manifests", "test -v policies", "check --help"] {
            let printed = run(&mut coloured(line), "").stdout;
            assert_eq!(printed.contains('\x1b'), no_color.is_empty(), "{line}: {printed}");
        }
        let mut serve = coloured(&format!("{SERVE} --log-format text"));
        let process = server::Process::start(&mut serve, &folder.path().join("log"));
        eventually("it logs", || process.log().contains("webhook"));
        assert_eq!(process.log().contains('\x1b'), no_color.is_empty(), "{}", process.log());
    }
}
