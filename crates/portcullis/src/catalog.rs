//! The rules in force, and what the providers know besides.

use std::sync::Arc;

use portcullis_admission::{
    Controller, Edition, Exemptions, Library, Origin, PolicySet, ProjectPath, Rule,
};
use portcullis_schema::{Discovery, Resource};
use portcullis_value::FieldPath;

#[derive(Clone)]
pub(crate) struct Catalog {
    pub(crate) policies: Arc<PolicySet>,
    /// The rules that are switched off, or that no flag has switched on.
    pub(crate) disabled: Vec<Rule>,
    pub(crate) karmada: portcullis_karmada::Settings,
    /// Kubernetes' kinds and the providers'.
    pub(crate) discovery: Discovery,
    pub(crate) project_paths: Vec<ProjectPath>,
    pub(crate) generated_fields: Vec<FieldPath>,
    /// What turns policy resources into an edition.
    pub(crate) library: Arc<Library>,
    pub(crate) base: Base,
}

/// What the flags chose, to which every edition is added.
#[derive(Clone, Default)]
pub(crate) struct Base {
    pub(crate) rules: Vec<Rule>,
    pub(crate) disabled: Vec<Rule>,
    pub(crate) controllers: Vec<Arc<dyn Controller>>,
    pub(crate) exemptions: Exemptions,
    pub(crate) new_violations_only: bool,
    /// Offline, the policy kinds whose manifests are checked as the webhook would on submission.
    pub(crate) submitted_kinds: Vec<Resource>,
}

impl Catalog {
    /// The rules of [`base`](Self::base) and those of `edition`, in place of any earlier edition's.
    pub(crate) fn with_edition(
        &self,
        edition: &Edition,
        controllers: Vec<Arc<dyn Controller>>,
    ) -> Self {
        let base = &self.base;
        let mut rules = [&base.rules[..], &edition.rules].concat();
        for rule in rules.iter_mut().filter(|rule| rule.origin != Origin::ApiServer) {
            rule.new_violations_only |= base.new_violations_only;
        }
        let mut catalog = self.clone();
        catalog.policies = PolicySet::new(rules, base.exemptions.clone())
            .with_exceptions(edition.exceptions.clone())
            .with_controllers([base.controllers.clone(), controllers].concat())
            .into();
        catalog.disabled = [&base.disabled[..], &edition.disabled].concat();
        catalog.discovery.extend(edition.resources.iter().cloned());
        catalog
    }
}
