//! The guards for Karmada's customizations, propagation policies and override policies.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! As in Karmada's Go types, an empty string or list counts as unset throughout.

mod interpreter;
mod labels;
mod overrides;
mod patterns;
mod placement;
mod propagation;
mod schemas;
mod selectors;

use std::sync::Arc;

use portcullis_admission::{ProjectPath, Provider, Rule, Stage};
use portcullis_schema::{Gvk, Resource, Schema, Scope};
use portcullis_value::Value;

use interpreter::Interpreter;
use overrides::Overrides;
use propagation::{Propagation, permanent_id};

/// The guard on ResourceInterpreterCustomizations.
pub const INTERPRETER_GUARD: &str = "karmada-interpreter";
/// The guard on PropagationPolicies and ClusterPropagationPolicies.
pub const PROPAGATION_GUARD: &str = "karmada-propagation";
/// The guard on OverridePolicies and ClusterOverridePolicies.
pub const OVERRIDE_GUARD: &str = "karmada-override";

/// The kinds of a Karmada control plane that no guard judges.
const OTHER_KINDS: &str = "
apps.karmada.io/v1alpha1 WorkloadRebalancer workloadrebalancers Cluster
autoscaling.karmada.io/v1alpha1 CronFederatedHPA cronfederatedhpas Namespaced
autoscaling.karmada.io/v1alpha1 FederatedHPA federatedhpas Namespaced
cluster.karmada.io/v1alpha1 Cluster clusters Cluster
config.karmada.io/v1alpha1 ResourceInterpreterWebhookConfiguration resourceinterpreterwebhookconfigurations Cluster
multicluster.x-k8s.io/v1alpha1 ServiceExport serviceexports Namespaced
multicluster.x-k8s.io/v1alpha1 ServiceImport serviceimports Namespaced
networking.karmada.io/v1alpha1 MultiClusterIngress multiclusteringresses Namespaced
networking.karmada.io/v1alpha1 MultiClusterService multiclusterservices Namespaced
policy.karmada.io/v1alpha1 ClusterTaintPolicy clustertaintpolicies Cluster
policy.karmada.io/v1alpha1 FederatedResourceQuota federatedresourcequotas Namespaced
remedy.karmada.io/v1alpha1 Remedy remedies Cluster
work.karmada.io/v1alpha1 ClusterResourceBinding clusterresourcebindings Cluster
work.karmada.io/v1alpha1 ResourceBinding resourcebindings Namespaced
work.karmada.io/v1alpha1 Work works Namespaced
work.karmada.io/v1alpha2 ClusterResourceBinding clusterresourcebindings Cluster
work.karmada.io/v1alpha2 ResourceBinding resourcebindings Namespaced
";

/// Karmada's kinds, our guards on them, and the paths of karmada-webhook that those guards serve.
pub fn provider() -> Provider {
    let resource = |group: &str, kind: &str, plural: &str, scope: Scope, schema: &Arc<Schema>| {
        Resource::new(Gvk::new(group, "v1alpha1", kind), plural, scope).with_schema(schema.clone())
    };
    let propagation = |kind, plural, scope| {
        let schema = Arc::new(schemas::propagation_policy());
        let resource = resource("policy.karmada.io", kind, plural, scope, &schema);
        Rule::guard(PROPAGATION_GUARD, resource, Propagation { scope, schema })
    };
    let overrides = |kind, plural, scope| {
        let schema = Arc::new(schemas::override_policy());
        let resource = resource("policy.karmada.io", kind, plural, scope, &schema);
        Rule::guard(OVERRIDE_GUARD, resource, Overrides { scope, schema })
    };
    let schema = Arc::new(schemas::customization());
    let customizations = resource(
        "config.karmada.io",
        "ResourceInterpreterCustomization",
        "resourceinterpretercustomizations",
        Scope::Cluster,
        &schema,
    );
    let rules = vec![
        Rule::guard(INTERPRETER_GUARD, customizations, Interpreter { schema }),
        propagation("PropagationPolicy", "propagationpolicies", Scope::Namespaced),
        propagation("ClusterPropagationPolicy", "clusterpropagationpolicies", Scope::Cluster),
        overrides("OverridePolicy", "overridepolicies", Scope::Namespaced),
        overrides("ClusterOverridePolicy", "clusteroverridepolicies", Scope::Cluster),
    ];
    let guarded = rules.iter().map(|rule| rule.scope.resource.clone());
    Provider {
        resources: guarded.chain(Resource::table(OTHER_KINDS)).collect(),
        paths: rules.iter().flat_map(paths).collect(),
        generated_fields: [Scope::Namespaced, Scope::Cluster]
            .map(|scope| permanent_id(scope, Value::null()).path())
            .into(),
        rules,
    }
}

/// `/validate-<kind>`, and `/mutate-<kind>` where there is anything to mutate.
fn paths(rule: &Rule) -> impl Iterator<Item = ProjectPath> {
    let gvk = &rule.scope.resource.gvk;
    let stages = rule.logic.mutates().then_some(Stage::Mutate).into_iter().chain([Stage::Validate]);
    stages.map(|stage| ProjectPath {
        path: format!("/{}-{}", stage.as_str(), gvk.kind.to_lowercase()),
        stage,
        kind: gvk.group_kind(),
    })
}
