//! Histories in a cluster: one object beside each of ours, in the same scope. It is a stored format.
//! Nothing is written into the objects themselves, so a GitOps tool sees no drift.

use portcullis_admission::{
    HISTORY_KINDS, Kind, LabelSelector, Listing, OWN_GROUP, OWN_VERSION, ObjectName, as_installed,
};
use portcullis_cluster::{Api, ApiError, object_path};
use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::{Document, Value, digest};
use serde_json::{Value as Json, json};

use super::{History, Sighting, max_deletions};

const KIND_LABEL: &str = "portcullis.dev/kind";
const DELETED_LABEL: &str = "portcullis.dev/deleted";
/// These let a list of metadata stand for the histories.
const NAME_ANNOTATION: &str = "portcullis.dev/name";
const STATE_ANNOTATION: &str = "portcullis.dev/state";
const DELETED_ANNOTATION: &str = "portcullis.dev/deleted-at";
const MAX_NAME_BYTES: usize = 253;
/// Every replica may write each change.
const ATTEMPTS: usize = 20;

fn resource(is_namespaced: bool) -> Resource {
    let (kind, scope) = match is_namespaced {
        true => (HISTORY_KINDS[1], Scope::Namespaced),
        false => (HISTORY_KINDS[0], Scope::Cluster),
    };
    Resource::new(
        Gvk::new(OWN_GROUP, OWN_VERSION, kind),
        plurals()[usize::from(is_namespaced)],
        scope,
    )
}

fn resource_for(kind: Kind) -> Resource {
    resource(kind.is_namespaced())
}

/// For the cluster's objects, and for those of a namespace.
pub fn plurals() -> [&'static str; 2] {
    ["histories", "namespacehistories"]
}

/// Their CustomResourceDefinitions.
pub fn crds() -> [Json; 2] {
    [(false, "Cluster"), (true, "Namespaced")].map(|(is_namespaced, scope)| {
        let Resource { gvk, plural, .. } = resource(is_namespaced);
        let revision = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let schema = json!({
            "description": "The latest changes to one object. Portcullis writes it, and `portcullis history` shows it.",
            "type": "object",
            "properties": {"revisions": {"description": "Oldest first.", "type": "array", "items": revision}},
        });
        as_installed(json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{OWN_GROUP}")},
            "spec": {
                "group": OWN_GROUP, "scope": scope,
                "names": {
                    "kind": gvk.kind, "listKind": format!("{}List", gvk.kind),
                    "plural": plural, "singular": gvk.kind.to_lowercase(),
                },
                "versions": [{
                    "name": OWN_VERSION, "served": true, "storage": true,
                    "schema": {"openAPIV3Schema": schema},
                }],
            },
        }))
    })
}

/// Such as `rule.registries`. A name that is too long for that stands as its digest, after a hyphen.
fn name_for(kind: Kind, name: &str) -> String {
    let kind = kind.name().to_lowercase();
    match kind.len() + name.len() < MAX_NAME_BYTES {
        true => format!("{kind}.{name}"),
        false => format!("{kind}-{}", digest(name, 16)),
    }
}

fn annotation<'v>(stored: Value<'v>, key: &str) -> &'v str {
    stored.at(&["metadata", "annotations", key]).text()
}

fn read(stored: Value<'_>) -> Result<History, ApiError> {
    let metadata = |key| stored.at(&["metadata", key]).text();
    let damaged = |error| {
        ApiError::Unusable(format!(
            "the history {} is damaged; delete it: {error}",
            metadata("name")
        ))
    };
    let mut history: History = serde_json::from_value(stored.to_json()).map_err(damaged)?;
    history.forget_versions_after(metadata("resourceVersion").parse().unwrap_or(u64::MAX));
    Ok(history)
}

/// The histories that a connection may read or write.
#[derive(Clone)]
pub struct Histories(pub Api);

impl Histories {
    fn path(kind: Kind, ObjectName { namespace, name }: &ObjectName) -> String {
        object_path(&resource_for(kind), namespace, &name_for(kind, name))
    }

    /// It is empty if there is none.
    pub async fn of(&self, kind: Kind, object: &ObjectName) -> Result<History, ApiError> {
        let stored = self.0.get(&Self::path(kind, object)).await?;
        stored.map_or(Ok(History::default()), |stored| read(stored.root()))
    }

    fn listing(kind: Kind, namespace: &str, mut labels: Json) -> Result<Listing, ApiError> {
        labels[KIND_LABEL] = kind.name().into();
        let selector = LabelSelector::read(Document::from(json!({"matchLabels": labels})).root());
        Ok(Listing {
            namespace: (!namespace.is_empty()).then(|| namespace.to_owned()),
            selector: selector.ok_or_else(|| ApiError::Unusable("not a label selector".into()))?,
            ..Listing::of(&resource_for(kind))
        })
    }

    fn deletions(kind: Kind, namespace: &str) -> Result<Listing, ApiError> {
        Self::listing(kind, namespace, json!({DELETED_LABEL: "true"}))
    }

    /// The names and histories of the objects that are deleted.
    pub async fn deleted(
        &self,
        kind: Kind,
        namespace: &str,
    ) -> Result<Vec<(String, History)>, ApiError> {
        let all = self.0.select(&resource_for(kind), &Self::deletions(kind, namespace)?).await?;
        let named = |stored: &Document| {
            Ok((annotation(stored.root(), NAME_ANNOTATION).to_owned(), read(stored.root())?))
        };
        all.iter().map(named).collect()
    }

    /// What each history of a kind ends with, as in [`Sighting::state`].
    pub(super) async fn states(&self, kind: Kind) -> Result<Vec<(ObjectName, String)>, ApiError> {
        let listing = Self::listing(kind, "", json!({}))?;
        let all = self.0.select_metadata(&resource_for(kind), &listing).await?;
        let state = |stored: &Document| {
            let (stored, name) = (stored.root(), annotation(stored.root(), NAME_ANNOTATION));
            let object = ObjectName::new(stored.at(&["metadata", "namespace"]).text(), name);
            (object, annotation(stored, STATE_ANNOTATION).to_owned())
        };
        Ok(all.iter().map(state).collect())
    }

    pub(super) async fn add(
        &self,
        kind: Kind,
        object: &ObjectName,
        sighting: &Sighting,
    ) -> Result<(), ApiError> {
        for _ in 1..ATTEMPTS {
            match self.try_to_add(kind, object, sighting).await {
                Err(error) if error.is_conflict() => {}
                result => return result,
            }
        }
        self.try_to_add(kind, object, sighting).await
    }

    async fn try_to_add(
        &self,
        kind: Kind,
        object: &ObjectName,
        sighting: &Sighting,
    ) -> Result<(), ApiError> {
        let (resource, path) = (resource_for(kind), Self::path(kind, object));
        let stored = self.0.get(&path).await?;
        let mut history = stored.as_ref().map_or(Ok(History::default()), |it| read(it.root()))?;
        if !history.add(sighting.clone()) {
            return Ok(());
        }
        let mut new = history.to_json();
        new["apiVersion"] = resource.gvk.api_version().into();
        new["kind"] = resource.gvk.kind.as_str().into();
        new["metadata"] = json!({
            "name": name_for(kind, &object.name),
            "labels": {KIND_LABEL: kind.name(), DELETED_LABEL: history.deleted_at().is_some().to_string()},
            "annotations": {
                NAME_ANNOTATION: object.name, STATE_ANNOTATION: history.state(),
                DELETED_ANNOTATION: history.deleted_at().unwrap_or(""),
            },
        });
        if let Some(stored) = stored {
            new["metadata"]["resourceVersion"] =
                stored.root().at(&["metadata", "resourceVersion"]).to_json();
            self.0.replace(&path, &new).await?;
        } else {
            self.0.create(&object_path(&resource, &object.namespace, ""), &new).await?;
        }
        if history.deleted_at().is_some() {
            self.prune(kind, &object.namespace).await
        } else {
            Ok(())
        }
    }

    /// A namespace has its own bound, so that no team can push another's deletions out.
    async fn prune(&self, kind: Kind, namespace: &str) -> Result<(), ApiError> {
        let resource = resource_for(kind);
        let mut all = self.0.select_metadata(&resource, &Self::deletions(kind, namespace)?).await?;
        all.sort_by_cached_key(|stored| annotation(stored.root(), DELETED_ANNOTATION).to_owned());
        for stored in all.iter().rev().skip(max_deletions(namespace)) {
            let metadata = |key| stored.root().at(&["metadata", key]).text();
            let path = object_path(&resource, namespace, metadata("name"));
            match self.0.delete_version(&path, metadata("resourceVersion")).await {
                Err(error) if !error.is_conflict() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}
