//! `portcullis preflight`: what would differ if Portcullis took the place of a cluster's Gatekeeper or Kyverno.

mod kyverno;
pub(crate) mod report;

use anyhow::{Context, bail};
use clap::Args;
use portcullis_cluster::names::{APP, READER_LABEL};
use portcullis_schema::{Discovery, crd_resource, resources_of_crd};
use portcullis_value::Document;
use serde_json::Value as Json;

use crate::connection::Connection;
use crate::install::rights::cluster_rules;
use crate::live::Live;
use crate::rule_options::RuleOptions;
use crate::{Exit, gatekeeper};
use report::{Format, Report};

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
    let live = Live::connect(&options.connection)?;
    let mut defined = Discovery::kubernetes();
    for crd in live.list(&crd_resource())? {
        defined.extend(resources_of_crd(crd.root()).context("cannot use a CRD of the cluster")?);
    }
    // Without a flag, whichever are there.
    let engines = [
        (
            "--gatekeeper",
            gatekeeper::preflight::is_installed(&defined),
            gatekeeper::preflight::compare as Compare,
        ),
        ("--kyverno", portcullis_kyverno::preflight::is_installed(&defined), kyverno::compare),
    ];
    let is_named = |flag: &str| options.rules.arguments().iter().any(|given| given == flag);
    let is_any_named = engines.iter().any(|(flag, ..)| is_named(flag));
    let chosen = engines
        .iter()
        .filter(|(flag, is_there, _)| if is_any_named { is_named(flag) } else { *is_there });
    if chosen.clone().next().is_none() || chosen.clone().any(|(_, is_there, _)| !is_there) {
        let names = "Gatekeeper or Kyverno";
        bail!("found no {names} to compare with in {}: it lacks their CRDs", live.api.server());
    }
    let mut report = Report::default();
    for (flag, _, compare) in chosen {
        let mut rules = options.rules.clone();
        rules.add(*flag);
        let no_default_exemptions = options.no_default_exemptions;
        compare(
            &Planned { live: &live, defined: &defined, rules, no_default_exemptions },
            &mut report,
        )?;
    }
    report.finish(options.output).context("cannot write the report")
}

type Compare = fn(&Planned<'_>, &mut Report) -> anyhow::Result<()>;

/// The new installation.
pub(crate) struct Planned<'a> {
    pub(crate) live: &'a Live,
    /// Kubernetes' kinds, and those of the cluster's CRDs.
    pub(crate) defined: &'a Discovery,
    pub(crate) rules: RuleOptions,
    pub(crate) no_default_exemptions: bool,
}

/// The rules of the role that `install` makes, and of those that are there already and are or would be ours.
pub(crate) fn grants(rules: &RuleOptions, cluster_roles: &[Document]) -> anyhow::Result<Document> {
    let ours = cluster_roles.iter().map(Document::root).filter(|role| {
        role.at(&["metadata", "name"]).text() == APP
            || role.at(&["metadata", "labels", READER_LABEL]).text() == "true"
    });
    let stored = ours.flat_map(|role| role.get("rules").items()).map(|rule| rule.to_json());
    Ok(Json::from_iter(stored.chain(cluster_rules(rules)?)).into())
}
