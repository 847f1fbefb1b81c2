//! The edit of a propagation or override policy, judged by what it does to the stored workloads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use portcullis_admission::{Abort, Context, Finding, Findings, Listing, ObjectRef, ObjectsOfKind};
use portcullis_schema::names::is_dns_label;
use portcullis_schema::{GroupKind, Gvk, Resource, Scope};
use portcullis_value::{Document, Field, Value};

use super::judging::{Effects, Judging};
use super::policies::{InForce, Policies, selects};
use super::targets::DEPENDENCIES;
use super::{bindings, copies, group_of, read_clusters, versions_of, warn_of_assumptions};
use crate::derived::is_leaving;
use crate::ranking::Subject;
use crate::{Flags, kinds, overriders};

/// With more, one list of all namespaces is cheaper.
const MAX_NAMESPACES: usize = 8;
/// The price of working out one workload's copies, which bounds how many one edit can bear on.
const STEPS_PER_WORKLOAD: usize = 400;
/// The fields of `metadata` that come and go without a write that we judge.
const UNSEEN: [&str; 5] = [
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "managedFields",
    "resourceVersion",
];

pub(super) struct OnPolicy {
    pub(super) flags: Flags,
    pub(super) is_override: bool,
}

fn selectors(policy: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    policy.at(&["spec", "resourceSelectors"]).items()
}

fn brings_dependencies(policy: Value<'_>) -> bool {
    policy.at(&["spec", "propagateDeps"]).is_true()
}

/// Karmada goes on updating a deleted workload for as long as a finalizer keeps it.
fn is_in_play(context: &Context<'_>, workload: Value<'_>) -> bool {
    let Subject { kind, name, .. } = Subject::of(workload);
    kind != "Namespace" || !(is_leaving(workload) || context.is_exempt(name))
}

/// Kinds, each with its namespaces. An empty one stands for all.
#[derive(Default)]
struct Reach<'p>(BTreeMap<(&'p str, &'p str), BTreeSet<&'p str>>);

impl<'p> Reach<'p> {
    fn add_selected(&mut self, policy: Value<'p>) {
        for selector in selectors(policy) {
            let text = |key| selector.get(key).text();
            let namespace = Some(text("namespace")).filter(|name| is_dns_label(name));
            self.0
                .entry((text("apiVersion"), text("kind")))
                .or_default()
                .insert(namespace.unwrap_or(""));
        }
    }

    fn add(&mut self, policy: Value<'p>, all: &Policies) {
        self.add_selected(policy);
        for kind in DEPENDENCIES
            .into_iter()
            .filter(|kind| brings_dependencies(policy) && all.may_override(kind))
        {
            self.0.entry(("v1", kind)).or_default().insert("");
        }
    }

    /// `None` if one list of all is needed, or cheaper.
    fn namespaces(&self) -> Option<BTreeSet<&'p str>> {
        let all = BTreeSet::from_iter(self.0.values().flatten().copied());
        let is_narrow = !all.contains("") && (1..=MAX_NAMESPACES).contains(&all.len());
        is_narrow.then_some(all)
    }

    /// The stored objects. Those of a kind that no rule is about count only where they are at hand.
    fn read(
        &self,
        context: &Context<'_>,
        own_namespace: Option<&str>,
        findings: &mut Findings,
    ) -> Result<Vec<Arc<Document>>, Abort> {
        let mut kinds = BTreeMap::<GroupKind, (&Resource, BTreeSet<&str>)>::new();
        for ((api_version, kind), namespaces) in &self.0 {
            let served =
                Gvk::parse(api_version, kind).and_then(|gvk| context.discovery()?.find(&gvk));
            if let Some(resource) =
                served.filter(|r| r.scope == Scope::Namespaced || own_namespace.is_none())
            {
                kinds
                    .entry(resource.gvk.group_kind())
                    .or_insert((resource, BTreeSet::new()))
                    .1
                    .extend(namespaces);
            }
        }
        let mut lists = Vec::new();
        for (resource, namespaces) in kinds.into_values() {
            let is_narrow = resource.scope == Scope::Namespaced
                && !namespaces.contains("")
                && namespaces.len() <= MAX_NAMESPACES;
            let namespaces = match own_namespace {
                None if is_narrow => namespaces.into_iter().map(Some).collect(),
                own => vec![own],
            };
            let may_list = context.may_list(resource);
            if !may_list && context.is_judged(Some(resource)) {
                findings.notice(Finding::new(format_args!(
                    "stored objects of kind {} are not read, so each is judged at its next write, and by the audit",
                    resource.gvk.kind
                )));
                continue;
            }
            // All are asked for before one fails, so that they are fetched together.
            lists.extend(namespaces.into_iter().map(|namespace| {
                let listing =
                    Listing { namespace: namespace.map(String::from), ..Listing::of(resource) };
                if may_list { context.list(&listing) } else { Ok(context.list_cached(&listing)) }
            }));
        }
        Ok(lists.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
    }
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
        if self.is_idle(context, own_namespace, findings)? {
            return Ok(());
        }
        let (stored, clusters) =
            (Policies::read(context, own_namespace, self.flags.patterns), read_clusters(context));
        let (stored, clusters) = (stored?, clusters?);
        let [before, after] = [old, new].map(|policy| stored.with(self.is_override, &name, policy));
        let (mut reach, mut selects_all) = (Reach::default(), false);
        for policy in [old, new].into_iter().filter_map(Value::present) {
            reach.add(policy, &after);
            selects_all |= self.is_override && selectors(policy).next().is_none();
        }
        let bound = match own_namespace {
            // Such an edit changes no override for the clusters that only a binding accounts for.
            _ if !self.is_override => Ok(ObjectsOfKind::default()),
            Some(own) => bindings::list(context, Some([own].into())),
            None => bindings::list(context, reach.namespaces().filter(|_| !selects_all)),
        };
        if selects_all {
            stored.propagation().for_each(|policy| reach.add(policy, &after));
            reach.0.entry(("v1", "Namespace")).or_default();
            for (name, binding) in bound.iter().flat_map(ObjectsOfKind::iter) {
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
        let mut workloads = reach.read(context, own_namespace, findings)?;
        let bound = bound?;
        workloads.sort_by_cached_key(|workload| Subject::of(workload.root()).namespace.to_owned());

        let kind = GroupKind { group: request.group.into(), kind: request.kind.into() };
        let mut judging = Judging { context, findings, policy: Some(ObjectRef { kind, name }) };
        let (mut effects, mut has_warned) = (Effects::default(), false);
        let by_namespace = [before.by_namespace(), after.by_namespace()];
        let namespace_of = |workload: &Document| Subject::of(workload.root()).namespace.to_owned();
        for workloads in workloads.chunk_by(|a, b| namespace_of(a) == namespace_of(b)) {
            let namespace = namespace_of(&workloads[0]);
            if kinds::is_reserved(&namespace) || context.is_exempt(&namespace) {
                continue;
            }
            let [before, after] = by_namespace.each_ref().map(|in_force| in_force(&namespace));
            context.budget.charge(after.propagation.len() + after.overrides.len())?;
            let edited = self.edited(&before, &after);
            for workload in workloads.iter().filter(|workload| is_in_play(context, workload.root()))
            {
                context.budget.charge(1)?;
                let binding = bound.get(&bindings::name_for(workload.root()));
                let binding = binding.map_or(Value::null(), |binding| binding.root());
                let mut versions = versions_of(context, workload.root(), binding, &after)?;
                versions.retain(|object| self.may_bear_on(object.root(), &edited, &after));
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

    /// Whether the edit plainly bears on no workload. That spares going through the other policies.
    fn is_idle(
        &self,
        context: &Context<'_>,
        own_namespace: Option<&str>,
        findings: &mut Findings,
    ) -> Result<bool, Abort> {
        let edited = [context.request.old_object, context.request.object].map(Value::present);
        let mut edited = edited.into_iter().flatten();
        let is_open = |policy| {
            brings_dependencies(policy) || (self.is_override && selectors(policy).next().is_none())
        };
        if !edited.clone().any(is_open) && !context.request.object.is_null() {
            let (mut reach, mut remarks) = (Reach::default(), Findings::default());
            edited.by_ref().for_each(|policy| reach.add_selected(policy));
            let is_idle = reach.read(context, own_namespace, &mut remarks)?.is_empty();
            if is_idle {
                findings.absorb(remarks, |remark| remark);
            }
            return Ok(is_idle);
        }
        let Some(namespace) = own_namespace.filter(|_| self.is_override) else { return Ok(false) };
        let within =
            |kind: Resource| Listing { namespace: Some(namespace.into()), ..Listing::of(&kind) };
        let senders = [
            within(kinds::propagation(Scope::Namespaced)),
            within(kinds::bindings()),
            Listing::of(&kinds::propagation(Scope::Cluster)),
        ];
        let senders = senders.map(|listing| context.list(&listing));
        Ok(senders.into_iter().collect::<Result<Vec<_>, _>>()?.iter().all(Vec::is_empty))
    }

    /// The policies that are in force only before the request, or only after it.
    fn edited<'p>(&self, before: &'p InForce, after: &'p InForce) -> Vec<Value<'p>> {
        let [before, after] = [before, after]
            .map(|all| if self.is_override { &all.overrides } else { &all.propagation });
        let only_in = |these: &'p [Arc<Document>], those: &[Arc<Document>]| {
            let shared = BTreeSet::from_iter(those.iter().map(Arc::as_ptr));
            these
                .iter()
                .filter(move |policy| !shared.contains(&Arc::as_ptr(policy)))
                .map(|policy| policy.root())
        };
        only_in(before, after).chain(only_in(after, before)).collect()
    }

    fn may_bear_on(&self, object: Value<'_>, edited: &[Value<'_>], after: &InForce) -> bool {
        let subject = Subject::of(object);
        let is_dependency = subject.api_version == "v1" && DEPENDENCIES.contains(&subject.kind);
        edited.iter().any(|policy| {
            selects(*policy, &subject).is_some() || (is_dependency && brings_dependencies(*policy))
        })
        // A cluster's policy may change the labels or the name by which a namespace's selects.
        || (self.is_override && !after.overriding(Scope::Cluster, object).is_empty())
    }
}

/// The API server sends us only the kinds that rules are about. An override that made one of those out of
/// another kind would get past them. So would one that fails for now, and applies after a write that we
/// do not see.
fn refuse_unseen(policy: Value<'_>, findings: &mut Findings) {
    let keeps_group = |value: Value<'_>| {
        let is_same = |selector: Value<'_>| {
            group_of(selector.get("apiVersion").text()) == group_of(value.text())
        };
        value.as_str().is_some()
            && selectors(policy).next().is_some()
            && selectors(policy).all(is_same)
    };
    let mut check = |pointer: Field<'_>, value: Value<'_>| {
        // Karmada's patches skip whatever stands before the first slash.
        let steps = pointer.text().split_once('/').map_or(pointer.text(), |(_, steps)| steps);
        let steps = steps.trim_matches('/');
        if matches!(steps, "" | "kind") || (steps == "apiVersion" && !keeps_group(value)) {
            findings.refuse(
                &pointer,
                "must leave the object's kind and API group alone, since rules go by them",
            );
        }
        let in_metadata = steps.strip_prefix("metadata/").and_then(|rest| rest.split('/').next());
        if steps.starts_with("status/") || in_metadata.is_some_and(|key| UNSEEN.contains(&key)) {
            findings.refuse(
                &pointer,
                "must not depend on a field that changes without admission, and that no cluster gets",
            );
        }
    };
    for (_, overriders) in overriders::rules(policy) {
        overriders
            .get("plaintext")
            .items()
            .for_each(|edit| check(edit.get("path"), *edit.get("value")));
        overriders
            .get("fieldOverrider")
            .items()
            .for_each(|edit| check(edit.get("fieldPath"), Value::null()));
        let predicates = overriders.get("imageOverrider").items().map(|edit| edit.get("predicate"));
        predicates
            .filter(|predicate| predicate.is_map())
            .for_each(|p| check(p.get("path"), Value::null()));
    }
}
