//! ClusterTaintPolicy.

use std::sync::Arc;

use portcullis_admission::Rule;
use portcullis_schema::Scope;
use portcullis_validation::for_repeats;

use super::{TAINT, resource, schemas, validating};

pub(super) fn guard(allows_no_execute: bool) -> Rule {
    let schema = Arc::new(schemas::cluster_taint_policy());
    let logic = validating(&schema, move |policy, _| {
        let taints = policy.get("spec").each("taints");
        for effect in taints.clone().map(|taint| taint.get("effect")) {
            effect.refuse_if(
                effect.text() == "NoExecute" && !allows_no_execute,
                "NoExecute evicts workloads; to allow it, give Portcullis --karmada-no-execute-taints",
            );
        }
        let keyed = taints.map(|it| ((it.get("key").text(), it.get("effect").text()), it));
        for_repeats(keyed, |taint| {
            taint.refuse("has the key and the effect of an earlier taint; change or remove one");
        });
    });
    let (kind, plural) = ("ClusterTaintPolicy", "clustertaintpolicies");
    Rule::guard(TAINT, resource("policy", kind, plural, Scope::Cluster, &schema), logic.build())
}
