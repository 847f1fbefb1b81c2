//! The names and the amounts of resources, in containers, quotas and limit ranges.

use portcullis_schema::names::nearest;
use portcullis_value::{Quantity, quote};

use crate::field::{Field, either};
use crate::syntax;

pub(crate) const OF_CONTAINERS: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
pub(crate) const COMPUTE: [&str; 9] = [
    "cpu",
    "memory",
    "ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
];
pub(crate) const COUNTS: [&str; 9] = [
    "pods",
    "configmaps",
    "persistentvolumeclaims",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];

pub(crate) fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

/// Such as `example.com/gpu`. A quota must be able to name it with `requests.` in front.
fn is_extended(name: &str) -> bool {
    let has_room = name.find('/').is_some_and(|domain| domain + "requests.".len() <= 253);
    !is_native(name) && !name.starts_with("requests.") && has_room
}

/// Whether a request may be below the limit.
pub(crate) fn can_overcommit(name: &str) -> bool {
    is_native(name) && !is_huge_pages(name)
}

/// `entry` is the amount of the resource of this name.
pub(crate) fn name_in_container(name: &str, entry: Field<'_>) {
    if OF_CONTAINERS.contains(&name) {
        return;
    }
    if !is_huge_pages(name) {
        standard_or_with_domain(name, entry, &OF_CONTAINERS);
    }
    qualified(name, entry);
    let problem = "is no name for an extended resource; write it like example.com/gpu";
    entry.refuse_if(!is_native(name) && !is_extended(name), problem);
}

pub fn name_in_quota(name: &str, entry: Field<'_>) {
    if !is_huge_pages(name.strip_prefix("requests.").unwrap_or(name)) {
        standard_or_with_domain(
            name,
            entry,
            &[&COMPUTE[..], &COUNTS, &["requests.storage"]].concat(),
        );
    }
    qualified(name, entry);
}

fn qualified(name: &str, entry: Field<'_>) {
    if let Err(rule) = syntax::qualified_name(name) {
        entry.refuse(format_args!("the name {} must {rule}", quote(name)));
    }
}

fn standard_or_with_domain(name: &str, entry: Field<'_>, standard: &[&str]) {
    if !name.contains('/') && !standard.contains(&name) {
        let remedy = match nearest(name, standard.iter().copied()) {
            Some(near) => format!("did you mean {}?", quote(near)),
            None => format!("use {}, or a name with a domain", either(standard)),
        };
        entry.refuse(format_args!("{} is not a resource; {remedy}", quote(name)));
    }
}

pub fn amount(name: &str, entry: Field<'_>) {
    entry.refuse_if(entry.text().starts_with('-'), "must not be negative");
    if COUNTS.contains(&name) || is_extended(name) {
        let is_whole = |amount: Quantity| amount.clone().rounded_up(0) == amount.rounded_up(-3);
        entry.refuse_if(!entry.quantity().is_none_or(is_whole), "must be a whole number");
    }
}

pub(crate) fn positive(entry: Field<'_>) {
    entry.refuse_if(entry.quantity().is_some_and(|it| it.sign() <= 0), "must be above zero");
}

/// Whether both are there, and the first is more.
pub(crate) fn exceeds(first: Field<'_>, second: Field<'_>) -> bool {
    *first != *second
        && !second.is_null()
        && first.quantity().zip(second.quantity()).is_some_and(|(first, second)| first > second)
}
