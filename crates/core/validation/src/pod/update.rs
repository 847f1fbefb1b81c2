//! The little that an update may change in a Pod.

use portcullis_value::Value;

use super::annotations::{APP_ARMOR, MIRROR};
use crate::field::Field;
use crate::immutable::{RECREATE, is_from_cluster};

pub(super) fn validate(pod: Field<'_>, old: Value<'_>) {
    let (spec, before) = (pod.get("spec"), old.get("spec"));
    let mut mutable = vec![
        "containers",
        "initContainers",
        "activeDeadlineSeconds",
        "tolerations",
        "schedulingGates",
    ];
    if before.get("terminationGracePeriodSeconds").as_int().is_some_and(i64::is_negative) {
        mutable.push("terminationGracePeriodSeconds");
    }
    if before.get("schedulingGates").has_items() {
        mutable.extend(["nodeSelector", "affinity"]);
        narrows_nodes(spec, before);
    }
    if !is_from_cluster(old) {
        // A cluster sets these, so a file may lack them.
        let assigned =
            ["nodeName", "serviceAccount", "serviceAccountName", "priority", "preemptionPolicy"];
        mutable.extend(assigned.into_iter().filter(|key| before.get(key).is_null()));
    }
    spec.changes_only(before, &mutable);
    for list in ["containers", "initContainers"] {
        containers(spec.get(list), before.get(list));
    }
    if let Some(stored) = before.get("activeDeadlineSeconds").as_int() {
        let deadline = spec.get("activeDeadlineSeconds");
        let is_longer = deadline.as_int().map_or(!pod.write().keeps_omitted, |now| now > stored);
        deadline.refuse_if(is_longer, format_args!("can only be shortened; it was {stored}"));
    }
    for gate in spec.each("schedulingGates") {
        let is_new = !gate.items_of(before.get("schedulingGates")).any(|old| old == *gate);
        gate.refuse_if(is_new, "can only be added when the Pod is created");
    }
    let tolerations = spec.get("tolerations");
    let is_kept = |old| {
        tolerations.items().any(|it| it.change_outside(old, &["tolerationSeconds"]).is_none())
    };
    let drops = !pod.write().keeps_omitted && !before.get("tolerations").items().all(is_kept);
    tolerations.refuse_if(drops, "can only be added to; restore those that the Pod has");

    let path = ["metadata", "annotations"];
    let (annotations, stored) = (pod.at(&path), old.at(&path));
    let is_fixed = |key: &str| key.starts_with(APP_ARMOR) || key == MIRROR;
    for (key, value) in annotations.entries().filter(|(key, _)| is_fixed(key)) {
        value.unchanged(stored.get(key));
    }
    let drops = stored.entries().any(|(key, _)| is_fixed(key) && !annotations.has(key));
    let problem = "must keep the annotations for AppArmor and of a mirror Pod";
    annotations.refuse_if(drops && !pod.write().keeps_omitted, problem);
}

fn containers(containers: Field<'_>, old: Value<'_>) {
    if containers.write().keeps_omitted {
        for container in containers.items() {
            match container.items_of(old).find(|old| old.get("name") == *container.get("name")) {
                Some(old) => container.changes_only(old, &["image", "imagePullPolicy"]),
                None => container.refuse("cannot be added to a Pod that exists"),
            }
        }
    } else if containers.items().len() == old.items().len() {
        // The default pull policy follows the image, and a file does not say that it was a default.
        let is_stored = is_from_cluster(containers.write().old);
        for (container, old) in containers.items().zip(old.items()) {
            let is_same_image = *container.get("image") == old.get("image");
            let mutable = ["image", "imagePullPolicy"];
            container.changes_only(old, &mutable[..if is_stored || is_same_image { 1 } else { 2 }]);
        }
    } else {
        containers.refuse(RECREATE);
    }
}

/// While a Pod is gated, the choice of nodes may become narrower.
fn narrows_nodes(spec: Field<'_>, old: Value<'_>) {
    const PROBLEM: &str = "can only be added to while the Pod has schedulingGates";
    const TERMS: [&str; 4] = [
        "affinity",
        "nodeAffinity",
        "requiredDuringSchedulingIgnoredDuringExecution",
        "nodeSelectorTerms",
    ];
    if spec.write().keeps_omitted {
        return;
    }
    let selector = spec.get("nodeSelector");
    selector
        .refuse_if(crate::selector::unequal(old.get("nodeSelector"), *selector).is_some(), PROBLEM);
    spec.get("affinity").keeps(old.get("affinity"), &["podAffinity", "podAntiAffinity"]);
    let (terms, before) = (spec.at(&TERMS), old.at(&TERMS));
    terms.refuse_if(
        before.has_items() && terms.items().len() != before.items().len(),
        "must keep its number of terms",
    );
    for (term, before) in terms.items().zip(before.items()) {
        for key in ["matchExpressions", "matchFields"] {
            let (now, before) = (term.get(key), before.get(key).items());
            now.refuse_if(!now.items().map(|it| *it).take(before.len()).eq(before), PROBLEM);
        }
    }
}
