//! Which requests a rule applies to.

use std::sync::Arc;

use portcullis_schema::{Discovery, GroupKind, Resource};
use portcullis_value::{Budget, Exhausted, Value};

use crate::{Abort, Context, Mismatch, Needs, Operation, Request};

/// The objects that a [`Target`] is about. `None` stands for any.
#[derive(Clone, Debug)]
pub enum Subject {
    /// A kind whose plural we know, in any version. Its subresources go by the plural, so the
    /// `scale` of a Deployment belongs to Deployment.
    Known(Resource),
    /// By the kind of the object in the request, which for `scale` is Scale.
    Kind { group: Option<String>, kind: Option<String> },
    /// By the resource in the URL.
    Resource {
        /// The resource's group.
        group: Option<String>,
        plural: Option<String>,
    },
}

fn admits(wanted: Option<&str>, found: &str) -> bool {
    wanted.is_none_or(|wanted| wanted == found)
}

impl Subject {
    /// A request that does not name its resource may be for any. The rule then has to say so.
    fn covers(&self, request: &Request<'_>) -> bool {
        let is_resource = |group: Option<&str>, plural: Option<&str>| {
            admits(group, request.resource_group)
                && (request.resource.is_empty() || admits(plural, request.resource))
        };
        match self {
            Self::Known(Resource { gvk, plural, .. }) => {
                (gvk.group == request.group && gvk.kind == request.kind)
                    || (!request.subresource.is_empty()
                        && gvk.group == request.resource_group
                        && *plural == request.resource)
            }
            Self::Kind { group, kind } => {
                admits(group.as_deref(), request.group) && admits(kind.as_deref(), request.kind)
            }
            Self::Resource { group, plural } => is_resource(group.as_deref(), plural.as_deref()),
        }
    }

    /// Whether whole objects of this resource can be meant.
    pub fn includes(&self, resource: &Resource) -> bool {
        let gvk = &resource.gvk;
        match self {
            Self::Known(resource) => resource.gvk.is_same_kind(gvk),
            Self::Kind { group, kind } => {
                admits(group.as_deref(), &gvk.group) && admits(kind.as_deref(), &gvk.kind)
            }
            Self::Resource { group, plural } => {
                admits(group.as_deref(), &gvk.group) && admits(plural.as_deref(), &resource.plural)
            }
        }
    }

    /// The kind or plural, for people to read.
    pub fn name(&self) -> String {
        match self {
            Self::Known(resource) => resource.gvk.kind.clone(),
            Self::Kind { kind: Some(name), .. } | Self::Resource { plural: Some(name), .. } => {
                name.clone()
            }
            Self::Kind { group, .. } | Self::Resource { group, .. } => match group.as_deref() {
                None => "every kind".into(),
                Some("") => "the core group".into(),
                Some(group) => format!("the group {group}"),
            },
        }
    }
}

/// Requests that the API server has to send for a rule. Indexing and registration rest on it.
#[derive(Clone, Debug)]
pub struct Target {
    /// The objects.
    pub subject: Subject,
    /// Empty for the object itself; `None` for the object and all its subresources.
    pub subresource: Option<String>,
    pub operations: Vec<Operation>,
}

impl Target {
    /// These operations on the objects themselves.
    pub fn new(subject: Subject, operations: &[Operation]) -> Self {
        Self { subject, subresource: Some(String::new()), operations: operations.to_vec() }
    }

    pub(crate) fn mismatch(&self, request: &Request<'_>) -> Option<Mismatch> {
        if !self.subject.covers(request) {
            Some(Mismatch::Kind)
        } else if !admits(self.subresource.as_deref(), request.subresource) {
            Some(Mismatch::Subresource)
        } else {
            (!self.operations.contains(&request.operation)).then_some(Mismatch::Operation)
        }
    }
}

/// A provider's own, exact test among the requests of the targets.
pub trait Filter: Send + Sync {
    /// The tests that need only the request. Matching names against patterns is paid for from `budget`,
    /// since a name can be of any length.
    fn excludes(
        &self,
        request: &Request<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted>;

    /// The other tests: those that read facts or run expressions. They come second.
    fn examine(&self, _: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
        Ok(None)
    }

    /// [`examine`](Self::examine) for an exception from a rule that
    /// judges the pod template of this request.
    fn examine_pod_template(&self, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
        self.examine(context)
    }

    /// The namespaces that it is limited to, if it is: names, or prefixes that end in `*`.
    fn namespaces(&self) -> Option<Vec<String>> {
        None
    }

    /// Some namespaces, if it is sure to [exclude](Self::excludes) every request for an object in any other.
    /// Such requests are then kept from it, so a name that is lacking here admits.
    fn only_in(&self) -> Option<&[String]> {
        None
    }

    /// Whether the object would have to be converted to another version first.
    fn needs_conversion(&self, _: &Request<'_>) -> bool {
        false
    }
}

/// Whether exempt namespaces stop a rule. Only a guard may go past them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// They do.
    NotExempt,
    /// They do not. It is for kinds that no cluster needs in order to start us.
    Everywhere,
    /// They do not, but it is only for objects with this label, and spares what users' rules spare.
    Labelled(&'static str),
}

/// The requests that a rule applies to: those of any target that pass the filter.
#[derive(Clone)]
pub struct Match {
    pub targets: Vec<Target>,
    /// Further targets in an [`Audit`](crate::Audit). No webhook is called for them.
    pub audited_targets: Vec<Target>,
    pub reach: Reach,
    /// A kind without which a cluster is none of the rule's business.
    only_beside: Option<GroupKind>,
    /// See [`confined_to`](Self::confined_to).
    confinement: Option<Arc<str>>,
    pub(crate) filter: Option<Arc<dyn Filter>>,
    /// What the filter needs.
    pub(crate) needs: Needs,
}

impl Match {
    pub fn new(targets: Vec<Target>) -> Self {
        let reach = Reach::NotExempt;
        let (audited_targets, only_beside, confinement, filter) = Default::default();
        let needs = Needs::NOTHING;
        Self { targets, audited_targets, reach, only_beside, confinement, filter, needs }
    }

    /// The same for what is in one namespace, whatever the filter says. Such a rule is a team's, so it
    /// reads nothing elsewhere, gets only a trial's budget, and is registered apart.
    pub fn confined_to(self, namespace: &str) -> Self {
        Self { confinement: Some(namespace.into()), ..self }
    }

    /// The namespace that it is [confined to](Self::confined_to).
    pub fn confinement(&self) -> Option<&str> {
        self.confinement.as_deref()
    }

    pub(crate) fn only_in(&self) -> Option<&[String]> {
        self.filter.as_ref()?.only_in()
    }

    /// Whether it is not confined to another namespace.
    pub fn is_open_to(&self, namespace: &str) -> bool {
        self.confinement().is_none_or(|own| own == namespace)
    }

    pub fn reaching(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    /// The same, but not in a cluster that lacks this kind.
    pub fn only_beside(self, kind: GroupKind) -> Self {
        Self { only_beside: Some(kind), ..self }
    }

    /// See [`only_beside`](Self::only_beside).
    pub fn is_idle_in(&self, discovery: &Discovery) -> bool {
        self.only_beside.as_ref().is_some_and(|kind| discovery.lacks(kind))
    }

    /// The same targets, narrowed by a filter.
    pub fn filtered(self, filter: Arc<dyn Filter>, needs: Needs) -> Self {
        Self { filter: Some(filter), needs, ..self }
    }

    pub fn needs(&self) -> &Needs {
        &self.needs
    }

    /// Some operations on one kind.
    pub fn of(resource: Resource, operations: &[Operation]) -> Self {
        Self::new(vec![Target::new(Subject::Known(resource), operations)])
    }

    /// Creates and updates of one kind.
    pub fn writes(resource: Resource) -> Self {
        Self::of(resource, Operation::WRITES)
    }

    /// The kinds that it names and that we know.
    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.targets.iter().filter_map(|target| match &target.subject {
            Subject::Known(resource) => Some(resource),
            Subject::Kind { .. } | Subject::Resource { .. } => None,
        })
    }

    /// Whether whole objects of this resource can match.
    pub fn includes(&self, resource: &Resource) -> bool {
        let is_whole = |target: &&Target| admits(target.subresource.as_deref(), "");
        self.targets.iter().filter(is_whole).any(|target| target.subject.includes(resource))
    }

    /// Why the request does not match, as far as that shows without facts.
    pub fn excludes(
        &self,
        request: &Request<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        match (self.misses_targets(request), &self.filter) {
            (None, _) if self.confinement.is_some() && !request.is_namespaced() => {
                Ok(Some(Mismatch::Scope))
            }
            (None, _) if !self.is_open_to(request.namespace) => Ok(Some(Mismatch::Namespace)),
            (None, _) if self.lacks_label(request) => Ok(Some(Mismatch::Labels)),
            (None, Some(filter)) => filter.excludes(request, budget),
            (mismatch, _) => Ok(mismatch),
        }
    }

    fn lacks_label(&self, request: &Request<'_>) -> bool {
        let Reach::Labelled(label) = self.reach else { return false };
        let lacks = |object: Value<'_>| object.at(&["metadata", "labels", label]).is_null();
        lacks(request.object) && lacks(request.old_object)
    }

    fn misses_targets(&self, request: &Request<'_>) -> Option<Mismatch> {
        // The target that got furthest speaks.
        let mut furthest = Mismatch::Kind;
        for target in &self.targets {
            furthest = furthest.max(target.mismatch(request)?);
        }
        Some(furthest)
    }

    /// See [`Filter::examine`].
    pub(crate) fn examine(&self, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
        if context.discovery().is_some_and(|discovery| self.is_idle_in(discovery)) {
            return Ok(Some(Mismatch::Other("the cluster does not serve its project's kinds")));
        }
        self.filter.as_ref().map_or(Ok(None), |filter| filter.examine(context))
    }
}
