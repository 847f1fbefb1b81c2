//! The rules in force.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use portcullis_schema::{GroupKind, Gvk, Resource};

use crate::index::Index;
use crate::waivers::Waivers;
use crate::{
    ArcVec, Controller, Derivation, Exception, Exemptions, Origin, PreferredVersions, Rule, Subject,
};

/// An immutable set of rules, indexed by kind and namespace.
#[derive(Default)]
pub struct PolicySet {
    rules: ArcVec<Rule>,
    exemptions: Exemptions,
    exceptions: ArcVec<Exception>,
    controllers: Vec<Arc<dyn Controller>>,
    preferred_versions: Option<Arc<PreferredVersions>>,
    /// These two are made when they are first needed, since the next set may come before any request.
    index: OnceLock<Index>,
    waivers: OnceLock<Vec<Vec<Arc<Waivers>>>>,
}

impl PolicySet {
    /// Rules run in the order given, but those of teams last: they must not use up the time of a rule
    /// that fails open.
    pub fn new(rules: Vec<Rule>, exemptions: Exemptions) -> Self {
        Self::sharing(rules.into(), exemptions)
    }

    /// The same for rules that other sets have too.
    pub fn sharing(mut rules: ArcVec<Rule>, exemptions: Exemptions) -> Self {
        let is_confined = |rule: &mut Arc<Rule>| rule.scope.confinement().is_some();
        let confined = Vec::from_iter(rules.0.extract_if(.., is_confined));
        rules.0.extend(confined);
        let preferred_versions =
            rules.iter().find_map(|rule| Some(rule.one_version.as_ref()?.preferred.clone()));
        Self { rules, exemptions, preferred_versions, ..Self::default() }
    }

    /// The same rules, with exceptions from them.
    pub fn with_exceptions(self, exceptions: impl Into<ArcVec<Exception>>) -> Self {
        Self { exceptions: exceptions.into(), waivers: OnceLock::new(), ..self }
    }

    /// Makes the indexes now, so that no request has to.
    pub fn prepare(&self) {
        let _ = (self.index(), self.waivers());
    }

    pub(crate) fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.rules))
    }

    /// For each rule.
    pub(crate) fn waivers(&self) -> &[Vec<Arc<Waivers>>] {
        self.waivers.get_or_init(|| Waivers::of(&self.rules, &self.exceptions))
    }

    /// The same rules, with the controllers that finish their work.
    pub fn with_controllers(self, controllers: Vec<Arc<dyn Controller>>) -> Self {
        Self { controllers, ..self }
    }

    /// Some of the rules, under the same exceptions and exemptions.
    pub fn only(&self, keeps: impl Fn(&Rule) -> bool) -> Self {
        let mut rules = self.rules.clone();
        rules.retain(keeps);
        Self::sharing(rules, self.exemptions.clone()).with_exceptions(self.exceptions.clone())
    }

    /// Other rules, under the same exceptions and exemptions.
    pub fn with_rules(&self, rules: Vec<Rule>) -> Self {
        Self::new(rules, self.exemptions.clone()).with_exceptions(self.exceptions.clone())
    }

    /// The same rules, and the guards among `all` that derive objects for them to judge.
    pub fn with_deriving_guards(&self, all: &Self) -> Self {
        let is_missing = |guard: &&Rule| {
            guard.logic.derivation().is_some()
                && !self.rules.iter().any(|rule| Arc::ptr_eq(&rule.logic, &guard.logic))
        };
        let guards = all.rules.iter().filter(is_missing).filter(|_| self.judges(None));
        let guards = guards.cloned().map(|mut guard| {
            // It is not here for the kinds that it looks at by itself.
            if guard.logic.derivation() == Some(Derivation::Copies) {
                guard.scope.targets.retain(|target| !matches!(target.subject, Subject::Known(_)));
            }
            guard
        });
        self.with_rules(guards.chain(self.rules.iter().cloned()).collect())
    }

    /// Whether any user's rule can judge objects of this resource, or of any.
    pub fn judges(&self, resource: Option<&Resource>) -> bool {
        match resource {
            Some(resource) => self.rules_for(resource).any(Rule::judges_for_user),
            None => self.rules.iter().any(Rule::judges_for_user),
        }
    }

    /// The same for a request in a namespace, or in none.
    pub(crate) fn judges_in(&self, namespace: &str, resource: Option<&Resource>) -> bool {
        let Some(resource) = resource else { return self.index().judges_in(namespace) };
        let found = self.index().open_to(namespace, (&resource.gvk.kind, &resource.plural));
        let mut rules = found.map(|position| &self.rules[position]);
        rules.any(|rule| rule.judges_for_user() && rule.scope.includes(resource))
    }

    /// Whether a guard may list the objects of a kind, to judge their copies.
    pub fn lists_for_copies(&self, resource: &Resource) -> bool {
        let derives = |rule: &Rule, derived| rule.logic.derivation() == Some(derived);
        !(resource.gvk.group.is_empty() && resource.gvk.kind == "Secret")
            && self.rules.iter().any(|rule| derives(rule, Derivation::CopiesOfOthers))
            && self.rules_for(resource).any(|rule| derives(rule, Derivation::Copies))
    }

    pub fn rules(&self) -> &ArcVec<Rule> {
        &self.rules
    }

    /// Every exception, expired or not.
    pub fn exceptions(&self) -> &ArcVec<Exception> {
        &self.exceptions
    }

    pub fn controllers(&self) -> &[Arc<dyn Controller>] {
        &self.controllers
    }

    /// The versions that the rules with one version see, if there are such rules.
    pub fn preferred_versions(&self) -> Option<&PreferredVersions> {
        self.preferred_versions.as_deref()
    }

    /// The workloads that the rules know, if any rule judges their templates.
    pub fn workloads(&self) -> Option<&crate::Workloads> {
        self.index().with_workloads.map(|position| &self.rules[position].logic.workloads)
    }

    /// The namespaces in which no rule applies.
    pub fn exempt_namespaces(&self) -> &BTreeSet<String> {
        &self.exemptions.namespaces
    }

    /// The requests that rules leave alone.
    pub fn exemptions(&self) -> &Exemptions {
        &self.exemptions
    }

    /// The rules that can apply to whole objects of a resource.
    pub fn rules_for<'s>(&'s self, resource: &Resource) -> impl Iterator<Item = &'s Rule> {
        let judges =
            |i: usize| self.rules[i].judges_for_user() && self.rules[i].scope.includes(resource);
        let found = self.index().for_kind((&resource.gvk.kind, &resource.plural), judges);
        found.into_iter().map(|i| &self.rules[i]).filter(|rule| rule.scope.includes(resource))
    }

    /// Whether a built-in guard applies to objects of a kind.
    pub fn guards(&self, gvk: &Gvk) -> bool {
        let is_kind = |known: &Resource| known.gvk.is_same_kind(gvk);
        let found = self.index().open_to("", (&gvk.kind, &gvk.kind));
        found.map(|i| &self.rules[i]).any(|rule| {
            rule.origin == Origin::Guard
                && rule.logic.derivation() != Some(Derivation::Copies)
                && rule.scope.resources().any(is_kind)
        })
    }

    /// The rules whose keys objects of a kind hold.
    pub fn keyed_rules<'s>(&'s self, kind: &GroupKind) -> impl Iterator<Item = &'s Rule> {
        let is_kind = |keyed: &Resource| keyed.gvk.is(kind);
        let found = self.index().find_in("", (&kind.kind, &kind.kind));
        let rules = found.into_iter().map(|i| &self.rules[i]);
        rules.filter(move |rule| rule.keyed_resource().is_some_and(is_kind))
    }
}
