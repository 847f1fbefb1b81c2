//! Finds the rules that can apply to a request, at a cost that does not grow with the others.

use std::collections::HashMap;

use crate::{Derivation, Request, Rule, Subject};

/// Positions in a list of rules.
#[derive(Default)]
pub(crate) struct Index {
    by_kind: HashMap<String, Vec<usize>>,
    by_plural: HashMap<String, Vec<usize>>,
    /// Those with a wildcard.
    others: Vec<usize>,
    /// Those whose wildcard stands for the kinds that users' rules judge.
    copying: Vec<usize>,
    /// For each rule, whether it is one of the latter.
    judges: Vec<bool>,
}

impl Index {
    pub(crate) fn new(rules: &[Rule]) -> Self {
        let mut index = Self::default();
        for (position, rule) in rules.iter().enumerate() {
            index.judges.push(rule.judges_for_user());
            let add = |list: &mut Vec<usize>| {
                if list.last() != Some(&position) {
                    list.push(position);
                }
            };
            for target in &rule.scope.targets {
                match &target.subject {
                    Subject::Known(resource) => {
                        add(index.by_kind.entry(resource.gvk.kind.clone()).or_default());
                        if target.subresource.as_deref() != Some("") {
                            add(index.by_plural.entry(resource.plural.clone()).or_default());
                        }
                    }
                    Subject::Kind { kind: Some(kind), .. } => {
                        add(index.by_kind.entry(kind.clone()).or_default());
                    }
                    Subject::Resource { plural: Some(plural), .. } => {
                        add(index.by_plural.entry(plural.clone()).or_default());
                    }
                    _ if rule.logic.derivation() == Some(Derivation::Copies) => {
                        add(&mut index.copying);
                    }
                    Subject::Kind { .. } | Subject::Resource { .. } => add(&mut index.others),
                }
            }
        }
        index
    }

    pub(crate) fn for_request(&self, request: &Request<'_>) -> Vec<usize> {
        self.find(request.kind, request.resource)
    }

    /// In order, each once. An empty plural may be any.
    pub(crate) fn find(&self, kind: &str, plural: &str) -> Vec<usize> {
        let mut found = self.others.clone();
        found.extend(self.by_kind.get(kind).into_iter().flatten());
        match plural {
            "" => found.extend(self.by_plural.values().flatten()),
            _ => found.extend(self.by_plural.get(plural).into_iter().flatten()),
        }
        if !self.copying.is_empty() && found.iter().any(|position| self.judges[*position]) {
            found.extend(&self.copying);
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
