//! What an Exception has to know of the rules that it names.

use std::collections::{BTreeSet, HashMap, HashSet};

use portcullis_admission::{Rule, RuleKey, RuleName};
use portcullis_matching::pods::is_pod;
use portcullis_schema::Gvk;

use crate::matching::parents;

/// Why a rule matters to an exception from it.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Feature {
    HasKeys,
    JudgesPods,
    /// It judges a subresource that lacks the labels of this kind.
    Parent(Gvk),
}

/// Under each name, the first rule that has each [`Feature`]. A policy may have thousands that add nothing.
#[derive(Default)]
pub(crate) struct Waivable<'r> {
    rules: &'r [Rule],
    by_name: HashMap<RuleKey<'r>, Vec<usize>>,
}

impl<'r> Waivable<'r> {
    pub(crate) fn new(rules: &'r [Rule]) -> Self {
        let (mut by_name, mut seen) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
        for (position, rule) in rules.iter().enumerate() {
            let parents = parents(&rule.scope.targets).into_iter();
            let features = (parents.map(|parent| Feature::Parent(parent.gvk)))
                .chain(rule.logic.has_keys().then_some(Feature::HasKeys))
                .chain(rule.scope.resources().any(is_pod).then_some(Feature::JudgesPods));
            for feature in features {
                for key in RuleName::keys(&rule.policy, &rule.name) {
                    if seen.insert((key, feature.clone())) {
                        by_name.entry(key).or_default().push(position);
                    }
                }
            }
        }
        Self { rules, by_name }
    }

    /// In the order of the rules.
    pub(crate) fn named(&self, names: &[RuleName]) -> Vec<&'r Rule> {
        let mut positions = BTreeSet::<usize>::new();
        for name in names {
            positions.extend(self.by_name.get(&name.key()).into_iter().flatten());
        }
        positions.into_iter().map(|position| &self.rules[position]).collect()
    }
}
