//! Holds the ResourceBindings of a namespace to its FederatedResourceQuotas.

mod forecast;
mod status;

use std::sync::Arc;

use portcullis_admission::{
    Abort, Action, Amount, Context, FailurePolicy, Findings, Limit, Listing, Logic, Needs, Reach,
    Rule, Usage,
};
use portcullis_provider::Parts;
use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::{Document, Field, FieldPath, Value, one_line};

use crate::takeover::resource_request;
use crate::{Flags, kinds};

/// It is no guard: a quota that only warns would be counted by nobody.
const RULE: &str = "karmada-quota";
const NOT_ENFORCED: &str = "limits nothing: Portcullis has taken over from karmada-webhook, and \
                            enforces quota only with --karmada-quota";

pub(crate) fn add_to(parts: &mut Parts, flags: Flags, is_offline: bool) {
    let needs = Needs { reads_live: vec![quotas()], ..Needs::NOTHING };
    let logic = Logic::of((), needs).with_quota(usage, limits).validating(refuse_unreadable);
    let mut counting = Rule::guard(RULE, kinds::bindings(), logic.audited(false).build());
    counting.scope.reach = Reach::Everywhere;
    let rules = if flags.quota { &mut parts.rules } else { &mut parts.disabled };
    rules.push(counting);
    rules.extend(forecast::rules(is_offline));
    if flags.takeover {
        let logic = Logic::of(flags.quota, Needs::NOTHING).validating(advise);
        parts.rules.push(advisory(quotas(), logic.build()));
        parts.controllers.push(Arc::new(status::QuotaStatus { is_enforced: flags.quota }));
    }
}

fn advisory(kind: Resource, logic: Arc<Logic>) -> Rule {
    let (action, failure_policy) = (Action::Warn, FailurePolicy::Ignore);
    Rule { action, failure_policy, ..Rule::guard(RULE, kind, logic) }
}

fn quotas() -> Resource {
    let gvk = Gvk::new("policy.karmada.io", "v1alpha1", "FederatedResourceQuota");
    Resource::new(gvk, "federatedresourcequotas", Scope::Namespaced)
}

fn add(total: &mut Usage, more: Usage) {
    for (resource, amount) in more {
        let sum = total.entry(resource).or_default();
        *sum = *sum + amount;
    }
}

/// A list of resources, so many times over.
fn amounts(list: Value<'_>, count: i64) -> Usage {
    let read = |(name, value): (&str, _)| Some((name.to_owned(), Amount::of(value)?.times(count)));
    list.entries().filter_map(read).filter(|(_, amount)| *amount > Amount::ZERO).collect()
}

/// A negative count frees nothing.
fn replicas(holder: Value<'_>) -> i64 {
    holder.get("replicas").as_int().unwrap_or(0).max(0)
}

fn usage(binding: Value<'_>) -> Usage {
    let [clusters, components] = ["clusters", "components"].map(|key| binding.at(&["spec", key]));
    if !components.has_items() {
        let scheduled = clusters.items().map(replicas).fold(0, i64::saturating_add);
        return amounts(resource_request(binding), scheduled);
    }
    let (copies, mut total) =
        (i64::try_from(clusters.items().len()).unwrap_or(i64::MAX), Usage::new());
    for component in components.items() {
        let request = component.at(&["replicaRequirements", "resourceRequest"]);
        add(&mut total, amounts(request, replicas(component).saturating_mul(copies)));
    }
    total
}

/// What cannot be counted must not pass as nothing. Karmada's CRDs let little of it through.
fn refuse_unreadable((): &(), context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
    let (binding, old) = (context.request.object, context.request.old_object);
    if binding.get("spec") == old.get("spec") {
        return Ok(());
    }
    context.budget.charge(binding.get("spec").json_size())?;
    let spec = Field::root(binding).get("spec");
    let mut requests = vec![spec.at(&["resource", "resourcePerReplicas"])];
    let (clusters, components) = (spec.get("clusters"), spec.get("components"));
    for holder in components.items().chain([spec.clone()]) {
        requests.push(holder.at(&["replicaRequirements", "resourceRequest"]));
    }
    for (_, quantity) in requests.iter().flat_map(Field::entries) {
        if Amount::of(*quantity).is_none() {
            findings.refuse(&quantity, "must be a quantity, such as 500m or 2Gi");
        }
    }
    for count in clusters.items().chain(components.items()).map(|holder| holder.get("replicas")) {
        if !count.is_null() && count.as_int().is_none() {
            findings.refuse(&count, "must be an integer");
        }
    }
    Ok(())
}

fn in_namespace(kind: &Resource, context: &Context<'_>) -> Listing {
    Listing { namespace: Some(context.request.namespace.to_owned()), ..Listing::of(kind) }
}

/// They are read live, so that a quota counts from the moment it is stored.
fn limits(context: &Context<'_>) -> Result<Vec<Limit>, Abort> {
    let stored = context.list(&in_namespace(&quotas(), context))?;
    Ok(limits_of(&stored, &FieldPath::of(&["spec", "clusters"])))
}

fn limits_of(quotas: &[Arc<Document>], field: &FieldPath) -> Vec<Limit> {
    let of_one = |quota: &Arc<Document>| {
        let name = one_line(quota.root().at(&["metadata", "name"]).text());
        let limit = |(resource, most): (&str, Value<'_>)| Limit {
            resource: resource.to_owned(),
            most: Amount::of(most).unwrap_or(Amount::ZERO),
            written: most.as_str().map_or_else(|| most.to_json().to_string(), String::from),
            source: format!("FederatedResourceQuota \"{name}\""),
            field: field.clone(),
        };
        Vec::from_iter(quota.root().at(&["spec", "overall"]).entries().map(limit))
    };
    quotas.iter().flat_map(of_one).collect()
}

/// With static assignments, the members' own ResourceQuotas do the limiting.
fn is_only_overall(quota: Value<'_>) -> bool {
    !quota.at(&["spec", "staticAssignments"]).has_items()
        && quota.at(&["spec", "overall"]).entries().next().is_some()
}

/// Whether a binding can ask for a resource of this name.
fn is_requested(name: &str) -> bool {
    let is_extended = name.split_once('/').is_some_and(|(domain, _)| {
        domain.contains('.')
            && !domain.starts_with("requests.")
            && !domain.starts_with("limits.")
            && !domain.ends_with(".storageclass.storage.k8s.io")
    });
    is_extended
        || name.starts_with("hugepages-")
        || ["cpu", "memory", "ephemeral-storage"].contains(&name)
}

fn advise(is_enforced: &bool, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
    let overall = Field::root(context.request.object).at(&["spec", "overall"]);
    if !is_only_overall(context.request.object) {
        return Ok(());
    }
    if !is_enforced {
        findings.advise(&overall, NOT_ENFORCED);
        return Ok(());
    }
    for (name, limit) in overall.entries().filter(|(name, _)| !is_requested(name)) {
        let plain = name.strip_prefix("requests.").filter(|plain| is_requested(plain));
        let remedy = plain.map(|plain| format!("; write {}", one_line(plain))).unwrap_or_default();
        let problem =
            "limits nothing, since bindings count only the requests of Pods, by their plain names";
        findings.advise(&limit, format_args!("{problem}{remedy}"));
    }
    Ok(())
}
