//! Finds the rules that can apply to a request, at a cost that does not grow with the others.

use std::collections::HashMap;

use crate::{Derivation, Request, Rule, Subject};

/// Positions in a list of rules.
#[derive(Default)]
pub(crate) struct Index {
    everywhere: Part,
    /// The rules that are confined to a namespace.
    by_namespace: HashMap<String, Part>,
    /// Those whose wildcard stands for the kinds that users' rules judge.
    copying: Vec<usize>,
}

#[derive(Default)]
struct Part {
    by_kind: HashMap<String, Vec<usize>>,
    by_plural: HashMap<String, Vec<usize>>,
    /// Those with a wildcard.
    others: Vec<usize>,
    /// Whether a user's rule among them judges.
    judges: bool,
}

impl Part {
    fn find(&self, kind: &str, plural: &str, found: &mut Vec<usize>) {
        found.extend(&self.others);
        found.extend(self.by_kind.get(kind).into_iter().flatten());
        match plural {
            "" => found.extend(self.by_plural.values().flatten()),
            _ => found.extend(self.by_plural.get(plural).into_iter().flatten()),
        }
    }
}

impl Index {
    pub(crate) fn new(rules: &[Rule]) -> Self {
        let mut index = Self::default();
        for (position, rule) in rules.iter().enumerate() {
            let part = match rule.scope.confinement() {
                Some(namespace) => index.by_namespace.entry(namespace.into()).or_default(),
                None => &mut index.everywhere,
            };
            part.judges |= rule.judges_for_user();
            let add = |list: &mut Vec<usize>| {
                if list.last() != Some(&position) {
                    list.push(position);
                }
            };
            for target in &rule.scope.targets {
                match &target.subject {
                    Subject::Known(resource) => {
                        add(part.by_kind.entry(resource.gvk.kind.clone()).or_default());
                        if target.subresource.as_deref() != Some("") {
                            add(part.by_plural.entry(resource.plural.clone()).or_default());
                        }
                    }
                    Subject::Kind { kind: Some(kind), .. } => {
                        add(part.by_kind.entry(kind.clone()).or_default());
                    }
                    Subject::Resource { plural: Some(plural), .. } => {
                        add(part.by_plural.entry(plural.clone()).or_default());
                    }
                    _ if rule.logic.derivation() == Some(Derivation::Copies) => {
                        add(&mut index.copying);
                    }
                    Subject::Kind { .. } | Subject::Resource { .. } => add(&mut part.others),
                }
            }
        }
        index
    }

    pub(crate) fn for_request(&self, request: &Request<'_>) -> Vec<usize> {
        let namespace = if request.is_namespaced() { request.namespace } else { "" };
        self.find_in(namespace, request.kind, request.resource)
    }

    /// In order, each once. An empty plural may be any.
    pub(crate) fn find(&self, kind: &str, plural: &str) -> Vec<usize> {
        self.search(self.by_namespace.values(), kind, plural)
    }

    /// The same without those that are confined to other namespaces.
    pub(crate) fn find_in(&self, namespace: &str, kind: &str, plural: &str) -> Vec<usize> {
        self.search(self.by_namespace.get(namespace).into_iter(), kind, plural)
    }

    /// Whether any user's rule can judge something in a namespace.
    pub(crate) fn judges_in(&self, namespace: &str) -> bool {
        self.everywhere.judges || self.by_namespace.get(namespace).is_some_and(|part| part.judges)
    }

    /// Adds the rules that copy an object, if one of those `found` `judges` its kind.
    pub(crate) fn with_copying(
        &self,
        mut found: Vec<usize>,
        judges: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        if !self.copying.is_empty() && found.iter().copied().any(judges) {
            found.extend(&self.copying);
            found.sort_unstable();
            found.dedup();
        }
        found
    }

    fn search<'i>(
        &'i self,
        confined: impl Iterator<Item = &'i Part>,
        kind: &str,
        plural: &str,
    ) -> Vec<usize> {
        let mut found = Vec::new();
        confined.chain([&self.everywhere]).for_each(|part| part.find(kind, plural, &mut found));
        found.sort_unstable();
        found.dedup();
        found
    }
}
