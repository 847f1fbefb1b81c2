//! The edit of a propagation or override policy, judged by what it does to the stored workloads.

use std::sync::Arc;

use portcullis_admission::{Abort, Context, Findings, Listing, ObjectRef};
use portcullis_schema::{GroupKind, Resource, Scope};
use portcullis_value::{Document, Value};

use super::bindings::{self, Bindings};
use super::in_force::{InForce, brings_dependencies, selects};
use super::judging::{Effects, Judging};
use super::overridden_fields::{may_change_selection, refuse_unseen};
use super::policies::Policies;
use super::reach::Reach;
use super::reaching::Reaching;
use super::targets::DEPENDENCIES;
use super::{copies, group_of, read_clusters, versions_of, warn_of_assumptions};
use crate::derived::is_leaving;
use crate::index::Listed;
use crate::ranking::{Precision, Subject, selectors};
use crate::{Flags, kinds};

/// The price of working out one workload's copies, which bounds how many one edit can bear on.
const STEPS_PER_WORKLOAD: usize = 400;

pub(super) struct OnPolicy {
    pub(super) flags: Flags,
    pub(super) is_override: bool,
}

/// Karmada goes on updating a deleted workload for as long as a finalizer keeps it.
fn is_in_play(context: &Context<'_>, workload: Value<'_>) -> bool {
    let Subject { kind, name, .. } = Subject::of(workload);
    kind != "Namespace" || !(is_leaving(workload) || context.is_exempt(name))
}

/// The policy of a request.
struct Edit<'r> {
    /// As it was and as it will be, where there is one.
    forms: Vec<Value<'r>>,
    is_override: bool,
    own_namespace: Option<&'r str>,
}

impl Edit<'_> {
    fn selects_all(&self) -> bool {
        self.is_override && self.forms.iter().any(|policy| selectors(*policy).next().is_none())
    }

    fn brings_dependencies(&self) -> bool {
        self.forms.iter().any(|policy| brings_dependencies(*policy))
    }

    fn selectors(&self) -> impl Iterator<Item = Value<'_>> {
        self.forms.iter().flat_map(|policy| selectors(*policy))
    }

    /// Whether these override policies of the cluster may make the edited one select an object that it does
    /// not select as written. A namespace's policy selects among their results.
    fn may_be_led_by<'p>(&self, overrides: impl FnOnce() -> Vec<Value<'p>>) -> bool {
        self.is_override && self.own_namespace.is_some() && {
            let by_labels = self.selectors().any(|it| Precision::of(it) == Precision::Labels);
            overrides().into_iter().any(|policy| may_change_selection(policy, by_labels))
        }
    }

    /// Whether it is a namespace's override policy, and nothing can send that namespace's objects anywhere.
    fn has_nothing_to_override(&self, context: &Context<'_>) -> Result<bool, Abort> {
        let Some(namespace) = self.own_namespace.filter(|_| self.is_override) else {
            return Ok(false);
        };
        let within =
            |kind: Resource| Listing { namespace: Some(namespace.into()), ..Listing::of(&kind) };
        let senders = [
            within(kinds::propagation(Scope::Namespaced)),
            within(kinds::bindings()),
            Listing::of(&kinds::propagation(Scope::Cluster)),
        ];
        let senders = senders.map(|listing| Listed::now(context, listing));
        Ok(senders.into_iter().collect::<Result<Vec<_>, _>>()?.iter().all(Listed::is_empty))
    }

    /// The listed workloads, by namespace, without those that it plainly does not bear on. `after` are the
    /// policies of its own namespace.
    fn workloads(&self, lists: &[(String, Listed)], after: &InForce<'_>) -> Vec<Arc<Document>> {
        let mut workloads = Vec::new();
        for (kind, listed) in lists {
            let is_open = self.selects_all()
                || (self.brings_dependencies() && DEPENDENCIES.contains(&&kind[..]))
                || self.may_be_led_by(|| {
                    after.cluster_overrides(kind, self.own_namespace.unwrap_or(""))
                });
            let for_kind = self.selectors().filter(|selector| selector.get("kind").text() == kind);
            workloads.extend(if is_open { listed.all() } else { listed.for_selectors(for_kind) });
        }
        workloads.sort_by(|a, b| namespace_of(a).cmp(namespace_of(b)));
        workloads
    }

    /// `edited` are its forms in the object's namespace, with what is derived from them.
    fn may_bear_on(&self, object: Value<'_>, edited: &[Value<'_>], after: &InForce<'_>) -> bool {
        let subject = Subject::of(object);
        let is_dependency = subject.api_version == "v1" && DEPENDENCIES.contains(&subject.kind);
        edited.iter().any(|policy| {
            selects(*policy, &subject).is_some() || (is_dependency && brings_dependencies(*policy))
        }) || self.may_be_led_by(|| after.overriding(Scope::Cluster, object))
    }
}

fn namespace_of(workload: &Document) -> &str {
    workload.root().at(&["metadata", "namespace"]).text()
}

impl OnPolicy {
    pub(super) fn validate(
        &self,
        context: &Context<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        let request = &context.request;
        let (old, new) = (request.old_object, request.object);
        if !old.is_null() && !new.is_null() && old.get("spec") == new.get("spec") {
            return Ok(());
        }
        if self.is_override && !new.is_null() && context.is_judged(None) {
            refuse_unseen(new, findings);
        }
        let name = request.object_name();
        let own_namespace = request.is_namespaced().then_some(request.namespace);
        let forms = Vec::from_iter([old, new].into_iter().filter_map(Value::present));
        let edit = Edit { forms, is_override: self.is_override, own_namespace };
        let (mut reach, selects_all) = (Reach::default(), edit.selects_all());
        edit.forms.iter().for_each(|policy| reach.add_selected(*policy));
        // Where the selectors alone say what to read, and there is none of it, no other policy is needed.
        let is_plain = !selects_all && !edit.brings_dependencies() && !new.is_null();
        let lists = is_plain.then(|| reach.read(context, own_namespace, findings)).transpose()?;
        let is_idle = match &lists {
            Some(lists) => lists.iter().all(|(_, listed)| listed.is_empty()),
            None => edit.has_nothing_to_override(context)?,
        };
        if is_idle {
            return Ok(());
        }
        let (stored, clusters) =
            (Policies::read(context, own_namespace, self.flags.patterns), read_clusters(context));
        let (stored, clusters) = (stored?, clusters?);
        let [before, after] = [old, new].map(|policy| stored.with(self.is_override, &name, policy));
        edit.forms.iter().for_each(|policy| reach.add(*policy, &after));
        let bound = match own_namespace {
            // Such an edit changes no override for the clusters that only a binding accounts for.
            _ if !self.is_override => Ok(Bindings::default()),
            Some(own) => Bindings::list(context, Some([own].into())),
            None => Bindings::list(context, reach.namespaces().filter(|_| !selects_all)),
        };
        if selects_all {
            stored.propagation().for_each(|policy| reach.add(policy, &after));
            reach.0.entry(("v1", "Namespace")).or_default();
            for (name, binding) in bound.iter().flat_map(Bindings::iter) {
                let text = |key| bindings::resource(binding.root()).get(key).text();
                let kind = (text("apiVersion"), text("kind"));
                reach.0.entry(kind).or_default().insert(&name.namespace);
            }
        }
        if new.is_null() {
            // What neither overrides nor shares can change is not read. Or a kind that we may not list
            // would keep the policy, and its namespace, from being deleted.
            reach.0.retain(|(api_version, kind), _| {
                after.may_override(kind) || matches!(group_of(api_version), Some("apps" | "batch"))
            });
        }
        let lists = lists.map_or_else(|| reach.read(context, own_namespace, findings), Ok)?;
        let bound = bound?;
        let by_namespace = [before.by_namespace(), after.by_namespace()];
        let workloads = edit.workloads(&lists, &by_namespace[1](own_namespace.unwrap_or("")));

        let kind = GroupKind { group: request.group.into(), kind: request.kind.into() };
        let mut judging = Judging { context, findings, policy: Some(ObjectRef { kind, name }) };
        let (mut effects, mut has_warned) = (Effects::default(), false);
        for workloads in workloads.chunk_by(|a, b| namespace_of(a) == namespace_of(b)) {
            let namespace = namespace_of(&workloads[0]);
            if kinds::is_reserved(namespace) || context.is_exempt(namespace) {
                continue;
            }
            let [before, after] = by_namespace.each_ref().map(|in_force| in_force(namespace));
            context
                .budget
                .charge(after.propagation.derived_count() + after.overrides.derived_count())?;
            let sorts = [&before, &after]
                .map(|all| if self.is_override { &all.overrides } else { &all.propagation });
            let edited = Vec::from_iter(sorts.into_iter().flat_map(Reaching::edited));
            for workload in workloads.iter().filter(|workload| is_in_play(context, workload.root()))
            {
                context.budget.charge(1)?;
                let binding = bound.of(workload.root());
                let binding = binding.map_or(Value::null(), |binding| binding.root());
                let mut versions = versions_of(context, workload.root(), binding, &after)?;
                versions.retain(|object| edit.may_bear_on(object.root(), &edited, &after));
                for object in &versions {
                    context.budget.charge(STEPS_PER_WORKLOAD)?;
                    let (before, after) = context.for_stored(object, |budget| {
                        let copies = |policies| {
                            copies::of(object.root(), binding, policies, &clusters, budget)
                        };
                        Ok((copies(&before)?, copies(&after)?))
                    })?;
                    has_warned =
                        has_warned || warn_of_assumptions(&after, &clusters, judging.findings);
                    effects.add(&after);
                    judging.judge(object.root(), &after, &before)?;
                }
            }
        }
        for cause in effects.idle().filter(|cause| cause.object == judging.policy) {
            judging
                .findings
                .notice(judging.finding(cause, "changes nothing in the objects that it selects"));
        }
        Ok(())
    }
}
