//! StatefulSets.

use portcullis_value::Value;

use super::{keeps_running, selects_own_pods};
use crate::field::Field;
use crate::{syntax, volume_claim};

pub(crate) fn validate(set: Field<'_>, old: Option<Value<'_>>) {
    let spec = set.get("spec");
    let claims = spec.get("volumeClaimTemplates");
    selects_own_pods(spec, old);
    keeps_running(spec, *claims);
    spec.get("podManagementPolicy").one_of(&["OrderedReady", "Parallel"]);
    spec.at(&["ordinals", "start"]).at_least(0);
    for (_, policy) in spec.get("persistentVolumeClaimRetentionPolicy").entries() {
        policy.one_of(&["Retain", "Delete"]);
    }
    let kind = spec.at(&["updateStrategy", "type"]).one_of(&["RollingUpdate", "OnDelete"]);
    let rolling = spec.at(&["updateStrategy", "rollingUpdate"]);
    rolling
        .forbidden_if(kind.text() == "OnDelete", "with the type OnDelete")
        .get("partition")
        .at_least(0);
    match old {
        Some(old) => {
            let fixed = ["serviceName", "podManagementPolicy", "volumeClaimTemplates"];
            spec.keeps(old.get("spec"), &fixed);
        }
        None if !spec.since(34) => {}
        None => {
            spec.get("serviceName").is_blank_or(syntax::dns_label);
            for claim in claims.items() {
                claim.at(&["metadata", "name"]).required().is(syntax::dns_label);
                volume_claim::template(claim.get("spec"));
            }
        }
    }
}
