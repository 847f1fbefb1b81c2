//! Which fields an override policy may write.

use portcullis_admission::Findings;
use portcullis_value::{Field, Value};

use super::group_of;
use crate::overriders;
use crate::ranking::selectors;

/// The fields of `metadata` that come and go without a write that we judge.
const UNSEEN: [&str; 5] = [
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "managedFields",
    "resourceVersion",
];

/// The JSON pointers of its overriders, each with the value that it puts there if that is plain.
fn pointers(policy: Value<'_>) -> Vec<(Field<'_>, Value<'_>)> {
    let mut all = Vec::new();
    for (_, overriders) in overriders::rules(policy) {
        let edits = |key| overriders.get(key).items();
        all.extend(edits("plaintext").map(|edit| (edit.get("path"), *edit.get("value"))));
        all.extend(edits("fieldOverrider").map(|edit| (edit.get("fieldPath"), Value::null())));
        let predicates = edits("imageOverrider").map(|edit| edit.get("predicate"));
        all.extend(predicates.filter(|it| it.is_map()).map(|it| (it.get("path"), Value::null())));
    }
    all
}

/// Whether it may change what another policy selects by: the name, namespace or kind, and with `by_labels`
/// the labels too.
pub(super) fn may_change_selection(policy: Value<'_>, by_labels: bool) -> bool {
    let is_harmless = |(pointer, _): &(Field<'_>, _)| {
        let harmless = ["/spec/", "/data/", "/metadata/annotations/"].into_iter();
        let mut harmless = harmless.chain((!by_labels).then_some("/metadata/labels/"));
        harmless.any(|start| pointer.text().starts_with(start))
    };
    let relabels = |(_, overriders): &(_, Field<'_>)| overriders.get("labelsOverrider").has_items();
    (by_labels && overriders::rules(policy).iter().any(relabels))
        || !pointers(policy).iter().all(is_harmless)
}

/// The API server sends us only the kinds that rules are about. An override that made one of those out of
/// another kind would get past them. So would one that fails for now, and applies after a write that we
/// do not see.
pub(super) fn refuse_unseen(policy: Value<'_>, findings: &mut Findings) {
    let keeps_group = |value: Value<'_>| {
        let is_same = |selector: Value<'_>| {
            group_of(selector.get("apiVersion").text()) == group_of(value.text())
        };
        value.as_str().is_some()
            && selectors(policy).next().is_some()
            && selectors(policy).all(is_same)
    };
    for (pointer, value) in pointers(policy) {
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
    }
}
