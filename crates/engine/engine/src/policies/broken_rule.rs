//! What a change to a policy or a template does to the rules that rest on it.

use std::collections::HashSet;

use portcullis_admission::{
    Edition, Finding, Library, OWN_GROUP, PolicyObject, PolicyObjects, Standing,
};
use portcullis_schema::Discovery;
use portcullis_value::FieldPath;

/// A Rule that works before a change, and not after it.
#[derive(Clone, Debug)]
pub struct BrokenRule {
    /// Its name.
    pub rule: String,
    /// What would be wrong with it. It may quote the rule's parameters.
    pub problem: Finding,
    /// Whether it would keep its logic and its kinds, so that changing the rule too can mend it.
    pub is_enforced: bool,
}

fn problem(standing: &Standing) -> Option<(&str, &Finding)> {
    let Standing { object, remarks, .. } = standing;
    let problem = remarks.faults.iter().chain(&remarks.missing).next()?;
    (object.gvk.group == OWN_GROUP && object.gvk.kind == "Rule").then_some((object.name(), problem))
}

impl BrokenRule {
    /// Those that `changed` would break among `stored`, in order of name.
    pub fn by(
        changed: &PolicyObject,
        stored: &PolicyObjects,
        library: &Library,
        discovery: &Discovery,
    ) -> Vec<Self> {
        let rules = stored.rules_resting_on(changed);
        if rules.is_empty() {
            return Vec::new();
        }
        let mut joined = stored.clone();
        joined.insert(changed.clone());
        let load = |all: &PolicyObjects| {
            library.try_out(all.needed_by(&rules).values().cloned().collect(), discovery)
        };
        Self::between(&load(stored), &load(&joined))
    }

    fn between(before: &Edition, after: &Edition) -> Vec<Self> {
        let names =
            |edition: &Edition| edition.rules.iter().map(|rule| rule.name.clone()).collect();
        let (mut working, enforced): (HashSet<_>, HashSet<_>) = (names(before), names(after));
        let broken = before.standings.iter().filter_map(problem).map(|(name, _)| name);
        for name in broken.chain(after.disabled.iter().map(|rule| rule.name.as_str())) {
            working.remove(name);
        }
        let to_broken_rule = |(name, problem): (&str, &Finding)| Self {
            rule: name.to_owned(),
            problem: problem.clone(),
            is_enforced: enforced.contains(name)
                && problem.field != Some(FieldPath::of(&["spec", "policy"])),
        };
        let problems = after.standings.iter().filter_map(problem);
        problems.filter(|(name, _)| working.contains(*name)).map(to_broken_rule).collect()
    }
}
