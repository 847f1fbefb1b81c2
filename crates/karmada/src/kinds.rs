//! The kinds that more than one part of this crate names.

use std::sync::{Arc, LazyLock};

use portcullis_admission::Listing;
pub(crate) use portcullis_admission::namespaces;
use portcullis_schema::names::namespace_is;
use portcullis_schema::{Gvk, Resource, Schema, Scope};

use crate::derived::LABEL;
use crate::{RESERVED_NAMESPACES, schemas};

pub(crate) static PROPAGATION_SCHEMA: LazyLock<Arc<Schema>> =
    LazyLock::new(|| schemas::propagation_policy().into());
pub(crate) static OVERRIDE_SCHEMA: LazyLock<Arc<Schema>> =
    LazyLock::new(|| schemas::override_policy().into());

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

pub(crate) fn bindings() -> Resource {
    Resource::new(
        Gvk::new("work.karmada.io", "v1alpha2", "ResourceBinding"),
        "resourcebindings",
        Scope::Namespaced,
    )
}

/// The policies of a kind that people wrote, and we did not derive.
pub(crate) fn written(resource: &Resource) -> Listing {
    Listing { without_label: Some(LABEL), ..Listing::of(resource) }
}

pub(crate) fn is_reserved(namespace: &str) -> bool {
    RESERVED_NAMESPACES.iter().any(|reserved| namespace_is(reserved, namespace))
}
