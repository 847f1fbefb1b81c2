//! Kubernetes' own kinds: their fields, and what an API server makes of them.

mod defaults;
mod edit;
mod encode;
mod plugins;
mod pods;
mod published;
mod scalar;
mod services;
mod strategies;
mod table;
mod workloads;

pub(crate) use encode::{Writing, reencode, tidy_metadata};
pub use plugins::{Known, Plugins, TOKEN_VOLUME, apply_limit_ranges};
pub(crate) use plugins::{mount_token, run_plugins, unmount_token};
pub use published::PublishedStructs;
pub(crate) use scalar::Scalar;
pub(crate) use strategies::{prepare, prepare_custom};
pub(crate) use table::{Definition, Table};
pub use table::{StructField, built_in_structs};

/// The lists of containers in a Pod's `spec`, in the order in which they start.
pub const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

/// Where a workload keeps the template of its Pods: a map with `metadata` and `spec`.
///
/// A Pod is no workload, and gives `None`.
pub fn pod_template_path(group: &str, kind: &str) -> Option<&'static [&'static str]> {
    match (group, kind) {
        ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
        | ("batch", "Job")
        | ("", "ReplicationController") => Some(&["spec", "template"]),
        ("batch", "CronJob") => Some(&["spec", "jobTemplate", "spec", "template"]),
        ("", "PodTemplate") => Some(&["template"]),
        _ => None,
    }
}
