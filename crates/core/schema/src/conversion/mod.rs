//! The versions of a kind: their order, and the conversions that need no API server.

mod autoscalers;

use std::cmp::Reverse;

use portcullis_value::{Document, Value};
use serde_json::Value as Json;

use crate::Resource;

/// The fields of an Event that the core group and `events.k8s.io` name differently.
const EVENT_FIELDS: [[&str; 2]; 7] = [
    ["involvedObject", "regarding"],
    ["message", "note"],
    ["source", "deprecatedSource"],
    ["firstTimestamp", "deprecatedFirstTimestamp"],
    ["lastTimestamp", "deprecatedLastTimestamp"],
    ["count", "deprecatedCount"],
    ["reportingComponent", "reportingController"],
];

/// Lower for the version that Kubernetes prefers: stable before beta before alpha, then the later.
pub fn version_rank(version: &str) -> impl Ord + use<> {
    let parse = || {
        let numbers = version.strip_prefix('v')?;
        let unstable = [(1, "beta"), (2, "alpha")].into_iter().find_map(|(maturity, word)| {
            numbers.split_once(word).map(|(major, minor)| (maturity, major, minor))
        });
        let (maturity, major, minor) = unstable.unwrap_or((0, numbers, "0"));
        Some((maturity, Reverse((major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?))))
    };
    (parse().unwrap_or((3, Reverse((0, 0)))), version.to_owned())
}

impl Resource {
    /// An object of its kind in this version. `None` if only an API server can convert it.
    pub fn convert(&self, object: Value<'_>) -> Option<Json> {
        let (from, to) = (object.get("apiVersion").text(), self.gvk.api_version());
        let mut converted = object.to_json();
        converted.as_object_mut()?.insert("apiVersion".into(), to.as_str().into());
        match (from, to.as_str(), self.gvk.kind.as_str()) {
            _ if from == to || self.has_one_form() => return Some(converted),
            ("autoscaling/v1", "autoscaling/v2", _) => {
                autoscalers::to_v2(&mut converted)?;
                let faults = self.schema.as_ref()?.faults(Document::from(&converted).root());
                faults.is_empty().then_some(())?;
            }
            ("autoscaling/v2", "autoscaling/v1", _) => autoscalers::to_v1(&mut converted)?,
            ("v1", "events.k8s.io/v1", "Event") => rename(&mut converted, EVENT_FIELDS)?,
            ("events.k8s.io/v1", "v1", "Event") => {
                rename(&mut converted, EVENT_FIELDS.map(|[core, other]| [other, core]))?;
            }
            _ => return None,
        }
        self.apply_defaults(&mut converted);
        Some(converted)
    }
}

fn rename(object: &mut Json, fields: [[&str; 2]; 7]) -> Option<()> {
    let object = object.as_object_mut()?;
    for [from, to] in fields {
        if let Some(value) = object.remove(from) {
            object.insert(to.into(), value);
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ranked_as_kubernetes_ranks_them() {
        let ranked = ["v10", "v2", "v1", "v11beta2", "v3beta10", "v3beta2", "v12alpha1", "a", "vx"];
        let mut sorted = ranked;
        sorted.reverse();
        sorted.sort_by_key(|version| version_rank(version));
        assert_eq!(sorted, ranked);
    }
}
