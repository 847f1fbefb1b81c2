//! Warns of a workload whose binding the quota will refuse. Otherwise its own write succeeds, and only a
//! condition on the binding tells.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Finding, Findings, Listing, Logic, Needs, ObjectName, ObjectRef, Pointing,
    Query, Rule, Usage, workload,
};
use portcullis_schema::{GroupKind, Scope};
use portcullis_value::{Document, FieldPath, Value};
use serde_json::{Value as Json, json};

use super::{add, advisory, amounts, in_namespace, limits_of, quotas, usage};
use crate::clusters::{Share, may_choose, replicas_of, shares};
use crate::index::IndexedPolicies;
use crate::kinds::{self, clusters};
use crate::ranking::{Rank, Subject};

const WORKLOADS: [(&str, &str); 4] =
    [("apps", "Deployment"), ("apps", "ReplicaSet"), ("apps", "StatefulSet"), ("batch", "Job")];

pub(super) fn rules(is_offline: bool) -> Vec<Rule> {
    let kind = |(group, kind): (&str, &str)| GroupKind { group: group.into(), kind: kind.into() };
    let workloads: Vec<_> =
        WORKLOADS.iter().filter_map(|id| workload(&kind(*id)).cloned()).collect();
    let mut reads_if_cached = vec![quotas(), clusters()];
    reads_if_cached.extend([Scope::Namespaced, Scope::Cluster].map(kinds::propagation));
    let mut needs = Needs { reads_if_cached, ..Needs::reading([kinds::bindings()]) };
    if is_offline {
        // So that each manifest is judged beside the bindings of all the others.
        needs.reads_if_cached.extend(workloads.clone());
        needs.creates.push(kinds::bindings());
    }
    let logic = Logic::of((), needs).validating(foretell).audited(false).build();
    workloads.into_iter().map(|kind| advisory(kind, logic.clone())).collect()
}

/// The containers' sum, raised to the largest init container, plus the overhead. A limit stands in for a
/// missing request.
fn pod_request(workload: Value<'_>) -> Usage {
    let pod = workload.at(&["spec", "template", "spec"]);
    let of_container = |container: Value<'_>| {
        let [requests, limits] =
            ["requests", "limits"].map(|key| container.at(&["resources", key]));
        let mut request = amounts(limits, 1);
        request.retain(|resource, _| requests.get(resource).is_null());
        request.extend(amounts(requests, 1));
        request
    };
    let mut total = Usage::new();
    pod.get("containers").items().for_each(|container| add(&mut total, of_container(container)));
    for (resource, amount) in pod.get("initContainers").items().flat_map(of_container) {
        let greatest = total.entry(resource).or_default();
        *greatest = amount.max(*greatest);
    }
    add(&mut total, amounts(pod.get("overhead"), 1));
    total
}

fn claiming_policy(context: &Context<'_>) -> Result<Option<Arc<Document>>, Abort> {
    let request = &context.request;
    let subject = Subject::of(request.object);
    let own = in_namespace(&kinds::propagation(Scope::Namespaced), context);
    let near = |listing: Listing| match context.indexed(&Query::CachedList(listing.clone())) {
        Some(all) => IndexedPolicies::from(all).near(listing.namespace.as_deref(), &subject),
        None => context.list_cached(&listing),
    };
    let policies = [own, Listing::of(&kinds::propagation(Scope::Cluster))].map(near).concat();
    context.budget.charge(policies.len())?;
    let ranked = policies.iter().filter_map(|policy| {
        let rank = Rank::of(policy.root(), &subject)?;
        Some(((!rank.has_claimed(request.object), rank), policy))
    });
    Ok(ranked.min_by_key(|(rank, _)| *rank).map(|(_, policy)| policy.clone()))
}

/// How often the replicas are sure to run. Where the scheduler has a choice, that is once.
fn copies(placement: Value<'_>, context: &Context<'_>) -> Result<i64, Abort> {
    if ["spreadConstraints", "clusterAffinities"].iter().any(|key| placement.get(key).has_items()) {
        return Ok(1);
    }
    let known = context.list_cached(&Listing::of(&clusters()));
    context.budget.charge(known.len())?;
    let is_chosen = |cluster: &Value<'_>| {
        may_choose(placement, *cluster) && !cluster.at(&["spec", "taints"]).has_items()
    };
    let chosen: Vec<_> = known.iter().map(|cluster| cluster.root()).filter(is_chosen).collect();
    let whole = shares(placement, &chosen, 0).into_iter().filter(|share| *share == Share::All);
    Ok(whole.count().try_into().unwrap_or(1).max(1))
}

fn foretell((): &(), context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
    let (object, old) = (context.request.object, context.request.old_object);
    let quotas = context.list_cached(&in_namespace(&quotas(), context));
    let Some(replicas) = replicas_of(object).filter(|_| !quotas.is_empty()) else { return Ok(()) };
    let Some(policy) = claiming_policy(context)? else { return Ok(()) };
    context.budget.charge(object.json_size())?;
    let copies = copies(policy.root().at(&["spec", "placement"]), context)?;
    let needed = |workload: Value<'_>| -> Usage {
        let count = replicas_of(workload).unwrap_or(0).saturating_mul(copies);
        pod_request(workload).into_iter().map(|(name, each)| (name, each.times(count))).collect()
    };
    let (wanted, had) = (needed(object), needed(old));
    let mut limits = limits_of(&quotas, &FieldPath::of(&["spec"]));
    limits.retain(|limit| {
        wanted.get(&limit.resource).copied().unwrap_or_default()
            > had.get(&limit.resource).copied().unwrap_or_default()
    });

    let (kind, request) = (kinds::bindings().gvk, &context.request);
    let name = kinds::binding_name(request.name, request.kind);
    let own =
        ObjectRef { kind: kind.group_kind(), name: ObjectName::new(request.namespace, &name) };
    let usage_of = |binding: &Document| usage(binding.root());
    for (limit, taken) in context.exceeded_limits(&own, &wanted, &limits, usage_of)? {
        let wanted = wanted.get(&limit.resource).copied().unwrap_or_default();
        let problem = format!("Karmada will not schedule it: {}", limit.exceeded(wanted, taken));
        findings.notice(Finding::at(limit.field.clone(), Pointing::Key, problem));
    }
    let each =
        pod_request(object).into_iter().map(|(name, amount)| (name, amount.written_like("")));
    let binding = json!({
        "apiVersion": kind.api_version(), "kind": kind.kind,
        "metadata": {"name": name, "namespace": request.namespace},
        "spec": {
            "replicaRequirements": {"resourceRequest": each.collect::<Json>()},
            // Which clusters they are is up to the scheduler.
            "clusters": [{"replicas": replicas.saturating_mul(copies)}],
        },
    });
    findings.foresee(own, binding.into());
    Ok(())
}
