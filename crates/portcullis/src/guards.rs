//! The flags that choose the rules, which `check` and `serve` share, and what they assemble.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, FromArgMatches, ValueEnum};
use portcullis_admission::{Action, PolicySet, ProjectPath, Rule};
use portcullis_karmada::{INTERPRETER_GUARD, OVERRIDE_GUARD, PROPAGATION_GUARD};
use portcullis_kubevela::COMPONENT_GUARD;
use portcullis_schema::Discovery;
use portcullis_schema::names::is_dns_label;
use portcullis_value::FieldPath;

use crate::cli::unsupported;

const GUARDS: [&str; 4] = [INTERPRETER_GUARD, PROPAGATION_GUARD, OVERRIDE_GUARD, COMPONENT_GUARD];

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Rules")]
pub(crate) struct RuleOptions {
    /// Set a guard to off, warn or deny (the default). Repeatable; the last one wins
    ///
    /// NAME is karmada-interpreter, karmada-propagation, karmada-override or kubevela-component.
    /// `karmada` and `kubevela` stand for all the guards of that project.
    #[arg(long = "guard", value_name = "NAME=MODE", value_parser = GuardSetting::parse)]
    guards: Vec<GuardSetting>,

    /// Give a ComponentDefinition with an empty workload the autodetect type, as KubeVela does
    #[arg(long)]
    kubevela_autodetect: bool,

    /// Make the namespace patterns in Karmada's cluster policies take effect, through derived policies
    #[arg(long)]
    pub(crate) karmada_patterns: bool,

    /// Apply no rule in this namespace, or in those that begin like `team-*`. Repeatable
    #[arg(long = "exempt-namespace", value_name = "NAMESPACE", value_parser = parse_exemption)]
    pub(crate) exempt_namespaces: Vec<String>,

    #[arg(short, long, hide = true)]
    policy: Vec<PathBuf>,

    #[arg(long, hide = true)]
    pod_security: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    Off,
    Warn,
    Deny,
}

#[derive(Clone)]
struct GuardSetting {
    name: String,
    mode: Mode,
}

impl GuardSetting {
    fn parse(text: &str) -> Result<Self, String> {
        let (name, mode) =
            text.split_once('=').ok_or("expected NAME=off, NAME=warn or NAME=deny")?;
        let mode = Mode::from_str(mode, false).map_err(|_| "the mode must be off, warn or deny")?;
        let setting = Self { name: name.to_owned(), mode };
        if GUARDS.iter().any(|guard| setting.covers(guard)) {
            Ok(setting)
        } else {
            Err(format!("there is no such guard; the guards are {}", GUARDS.join(", ")))
        }
    }

    fn covers(&self, guard: &str) -> bool {
        guard == self.name || guard.split('-').next() == Some(&self.name)
    }
}

pub(crate) fn parse_namespace(text: &str) -> Result<String, &'static str> {
    let reason =
        "a namespace has 1 to 63 of a-z, 0-9 and `-`, and neither begins nor ends with `-`";
    is_dns_label(text).then(|| text.to_owned()).ok_or(reason)
}

fn parse_exemption(text: &str) -> Result<String, &'static str> {
    let example =
        text.strip_suffix('*').filter(|prefix| !prefix.is_empty()).map(|p| format!("{p}a"));
    parse_namespace(example.as_deref().unwrap_or(text)).map(|_| text.to_owned())
}

/// The rules in force, and what the providers know besides.
#[derive(Clone)]
pub(crate) struct Catalog {
    pub(crate) policies: Arc<PolicySet>,
    /// The rules that flags have switched off, or have not switched on.
    pub(crate) disabled: Vec<Rule>,
    pub(crate) karmada: portcullis_karmada::Settings,
    /// Kubernetes' kinds and the providers'.
    pub(crate) discovery: Discovery,
    pub(crate) project_paths: Vec<ProjectPath>,
    pub(crate) generated_fields: Vec<FieldPath>,
}

impl RuleOptions {
    pub(crate) fn catalog(&self) -> anyhow::Result<Catalog> {
        for (given, what) in [
            (!self.policy.is_empty(), "-p/--policy (Gatekeeper, CEL, Casbin and native policies)"),
            (self.pod_security.is_some(), "--pod-security"),
        ] {
            if given {
                return Err(unsupported(what));
            }
        }
        let kubevela = portcullis_kubevela::Settings { autodetect: self.kubevela_autodetect };
        let karmada = portcullis_karmada::Settings { patterns: self.karmada_patterns };
        let mut discovery = Discovery::kubernetes();
        let mut disabled =
            if karmada.patterns { Vec::new() } else { portcullis_karmada::derivation_rules() };
        let (mut rules, mut controllers) = (Vec::new(), Vec::new());
        let (mut project_paths, mut generated_fields) = (Vec::new(), Vec::new());
        for provider in
            [portcullis_karmada::provider(karmada), portcullis_kubevela::provider(kubevela)]
        {
            for rule in provider.rules {
                match self.mode_of(&rule.name) {
                    Mode::Off => disabled.push(rule),
                    Mode::Warn => rules.push(Rule { action: Action::Warn, ..rule }),
                    Mode::Deny => rules.push(rule),
                }
            }
            discovery.extend(provider.resources);
            controllers.extend(provider.controllers);
            project_paths.extend(provider.paths);
            generated_fields.extend(provider.generated_fields);
        }
        let policies = PolicySet::new(rules, self.exempt_namespaces.iter().cloned())
            .with_controllers(controllers)
            .into();
        Ok(Catalog { policies, disabled, karmada, discovery, project_paths, generated_fields })
    }

    /// The reverse of [`to_arguments`](Self::to_arguments).
    pub(crate) fn from_arguments(arguments: Vec<String>) -> anyhow::Result<Self> {
        let command = Self::augment_args(clap::Command::new("settings").no_binary_name(true));
        Ok(Self::from_arg_matches(&command.try_get_matches_from(arguments)?)?)
    }

    /// These settings on top of `base`.
    pub(crate) fn over(&self, base: Self) -> Self {
        Self {
            guards: [base.guards, self.guards.clone()].concat(),
            exempt_namespaces: [base.exempt_namespaces, self.exempt_namespaces.clone()].concat(),
            kubevela_autodetect: base.kubevela_autodetect || self.kubevela_autodetect,
            karmada_patterns: base.karmada_patterns || self.karmada_patterns,
            ..self.clone()
        }
    }

    /// Every guard, with or without patterns: what an installation needs rights for.
    pub(crate) fn widest(patterns: bool) -> Self {
        Self { karmada_patterns: patterns, ..Self::default() }
    }

    /// The flags that would give another process the same rules.
    pub(crate) fn to_arguments(&self) -> Vec<String> {
        let guards = self.guards.iter().map(|GuardSetting { name, mode }| {
            let mode = mode.to_possible_value().map(|value| value.get_name().to_owned());
            format!("--guard={name}={}", mode.unwrap_or_default())
        });
        let exempt = self.exempt_namespaces.iter().map(|name| format!("--exempt-namespace={name}"));
        let autodetect = self.kubevela_autodetect.then(|| "--kubevela-autodetect".to_owned());
        let patterns = self.karmada_patterns.then(|| "--karmada-patterns".to_owned());
        guards.chain(exempt).chain(autodetect).chain(patterns).collect()
    }

    fn mode_of(&self, rule: &str) -> Mode {
        let setting =
            self.guards.iter().rfind(|setting| GUARDS.contains(&rule) && setting.covers(rule));
        setting.map_or(Mode::Deny, |setting| setting.mode)
    }
}
