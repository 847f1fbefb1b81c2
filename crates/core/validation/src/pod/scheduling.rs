//! What decides the node of a Pod: selectors, affinities, tolerations, spreading and gates.

use crate::field::{Field, for_repeats, unique};
use crate::{metadata, selector, syntax};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn validate(spec: Field<'_>) {
    metadata::labels(spec.get("nodeSelector"));
    for gate in spec.get("schedulingGates").unique_by("name").items() {
        gate.get("name").is(syntax::qualified_name);
    }
    spec.each("tolerations").for_each(toleration);
    let constraints = spec.each("topologySpreadConstraints");
    constraints.clone().for_each(spread);
    let keyed = constraints
        .map(|it| ((it.get("topologyKey").text(), it.get("whenUnsatisfiable").text()), it));
    for_repeats(keyed, |it| {
        it.refuse("has the topologyKey and whenUnsatisfiable of an earlier one; remove one")
    });

    let Some(affinity) = spec.given("affinity") else { return };
    for (_, kind) in affinity.entries() {
        kind.each(PREFERRED).for_each(|term| _ = term.get("weight").between(1, 100));
    }
    let nodes = affinity.get("nodeAffinity");
    nodes.given(REQUIRED).into_iter().for_each(selector::nodes);
    nodes.each(PREFERRED).for_each(|term| selector::node_term(term.get("preference")));
    for term in pod_terms(spec) {
        term.get("topologyKey").required().is(syntax::qualified_name);
        term.get("namespaces").all_are(syntax::dns_label);
        selector::labels(term.get("namespaceSelector"));
        label_keys(term);
    }
}

fn pod_terms(spec: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    ["podAffinity", "podAntiAffinity"].into_iter().flat_map(move |key| {
        let kind = spec.at(&["affinity", key]);
        kind.each(REQUIRED).chain(kind.each(PREFERRED).map(|term| term.get("podAffinityTerm")))
    })
}

fn label_keys(term: Field<'_>) {
    selector::labels(term.get("labelSelector"));
    for key in ["matchLabelKeys", "mismatchLabelKeys"] {
        let keys = term.get(key).all_are(syntax::qualified_name);
        keys.forbidden_if(!term.has("labelSelector"), "without labelSelector");
    }
    for key in term.each("matchLabelKeys") {
        let is_both = term.get("mismatchLabelKeys").lists(key.text());
        key.refuse_if(is_both, "is in mismatchLabelKeys too; remove one of them");
    }
}

/// A new Pod's own labels are added to its selectors, which must not have those keys already.
pub(super) fn own_label_keys(pod: Field<'_>) {
    let (spec, labels) = (pod.get("spec"), pod.at(&["metadata", "labels"]));
    for term in pod_terms(spec).chain(spec.each("topologySpreadConstraints")) {
        let selector = term.get("labelSelector");
        let keys = term.each("matchLabelKeys").filter(|key| labels.has(key.text()));
        unique(keys.clone());
        for key in keys {
            let is_selected = selector.get("matchLabels").has(key.text())
                || selector.each("matchExpressions").any(|each| *each.get("key") == *key);
            key.refuse_if(is_selected, "is in labelSelector too; remove one of them");
        }
    }
}

fn toleration(toleration: Field<'_>) {
    let key = toleration.get("key").is(syntax::qualified_name);
    let operator = toleration.get("operator").one_of(&["Equal", "Exists"]);
    let exists = operator.text() == "Exists";
    operator.refuse_if(key.is_null() && !exists, "must be Exists when there is no key");
    toleration.get("value").forbidden_if(exists, "with Exists").is(syntax::label_value);
    let effect = toleration.get("effect").one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
    let seconds = toleration.get("tolerationSeconds");
    seconds.forbidden_if(effect.text() != "NoExecute", "unless the effect is NoExecute");
}

fn spread(constraint: Field<'_>) {
    constraint.get("maxSkew").at_least(1);
    constraint.get("topologyKey").required();
    let action =
        constraint.get("whenUnsatisfiable").required().one_of(&["DoNotSchedule", "ScheduleAnyway"]);
    let domains = constraint.get("minDomains").at_least(1);
    domains.forbidden_if(action.text() == "ScheduleAnyway", "with ScheduleAnyway");
    constraint.get("nodeAffinityPolicy").one_of(&["Honor", "Ignore"]);
    constraint.get("nodeTaintsPolicy").one_of(&["Honor", "Ignore"]);
    label_keys(constraint);
}
