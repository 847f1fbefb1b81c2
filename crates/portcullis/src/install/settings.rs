//! The settings of an installation as flags, so that an upgrade can keep those that it does not name.

use std::sync::LazyLock;

use anyhow::bail;
use clap::{ArgAction, Args, Command};

/// Those that are `install`'s own. All others go to `serve`.
pub(super) const OWN_FLAGS: [&str; 5] =
    ["--image", "--replicas", "--webhook-url", ALLOW_WRITE, CONSOLE_TLS_SECRET];
pub(super) const ALLOW_WRITE: &str = "--allow-write";
pub(super) const CONSOLE_TLS_SECRET: &str = "--console-tls-secret";
/// Naming one of these again adds to it.
static LISTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let serve = serve_flags();
    let lists = serve.get_arguments().filter(|flag| matches!(flag.get_action(), ArgAction::Append));
    lists.filter_map(|flag| Some(format!("--{}", flag.get_long()?))).collect()
});
const GUARD: &str = "--guard";

/// Each is `--flag` or `--flag=value`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Settings(pub(super) Vec<String>);

fn serve_flags() -> Command {
    crate::serve::Options::augment_args(Command::new("serve"))
}

pub(super) fn flag_of(setting: &str) -> &str {
    setting.split_once('=').map_or(setting, |(flag, _)| flag)
}

/// What two settings have in common if the later takes the place of the earlier.
fn key(setting: &str) -> &str {
    match flag_of(setting) {
        GUARD => setting.rsplit_once('=').map_or(setting, |(guard, _)| guard),
        ALLOW_WRITE => setting,
        flag if LISTS.iter().any(|list| list == flag) => setting,
        flag => flag,
    }
}

/// A URL for notices may hold a secret.
fn shown(setting: &str) -> &str {
    if flag_of(setting) == "--notify-url" { flag_of(setting) } else { setting }
}

/// Checks the value of `--unset`, and returns it with its dashes.
pub(super) fn parse_unset(text: &str) -> anyhow::Result<String> {
    let setting = format!("--{}", text.trim_start_matches('-'));
    let (flag, serve) = (flag_of(&setting), serve_flags());
    if !OWN_FLAGS.contains(&flag)
        && !serve.get_arguments().any(|argument| argument.get_long() == Some(&flag[2..]))
    {
        bail!("neither install nor serve has a flag {flag}");
    }
    Ok(setting)
}

impl Settings {
    /// From a command line, in which a value may stand apart from its flag.
    pub(super) fn of_arguments<'a>(arguments: impl Iterator<Item = &'a str>) -> Self {
        let mut settings = Vec::<String>::new();
        for argument in arguments {
            match settings.last_mut() {
                Some(flag) if !argument.starts_with('-') => *flag += &format!("={argument}"),
                _ => settings.push(argument.to_owned()),
            }
        }
        Self(settings)
    }

    pub(super) fn value(&self, flag: &str) -> Option<&str> {
        self.values(flag).last()
    }

    pub(super) fn values(&self, flag: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(move |argument| argument.strip_prefix(flag)?.strip_prefix('='))
    }

    pub(super) fn of_serve(&self) -> Vec<String> {
        self.0.iter().filter(|argument| !OWN_FLAGS.contains(&flag_of(argument))).cloned().collect()
    }

    /// Without those that `unset` names: by their flag, or by their flag and the start of their value.
    pub(super) fn without(&self, unset: &str) -> Self {
        let is_named = |argument: &String| {
            argument
                .strip_prefix(unset)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('='))
        };
        Self(self.0.iter().filter(|argument| !is_named(argument)).cloned().collect())
    }

    /// With `named` on top. The same command gives the same order, and so restarts no pod.
    pub(super) fn under(mut self, named: &Self) -> Self {
        for setting in &named.0 {
            match self.0.iter().rposition(|existing| key(existing) == key(setting)) {
                // Of the guards' settings the last one wins.
                Some(place) if flag_of(setting) == GUARD => {
                    self.0.remove(place);
                    self.0.push(setting.clone());
                }
                Some(place) => self.0[place].clone_from(setting),
                None => self.0.push(setting.clone()),
            }
        }
        self.0.sort_by_key(|argument| flag_of(argument) != GUARD);
        self
    }

    /// A line for each setting, with what has become of it since `before`.
    pub(super) fn changes(&self, before: &Self) -> Vec<String> {
        let same_key =
            |all: &Self, setting: &str| all.0.iter().any(|other| key(other) == key(setting));
        let present = self.0.iter().map(|setting| {
            match before.0.iter().rfind(|earlier| key(earlier) == key(setting)) {
                _ if before.0.contains(setting) => format!("  kept     {}", shown(setting)),
                Some(was) => format!("  changed  {} (was {})", shown(setting), shown(was)),
                None => format!("  added    {}", shown(setting)),
            }
        });
        let dropped = before.0.iter().filter(|setting| !same_key(self, setting));
        present.chain(dropped.map(|setting| format!("  dropped  {}", shown(setting)))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(line: &str) -> Settings {
        Settings::of_arguments(line.split_whitespace())
    }

    #[test]
    fn what_is_named_replaces_or_adds_and_the_rest_stays() {
        let stored = settings(
            "--guard karmada=off --guard=karmada-override=warn --exempt-namespace a --casbin --image p:1",
        );
        let named = settings("--guard=karmada=warn --exempt-namespace=b --image=p:2");
        let merged = stored.under(&named);
        let expected = "--guard=karmada-override=warn --guard=karmada=warn --exempt-namespace=a --casbin \
                        --image=p:2 --exempt-namespace=b";
        assert_eq!(merged, settings(expected));
        assert_eq!(merged.clone().under(&named), merged);

        let rest = merged.without("--guard=karmada").without("--exempt-namespace").without("--cas");
        assert_eq!(rest, settings("--guard=karmada-override=warn --casbin --image=p:2"));
    }
}
