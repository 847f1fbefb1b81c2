//! `portcullis preflight`: what would differ if Portcullis took the place of a cluster's Gatekeeper.

mod flags;
mod namespaces;
mod policies;
mod report;
mod rights;
mod survey;
mod webhooks;

use anyhow::{Context, bail};
use clap::Args;
use portcullis_gatekeeper::Settings;

use crate::Exit;
use crate::connection::Connection;
use crate::live::Live;
use crate::rule_options::{RuleOptions, registry};
use report::{Format, Report};
use survey::Survey;

#[derive(Args)]
#[command(after_help = "Exit codes: 0 nothing would differ, 1 something would, 2 could not look.")]
pub(crate) struct Options {
    #[command(flatten)]
    connection: Connection,

    /// How to print the differences
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: Format,

    /// The new installation would apply its rules in kube-system too, as `serve` does with this flag
    #[arg(long)]
    no_default_exemptions: bool,

    #[command(flatten)]
    rules: RuleOptions,
}

pub(crate) fn run(options: &Options) -> anyhow::Result<Exit> {
    if !options.rules.policy.is_empty() {
        bail!("preflight takes no -p; it reads the policies that the cluster stores");
    }
    let mut rules = options.rules.clone();
    rules.add("--gatekeeper");
    let live = Live::connect(&options.connection)?;
    let survey = Survey::take(&live, &rules)?;
    let settings = Settings::from_flags(&registry().parse(rules.arguments())?, false)?;

    let mut report = Report::default();
    webhooks::compare(&survey, &settings, &mut report);
    let exempt = rules.engine()?.built_in.exemptions.namespaces;
    namespaces::compare(&survey, &settings, &exempt, options.no_default_exemptions, &mut report);
    flags::compare(&survey, &settings, &mut report);
    policies::compare(&survey, &settings, &mut report);
    rights::compare(&survey, &rules, &mut report)?;
    report.finish(options.output).context("cannot write the report")
}
