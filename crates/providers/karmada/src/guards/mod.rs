//! The guards for the kinds that are neither policies of propagation nor customizations.

mod autoscaling;
mod binding;
mod deletion;
mod interpreter_webhook;
mod networking;
mod permanent_id;
mod resource_quota;
mod schemas;
mod taint;
mod work;

use std::sync::Arc;

use portcullis_admission::{
    Abort, Action, Context, Findings, Logic, LogicBuilder, Needs, Pointing, ProjectPath, Reach,
};
use portcullis_provider::Parts;
use portcullis_schema::{Gvk, Invalid, Resource, Schema, Scope};
use portcullis_validation::{Definer, Field, Write, syntax, validate_with};
use portcullis_value::{Quantity, Value};

use crate::{Flags, kinds};

pub(crate) const AUTOSCALING: &str = "karmada-autoscaling";
pub(crate) const NETWORKING: &str = "karmada-networking";
pub(crate) const RESOURCE_QUOTA: &str = "karmada-resource-quota";
pub(crate) const TAINT: &str = "karmada-taint";
pub(crate) const INTERPRETER_WEBHOOK: &str = "karmada-interpreter-webhook";
pub(crate) const DELETION_PROTECTION: &str = "karmada-deletion-protection";
pub(crate) const BINDING: &str = "karmada-binding";
pub(crate) const WORK: &str = "karmada-work";

/// Karmada has its own copy of Kubernetes' rules, which is like this release's on any cluster.
const KUBERNETES_MINOR_VERSION: u32 = 33;
/// Karmada's programs cannot read an object with a greater count.
const MAX_COUNT: i64 = i32::MAX as i64;

pub(crate) fn add_to(parts: &mut Parts, flags: Flags) {
    let rules = vec![
        autoscaling::federated_hpa(),
        autoscaling::cron_federated_hpa(),
        networking::service(),
        networking::ingress(),
        resource_quota::guard(),
        taint::guard(flags.no_execute_taints),
        interpreter_webhook::guard(),
    ];
    // Karmada's controllers write these all the time, so we stay out of their way until we are needed.
    let mut after_takeover = [Scope::Namespaced, Scope::Cluster]
        .map(|scope| binding::guard(scope, flags.multiple_pod_templates))
        .to_vec();
    after_takeover.push(work::guard());
    // Works are in the namespaces that are exempt by default.
    after_takeover.iter_mut().for_each(|rule| rule.scope.reach = Reach::Everywhere);

    let objection = (!flags.takeover).then(|| {
        let remedy = "it is switched off; give Portcullis --karmada-takeover, \
                      or point this webhook back at karmada-webhook";
        (Action::Deny, remedy.to_owned())
    });
    let paths = after_takeover.iter().flat_map(crate::paths);
    parts.paths.extend(paths.map(|path| ProjectPath { objection: objection.clone(), ..path }));
    parts.paths.extend(rules.iter().flat_map(crate::paths).chain([deletion::path()]));
    let guarded = rules.iter().chain(&after_takeover).flat_map(|rule| rule.scope.resources());
    parts.resources.extend(guarded.cloned());
    parts.generated_fields.extend(permanent_id::fields());
    parts.rules.extend(rules);
    parts.rules.push(deletion::guard(kinds::propagation(Scope::Namespaced).gvk.group_kind()));
    if flags.takeover { &mut parts.rules } else { &mut parts.disabled }.extend(after_takeover);
}

fn resource(group: &str, kind: &str, plural: &str, scope: Scope, schema: &Arc<Schema>) -> Resource {
    Resource::new(Gvk::new(&format!("{group}.karmada.io"), "v1alpha1", kind), plural, scope)
        .with_schema(schema.clone())
}

/// Logic that refuses what cannot be read, and then what `rules` refuse in the object.
fn validating(
    schema: &Arc<Schema>,
    rules: impl Fn(Field<'_>, &Context<'_>) + Send + Sync + 'static,
) -> LogicBuilder<Arc<Schema>> {
    Logic::of(schema.clone(), Needs::NOTHING).validating(move |schema, context, findings| {
        refuse_unreadable(schema, context, findings);
        validate(context.request.object, context, findings, |object| rules(object, context))
    })
}

fn refuse_unreadable(schema: &Schema, context: &Context<'_>, findings: &mut Findings) {
    let (object, old) = (context.request.object, context.request.old_object);
    findings.refuse_unreadable(schema, object, schema.same_spec(object, old));
}

fn validate(
    object: Value<'_>,
    context: &Context<'_>,
    findings: &mut Findings,
    rules: impl FnOnce(Field<'_>),
) -> Result<(), Abort> {
    let request = &context.request;
    context.budget.charge(object.json_size())?;
    let write = Write {
        gvk: &Gvk::new(request.group, request.version, request.kind),
        definer: Definer::CustomResourceDefinition,
        object,
        old: request.old_object,
        minor_version: KUBERNETES_MINOR_VERSION,
        keeps_omitted: false,
        is_encrypted: false,
    };
    for Invalid { path, problem } in validate_with(write, rules) {
        findings.refuse_at(path, Pointing::Value, problem);
    }
    Ok(())
}

fn cluster_name(name: Field<'_>) {
    name.required().at_most_bytes(48).is(syntax::dns_label);
}

fn quantity(amount: Field<'_>) -> Option<Quantity> {
    amount.is(|text| {
        syntax::must(Quantity::parse(text).is_ok(), "be a quantity, such as 500m or 2Gi")
    });
    amount.quantity()
}
