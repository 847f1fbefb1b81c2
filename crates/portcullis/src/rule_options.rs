//! The flags that choose the rules, which all commands share. The providers define them.

use std::path::PathBuf;
use std::sync::OnceLock;

use clap::{ArgMatches, Args, Command, FromArgMatches};
use portcullis_engine::{Engine, Registry};

/// clap asks for flags without any context, so the providers have to be global.
pub(crate) static REGISTRY: OnceLock<Registry> = OnceLock::new();

pub(crate) fn registry() -> &'static Registry {
    REGISTRY.get_or_init(|| Registry::new(portcullis_registry::providers()))
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Rules")]
pub(crate) struct RuleOptions {
    /// Policies to enforce, of any supported kind and in any order: files or folders. Repeatable
    #[arg(short, long, value_name = "PATH")]
    pub(crate) policy: Vec<PathBuf>,

    #[command(flatten)]
    stored: StoredFlags,

    /// Whether rules read only the objects of files.
    #[arg(skip)]
    pub(crate) is_offline: bool,
}

/// Each is `--flag` or `--flag=value`.
#[derive(Clone, Default)]
struct StoredFlags(Vec<String>);

impl Args for StoredFlags {
    fn augment_args(command: Command) -> Command {
        registry().add_flags(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for StoredFlags {
    fn from_arg_matches(given: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(registry().arguments_in(given)))
    }

    fn update_from_arg_matches(&mut self, given: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(registry().arguments_in(given));
        Ok(())
    }
}

impl RuleOptions {
    /// The rules that the flags choose, without those of `-p`.
    pub(crate) fn engine(&self) -> anyhow::Result<Engine> {
        Ok(Engine::new(registry(), self.arguments(), self.is_offline)?)
    }

    /// The same for a command that judges objects, which has to be able to fetch their facts.
    pub(crate) fn ready_engine(&self) -> anyhow::Result<Engine> {
        let engine = self.engine()?;
        engine.built_in.fetchers.check_ready().map_err(anyhow::Error::msg)?;
        Ok(engine)
    }

    /// The flags that would give another process the same rules, but for the files of `-p`.
    pub(crate) fn arguments(&self) -> &[String] {
        &self.stored.0
    }

    pub(crate) fn from_arguments(arguments: Vec<String>) -> anyhow::Result<Self> {
        let command = Command::new("settings").no_binary_name(true).args_override_self(true);
        Ok(Self::from_arg_matches(&Self::augment_args(command).try_get_matches_from(arguments)?)?)
    }

    pub(crate) fn add(&mut self, argument: impl Into<String>) {
        self.stored.0.push(argument.into());
    }

    pub(crate) fn exempt(&mut self, namespace: &str) {
        self.add(format!("--exempt-namespace={namespace}"));
    }

    /// These settings on top of `base`.
    pub(crate) fn over(&self, base: &Self) -> Self {
        Self { stored: StoredFlags([base.arguments(), self.arguments()].concat()), ..self.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> RuleOptions {
        RuleOptions::from_arguments(line.split(' ').map(String::from).collect()).unwrap()
    }

    #[test]
    fn flags_on_top_of_stored_ones_add_to_lists_and_replace_single_values() {
        let stored = parse(
            "--casbin --gatekeeper-namespace a --gatekeeper-allow-ignore-label kube-* --guard karmada=off",
        );
        let given = parse(
            "--gatekeeper-namespace=b --gatekeeper-allow-ignore-label=*-x --guard=karmada-override=deny",
        );
        let merged = RuleOptions::from_arguments(given.over(&stored).arguments().into()).unwrap();
        let expected = [
            "--guard=karmada=off",
            "--guard=karmada-override=deny",
            "--gatekeeper-allow-ignore-label=kube-*",
            "--gatekeeper-allow-ignore-label=*-x",
            "--gatekeeper-namespace=b",
            "--casbin",
        ];
        assert_eq!(merged.arguments(), expected);
    }
}
