//! HorizontalPodAutoscalers, in both versions.

use portcullis_schema::split_api_version;
use portcullis_value::Value;

use crate::field::Field;
use crate::{resources, syntax};

/// Each type of metric, with the field that describes it.
const SOURCES: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

pub fn validate(autoscaler: Field<'_>, _old: Option<Value<'_>>) {
    let spec = autoscaler.get("spec").required();
    if spec.is_null() {
        return;
    }
    // With the feature gate HPAScaleToZero, a metric from outside the Pods can wake them.
    let can_wake = spec.each("metrics").any(|it| it.has("object") || it.has("external"));
    let least = spec.get("minReplicas").at_least(if can_wake { 0 } else { 1 });
    let most = spec.get("maxReplicas").at_least(1);
    most.refuse_if(most.int() < least.int(), "must not be below minReplicas");
    let target = reference(spec.get("scaleTargetRef"));
    let version = target.get("apiVersion");
    let has_group = split_api_version(version.text()).is_some_and(|(group, _)| !group.is_empty());
    let needs_group = spec.since(34) && target.get("kind").text() != "ReplicationController";
    version
        .refuse_if(needs_group && !has_group, "must have a group and a version, such as apps/v1");
    spec.get("targetCPUUtilizationPercentage").at_least(1);
    spec.each("metrics").for_each(metric);
    for (_, rules) in spec.get("behavior").entries() {
        rules.get("stabilizationWindowSeconds").between(0, 3600);
        rules.get("selectPolicy").one_of(&["Max", "Min", "Disabled"]);
        for policy in rules.each("policies") {
            policy.get("type").one_of(&["Pods", "Percent"]);
            policy.get("value").at_least(1);
            policy.get("periodSeconds").between(1, 1800);
        }
    }
}

/// What an autoscaler scales, or measures.
pub fn reference(reference: Field<'_>) -> Field<'_> {
    reference.get("kind").required().is(syntax::path_segment);
    reference.get("name").required().is(syntax::path_segment);
    let version = reference.get("apiVersion");
    let is_malformed = reference.since(34) && split_api_version(version.text()).is_none();
    version.refuse_if(is_malformed, "must have at most one `/`");
    reference
}

fn metric(metric: Field<'_>) {
    let kind = metric.get("type").required().one_of(&SOURCES.map(|(kind, _)| kind));
    let Some((_, key)) = SOURCES.into_iter().find(|(name, _)| *name == kind.text()) else { return };
    metric.at_most_one_of(&SOURCES.map(|(_, key)| key));
    let source = metric.get(key).required_if(true, "for this type of metric");
    if source.is_null() {
        return;
    }
    let target = source.get("target");
    target.get("type").required().one_of(&["Utilization", "Value", "AverageValue"]);
    target.get("averageUtilization").at_least(1);
    resources::positive(target.get("value"));
    resources::positive(target.get("averageValue"));
    if matches!(key, "resource" | "containerResource") {
        source.get("name").required();
        target.exactly_one_of(&["averageUtilization", "averageValue"]);
    } else {
        source.at(&["metric", "name"]).required().is(syntax::path_segment);
    }
    match key {
        "containerResource" => {
            source.get("container").required().is(syntax::dns_label);
            resources::name_in_container(source.get("name").text(), source.get("name"));
        }
        "pods" => _ = target.get("averageValue").required(),
        "external" => _ = target.exactly_one_of(&["value", "averageValue"]),
        "object" => {
            reference(source.get("describedObject"));
            let has_value = target.has("value") || target.has("averageValue");
            target.refuse_if(!has_value, "needs value or averageValue");
        }
        _ => {}
    }
}
