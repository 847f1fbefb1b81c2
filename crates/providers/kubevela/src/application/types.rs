//! From the `type` of a component, a trait, a policy or a step to its definition.

use std::sync::Arc;

use portcullis_admission::{Abort, Context, LabelSelector, Listing};
use portcullis_schema::Resource;
use portcullis_value::{Document, Value};
use serde_json::json;

use crate::kinds::{self, DefinitionKind};

/// With `"true"`, `name@v2` means the latest revision under that version.
pub(crate) const AUTO_UPDATE: &str = "app.oam.dev/autoUpdate";

/// A definition, a WorkloadDefinition that stands for one, or a DefinitionRevision that holds one.
#[derive(Clone)]
pub(crate) struct Found {
    pub(crate) stored: Arc<Document>,
    /// The revision's field under `spec`.
    within: Option<&'static str>,
}

impl Found {
    /// The definition itself, with its `metadata` and `spec`.
    pub(crate) fn definition(&self) -> Value<'_> {
        self.within.map_or(self.stored.root(), |field| self.stored.root().at(&["spec", field]))
    }
}

/// Whether vela-core carries a type out by itself, so that it needs no definition.
pub(crate) fn is_built_in(kind: DefinitionKind, name: &str) -> bool {
    let names = match kind {
        DefinitionKind::Component | DefinitionKind::Trait => "",
        DefinitionKind::Policy => {
            "apply-once debug env-binding garbage-collect override read-only replication \
             resource-update shared-resource take-over topology"
        }
        DefinitionKind::WorkflowStep => {
            "apply-component builtin-apply-component step-group suspend"
        }
    };
    names.split_whitespace().any(|built_in| built_in == name)
}

/// Where the request's Application finds definitions, in order.
pub(crate) fn namespaces<'a>(context: &Context<'a>, system_namespace: &'a str) -> Vec<&'a str> {
    let mut namespaces = vec![context.request.namespace, system_namespace];
    namespaces.dedup();
    namespaces
}

/// The definition that a type names for the request's Application.
pub(crate) fn find(
    context: &Context<'_>,
    system_namespace: &str,
    kind: DefinitionKind,
    type_name: &str,
) -> Result<Option<Found>, Abort> {
    let namespaces = namespaces(context, system_namespace);
    if !type_name.contains('@') {
        let mut stored = first_stored(context, &namespaces, &kind.resource(), type_name)?;
        if stored.is_none() && kind == DefinitionKind::Component {
            stored = first_stored(context, &namespaces, &kinds::workload_definitions(), type_name)?;
        }
        return Ok(stored.map(|stored| Found { stored, within: None }));
    }
    let Some((name, version)) = type_name.split_once("@v") else { return Ok(None) };
    let mut revision = Some(format!("{name}-v{version}"));
    if context.request.object.at(&["metadata", "annotations", AUTO_UPDATE]).text() == "true" {
        revision = latest_revision(context, &namespaces, kind, name, version)?;
    }
    let Some(revision) = revision else { return Ok(None) };
    let stored = first_stored(context, &namespaces, &kinds::revisions(), &revision)?;
    let found = stored.map(|stored| Found { stored, within: Some(kind.revision_field()) });
    // A revision of another kind may have that name. Go writes its other fields too, but empty.
    Ok(found.filter(|found| is_revision_of(found.stored.root(), kind)))
}

fn is_revision_of(revision: Value<'_>, kind: DefinitionKind) -> bool {
    revision.at(&["spec", "definitionType"]).text() == kind.definition_type()
}

fn first_stored(
    context: &Context<'_>,
    namespaces: &[&str],
    resource: &Resource,
    name: &str,
) -> Result<Option<Arc<Document>>, Abort> {
    let mut each =
        namespaces.iter().map(|namespace| crate::stored(context, resource, namespace, name));
    each.find_map(Result::transpose).transpose()
}

/// The name of the revision with exactly this version, or else of the highest that starts with it.
fn latest_revision(
    context: &Context<'_>,
    namespaces: &[&str],
    kind: DefinitionKind,
    name: &str,
    version: &str,
) -> Result<Option<String>, Abort> {
    let selector = Document::from(json!({"matchLabels": {kind.revision_label(): name}}));
    let Some(selector) = LabelSelector::read(selector.root()) else { return Ok(None) };
    let wanted = format!("{name}-v{version}");
    for namespace in namespaces {
        let (namespace, selector) = (Some((*namespace).to_owned()), selector.clone());
        let all =
            context.list(&Listing { namespace, selector, ..Listing::of(&kinds::revisions()) })?;
        context.budget.charge(all.len())?;
        let revisions = all.iter().map(|it| it.root()).filter(|it| is_revision_of(*it, kind));
        let ranked = revisions.filter_map(|revision| {
            let name = revision.at(&["metadata", "name"]).text();
            let rest =
                name.strip_prefix(&wanted).filter(|it| it.is_empty() || it.starts_with('.'))?;
            let (numbers, pre_release) = rest.split_once('-').unwrap_or((rest, ""));
            let numbers = numbers.split('.').skip(1).map(|part| part.parse::<u64>().ok());
            let numbers: Vec<_> = numbers.collect::<Option<_>>()?;
            Some((rest.is_empty(), numbers, pre_release.is_empty(), name))
        });
        if let Some((.., name)) = ranked.max() {
            return Ok(Some(name.to_owned()));
        }
    }
    Ok(None)
}
