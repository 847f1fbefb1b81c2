//! The rules in force, and what they need from the world.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use portcullis_schema::{GroupKind, Gvk, Resource};
use portcullis_value::Budget;

use crate::confinement::is_cleanup;
use crate::exemptions::is_never_sent;
use crate::index::Index;
use crate::{
    Controller, Derivation, Exception, Exemptions, Mismatch, Origin, PreferredVersions, Purpose,
    Reach, Request, Rule, Stage, Subject, Target,
};

/// An immutable set of rules, indexed by kind.
#[derive(Default)]
pub struct PolicySet {
    rules: Vec<Rule>,
    index: Index,
    exemptions: Exemptions,
    exceptions: Vec<Exception>,
    /// For each rule, the positions of the exceptions that name it.
    waivers: Vec<Vec<usize>>,
    controllers: Vec<Arc<dyn Controller>>,
    preferred_versions: Option<Arc<PreferredVersions>>,
}

/// A rule, with the exceptions that name it.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'s> {
    pub(crate) rule: &'s Rule,
    /// Whether the request is known to pass the tests of its match that need no facts.
    pub(crate) is_matched: bool,
    waivers: &'s [usize],
    exceptions: &'s [Exception],
}

impl<'s> Candidate<'s> {
    pub(crate) fn exceptions(self) -> impl Iterator<Item = &'s Exception> {
        self.waivers.iter().map(|position| &self.exceptions[*position])
    }
}

impl PolicySet {
    /// Rules run in the order given, but those of teams last: they must not use up the time of a rule
    /// that fails open.
    pub fn new(mut rules: Vec<Rule>, exemptions: Exemptions) -> Self {
        rules.sort_by_key(|rule| rule.scope.confinement().is_some());
        let waivers = vec![Vec::new(); rules.len()];
        let preferred_versions =
            rules.iter().find_map(|rule| Some(rule.one_version.as_ref()?.preferred.clone()));
        Self {
            index: Index::new(&rules),
            rules,
            exemptions,
            waivers,
            preferred_versions,
            ..Self::default()
        }
    }

    /// The same rules, with exceptions from them.
    pub fn with_exceptions(self, exceptions: Vec<Exception>) -> Self {
        let naming = |rule| (0..exceptions.len()).filter(|i| exceptions[*i].waives(rule)).collect();
        Self { waivers: self.rules.iter().map(naming).collect(), exceptions, ..self }
    }

    /// The same rules, with the controllers that finish their work.
    pub fn with_controllers(self, controllers: Vec<Arc<dyn Controller>>) -> Self {
        Self { controllers, ..self }
    }

    /// Some of the rules, under the same exceptions and exemptions.
    pub fn only(&self, keeps: impl Fn(&Rule) -> bool) -> Self {
        self.with_rules(self.rules().iter().filter(|rule| keeps(rule)).cloned().collect())
    }

    /// Other rules, under the same exceptions and exemptions.
    pub fn with_rules(&self, rules: Vec<Rule>) -> Self {
        Self::new(rules, self.exemptions().clone()).with_exceptions(self.exceptions().to_vec())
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
        let Some(resource) = resource else { return self.index.judges_in(namespace) };
        let found = self.index.find_in(namespace, &resource.gvk.kind, &resource.plural);
        let mut rules = found.into_iter().map(|position| &self.rules[position]);
        rules.any(|rule| rule.judges_for_user() && rule.scope.includes(resource))
    }

    /// Whether a guard may list the objects of a kind, to judge their copies.
    pub fn lists_for_copies(&self, resource: &Resource) -> bool {
        let derives = |rule: &Rule, derived| rule.logic.derivation() == Some(derived);
        !(resource.gvk.group.is_empty() && resource.gvk.kind == "Secret")
            && self.rules.iter().any(|rule| derives(rule, Derivation::CopiesOfOthers))
            && self.rules_for(resource).any(|rule| derives(rule, Derivation::Copies))
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Every exception, expired or not.
    pub fn exceptions(&self) -> &[Exception] {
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
        self.rules.iter().map(|rule| &rule.logic.workloads).find(|known| !known.means_none())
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
        self.candidates_for(resource).map(|candidate| candidate.rule)
    }

    /// The kinds whose stored objects a verdict on an object of this resource can depend on.
    pub fn kinds_read_for(&self, resource: &Resource) -> Vec<Resource> {
        let mut candidates = Vec::from_iter(self.candidates_for(resource));
        let derives_other_kinds = |candidate: &Candidate<'_>| {
            candidate.rule.logic.derivation().is_some_and(|derived| derived != Derivation::Copies)
        };
        if candidates.iter().any(derives_other_kinds) {
            let all = (0..self.rules.len()).map(|position| self.candidate(position));
            candidates.extend(all.filter(|candidate| candidate.rule.origin == Origin::User));
        }
        each_once(candidates.into_iter().flat_map(|candidate| {
            reads(candidate.rule, candidate.exceptions()).chain(candidate.rule.reads_live())
        }))
    }

    /// The watched kinds that a rule, or an exception from it, depends on.
    pub fn kinds_read_by(&self, rule: &Rule) -> Vec<Resource> {
        each_once(reads(rule, self.exceptions.iter().filter(|exception| exception.waives(rule))))
    }

    /// Whether a built-in guard applies to objects of a kind.
    pub fn guards(&self, gvk: &Gvk) -> bool {
        let is_kind = |known: &Resource| known.gvk.is_same_kind(gvk);
        let found = self.index.find_in("", &gvk.kind, &gvk.kind);
        found.into_iter().map(|i| &self.rules[i]).any(|rule| {
            rule.origin == Origin::Guard
                && rule.logic.derivation() != Some(Derivation::Copies)
                && rule.scope.resources().any(is_kind)
        })
    }

    /// The rules that may apply to a request: all that do, and those of which only running them can tell.
    pub fn matching<'s>(&'s self, request: &Request<'_>) -> impl Iterator<Item = &'s Rule> {
        let found = self.positions_for(request).into_iter().map(|i| self.candidate(i));
        self.screen(found, *request).map(|candidate| candidate.rule)
    }

    /// The same in one stage.
    pub fn matching_in<'s>(
        &'s self,
        stage: Stage,
        request: &Request<'_>,
    ) -> impl Iterator<Item = &'s Rule> {
        self.screen(self.candidates(stage, request), *request).map(|candidate| candidate.rule)
    }

    /// Drops the rules that plainly do not apply. All share one small budget, so this is quick for any
    /// request. Those that it does not reach are matched when they run, each under its own.
    pub(crate) fn screen<'s>(
        &'s self,
        candidates: impl Iterator<Item = Candidate<'s>>,
        request: Request<'_>,
    ) -> impl Iterator<Item = Candidate<'s>> {
        let budget = Budget::for_trial(0, None);
        candidates.filter_map(move |candidate| {
            let excluded = candidate.rule.scope.excludes(&request, &budget);
            let is_matched = excluded.is_ok();
            let may_apply = excluded.ok().flatten().is_none()
                && self.spares(candidate.rule, &request).is_none();
            may_apply.then_some(Candidate { is_matched, ..candidate })
        })
    }

    /// The rules whose keys objects of a kind hold.
    pub fn keyed_rules<'s>(&'s self, kind: &GroupKind) -> impl Iterator<Item = &'s Rule> {
        let is_kind = |keyed: &Resource| keyed.gvk.is(kind);
        let found = self.index.find_in("", &kind.kind, &kind.kind);
        let rules = found.into_iter().map(|i| &self.rules[i]);
        rules.filter(move |rule| rule.keyed_resource().is_some_and(is_kind))
    }

    /// The kinds whose objects hold keys, each once.
    pub fn keyed_kinds(&self) -> Vec<Resource> {
        each_once(self.rules.iter().filter_map(Rule::keyed_resource).cloned())
    }

    /// The kinds whose stored objects some rule or exception depends on, each once.
    pub fn kinds_read(&self) -> Vec<Resource> {
        each_once(self.kinds_cached().into_iter().chain(self.kinds_read_live()))
    }

    /// The kinds that rules look at if they are at hand, for one resource or for any.
    pub fn kinds_read_if_cached(&self, resource: Option<&Resource>) -> Vec<Resource> {
        let rules = match resource {
            Some(resource) => Vec::from_iter(self.rules_for(resource)),
            None => Vec::from_iter(&self.rules),
        };
        each_once(rules.into_iter().flat_map(|rule| rule.logic.needs.reads_if_cached.clone()))
    }

    /// The kinds that are read without a watch.
    pub fn kinds_read_live(&self) -> Vec<Resource> {
        each_once(self.rules.iter().flat_map(Rule::reads_live))
    }

    /// The kinds that rules and exceptions need a watch for.
    pub fn kinds_cached(&self) -> Vec<Resource> {
        let filtered =
            self.exceptions.iter().flat_map(|exception| exception.scope.needs.reads.clone());
        let read = self.rules.iter().flat_map(Rule::reads).chain(filtered);
        each_once(self.keyed_kinds().into_iter().chain(read))
    }

    /// The kinds that are watched for a rule or a controller, each once.
    pub fn kinds_watched(&self) -> Vec<Resource> {
        let controlled = self.controllers.iter().flat_map(|controller| controller.reads());
        each_once(
            self.kinds_cached()
                .into_iter()
                .chain(self.kinds_read_if_cached(None))
                .chain(controlled),
        )
    }

    /// The kinds that rules create, each once.
    pub fn kinds_created(&self) -> Vec<Resource> {
        each_once(self.rules.iter().flat_map(|rule| rule.logic.needs.creates.clone()))
    }

    /// Whether some rule or exception asks what a user may do.
    pub fn reads_access(&self) -> bool {
        self.rules.iter().any(Rule::reads_access)
            || self.exceptions.iter().any(|exception| exception.scope.needs.access)
    }

    /// The first reason, among those that need no facts, why a rule does not apply to a request.
    pub(crate) fn excludes(&self, rule: &Rule, request: &Request<'_>) -> Option<Mismatch> {
        let budget = Budget::for_input(request.size, None);
        rule.scope.excludes(request, &budget).ok().flatten().or_else(|| self.spares(rule, request))
    }

    fn spares(&self, rule: &Rule, request: &Request<'_>) -> Option<Mismatch> {
        match rule.origin {
            Origin::ApiServer => None,
            _ if rule.is_called_elsewhere(request) => {
                Some(Mismatch::Other("it sees this request in another version"))
            }
            _ if request.purpose == Purpose::Admission
                && is_never_sent(request.group, request.kind) =>
            {
                Some(Mismatch::Other("the API server calls no webhook for this kind"))
            }
            _ if rule.scope.reach == Reach::NotExempt
                && self.exemptions.has_namespace_of(request) =>
            {
                Some(Mismatch::Exempt)
            }
            Origin::User | Origin::Guard => self.shields(rule, request),
        }
    }

    /// Why a request that a rule matches is kept from it all the same, to keep the cluster working.
    pub(crate) fn shields(&self, rule: &Rule, request: &Request<'_>) -> Option<Mismatch> {
        let reason = "a wildcard leaves out leases, events, nodes and reviews; name the kind";
        let follows_users = rule.logic.derivation() == Some(Derivation::Copies);
        match if follows_users { Origin::User } else { rule.origin } {
            Origin::User if self.exemptions.protect(request) => Some(Mismatch::Protected),
            Origin::User if rule.scope.confinement().is_some() && is_cleanup(request) => {
                Some(Mismatch::Other("a team's rule does not hold up Kubernetes' own deletions"))
            }
            Origin::Guard
                if matches!(rule.scope.reach, Reach::Labelled(_))
                    && self.exemptions.protect(request) =>
            {
                Some(Mismatch::Protected)
            }
            Origin::User if !rule.logic.is_exact() && rule.scope.spares(request) => {
                Some(Mismatch::Other(reason))
            }
            Origin::User | Origin::Guard | Origin::ApiServer => None,
        }
    }

    pub(crate) fn candidate(&self, position: usize) -> Candidate<'_> {
        let (rule, waivers) = (&self.rules[position], &self.waivers[position]);
        Candidate { rule, is_matched: false, waivers, exceptions: &self.exceptions }
    }

    /// The stage's rules for the request's kind. They are yet to be matched.
    pub(crate) fn candidates<'s>(
        &'s self,
        stage: Stage,
        request: &Request<'_>,
    ) -> impl Iterator<Item = Candidate<'s>> {
        let found = self.positions_for(request).into_iter().map(|i| self.candidate(i));
        found.filter(move |candidate| candidate.rule.runs_in(stage))
    }

    pub(crate) fn positions_for(&self, request: &Request<'_>) -> Vec<usize> {
        self.index.with_copying(self.index.for_request(request), |position| {
            let rule = &self.rules[position];
            let is_for_kind = |target: &Target| target.mismatch(request) != Some(Mismatch::Kind);
            rule.judges_for_user() && rule.scope.targets.iter().any(is_for_kind)
        })
    }

    fn candidates_for<'s>(&'s self, resource: &Resource) -> impl Iterator<Item = Candidate<'s>> {
        let found = self.index.find(&resource.gvk.kind, &resource.plural);
        let judges =
            |i: usize| self.rules[i].judges_for_user() && self.rules[i].scope.includes(resource);
        let found = self.index.with_copying(found, judges).into_iter();
        found.map(|i| self.candidate(i)).filter(|found| found.rule.scope.includes(resource))
    }
}

fn reads<'e>(
    rule: &Rule,
    exceptions: impl Iterator<Item = &'e Exception>,
) -> impl Iterator<Item = Resource> {
    rule.reads()
        .into_iter()
        .chain(exceptions.flat_map(|exception| exception.scope.needs.reads.clone()))
}

fn each_once(resources: impl Iterator<Item = Resource>) -> Vec<Resource> {
    let mut seen = HashSet::new();
    resources.filter(|resource| seen.insert(resource.gvk.group_kind())).collect()
}
