//! Kyverno's ClusterPolicies and Policies.
//!
//! Internal to Portcullis: this crate has no stable API.

use std::sync::Arc;

use portcullis_admission::{Loaded, Loader, PolicyObject};
use portcullis_kyverno_common::{Family, Settings};
use portcullis_schema::{Discovery, Gvk, Resource};

/// Loads ClusterPolicies, Policies and their PolicyExceptions.
pub struct Classic;

impl Classic {
    pub fn new(_: Arc<Settings>) -> Self {
        Self
    }
}

impl Loader for Classic {
    fn owns(&self, gvk: &Gvk) -> bool {
        Family::Classic.owns(gvk)
    }

    fn resources(&self) -> Vec<Resource> {
        Family::Classic.resources()
    }

    fn load(&self, objects: &[PolicyObject], _: &Discovery) -> Loaded {
        let mut loaded = Loaded::default();
        for object in objects.iter().filter(|object| self.owns(&object.gvk)) {
            loaded.remark(object, |root, findings| findings.refuse(root, "is not supported"));
        }
        loaded
    }
}
