//! ResourceQuotas.

use portcullis_value::Value;

use crate::field::Field;
use crate::immutable::RECREATE;
use crate::{resources, selector};

const SCOPES: [&str; 7] = [
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
];

pub(crate) fn validate(quota: Field<'_>, old: Option<Value<'_>>) {
    let spec = quota.get("spec");
    let (hard, listed) = (spec.get("hard"), spec.get("scopes"));
    for (name, entry) in hard.entries() {
        resources::name_in_quota(name, entry);
        resources::amount(name, entry);
    }
    scopes(listed.items(), hard);
    let requirements = spec.get("scopeSelector").each("matchExpressions");
    scopes(requirements.clone().map(|requirement| requirement.get("scopeName")), hard);
    for requirement in requirements {
        let operators: &[_] = match requirement.get("scopeName").text() {
            "PriorityClass" | "VolumeAttributesClass" => &["In", "NotIn", "Exists", "DoesNotExist"],
            _ => &["Exists"],
        };
        requirement.get("operator").one_of(operators);
        selector::values_for_operator(requirement);
    }
    if let Some(before) = old.map(|old| old.at(&["spec", "scopes"])) {
        let adds = listed.items().any(|scope| !scope.items_of(before).any(|old| old == *scope));
        let drops = before.items().any(|scope| !listed.lists(scope.text()));
        listed.refuse_if(adds || (drops && !quota.write().keeps_omitted), RECREATE);
    }
}

fn scopes<'a>(scopes: impl Iterator<Item = Field<'a>> + Clone, hard: Field<'_>) {
    let has = |name| scopes.clone().any(|scope| scope.text() == name);
    let (has_terminating, has_best_effort) = (has("Terminating"), has("BestEffort"));
    for scope in scopes {
        let name = scope.one_of(&SCOPES).text();
        let is_contrary = (name == "NotTerminating" && has_terminating)
            || (name == "NotBestEffort" && has_best_effort);
        scope.refuse_if(is_contrary, "cannot go with its opposite; remove one of them");
        if let Some((resource, _)) = hard.entries().find(|(resource, _)| !covers(name, resource)) {
            scope.refuse(format_args!("cannot limit {resource}; move that to another quota"));
        }
    }
}

fn covers(scope: &str, resource: &str) -> bool {
    let is_of_pods = resources::COMPUTE.contains(&resource) && !resource.ends_with("storage");
    match scope {
        _ if resource.contains('/') => true,
        "BestEffort" => resource == "pods",
        "VolumeAttributesClass" => {
            matches!(resource, "persistentvolumeclaims" | "requests.storage")
        }
        _ => resource == "pods" || is_of_pods,
    }
}
