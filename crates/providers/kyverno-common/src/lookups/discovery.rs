//! `/version`, and the paths that say what is served.

use std::collections::BTreeSet;
use std::sync::Arc;

use portcullis_admission::Context;
use portcullis_schema::{Gvk, Resource, Scope, version_rank};
use serde_json::{Value as Json, json};

use super::api_path::not_served;
use super::{Failure, Found};

pub(super) fn read(context: &Context<'_>, segments: &[String]) -> Found {
    const STEPS_PER_RESOURCE: usize = 50;
    let discovery = context.discovery().ok_or_else(|| Failure::refusal("no cluster is known"))?;
    let is_served = |resource: &&Resource| !discovery.lacks(&resource.gvk.group_kind());
    let mut served = Vec::from_iter(discovery.resources().map(|it| &**it).filter(is_served));
    context.budget.charge(served.len() * STEPS_PER_RESOURCE)?;
    served.sort_by_key(|resource| &resource.plural);
    let answer = match Vec::from_iter(segments.iter().map(String::as_str))[..] {
        ["version"] => {
            Some(json!({"major": "1", "minor": discovery.version().minor().to_string()}))
        }
        ["api"] => Some(json!({"kind": "APIVersions", "versions": ["v1"]})),
        ["apis"] => {
            let names = BTreeSet::from_iter(served.iter().map(|it| it.gvk.group.as_str()));
            let groups = Vec::from_iter(names.into_iter().filter_map(|name| group(&served, name)));
            Some(json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups}))
        }
        ["apis", name] => group(&served, name),
        ["api", version] => resources(&served, "", version),
        ["apis", name, version] => resources(&served, name, version),
        _ => None,
    };
    answer.map(|answer| Arc::new(answer.into())).ok_or_else(not_served)
}

fn group(served: &[&Resource], name: &str) -> Option<Json> {
    let own = served.iter().filter(|it| it.gvk.group == name && !name.is_empty());
    let mut versions = Vec::from_iter(own.map(|it| it.gvk.version.as_str()));
    versions.sort_by_cached_key(|version| version_rank(version));
    versions.dedup();
    let entry = |version| json!({"groupVersion": format!("{name}/{version}"), "version": version});
    let versions = Vec::from_iter(versions.into_iter().map(entry));
    Some(json!({"name": name, "preferredVersion": versions.first()?, "versions": versions}))
}

fn resources(served: &[&Resource], group: &str, version: &str) -> Option<Json> {
    let own = served.iter().filter(|it| it.gvk.group == group && it.gvk.version == version);
    let entries = Vec::from_iter(own.map(|it| {
        json!({"name": it.plural, "kind": it.gvk.kind, "namespaced": it.scope == Scope::Namespaced})
    }));
    let group_version = Gvk::new(group, version, "").api_version();
    (!entries.is_empty()).then(
        || json!({"kind": "APIResourceList", "groupVersion": group_version, "resources": entries}),
    )
}
