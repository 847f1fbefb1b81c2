//! Facts for rules that a caller may have written. Nothing is known at first; what is asked for is
//! checked against the caller's rights, and only then taken from a cache or read with their token.

use std::collections::HashMap;
use std::sync::Arc;

use portcullis_admission::{
    Access, AccessQuery, Answer, Fact, Facts, Inventory, KeyRef, Listing, ObjectName, ObjectRef,
    ObjectsOfKind, Query,
};
use portcullis_cluster::{Api, object_path};
use portcullis_engine::{Fetched, Reader};
use portcullis_schema::{Discovery, GroupKind, Gvk, Resource, Scope};
use portcullis_value::Document;
use tokio::sync::Mutex;

use crate::{Caller, Code, Drafted, Result, Right};

/// Reads for one caller.
pub(super) struct PermittedFacts {
    caller: Caller,
    drafted: Drafted,
    /// The kinds that the rules say they read.
    declared: Vec<Resource>,
    /// By kind, an inventory that knows who holds which key under the drafted rules.
    key_holders: Mutex<HashMap<GroupKind, Inventory>>,
}

#[async_trait::async_trait]
impl Reader for PermittedFacts {
    async fn read(&self, queries: Vec<Query>) -> Vec<(Query, Fetched)> {
        let mut fetched = Vec::new();
        for query in queries {
            let answer = self.answer(&query).await.map_err(|error| error.message);
            fetched.push((query, answer));
        }
        fetched
    }
}

impl PermittedFacts {
    pub(super) fn new(caller: &Caller, drafted: &Drafted) -> Self {
        Self {
            caller: caller.clone(),
            drafted: drafted.clone(),
            declared: drafted.engine.policies.kinds_read(),
            key_holders: Mutex::default(),
        }
    }

    async fn answer(&self, query: &Query) -> Result<Option<Answer>> {
        Ok(match query {
            Query::Object(object) => self.object(object).await?.map(Answer::Document),
            Query::List(listing) | Query::CachedList(listing) => {
                Some(Answer::List(self.objects_of(listing).await?.select(listing)))
            }
            Query::Kind(kind) => {
                Some(Answer::Kind(self.objects_of(&Listing::all(kind.clone())).await?))
            }
            Query::Holders(key) => Some(Answer::Holders(self.holders(key).await?)),
            Query::Access(question) => Some(Answer::Access(self.access(question).await?)),
            Query::Resource(_) | Query::External(_) => {
                return Err(Code::Unavailable.because("the API server is not asked for that"));
            }
        })
    }

    /// The replica's own view, which has our rights. Ask the caller's first.
    fn cached(&self) -> Arc<dyn Facts> {
        self.drafted.snapshot.fact_source.facts()
    }

    fn api(&self) -> Result<&Api> {
        self.caller.api().ok_or_else(|| Code::Unavailable.because("there is no cluster to ask"))
    }

    /// In the version that the rules read it in, if they say.
    fn resource(&self, kind: &GroupKind) -> Resource {
        let is_kind = |resource: &Resource| resource.gvk.group_kind() == *kind;
        let declared = self.declared.iter().find(|resource| is_kind(resource)).cloned();
        let served = self.drafted.snapshot.discovery.resources().filter(|known| is_kind(known));
        let served = served.min_by_key(|known| &known.gvk.version).map(|known| (**known).clone());
        declared.or(served).unwrap_or_else(|| {
            let gvk = Gvk::new(&kind.group, "", &kind.kind);
            Resource::new(gvk, "", Scope::Cluster)
        })
    }

    /// A role in a namespace says nothing of a cluster-scoped kind, whatever a rule asks for.
    fn right(resource: &Resource, namespace: &str) -> Right {
        let is_namespaced = resource.scope == Scope::Namespaced;
        Right::list(
            &resource.gvk.group,
            &resource.plural,
            if is_namespaced { namespace } else { "" },
        )
    }

    async fn object(&self, object: &ObjectRef) -> Result<Option<Arc<Document>>> {
        let (resource, ObjectName { namespace, name }) =
            (self.resource(&object.kind), &object.name);
        let mut right =
            Right { verb: "get", name: name.clone(), ..Self::right(&resource, namespace) };
        // To the API server a Namespace is in itself, so that a role there can grant it.
        if resource.gvk.is_namespace() {
            right.namespace.clone_from(name);
        }
        self.caller.require(&right).await?;
        match self.cached().ask(&Query::Object(object.clone())) {
            Fact::Found(Answer::Document(found)) => return Ok(Some(found)),
            Fact::Absent => return Ok(None),
            Fact::Found(_) | Fact::Unknown => {}
        }
        if resource.plural.is_empty() || matches!(name.as_str(), "" | "." | "..") {
            return Ok(None);
        }
        Ok(self.api()?.get(&object_path(&resource, namespace, name)).await?.map(Arc::new))
    }

    /// At least the objects of a listing.
    async fn objects_of(&self, listing: &Listing) -> Result<ObjectsOfKind> {
        let resource = self.resource(&listing.kind);
        let namespace = listing.namespace.as_deref().unwrap_or("");
        self.caller.require(&Self::right(&resource, namespace)).await?;
        if let Fact::Found(Answer::Kind(objects)) =
            self.cached().ask(&Query::Kind(listing.kind.clone()))
        {
            return Ok(objects);
        }
        let listed = match resource.plural.is_empty() {
            true => Vec::new(),
            false => match self.api()?.select(&resource, listing).await {
                Err(error) if error.is_not_found() => Vec::new(),
                listed => listed?,
            },
        };
        let from_files = self.drafted.snapshot.files.select(listing);
        Ok(listed.into_iter().map(Arc::new).chain(from_files).collect())
    }

    /// The replica's index is no use: a draft may give other keys under the same name.
    async fn holders(&self, key: &KeyRef) -> Result<Vec<ObjectName>> {
        let mut key_holders = self.key_holders.lock().await;
        if !key_holders.contains_key(&key.kind) {
            let (objects, policies) = (
                self.objects_of(&Listing::all(key.kind.clone())).await?,
                self.drafted.engine.policies.clone(),
            );
            let mut inventory = Inventory::new(&policies, Discovery::default());
            inventory.set_objects_of(key.kind.clone(), objects);
            let indexed = tokio::task::spawn_blocking(move || inventory.reindexed(&policies));
            key_holders.insert(key.kind.clone(), indexed.await?);
        }
        Ok(key_holders.get(&key.kind).map(|inventory| inventory.holders(key)).unwrap_or_default())
    }

    /// Anyone may ask about themselves. To ask about others, the API server wants a right.
    async fn access(&self, question: &AccessQuery) -> Result<Access> {
        let Some(api) = self.caller.api() else {
            return Ok(match self.cached().ask(&Query::Access(question.clone().into())) {
                Fact::Found(Answer::Access(access)) => access,
                _ => Access::default(),
            });
        };
        let (review, plural) = if question.user == *self.caller.user() {
            (question.to_own_review(), "selfsubjectaccessreviews")
        } else {
            (question.to_review(), "subjectaccessreviews")
        };
        let answer =
            api.create(&format!("/apis/authorization.k8s.io/v1/{plural}"), &review).await?;
        Ok(Access::of_review(answer.root()))
    }
}
