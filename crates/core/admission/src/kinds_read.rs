//! What a set of rules needs from the world.

use std::collections::HashSet;

use portcullis_schema::Resource;

use crate::{Derivation, Origin, PolicySet, Rule};

impl PolicySet {
    /// The kinds whose stored objects a verdict on an object of this resource can depend on.
    pub fn kinds_read_for(&self, resource: &Resource) -> Vec<Resource> {
        let mut rules = Vec::from_iter(self.rules_for(resource));
        let derives_other_kinds =
            |rule: &&Rule| rule.logic.derivation().is_some_and(|it| it != Derivation::Copies);
        if rules.iter().any(derives_other_kinds) {
            rules.extend(self.rules().iter().filter(|rule| rule.origin == Origin::User));
        }
        let read = rules.iter().flat_map(|rule| rule.reads().into_iter().chain(rule.reads_live()));
        self.with_those_of_exceptions(each_once(read), &rules)
    }

    /// The watched kinds that a rule, or an exception from it, depends on.
    pub fn kinds_read_by(&self, rule: &Rule) -> Vec<Resource> {
        self.with_those_of_exceptions(each_once(rule.reads().into_iter()), &[rule])
    }

    fn with_those_of_exceptions(&self, mut kinds: Vec<Resource>, rules: &[&Rule]) -> Vec<Resource> {
        for exception in self.exceptions() {
            for kind in &exception.scope.needs.reads {
                if !kinds.iter().any(|known| known.gvk.is_same_kind(&kind.gvk))
                    && rules.iter().any(|rule| exception.waives(rule))
                {
                    kinds.push(kind.clone());
                }
            }
        }
        kinds
    }

    /// The kinds whose objects hold keys, each once.
    pub fn keyed_kinds(&self) -> Vec<Resource> {
        each_once(self.rules().iter().filter_map(Rule::keyed_resource).cloned())
    }

    /// The kinds whose stored objects some rule or exception depends on, each once.
    pub fn kinds_read(&self) -> Vec<Resource> {
        each_once(self.kinds_cached().into_iter().chain(self.kinds_read_live()))
    }

    /// The kinds that rules look at if they are at hand, for one resource or for any.
    pub fn kinds_read_if_cached(&self, resource: Option<&Resource>) -> Vec<Resource> {
        let rules = match resource {
            Some(resource) => Vec::from_iter(self.rules_for(resource)),
            None => Vec::from_iter(self.rules()),
        };
        each_once(rules.into_iter().flat_map(|rule| rule.logic.needs.reads_if_cached.clone()))
    }

    /// The kinds that are read without a watch.
    pub fn kinds_read_live(&self) -> Vec<Resource> {
        each_once(self.rules().iter().flat_map(Rule::reads_live))
    }

    /// The kinds that rules and exceptions need a watch for.
    pub fn kinds_cached(&self) -> Vec<Resource> {
        let filtered =
            self.exceptions().iter().flat_map(|exception| exception.scope.needs.reads.clone());
        let read = self.rules().iter().flat_map(Rule::reads).chain(filtered);
        each_once(self.keyed_kinds().into_iter().chain(read))
    }

    /// The kinds that are watched for a rule or a controller, each once.
    pub fn kinds_watched(&self) -> Vec<Resource> {
        let controlled = self.controllers().iter().flat_map(|controller| controller.reads());
        each_once(
            self.kinds_cached()
                .into_iter()
                .chain(self.kinds_read_if_cached(None))
                .chain(controlled),
        )
    }

    /// The kinds that rules create, each once.
    pub fn kinds_created(&self) -> Vec<Resource> {
        each_once(self.rules().iter().flat_map(|rule| rule.logic.needs.creates.clone()))
    }

    /// Whether some rule or exception asks what a user may do.
    pub fn reads_access(&self) -> bool {
        self.rules().iter().any(Rule::reads_access)
            || self.exceptions().iter().any(|exception| exception.scope.needs.access)
    }
}

fn each_once(resources: impl Iterator<Item = Resource>) -> Vec<Resource> {
    let mut seen = HashSet::new();
    resources.filter(|resource| seen.insert(resource.gvk.group_kind())).collect()
}
