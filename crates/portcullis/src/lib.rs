//! Portcullis: Kubernetes admission control in one binary.
//!
//! This library is only the inside of that binary, and has no stable API.

mod audit;
mod check;
mod cli;
mod connection;
mod gatekeeper;
mod history;
mod install;
mod installation;
mod live;
mod preflight;
mod report;
mod rule_options;
mod serve;
mod setup;
mod standard;
mod team;
mod test;

use std::io::Write;
use std::process::ExitCode;

use portcullis_engine::Registry;
use portcullis_provider::Provider;

use check::Purpose;
use cli::Command;

/// How a command ended. The numbers are a public interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Passed = 0,
    Denied = 1,
    CouldNotRun = 2,
}

fn run() -> anyhow::Result<Exit> {
    match cli::parse()? {
        Command::Check(options) => check::run(options, Purpose::Check),
        Command::Serve(options) => serve::run(&options),
        Command::Explain(options) => check::run(options, Purpose::Explain),
        Command::Test(options) => test::run(&options),
        Command::Audit(options) => audit::run(&options),
        Command::Standard(options) => standard::run(&options),
        Command::History(options) => history::show(&options),
        Command::Undo(options) => history::undo(&options),
        Command::Approve(options) => audit::approval::approve(&options),
        Command::Decline(options) => audit::approval::decline(&options),
        Command::Preflight(options) => preflight::run(&options),
        Command::Install(options) => install::run(&options),
        Command::Uninstall(options) => install::uninstall::run(&options),
        Command::Example { example } => cli::print(example.text()),
        Command::Completions { shell } => cli::completions(shell),
    }
}

/// Runs the command line, with these providers.
pub fn main(providers: Vec<Box<dyn Provider>>) -> ExitCode {
    rule_options::REGISTRY.get_or_init(|| Registry::new(providers));
    let exit = run().unwrap_or_else(|error| {
        // Nothing is left to tell if standard error is closed.
        let _ = writeln!(std::io::stderr(), "error: {error:#}");
        Exit::CouldNotRun
    });
    ExitCode::from(exit as u8)
}
