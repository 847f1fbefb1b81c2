//! Kustomize's strategic merge. Unlike the API server's, it puts the items of the patch first, and
//! replaces every list of a custom resource.

use std::collections::HashMap;

use portcullis_value::{Budget, quote};
use serde_json::{Map, Value as Json};

use super::wrong_type;
use crate::fault::Fault;

const DIRECTIVE: &str = "$patch";
/// Those whose lists Kustomize knows.
const KNOWN_GROUPS: [&str; 16] = [
    "",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "apps",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

/// The field that is being merged, and the one that it is in.
#[derive(Clone, Copy)]
struct Place<'p> {
    above: &'p str,
    field: &'p str,
}

struct Merge<'m> {
    /// `None` if all its lists are replaced.
    kind: Option<&'m str>,
    budget: &'m Budget,
}

pub(super) fn merge(object: Json, patch: Json, budget: &Budget) -> Result<Json, Fault> {
    let text = |key: &str| object[key].as_str().unwrap_or_default().to_owned();
    let (api_version, kind) = (text("apiVersion"), text("kind"));
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let merge = Merge { kind: KNOWN_GROUPS.contains(&group).then_some(&kind), budget };
    let merged = merge.value(object, patch, Place { above: "", field: "" })?;
    merged.ok_or_else(|| Fault::error("it would delete the whole object"))
}

fn type_name(json: &Json) -> &'static str {
    match json {
        Json::Object(_) => "a map",
        Json::Array(_) => "a list",
        _ => "a scalar",
    }
}

fn unknown_directive(directive: &Json) -> Fault {
    Fault::error(format_args!("unknown patch strategy {}", quote(&spelled(directive))))
}

fn spelled(json: &Json) -> String {
    match json {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}

impl Merge<'_> {
    /// What tells the items of a list apart: nothing for a set, and `None` if the list is replaced.
    fn keys(&self, Place { above, field }: Place<'_>) -> Option<&'static [&'static str]> {
        Some(match (above, field, self.kind?) {
            ("metadata", "finalizers", _) | ("spec", "podCIDRs", _) => &[],
            ("metadata", "ownerReferences", _) => &["uid"],
            ("spec", "ports", "Service") => &["port", "protocol"],
            ("spec", "topologySpreadConstraints", _) => &["topologyKey", "whenUnsatisfiable"],
            ("spec", "hostAliases", _) | ("status", "podIPs", _) => &["ip"],
            ("spec", "containers" | "initContainers" | "ephemeralContainers", _)
            | ("spec", "volumes" | "imagePullSecrets" | "drivers", _)
            | ("", "secrets" | "webhooks", _) => &["name"],
            ("status", "conditions", "CertificateSigningRequest" | "CustomResourceDefinition") => {
                return None;
            }
            ("status", "conditions" | "addresses", _) => &["type"],
            ("containers" | "initContainers", "ports", _) => &["containerPort", "protocol"],
            ("containers" | "initContainers" | "ephemeralContainers", _, _) => match field {
                "env" => &["name"],
                "volumeMounts" => &["mountPath"],
                "volumeDevices" => &["devicePath"],
                _ => return None,
            },
            _ => return None,
        })
    }

    /// `None` if it is deleted.
    fn value(&self, stored: Json, patch: Json, place: Place<'_>) -> Result<Option<Json>, Fault> {
        self.budget.charge(2)?;
        if !stored.is_null() && !patch.is_null() && type_name(&stored) != type_name(&patch) {
            return Err(wrong_type(type_name(&stored), type_name(&patch)).during(place.field));
        }
        match (stored, patch) {
            (_, Json::Null) => Ok(None),
            (Json::Object(stored), Json::Object(patch)) => self.map(stored, patch, place),
            (_, Json::Object(patch)) => self.map(Map::new(), patch, place),
            (stored, Json::Array(patch)) if let Some(keys) = self.keys(place) => {
                let stored = if let Json::Array(items) = stored { items } else { Vec::new() };
                self.list(stored, patch, keys, place)
            }
            (_, patch) => Ok(Some(patch)),
        }
    }

    fn map(
        &self,
        mut stored: Map<String, Json>,
        mut patch: Map<String, Json>,
        place: Place<'_>,
    ) -> Result<Option<Json>, Fault> {
        match patch.remove(DIRECTIVE) {
            Some(directive) if directive == "delete" => return Ok(None),
            Some(directive) if directive == "replace" => stored.clear(),
            Some(directive) if directive != "merge" => return Err(unknown_directive(&directive)),
            _ => {}
        }
        for (key, patch) in patch {
            let before = stored.remove(&key).unwrap_or_default();
            let after = self.value(before, patch, Place { above: place.field, field: &key })?;
            stored.extend(after.map(|after| (key, after)));
        }
        Ok(Some(stored.into()))
    }

    fn list(
        &self,
        mut stored: Vec<Json>,
        mut patch: Vec<Json>,
        keys: &[&str],
        place: Place<'_>,
    ) -> Result<Option<Json>, Fault> {
        let is_directive = |item: &Json| {
            item.as_object().is_some_and(|it| it.len() == 1 && it.contains_key(DIRECTIVE))
        };
        if let Some(position) = patch.iter().position(is_directive) {
            match &patch.remove(position)[DIRECTIVE] {
                directive if directive == "delete" => return Ok(None),
                directive if directive == "replace" => stored.clear(),
                directive if directive != "merge" => return Err(unknown_directive(directive)),
                _ => {}
            }
        }
        self.budget.charge(2 * stored.len())?;
        let name = |item: &Json| spelled(keys.first().map_or(item, |key| &item[key]));
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (position, item) in stored.iter().enumerate() {
            by_name.entry(name(item)).or_default().push(position);
        }
        // A second key, such as a port's protocol, counts only where both have it.
        let agree = |one: &Json, other: &Json| {
            keys.get(1).is_none_or(|key| {
                one[key].is_null() || other[key].is_null() || one[key] == other[key]
            })
        };
        let (mut first, mut seen) = (Vec::new(), HashMap::<_, Vec<Json>>::new());
        for item in patch.into_iter().filter(|item| !item.is_null()) {
            // Of two items for one, Kustomize takes the first.
            let earlier = seen.entry(name(&item)).or_default();
            let positions = by_name.get(&name(&item)).map_or(&[][..], Vec::as_slice);
            self.budget.charge(earlier.len() + positions.len())?;
            if earlier.iter().any(|earlier| agree(earlier, &item)) {
                continue;
            }
            earlier.push(keys.get(1).map(|key| (*key, item[key].clone())).into_iter().collect());
            let matching =
                Vec::from_iter(positions.iter().filter(|at| agree(&stored[**at], &item)));
            let mut taken = matching.iter().map(|at| stored[**at].take());
            let before = taken.next().unwrap_or_default();
            taken.for_each(drop);
            match (self.value(before, item, place)?, matching.first()) {
                (Some(after), Some(at)) if keys.len() > 1 => stored[**at] = after,
                (after, _) => first.extend(after),
            }
        }
        Ok(Some(first.into_iter().chain(stored).filter(|item| !item.is_null()).collect()))
    }
}
