//! Every flag as an environment variable, `PORTCULLIS_<COMMAND>_<FLAG>`.
//!
//! The command is part of the name because `-n` or `--policy` means something else in each, and
//! because Kubernetes gives our pods `PORTCULLIS_PORT` and `PORTCULLIS_SERVICE_HOST`. Variables
//! become arguments. With clap's own `env`, a switch set to `false` would satisfy the flags that
//! require it, and a separator for lists would split the command line's paths too.

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::{Context, bail, ensure};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};

const PREFIX: &str = "PORTCULLIS_";

/// The variable of a flag. A positional argument has none.
pub(super) fn variable(command: &str, flag: &Arg) -> Option<String> {
    Some(format!("{PREFIX}{command}_{}", flag.get_long()?).to_uppercase().replace('-', "_"))
}

pub(super) fn is_repeatable(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::Append)
}

/// Names each variable in the help of its flag. No value is ever shown.
pub(super) fn describe(command: Command) -> Command {
    let name = command.get_name().to_owned();
    command.mut_args(|flag| {
        let Some(variable) = variable(&name, &flag) else { return flag };
        let list = if is_repeatable(&flag) { ", comma-separated" } else { "" };
        let extend = |help| format!("{help} [env: {variable}{list}]");
        let (short, long) = (flag.get_help().map(extend), flag.get_long_help().map(extend));
        let flag = flag.help(short.unwrap_or_default());
        long.into_iter().fold(flag, Arg::long_help)
    })
}

/// What the environment adds to a command line.
#[derive(Default)]
pub(super) struct Settings {
    pub(super) arguments: Vec<String>,
    /// The variables that they come from.
    pub(super) sources: Vec<String>,
    pub(super) cautions: Vec<String>,
}

impl Settings {
    /// `given` is what the command line says by itself.
    pub(super) fn read(
        command: &Command,
        given: &ArgMatches,
        environment: impl Iterator<Item = (OsString, OsString)>,
    ) -> anyhow::Result<Self> {
        let mut unread: BTreeMap<_, _> = environment
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value))
            .filter(|(name, _)| name.starts_with(PREFIX))
            .collect();
        let own_prefix = format!("{PREFIX}{}_", command.get_name().to_uppercase());
        let mut settings = Self::default();
        for flag in command.get_arguments() {
            let (Some(name), Some(long)) = (variable(command.get_name(), flag), flag.get_long())
            else {
                continue;
            };
            match (unread.remove(&name), given.value_source(flag.get_id().as_str())) {
                (Some(_), Some(ValueSource::CommandLine)) => {
                    let caution = || format!("--{long} replaces all of {name}");
                    settings.cautions.extend(is_repeatable(flag).then(caution));
                }
                (Some(value), _) => {
                    let arguments = value
                        .to_str()
                        .context("it is not UTF-8")
                        .and_then(|value| to_arguments(flag, long, value));
                    settings
                        .arguments
                        .extend(arguments.with_context(|| format!("cannot use {name}"))?);
                    settings.sources.push(name);
                }
                (None, None | Some(ValueSource::DefaultValue)) => {
                    // It may be a script's own variable, so it is not refused.
                    let guess = name.replacen(&own_prefix, PREFIX, 1);
                    let caution = || format!("{guess} sets nothing; --{long} is {name}");
                    settings.cautions.extend(unread.contains_key(&guess).then(caution));
                }
                (None, Some(_)) => {}
            }
        }
        let is_stray = |name: &&String| name.starts_with(&own_prefix) && !is_service_link(name);
        for name in unread.keys().filter(is_stray) {
            let known =
                command.get_arguments().filter_map(|flag| variable(command.get_name(), flag));
            let nearest = known.map(|known| (strsim::damerau_levenshtein(&known, name), known));
            let stray = format!("{name} is the variable of no flag of `{}`", command.get_name());
            // A slip must not leave a gate open, but a script may have variables of its own.
            let slip = ((name.len() - own_prefix.len()) * 2 / 5).clamp(1, 3);
            match nearest.min() {
                Some((edits, nearest)) if edits <= slip => {
                    bail!("{stray}; the nearest is {nearest}")
                }
                _ => settings.cautions.push(stray),
            }
        }
        Ok(settings)
    }
}

/// Whether Kubernetes could have set it for a Service, such as one called `portcullis-audit`.
fn is_service_link(name: &str) -> bool {
    name.ends_with("_SERVICE_HOST") || name.split('_').any(|word| word == "PORT")
}

fn to_arguments(flag: &Arg, long: &str, value: &str) -> anyhow::Result<Vec<String>> {
    // `POLICY=$UNSET` must not make a gate without policies.
    ensure!(!value.is_empty(), "it is empty; give it a value, or unset it");
    let takes_value = flag.get_action().takes_values();
    let stands_alone = !takes_value || flag.get_num_args().is_some_and(|n| n.min_values() == 0);
    match value {
        "true" | "1" if stands_alone => Ok(vec![format!("--{long}")]),
        "false" | "0" if stands_alone => Ok(Vec::new()),
        _ if !takes_value => bail!("a switch is true, false, 1 or 0"),
        _ if is_repeatable(flag) => {
            let items = || value.split(',').map(str::trim);
            ensure!(items().all(|item| !item.is_empty()), "an item between its commas is empty");
            Ok(items().map(|item| format!("--{long}={item}")).collect())
        }
        _ => Ok(vec![format!("--{long}={value}")]),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_flag_has_a_variable_that_is_neither_another_flags_nor_a_services() {
        let mut seen = HashSet::new();
        for command in Cli::command().get_subcommands() {
            for flag in command.get_arguments().filter(|flag| !flag.is_positional()) {
                let name = variable(command.get_name(), flag).unwrap();
                assert!(!is_service_link(&name) && seen.insert(name.clone()), "{name}");
                // A counter, or a flag with two values, would need a form of its own.
                let is_known = matches!(
                    flag.get_action(),
                    ArgAction::Set | ArgAction::SetTrue | ArgAction::Append
                );
                assert!(
                    is_known && flag.get_num_args().is_none_or(|n| n.max_values() < 2),
                    "{name}"
                );
            }
        }
        assert!(seen.contains("PORTCULLIS_SERVE_NO_DEFAULT_EXEMPTIONS"));
    }
}
