//! Pages of findings, among those that a reader may see.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use portcullis_admission::Action;
use portcullis_value::Words;
use serde::{Deserialize, Serialize};

use crate::results::Entry;
use crate::{Counts, Finding, Results};

/// Which findings to list. Every field that is set must hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Search {
    /// See [`Finding::policy`].
    pub policy: Option<String>,
    /// See [`Finding::rule`].
    pub rule: Option<String>,
    /// See [`Finding::action`].
    pub action: Option<Action>,
    /// The kind, in any case.
    pub kind: Option<String>,
    /// See [`Finding::namespace`].
    pub namespace: Option<String>,
    /// See [`Finding::name`].
    pub name: Option<String>,
    /// Words in the namespace, name, kind, rule, action or message.
    pub search: Option<String>,
}

/// One resource in some namespaces. The empty namespace is for cluster-scoped objects.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Area {
    /// The resource's group.
    pub group: String,
    pub plural: String,
    /// `None` for all.
    pub namespaces: Option<BTreeSet<String>>,
}

/// What a reader may see.
pub type Sight = Vec<Area>;

/// The findings of one rule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RuleCount {
    /// See [`Finding::policy`].
    pub policy: String,
    /// See [`Finding::rule`].
    pub rule: String,
    /// How many it has.
    pub count: usize,
}

/// A page of findings, with counts over all pages.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Found {
    /// The length of the whole list.
    pub total: usize,
    /// The same by action.
    pub actions: Counts,
    /// The same by rule, the largest first.
    pub rules: Vec<RuleCount>,
    /// The page.
    pub items: Vec<Finding>,
}

impl Results {
    fn matching(&self, search: &Search) -> impl Iterator<Item = &Entry> {
        let words = search.search.as_deref().map(Words::new);
        self.entries.iter().filter(move |Entry { subject, remark }| {
            let is =
                |wanted: &Option<String>, actual: &str| wanted.as_ref().is_none_or(|w| w == actual);
            let kind = &subject.resource.gvk.kind;
            let mentions = |words: &Words| {
                let (name, action) = (subject.name.to_string(), remark.action.as_str());
                words.are_in([&*name, kind, &remark.rule.1, action, &remark.message])
            };
            is(&search.policy, &remark.rule.0)
                && is(&search.rule, &remark.rule.1)
                && is(&search.namespace, &subject.name.namespace)
                && is(&search.name, &subject.name.name)
                && search.action.is_none_or(|action| action == remark.action)
                && search.kind.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(kind))
                && words.as_ref().is_none_or(mentions)
        })
    }

    /// Where a search has findings: what a reader's rights have to be checked for.
    pub fn places(&self, search: &Search) -> Sight {
        let mut places = BTreeMap::<_, BTreeSet<_>>::new();
        for Entry { subject, .. } in self.matching(search) {
            let resource = (&subject.resource.gvk.group, &subject.resource.plural);
            places.entry(resource).or_default().insert(&subject.name.namespace);
        }
        let area = |((group, plural), namespaces): ((&String, &String), BTreeSet<&String>)| {
            let namespaces = Some(namespaces.into_iter().cloned().collect());
            Area { group: group.clone(), plural: plural.clone(), namespaces }
        };
        places.into_iter().map(area).collect()
    }

    /// Up to `limit` findings, after the first `skipped` that are in sight.
    pub fn find(&self, search: &Search, sight: &Sight, skipped: usize, limit: usize) -> Found {
        let sight: HashMap<_, _> =
            sight.iter().map(|area| ((&area.group, &area.plural), &area.namespaces)).collect();
        let is_in_sight = |Entry { subject, .. }: &&Entry| {
            let namespaces = sight.get(&(&subject.resource.gvk.group, &subject.resource.plural));
            namespaces.is_some_and(|visible| {
                visible.as_ref().is_none_or(|names| names.contains(&subject.name.namespace))
            })
        };
        let (mut found, mut rules) = (Found::default(), BTreeMap::<_, usize>::new());
        for entry in self.matching(search).filter(is_in_sight) {
            if found.total >= skipped && found.items.len() < limit {
                found.items.push(entry.to_finding());
            }
            found.total += 1;
            found.actions.add(entry.remark.action);
            *rules.entry(&*entry.remark.rule).or_default() += 1;
        }
        for ((policy, rule), count) in rules {
            found.rules.push(RuleCount { policy: policy.clone(), rule: rule.clone(), count });
        }
        found.rules.sort_by_key(|rule| std::cmp::Reverse(rule.count));
        found
    }
}
