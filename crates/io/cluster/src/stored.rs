//! The policy resources that a cluster stores, as a source of policies.

use std::sync::Arc;

use portcullis_admission::PolicyObject;
use portcullis_schema::{Gvk, KubernetesVersion, Resource};
use tokio::sync::watch;

use crate::Cluster;
use crate::discovery::Served;
use crate::watch::{Detail, Listener, Status, Watch, Watches};

/// What the cluster holds now.
pub struct ClusterContents {
    pub objects: Vec<PolicyObject>,
    /// All the kinds that it serves. It is the same `Arc` for as long as they are the same.
    pub served: Arc<[Resource]>,
    pub version: KubernetesVersion,
}

/// Watches policy kinds, and discovery.
pub struct StoredPolicies {
    pool: Arc<Watches>,
    served: watch::Receiver<Served>,
    watches: Vec<Arc<Watch>>,
    /// Each kind with its count of changes, when the contents were last returned.
    counts: Vec<(Gvk, u64)>,
    /// Discovery, when the contents were last returned.
    last_served: Option<Arc<[Resource]>>,
    is_whole: bool,
    listener: Option<Listener>,
}

/// A kind that is served in other versions alone is read in one of those. Its loader may refuse that,
/// but its objects do not go unnoticed.
fn served_version<'r>(wanted: &'r Resource, served: Option<&'r [Resource]>) -> &'r Resource {
    let is_kind = |resource: &&Resource| resource.gvk.is_same_kind(&wanted.gvk);
    let mut versions = served.unwrap_or_default().iter().filter(is_kind);
    versions
        .clone()
        .find(|resource| resource.gvk == wanted.gvk)
        .or_else(|| versions.next())
        .unwrap_or(wanted)
}

impl StoredPolicies {
    /// It follows no kind yet.
    pub fn new(cluster: &Cluster) -> Self {
        let (pool, served) = (cluster.watches.clone(), cluster.served.clone());
        Self {
            pool,
            served,
            watches: Vec::new(),
            counts: Vec::new(),
            last_served: None,
            is_whole: false,
            listener: None,
        }
    }

    /// Follows these kinds from now on, and returns the contents if they changed since the last call.
    /// A kind that can no longer be watched keeps the objects that were seen.
    pub fn changed_contents(&mut self, kinds: &[Resource]) -> Option<ClusterContents> {
        let Served { resources: served, version, .. } = self.served.borrow_and_update().clone();
        let watch = |kind| self.pool.of(served_version(kind, served.as_deref()), Detail::Whole);
        self.watches = kinds.iter().map(watch).collect();
        self.listener = Some(Listener::new(&self.watches));
        let served = served?;
        self.is_whole = true;
        let (counts, objects_by_kind): (Vec<_>, Vec<_>) = (self.watches.iter())
            .map(|watch| {
                let seen = watch.seen.borrow();
                let is_served = || served.iter().any(|resource| resource.gvk == watch.resource.gvk);
                self.is_whole &=
                    seen.changes > 0 && !(seen.status == Status::NotServed && is_served());
                ((watch.resource.gvk.clone(), seen.changes), seen.objects.clone())
            })
            .unzip();
        let has_served = self.last_served.as_ref().is_some_and(|taken| Arc::ptr_eq(taken, &served));
        if has_served && counts == self.counts {
            return None;
        }
        let objects = counts.iter().zip(&objects_by_kind).flat_map(|((gvk, _), objects)| {
            objects
                .iter()
                .map(|(_, object)| PolicyObject { gvk: gvk.clone(), document: object.clone() })
        });
        let contents =
            ClusterContents { objects: objects.collect(), served: served.clone(), version };
        (self.counts, self.last_served) = (counts, Some(served));
        Some(contents)
    }

    /// Whether the last contents had every object. An unreadable kind is never taken for empty.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// Returns when the contents may have changed since they were last returned.
    pub async fn changed(&mut self) {
        let Some(listener) = self.listener.take() else { return };
        tokio::select! {
            () = listener.changed() => {}
            Ok(()) = self.served.changed() => {}
        }
    }
}
