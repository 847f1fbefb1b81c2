//! The commands. Each keeps its flags beside its code.

mod environment;
mod example;
mod help;
#[cfg(test)]
mod reference;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;

use crate::report::{caution, emit, note};
use crate::{Exit, audit, check, install, serve};
use environment::Settings;
use example::Example;

/// Kubernetes admission control: one verdict in the webhook and in CI.
#[derive(Parser)]
#[command(version, after_help = "Exit codes: 0 all admitted, 1 something denied, 2 could not run.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Admit manifests offline, as a cluster would
    Check(check::Options),
    /// As check, and say why: the rules that match, the mutations, and what Karmada would do
    Explain(check::Options),
    /// Run policy tests: gator's and Kyverno's suites, and cases for any kind of policy
    Test(crate::test::Options),
    /// Run the admission webhook
    Serve(Box<serve::Options>),
    /// Judge what is already in a cluster, with its policies or with drafts
    Audit(audit::Options),
    /// Print the Policies and Rules that audit a cluster against a standard
    Standard(crate::standard::Options),
    /// Approve a team's ExceptionRequest, after seeing what it would cover
    Approve(audit::approval::Options),
    /// Decline one, with a reason
    Decline(audit::approval::DeclineOptions),
    /// Show who changed a policy, rule or exception in a cluster, when and how
    History(crate::history::Options),
    /// Take such a change back, or a deletion
    Undo(crate::history::UndoOptions),
    /// List what would differ if Portcullis took the place of a cluster's Gatekeeper or Kyverno
    Preflight(crate::preflight::Options),
    /// Put Portcullis into a cluster
    Install(install::Options),
    /// Take it out again, the webhook configurations first
    Uninstall(install::uninstall::Options),
    /// Print a file to start from
    Example {
        /// Which one
        #[arg(value_name = "NAME")]
        example: Example,
    },
    /// Print a shell's completion script
    Completions {
        /// Which shell
        shell: Shell,
    },
}

/// Reads the command line and the environment. Help and a mistake in the flags end the process.
pub(crate) fn parse() -> anyhow::Result<Command> {
    let mut definition = help::with_examples(Cli::command())
        .mut_subcommands(|command| help::with_examples(environment::describe(command)));
    let mut arguments: Vec<OsString> = std::env::args_os().collect();

    // A flag may require another that only the environment gives, so this pass refuses nothing.
    let lenient = definition.clone().ignore_errors(true);
    let given = lenient.try_get_matches_from(&arguments).unwrap_or_else(|help| help.exit());
    let chosen = given.subcommand().and_then(|(name, given)| {
        let at = arguments.iter().skip(1).position(|argument| argument == name)? + 2;
        Some((definition.find_subcommand(name)?, given, at))
    });
    let mut sources = Vec::new();
    if let Some((command, given, at)) = chosen {
        let settings = Settings::read(command, given, std::env::vars_os())?;
        settings.cautions.iter().for_each(|text| caution(text));
        arguments.splice(at..at, settings.arguments.into_iter().map(OsString::from));
        sources = settings.sources;
    }

    let matches = definition.try_get_matches_from_mut(arguments).unwrap_or_else(|error| {
        let _ = error.print();
        if !sources.is_empty() {
            let _ = writeln!(io::stderr(), "Flags were also set by {}.", sources.join(", "));
        }
        std::process::exit(error.exit_code())
    });
    let command = Cli::from_arg_matches(&matches)?.command;
    // A forgotten variable could open a gate, and the command line would not show it. A server is
    // configured that way on purpose, and its standard error is a log.
    if !sources.is_empty() && !matches!(command, Command::Serve(_)) {
        note(&format!("flags were also set by {}", sources.join(", ")));
    }
    Ok(command)
}

pub(crate) fn completions(shell: Shell) -> anyhow::Result<Exit> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    print(script)
}

/// Ends a command that only prints.
pub(crate) fn print(text: impl AsRef<[u8]>) -> anyhow::Result<Exit> {
    emit(io::stdout(), text.as_ref()).map(|()| Exit::Passed)
}
