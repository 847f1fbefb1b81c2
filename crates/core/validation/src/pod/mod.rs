//! Pods, and the templates of Pods.

mod annotations;
mod container;
mod dns;
mod env;
mod mounts;
mod probes;
mod requirements;
mod scheduling;
mod security;
mod update;
mod volumes;

use portcullis_value::Value;

use crate::field::{Field, unique};
use crate::{metadata, syntax};

pub(crate) const PREEMPTION_POLICIES: [&str; 2] = ["PreemptLowerPriority", "Never"];

pub(crate) fn validate(pod: Field<'_>, old: Option<Value<'_>>) {
    let spec = pod.get("spec");
    annotations::validate(pod);
    validate_spec(spec, Value::null());
    // A template may leave these to whatever makes its Pods.
    for container in containers(spec) {
        container.get("image").is(syntax::trimmed);
    }
    volumes::in_pod(pod);
    match old {
        Some(old) => update::validate(pod, old),
        None => {
            spec.get("ephemeralContainers").forbidden_if(true, "in a new Pod");
            spec.get("nodeName").forbidden_if(spec.has("schedulingGates"), "with schedulingGates");
            scheduling::own_label_keys(pod);
        }
    }
}

pub(crate) fn pod_template(object: Field<'_>, _old: Option<Value<'_>>) {
    template(object.get("template"), Value::null());
}

/// `claims` are the `volumeClaimTemplates` of a StatefulSet, which are volumes of its Pods too.
pub(crate) fn template(template: Field<'_>, claims: Value<'_>) {
    metadata::labels(template.at(&["metadata", "labels"]));
    metadata::annotations(template.at(&["metadata", "annotations"]));
    annotations::validate(template);
    let spec = template.get("spec");
    spec.get("ephemeralContainers").forbidden_if(true, "in a template");
    // Older releases leave the spec in a StatefulSet until they make a Pod of it.
    if spec.since(34) || spec.write().gvk.kind != "StatefulSet" {
        validate_spec(spec, claims);
    }
}

/// Those that a new Pod can have.
pub(crate) fn containers(spec: Field<'_>) -> impl Iterator<Item = Field<'_>> + Clone {
    spec.each("containers").chain(spec.each("initContainers"))
}

fn validate_spec(spec: Field<'_>, claims: Value<'_>) {
    spec.get("containers").required();
    unique(containers(spec).map(|container| container.get("name")));
    volumes::validate(spec, claims);
    container::validate_all(spec);
    mounts::validate(spec, claims);
    requirements::of_pod(spec);
    security::validate(spec);
    scheduling::validate(spec);
    dns::validate(spec);
    spec.get("restartPolicy").one_of(&["Always", "OnFailure", "Never"]);
    spec.get("activeDeadlineSeconds").between(1, i32::MAX.into());
    spec.get("preemptionPolicy").one_of(&PREEMPTION_POLICIES);
    for key in ["serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName"] {
        spec.get(key).is(syntax::dns_subdomain);
    }
    for gate in spec.each("readinessGates") {
        gate.get("conditionType").is(syntax::qualified_name);
    }
    for claim in spec.get("resourceClaims").unique_by("name").items() {
        let sources = ["resourceClaimName", "resourceClaimTemplateName"];
        claim.exactly_one_of(&sources).get("name").required().is(syntax::dns_label);
        for key in sources {
            claim.get(key).is(syntax::dns_subdomain);
        }
    }
}
