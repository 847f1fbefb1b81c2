//! Which resources a policy selects, and how Karmada orders the policies that select the same one.

use std::cmp::Reverse;

use portcullis_value::Value;

/// On a claimed resource and its binding: the policy's name.
pub(crate) const CLAIMED_BY_POLICY: &str = "propagationpolicy.karmada.io/name";
pub(crate) const CLAIMED_BY_CLUSTER_POLICY: &str = "clusterpropagationpolicy.karmada.io/name";

/// A resource that policies may select.
pub(crate) struct Subject<'a> {
    pub(crate) api_version: &'a str,
    pub(crate) kind: &'a str,
    pub(crate) namespace: &'a str,
    pub(crate) name: &'a str,
    /// `None` if they are not known, and then no requirement on them is met.
    pub(crate) labels: Option<Value<'a>>,
}

/// Karmada's implicit priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precision {
    Kind,
    Labels,
    Name,
}

impl Precision {
    pub(crate) fn of(selector: Value<'_>) -> Self {
        match (selector.get("name").is_blank(), selector.get("labelSelector").is_map()) {
            (false, _) => Self::Name,
            (true, true) => Self::Labels,
            (true, false) => Self::Kind,
        }
    }

    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Kind => "by kind alone",
            Self::Labels => "by labels",
            Self::Name => "by name",
        }
    }

    /// That of the best selector that matches.
    pub(crate) fn best(policy: Value<'_>, subject: &Subject<'_>) -> Option<Self> {
        selectors(policy).filter(|selector| subject.is_selected_by(*selector)).map(Self::of).max()
    }
}

impl<'a> Subject<'a> {
    pub(crate) fn of(object: Value<'a>) -> Self {
        let metadata = object.get("metadata");
        Self {
            api_version: object.get("apiVersion").text(),
            kind: object.get("kind").text(),
            namespace: metadata.get("namespace").text(),
            name: metadata.get("name").text(),
            labels: Some(metadata.get("labels")),
        }
    }

    fn is_selected_by(&self, selector: Value<'_>) -> bool {
        let text = |key| selector.get(key).text();
        text("apiVersion") == self.api_version
            && text("kind") == self.kind
            && (text("namespace").is_empty() || text("namespace") == self.namespace)
            && match Precision::of(selector) {
                Precision::Name => text("name") == self.name,
                Precision::Labels => {
                    requirements(selector.get("labelSelector")).all(|requirement| {
                        self.labels.is_some_and(|labels| {
                            requirement.accepts(labels.get(requirement.key).as_str())
                        })
                    })
                }
                Precision::Kind => true,
            }
    }
}

/// One condition of a label selector.
pub(crate) struct Requirement<'a> {
    pub(crate) key: &'a str,
    operator: &'a str,
    pub(crate) values: Vec<&'a str>,
}

impl Requirement<'_> {
    /// The value that the label must have, if there is only one.
    pub(crate) fn only_value(&self) -> Option<&str> {
        match (self.operator, &self.values[..]) {
            ("In", [value]) => Some(value),
            _ => None,
        }
    }

    /// A malformed requirement accepts nothing, as in Karmada.
    pub(crate) fn accepts(&self, label: Option<&str>) -> bool {
        let is_listed = label.is_some_and(|label| self.values.contains(&label));
        match (self.operator, self.values.is_empty()) {
            ("In", false) => is_listed,
            ("NotIn", false) => !is_listed,
            ("Exists", true) => label.is_some(),
            ("DoesNotExist", true) => label.is_none(),
            _ => false,
        }
    }
}

pub(crate) fn requirements(selector: Value<'_>) -> impl Iterator<Item = Requirement<'_>> {
    let equalities = selector.get("matchLabels").entries();
    let equalities = equalities.map(|(key, value)| Requirement {
        key,
        operator: "In",
        values: vec![value.text()],
    });
    equalities.chain(selector.get("matchExpressions").items().map(|expression| Requirement {
        key: expression.get("key").text(),
        operator: expression.get("operator").text(),
        values: expression.get("values").items().map(Value::text).collect(),
    }))
}

pub(crate) fn selectors(policy: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    policy.at(&["spec", "resourceSelectors"]).items()
}

pub(crate) fn priority(policy: Value<'_>) -> i64 {
    policy.at(&["spec", "priority"]).as_int().unwrap_or(0)
}

/// A propagation policy's standing for one resource. The least wins, field by field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank<'a> {
    pub(crate) is_cluster_wide: bool,
    pub(crate) priority: Reverse<i64>,
    pub(crate) precision: Reverse<Precision>,
    pub(crate) name: &'a str,
}

impl<'a> Rank<'a> {
    pub(crate) fn of(policy: Value<'a>, subject: &Subject<'_>) -> Option<Self> {
        Precision::best(policy, subject).map(|precision| Self::new(policy, precision))
    }

    /// Whether the object's annotation says that this policy has claimed it.
    pub(crate) fn has_claimed(&self, object: Value<'_>) -> bool {
        let key = if self.is_cluster_wide { CLAIMED_BY_CLUSTER_POLICY } else { CLAIMED_BY_POLICY };
        object.at(&["metadata", "annotations", key]).text() == self.name
    }

    /// For a policy that is known to hold a resource whose labels are not known: the best it can be.
    pub(crate) fn assuming_a_match(policy: Value<'a>, subject: &Subject<'_>) -> Self {
        let by_labels =
            selectors(policy).map(Precision::of).find(|precision| *precision == Precision::Labels);
        Self::new(
            policy,
            Precision::best(policy, subject).max(by_labels).unwrap_or(Precision::Kind),
        )
    }

    fn new(policy: Value<'a>, precision: Precision) -> Self {
        Self {
            is_cluster_wide: policy.at(&["metadata", "namespace"]).is_blank(),
            priority: Reverse(priority(policy)),
            precision: Reverse(precision),
            name: policy.at(&["metadata", "name"]).text(),
        }
    }
}
