//! What went wrong for single triggers, as the state of their rule.

use std::collections::BTreeMap;

use portcullis_admission::{Obstacle, State};

use super::Job;

const MAX_LISTED: usize = 5;

/// An obstacle in the state Active is only worth a mention.
#[derive(Default)]
pub(super) struct Problems(BTreeMap<Job, Vec<Obstacle>>);

impl Problems {
    pub(super) fn set(&mut self, job: &Job, rule: &str, found: Vec<Obstacle>) {
        let known = self.0.remove(job).unwrap_or_default();
        // All the triggers of a rule lack the same rights, and its state is logged.
        for new in found.iter().filter(|it| it.state != State::Forbidden && !known.contains(it)) {
            tracing::warn!(rule, report = new.finding.problem, "needs attention");
        }
        if !found.is_empty() {
            self.0.insert(job.clone(), found);
        }
    }

    pub(super) fn keep_rules(&mut self, keeps: impl Fn(&str) -> bool) {
        self.0.retain(|job, _| keeps(&job.rule));
    }

    pub(super) fn of_rule(&self, rule: &str) -> Vec<Obstacle> {
        let first = Job { rule: rule.to_owned(), trigger: String::new() };
        let jobs = self.0.range(first..).take_while(|(job, _)| job.rule == rule);
        let mut all = Vec::from_iter(jobs.flat_map(|(_, problems)| problems));
        all.sort_by_key(|it| (it.state, &it.finding.problem));
        all.dedup();
        // Anyone may read the first reason for a state, and these may quote the rule.
        let count = all.iter().filter(|it| it.state == State::Unresolved).count();
        let summary = (count > 0).then(|| {
            let what = if count == 1 { "1 thing".into() } else { format!("{count} things") };
            Obstacle::new(State::Unresolved, format!("generation has left {what} undone"))
        });
        let rest = all.len().checked_sub(MAX_LISTED).filter(|rest| *rest > 0);
        let rest =
            rest.map(|rest| Obstacle::new(State::Active, format!("the log has {rest} more")));
        summary.into_iter().chain(all.into_iter().take(MAX_LISTED).cloned()).chain(rest).collect()
    }
}
