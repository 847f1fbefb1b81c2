//! Jobs.

use portcullis_value::Value;

use super::{LABELS, name_leaves_room, selects_template};
use crate::field::Field;
use crate::immutable::{RECREATE, is_from_cluster};
use crate::{metadata, pod, selector, syntax};

const INDEXED: &str = "unless completionMode is Indexed";
const MAX_INDEXED: i64 = 100_000;

pub(crate) fn validate(job: Field<'_>, old: Option<Value<'_>>) {
    let spec = job.get("spec");
    validate_spec(spec);
    if spec.get("manualSelector").is_true() {
        spec.get("selector").required_if(true, "with manualSelector");
        selects_template(spec);
    } else if old.is_none() {
        generated_selector(job);
    }
    let (name, field) = metadata::name_of(job.get("metadata"));
    let completions = spec.get("completions").int();
    if is_indexed(spec) && completions > 0 {
        let host = format!("{name}-{}", completions - 1);
        if let Err(rule) =
            syntax::dns_label(&host).or(syntax::must(name.is_empty(), "be a DNS label"))
        {
            field.refuse(format_args!(
                "with an index at its end it is a Pod's hostname, so it must {rule}"
            ));
        }
    }
    if let Some(old) = old {
        update(spec, old);
    }
}

fn is_indexed(spec: Field<'_>) -> bool {
    spec.get("completionMode").text() == "Indexed"
}

/// A server labels the Pods with the Job's name and uid, and selects them by the uid.
fn generated_selector(job: Field<'_>) {
    const GENERATED: &str = "is set by the cluster; remove it, or set `manualSelector: true`";
    let (spec, name) = (job.get("spec"), job.at(&["metadata", "name"]));
    name_leaves_room(job, 63, "since it becomes a label");
    let labels = spec.at(&LABELS);
    for (key, label) in labels.entries() {
        match key.strip_prefix("batch.kubernetes.io/").unwrap_or(key) {
            "controller-uid" => label.refuse(GENERATED),
            "job-name" => _ = label.refuse_if(*label != *name, GENERATED),
            _ => {}
        }
    }
    let wanted = spec.get("selector");
    selector::labels(wanted);
    let is_own = |key: &str| key.ends_with("job-name") || key.ends_with("controller-uid");
    let is_foreign = selector::unmet(*wanted, Value::null()).is_some_and(|key| !is_own(key));
    let is_unmet = selector::unmet(*wanted, *labels).is_some_and(|key| !is_own(key));
    wanted.refuse_if(is_foreign || is_unmet, GENERATED);
}

/// What a Job and the template in a CronJob have in common.
pub(super) fn validate_spec(spec: Field<'_>) {
    for key in [
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "backoffLimitPerIndex",
        "maxFailedIndexes",
        "ttlSecondsAfterFinished",
    ] {
        spec.get(key).at_least(0);
    }
    spec.get("managedBy").at_most_bytes(63).is(syntax::domain_and_path);
    spec.get("completionMode").one_of(&["NonIndexed", "Indexed"]);
    indexes(spec);
    let restart = spec.at(&["template", "spec", "restartPolicy"]);
    let problem = "must be Never or OnFailure in a Job; set it beside `containers`";
    restart.refuse_if(!matches!(restart.text(), "Never" | "OnFailure"), problem);
    let replacement = spec.get("podReplacementPolicy").one_of(&["Failed", "TerminatingOrFailed"]);
    if let Some(policy) = spec.given("podFailurePolicy") {
        restart.refuse_if(restart.text() != "Never", "must be Never with a podFailurePolicy");
        replacement.one_of(&["Failed"]);
        policy.get("rules").at_most_items(20).items().for_each(|rule| failure_rule(rule, spec));
    }
    pod::template(spec.get("template"), Value::null());
}

fn indexes(spec: Field<'_>) {
    let completions = spec.get("completions").required_if(is_indexed(spec), "in an Indexed Job");
    let per_index = spec.get("backoffLimitPerIndex").forbidden_if(!is_indexed(spec), INDEXED);
    let failures = spec
        .get("maxFailedIndexes")
        .forbidden_if(per_index.is_null(), "without backoffLimitPerIndex");
    let policy = spec.get("successPolicy").forbidden_if(!is_indexed(spec), INDEXED);
    if !is_indexed(spec) {
        return;
    }
    let is_huge = completions.int() > MAX_INDEXED && !per_index.is_null();
    let most = if is_huge { MAX_INDEXED / 10 } else { MAX_INDEXED };
    spec.get("parallelism").between(0, most);
    failures.between(0, most.min(completions.int().max(0)));
    failures.required_if(is_huge, "for more than 100000 completions");
    if policy.is_null() {
        return;
    }
    for rule in policy.get("rules").required().at_most_items(20).items() {
        rule.refuse_if(rule.is_empty(), "needs succeededIndexes or succeededCount");
        let mut most = completions.int();
        if let Some(listed) = rule.given("succeededIndexes") {
            let count = count_indexes(listed.at_most_bytes(64 << 10).text(), most);
            listed.refuse_if(
                count.is_none(),
                "must be rising indexes below completions, such as 0,2-3",
            );
            most = count.unwrap_or(most);
        }
        rule.get("succeededCount").between(0, most);
    }
}

fn count_indexes(text: &str, completions: i64) -> Option<i64> {
    let (mut count, mut next) = (0, 0);
    for range in text.split(',').filter(|_| !text.is_empty()) {
        let (first, last): (i64, i64) = match range.split_once('-') {
            Some((first, last)) => Some((first.parse().ok()?, last.parse().ok()?))
                .filter(|(first, last)| first < last)?,
            None => range.parse().ok().map(|only| (only, only))?,
        };
        if first < next || last >= completions {
            return None;
        }
        (count, next) = (count + last - first + 1, last + 1);
    }
    Some(count)
}

fn failure_rule(rule: Field<'_>, spec: Field<'_>) {
    let action = rule.get("action").required().one_of(&["FailJob", "FailIndex", "Ignore", "Count"]);
    let lacks_limit = action.text() == "FailIndex" && !spec.has("backoffLimitPerIndex");
    action.refuse_if(lacks_limit, "can be FailIndex only with backoffLimitPerIndex");
    rule.exactly_one_of(&["onExitCodes", "onPodConditions"]);
    for condition in rule.get("onPodConditions").at_most_items(20).items() {
        condition.get("type").is(syntax::qualified_name);
        condition.get("status").one_of(&["True", "False", "Unknown"]);
    }
    let Some(codes) = rule.given("onExitCodes") else { return };
    let operator = codes.get("operator").required().one_of(&["In", "NotIn"]);
    if let Some(name) = codes.given("containerName") {
        let mut containers = pod::containers(spec.at(&["template", "spec"]));
        name.refuse_if(
            !containers.any(|each| *each.get("name") == *name),
            "must name a container of the template",
        );
    }
    let values = codes.get("values").required().at_most_items(255);
    for (value, next) in values.items().zip(values.items().skip(1)) {
        next.refuse_if(next.int() <= value.int(), "must be above the code before it; sort them");
    }
    for value in values.items() {
        value.refuse_if(value.int() == 0 && operator.text() == "In", "cannot be 0 with In");
    }
}

fn update(spec: Field<'_>, old: Value<'_>) {
    let before = old.get("spec");
    let fixed = [
        "completionMode",
        "podFailurePolicy",
        "backoffLimitPerIndex",
        "managedBy",
        "successPolicy",
        "selector",
    ];
    spec.keeps(before, &fixed);
    let manual = spec.get("manualSelector");
    let was_manual = before.get("manualSelector").is_true() && !spec.write().keeps_omitted;
    let lacks_labels = !manual.is_true() && !spec.at(&LABELS).has("controller-uid");
    manual.refuse_if(was_manual && lacks_labels, RECREATE);
    let completions = spec.get("completions");
    // A Job that names neither number gets 1 for both, and an apply leaves in place what no manifest had.
    let was_default =
        ["completions", "parallelism"].iter().all(|key| before.get(key).as_int() == Some(1));
    let keeps_default = was_default
        && completions.is_null()
        && spec.write().old.at(&["metadata", "uid"]).is_blank();
    if !keeps_default && completions.change_from(before.get("completions")).is_some() {
        completions.refuse_if(!is_indexed(spec), RECREATE);
        completions.refuse_if(
            *completions != *spec.get("parallelism"),
            "can change only together with parallelism, to the same number",
        );
    }
    let (template, stored) = (spec.get("template"), before.get("template"));
    let has_started = is_from_cluster(old) && !old.at(&["status", "startTime"]).is_null();
    if !before.get("suspend").is_true() || (has_started && !spec.since(36)) {
        return template.unchanged(stored);
    }
    // A queue may yet decide where a suspended Job runs and, in newer releases, with what resources.
    let mut mutable = vec!["nodeSelector", "tolerations", "schedulingGates", "affinity"];
    mutable.extend(["containers", "initContainers"].into_iter().filter(|_| spec.since(36)));
    template.get("spec").changes_only(stored.get("spec"), &mutable);
    let affinity = ["spec", "affinity"];
    template.at(&affinity).keeps(stored.at(&affinity), &["podAffinity", "podAntiAffinity"]);
    let labels = spec.at(&LABELS);
    if !spec.get("manualSelector").is_true() && is_from_cluster(old) {
        labels.keeps(
            before.at(&LABELS),
            &["controller-uid", "job-name", "batch.kubernetes.io/job-name"],
        );
    }
    template.get("metadata").changes_only(stored.get("metadata"), &["labels", "annotations"]);
    if !spec.write().keeps_omitted {
        selects_template(spec);
    }
}
