//! Says which derived policies should exist, and which workloads they came too late for.

use std::collections::HashMap;
use std::time::Duration;

use portcullis_admission::{
    Controller, Correction, Listing, ObjectName, ObjectRef, Plan, Snapshot,
};
use portcullis_schema::{GroupKind, Resource, Scope};
use portcullis_value::{Document, Value, quote};
use serde_json::{Value as Json, json};

use super::{
    LABEL, NAMESPACE, NAMESPACE_UID, SOURCE, SOURCE_GENERATION, Source, annotation, is_leaving,
    origin,
};
use crate::kinds;
use crate::ranking::{self, CLAIMED_BY_CLUSTER_POLICY, Subject};

/// How long the write that a policy was derived for may take to be stored and seen.
const GRACE: Duration = Duration::from_secs(60);

pub(crate) struct Deriver;

impl Controller for Deriver {
    fn reads(&self) -> Vec<Resource> {
        [self.writes(), vec![kinds::namespaces(), kinds::bindings()]].concat()
    }

    fn writes(&self) -> Vec<Resource> {
        vec![kinds::propagation(Scope::Cluster), kinds::overrides(Scope::Cluster)]
    }

    /// There is a binding for every workload, and most of it is status.
    fn trim(&self, kind: &GroupKind, object: &mut Json) {
        if *kind == kinds::bindings().gvk.group_kind() {
            let (metadata, key) = (&object["metadata"], CLAIMED_BY_CLUSTER_POLICY);
            let resource = &object["spec"]["resource"];
            *object = json!({
                "metadata": {
                    "name": metadata["name"],
                    "namespace": metadata["namespace"],
                    "annotations": {key: metadata["annotations"][key]},
                },
                "spec": {"resource": {"apiVersion": resource["apiVersion"], "kind": resource["kind"], "name": resource["name"]}},
            });
        }
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let mut plan = Plan::default();
        let overrides = sources(snapshot, &kinds::overrides(Scope::Cluster), &mut plan);
        let propagation = sources(snapshot, &kinds::propagation(Scope::Cluster), &mut plan);
        let namespaces = snapshot.inventory.select(&Listing::of(&kinds::namespaces()));
        for (resource, sources) in [
            (kinds::overrides(Scope::Cluster), &overrides),
            (kinds::propagation(Scope::Cluster), &propagation),
        ] {
            let pairs = sources
                .iter()
                .flat_map(|source| namespaces.iter().map(move |namespace| (source, namespace)));
            let mut wanted: HashMap<_, _> = pairs
                .filter_map(|(source, namespace)| source.derive(namespace.root(), &overrides))
                .collect();
            for stored in snapshot.inventory.select(&Listing::of(&resource)) {
                let target = ObjectRef {
                    kind: resource.gvk.group_kind(),
                    name: ObjectName::of(stored.root()),
                };
                let wanted = wanted.remove(&target);
                correct(snapshot, &resource, target, stored.root(), wanted, &mut plan);
            }
            plan.corrections.extend(
                wanted.into_iter().map(|(target, policy)| (target, Correction::Create(policy))),
            );
        }
        report_strays(snapshot, &mut plan);
        plan
    }
}

fn sources(snapshot: &Snapshot, resource: &Resource, plan: &mut Plan) -> Vec<Source> {
    let policies = snapshot.inventory.select(&kinds::written(resource));
    let read = |policy: &std::sync::Arc<Document>| {
        Source::read(resource, policy).unwrap_or_else(|problem| {
            let (kind, name) = (&resource.gvk.kind, ObjectName::of(policy.root()));
            plan.reports.insert(format!("the patterns of {kind} {name} take no effect: {problem}"));
            None
        })
    };
    policies.iter().filter_map(read).collect()
}

fn owner_uid(policy: Value<'_>) -> &str {
    policy
        .at(&["metadata", "ownerReferences"])
        .items()
        .next()
        .map_or("", |owner| owner.get("uid").text())
}

fn correct(
    snapshot: &Snapshot,
    resource: &Resource,
    target: ObjectRef,
    stored: Value<'_>,
    wanted: Option<Json>,
    plan: &mut Plan,
) {
    if is_leaving(stored) || is_ahead(snapshot, &target.kind, stored) {
        return;
    }
    let Some(wanted) = wanted else {
        plan.corrections.extend(origin(stored).map(|_| (target, Correction::Delete)));
        return;
    };
    let is_ours = origin(stored).is_some()
        || stored.at(&["metadata", "labels", LABEL]).present().is_some()
        || wanted["metadata"]["ownerReferences"][0]["uid"] == owner_uid(stored);
    if !is_ours {
        plan.reports.insert(format!(
            "{target} is not ours, and has the name of a policy that should be derived"
        ));
        return;
    }
    // In place, and with its own permanent id and finalizer, so that it keeps its workloads.
    let mut mended = stored.to_json();
    let (metadata, own) = (&mut mended["metadata"], &wanted["metadata"]);
    metadata["labels"][LABEL] = own["labels"][LABEL].clone();
    for key in [SOURCE, NAMESPACE] {
        metadata["annotations"][key] = own["annotations"][key].clone();
    }
    metadata["ownerReferences"] = own["ownerReferences"].clone();
    let is_same = |schema: &std::sync::Arc<portcullis_schema::Schema>| {
        schema.same_spec(stored, Document::from(&wanted).root())
    };
    if !resource.schema.as_ref().is_some_and(is_same) {
        mended["spec"] = wanted["spec"].clone();
    }
    if Document::from(&mended).root() != stored {
        plan.corrections.push((target, Correction::Replace(mended)));
    }
}

/// Whether a policy was derived at admission, for a write that may yet be stored or seen.
fn is_ahead(snapshot: &Snapshot, kind: &GroupKind, policy: Value<'_>) -> bool {
    let created = humantime::parse_rfc3339(policy.at(&["metadata", "creationTimestamp"]).text());
    let Some((source, namespace)) =
        origin(policy).filter(|_| created.is_ok_and(|at| snapshot.now < at + GRACE))
    else {
        return false;
    };
    let find = |kind: GroupKind, name| {
        snapshot.inventory.get(&ObjectRef { kind, name: ObjectName::new("", name) })
    };
    let is_gone = |uid: &str| snapshot.deleted.contains(uid);
    let awaits_source = match find(kind.clone(), source).map(|source| source.root()) {
        None => !is_gone(owner_uid(policy)),
        Some(source) if is_leaving(source) => return false,
        Some(source) => {
            source.at(&["metadata", "generation"]).as_int()
                < annotation(policy, SOURCE_GENERATION).parse().ok()
        }
    };
    let awaits_namespace = find(kinds::namespaces().gvk.group_kind(), namespace).is_none();
    !is_gone(owner_uid(policy))
        && !(awaits_namespace && is_gone(annotation(policy, NAMESPACE_UID)))
        && (awaits_source || awaits_namespace)
}

/// A workload that a lesser policy claimed stays with it, and only a person can decide to move it.
/// A binding does not have its workload's labels, so selectors by label go unchecked.
fn report_strays(snapshot: &Snapshot, plan: &mut Plan) {
    let resource = kinds::propagation(Scope::Cluster);
    let policies = snapshot.inventory.select(&Listing::of(&resource));
    for derived in policies.iter().map(|policy| policy.root()).filter(|policy| !is_leaving(*policy))
    {
        let Some((source, namespace)) = origin(derived) else { continue };
        let in_namespace =
            Listing { namespace: Some(namespace.to_owned()), ..Listing::of(&kinds::bindings()) };
        for binding in snapshot.inventory.select(&in_namespace) {
            let (holder, workload) = (
                annotation(binding.root(), CLAIMED_BY_CLUSTER_POLICY),
                binding.root().at(&["spec", "resource"]),
            );
            let [api_version, kind, name] =
                ["apiVersion", "kind", "name"].map(|key| workload.get(key).text());
            let subject = Subject { api_version, kind, namespace, name, labels: None };
            let held_by = snapshot.inventory.get(&ObjectRef {
                kind: resource.gvk.group_kind(),
                name: ObjectName::new("", holder),
            });
            // A holder that matches by label does so at no higher rank than this.
            let rival =
                held_by.map(|policy| ranking::Rank::assuming_a_match(policy.root(), &subject));
            if holder != source
                && ranking::Rank::of(derived, &subject)
                    .zip(rival)
                    .is_some_and(|(own, rival)| own < rival)
            {
                plan.reports.insert(format!(
                    "{kind} {} was claimed by ClusterPropagationPolicy {} before the pattern of {} reached it",
                    ObjectName::new(namespace, name),
                    quote(holder),
                    quote(source)
                ));
            }
        }
    }
}
