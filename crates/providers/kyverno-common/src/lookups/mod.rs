//! The one place through which a policy reads anything. A namespaced policy reads only its own namespace,
//! and no look-up ever writes.

mod api_path;
mod discovery;
mod global;
mod objects;
mod outside;
mod reads;
mod reviews;
mod secrets;
mod selectors;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use portcullis_admission::{Abort, Context, PolicyObject};
use portcullis_schema::Gvk;
use portcullis_value::{Document, Exhausted, Value, quote};
use serde_json::json;

pub use global::check_global_entry;
pub use outside::HttpCall;
pub use reads::Reads;

use crate::{Kind, Roles, Settings};
use api_path::{ApiPath, ResourcePath};
use global::GlobalEntry;

/// Why a look-up gave nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// What the server would answer, such as "not found". A `default` may stand in.
    Error(String),
    /// We do not know, or the policy may not ask. Nothing may stand in.
    Abort(Abort),
}

impl From<Abort> for Failure {
    fn from(abort: Abort) -> Self {
        Self::Abort(abort)
    }
}

impl From<Exhausted> for Failure {
    fn from(exhausted: Exhausted) -> Self {
        Self::Abort(exhausted.into())
    }
}

impl From<Failure> for Abort {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Error(message) => Self::Failed(message),
            Failure::Abort(abort) => abort,
        }
    }
}

impl Failure {
    fn refusal(reason: impl std::fmt::Display) -> Self {
        Self::Abort(Abort::Failed(reason.to_string()))
    }

    fn prefixed(self, prefix: std::fmt::Arguments<'_>) -> Self {
        match self {
            Self::Error(message) => Self::Error(format!("{prefix}: {message}")),
            abort @ Self::Abort(_) => abort,
        }
    }
}

pub type Found = Result<Arc<Document>, Failure>;

/// What one policy may read. A clone is cheap.
#[derive(Clone)]
pub struct Lookups {
    settings: Arc<Settings>,
    entries: Arc<HashMap<String, GlobalEntry>>,
    /// That of a namespaced policy.
    namespace: Option<Arc<str>>,
}

impl Lookups {
    /// With the GlobalContextEntries among `objects`. Make it anew at each load.
    pub fn new(settings: &Arc<Settings>, objects: &[PolicyObject]) -> Self {
        let is_entry =
            |object: &&PolicyObject| Kind::of(&object.gvk) == Some(Kind::GlobalContextEntry);
        let entries = objects.iter().filter(is_entry);
        let entries = entries.map(|object| (object.name().to_owned(), GlobalEntry::new(object)));
        Self { settings: settings.clone(), entries: Arc::new(entries.collect()), namespace: None }
    }

    /// For a policy with this [namespace](crate::Name::namespace).
    pub fn for_policy(&self, namespace: Option<&str>) -> Self {
        Self { namespace: namespace.map(Arc::from), ..self.clone() }
    }

    /// A `configMap` entry: its `data` and `metadata`. An empty namespace is the policy's, or `default`.
    pub fn config_map(&self, context: &Context<'_>, namespace: &str, name: &str) -> Found {
        let namespace = self.or_own(namespace, "default");
        let found = self.get(context, "v1", "configmaps", namespace, name);
        let found = found.map_err(|failure| {
            failure.prefixed(format_args!("failed to get configmap {namespace}/{name} "))
        })?;
        let root = found.root();
        context.budget.allocate(found.size())?;
        Ok(Arc::new(json!({"data": root.get("data"), "metadata": root.get("metadata")}).into()))
    }

    /// An `apiCall` with a `urlPath`, after substitution. `body` is its `data` as one map.
    pub fn url_path(
        &self,
        context: &Context<'_>,
        method: &str,
        path: &str,
        body: Value<'_>,
    ) -> Found {
        context.budget.charge(path.len())?;
        let method = outside::or_get(method);
        let parsed = ApiPath::parse(path);
        self.confine(match &parsed {
            Ok(ApiPath::Resource(path)) => path.namespace_for_rbac(),
            _ => "",
        })?;
        let answer = match (self.mocked(method, path), method) {
            (Some(answer), _) => answer,
            (None, "GET") => parsed.and_then(|parsed| match parsed {
                ApiPath::Resource(path) => self.read(context, &path),
                ApiPath::Discovery(segments) => discovery::read(context, &segments),
            }),
            (None, _) => parsed.and_then(|parsed| match parsed {
                ApiPath::Resource(path) if method == "POST" => reviews::post(context, &path, body),
                _ => Err(Failure::refusal(reviews::ONLY_REVIEWS)),
            }),
        };
        answer.map_err(|failure| {
            failure.prefixed(format_args!("failed to {method} resource with raw url: {path}"))
        })
    }

    /// `resource.Get`. In a namespaced policy an empty namespace is its own.
    pub fn get(
        &self,
        context: &Context<'_>,
        api_version: &str,
        plural: &str,
        namespace: &str,
        name: &str,
    ) -> Found {
        let path = self.path_of(api_version, plural, namespace)?;
        if name.is_empty() {
            return Err(Failure::Error("name is required".into()));
        }
        self.read(context, &ResourcePath { name: name.into(), ..path })
    }

    /// `resource.List`: a list with `items`.
    pub fn list(
        &self,
        context: &Context<'_>,
        api_version: &str,
        plural: &str,
        namespace: &str,
        labels: &[(String, String)],
    ) -> Found {
        let mut path = self.path_of(api_version, plural, namespace)?;
        path.labels = selectors::of_labels(labels)?;
        self.read(context, &path)
    }

    /// `resource.Post`, which takes nothing but access reviews.
    pub fn post(
        &self,
        context: &Context<'_>,
        api_version: &str,
        plural: &str,
        namespace: &str,
        body: Value<'_>,
    ) -> Found {
        reviews::post(context, &self.path_of(api_version, plural, namespace)?, body)
    }

    /// The `resource` of `resource.ToGVR`.
    pub fn plural(
        &self,
        context: &Context<'_>,
        api_version: &str,
        kind: &str,
    ) -> Result<String, Failure> {
        let no_match = || {
            let (kind, api_version) = (quote(kind), quote(api_version));
            Failure::Error(format!("no matches for kind {kind} in version {api_version}"))
        };
        let gvk = Gvk::parse(api_version, kind).ok_or_else(no_match)?;
        match (context.resource(&gvk)?, context.discovery()) {
            (Some(resource), _) => Ok(resource.plural.clone()),
            (None, Some(known)) if !known.is_live() && known.kinds().any(|met| *met == gvk) => {
                Ok(crate::kinds::plural(kind))
            }
            (None, _) => Err(no_match()),
        }
    }

    /// `request.roles` and `request.clusterRoles`, in order. A RoleBinding to a ClusterRole counts only in
    /// the request's namespace.
    pub fn roles(&self, context: &Context<'_>) -> Result<Rc<Roles>, Abort> {
        if let Some(suite) = &self.settings.suite {
            return Ok(Rc::new(suite.mocks.roles.clone()));
        }
        context.remember(usize::from(self.namespace.is_some()), || {
            let (mut roles, mut cluster_roles) = (BTreeSet::new(), BTreeSet::new());
            for binding in context.bindings_of_caller()? {
                let namespace = binding.root().at(&["metadata", "namespace"]).text();
                let role = binding.root().get("roleRef");
                let name = role.get("name").text();
                if role.get("kind").text() == "Role" {
                    roles.insert(format!("{namespace}:{name}"));
                } else if ["", context.request.namespace].contains(&namespace) {
                    cluster_roles.insert(name.to_owned());
                }
            }
            Ok(Roles { roles: Vec::from_iter(roles), cluster_roles: Vec::from_iter(cluster_roles) })
        })
    }

    fn read(&self, context: &Context<'_>, path: &ResourcePath) -> Found {
        let found = objects::read(context, path)?;
        self.note_read(context, path)?;
        Ok(found)
    }

    fn path_of(
        &self,
        api_version: &str,
        plural: &str,
        namespace: &str,
    ) -> Result<ResourcePath, Failure> {
        let namespace = self.or_own(namespace, "");
        self.confine(namespace)?;
        ResourcePath::of(api_version, plural, namespace)
    }

    fn or_own<'a>(&'a self, namespace: &'a str, otherwise: &'a str) -> &'a str {
        if namespace.is_empty() {
            self.namespace.as_deref().unwrap_or(otherwise)
        } else {
            namespace
        }
    }

    /// An empty namespace stands for all that is in none.
    fn confine(&self, namespace: &str) -> Result<(), Failure> {
        match self.namespace.as_deref() {
            Some(own) if own != namespace => Err(Failure::refusal(format_args!(
                "it may read nothing outside the namespace {}",
                quote(own)
            ))),
            _ => Ok(()),
        }
    }
}

/// A document of which `write` gives the JSON, of about `bytes`.
fn written(
    context: &Context<'_>,
    bytes: usize,
    write: impl FnOnce(&mut Vec<u8>) -> serde_json::Result<()>,
) -> Found {
    const BYTES_PER_STEP: usize = 16;
    context.budget.charge(bytes / BYTES_PER_STEP)?;
    context.budget.allocate(bytes)?;
    let mut json = Vec::new();
    write(&mut json).map_err(Failure::refusal)?;
    Document::from_json(&json).map(Arc::new).map_err(Failure::refusal)
}
