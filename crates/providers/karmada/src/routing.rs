//! What Karmada would do with one resource: who claims it, who loses and why, and what overrides it.

use std::sync::Arc;

use portcullis_admission::{IndexedObjects, Inventory, ObjectName, ObjectRef};
use portcullis_schema::{Resource, Scope};
use portcullis_value::{Document, Value};
use serde::Serialize;

use crate::derived::{Source, is_leaving, origin};
use crate::index::IndexedPolicies;
use crate::ranking::{Precision, Rank, Subject};
use crate::{Flags, kinds};

/// A policy's part in the routing of a resource.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Part {
    /// The policy's kind.
    pub(crate) kind: String,
    /// Its name. A namespaced policy is in the resource's namespace.
    pub(crate) name: String,
    /// The policy whose pattern it was derived from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) derived_from: Option<String>,
    /// Why it has this part.
    pub(crate) reason: String,
}

/// The routing of one resource. The keys are a public interface.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Routing {
    /// The propagation policy that claims it.
    pub(crate) claimed_by: Option<Part>,
    /// The others that select it, best first.
    pub(crate) rivals: Vec<Part>,
    /// The winner's `dependentOverrides` that do not exist. The resource waits for them.
    pub(crate) waits_for: Vec<String>,
    /// The override policies that select it, in the order in which they apply.
    pub(crate) overrides: Vec<Part>,
    /// What else bears on it.
    pub(crate) notes: Vec<String>,
}

/// The kinds that [`route`] looks at.
pub(crate) fn routing_kinds() -> Vec<Resource> {
    [Scope::Namespaced, Scope::Cluster]
        .into_iter()
        .flat_map(|scope| [kinds::propagation(scope), kinds::overrides(scope)])
        .collect()
}

fn part(policy: Value<'_>, reason: String) -> Part {
    let derived_from = origin(policy).map(|(source, _)| source.to_owned());
    Part {
        kind: policy.get("kind").text().into(),
        name: ObjectName::of(policy).name,
        derived_from,
        reason,
    }
}

/// `None` for one of Karmada's own policies, and if the inventory has none.
pub(crate) fn route(
    object: Value<'_>,
    name: &ObjectName,
    inventory: &Inventory,
    flags: Flags,
) -> Option<Routing> {
    let all = routing_kinds();
    let subject = Subject {
        api_version: object.get("apiVersion").text(),
        kind: object.get("kind").text(),
        namespace: &name.namespace,
        name: &name.name,
        labels: Some(object.at(&["metadata", "labels"])),
    };
    let has_none = |resource: &Resource| {
        inventory.stored_objects_of(&resource.gvk.group_kind()).iter().next().is_none()
    };
    if all.iter().any(|r| r.gvk.kind == subject.kind && r.gvk.api_version() == subject.api_version)
        || all.iter().all(has_none)
    {
        return None;
    }
    let mut routing = Routing::default();
    if kinds::is_reserved(subject.namespace) || subject.namespace.starts_with("kube-") {
        routing
            .notes
            .push(format!("by default Karmada ignores what is in namespace {}", subject.namespace));
        return Some(routing);
    }
    let [propagation, overrides] = in_force(&subject, inventory, flags, &mut routing.notes);
    let exists = |name: ObjectName| {
        let scope = if name.namespace.is_empty() { Scope::Cluster } else { Scope::Namespaced };
        overrides.iter().any(|policy| ObjectName::of(policy.root()) == name)
            || inventory
                .get(&ObjectRef { kind: kinds::overrides(scope).gvk.group_kind(), name })
                .is_some_and(|policy| !is_leaving(policy.root()))
    };
    claim(object, &subject, &propagation, exists, &mut routing);

    let mut applied: Vec<_> = overrides
        .iter()
        .map(|policy| policy.root())
        .filter_map(|policy| {
            let selects_all = !policy.at(&["spec", "resourceSelectors"]).has_items();
            let precision =
                Precision::best(policy, &subject).or(selects_all.then_some(Precision::Kind))?;
            let name = ObjectName::of(policy);
            let reason = if selects_all {
                "it has no selectors".into()
            } else {
                format!("it selects {}", precision.words())
            };
            Some(((!name.namespace.is_empty(), precision, name), part(policy, reason)))
        })
        .collect();
    applied.sort_by(|a, b| a.0.cmp(&b.0));
    routing.overrides = applied.into_iter().map(|(_, part)| part).collect();
    Some(routing)
}

/// The propagation and the override policies that may select the subject, with the derived ones of its
/// namespace as they should be.
fn in_force(
    subject: &Subject<'_>,
    inventory: &Inventory,
    flags: Flags,
    notes: &mut Vec<String>,
) -> [Vec<Arc<Document>>; 2] {
    let stored =
        |kind: &Resource| IndexedObjects::from(inventory.stored_objects_of(&kind.gvk.group_kind()));
    let sources = |kind: Resource| Source::written_among(&kind, &stored(&kind));
    let override_sources = sources(kinds::overrides(Scope::Cluster));
    let namespace = Document::from(serde_json::json!({"metadata": {"name": subject.namespace}}));
    [kinds::propagation, kinds::overrides].map(|kind| {
        let near =
            |scope, namespace| IndexedPolicies::from(stored(&kind(scope))).near(namespace, subject);
        let mut policies =
            [near(Scope::Namespaced, Some(subject.namespace)), near(Scope::Cluster, None)].concat();
        for source in sources(kind(Scope::Cluster)).iter().filter(|_| !subject.namespace.is_empty())
        {
            let Some((target, derived)) = source.derive(namespace.root(), &override_sources) else {
                continue;
            };
            let derived = Document::from(derived);
            if flags.patterns {
                policies.retain(|policy| ObjectName::of(policy.root()) != target.name);
                policies.push(derived.into());
            } else if inventory.get(&target).is_none()
                && Precision::best(derived.root(), subject).is_some()
            {
                let source = origin(derived.root()).map_or("", |(source, _)| source);
                notes.push(format!(
                    "a pattern in {} {source} would select it with --karmada-patterns",
                    target.kind.kind
                ));
            }
        }
        policies.retain(|policy| !is_leaving(policy.root()));
        policies
    })
}

fn claim(
    object: Value<'_>,
    subject: &Subject<'_>,
    policies: &[Arc<Document>],
    override_exists: impl Fn(ObjectName) -> bool,
    routing: &mut Routing,
) {
    let mut ranked: Vec<_> = policies
        .iter()
        .filter_map(|policy| Some((Rank::of(policy.root(), subject)?, policy.root())))
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let holder = ranked.iter().position(|(rank, _)| rank.has_claimed(object));
    if ranked.is_empty() {
        return;
    }
    let (best, winner) = ranked.remove(holder.unwrap_or(0));
    let reason = match holder {
        Some(_) => "it has claimed the resource already".to_owned(),
        None => {
            format!("it selects {} with priority {}", best.precision.0.words(), best.priority.0)
        }
    };
    routing.claimed_by = Some(part(winner, reason));
    routing.rivals = ranked
        .iter()
        .map(|(rank, policy)| part(*policy, why_it_loses(rank, *policy, &best)))
        .collect();
    let exists = |awaited: &str| {
        let namespace = if best.is_cluster_wide { "" } else { subject.namespace };
        override_exists(ObjectName::new(namespace, awaited))
    };
    let awaited = winner.at(&["spec", "dependentOverrides"]).items().map(Value::text);
    routing.waits_for = awaited.filter(|name| !exists(name)).map(String::from).collect();
}

fn why_it_loses(rank: &Rank<'_>, policy: Value<'_>, best: &Rank<'_>) -> String {
    if rank < best {
        let outranks =
            (rank.is_cluster_wide, rank.priority) < (best.is_cluster_wide, best.priority);
        let may_preempt = outranks && policy.at(&["spec", "preemption"]).text() == "Always";
        let unless =
            if may_preempt { ", unless Karmada's PolicyPreemption gate is on" } else { "" };
        format!("it ranks higher, but a claim stays{unless}")
    } else if rank.is_cluster_wide != best.is_cluster_wide {
        "any PropagationPolicy beats a ClusterPropagationPolicy".into()
    } else if rank.priority != best.priority {
        format!("its priority {} is below {}", rank.priority.0, best.priority.0)
    } else if rank.precision != best.precision {
        format!(
            "it selects {}, and the winner {}",
            rank.precision.0.words(),
            best.precision.0.words()
        )
    } else {
        "it ranks the same, and its name sorts later".into()
    }
}
