//! Karmada's kinds.

use std::sync::{Arc, LazyLock};

pub(crate) use portcullis_admission::namespaces;
use portcullis_admission::{LabelSelector, Listing};
use portcullis_schema::names::namespace_is;
use portcullis_schema::{Gvk, Resource, Schema, Scope};

use crate::derived::LABEL;
use crate::{RESERVED_NAMESPACES, schemas};

pub(crate) static PROPAGATION_SCHEMA: LazyLock<Arc<Schema>> =
    LazyLock::new(|| schemas::propagation_policy().into());
pub(crate) static OVERRIDE_SCHEMA: LazyLock<Arc<Schema>> =
    LazyLock::new(|| schemas::override_policy().into());

/// The kinds and versions of a Karmada control plane that no guard names.
pub(crate) const UNGUARDED: &str = "
apps.karmada.io/v1alpha1 WorkloadRebalancer workloadrebalancers Cluster
cluster.karmada.io/v1alpha1 Cluster clusters Cluster
multicluster.x-k8s.io/v1alpha1 ServiceExport serviceexports Namespaced
multicluster.x-k8s.io/v1alpha1 ServiceImport serviceimports Namespaced
remedy.karmada.io/v1alpha1 Remedy remedies Cluster
work.karmada.io/v1alpha1 ClusterResourceBinding clusterresourcebindings Cluster
work.karmada.io/v1alpha1 ResourceBinding resourcebindings Namespaced
";

fn policy(kind: &str, plural: &str, scope: Scope, schema: &Arc<Schema>) -> Resource {
    Resource::new(Gvk::new("policy.karmada.io", "v1alpha1", kind), plural, scope)
        .with_schema(schema.clone())
}

pub(crate) fn propagation(scope: Scope) -> Resource {
    match scope {
        Scope::Namespaced => {
            policy("PropagationPolicy", "propagationpolicies", scope, &PROPAGATION_SCHEMA)
        }
        Scope::Cluster => policy(
            "ClusterPropagationPolicy",
            "clusterpropagationpolicies",
            scope,
            &PROPAGATION_SCHEMA,
        ),
    }
}

pub(crate) fn overrides(scope: Scope) -> Resource {
    match scope {
        Scope::Namespaced => policy("OverridePolicy", "overridepolicies", scope, &OVERRIDE_SCHEMA),
        Scope::Cluster => {
            policy("ClusterOverridePolicy", "clusteroverridepolicies", scope, &OVERRIDE_SCHEMA)
        }
    }
}

pub(crate) fn clusters() -> Resource {
    Resource::new(Gvk::new("cluster.karmada.io", "v1alpha1", "Cluster"), "clusters", Scope::Cluster)
}

pub(crate) fn bindings() -> Resource {
    Resource::new(
        Gvk::new("work.karmada.io", "v1alpha2", "ResourceBinding"),
        "resourcebindings",
        Scope::Namespaced,
    )
}

pub(crate) fn cluster_bindings() -> Resource {
    let gvk = Gvk::new("work.karmada.io", "v1alpha2", "ClusterResourceBinding");
    Resource::new(gvk, "clusterresourcebindings", Scope::Cluster)
}

/// What Karmada calls the binding of an object.
pub(crate) fn binding_name(name: &str, kind: &str) -> String {
    format!("{name}-{kind}").replace(':', ".").to_lowercase()
}

/// The policies of a kind that people wrote, and we did not derive.
pub(crate) fn written(resource: &Resource) -> Listing {
    Listing { selector: LabelSelector::without(LABEL), ..Listing::of(resource) }
}

pub(crate) fn is_reserved(namespace: &str) -> bool {
    RESERVED_NAMESPACES.iter().any(|reserved| namespace_is(reserved, namespace))
}
