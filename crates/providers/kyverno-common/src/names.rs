//! What Kyverno's rules are called in violations, in `explain` and in our Exceptions.

use std::sync::Arc;

use portcullis_admission::{Logic, Match, PolicyObject, Rule};

use crate::{Family, Kind};

/// The two names of a core rule. No name of an object has a colon, a slash or a capital, so none collide.
///
/// | Kind | `policy` | `name` |
/// |---|---|---|
/// | ClusterPolicy | `labels` | `labels:team`, `labels:autogen-team` |
/// | Policy | `shop/labels` | `shop/labels:team` |
/// | ValidatingPolicy | `ValidatingPolicy.labels` | The same, for its autogen copies too |
/// | NamespacedValidatingPolicy | `shop/NamespacedValidatingPolicy.labels` | The same |
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    /// See [`Rule::policy`].
    pub policy: String,
    /// See [`Rule::name`].
    pub name: String,
}

impl Name {
    /// Of a policy that has no rules, as those in CEL.
    pub fn of_policy(object: &PolicyObject) -> Self {
        let mut policy = Self::namespace(object).map(|own| format!("{own}/")).unwrap_or_default();
        if Kind::in_any_version(&object.gvk).and_then(Kind::family) != Some(Family::Classic) {
            policy = format!("{policy}{}.", object.gvk.kind);
        }
        policy.push_str(object.name());
        Self { name: policy.clone(), policy }
    }

    /// Of a rule of a ClusterPolicy or a Policy, by Kyverno's name for it.
    pub fn of_rule(object: &PolicyObject, rule: &str) -> Self {
        let Self { policy, .. } = Self::of_policy(object);
        Self { name: format!("{policy}:{rule}"), policy }
    }

    /// Kyverno's name for the rule in a [`Rule::name`]. Empty if the policy has no rules.
    pub fn rule_in(name: &str) -> &str {
        name.split_once(':').map_or("", |(_, rule)| rule)
    }

    /// The namespace of an object of a namespaced kind. One in a file may leave it out.
    pub fn namespace(object: &PolicyObject) -> Option<&str> {
        Kind::in_any_version(&object.gvk).filter(|kind| kind.is_namespaced())?;
        let written = object.document.root().at(&["metadata", "namespace"]).text();
        Some(if written.is_empty() { "default" } else { written })
    }

    /// A rule of `object` that denies and fails closed. That of a namespaced policy is confined.
    pub fn rule(&self, object: &PolicyObject, scope: Match, logic: Arc<Logic>) -> Rule {
        let scope = match Self::namespace(object) {
            Some(namespace) => scope.confined_to(namespace),
            None => scope,
        };
        let rule = Rule::new(&self.policy, &self.name, scope, logic);
        Rule { objects: vec![object.identity()], ..rule }
    }
}
