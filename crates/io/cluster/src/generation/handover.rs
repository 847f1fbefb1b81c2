//! A rule that was renamed is one that is deleted and another that is new. Its objects must outlast that.

use std::sync::Arc;

use portcullis_admission::Operation;

use super::Job;
use super::batch::concurrently;
use super::evaluation::Evaluation;
use super::ledger::named;
use super::term::Term;

impl Term<'_> {
    /// Gives each object of a deleted rule to a rule that wants it for the same trigger, however old that is.
    pub(super) async fn hand_over(&mut self, jobs: &[Job]) {
        let mut offers = Vec::new();
        for job in jobs.iter().filter(|job| self.departures.leaving.contains(&job.rule)) {
            let policy = self.ledger.rule(&job.rule).and_then(|record| named(&record.policy));
            let team = policy.map(|policy| policy.name.namespace).filter(|it| !it.is_empty());
            for duty in self.duties.by_id.values() {
                if duty.team == team
                    && self.running.contains(&duty.id)
                    && let Some(trigger) = self.trigger(duty, job).cloned()
                {
                    let (duties, duty, store) =
                        (self.duties.clone(), duty.clone(), self.store.clone());
                    let operations = vec![Operation::Create, Operation::Update];
                    let evaluation = Evaluation { duties, duty, store, trigger, operations };
                    offers.push((job, Arc::new(evaluation)));
                }
            }
        }
        let runs = offers.iter().map(|(_, evaluation)| evaluation.clone().run(&self.rights));
        let verdicts = concurrently(runs.collect()).await;
        for ((job, evaluation), verdict) in offers.into_iter().zip(verdicts) {
            let next = Job { rule: evaluation.duty.id.clone(), trigger: job.trigger.clone() };
            for (target, _) in &verdict.outcome.generated.objects {
                if self.ledger.hand_over(job, &next, target) {
                    self.queue.push(next.clone());
                }
            }
        }
    }
}
