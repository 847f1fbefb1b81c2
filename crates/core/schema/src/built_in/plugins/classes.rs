//! The classes of priority, runtime, storage and ingress.

use std::cmp::Reverse;
use std::sync::Arc;

use portcullis_value::{Document, FieldPath, Quantity, Value, quote};
use serde_json::Value as Json;

use super::stored::{Plugins, invalid};
use crate::Invalid;
use crate::built_in::edit::{Edit, entries, items, text};

const OLD_STORAGE_CLASS: &str = "volume.beta.kubernetes.io/storage-class";

fn name_of(object: &Document) -> &str {
    object.root().at(&["metadata", "name"]).text()
}

fn in_spec(key: &str) -> FieldPath {
    FieldPath::of(&["spec", key])
}

/// Of several defaults the newest counts, and one that has yet to be created is newer than any.
fn default_among(classes: Vec<Arc<Document>>, marks: &[&str]) -> Option<String> {
    let is_default = |class: &Arc<Document>| {
        marks
            .iter()
            .any(|mark| class.root().at(&["metadata", "annotations", mark]).text() == "true")
    };
    let age = |class: &Arc<Document>| {
        let created = class.root().at(&["metadata", "creationTimestamp"]).text().to_owned();
        Reverse((created.is_empty(), created))
    };
    classes.into_iter().filter(is_default).min_by_key(age).map(|class| name_of(&class).to_owned())
}

pub(super) fn default_storage(plugins: &Plugins<'_>, claim: &mut Json) {
    let marks = [
        "storageclass.kubernetes.io/is-default-class",
        "storageclass.beta.kubernetes.io/is-default-class",
    ];
    if claim["metadata"]["annotations"][OLD_STORAGE_CLASS].is_null() {
        claim.fill(
            &["spec", "storageClassName"],
            default_among(plugins.list("StorageClass"), &marks),
        );
    }
}

pub(super) fn default_ingress(plugins: &Plugins<'_>, ingress: &mut Json) {
    let marks = ["ingressclass.kubernetes.io/is-default-class"];
    if ingress["metadata"]["annotations"]["kubernetes.io/ingress.class"].is_null() {
        ingress.fill(
            &["spec", "ingressClassName"],
            default_among(plugins.list("IngressClass"), &marks),
        );
    }
}

pub(super) fn check_growth(
    plugins: &Plugins<'_>,
    claim: Value<'_>,
    old: Value<'_>,
) -> Option<Invalid> {
    let path = ["spec", "resources", "requests", "storage"];
    let size = |claim: Value<'_>| Quantity::parse(claim.at(&path).text()).ok();
    let annotated = claim.at(&["metadata", "annotations", OLD_STORAGE_CLASS]).as_str();
    let name = annotated.unwrap_or(claim.at(&["spec", "storageClassName"]).text());
    let class = (size(claim)? > size(old)?).then(|| plugins.get("StorageClass", name))??;
    let problem = format!(
        "the claim cannot grow, since the StorageClass {} lacks allowVolumeExpansion",
        quote(name)
    );
    (!class.root().get("allowVolumeExpansion").is_true())
        .then(|| invalid(FieldPath::of(&path), problem))
}

pub(super) fn priority(plugins: &Plugins<'_>, pod: &mut Json) -> Vec<Invalid> {
    let class = match text(&pod["spec"]["priorityClassName"]) {
        "" => {
            let all = plugins.list("PriorityClass").into_iter();
            let defaults = all.filter(|class| class.root().get("globalDefault").is_true());
            defaults.min_by_key(|class| class.root().get("value").as_int())
        }
        name => plugins.get("PriorityClass", name),
    };
    let Some(class) = class else { return Vec::new() };
    pod.set(&["spec", "priorityClassName"], name_of(&class));
    let value = Json::from(class.root().get("value").as_int().unwrap_or_default());
    let policy = class.root().get("preemptionPolicy").as_str().unwrap_or("PreemptLowerPriority");
    let mut refusals = Vec::new();
    for (key, wanted) in [("priority", value), ("preemptionPolicy", policy.into())] {
        pod.fill(&["spec", key], wanted.clone());
        if pod["spec"][key] != wanted {
            let name = quote(name_of(&class));
            let problem = format!("the PriorityClass {name} sets it to {wanted}; leave it out");
            refusals.push(invalid(in_spec(key), problem));
        }
    }
    refusals
}

pub(super) fn runtime(plugins: &Plugins<'_>, pod: &mut Json) -> Vec<Invalid> {
    let name = text(&pod["spec"]["runtimeClassName"]).to_owned();
    let Some(class) = plugins.get("RuntimeClass", &name) else { return Vec::new() };
    let (class, mut refusals) = (class.root().to_json(), Vec::new());
    pod.fill(&["spec", "overhead"], class["overhead"]["podFixed"].clone());
    for (key, value) in entries(&class["scheduling"]["nodeSelector"]) {
        pod.fill(&["spec", "nodeSelector", key], value.clone());
        if pod["spec"]["nodeSelector"][key] != *value {
            let problem =
                format!("the RuntimeClass {} sets it to {value}; leave it out", quote(&name));
            refusals.push(invalid(in_spec("nodeSelector").key(key), problem));
        }
    }
    if !class["scheduling"].is_null() {
        // The default tolerations are there first, and may cover those of the class.
        super::tolerate_outages(pod);
        let all = [items(&pod["spec"]["tolerations"]), items(&class["scheduling"]["tolerations"])]
            .concat();
        pod.set(&["spec", "tolerations"], without_covered(&all));
    }
    refusals
}

/// Of two that are the same, the first stays.
fn without_covered(all: &[Json]) -> Vec<Json> {
    /// The work is quadratic, and to keep a covered toleration changes nothing for the Pod.
    const MAX_COMPARED: usize = 200;
    if all.len() > MAX_COMPARED {
        return all.to_vec();
    }
    let is_covered = |(place, narrow): &(usize, &Json)| {
        let mut others = all.iter().enumerate();
        others
            .any(|(other, wide)| covers(wide, narrow) && (other < *place || !covers(narrow, wide)))
    };
    all.iter().enumerate().filter(|each| !is_covered(each)).map(|(_, each)| each.clone()).collect()
}

fn covers(wide: &Json, narrow: &Json) -> bool {
    let (takes_any_value, key, effect) =
        (wide["operator"] == "Exists", &wide["key"], &wide["effect"]);
    let seconds = |toleration: &Json| toleration["tolerationSeconds"].as_i64().unwrap_or(i64::MAX);
    wide == narrow
        || (*key == narrow["key"] || (key.is_null() && takes_any_value))
            && (effect.is_null() || *effect == narrow["effect"])
            && (effect != "NoExecute" || seconds(wide) >= seconds(narrow))
            && (takes_any_value
                || (narrow["operator"] == "Equal" && wide["value"] == narrow["value"]))
}

/// Only a RuntimeClass may give a Pod an overhead.
pub(super) fn check_overhead(plugins: &Plugins<'_>, pod: Value<'_>) -> Option<Invalid> {
    let amounts = |overhead: Value<'_>| -> Vec<_> {
        overhead
            .entries()
            .map(|(name, amount)| (name.to_owned(), Quantity::parse(amount.text()).ok()))
            .collect()
    };
    let fixed = match pod.at(&["spec", "runtimeClassName"]).as_str() {
        Some(name) => {
            amounts(plugins.get("RuntimeClass", name)?.root().at(&["overhead", "podFixed"]))
        }
        None => Vec::new(),
    };
    let problem = "it differs from the overhead of the Pod's RuntimeClass; leave it out";
    (amounts(pod.at(&["spec", "overhead"])) != fixed)
        .then(|| invalid(in_spec("overhead"), problem.into()))
}
