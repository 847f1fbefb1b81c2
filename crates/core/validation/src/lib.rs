//! What an API server requires of an object beyond the types of its fields: valid metadata of every
//! kind, and the rules of Kubernetes' own kinds, for a create and for an update.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! Refusing what a cluster admits is the worst fault here. So nothing is refused that depends on a
//! cluster's flags or on other objects, and fields behind a feature gate that is off are not looked at.

mod admission_policy;
mod autoscaler;
mod classes;
mod config;
mod crd;
mod field;
mod gates;
mod immutable;
mod ingress;
mod limit_range;
mod metadata;
mod network_policy;
mod persistent_volume;
mod pod;
mod quota;
mod rbac;
mod resources;
mod selector;
mod service;
pub mod syntax;
mod volume_claim;
mod volume_source;
mod workloads;

use portcullis_schema::{Gvk, Invalid};
use portcullis_value::{FieldPath, Value};

pub use autoscaler::{reference, validate as autoscaler};
pub use crd::webhook_service;
pub use field::{Field, for_repeats, unique};
use field::{MAX_STEPS, Report};
pub use ingress::validate as ingress;
pub use metadata::{MAX_ANNOTATION_BYTES, annotation_bytes};
pub use resources::{amount, name_in_quota};
pub use workloads::schedule;

/// Who defines a kind, which decides the rules for its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definer {
    Kubernetes,
    CustomResourceDefinition,
    /// It may be an aggregated API, with rules of its own.
    Unknown,
}

/// A create or an update, as it is after defaults and mutation.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub gvk: &'a Gvk,
    pub definer: Definer,
    /// For an update it is [prepared](portcullis_schema::Resource::prepare) too. A new object is not,
    /// which is cheaper, and keeps what a server generates out of the messages.
    pub object: Value<'a>,
    /// `null` for a create.
    pub old: Value<'a>,
    /// The cluster's release: 34 for Kubernetes 1.34, which is the one that the tests ask.
    pub minor_version: u32,
    /// Whether the cluster may keep a stored field that `object` lacks, so that this is no change.
    pub keeps_omitted: bool,
    /// Whether the values of a Secret are stand-ins for encrypted ones.
    pub is_encrypted: bool,
}

/// The fields for which an API server would refuse this write: 100 at most, with one problem each.
pub fn validate(write: Write<'_>) -> Vec<Invalid> {
    let mut found = invalid_fields(write);
    // A server lets an object keep much that an earlier release admitted.
    if !found.is_empty() && immutable::is_from_cluster(write.old) {
        let stored = invalid_fields(Write { object: write.old, ..write });
        found.retain(|invalid| {
            let is_kept = invalid.path.value_in(write.object) == invalid.path.value_in(write.old);
            !(is_kept && stored.contains(invalid))
        });
    }
    found
}

fn invalid_fields(write: Write<'_>) -> Vec<Invalid> {
    validate_with(write, |object| {
        metadata::validate(object);
        if write.definer == Definer::Kubernetes {
            validate_kind(object, write.old.present());
        }
    })
}

/// The fields that `rules` refuse. It is for the kinds of other projects that borrow Kubernetes' rules.
pub fn validate_with(write: Write<'_>, rules: impl FnOnce(Field<'_>)) -> Vec<Invalid> {
    let report = Report { write, found: Default::default(), steps: Default::default() };
    rules(Field::root(&report));
    if report.steps.get() > MAX_STEPS {
        let problem = "its lists are too long to validate; shorten them".into();
        return vec![Invalid { path: FieldPath::default(), problem }];
    }
    report.found.take()
}

fn validate_kind(object: Field<'_>, old: Option<Value<'_>>) {
    let gvk = object.write().gvk;
    let validate = match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "ConfigMap") => config::config_map,
        ("", "LimitRange") => limit_range::validate,
        ("", "Namespace") => metadata::namespace,
        ("", "PersistentVolume") => persistent_volume::validate,
        ("", "PersistentVolumeClaim") => volume_claim::validate,
        ("", "Pod") => pod::validate,
        ("", "PodTemplate") => pod::pod_template,
        ("", "ReplicationController") => workloads::replication_controller,
        ("", "ResourceQuota") => quota::validate,
        ("", "Secret") => config::secret,
        ("", "Service") => service::validate,
        ("admissionregistration.k8s.io", kind) if kind.ends_with("Policy") => {
            admission_policy::policy
        }
        ("admissionregistration.k8s.io", kind) if kind.ends_with("Binding") => {
            admission_policy::binding
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") => crd::validate,
        ("apps", "DaemonSet") => workloads::daemon_set,
        ("apps", "Deployment") => workloads::deployment,
        ("apps", "ReplicaSet") => workloads::replica_set,
        ("apps", "StatefulSet") => workloads::stateful_set,
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaler::validate,
        ("batch", "CronJob") => workloads::cron_job,
        ("batch", "Job") => workloads::job,
        ("networking.k8s.io", "Ingress") => ingress::validate,
        ("networking.k8s.io", "IngressClass") => classes::ingress_class,
        ("networking.k8s.io", "NetworkPolicy") => network_policy::validate,
        ("policy", "PodDisruptionBudget") => workloads::disruption_budget,
        ("rbac.authorization.k8s.io", "Role" | "ClusterRole") => rbac::role,
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => rbac::binding,
        ("scheduling.k8s.io", "PriorityClass") => classes::priority_class,
        ("storage.k8s.io", "StorageClass") => classes::storage_class,
        _ => return,
    };
    validate(object, old);
}
