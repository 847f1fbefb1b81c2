//! The fields of the guarded kinds, with the defaults and the constraints that Karmada's CRDs give them.

use portcullis_schema::Schema;
use portcullis_schema::shape::{any, boolean, integer, list, map, object, resource, text, texts};

use crate::interpreter::OPERATIONS;

// A guard assumes these where the installed CRD has left the field unset.
pub(crate) const DEFAULT_SCHEDULER: &str = "default-scheduler";
pub(crate) const DIVIDED: &str = "Divided";
pub(crate) const GRACEFULLY: &str = "Gracefully";

const EDITS: [&str; 3] = ["add", "remove", "replace"];

/// A map of strings, all of which are required.
pub(crate) fn all_of(names: &[&str]) -> Schema {
    texts(names).required(names)
}

pub(crate) fn with_spec(spec: Schema) -> Schema {
    resource([("spec", spec)]).required(&["spec"])
}

pub(crate) fn customization() -> Schema {
    let scripts = OPERATIONS.iter().map(|operation| (operation.field, all_of(&["luaScript"])));
    let spec = [("target", all_of(&["apiVersion", "kind"])), ("customizations", object(scripts))];
    with_spec(object(spec).required(&["customizations", "target"]))
}

pub(crate) fn propagation_policy() -> Schema {
    let suspension = object([
        ("dispatching", boolean()),
        ("dispatchingOnClusters", object([("clusterNames", list(text()))])),
    ]);
    let priority = all_of(&["priorityClassName", "priorityClassSource"])
        .and([("priorityClassSource", text().among(&["KubePriorityClass"]))]);
    let spec = object([
        ("activationPreference", text().among(&["Lazy"])),
        ("association", boolean()),
        ("conflictResolution", text().among(&["Abort", "Overwrite"]).or("Abort")),
        ("dependentOverrides", list(text())),
        ("failover", failover()),
        ("placement", placement()),
        ("preemption", text().among(&["Always", "Never"]).or("Never")),
        ("preserveResourcesOnDeletion", boolean()),
        ("priority", integer().or(0)),
        ("propagateDeps", boolean()),
        ("resourceSelectors", resource_selectors().min_items(1)),
        ("schedulePriority", priority),
        ("schedulerName", text().or(DEFAULT_SCHEDULER)),
        ("suspension", suspension),
    ]);
    with_spec(spec.required(&["resourceSelectors"]))
}

pub(crate) fn override_policy() -> Schema {
    let rule = object([("targetCluster", cluster_affinity()), ("overriders", overriders())]);
    let spec = rule.clone().and([
        ("resourceSelectors", resource_selectors()),
        ("overrideRules", list(rule.required(&["overriders"]))),
    ]);
    with_spec(spec)
}

fn resource_selectors() -> Schema {
    list(
        texts(&["apiVersion", "kind", "name", "namespace"])
            .and([("labelSelector", label_selector())])
            .required(&["apiVersion", "kind"]),
    )
}

fn field_selector() -> Schema {
    object([(
        "matchExpressions",
        list(all_of(&["key", "operator"]).and([("values", list(text()))])),
    )])
}

pub(crate) fn label_selector() -> Schema {
    field_selector().and([("matchLabels", map(text()))])
}

pub(crate) fn cluster_affinity() -> Schema {
    object([
        ("clusterNames", list(text())),
        ("exclude", list(text())),
        ("fieldSelector", field_selector()),
        ("labelSelector", label_selector()),
    ])
}

fn placement() -> Schema {
    let named = cluster_affinity()
        .and([("affinityName", text().length(1, 32))])
        .required(&["affinityName"]);
    let toleration =
        texts(&["effect", "key", "operator", "value"]).and([("tolerationSeconds", integer())]);
    let weight = object([("targetCluster", cluster_affinity()), ("weight", integer().minimum(1))])
        .required(&["targetCluster", "weight"]);
    let scheduling = object([
        ("replicaDivisionPreference", text().among(&["Aggregated", "Weighted"])),
        ("replicaSchedulingType", text().among(&["Duplicated", DIVIDED]).or(DIVIDED)),
        (
            "weightPreference",
            object([
                ("dynamicWeight", text().among(&["AvailableReplicas"])),
                ("staticWeightList", list(weight)),
            ]),
        ),
    ]);
    let spread = texts(&["spreadByLabel"]).and([
        ("spreadByField", text().among(&["cluster", "region", "zone", "provider"])),
        ("maxGroups", integer()),
        ("minGroups", integer()),
    ]);
    let group = all_of(&["groupByLabelKey"]);
    object([
        ("clusterAffinity", cluster_affinity()),
        ("clusterAffinities", list(named.clone().and([("overflowAffinities", list(named))]))),
        ("clusterTolerations", list(toleration)),
        ("replicaScheduling", scheduling),
        ("spreadConstraints", list(spread)),
        ("workloadAffinity", object([("affinity", group.clone()), ("antiAffinity", group)])),
    ])
}

fn failover() -> Schema {
    let rules = list(all_of(&["aliasLabelName", "jsonPath"]));
    let cluster = object([
        ("purgeMode", text().among(&["Directly", GRACEFULLY]).or(GRACEFULLY)),
        ("statePreservation", object([("rules", rules)]).required(&["rules"])),
    ]);
    // The last two are for releases before 1.19.
    let purge_modes = ["Directly", GRACEFULLY, "Never", "Graciously", "Immediately"];
    let application = cluster.clone().and([
        ("decisionConditions", object([("tolerationSeconds", integer().or(300))])),
        ("gracePeriodSeconds", integer()),
        ("purgeMode", text().among(&purge_modes).or(GRACEFULLY)),
    ]);
    object([("application", application.required(&["decisionConditions"])), ("cluster", cluster)])
}

fn overriders() -> Schema {
    let edit = |names: &[&str], operators: &[&str], value| {
        let fields = [("operator", text().among(operators)), ("value", value)];
        all_of(names).and(fields).required(&["operator"])
    };
    let metadata = list(edit(&[], &EDITS, map(text())).required(&["value"]));
    let words = list(edit(&["containerName"], &["add", "remove"], list(text())));
    let edits = list(edit(&["subPath"], &EDITS, any()));
    let image = edit(&["component"], &EDITS, text()).and([
        ("component", text().among(&["Registry", "Repository", "Tag"])),
        ("predicate", all_of(&["path"])),
    ]);
    object([
        ("annotationsOverrider", metadata.clone()),
        ("argsOverrider", words.clone()),
        ("commandOverrider", words),
        (
            "fieldOverrider",
            list(all_of(&["fieldPath"]).and([("json", edits.clone()), ("yaml", edits)])),
        ),
        ("imageOverrider", list(image)),
        ("labelsOverrider", metadata),
        ("plaintext", list(edit(&["path"], &EDITS, any()))),
    ])
}
