//! The `kube` library.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use mlua::{Nil, Result};
use portcullis_schema::names::check_label_key;
use portcullis_schema::{CONTAINER_LISTS, Gvk, Mistake, Resource, Scope};
use portcullis_value::{Document, Quantity, QuantityError, Value, quote};
use serde_json::{Map, Value as Json, json};

use super::call::{Builtin, Call, Returned, fail};
use super::convert::{Empties, to_json, to_lua};
use crate::types::{self, REQUIREMENTS};

pub(super) const LIBRARY: &[Builtin] = &[
    ("accuratePodRequirements", pod_requirements),
    ("getPodDependencies", pod_dependencies),
    ("getResourceQuantity", to_number),
    ("resourceAdd", add),
];

/// Where a container names what it uses. `*` stands for each item of a list.
const IN_CONTAINERS: [(&str, &str); 4] = [
    ("ConfigMap", "env.*.valueFrom.configMapKeyRef.name"),
    ("ConfigMap", "envFrom.*.configMapRef.name"),
    ("Secret", "env.*.valueFrom.secretKeyRef.name"),
    ("Secret", "envFrom.*.secretRef.name"),
];
/// The same for the rest of a pod's spec.
const IN_PODS: [(&str, &str); 16] = [
    ("ConfigMap", "volumes.*.configMap.name"),
    ("ConfigMap", "volumes.*.projected.sources.*.configMap.name"),
    ("PersistentVolumeClaim", "volumes.*.persistentVolumeClaim.claimName"),
    ("Secret", "imagePullSecrets.*.name"),
    ("Secret", "volumes.*.azureFile.secretName"),
    ("Secret", "volumes.*.cephfs.secretRef.name"),
    ("Secret", "volumes.*.cinder.secretRef.name"),
    ("Secret", "volumes.*.csi.nodePublishSecretRef.name"),
    ("Secret", "volumes.*.flexVolume.secretRef.name"),
    ("Secret", "volumes.*.iscsi.secretRef.name"),
    ("Secret", "volumes.*.projected.sources.*.secret.name"),
    ("Secret", "volumes.*.rbd.secretRef.name"),
    ("Secret", "volumes.*.scaleIO.secretRef.name"),
    ("Secret", "volumes.*.secret.secretName"),
    ("Secret", "volumes.*.storageos.secretRef.name"),
    ("ServiceAccount", "serviceAccountName"),
];

static POD: LazyLock<Resource> =
    LazyLock::new(|| Resource::new(Gvk::new("", "v1", "Pod"), "pods", Scope::Namespaced));

fn takes(call: &Call<'_>, count: usize) -> Result<()> {
    match call.count() {
        given if given == count => Ok(()),
        given => fail(format_args!("{} got {given} arguments, but takes {count}", call.name)),
    }
}

fn quantity(call: &Call<'_>, place: usize) -> Result<Quantity> {
    let text = match call.get(place) {
        Nil => "0".to_owned(),
        mlua::Value::String(_) => call.text(place)?,
        _ => return call.expected(place, "string"),
    };
    call.charge(100 + 10 * text.len())?;
    Quantity::parse(&text)
        .or_else(|_| call.refuse(place, format_args!("{} is no quantity", quote(&text))))
}

fn add(call: &Call<'_>) -> Returned {
    let add = |sum: Quantity, place| sum.plus(&quantity(call, place)?).or_else(fail);
    call.give_string((1..=call.count()).try_fold(Quantity::from(0), add)?.to_string())
}

fn to_number(call: &Call<'_>) -> Returned {
    takes(call, 1)?;
    match quantity(call, 1)?.as_approximate_float() {
        number if number < 0.0 || number.is_infinite() => {
            call.refuse(1, "it is negative or too large")
        }
        number => call.give(number),
    }
}

fn template(call: &Call<'_>) -> Result<Document> {
    call.table(1)?;
    let json = types::as_map(to_json(call, call.get(1), "template", &Empties::default())?);
    let template = Document::from(json);
    call.charge(template.size())?;
    let faults = POD.schema.iter().flat_map(|schema| schema.faults(template.root()));
    match faults.into_iter().find(|fault| matches!(fault.mistake, Mistake::WrongType { .. })) {
        Some(fault) => call.refuse(1, format_args!("{}: {}", fault.path, fault.mistake)),
        None => Ok(template),
    }
}

fn pod_requirements(call: &Call<'_>) -> Returned {
    takes(call, 1)?;
    let template = template(call)?;
    let spec = template.root().get("spec");
    let required = ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"];
    let claims = [
        ("hardNodeAffinity", spec.at(&required)),
        ("nodeSelector", spec.get("nodeSelector")),
        ("tolerations", spec.get("tolerations")),
    ];
    let claims = claims.into_iter().filter(|claim| !claim.1.is_null());
    let claims = Map::from_iter(claims.map(|(name, value)| (name.to_owned(), value.to_json())));
    let parts = [("nodeClaim", claims), ("resourceRequest", requests(spec).or_else(fail)?)];
    let parts = parts.into_iter().filter(|part| !part.1.is_empty());
    let parts = Map::from_iter(parts.map(|(name, part)| (name.to_owned(), part.into())));
    let all = if parts.is_empty() { Json::Null } else { parts.into() };
    call.give(to_lua(call, &REQUIREMENTS.decode(&all, "template").or_else(fail)?)?)
}

/// Sidecars count as any other init container.
fn requests(spec: Value<'_>) -> std::result::Result<Map<String, Json>, QuantityError> {
    fn of_container(container: Value<'_>) -> BTreeMap<&str, Value<'_>> {
        let resources = container.get("resources");
        resources.get("limits").entries().chain(resources.get("requests").entries()).collect()
    }
    let containers = spec.get("containers").items().flat_map(of_container).map(|it| (it, true));
    let init = spec.get("initContainers").items().flat_map(of_container).map(|it| (it, false));
    let overhead = spec.get("overhead").entries().map(|it| (it, true));
    let mut totals = BTreeMap::new();
    for ((name, written), adds) in containers.chain(init).chain(overhead) {
        let amount =
            types::quantity(&written.to_json())?.rounded_up(if name == "cpu" { -3 } else { 0 });
        let total = totals.entry(name).or_insert(Quantity::from(0));
        *total = if adds { total.plus(&amount)? } else { amount.max(total.clone()) };
    }
    totals.retain(|name, total| total.sign() > 0 && is_scheduled(name));
    let write = |(name, total): (&str, Quantity)| {
        let is_bytes =
            matches!(name, "memory" | "ephemeral-storage") || name.starts_with("hugepages-");
        // A sum is written in the notation of its first term.
        let unit = Quantity::parse(if is_bytes { "1Ki" } else { "1" })?;
        Ok((name.to_owned(), unit.plus(&total)?.minus(&unit)?.to_string().into()))
    };
    totals.into_iter().map(write).collect()
}

fn is_scheduled(resource: &str) -> bool {
    let is_extended = resource.contains('/')
        && !resource.starts_with("requests.")
        && check_label_key(&format!("requests.{resource}")).is_ok();
    is_extended
        || matches!(resource, "cpu" | "memory" | "ephemeral-storage" | "pods")
        || resource.contains("kubernetes.io/")
        || ["hugepages-", "attachable-volumes-"].iter().any(|prefix| resource.starts_with(prefix))
}

/// Without any, it gives nil and not an empty table.
fn pod_dependencies(call: &Call<'_>) -> Returned {
    takes(call, 2)?;
    let template = template(call)?;
    let namespace = if call.get(2).is_nil() { "default".to_owned() } else { call.text(2)? };
    let spec = template.root().get("spec");
    let containers = CONTAINER_LISTS.iter().flat_map(|list| spec.get(list).items());
    let places = containers.flat_map(|container| IN_CONTAINERS.map(|place| (container, place)));
    let mut used = BTreeSet::new();
    for (root, (kind, path)) in places.chain(IN_PODS.map(|place| (spec, place))) {
        let found = path.split('.').fold(vec![root], |found, key| match key {
            "*" => found.into_iter().flat_map(Value::items).collect(),
            _ => found.into_iter().map(|value| value.get(key)).collect(),
        });
        used.extend(found.into_iter().map(|name| (kind, name.text())));
    }
    used.retain(|it| !it.1.is_empty() && *it != ("ServiceAccount", "default"));
    call.afford(used.len().saturating_mul(namespace.len()))?;
    let namespace = Some(namespace).filter(|it| !it.is_empty());
    let refer = |(kind, name)| json!({"apiVersion": "v1", "kind": kind, "namespace": namespace, "name": name});
    let all = Vec::from_iter(used.into_iter().map(refer));
    call.give(to_lua(call, &if all.is_empty() { Json::Null } else { all.into() })?)
}
