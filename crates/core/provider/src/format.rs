//! A provider's policy resources.

use std::sync::Arc;

use portcullis_admission::{Loader, PolicyObject};
use serde_json::Value as Json;

use crate::{Conventions, Suites};

#[derive(Clone)]
pub struct Format {
    pub loader: Arc<dyn Loader>,
    /// The API groups of its kinds.
    pub groups: Vec<&'static str>,
    /// Whether the objects that a cluster stores are enforced. Those of files always are.
    pub is_read_from_cluster: bool,
    /// What `install` applies if they are.
    pub crds: fn() -> Vec<Json>,
    /// The names under which the API lists its objects.
    pub sources: Vec<Source>,
    pub role: fn(&PolicyObject) -> Role,
    /// Whether these objects of its own may read any kind, so that `check` has to know every kind that the
    /// manifests have, even one whose CRD is not given.
    pub may_read_any_kind: fn(&[PolicyObject]) -> bool,
    pub suites: Option<Arc<dyn Suites>>,
    pub conventions: &'static dyn Conventions,
}

impl Format {
    /// Those that are its own.
    pub fn select<'o>(
        &self,
        objects: impl IntoIterator<Item = &'o PolicyObject>,
    ) -> Vec<PolicyObject> {
        objects.into_iter().filter(|object| self.loader.owns(&object.gvk)).cloned().collect()
    }
}

/// A value of `provider` in the API.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub name: &'static str,
    pub description: &'static str,
    /// Whether a Policy can be written in it.
    pub writable: bool,
}

/// What an object is to the API.
#[derive(Clone, Debug)]
pub enum Role {
    /// Logic, which is listed among the policies.
    Policy,
    /// It puts the policy of this kind and name to work, in its own namespace, and is listed among the rules.
    /// A draft of that policy is handed this object, so its author needs the RBAC to list it.
    Binding { kind: &'static str, name: String },
    /// A setting, or one of our own kinds, which have routes of their own.
    Unlisted,
}
