//! The commands. Each keeps its flags beside its code.

use clap::{Parser, Subcommand};

use crate::{audit, check, install, serve};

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
    /// Judge what is already in a cluster, with its policies or with drafts
    Audit(audit::Options),
    /// List what would differ if Portcullis took the place of a cluster's Gatekeeper
    Preflight(crate::preflight::Options),
    /// Put Portcullis into a cluster
    Install(install::Options),
    /// Take it out again, the webhook configurations first
    Uninstall(install::uninstall::Options),
}
