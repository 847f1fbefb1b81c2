//! The providers, and the one definition of the flags that choose the rules.

use std::sync::OnceLock;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command};
use portcullis_admission::{CustomWorkload, WorkloadController};
use portcullis_provider::Provider;
use portcullis_schema::names::parse_namespace;

use crate::{Switch, guards};

pub struct Registry {
    pub(crate) providers: Vec<Box<dyn Provider>>,
    /// Working them out takes an engine for each flag.
    pub(crate) switches: OnceLock<Vec<Switch>>,
}

#[derive(Args)]
#[group(skip)]
pub(crate) struct CommonFlags {
    /// Apply no rule in this namespace, or in those that begin like `team-*`. Repeatable
    #[arg(long = "exempt-namespace", value_name = "NAMESPACE", value_parser = parse_exemption)]
    pub(crate) exempt_namespaces: Vec<String>,

    /// Let an update keep the violations that the stored object has, under every rule
    #[arg(long)]
    pub(crate) new_violations_only: bool,

    /// Have rules about Pods judge the pod templates of a custom kind, as in `Flock.farm.example=spec.template`. With no path, they leave the kind alone. Repeatable
    #[arg(long = "workload", value_name = "KIND.GROUP=[PATH,...]", value_parser = CustomWorkload::parse)]
    pub(crate) workloads: Vec<CustomWorkload>,

    /// What this user makes from a group's custom workloads inherits their old violations. Repeatable
    #[arg(long = "workload-controller", value_name = "GROUP=USER", value_parser = WorkloadController::parse)]
    pub(crate) controllers: Vec<WorkloadController>,
}

fn parse_exemption(text: &str) -> Result<String, &'static str> {
    let prefix = text.strip_suffix('*').filter(|prefix| !prefix.is_empty());
    let example = prefix.map(|prefix| format!("{prefix}a"));
    parse_namespace(example.as_deref().unwrap_or(text)).map(|_| text.to_owned())
}

impl Registry {
    pub fn new(providers: Vec<Box<dyn Provider>>) -> Self {
        Self { providers, switches: OnceLock::new() }
    }

    pub fn add_flags(&self, command: Command) -> Command {
        let guards = self.providers.iter().flat_map(|provider| provider.guards()).copied();
        let command = CommonFlags::augment_args(command.arg(guards::flag(guards.collect())));
        self.providers.iter().fold(command, |command, provider| provider.add_flags(command))
    }

    /// Of two values of a flag that takes one, the later counts. So flags can be put on top of others.
    pub(crate) fn command(&self) -> Command {
        self.add_flags(Command::new("settings").no_binary_name(true).args_override_self(true))
    }

    pub fn parse(&self, arguments: &[String]) -> Result<ArgMatches, clap::Error> {
        self.command().try_get_matches_from(arguments)
    }

    /// Those of our flags that a command line has, each as `--flag` or `--flag=value`. An installation
    /// stores them in this form.
    pub fn arguments_in(&self, given: &ArgMatches) -> Vec<String> {
        let mut arguments = Vec::new();
        for flag in self.command().get_arguments() {
            let (id, long) = (flag.get_id().as_str(), flag.get_long().unwrap_or_default());
            if given.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            if flag.get_action().takes_values() {
                let values = given.get_raw(id).into_iter().flatten();
                arguments.extend(values.map(|value| format!("--{long}={}", value.display())));
            } else {
                arguments.push(format!("--{long}"));
            }
        }
        arguments
    }
}
