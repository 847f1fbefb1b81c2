//! Reads from the API server what the cache cannot vouch for. While the API server is away, what was
//! seen last stands in.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::future::{join_all, join5};
use parking_lot::Mutex;
use portcullis_admission::{
    Access, AccessQuery, Fact, Facts, Fetched, Inventory, KeyRef, Listing, ObjectName, ObjectRef,
    PolicySet, Query,
};
use portcullis_schema::names::{is_dns_label, is_dns_subdomain};
use portcullis_schema::{Discovery, GroupKind, Gvk, Resource, Scope};
use portcullis_value::Document;

use crate::api::{Api, ApiError, group_path, object_path};
use crate::cache::Cache;

pub(crate) struct Live {
    api: Api,
    cache: Arc<Cache>,
    policies: Arc<PolicySet>,
    kinds: Vec<Resource>,
    /// The kinds last seen to be served.
    served: Mutex<HashMap<Gvk, Arc<Resource>>>,
}

/// A name that could not be one segment of a path belongs to no object.
fn can_exist(name: &ObjectName, scope: Scope) -> bool {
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

impl Live {
    pub(crate) fn new(api: Api, cache: Arc<Cache>, policies: Arc<PolicySet>) -> Self {
        Self { api, cache, kinds: policies.kinds_read(), policies, served: Mutex::default() }
    }

    pub(crate) async fn fetch(&self, queries: Vec<Query>, fetched: &mut Fetched) {
        let (mut objects, mut gvks, mut keys, mut listings) = (vec![], vec![], vec![], vec![]);
        let mut questions = Vec::new();
        for query in queries {
            match query {
                Query::Object(object) => objects.push(object),
                Query::Resource(gvk) => gvks.push(gvk),
                Query::Holders(key) => keys.push(key),
                Query::List(listing) => listings.push(listing),
                Query::Access(question) => questions.push(question),
            }
        }
        let (found, served, holders, lists, answers) = join5(
            join_all(objects.iter().map(|object| self.object(object))),
            join_all(gvks.iter().map(|gvk| self.resource(gvk))),
            self.holders(&keys),
            join_all(listings.iter().map(|listing| self.list(listing))),
            join_all(questions.iter().map(|question| self.access(question))),
        )
        .await;
        let failures = &mut fetched.failures;
        file(objects, found, Query::Object, &mut fetched.objects, failures);
        file(gvks, served, Query::Resource, &mut fetched.resources, failures);
        file(keys, holders, Query::Holders, &mut fetched.holders, failures);
        file(listings, lists, Query::List, &mut fetched.lists, failures);
        file(questions, answers, Query::Access, &mut fetched.access, failures);
    }

    async fn access(&self, question: &AccessQuery) -> Result<Access, ApiError> {
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        let review = self.api.create(path, &question.to_review()).await?;
        let status = review.root().get("status");
        Ok(Access {
            allowed: status.get("allowed").is_true(),
            reason: status.get("reason").text().to_owned(),
            error: status.get("evaluationError").as_str().map(String::from),
        })
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Arc<Document>>, ApiError> {
        let live = match self.api.select(self.declared(&listing.kind)?, listing).await {
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            live => live.map(|objects| objects.into_iter().map(Arc::new).collect()),
        };
        or_last_seen(live, || {
            self.cache.last_seen(&listing.kind, |inventory| inventory.select(listing))
        })
    }

    fn declared(&self, kind: &GroupKind) -> Result<&Resource, ApiError> {
        let declared = self.kinds.iter().find(|resource| resource.gvk.group_kind() == *kind);
        declared.ok_or_else(|| {
            ApiError::Unusable(format!("no rule declares that it reads {}", kind.kind))
        })
    }

    async fn object(&self, object: &ObjectRef) -> Result<Option<Arc<Document>>, ApiError> {
        let resource = self.declared(&object.kind)?;
        if !can_exist(&object.name, resource.scope) {
            return Ok(None);
        }
        let live =
            self.api.get(&object_path(resource, &object.name.namespace, &object.name.name)).await;
        or_last_seen(live.map(|found| found.map(Arc::new)), || {
            self.cache.last_seen(&object.kind, |inventory| inventory.get(object).cloned())
        })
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
            let found = entry.map(|entry| {
                let scope = if entry.get("namespaced").is_true() {
                    Scope::Namespaced
                } else {
                    Scope::Cluster
                };
                Arc::new(Resource::new(gvk.clone(), entry.get("name").text(), scope))
            });
            match &found {
                Some(resource) => self.served.lock().insert(gvk.clone(), resource.clone()),
                None => self.served.lock().remove(gvk),
            };
            found
        });
        or_last_seen(live, || {
            let seen = self.served.lock().get(gvk).cloned();
            seen.or_else(|| Discovery::kubernetes().find(gvk).cloned()).map(Some)
        })
    }

    /// One list of each kind answers for all its keys.
    async fn holders(&self, keys: &[KeyRef]) -> Vec<Result<Vec<ObjectName>, ApiError>> {
        let mut inventory = Inventory::new(&self.policies, Discovery::default());
        let mut failures = HashMap::new();
        for kind in keys.iter().map(|key| &key.kind).collect::<BTreeSet<_>>() {
            match async { self.api.list(self.declared(kind)?).await }.await {
                Ok(objects) => objects.into_iter().for_each(|object| {
                    let name = ObjectName::of(object.root());
                    inventory.insert(ObjectRef { kind: kind.clone(), name }, object.into());
                }),
                Err(error) => drop(failures.insert(kind, error)),
            }
        }
        let answer = |key: &KeyRef| {
            let names = |inventory: &Inventory| match inventory.holders(key) {
                Fact::Found(names) => names,
                Fact::Absent | Fact::Unknown => Vec::new(),
            };
            let live =
                failures.get(&key.kind).map_or_else(|| Ok(names(&inventory)), |e| Err(e.clone()));
            or_last_seen(live, || self.cache.last_seen(&key.kind, names))
        };
        keys.iter().map(answer).collect()
    }
}

fn file<Q: Eq + std::hash::Hash, A>(
    questions: Vec<Q>,
    results: Vec<Result<A, ApiError>>,
    query: fn(Q) -> Query,
    answers: &mut HashMap<Q, A>,
    failures: &mut HashMap<Query, String>,
) {
    for (question, result) in questions.into_iter().zip(results) {
        match result {
            Ok(answer) => drop(answers.insert(question, answer)),
            Err(error) => drop(failures.insert(query(question), error.to_string())),
        }
    }
}
