//! Gets and lists, answered from facts as the API server would answer them.

use std::sync::Arc;

use portcullis_admission::{Context, Listing, ObjectName, ObjectRef};
use portcullis_schema::{Discovery, Gvk, Resource, Scope, is_kubernetes_group};
use portcullis_value::{Document, Value, quote};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::api_path::{ResourcePath, not_served};
use super::{Failure, Found, written};
use crate::kinds::plural;

/// The resource that a path names, if it is served or, offline, some manifest is of it.
pub(super) fn served(discovery: &Discovery, path: &ResourcePath) -> Option<Resource> {
    let is_here = |gvk: &Gvk| gvk.group == path.group && gvk.version == path.version;
    let mut resources = discovery.resources();
    let known = resources.find(|known| is_here(&known.gvk) && known.plural == path.plural);
    known.map(|known| Resource::clone(known)).or_else(|| {
        let is_met = |gvk: &&Gvk| {
            gvk.group == path.group
                && discovery.find(gvk).is_none()
                && plural(&gvk.kind) == path.plural
        };
        discovery.kinds().find(is_met).map(|gvk| guessed(path, &gvk.kind))
    })
}

fn guessed(path: &ResourcePath, kind: &str) -> Resource {
    let is_whole = path.namespace.is_empty() && !path.name.is_empty();
    let scope = if is_whole { Scope::Cluster } else { Scope::Namespaced };
    Resource::new(Gvk::new(&path.group, &path.version, kind), &path.plural, scope)
}

/// Without a cluster to say what is served, a kind that no manifest has is taken to have no objects.
pub(super) fn resource_of(context: &Context<'_>, path: &ResourcePath) -> Result<Resource, Failure> {
    const STEPS_PER_SEARCH: usize = 100;
    context.budget.charge(STEPS_PER_SEARCH)?;
    let discovery = context.discovery();
    match discovery.and_then(|discovery| served(discovery, path)) {
        Some(resource) => Ok(resource),
        None if discovery.is_some_and(Discovery::is_live) || is_kubernetes_group(&path.group) => {
            Err(not_served())
        }
        None => Ok(guessed(path, &path.plural)),
    }
}

pub(super) fn read(context: &Context<'_>, path: &ResourcePath) -> Found {
    path.check_subresource()?;
    let resource = resource_of(context, path)?;
    let (is_list, is_everywhere) = (path.name.is_empty(), path.namespace.is_empty());
    match resource.scope {
        Scope::Cluster if !is_everywhere => Err(not_served()),
        _ if is_list => list(context, &resource, path),
        Scope::Namespaced if is_everywhere => Err(not_served()),
        _ => {
            let name = ObjectName::new(&path.namespace, &path.name);
            let found = context.object(&ObjectRef { kind: resource.gvk.group_kind(), name })?;
            let found = found.ok_or_else(|| {
                let (plural, name) = (resource.qualified_plural(), quote(&path.name));
                Failure::Error(format!("{plural} {name} not found"))
            })?;
            in_version(context, &resource, found)
        }
    }
}

/// All rules share one version of a kind, which need not be the one that this rule asks for.
pub(super) fn in_version(
    context: &Context<'_>,
    resource: &Resource,
    object: Arc<Document>,
) -> Found {
    let (given, wanted) = (object.root().get("apiVersion").text(), resource.gvk.api_version());
    if given == wanted {
        return Ok(object);
    }
    context.budget.allocate(object.root().json_size())?;
    let converted = resource.convert(object.root()).ok_or_else(|| {
        let kind = &resource.gvk.kind;
        Failure::refusal(format_args!(
            "it asks for {kind} as {wanted}, which we have only as {given}"
        ))
    })?;
    Ok(Arc::new(converted.into()))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct List<'a> {
    api_version: String,
    kind: String,
    metadata: Json,
    items: Vec<Value<'a>>,
}

/// The objects that a path selects, in order of namespace and name.
pub(super) fn select(
    context: &Context<'_>,
    resource: &Resource,
    path: &ResourcePath,
) -> Result<Vec<Arc<Document>>, Failure> {
    path.fields.iter().try_for_each(|term| term.check(resource))?;
    let namespace = Some(path.namespace.clone()).filter(|namespace| !namespace.is_empty());
    let listing = Listing { namespace, selector: path.labels.clone(), ..Listing::of(resource) };
    let mut selected = Vec::new();
    for object in context.list(&listing)? {
        context.budget.charge(1 + path.fields.len())?;
        let object = in_version(context, resource, object)?;
        if path.fields.iter().all(|term| term.selects(object.root())) {
            selected.push(object);
        }
    }
    Ok(selected)
}

fn list(context: &Context<'_>, resource: &Resource, path: &ResourcePath) -> Found {
    let (mut objects, mut metadata) = (select(context, resource, path)?, json!({}));
    if (1..objects.len()).contains(&path.limit) {
        metadata["continue"] = "more".into();
        if path.labels.is_empty() && path.fields.is_empty() {
            metadata["remainingItemCount"] = (objects.len() - path.limit).into();
        }
        objects.truncate(path.limit);
    }
    let list = List {
        api_version: resource.gvk.api_version(),
        kind: format!("{}List", resource.gvk.kind),
        metadata,
        items: objects.iter().map(|object| object.root()).collect(),
    };
    let bytes = objects.iter().map(|object| object.size()).sum();
    written(context, bytes, |json| serde_json::to_writer(json, &list))
}
