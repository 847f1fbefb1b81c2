//! Keeps `status.overallUsed` current, which karmada-webhook does while it admits a binding.

use portcullis_admission::{Amount, Controller, Correction, ObjectRef, Plan, Snapshot, Usage};
use portcullis_schema::Resource;
use serde_json::{Value as Json, json};

use super::{NOT_ENFORCED, add, is_only_overall, quotas, usage};
use crate::kinds;

pub(crate) struct QuotaStatus {
    /// If not, it only tells of the quotas that limit nothing for that reason.
    pub(crate) is_enforced: bool,
}

impl Controller for QuotaStatus {
    fn reads(&self) -> Vec<Resource> {
        [quotas()].into_iter().chain(self.is_enforced.then(kinds::bindings)).collect()
    }

    fn writes(&self) -> Vec<Resource> {
        Vec::new()
    }

    fn writes_status(&self) -> Vec<Resource> {
        Vec::from_iter(self.is_enforced.then(quotas))
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let (kind, mut plan) = (quotas().gvk.group_kind(), Plan::default());
        let bindings = snapshot.inventory.stored_objects_of(&kinds::bindings().gvk.group_kind());
        for (name, quota) in snapshot.inventory.stored_objects_of(&kind).iter() {
            let (target, quota) =
                (ObjectRef { kind: kind.clone(), name: name.clone() }, quota.root());
            if !self.is_enforced {
                plan.reports
                    .extend(is_only_overall(quota).then(|| format!("{target} {NOT_ENFORCED}")));
                continue;
            }
            let mut used = Usage::new();
            for (_, binding) in bindings.in_namespace(&name.namespace) {
                add(&mut used, usage(binding.root()));
            }
            let overall = quota.at(&["spec", "overall"]);
            used.retain(|resource, _| !overall.get(resource).is_null());
            // By value, since Karmada's controller writes the same in its own spelling.
            let shown = quota.at(&["status", "overallUsed"]).entries();
            let shown = shown.filter_map(|(key, value)| Some((key.to_owned(), Amount::of(value)?)));
            if shown.filter(|(_, amount)| *amount > Amount::ZERO).collect::<Usage>() == used {
                continue;
            }
            let written = |(resource, amount): (&String, &Amount)| {
                (resource.clone(), amount.written_like(overall.get(resource).text()))
            };
            let mut object = quota.to_json();
            if !object["status"].is_object() {
                object["status"] = json!({});
            }
            object["status"]["overallUsed"] = used.iter().map(written).collect::<Json>();
            plan.corrections.push((target, Correction::ReplaceStatus(object)));
        }
        plan
    }
}
