//! The commands. Each keeps its flags beside its code.

use std::ffi::OsString;

use clap::{Args, Parser, Subcommand};

use crate::{check, install, serve};

/// Kubernetes admission control: one verdict in the webhook and in CI.
#[derive(Parser)]
#[command(version, after_help = "Exit codes: 0 all admitted, 1 something denied, 2 could not run.")]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Admit manifests offline, as a cluster would
    Check(check::Options),
    /// As check, and say why: the rules that match, the mutations, and what Karmada would do
    Explain(check::Options),
    /// Run policy tests: gator's suites, and cases for any kind of policy
    Test(crate::test::Options),
    /// Run the admission webhook
    Serve(Box<serve::Options>),
    /// Put Portcullis into a cluster
    Install(install::Options),
    /// Take it out again, the webhook configurations first
    Uninstall(install::uninstall::Options),
    #[command(hide = true)]
    Audit(Reserved),
}

/// Takes any arguments, so that a reserved command is refused by its name and not by a flag.
#[derive(Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Reserved {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    _arguments: Vec<OsString>,
}

pub(crate) fn unsupported(what: &str) -> anyhow::Error {
    anyhow::anyhow!("{what} is not supported by this version of Portcullis")
}
