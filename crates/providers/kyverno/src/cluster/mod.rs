//! What `--kyverno` adds in a cluster.

pub(crate) mod crds;
pub mod preflight;
mod upkeep;
mod within;

use portcullis_admission::{PolicyObject, RBAC_GROUP};
use portcullis_kyverno_common::{CEL_GROUP, CLASSIC_GROUP, Name};
use portcullis_provider::rbac::{PolicyRule, READ, allow};
use portcullis_schema::CRD_GROUP;

use crate::conventions::annotation;
pub(crate) use upkeep::Upkeep;
pub(crate) use within::within;

/// Besides reading the policies. Any other kind that a policy looks up is the operator's to grant.
pub(crate) fn rbac() -> Vec<PolicyRule> {
    let on_crds = |verb| allow(&[verb], &[CRD_GROUP], &["customresourcedefinitions"]);
    let mut renewal = on_crds("update");
    renewal["resourceNames"] =
        crds::all().iter().map(|crd| crd["metadata"]["name"].clone()).collect();
    let webhooks = upkeep::webhook_configurations();
    vec![
        allow(&["update"], &[CLASSIC_GROUP, CEL_GROUP], &["*/status"]),
        on_crds("create"),
        renewal,
        allow(&["list", "watch"], &[&webhooks.gvk.group], &[&webhooks.plural]),
        // An audit lists the kinds that its rules look up.
        allow(&["get", "list"], &[""], &["configmaps"]),
        // For `roles` and `clusterRoles`.
        allow(READ, &[RBAC_GROUP], &["clusterrolebindings", "rolebindings"]),
    ]
}

/// Whether it has an `apiCall.service` or uses CEL's `http`, as far as its text shows.
fn calls_server(object: &PolicyObject) -> bool {
    let text = object.document.root().get("spec").to_json().to_string().to_lowercase();
    let is_call = text.contains("\"apicall\":{") && text.contains("\"service\":{");
    is_call || ["http.get(", "http.post(", "http.client("].iter().any(|call| text.contains(call))
}

/// A result names its policy and its rule as Kyverno does, so that filters and dashboards still find it.
pub(crate) fn report_fields(object: &PolicyObject, rule: &str) -> Vec<(&'static str, String)> {
    // The CRDs of reports take no other.
    const SEVERITIES: [&str; 5] = ["critical", "high", "medium", "low", "info"];
    let annotation = |key| Some(annotation(object, key)).filter(|text| !text.is_empty());
    let namespace = Name::namespace(object).map(|own| format!("{own}/")).unwrap_or_default();
    let mut fields =
        vec![("policy", namespace + object.name()), ("rule", Name::rule_in(rule).to_owned())];
    let severity = annotation("severity").filter(|severity| SEVERITIES.contains(severity));
    fields.extend(severity.map(|severity| ("severity", severity.to_owned())));
    fields.extend(annotation("category").map(|category| ("category", category.to_owned())));
    fields
}
