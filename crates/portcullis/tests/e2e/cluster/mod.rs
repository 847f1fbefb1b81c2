//! Tests against a real kube-apiserver. Each has its own, on loopback. The replicas of an installation
//! run under the rights of the ServiceAccount that `install` makes.

mod admission_policies;
mod api;
mod audit;
mod chart;
#[cfg(feature = "browser-tests")]
mod console;
#[cfg(feature = "browser-tests")]
mod console_exceptions;
mod constraints;
mod control_plane;
mod conversion;
mod crd_rules;
mod custom_workloads;
mod defaults;
mod derived;
mod events;
mod forgery;
mod gatekeeper;
mod generation;
mod history;
mod images;
mod ingress_hosts;
mod installation;
mod karmada_kinds;
mod kyverno;
mod lifecycle;
mod link;
mod match_conditions;
mod members;
mod operation;
mod plugins;
mod policy_files;
mod provider;
mod proxy;
mod races;
mod references;
mod removed_fields;
mod resources;
mod states;
mod staying_on;
mod takeover;
mod teams;
mod truth;
mod upgrades;
mod validation;
mod verdicts;
mod versions;
mod workloads;

/// An empty cluster for the tests outside this module: what keeps it running, and its kubeconfig.
pub(crate) fn start() -> (impl Sized, String) {
    let plane = control_plane::ControlPlane::start();
    let kubeconfig = plane.kubeconfig.clone();
    (plane, kubeconfig)
}
