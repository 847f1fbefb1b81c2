//! Kubernetes' own admission policies in a suite. Their provider loads them.

use std::sync::Arc;

use portcullis_admission::{Library, PolicyObject, Rule};
use portcullis_schema::{Discovery, Gvk};
use serde_json::json;

use super::given::{Given, refusal};

/// The rules of an admission policy, or why it is refused. `None` if the object is none.
pub(super) fn rules(
    policy: &PolicyObject,
    written: &[PolicyObject],
    others: &Library,
    discovery: &Discovery,
) -> Option<Result<Vec<Rule>, String>> {
    if policy.gvk.group != "admissionregistration.k8s.io" || !policy.gvk.kind.ends_with("Policy") {
        return None;
    }
    let gvk = Gvk { kind: format!("{}Binding", policy.gvk.kind), ..policy.gvk.clone() };
    let binds = |object: &&PolicyObject| {
        object.gvk.is_same_kind(&gvk)
            && object.root().at(&["spec", "policyName"]).text() == policy.name()
    };
    let mut objects = Vec::from_iter(written.iter().filter(binds).cloned());
    // Kyverno runs a policy that has no binding.
    if objects.is_empty() {
        let mut binding = json!({
            "apiVersion": gvk.api_version(), "kind": gvk.kind,
            "metadata": {"name": policy.name()}, "spec": {"policyName": policy.name()},
        });
        if gvk.kind.starts_with("Validating") {
            binding["spec"]["validationActions"] = json!(["Deny"]);
        }
        objects.push(PolicyObject { gvk, document: Arc::new(binding.into()) });
    }
    objects.insert(0, policy.clone());
    let edition = others.try_out(objects.clone(), discovery);
    Some(match objects.iter().find_map(|object| refusal(&edition, object)) {
        Some(refusal) => Err(refusal),
        None if edition.standings.is_empty() => {
            Err(format!("{} is not supported without its provider", policy.identity()))
        }
        None => Ok(edition.rules.into_iter().filter(|rule| rule.policy == policy.name()).collect()),
    })
}

/// After such a policy's mutation an API server adds its defaults, which Kyverno does not. So both sides get them.
pub(super) fn as_compared(object: PolicyObject, given: &Given) -> PolicyObject {
    let adds_defaults =
        given.policies.iter().any(|each| each.object.gvk.kind == "MutatingAdmissionPolicy");
    let Some(resource) = given.cluster.discovery.find(&object.gvk).filter(|_| adds_defaults) else {
        return object;
    };
    let mut json = object.document.root().to_json();
    resource.apply_defaults(&mut json);
    PolicyObject { document: Arc::new(json.into()), ..object }
}
