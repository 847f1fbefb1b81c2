//! Finds the rules that can apply to a request, at a cost that does not grow with the others.

use std::collections::{HashMap, HashSet};

use crate::{ArcVec, Derivation, Request, Rule, Subject};

/// Positions in a list of rules.
#[derive(Default)]
pub(crate) struct Index {
    everywhere: ByKind,
    /// The rules that [list their namespaces](crate::Filter::only_in).
    listing: ByNamespace,
    /// Those that are confined to one.
    confined: ByNamespace,
    /// Those whose wildcard stands for the kinds that users' rules judge.
    copying: Vec<usize>,
    /// The confinements of the users' rules that judge.
    judged: HashSet<Option<String>>,
    /// The first rule that judges pod templates.
    pub(crate) with_workloads: Option<usize>,
}

#[derive(Default)]
struct ByKind {
    kinds: HashMap<String, Vec<usize>>,
    plurals: HashMap<String, Vec<usize>>,
    /// Those with a wildcard.
    others: Vec<usize>,
}

#[derive(Default)]
struct ByNamespace {
    all: ByKind,
    namespaces: HashMap<String, Vec<usize>>,
}

fn add(list: &mut Vec<usize>, position: usize) {
    if list.last() != Some(&position) {
        list.push(position);
    }
}

/// Positions have to come in order.
pub(crate) fn add_under(lists: &mut HashMap<String, Vec<usize>>, key: &str, position: usize) {
    match lists.get_mut(key) {
        Some(list) => add(list, position),
        None => drop(lists.insert(key.into(), vec![position])),
    }
}

fn in_order(found: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut found = Vec::from_iter(found);
    found.sort_unstable();
    found.dedup();
    found
}

/// A kind and its plural. An empty plural may be any.
type Names<'a> = (&'a str, &'a str);

impl ByKind {
    fn lists(&self, (kind, plural): Names<'_>) -> impl Iterator<Item = &Vec<usize>> + use<'_> {
        let any = plural.is_empty().then(|| self.plurals.values());
        let named = [Some(&self.others), self.kinds.get(kind), self.plurals.get(plural)];
        named.into_iter().flatten().chain(any.into_iter().flatten())
    }

    fn find(&self, names: Names<'_>) -> impl Iterator<Item = usize> + use<'_> {
        self.lists(names).flatten().copied()
    }
}

impl ByNamespace {
    fn find(&self, namespace: &str, names: Names<'_>) -> Vec<usize> {
        let Some(here) = self.namespaces.get(namespace) else { return Vec::new() };
        let in_both = self.all.lists(names).flat_map(|list| {
            let (short, long) = if list.len() < here.len() { (list, here) } else { (here, list) };
            short.iter().filter(move |position| long.binary_search(position).is_ok())
        });
        in_both.copied().collect()
    }
}

impl Index {
    pub(crate) fn new(rules: &ArcVec<Rule>) -> Self {
        let with_workloads = rules.iter().position(|rule| !rule.logic.workloads.means_none());
        let mut index = Self { with_workloads, ..Self::default() };
        for (position, rule) in rules.iter().enumerate() {
            let confinement = rule.scope.confinement();
            let part = match (confinement, rule.scope.only_in()) {
                (Some(namespace), _) => {
                    add_under(&mut index.confined.namespaces, namespace, position);
                    &mut index.confined.all
                }
                (None, Some(namespaces)) => {
                    for namespace in namespaces {
                        add_under(&mut index.listing.namespaces, namespace, position);
                    }
                    &mut index.listing.all
                }
                (None, None) => &mut index.everywhere,
            };
            index.judged.extend(rule.judges_for_user().then(|| confinement.map(Into::into)));
            for target in &rule.scope.targets {
                match &target.subject {
                    Subject::Known(resource) => {
                        add_under(&mut part.kinds, &resource.gvk.kind, position);
                        if target.subresource.as_deref() != Some("") {
                            add_under(&mut part.plurals, &resource.plural, position);
                        }
                    }
                    Subject::Kind { kind: Some(kind), .. } => {
                        add_under(&mut part.kinds, kind, position);
                    }
                    Subject::Resource { plural: Some(plural), .. } => {
                        add_under(&mut part.plurals, plural, position);
                    }
                    _ if rule.logic.derivation() == Some(Derivation::Copies) => {
                        add(&mut index.copying, position);
                    }
                    Subject::Kind { .. } | Subject::Resource { .. } => {
                        add(&mut part.others, position);
                    }
                }
            }
        }
        index
    }

    /// In order, each once. With them come the rules that copy the object, if a rule `judges` its kind.
    pub(crate) fn for_request(
        &self,
        request: &Request<'_>,
        judges: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let names = (request.kind, request.resource);
        let mut found = Vec::from_iter(self.everywhere.find(names));
        if request.is_namespaced() {
            found.extend(self.listing.find(request.namespace, names));
            found.extend(self.confined.find(request.namespace, names));
        } else {
            found.extend(self.listing.all.find(names));
            found.extend(self.confined.find("", names));
        }
        // A copy may go to another namespace.
        if !self.copying.is_empty()
            && (found.iter().copied().any(&judges) || self.listing.all.find(names).any(judges))
        {
            found.extend(&self.copying);
        }
        in_order(found.into_iter())
    }

    /// The same for a kind, in any namespace.
    pub(crate) fn for_kind(&self, names: Names<'_>, judges: impl Fn(usize) -> bool) -> Vec<usize> {
        let parts = [&self.everywhere, &self.listing.all, &self.confined.all];
        let mut found = Vec::from_iter(parts.into_iter().flat_map(|part| part.find(names)));
        if !self.copying.is_empty() && found.iter().copied().any(judges) {
            found.extend(&self.copying);
        }
        in_order(found.into_iter())
    }

    /// The rules for a kind that are not confined to other namespaces, in no order and with repeats.
    pub(crate) fn open_to(
        &self,
        namespace: &str,
        names: Names<'_>,
    ) -> impl Iterator<Item = usize> + use<'_> {
        let common = self.everywhere.find(names).chain(self.listing.all.find(names));
        common.chain(self.confined.find(namespace, names))
    }

    /// The same in order, each once.
    pub(crate) fn find_in(&self, namespace: &str, names: Names<'_>) -> Vec<usize> {
        in_order(self.open_to(namespace, names))
    }

    /// Whether any user's rule can judge something in a namespace.
    pub(crate) fn judges_in(&self, namespace: &str) -> bool {
        self.judged.contains(&None) || self.judged.contains(&Some(namespace.into()))
    }
}
