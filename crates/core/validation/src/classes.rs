//! IngressClasses, PriorityClasses and StorageClasses.

use portcullis_value::Value;

use crate::field::{Field, for_repeats, unique};
use crate::pod::PREEMPTION_POLICIES;
use crate::{ingress, syntax};

pub(crate) fn ingress_class(class: Field<'_>, old: Option<Value<'_>>) {
    let spec = class.get("spec");
    spec.get("controller").required().at_most_bytes(250).is(syntax::domain_and_path);
    if let Some(parameters) = spec.given("parameters") {
        ingress::typed_reference(parameters);
        let scope = parameters.get("scope").one_of(&["Cluster", "Namespace"]);
        let namespace = parameters.get("namespace").is(syntax::dns_label);
        namespace.only_and_always(scope.text() == "Namespace", "with the scope Namespace");
    }
    if let Some(old) = old {
        spec.keeps(old.get("spec"), &["controller"]);
    }
}

pub(crate) fn priority_class(class: Field<'_>, old: Option<Value<'_>>) {
    let name = class.at(&["metadata", "name"]);
    if !matches!(name.text(), "system-cluster-critical" | "system-node-critical") {
        let problem = "must not begin with `system-`, which is reserved";
        name.refuse_if(name.text().starts_with("system-"), problem);
        let value = class.get("value");
        value.refuse_if(value.int() > 1_000_000_000, "must be at most 1000000000");
    }
    class.get("preemptionPolicy").one_of(&PREEMPTION_POLICIES);
    if let Some(old) = old {
        class.keeps(old, &["value", "preemptionPolicy"]);
    }
}

pub(crate) fn storage_class(class: Field<'_>, old: Option<Value<'_>>) {
    class.get("provisioner").required().is(syntax::qualified_name_in_any_case);
    class.get("parameters").keys_are(|key| syntax::must(!key.is_empty(), "not be empty"));
    class.get("reclaimPolicy").one_of(&["Delete", "Retain", ""]);
    class.get("volumeBindingMode").one_of(&["Immediate", "WaitForFirstConsumer"]);
    for term in class.each("allowedTopologies") {
        for requirement in term.get("matchLabelExpressions").required().unique_by("key").items() {
            requirement.get("key").required().is(syntax::qualified_name);
            unique(requirement.get("values").required().items());
        }
    }
    let terms = class.each("allowedTopologies").map(|term| (term.to_json().to_string(), term));
    for_repeats(terms, |term| term.refuse("is there twice; remove one"));
    if let Some(old) = old {
        class.keeps(old, &["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"]);
    }
}
