//! The guards for Karmada's customizations, propagation policies and override policies, and the
//! derived policies that make namespace patterns take effect.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! As in Karmada's Go types, an empty string or list counts as unset throughout.

mod clusters;
mod derived;
mod explainer;
mod guards;
mod index;
mod interpreter;
mod kinds;
mod members;
mod overriders;
mod overrides;
mod patterns;
mod placement;
mod propagation;
mod prune;
mod quota;
mod ranking;
mod routing;
mod schemas;
mod selectors;
mod takeover;
mod ties;

use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};
use portcullis_admission::{
    Action, FailurePolicy, Language, Match, Operation, ProjectPath, Rule, Stage,
};
use portcullis_provider::{Parts, Provider, Settings};
use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::Value;

use interpreter::Interpreter;
use overrides::Overrides;
use propagation::{Propagation, permanent_id};

/// The guard on ResourceInterpreterCustomizations.
const INTERPRETER_GUARD: &str = "karmada-interpreter";
/// The guard on PropagationPolicies and ClusterPropagationPolicies.
const PROPAGATION_GUARD: &str = "karmada-propagation";
/// The guard on OverridePolicies and ClusterOverridePolicies.
const OVERRIDE_GUARD: &str = "karmada-override";

/// Karmada propagates nothing from these. A final `*` makes a prefix.
pub const RESERVED_NAMESPACES: [&str; 3] = ["karmada-system", "karmada-cluster", "karmada-es-*"];

/// The rule that derives policies while a Namespace or a source is being admitted.
const PATTERNS_RULE: &str = "karmada-patterns";

#[derive(Args, Clone, Copy, Debug)]
#[group(skip)]
struct Flags {
    /// Make the namespace patterns in Karmada's cluster policies take effect, through derived policies
    #[arg(long = "karmada-patterns", id = "karmada_patterns")]
    patterns: bool,
    /// Take karmada-webhook's place: convert bindings, guard them and Works, and keep requests from it
    #[arg(long = "karmada-takeover", id = "karmada_takeover")]
    takeover: bool,
    /// Hold ResourceBindings to FederatedResourceQuotas, as the gate FederatedQuotaEnforcement does
    #[arg(long = "karmada-quota", id = "karmada_quota", requires = "karmada_takeover")]
    quota: bool,
    /// Let a ClusterTaintPolicy have NoExecute taints, as --allow-no-execute-taint-policy does
    #[arg(long = "karmada-no-execute-taints", id = "karmada_no_execute_taints")]
    no_execute_taints: bool,
    /// After a takeover, check a ResourceBinding's components, as the gate MultiplePodTemplatesScheduling does
    #[arg(long = "karmada-multiple-pod-templates", id = "karmada_multiple_pod_templates")]
    multiple_pod_templates: bool,
}

/// Karmada's kinds, our guards on them, and the paths of karmada-webhook that those guards serve.
pub struct KarmadaProvider;

impl Provider for KarmadaProvider {
    fn add_flags(&self, command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn guards(&self) -> &'static [&'static str] {
        &[
            INTERPRETER_GUARD,
            PROPAGATION_GUARD,
            OVERRIDE_GUARD,
            members::GUARD,
            guards::AUTOSCALING,
            guards::NETWORKING,
            guards::RESOURCE_QUOTA,
            guards::TAINT,
            guards::INTERPRETER_WEBHOOK,
            guards::DELETION_PROTECTION,
            guards::BINDING,
            guards::WORK,
        ]
    }

    fn languages(&self) -> Vec<Arc<dyn Language>> {
        Vec::new()
    }

    fn parts(&self, settings: &Settings<'_>) -> Result<Parts, clap::Error> {
        let flags = Flags::from_arg_matches(settings.flags)?;
        let schema = Arc::new(schemas::customization());
        let gvk = Gvk::new("config.karmada.io", "v1alpha1", "ResourceInterpreterCustomization");
        let customizations =
            Resource::new(gvk, "resourceinterpretercustomizations", Scope::Cluster)
                .with_schema(schema.clone());
        let scopes = [Scope::Namespaced, Scope::Cluster];
        let mut rules = vec![Rule::guard(
            INTERPRETER_GUARD,
            customizations,
            Interpreter { schema }.into_logic(),
        )];
        rules.extend(scopes.map(|scope| {
            Rule::guard(
                PROPAGATION_GUARD,
                kinds::propagation(scope),
                Propagation { scope, flags }.into_logic(),
            )
        }));
        rules.extend(scopes.map(|scope| {
            Rule::guard(
                OVERRIDE_GUARD,
                kinds::overrides(scope),
                Overrides { scope, flags }.into_logic(),
            )
        }));
        let guarded = rules.iter().flat_map(|rule| rule.scope.resources()).cloned();

        let (deriving, disabled) = if flags.patterns {
            (derivation_rules(), Vec::new())
        } else {
            (Vec::new(), derivation_rules())
        };
        let mut parts = Parts {
            resources: guarded.chain(Resource::table(kinds::UNGUARDED)).collect(),
            paths: rules.iter().flat_map(paths).collect(),
            takeover: Some(takeover::takeover(flags)),
            format: None,
            rules: [rules, deriving, members::rules(flags)].concat(),
            disabled,
            api_server: None,
            controllers: Vec::from_iter(flags.patterns.then(|| Arc::new(derived::Deriver) as _)),
            generated_fields: scopes.map(|scope| permanent_id(scope, Value::null()).path()).into(),
            explainer: Some(Arc::new(explainer::RoutingExplainer(flags))),
            fetchers: Vec::new(),
            rbac: Vec::new(),
        };
        guards::add_to(&mut parts, flags);
        takeover::reach_everywhere(&mut parts, flags);
        quota::add_to(&mut parts, flags, settings.is_offline);
        Ok(parts)
    }
}

/// The rules that `--karmada-patterns` switches on.
fn derivation_rules() -> Vec<Rule> {
    let on_source = |resource: Resource| {
        Rule::guard(PATTERNS_RULE, resource.clone(), derived::OnSource(resource).into_logic())
    };
    // Whatever goes wrong, a Namespace is never refused for it. The controller catches up.
    let on_namespace = Rule {
        action: Action::Warn,
        failure_policy: FailurePolicy::Ignore,
        scope: Match::of(kinds::namespaces(), &[Operation::Create]),
        ..Rule::guard(PATTERNS_RULE, kinds::namespaces(), derived::OnNamespace.into_logic())
    };
    vec![
        on_source(kinds::propagation(Scope::Cluster)),
        on_source(kinds::overrides(Scope::Cluster)),
        on_namespace,
    ]
}

/// `/mutate-<kind>` and `/validate-<kind>`, for the stages in which the rule takes part.
fn paths(rule: &Rule) -> impl Iterator<Item = ProjectPath> {
    let stages = [(rule.logic.mutates(), Stage::Mutate), (rule.logic.validates(), Stage::Validate)];
    stages.into_iter().filter(|(takes_part, _)| *takes_part).flat_map(move |(_, stage)| {
        rule.scope.resources().map(move |Resource { gvk, .. }| {
            let path = format!("/{}-{}", stage.as_str(), gvk.kind.to_lowercase());
            ProjectPath::new(path, stage, gvk.group_kind(), &rule.name)
        })
    })
}
