//! Which exceptions name which rules.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use portcullis_admission::Findings;
use portcullis_kyverno_common::wildcard::{self, has_wildcard};
use portcullis_value::{Budget, Field, quote};

use crate::exception::Exception;
use crate::policy::Policy;

/// The position of an exception, and that of an item of its `exceptions`.
type Entry = (usize, usize);

pub(crate) struct ExceptionIndex<'e> {
    exceptions: &'e [Arc<Exception>],
    by_policy: HashMap<&'e str, Vec<Entry>>,
    with_policy: HashSet<Entry>,
    with_rule: HashSet<Entry>,
}

impl<'e> ExceptionIndex<'e> {
    pub(crate) fn new(exceptions: &'e [Arc<Exception>]) -> Self {
        let mut by_policy = HashMap::<_, Vec<_>>::new();
        for (position, exception) in exceptions.iter().enumerate() {
            for (item, (policy, _)) in exception.rules.iter().enumerate() {
                by_policy.entry(policy.as_str()).or_default().push((position, item));
            }
        }
        Self { exceptions, by_policy, with_policy: HashSet::new(), with_rule: HashSet::new() }
    }

    /// For each rule of the policy of this name, the exceptions that name it, in their order.
    pub(crate) fn for_rules_of(&mut self, name: &str, policy: &Policy) -> Vec<Vec<Arc<Exception>>> {
        let mut all = vec![Vec::new(); policy.rules.len()];
        let Some(entries) = self.by_policy.get(name) else { return all };
        // Autogen may cut two names to one.
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (position, rule) in policy.rules.iter().enumerate() {
            by_name.entry(&*rule.name).or_default().push(position);
        }
        let named_by = |pattern: &str| -> Vec<usize> {
            if !has_wildcard(pattern) {
                return by_name.get(pattern).cloned().unwrap_or_default();
            }
            let budget = Budget::for_input(0, None);
            let fits = |name: &str| wildcard::matches(pattern, name, &budget) == Ok(true);
            (0..policy.rules.len()).filter(|rule| fits(&policy.rules[*rule].name)).collect()
        };
        for &entry @ (position, item) in entries {
            let exception = &self.exceptions[position];
            self.with_policy.insert(entry);
            for rule in exception.rules[item].1.iter().flat_map(|pattern| named_by(pattern)) {
                self.with_rule.insert(entry);
                if all[rule].last().is_none_or(|last| !Arc::ptr_eq(last, exception)) {
                    all[rule].push(exception.clone());
                }
            }
        }
        all
    }

    /// Warns of the parts of an exception that exempt nothing, once every policy has been asked about.
    pub(crate) fn advise(&self, position: usize, root: &Field<'_>, findings: &mut Findings) {
        for (item, field) in root.at(&["spec", "exceptions"]).items().enumerate() {
            let (policy, entry) = (field.get("policyName"), (position, item));
            let name = quote(policy.text());
            if !self.with_policy.contains(&entry) {
                findings.advise(&policy, format_args!("no policy is named {name}"));
            } else if !self.with_rule.contains(&entry) {
                findings.advise(&field.get("ruleNames"), format_args!("{name} has no such rule"));
            }
        }
    }
}
