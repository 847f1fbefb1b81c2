//! FederatedHPA and CronFederatedHPA.

use std::sync::Arc;

use portcullis_admission::{Context, Logic, Needs, Rule};
use portcullis_schema::Scope;
use portcullis_validation::{Field, autoscaler, reference, schedule, syntax};
use portcullis_value::{Document, Draft, Value};
use serde_json::json;

use super::{
    AUTOSCALING, MAX_COUNT, quantity, refuse_unreadable, resource, schemas, validate, validating,
};

const FEDERATED_HPA: &str = "FederatedHPA";

pub(super) fn federated_hpa() -> Rule {
    let schema = Arc::new(schemas::federated_hpa());
    let logic = Logic::of(schema.clone(), Needs::NOTHING)
        .mutating(|_, context, draft, _| {
            apply_defaults(context, draft);
            Ok(())
        })
        .validating(|schema, context, findings| {
            refuse_unreadable(schema, context, findings);
            let object = context.request.object;
            let edited = without_stray_external(object);
            validate(edited.as_ref().map_or(object, Document::root), context, findings, check)
        });
    let kind = resource("autoscaling", FEDERATED_HPA, "federatedhpas", Scope::Namespaced, &schema);
    Rule::guard(AUTOSCALING, kind, logic.build())
}

/// Karmada does not look at `external` in a metric of another type.
fn without_stray_external(object: Value<'_>) -> Option<Document> {
    let mut draft = Draft::new(object);
    for metric in portcullis_value::Field::root(object).at(&["spec", "metrics"]).items() {
        if metric.get("type").text() != "External" {
            draft.remove(&metric.get("external").path());
        }
    }
    draft.finish()
}

fn apply_defaults(context: &Context<'_>, draft: &mut Draft<'_>) {
    let spec = portcullis_value::Field::root(context.request.object).get("spec");
    let metrics = spec.get("metrics");
    if metrics.is_null() || (metrics.is_list() && !metrics.has_items()) {
        let target = json!({"type": "Utilization", "averageUtilization": 80});
        let metric = json!({"type": "Resource", "resource": {"name": "cpu", "target": target}});
        draft.set(&metrics.path(), json!([metric]));
    }
    let mut default = |keys: &[&str], value: serde_json::Value| {
        if (*spec).at(keys).is_null() {
            draft.set(&keys.iter().fold(spec.path(), |path, key| path.key(key)), value);
        }
    };
    default(&["minReplicas"], json!(1));
    if spec.get("behavior").is_map() {
        let [pods, percent] = [("Pods", 4), ("Percent", 100)]
            .map(|(kind, value)| json!({"type": kind, "value": value, "periodSeconds": 15}));
        default(&["behavior", "scaleUp", "selectPolicy"], json!("Max"));
        default(&["behavior", "scaleUp", "stabilizationWindowSeconds"], json!(0));
        default(&["behavior", "scaleUp", "policies"], json!([pods, percent]));
        default(&["behavior", "scaleDown", "selectPolicy"], json!("Max"));
        default(&["behavior", "scaleDown", "policies"], json!([percent]));
    }
}

/// What differs from a HorizontalPodAutoscaler comes first, since a field keeps its first problem.
fn check(object: Field<'_>) {
    let spec = object.get("spec");
    spec.get("minReplicas").at_least(1).between(1, MAX_COUNT);
    spec.get("maxReplicas").required().at_least(1).between(1, MAX_COUNT);
    for metric in spec.each("metrics") {
        let kind = metric.get("type");
        kind.refuse_if(kind.text() == "External", "cannot be External, which Karmada cannot read");
        for target in metric.entries().map(|(_, source)| source.get("target")) {
            target.get("averageUtilization").at_least(1).between(1, MAX_COUNT);
            quantity(target.get("value"));
            quantity(target.get("averageValue"));
        }
    }
    for rules in
        ["scaleUp", "scaleDown"].into_iter().filter_map(|key| spec.get("behavior").given(key))
    {
        quantity(rules.get("tolerance"));
        for policy in rules.get("policies").required().items() {
            policy.get("type").required();
            policy.get("periodSeconds").required();
            policy.get("value").required().at_least(1).between(1, MAX_COUNT);
        }
    }
    autoscaler(object, None);
}

pub(super) fn cron_federated_hpa() -> Rule {
    let schema = Arc::new(schemas::cron_federated_hpa());
    let (kind, plural) = ("CronFederatedHPA", "cronfederatedhpas");
    let kind = resource("autoscaling", kind, plural, Scope::Namespaced, &schema);
    let logic = validating(&schema.clone(), move |object, context| {
        check_cron(object.get("spec"), schema.same_spec(*object, context.request.old_object));
    });
    Rule::guard(AUTOSCALING, kind, logic.build())
}

fn check_cron(spec: Field<'_>, spec_is_kept: bool) {
    let target = reference(spec.get("scaleTargetRef"));
    let is_federated = target.get("apiVersion").text() == "autoscaling.karmada.io/v1alpha1";
    if is_federated {
        target.get("kind").one_of(&[FEDERATED_HPA]);
    }
    for rule in spec.get("rules").unique_by("name").items() {
        // karmada-webhook admits schedules that its controller cannot run, so such a one may be stored.
        if !spec_is_kept {
            rule.get("schedule").required().is(|text| schedule(text.trim()));
        }
        rule.get("timeZone").is(|name| {
            let is_known = portcullis_go::time::zone(name).is_some();
            syntax::must(is_known, "be the name of a time zone, such as `Europe/Paris` or `UTC`")
        });
        let [least, most, exact] =
            ["targetMinReplicas", "targetMaxReplicas", "targetReplicas"].map(|key| rule.get(key));
        if is_federated {
            let problem = "needs targetMinReplicas or targetMaxReplicas to scale a FederatedHPA";
            rule.refuse_if(least.is_null() && most.is_null(), problem);
            least.at_least(1);
            let is_below = !most.at_least(1).is_null() && most.int() < least.int();
            most.refuse_if(is_below, "must not be below targetMinReplicas");
        } else {
            exact.required_if(true, "to scale a workload").at_least(0);
        }
        for count in [least, most, exact] {
            count.between(-MAX_COUNT - 1, MAX_COUNT);
        }
    }
}
