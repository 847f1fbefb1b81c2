//! The kinds that make Pods, and the budgets for disrupting those.

mod cron_job;
mod job;
mod schedule;
mod stateful_set;

use portcullis_value::{Value, quote};

use crate::field::Field;
use crate::{metadata, pod, selector, syntax};
pub(crate) use cron_job::validate as cron_job;
pub(crate) use job::validate as job;
pub use schedule::syntax as schedule;
pub(crate) use stateful_set::validate as stateful_set;

const LABELS: [&str; 3] = ["template", "metadata", "labels"];

pub(crate) fn deployment(deployment: Field<'_>, old: Option<Value<'_>>) {
    replica_set(deployment, old);
    let spec = deployment.get("spec");
    spec.get("revisionHistoryLimit").at_least(0);
    let deadline = spec.get("progressDeadlineSeconds").at_least(0);
    let is_early = !deadline.is_null() && deadline.int() <= spec.get("minReadySeconds").int();
    deadline.refuse_if(is_early, "must be above minReadySeconds");
    let kind = spec.at(&["strategy", "type"]).one_of(&["RollingUpdate", "Recreate"]);
    let rolling = spec.at(&["strategy", "rollingUpdate"]);
    rolling.forbidden_if(kind.text() == "Recreate", "with the type Recreate");
    let surge = count_or_percent(rolling.get("maxSurge"));
    let unavailable = share(rolling.get("maxUnavailable"));
    rolling.refuse_if(surge == Some(0) && unavailable == Some(0), BOTH_ZERO);
}

const BOTH_ZERO: &str = "maxSurge and maxUnavailable cannot both be 0";

pub(crate) fn replica_set(set: Field<'_>, old: Option<Value<'_>>) {
    let spec = set.get("spec");
    selects_own_pods(spec, old);
    keeps_running(spec, Value::null());
}

pub(crate) fn replication_controller(controller: Field<'_>, _old: Option<Value<'_>>) {
    let spec = controller.get("spec");
    let wanted = spec.get("selector").required();
    if !spec.get("template").required().is_null() {
        misses_labels(spec, selector::unequal(*wanted, *spec.at(&LABELS)));
        keeps_running(spec, Value::null());
    }
}

pub(crate) fn daemon_set(set: Field<'_>, old: Option<Value<'_>>) {
    replica_set(set, old);
    let spec = set.get("spec");
    spec.get("revisionHistoryLimit").at_least(0);
    let kind = spec.at(&["updateStrategy", "type"]).one_of(&["RollingUpdate", "OnDelete"]);
    if kind.text() == "RollingUpdate" {
        let rolling = spec.at(&["updateStrategy", "rollingUpdate"]);
        match share(rolling.get("maxSurge")).zip(share(rolling.get("maxUnavailable"))) {
            Some((0, 0)) => rolling.refuse(BOTH_ZERO),
            Some((1.., 1..)) => rolling.refuse("one of maxSurge and maxUnavailable must be 0"),
            _ => {}
        }
    }
}

pub(crate) fn disruption_budget(budget: Field<'_>, _old: Option<Value<'_>>) {
    let spec = budget.get("spec").at_most_one_of(&["minAvailable", "maxUnavailable"]);
    share(spec.get("minAvailable"));
    share(spec.get("maxUnavailable"));
    selector::labels(spec.get("selector"));
    spec.get("unhealthyPodEvictionPolicy").one_of(&["IfHealthyBudget", "AlwaysAllow"]);
}

fn selects_own_pods(spec: Field<'_>, old: Option<Value<'_>>) {
    let wanted = spec.get("selector").required();
    wanted.refuse_if(selector::is_empty(wanted), "needs matchLabels or matchExpressions");
    selects_template(spec);
    if let Some(stored) = old.and_then(|old| old.at(&["spec", "selector"]).present()) {
        wanted.unchanged(stored);
    }
}

fn selects_template(spec: Field<'_>) {
    let (wanted, before) = (spec.get("selector"), spec.refusals());
    selector::labels(wanted);
    if spec.refusals() == before {
        misses_labels(spec, selector::unmet(*wanted, *spec.at(&LABELS)));
    }
}

fn misses_labels(spec: Field<'_>, key: Option<&str>) {
    if let Some(key) = key.map(quote) {
        let problem =
            format_args!("the labels do not match the selector in {key}; make them agree");
        spec.at(&LABELS).refuse(problem);
    }
}

/// For the kinds that replace a Pod that ends.
fn keeps_running(spec: Field<'_>, claims: Value<'_>) {
    spec.get("replicas").at_least(0);
    spec.get("minReadySeconds").at_least(0);
    let pod = spec.at(&["template", "spec"]);
    pod.get("restartPolicy").one_of(&["Always"]);
    pod.get("activeDeadlineSeconds").forbidden_if(true, "outside Pods and Jobs");
    pod::template(spec.get("template"), claims);
}

/// The number, with or without its `%`.
fn count_or_percent(field: Field<'_>) -> Option<i64> {
    let Some(text) = field.as_str() else { return field.at_least(0).as_int() };
    let digits = text.strip_suffix('%').filter(|digits| syntax::is_digits(digits));
    field.refuse_if(
        digits.is_none(),
        "must be a number without quotes, or a percentage such as 25%",
    );
    digits?.parse().ok()
}

/// The same, up to 100%.
fn share(field: Field<'_>) -> Option<i64> {
    let number = count_or_percent(field);
    field.refuse_if(field.as_str().is_some() && number > Some(100), "must be at most 100%");
    number
}

/// The name becomes a part of other names, or a label.
fn name_leaves_room(object: Field<'_>, most: usize, why: &str) {
    let (name, field) = metadata::name_of(object.get("metadata"));
    field.refuse_if(
        name.len() > most,
        format_args!("must be at most {most} characters long, {why}"),
    );
}
