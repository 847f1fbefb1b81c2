//! The `match` of a template, a policy, a rule or an exception.

mod filter;
mod kinds;
mod names;
mod reach;
mod subresources;

use std::sync::Arc;

use portcullis_admission::labels::check_selector;
use portcullis_admission::{Findings, LabelSelector, Operation, Subject, Target};
use portcullis_cel_admission::{Compiler, Conditions, Names, kinds_of};
use portcullis_schema::{Discovery, Resource, Scope};
use portcullis_value::{Budget, Field, Value};

pub(crate) use filter::Sieve;
pub(crate) use kinds::{KindName, Kinds};
use names::{GROUPS, NAMES, NAMESPACES, NameTest, USERS};
pub(crate) use reach::{Reach, exception_scope, parents};

/// A `match` as it was written. What it left out is `None`.
#[derive(Clone, Default)]
pub(crate) struct Criteria {
    pub(crate) kinds: Option<Vec<KindName>>,
    operations: Option<Vec<Operation>>,
    subresources: Option<Vec<String>>,
    pub(crate) pod_templates: Option<bool>,
    names: NameTest,
    namespaces: NameTest,
    users: NameTest,
    groups: NameTest,
    labels: Option<LabelSelector>,
    namespace_labels: Option<LabelSelector>,
    conditions: Vec<Conditions>,
}

impl Criteria {
    /// Every version of the kinds that its requests have. None, unless all are known.
    pub(crate) fn known_kinds(&self, discovery: &Discovery) -> Vec<Arc<Resource>> {
        let whole = [String::new()];
        let targets = self.kinds.iter().flatten().flat_map(|KindName { group, kind }| {
            self.subresources.as_deref().unwrap_or(&whole).iter().map(move |name| Target {
                subject: Subject::Kind { group: group.clone(), kind: kind.clone() },
                subresource: Some(name.clone()),
                operations: Vec::new(),
            })
        });
        kinds_of(&Vec::from_iter(targets), discovery)
    }

    /// Reads a match, leaving out the parts that have faults.
    pub(crate) fn read(field: &Field<'_>, findings: &mut Findings) -> Self {
        let listed = |key| Some(field.get(key)).filter(|list| list.has_items()).map(|l| l.items());
        let mut selector = |key| {
            let selector = field.get(key);
            check_selector(&selector, findings);
            selector.present().and_then(LabelSelector::read)
        };
        let (labels, namespace_labels) = (selector("labelSelector"), selector("namespaceSelector"));
        let conditions = Vec::from_iter(listed("conditions").map(|_| {
            let compiler = Compiler::new(Names { authorizer: true, ..Names::default() });
            Conditions::compile(&compiler, &field.get("conditions"), findings)
        }));
        let kinds =
            listed("kinds").map(|all| all.filter_map(|k| KindName::read(&k, findings)).collect());
        Self {
            kinds: kinds.filter(|kinds: &Vec<_>| !kinds.is_empty()),
            operations: listed("operations")
                .map(|all| all.filter_map(|word| Operation::parse(word.text())).collect()),
            subresources: listed("subresources").map(|all| all.map(|s| s.text().into()).collect()),
            pod_templates: field.get("podTemplates").present().map(|flag| flag.is_true()),
            names: NameTest::read(field, &NAMES, findings),
            namespaces: NameTest::read(field, &NAMESPACES, findings),
            users: NameTest::read(field, &USERS, findings),
            groups: NameTest::read(field, &GROUPS, findings),
            labels,
            namespace_labels,
            conditions,
        }
    }

    /// What can be read of a match, for the kinds that it is known to be for. `*` is left out: what
    /// narrowed it may be the part that is lost, and to refuse every write would stop the cluster.
    pub(crate) fn salvage(field: &Field<'_>, defaults: &Self) -> Option<Self> {
        let parsed = Self::read(field, &mut Findings::default());
        let mut kinds =
            if field.get("kinds").is_null() { &defaults.kinds } else { &parsed.kinds }.clone()?;
        kinds.retain(|name| name.group.is_some());
        (!kinds.is_empty()).then_some(Self { kinds: Some(kinds), ..parsed })
    }

    /// Warns of what is valid and probably not meant.
    pub(crate) fn advise(field: &Field<'_>, findings: &mut Findings) {
        for keys in [&NAMES, &NAMESPACES, &USERS, &GROUPS] {
            NameTest::advise(field, keys, findings);
        }
    }

    /// These criteria in place of a policy's. The conditions of both hold, since the logic may rest on
    /// the policy's.
    pub(crate) fn over(self, defaults: &Self) -> Self {
        let defaults = defaults.clone();
        Self {
            kinds: self.kinds.or(defaults.kinds),
            operations: self.operations.or(defaults.operations),
            subresources: self.subresources.or(defaults.subresources),
            pod_templates: self.pod_templates.or(defaults.pod_templates),
            names: self.names.over(defaults.names),
            namespaces: self.namespaces.over(defaults.namespaces),
            users: self.users.over(defaults.users),
            groups: self.groups.over(defaults.groups),
            labels: self.labels.or(defaults.labels),
            namespace_labels: self.namespace_labels.or(defaults.namespace_labels),
            conditions: [defaults.conditions, self.conditions].concat(),
        }
    }

    /// Whether it can hold for a Namespace, or for something in it.
    pub(crate) fn reaches(&self, namespace: Value<'_>) -> bool {
        let (name, budget) =
            (namespace.at(&["metadata", "name"]).text(), Budget::for_input(0, None));
        let passes = |test: &NameTest| test.passes(&std::iter::once(name), &budget).unwrap_or(true);
        let can_be_there = |kind: &KindName| {
            let is_kind = |known: &&Resource| kind.is(&known.gvk.group, &known.gvk.kind);
            kinds::kubernetes().iter().find(is_kind).is_none_or(|known| {
                known.scope == Scope::Namespaced
                    || (known.gvk.is_namespace() && passes(&self.names))
            })
        };
        passes(&self.namespaces)
            && self.namespace_labels().is_none_or(|selector| selector.selects(namespace))
            && self.kinds.as_ref().is_none_or(|kinds| kinds.iter().any(can_be_there))
    }

    /// Whether the name of a namespace does not rule it out.
    pub(crate) fn may_hold_in(&self, namespace: &str) -> bool {
        let budget = Budget::for_input(0, None);
        self.namespaces.passes(&std::iter::once(namespace), &budget).unwrap_or(false)
    }

    /// Whether nothing narrows it.
    pub(crate) fn is_empty(&self) -> bool {
        let tests = [&self.names, &self.namespaces, &self.users, &self.groups];
        self.kinds.is_none()
            && self.operations.is_none()
            && self.subresources.is_none()
            && tests.into_iter().all(NameTest::is_empty)
            && self.labels().is_none()
            && self.namespace_labels().is_none()
            && self.conditions.is_empty()
    }

    /// Whether it can hold for a workload and not for what controllers make of it.
    pub(crate) fn misses_pods(&self) -> bool {
        let lacks_pod = |kinds: &Vec<KindName>| !kinds.iter().any(|kind| kind.includes("", "Pod"));
        self.kinds.as_ref().is_some_and(lacks_pod)
            || self.names.exact_names().is_some()
            || self.users.is_for_some()
            || self.groups.is_for_some()
    }

    /// Whether only what is in a namespace can match.
    fn wants_namespace(&self) -> bool {
        self.namespaces.is_for_some() || self.namespace_labels().is_some()
    }

    fn labels(&self) -> Option<&LabelSelector> {
        self.labels.as_ref().filter(|selector| !selector.is_empty())
    }

    fn namespace_labels(&self) -> Option<&LabelSelector> {
        self.namespace_labels.as_ref().filter(|selector| !selector.is_empty())
    }
}
