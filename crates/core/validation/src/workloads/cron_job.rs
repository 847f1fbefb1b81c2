//! CronJobs.

use portcullis_value::Value;

use super::{job, name_leaves_room, schedule};
use crate::field::Field;
use crate::syntax::must;

pub(crate) fn validate(cron_job: Field<'_>, old: Option<Value<'_>>) {
    let spec = cron_job.get("spec");
    if old.is_none() {
        name_leaves_room(cron_job, 52, "since the names of its Jobs are 11 longer");
    }
    let times = spec.get("schedule").required();
    if spec.since(29) || !times.text().contains("TZ") {
        times.is(schedule);
    }
    spec.get("timeZone").is(|name| {
        let is_known = !matches!(name, "" | "Local") && portcullis_go::time::zone(name).is_some();
        must(is_known, "be the name of a time zone, such as `Europe/Paris` or `UTC`")
    });
    spec.get("concurrencyPolicy").one_of(&["Allow", "Forbid", "Replace"]);
    for key in ["startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"] {
        spec.get(key).at_least(0);
    }
    let job = spec.at(&["jobTemplate", "spec"]);
    job::validate_spec(job);
    job.get("selector").forbidden_if(true, "in a CronJob");
    let manual = job.get("manualSelector");
    manual.forbidden_if(manual.is_true(), "in a CronJob");
}
