//! The guard that has the rules of users judge a workload as each member cluster would get it.

mod bindings;
mod copies;
mod in_force;
mod judging;
mod on_policy;
mod overridden_fields;
mod policies;
mod reach;
mod reaching;
mod targets;

use std::collections::BTreeSet;
use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Derivation, FailurePolicy, Finding, Findings, Logic, Match, Mismatch, Needs,
    ObjectName, ObjectsOfKind, Operation, Rule, Subject as Kinds, Target,
};
use portcullis_schema::{Discovery, Gvk, Resource, Scope, pod_template_path, split_api_version};
use portcullis_value::{Document, Value};

use crate::kinds::clusters;
use crate::ranking::{Precision, Subject, selectors};
use crate::{Flags, kinds};
use copies::Copies;
use in_force::InForce;
use judging::{Effects, Judging};
use on_policy::OnPolicy;
use policies::Policies;

pub(crate) const GUARD: &str = "karmada-members";

fn needs() -> Needs {
    let of_scope = |scope| [kinds::propagation(scope), kinds::overrides(scope)];
    let watched = of_scope(Scope::Cluster).into_iter().chain([clusters()]);
    let live = [of_scope(Scope::Namespaced), [kinds::bindings(), kinds::cluster_bindings()]];
    Needs { reads_live: live.concat(), ..Needs::reading(watched) }
}

pub(crate) fn rules(flags: Flags) -> Vec<Rule> {
    let beside_karmada =
        |scope: Match| scope.only_beside(kinds::propagation(Scope::Namespaced).gvk.group_kind());
    // An override that fails is worth refusing for these even where no rule is about them.
    let discovery = Discovery::kubernetes();
    let workloads = discovery.resources().filter(|resource| {
        pod_template_path(&resource.gvk.group, &resource.gvk.kind).is_some()
            && ["apps", "batch"].contains(&resource.gvk.group.as_str())
    });
    let mut workloads = Vec::from_iter(workloads.map(|resource| Resource::clone(resource)));
    workloads.sort_by_key(|resource| resource.gvk.to_string());
    let subjects =
        workloads.into_iter().map(Kinds::Known).chain([Kinds::Kind { group: None, kind: None }]);
    let targets = subjects.map(|subject| Target::new(subject, Operation::WRITES));
    let logic = Logic::of(OnWorkload(flags), needs()).validating(OnWorkload::validate);
    // While we are down, the rules of users decide whether a workload may be written.
    let on_workload = Rule {
        failure_policy: FailurePolicy::Ignore,
        scope: beside_karmada(Match::new(targets.collect())),
        ..Rule::guard(GUARD, clusters(), logic.deriving(Derivation::Copies).build())
    };
    let on_policy = |(resource, is_override): (Resource, bool)| {
        let logic =
            Logic::of(OnPolicy { flags, is_override }, needs()).validating(OnPolicy::validate);
        // An audit sees the same from the workloads' side.
        let logic = logic.deriving(Derivation::CopiesOfOthers).audited(false).build();
        let operations = [Operation::Create, Operation::Update, Operation::Delete];
        let scope = beside_karmada(Match::of(resource.clone(), &operations));
        Rule { scope, ..Rule::guard(GUARD, resource, logic) }
    };
    let of_scope = |scope| [(kinds::propagation(scope), false), (kinds::overrides(scope), true)];
    let policies = [Scope::Namespaced, Scope::Cluster].into_iter().flat_map(of_scope);
    policies.map(on_policy).chain([on_workload]).collect()
}

fn group_of(api_version: &str) -> Option<&str> {
    split_api_version(api_version).map(|(group, _)| group)
}

/// An object in each version in which a policy or its binding names it, and as it is. Karmada reads
/// it in one version, whichever it was written in.
fn versions_of(
    context: &Context<'_>,
    object: Value<'_>,
    binding: Value<'_>,
    policies: &InForce<'_>,
) -> Result<Vec<Document>, Abort> {
    let written = Subject::of(object);
    let is_other = |api_version: &&str| {
        *api_version != written.api_version
            && group_of(api_version) == group_of(written.api_version)
    };
    let bound = bindings::resource(binding).get("apiVersion").as_str();
    let mut others = BTreeSet::from_iter(bound.filter(is_other));
    for policy in policies.propagation.near(object) {
        for selector in selectors(policy) {
            let api_version = selector.get("apiVersion").text();
            if selector.get("kind").text() == written.kind
                && is_other(&api_version)
                && Precision::best(policy, &Subject { api_version, ..written }).is_some()
            {
                others.insert(api_version);
            }
        }
    }
    let served = |api_version| context.discovery()?.find(&Gvk::parse(api_version, written.kind)?);
    let converted = others.into_iter().filter_map(served).map(|resource| {
        resource.convert(object).map(Document::from).ok_or_else(|| {
            let (kind, wanted) = (&resource.gvk.kind, resource.gvk.api_version());
            Abort::Failed(format!(
                "Karmada propagates this {kind} as {wanted}, and only an API server can convert it; \
                 write it as {wanted}"
            ))
        })
    });
    [Ok(object.into())].into_iter().chain(converted).collect()
}

fn read_clusters(context: &Context<'_>) -> Result<ObjectsOfKind, Abort> {
    context.objects_of(&clusters().gvk.group_kind())
}

fn warn_of_assumptions(copies: &Copies, clusters: &ObjectsOfKind, findings: &mut Findings) -> bool {
    let has_assumed =
        clusters.iter().next().is_none() && copies.iter().any(|(target, _)| target.is_assumed());
    if has_assumed {
        findings.notice(Finding::new(
            "no Cluster is known, so the overrides that choose clusters by labels or fields were tried \
             one selector at a time; offline, give the Clusters with --inventory",
        ));
    }
    has_assumed
}

struct OnWorkload(Flags);

impl OnWorkload {
    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        if !self.judge(context, findings)? {
            findings.pass_over(Mismatch::Other("no policy propagates it"));
        }
        Ok(())
    }

    /// Says whether any cluster gets the object.
    fn judge(&self, context: &Context<'_>, findings: &mut Findings) -> Result<bool, Abort> {
        let request = &context.request;
        let namespace = if request.is_namespaced() { request.namespace } else { "" };
        if kinds::is_reserved(namespace) {
            return Ok(false);
        }
        let (stored, clusters) =
            (Policies::read(context, Some(namespace), self.0.patterns), read_clusters(context));
        let (stored, clusters) = (stored?, clusters?);
        let policies = stored.by_namespace()(namespace);
        if policies.propagation.is_empty() && policies.overrides.is_empty() {
            return Ok(false);
        }
        // In any version, and by any labels: it is only to spare most writes the read.
        let binding = match stored.may_override(request.kind) {
            true => bindings::of(context, request.object)?.unwrap_or_default(),
            false => Arc::default(),
        };
        let binding = binding.root();
        let copies_of =
            |object: Value<'_>| copies::of(object, binding, &policies, &clusters, context.budget);
        let mut is_propagated = false;
        let stored = match request.old_object.present() {
            Some(stored) => versions_of(context, stored, binding, &policies)?,
            None => Vec::new(),
        };
        for object in versions_of(context, request.object, binding, &policies)? {
            let object = object.root();
            let after = copies_of(object)?;
            if after.is_empty() {
                continue;
            }
            is_propagated = true;
            let before = match stored
                .iter()
                .find(|old| old.root().get("apiVersion") == object.get("apiVersion"))
            {
                Some(stored) => copies_of(stored.root())?,
                None => Vec::new(),
            };
            warn_of_assumptions(&after, &clusters, findings);
            let mut judging = Judging { context, findings, policy: None };
            judging.judge(object, &after, &before)?;
            // A policy for many workloads need not change each.
            let mut by_name = policies.overrides.near(object);
            by_name
                .retain(|it| Precision::best(*it, &Subject::of(object)) == Some(Precision::Name));
            let by_name = BTreeSet::from_iter(by_name.into_iter().map(ObjectName::of));
            let mut effects = Effects::default();
            effects.add(&after);
            for cause in effects
                .idle()
                .filter(|cause| cause.object.as_ref().is_some_and(|p| by_name.contains(&p.name)))
            {
                judging.findings.notice(judging.finding(cause, "changes nothing in this object"));
            }
        }
        Ok(is_propagated)
    }
}
