//! The entries for kinds that rules name and that are not served. Their plurals are not known, and perhaps
//! not their groups, so a match condition picks them by name. It holds from the moment a CRD does, and no
//! other request waits for us.

use std::collections::BTreeSet;

use portcullis_value::Value;
use serde_json::json;

use super::conditions::MAX_NAMES_BYTES;
use super::traffic::{Route, Traffic};

/// How their names begin.
pub(super) const PREFIX: &str = "unserved.";
/// What follows the list of kinds. Each has its group or `*`, since another group may serve one of that name.
const TEST: &str = ".exists(kind, kind in ['*/' + request.kind.kind, request.kind.group + '/' + request.kind.kind])";

fn group_of(route: &Route) -> &str {
    route.group.as_deref().unwrap_or("*")
}

/// Takes their routes out. If a condition could not name them all, they stay, and stand for whole groups.
pub(super) fn take(all: &mut Traffic) -> Traffic {
    let awaited: Traffic = all.extract_if(.., |route, _| route.unserved.is_some()).collect();
    let (merged, condition) = merge(awaited.clone());
    if condition.len() <= MAX_NAMES_BYTES {
        return awaited;
    }
    merged.into_iter().for_each(|(route, need)| need.add_to(all, route));
    Traffic::new()
}

/// The routes of one entry, and the condition that narrows them to their kinds.
pub(super) fn merge(traffic: Traffic) -> (Traffic, String) {
    let (mut merged, mut kinds) = (Traffic::new(), BTreeSet::new());
    for (mut route, need) in traffic {
        kinds.extend(route.unserved.take().map(|kind| format!("{}/{kind}", group_of(&route))));
        need.add_to(&mut merged, route);
    }
    (merged, format!("{}{TEST}", json!(kinds)))
}

/// The reverse of [`merge`], for a route of any stored entry.
pub(super) fn split(entry: Value<'_>, route: Route) -> Vec<Route> {
    if !entry.get("name").text().starts_with(PREFIX) {
        return vec![route];
    }
    let lists = entry.get("matchConditions").items().filter_map(|condition| {
        let list = condition.get("expression").text().strip_suffix(TEST)?;
        serde_json::from_str::<Vec<String>>(list).ok()
    });
    let own = |name: String| {
        let (_, kind) = name.split_once('/').filter(|(group, _)| *group == group_of(&route))?;
        Some(Route { unserved: Some(kind.into()), ..route.clone() })
    };
    lists.flatten().filter_map(own).collect()
}
