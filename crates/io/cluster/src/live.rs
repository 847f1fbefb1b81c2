//! Reads from the API server what the cache cannot vouch for. While the API server is away, what was
//! seen last stands in.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::future::{join, join_all};
use portcullis_admission::{
    Access, Answer, KeyRef, Listing, ObjectName, ObjectRef, ObjectsOfKind, Query, workload,
};
use portcullis_schema::names::{is_dns_label, is_dns_subdomain};
use portcullis_schema::{GroupKind, Gvk, Resource, Scope, as_stored, version_rank};
use portcullis_value::Document;

use crate::ClusterView;
use crate::api::{ApiError, group_path, object_path};

/// A name that could not be one segment of a path belongs to no object.
pub(crate) fn can_exist(name: &ObjectName, scope: Scope) -> bool {
    !matches!(name.name.as_str(), "" | "." | "..")
        && name.name.len() <= 253
        && !name.name.contains(['/', '%'])
        && (scope == Scope::Cluster || is_dns_label(&name.namespace))
}

fn or_last_seen<T>(
    live: Result<T, ApiError>,
    last_seen: impl FnOnce() -> Option<T>,
) -> Result<T, ApiError> {
    live.or_else(|error| error.is_outage().then(last_seen).flatten().ok_or(error))
}

fn undeclared(kind: &GroupKind) -> ApiError {
    ApiError::Unusable(format!("no rule declares that it reads {}", kind.kind))
}

impl ClusterView {
    /// Reads live, and gives one result for each query.
    pub async fn read(&self, queries: Vec<Query>) -> Vec<(Query, Result<Option<Answer>, String>)> {
        let (mut keys, mut others) = (Vec::new(), Vec::new());
        for query in queries {
            match query {
                Query::Holders(key) => keys.push(key),
                query => others.push(query),
            }
        }
        let answers = join_all(others.iter().map(|query| self.answer(query)));
        let (holders, answers) = join(self.holders(&keys), answers).await;
        let holders = holders.into_iter().map(|names| names.map(Answer::Holders).map(Some));
        let results =
            holders.chain(answers).map(|result| result.map_err(|error| error.to_string()));
        keys.into_iter().map(Query::Holders).chain(others).zip(results).collect()
    }

    async fn answer(&self, query: &Query) -> Result<Option<Answer>, ApiError> {
        Ok(match query {
            Query::Object(object) => self.object(object).await?.map(Answer::Document),
            Query::Resource(gvk) => self.resource(gvk).await?.map(Answer::Resource),
            Query::List(listing) | Query::CachedList(listing) => {
                Some(Answer::List(self.list(listing).await?.select(listing)))
            }
            Query::Kind(kind) => Some(Answer::Kind(self.list(&Listing::all(kind.clone())).await?)),
            Query::Access(question) => {
                let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
                let review = self.api.create(path, &question.to_review()).await?;
                Some(Answer::Access(Access::of_review(review.root())))
            }
            Query::Holders(_) | Query::External(_) => {
                return Err(ApiError::Unusable("the API server is not asked for that".into()));
            }
        })
    }

    /// At least the objects of a listing.
    async fn list(&self, listing: &Listing) -> Result<ObjectsOfKind, ApiError> {
        let resource = self
            .read_kind(&listing.kind)
            .or_else(|error| self.copied_kind(&listing.kind).ok_or(error))?;
        // An object's author may have chosen the namespace, and it becomes part of a path.
        let can_exist = listing.namespace.as_deref().is_none_or(|namespace| match resource.scope {
            Scope::Namespaced => is_dns_label(namespace),
            Scope::Cluster => namespace.is_empty(),
        });
        let read = async {
            let live =
                if can_exist { self.api.select(resource, listing).await } else { Ok(Vec::new()) };
            Ok(self.unless_unserved(resource, live).await?.into_iter().map(Arc::new).collect())
        };
        let live = self.lists.list(listing, read).await;
        let objects = or_last_seen(live, || self.last_seen(&listing.kind))?;
        Ok(self.with_files(&listing.kind, objects))
    }

    fn read_kind(&self, kind: &GroupKind) -> Result<&Resource, ApiError> {
        let watched = self.watches.get(kind).map(|watch| &watch.resource);
        let unwatched = || self.unwatched.iter().find(|resource| resource.gvk.is(kind));
        watched.or_else(unwatched).ok_or_else(|| undeclared(kind))
    }

    /// The preferred version of a kind whose objects a guard may list, to judge their copies.
    fn copied_kind(&self, kind: &GroupKind) -> Option<&Resource> {
        self.preferred(kind).filter(|preferred| self.policies.lists_for_copies(preferred))
    }

    /// A kind of workload, whose old violations may be inherited.
    fn owner_kind(&self, kind: &GroupKind) -> Option<&Resource> {
        let is_custom = || self.policies.workloads()?.custom_kinds().find(|it| *it == kind);
        workload(kind).or_else(|| self.preferred(is_custom()?))
    }

    fn preferred(&self, kind: &GroupKind) -> Option<&Resource> {
        let versions = self.files.discovery.resources().filter(|resource| resource.gvk.is(kind));
        versions.min_by_key(|resource| version_rank(&resource.gvk.version)).map(|it| &**it)
    }

    /// A kind that is not served has no objects.
    async fn unless_unserved<T: Default>(
        &self,
        resource: &Resource,
        read: Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        match read {
            Err(error) if self.api.is_not_served(resource, &error).await => Ok(T::default()),
            read => read.map_err(|error| error.with_advice(resource)),
        }
    }

    async fn object(&self, object: &ObjectRef) -> Result<Option<Arc<Document>>, ApiError> {
        let resource = (self.read_kind(&object.kind))
            .or_else(|error| self.owner_kind(&object.kind).ok_or(error))?;
        let ObjectName { namespace, name } = &object.name;
        if !can_exist(&object.name, resource.scope) {
            return Ok(None);
        }
        let live = self.api.get(&object_path(resource, namespace, name)).await;
        let convert = |found: Document| Arc::new(as_stored(resource, found.root()).into());
        let live = self.unless_unserved(resource, live).await.map(|found| found.map(convert));
        or_last_seen(live, || Some(self.last_seen(&object.kind)?.get(&object.name).cloned()))
    }

    async fn resource(&self, gvk: &Gvk) -> Result<Option<Arc<Resource>>, ApiError> {
        if !(gvk.group.is_empty() || is_dns_subdomain(&gvk.group)) || !is_dns_label(&gvk.version) {
            return Ok(None);
        }
        let live = self.api.get(&group_path(gvk)).await.map(|list| {
            let list = list.unwrap_or_default();
            let entry = list.root().get("resources").items().find(|entry| {
                entry.get("kind").text() == gvk.kind && !entry.get("name").text().contains('/')
            });
            entry.map(|entry| {
                let scope = if entry.get("namespaced").is_true() {
                    Scope::Namespaced
                } else {
                    Scope::Cluster
                };
                let served = Resource::new(gvk.clone(), entry.get("name").text(), scope);
                let given = self.files.discovery.find(gvk).and_then(|given| given.schema.clone());
                Arc::new(Resource { schema: given.or(served.schema), ..served })
            })
        });
        or_last_seen(live, || self.files.discovery.find(gvk).cloned().map(Some))
    }

    async fn holders(&self, keys: &[KeyRef]) -> Vec<Result<Vec<ObjectName>, ApiError>> {
        let mut answers = HashMap::new();
        for kind in keys.iter().map(|key| &key.kind).collect::<BTreeSet<_>>() {
            let of_kind: Vec<_> = keys.iter().filter(|key| key.kind == *kind).collect();
            if let Some(claims) = self.claims.get(kind) {
                answers.extend(of_kind.iter().copied().zip(claims.holders(&of_kind).await));
            }
        }
        let answer = |key: &KeyRef| {
            let mut names = answers.get(key).ok_or_else(|| undeclared(&key.kind))?.clone()?;
            names.extend(self.files.holders(key));
            names.sort();
            Ok(names)
        };
        keys.iter().map(answer).collect()
    }
}
