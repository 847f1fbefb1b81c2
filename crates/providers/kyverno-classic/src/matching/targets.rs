//! The requests that the API server has to send for a `match`.

use portcullis_admission::{Operation, Subject, Target};
use portcullis_kyverno_common::KindSelector;
use portcullis_kyverno_common::wildcard::{self, has_wildcard};
use portcullis_schema::{Discovery, Resource};
use portcullis_value::Budget;

use super::Criteria;

fn literal(pattern: &str) -> Option<String> {
    (!has_wildcard(pattern)).then(|| pattern.to_owned())
}

fn fits(pattern: &str, text: &str) -> bool {
    wildcard::matches(pattern, text, &Budget::for_input(0, None)).unwrap_or(true)
}

fn targets_of(
    selector: &KindSelector,
    operations: &[Operation],
    discovery: &Discovery,
) -> Vec<Target> {
    let (group, kind) = (literal(&selector.group), literal(&selector.kind));
    let target = |subject, subresource: Option<String>| {
        // Only some subresources are connected to.
        let is_whole = subresource.as_deref() == Some("");
        let possible = operations.iter().filter(|it| !is_whole || **it != Operation::Connect);
        Target { subject, subresource, operations: possible.copied().collect() }
    };
    let (subresource, mut targets) = (literal(&selector.subresource), Vec::new());
    if kind.is_some() && !selector.subresource.is_empty() {
        let is_named =
            |it: &&Resource| it.gvk.kind == selector.kind && fits(&selector.group, &it.gvk.group);
        let named = discovery.resources().map(|resource| &**resource).filter(is_named);
        let mut named = Vec::from_iter(named.map(|it| (&it.gvk.group, &it.plural)));
        named.sort_unstable();
        named.dedup();
        targets.extend(named.into_iter().map(|(group, plural)| {
            let subject =
                Subject::Resource { group: Some(group.clone()), plural: Some(plural.clone()) };
            target(subject, subresource.clone())
        }));
    }
    if targets.is_empty() {
        targets.push(match kind.is_none() && !selector.subresource.is_empty() {
            true => target(Subject::Resource { group, plural: None }, subresource),
            false => target(Subject::Kind { group, kind }, subresource),
        });
    }
    // Whatever is about Pods is about their ephemeral containers too.
    if fits(&selector.kind, "Pod")
        && fits(&selector.group, "")
        && operations.contains(&Operation::Update)
    {
        let pods = Subject::Kind { group: Some(String::new()), kind: Some("Pod".into()) };
        let subresource = Some("ephemeralcontainers".into());
        targets.push(Target { subject: pods, subresource, operations: vec![Operation::Update] });
    }
    targets.retain(|target| !target.operations.is_empty());
    targets
}

impl Criteria {
    /// `usual` are the operations of a block that names none, and `possible` those that the rule can have
    /// an outcome for.
    pub(crate) fn targets(
        &self,
        usual: &[Operation],
        possible: &[Operation],
        discovery: &Discovery,
    ) -> Vec<Target> {
        let mut targets = Vec::new();
        for block in &self.blocks {
            let named =
                self.blocks.iter().filter(|other| self.is_for_all || std::ptr::eq(*other, block));
            let named = Vec::from_iter(named.map(|it| &it.operations).filter(|it| !it.is_empty()));
            let is_wanted = |operation: &Operation| match named.is_empty() {
                true => usual.contains(operation),
                false => named.iter().all(|listed| listed.contains(operation)),
            };
            let operations = Vec::from_iter(possible.iter().copied().filter(is_wanted));
            targets.extend(
                block.kinds.iter().flat_map(|kind| targets_of(kind, &operations, discovery)),
            );
        }
        targets.shrink_to_fit();
        targets
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = &KindSelector> {
        self.blocks.iter().flat_map(|block| &block.kinds)
    }

    pub(crate) fn names_operation(&self, operation: Operation) -> bool {
        self.blocks.iter().any(|block| block.operations.contains(&operation))
    }

    /// See [`Filter::namespaces`](portcullis_admission::Filter::namespaces).
    pub(crate) fn namespaces(&self) -> Option<Vec<String>> {
        let mut limits = self.blocks.iter().map(|block| {
            let is_simple = |name: &str| !has_wildcard(name.strip_suffix('*').unwrap_or(name));
            let names = &block.namespaces;
            let is_limited = !names.is_empty()
                && names.iter().all(|it| is_simple(it) && !matches!(&**it, "" | "*"));
            is_limited.then(|| Vec::from_iter(names.iter().map(ToString::to_string)))
        });
        match self.is_for_all {
            true => limits.find_map(|limit| limit),
            false => limits.collect::<Option<Vec<_>>>().map(|limits| limits.concat()),
        }
    }
}
