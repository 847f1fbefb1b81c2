//! Which rules some drafts bring or change.

use std::collections::HashSet;

use portcullis_admission::{Exception, OWN_GROUP, Origin, PolicyObject, PolicySet, Rule};

/// The names that drafts go by. Every provider names a rule, and its policy, after their objects.
pub struct Touched {
    /// In lower case, as a template has the kind of its constraints.
    names: HashSet<String>,
    exceptions: Vec<Exception>,
}

fn is_own(object: &PolicyObject, kind: &str) -> bool {
    object.gvk.group == OWN_GROUP && object.gvk.kind == kind
}

impl Touched {
    /// `stored` are the policy objects that the drafts join. A drafted exception counts as it is in any of
    /// the `sets`.
    pub fn by<'o>(
        drafts: &[PolicyObject],
        stored: impl Iterator<Item = &'o PolicyObject>,
        sets: &[&PolicySet],
    ) -> Self {
        let (exceptions, others): (Vec<_>, Vec<_>) =
            drafts.iter().partition(|draft| is_own(draft, "Exception"));
        let is_made_from_draft = |policy: &&PolicyObject| {
            let template = policy.document.root().at(&["spec", "template"]).text();
            is_own(policy, "Policy")
                && others
                    .iter()
                    .any(|other| is_own(other, "PolicyTemplate") && other.name() == template)
        };
        let name = |object: &PolicyObject| object.id().to_lowercase();
        let mut names: HashSet<_> = stored.filter(is_made_from_draft).map(name).collect();
        names.extend(others.iter().copied().map(name));
        let drafted: HashSet<_> = exceptions.into_iter().map(name).collect();
        let all = sets.iter().flat_map(|set| set.exceptions());
        Self {
            names,
            exceptions: all.filter(|one| drafted.contains(&*one.name)).cloned().collect(),
        }
    }

    /// Whether the drafts have a say in a rule.
    pub fn has(&self, rule: &Rule) -> bool {
        let is_named =
            [&rule.name, &rule.policy].map(|name| self.names.contains(&name.to_lowercase()));
        (rule.origin == Origin::User && is_named.contains(&true))
            || self.exceptions.iter().any(|exception| exception.waives(rule))
    }
}
