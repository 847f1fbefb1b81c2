//! Where an object is already. Its binding outlives the policy that made it, lags behind a lazy one, or
//! has none, as for a MultiClusterService. Overrides reach those clusters all the same.

use std::collections::BTreeSet;
use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, IndexedObjects, Listing, NamedObject, ObjectName, ObjectRef,
};
use portcullis_value::{Document, Value};
use serde_json::json;

use crate::ranking::Subject;
use crate::{index, kinds};

fn name_for(object: Value<'_>) -> ObjectName {
    let Subject { kind, namespace, name, .. } = Subject::of(object);
    ObjectName::new(namespace, &kinds::binding_name(name, kind))
}

pub(super) fn of(context: &Context<'_>, object: Value<'_>) -> Result<Option<Arc<Document>>, Abort> {
    let name = name_for(object);
    let kind = if name.namespace.is_empty() { kinds::cluster_bindings } else { kinds::bindings };
    context.object(&ObjectRef { kind: kind().gvk.group_kind(), name })
}

/// Some lists of bindings, each with its namespace if it is for one.
#[derive(Default)]
pub(super) struct Bindings(Vec<(Option<String>, IndexedObjects)>);

impl Bindings {
    /// Those in these namespaces, or all.
    pub(super) fn list(
        context: &Context<'_>,
        namespaces: Option<BTreeSet<&str>>,
    ) -> Result<Self, Abort> {
        let within = |name: &str| Listing {
            namespace: Some(name.into()),
            ..Listing::of(&kinds::bindings())
        };
        let listings = match namespaces {
            Some(namespaces) => Vec::from_iter(namespaces.into_iter().map(within)),
            None => vec![Listing::of(&kinds::bindings()), Listing::of(&kinds::cluster_bindings())],
        };
        let read = |listing: Listing| {
            index::at_least(context, &listing).map(|all| (listing.namespace, all))
        };
        // All are asked for before one fails, so that they are fetched together.
        let lists = Vec::from_iter(listings.into_iter().map(read));
        lists.into_iter().collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn of(&self, object: Value<'_>) -> Option<&Arc<Document>> {
        let name = name_for(object);
        self.0.iter().find_map(|(_, list)| list.all().get(&name))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = NamedObject<'_>> {
        self.0.iter().flat_map(|(namespace, list)| {
            let first = ObjectName::new(namespace.as_deref().unwrap_or(""), "");
            let is_listed =
                |name: &ObjectName| namespace.as_ref().is_none_or(|it| *it == name.namespace);
            list.all().starting_at(first).take_while(move |(name, _)| is_listed(name))
        })
    }
}

/// The `apiVersion`, kind and name of what it binds.
pub(super) fn resource(binding: Value<'_>) -> Value<'_> {
    binding.at(&["spec", "resource"])
}

/// The placement that the scheduler goes by, and one for the clusters that have the object now.
pub(super) fn placements(binding: Value<'_>, object: Value<'_>) -> Vec<Document> {
    if resource(binding).get("apiVersion") != object.get("apiVersion") {
        return Vec::new();
    }
    let spec = binding.get("spec");
    let scheduled = [spec].into_iter().chain(spec.get("requiredBy").items());
    let clusters = scheduled.flat_map(|result| result.get("clusters").items());
    let names = BTreeSet::from_iter(clusters.map(|cluster| cluster.get("name").text()));
    let now = (!names.is_empty()).then(|| json!({"clusterAffinity": {"clusterNames": names}}));
    let later = spec.get("placement").present().map(Document::from);
    later.into_iter().chain(now.map(Document::from)).collect()
}
