//! What a FederatedResourceQuota may say. Counting against it is another rule's job.

use std::collections::HashMap;
use std::sync::Arc;

use portcullis_admission::Rule;
use portcullis_schema::Scope;
use portcullis_validation::{Field, amount, name_in_quota};
use portcullis_value::Quantity;

use super::{RESOURCE_QUOTA, cluster_name, quantity, resource, schemas, validating};

pub(super) fn guard() -> Rule {
    let schema = Arc::new(schemas::federated_resource_quota());
    let (kind, plural) = ("FederatedResourceQuota", "federatedresourcequotas");
    let kind = resource("policy", kind, plural, Scope::Namespaced, &schema);
    Rule::guard(RESOURCE_QUOTA, kind, validating(&schema, |quota, _| check(quota)).build())
}

fn check(quota: Field<'_>) {
    quota.at(&["metadata", "name"]).at_most_bytes(63);
    let overall = quota.at(&["spec", "overall"]);
    let mut assigned = HashMap::new();
    for assignment in quota.get("spec").each("staticAssignments") {
        cluster_name(assignment.get("clusterName"));
        for (name, hard) in assignment.get("hard").entries() {
            let share = limit(name, hard);
            hard.refuse_if(!overall.has(name), "is not in spec.overall; add it there");
            let sum = assigned.entry(name).or_insert_with(|| Quantity::from(0));
            match share.map(|share| sum.plus(&share)) {
                Some(Ok(more)) => *sum = more,
                Some(Err(error)) => hard.refuse(format_args!("cannot be added up: {error}")),
                None => {}
            }
        }
    }
    for (name, total) in overall.entries() {
        if let Some((most, sum)) = limit(name, total).zip(assigned.get(name)) {
            total.refuse_if(
                most < *sum,
                format_args!("is below {sum}, the sum of its staticAssignments"),
            );
        }
    }
}

fn limit(name: &str, entry: Field<'_>) -> Option<Quantity> {
    name_in_quota(name, entry);
    let limit = quantity(entry);
    let sign = limit.as_ref().map_or(0, Quantity::sign);
    entry.refuse_if(sign < 0, "must not be negative");
    if sign > 0 {
        amount(name, entry);
    }
    limit
}
