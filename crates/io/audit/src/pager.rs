//! The objects of one kind, a page at a time.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use portcullis_admission::Listing;
use portcullis_cluster::{Api, ApiError, object_path};
use portcullis_schema::{Resource, as_stored};
use portcullis_value::{Document, Value};

use crate::Store;
use crate::served::version_of;

const FIRST_PAGE: usize = 50;
const LARGEST_PAGE: usize = 500;
/// Pages of large objects get shorter, so that each takes about this much memory.
const PAGE_BYTES: usize = 1 << 20;
/// How often a list may expire before it has shown anything new.
const MAX_VAIN_RESTARTS: usize = 3;

pub(crate) struct Pager {
    pub(crate) resource: Arc<Resource>,
    /// Empty for all. For the kind Namespace it is the one object.
    namespace: String,
    limit: usize,
    token: String,
    is_over: bool,
    /// Digests of the names so far. No API promises an order, and a list may have to begin again.
    seen: HashSet<u64>,
    hasher: RandomState,
    vain_restarts: usize,
}

impl Pager {
    pub(crate) fn new(resource: Arc<Resource>, namespace: &str) -> Self {
        Self {
            resource,
            namespace: namespace.to_owned(),
            limit: FIRST_PAGE,
            token: String::new(),
            is_over: false,
            seen: HashSet::new(),
            hasher: RandomState::new(),
            vain_restarts: 0,
        }
    }

    fn is_one_object(&self) -> bool {
        self.resource.gvk.is_namespace() && !self.namespace.is_empty()
    }

    /// More objects, none of them twice, or `None` at the end.
    pub(crate) async fn next(
        &mut self,
        store: &Store,
    ) -> Result<Option<Vec<Arc<Document>>>, ApiError> {
        if self.is_over {
            return Ok(None);
        }
        let Some(api) = &store.api else {
            self.is_over = true;
            return Ok(Some(self.in_files(store)));
        };
        if self.is_one_object() {
            self.is_over = true;
            let found = api.get(&object_path(&self.resource, "", &self.namespace)).await?;
            return Ok(found.map(|object| vec![self.stored(object.root())]));
        }
        let page = loop {
            match self.page(api, self.limit, &self.token).await {
                Err(ApiError::Refused { code: 410, .. })
                    if !self.token.is_empty() && self.vain_restarts < MAX_VAIN_RESTARTS =>
                {
                    self.vain_restarts += 1;
                    self.token.clear();
                }
                // Its CRD has just been deleted, and the objects with it.
                Err(error) if error.is_not_found() => return Ok(None),
                result => break result?,
            }
        };
        let items = page.root().get("items").items();
        self.token = page.root().at(&["metadata", "continue"]).text().to_owned();
        self.is_over = self.token.is_empty();
        if let Some(average) = page.size().checked_div(items.len()) {
            self.limit = (PAGE_BYTES / average.max(1)).clamp(1, LARGEST_PAGE);
        }
        let mut objects = Vec::new();
        for item in items {
            let name = ["namespace", "name"].map(|key| item.at(&["metadata", key]).text());
            if self.seen.insert(self.hasher.hash_one(name)) {
                self.vain_restarts = 0;
                objects.push(self.stored(item));
            }
        }
        Ok(Some(objects))
    }

    /// How many objects have yet to come, if the API server says.
    pub(crate) async fn remaining(&self, store: &Store) -> Option<usize> {
        let api = match &store.api {
            _ if self.is_over => return Some(0),
            None => return Some(self.in_files(store).len()),
            Some(_) if self.is_one_object() => return Some(1),
            Some(api) => api,
        };
        let page = self.page(api, 1, "").await.ok()?;
        let metadata = page.root().get("metadata");
        let rest = match metadata.get("remainingItemCount").as_int() {
            Some(count) => usize::try_from(count).ok()?,
            None => metadata.get("continue").is_blank().then_some(0)?,
        };
        Some((rest + page.root().get("items").items().len()).saturating_sub(self.seen.len()))
    }

    async fn page(&self, api: &Api, limit: usize, token: &str) -> Result<Document, ApiError> {
        let listing =
            Listing { namespace: Some(self.namespace.clone()), ..Listing::of(&self.resource) };
        api.page(&self.resource, &listing, limit, token).await
    }

    fn stored(&self, object: Value<'_>) -> Arc<Document> {
        Arc::new(as_stored(&self.resource, object).into())
    }

    fn in_files(&self, store: &Store) -> Vec<Arc<Document>> {
        let (gvk, mut objects) = (&self.resource.gvk, Vec::new());
        for (name, object) in store.files.stored_objects_of(&gvk.group_kind()).iter() {
            let namespace = if gvk.is_namespace() { &name.name } else { &name.namespace };
            let is_within = self.namespace.is_empty() || *namespace == self.namespace;
            if is_within && version_of(object.root()) == gvk.version {
                objects.push(object.clone());
            }
        }
        objects
    }
}
