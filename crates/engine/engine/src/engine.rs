//! The one assembly of the rules in force.

use std::sync::Arc;

use clap::FromArgMatches;
use portcullis_admission::{
    Action, ArcVec, Controller, Edition, Exemptions, Library, Origin, PolicyObject, PolicySet,
    ProjectPath, Rule, Takeover, Workloads,
};
use portcullis_provider::rbac::PolicyRule;
use portcullis_provider::{ApiServer, Explainer, Format, Parts, Role, Settings, Source, Suites};
use portcullis_schema::{Discovery, Gvk};
use portcullis_value::FieldPath;

use crate::guards::{Mode, mode_of};
use crate::registry::CommonFlags;
use crate::{Fetchers, Registry};

/// The rules in force, and what the providers know besides.
#[derive(Clone)]
pub struct Engine {
    pub policies: Arc<PolicySet>,
    /// The rules that are switched off, or that no flag has switched on.
    pub disabled: ArcVec<Rule>,
    /// Kubernetes' kinds and the providers'.
    pub discovery: Discovery,
    /// What turns policy resources into an edition.
    pub library: Arc<Library>,
    pub built_in: BuiltIn,
}

/// What the flags chose, to which every edition is added.
#[derive(Clone, Default)]
pub struct BuiltIn {
    pub rules: Vec<Rule>,
    pub disabled: Vec<Rule>,
    pub exemptions: Exemptions,
    pub formats: Vec<Format>,
    pub project_paths: Vec<ProjectPath>,
    pub takeovers: Vec<Takeover>,
    pub generated_fields: Vec<FieldPath>,
    pub explainers: Vec<Arc<dyn Explainer>>,
    pub fetchers: Fetchers,
    /// Those that every API server runs by itself.
    pub api_server_rules: Vec<Rule>,
    pub api_servers: Vec<ApiServer>,
    pub(crate) controllers: Vec<Arc<dyn Controller>>,
    pub(crate) rbac: Vec<PolicyRule>,
    new_violations_only: bool,
}

impl Engine {
    /// With no policy resources yet. `is_offline` says that rules read only the objects of files.
    pub fn new(
        registry: &Registry,
        arguments: &[String],
        is_offline: bool,
    ) -> Result<Self, clap::Error> {
        let flags = &registry.parse(arguments)?;
        let CommonFlags { exempt_namespaces, new_violations_only, workloads, controllers } =
            CommonFlags::from_arg_matches(flags)?;
        let languages = Vec::from_iter(registry.providers.iter().flat_map(|each| each.languages()));
        let workloads = &Workloads::known(&workloads, &controllers);
        let settings = Settings { flags, is_offline, languages: &languages, workloads };
        let mut all = BuiltIn { new_violations_only, ..BuiltIn::default() };
        all.exemptions.namespaces.extend(exempt_namespaces);
        let (mut discovery, mut all_fetchers) = (Discovery::kubernetes(), Vec::new());
        for provider in &registry.providers {
            // Without `..`, so that a new part cannot be forgotten here.
            let Parts {
                format,
                rules,
                disabled,
                api_server,
                resources,
                controllers,
                paths,
                takeover,
                generated_fields,
                explainer,
                fetchers,
                rbac,
            } = provider.parts(&settings)?;
            all.disabled.extend(disabled);
            for rule in rules {
                match mode_of(&rule.name, flags) {
                    Mode::Off => all.disabled.push(rule),
                    Mode::Warn => all.rules.push(Rule { action: Action::Warn, ..rule }),
                    Mode::Deny => all.rules.push(rule),
                }
            }
            if let Some(api_server) = api_server {
                all.api_server_rules.extend(api_server.rules.iter().cloned());
                all.api_servers.push(api_server);
            }
            discovery.extend(resources);
            all.formats.extend(format);
            all.controllers.extend(controllers);
            for mut path in paths {
                if mode_of(&path.guard, flags) == Mode::Off {
                    let warning = format!("--guard has switched it off, so {} lacks it", path.path);
                    path.objection = Some((Action::Warn, warning));
                }
                all.project_paths.push(path);
            }
            all.takeovers.extend(takeover);
            all.generated_fields.extend(generated_fields);
            all.explainers.extend(explainer);
            all_fetchers.extend(fetchers);
            all.rbac.extend(rbac);
        }
        all.fetchers = Fetchers::new(all_fetchers);
        let groups = all.formats.iter().flat_map(|format| &format.groups);
        all.exemptions.policy_groups = groups.map(|group| (*group).to_owned()).collect();
        let library =
            Library::new(all.formats.iter().map(|format| format.loader.clone()).collect());
        discovery.extend(library.resources());
        let library =
            library.beside([&all.rules[..], &all.disabled].concat(), all.exemptions.clone());
        let (policies, disabled) = Default::default();
        let engine = Self { policies, disabled, discovery, library: library.into(), built_in: all };
        Ok(engine.with_edition(&Edition::default(), Vec::new()))
    }

    /// The built-in rules, then `more`, then those of `edition`, in place of any from before.
    pub fn with_edition(&self, edition: &Edition, more: Vec<Rule>) -> Self {
        let built_in = &self.built_in;
        let mut rules: ArcVec<_> = built_in.rules.iter().cloned().chain(more).collect();
        rules.share(&edition.rules);
        if built_in.new_violations_only {
            for rule in rules.iter_mut().filter(|rule| rule.origin != Origin::ApiServer) {
                rule.new_violations_only = true;
            }
        }
        let mut engine = self.clone();
        engine.policies = PolicySet::sharing(rules, built_in.exemptions.clone())
            .with_exceptions(edition.exceptions.clone())
            .with_controllers(built_in.controllers.clone())
            .into();
        engine.disabled = built_in.disabled.clone().into();
        engine.disabled.share(&edition.disabled);
        engine.discovery.extend(edition.resources.iter().cloned());
        engine
    }

    /// For the policies that an API server stores and enforces by itself.
    pub fn api_server_library(&self) -> Library {
        Library::new(self.built_in.api_servers.iter().map(|each| each.loader.clone()).collect())
    }

    /// Whether a rule is one of [`BuiltIn::api_server_rules`].
    pub fn is_always_run(&self, rule: &Rule) -> bool {
        self.built_in.api_server_rules.iter().any(|known| known.name == rule.name)
    }

    /// Who runs the documents of a kind, if they are test suites.
    pub fn suites_for(&self, gvk: &Gvk) -> Option<&dyn Suites> {
        let mut all = self.built_in.formats.iter().filter_map(|format| format.suites.as_deref());
        all.find(|suites| suites.is_suite(gvk))
    }

    pub fn format_of(&self, gvk: &Gvk) -> Option<&Format> {
        self.built_in.formats.iter().find(|format| format.loader.owns(gvk))
    }

    /// Whether the objects of a kind that a cluster stores are policies for us to enforce.
    pub fn is_read_from_cluster(&self, gvk: &Gvk) -> bool {
        self.format_of(gvk).is_some_and(|format| format.is_read_from_cluster)
    }

    /// The name under which the API lists a policy object, and as what.
    pub fn role_of(&self, object: &PolicyObject) -> Option<(&'static str, Role)> {
        let format = self.format_of(&object.gvk)?;
        Some((format.sources.first().map_or("", |source| source.name), (format.role)(object)))
    }

    /// The languages of a Policy come first.
    pub fn sources(&self) -> Vec<Source> {
        let mut all = Vec::<Source>::new();
        for source in self.built_in.formats.iter().flat_map(|format| &format.sources) {
            if all.iter().all(|known| known.name != source.name) {
                all.push(*source);
            }
        }
        all.sort_by_key(|source| (!source.writable).then_some(source.name));
        all
    }
}
