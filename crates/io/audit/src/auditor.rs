//! Audits beside admission, in short stretches with rests between.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use portcullis_admission::{Audit, Environment, PolicySet, Standing};
use portcullis_cluster::{Api, ApiError, names};
use portcullis_engine::{Engine, Policies, Snapshot};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::reports::{report_fields, write_reports};
use crate::status::{self, Coverage};
use crate::{ApiServerRules, Collector, Known, LatestAudit, Results, Served, Store, Survey};

/// A review that wakes on the audit's core may have to wait this long.
const LONGEST_STRETCH: Duration = Duration::from_millis(1);
const REST_PER_STRETCH: u32 = 3;
const LONGEST_REST: Duration = Duration::from_secs(1);
/// Policies that change together are audited together.
const SETTLING: Duration = Duration::from_millis(500);
pub const AFTER_FAILURE: Duration = Duration::from_secs(15);

/// It is told what each audit found, and how long that took.
type Observer = Box<dyn Fn(&Results, Duration) + Send + Sync>;

pub struct Auditor {
    /// Without it, the objects of files are audited.
    pub api: Option<Api>,
    pub engine: Engine,
    pub policies: Arc<Policies>,
    pub latest_audit: Arc<LatestAudit>,
    pub on_results: Observer,
    pub interval: Duration,
    /// A shadow does not.
    pub writes_status: bool,
    pub writes_reports: bool,
    /// What the log has been told.
    pub complaints: Vec<String>,
}

/// Whether two editions differ in more than status, which an audit itself changes.
fn differ(before: &Snapshot, now: &Snapshot) -> bool {
    let is_same = |(a, b): (&Standing, &Standing)| {
        let [a, b] = [a, b].map(|standing| standing.object.document.root());
        [&["kind"][..], &["metadata", "name"], &["metadata", "uid"], &["spec"]]
            .iter()
            .all(|path| a.at(path) == b.at(path))
    };
    let (before, now) = (&before.edition, &now.edition);
    before.standings.len() != now.standings.len()
        || before.rules.len() != now.rules.len()
        || !before.standings.iter().zip(&now.standings).all(is_same)
}

/// When an exception ends, its findings are back, though no object has changed.
fn next_expiry(snapshot: &Snapshot) -> Option<SystemTime> {
    let (now, exceptions) = (SystemTime::now(), snapshot.policies.exceptions().iter());
    exceptions.filter_map(|exception| exception.expires).filter(|at| *at > now).min()
}

impl Auditor {
    /// Audits whenever this replica leads.
    pub async fn run(&mut self, mut leads: watch::Receiver<bool>) {
        while leads.wait_for(|leads| *leads).await.is_ok() {
            tokio::select! {
                () = self.lead() => {}
                _ = leads.wait_for(|leads| !leads) => {}
            }
            self.latest_audit.end(Vec::new());
        }
    }

    async fn lead(&mut self) {
        let mut changes = self.policies.changes();
        loop {
            changes.mark_unchanged();
            let (snapshot, started) = (self.policies.present(), Instant::now());
            let expiry = next_expiry(&snapshot);
            let has_failed = !self.audit(&snapshot).await;
            // However often the policies change, audits run for no more than half the time.
            let pause = started.elapsed();
            let changed = async {
                sleep(pause).await;
                while changes.changed().await.is_ok() {
                    // Without a cluster nothing has a status, and a change may be to the inventory.
                    if self.api.is_none() || differ(&snapshot, &self.policies.present()) {
                        return sleep(SETTLING).await;
                    }
                }
                std::future::pending().await
            };
            let wait = if has_failed {
                self.interval.min(AFTER_FAILURE.max(pause))
            } else {
                self.interval
            };
            let left = expiry.map(|at| at.duration_since(SystemTime::now()).unwrap_or_default());
            let wait = left.map_or(wait, |left| wait.min(left.max(pause)));
            let _ = tokio::time::timeout(wait, changed).await;
        }
    }

    /// Says whether it saw all that our rights let it see.
    async fn audit(&mut self, snapshot: &Snapshot) -> bool {
        self.latest_audit.begin();
        let started = Instant::now();
        let (results, coverage, served, cautions) = match self.judge_all(snapshot).await {
            Ok(done) => done,
            Err(error) => {
                self.conclude(vec![format!("cannot read discovery: {error}")], Vec::new());
                return false;
            }
        };
        let (results, mut troubles) = (Arc::new(results), cautions);
        (self.on_results)(&results, started.elapsed());
        self.latest_audit.publish(results.clone());
        let run = &results.run;
        tracing::info!(objects = run.objects, dropped = run.dropped, "audited");
        // After a passing failure, the counts of the last audit are truer than these.
        let is_whole = coverage.is_dependable();
        if let Some(api) = self.api.as_ref().filter(|_| is_whole) {
            if self.writes_status {
                troubles.extend(
                    status::write(api, &self.engine, snapshot, &served, &results, &coverage).await,
                );
            }
            if self.writes_reports
                && let Err(error) =
                    write_reports(api, &served, (&results, &report_fields(&self.engine, snapshot)))
                        .await
            {
                troubles.push(format!("cannot write PolicyReports: {error}"));
            }
        }
        self.conclude(troubles, run.unread.iter().map(ToString::to_string).collect());
        is_whole
    }

    async fn judge_all(
        &self,
        snapshot: &Snapshot,
    ) -> Result<(Results, Coverage, Served, Vec<String>), ApiError> {
        let (mut collector, cache) = (Collector::default(), Some(snapshot.fact_source.facts()));
        let store = Store { api: self.api.clone(), files: snapshot.files.clone(), cache };
        let served = Served::read(&store).await?;
        let ApiServerRules { rules, unread, cautions } =
            ApiServerRules::read(&self.engine, &store, &served, None).await;
        let (ours, mut all) = (&snapshot.policies, snapshot.policies.rules().clone());
        all.share(&rules.into());
        let all = PolicySet::sharing(all, ours.exemptions().clone());
        let audit = Arc::new(Audit::new(&all.with_exceptions(ours.exceptions().clone())));
        let mut survey = Survey::new(&store, &served, &audit, None);
        let known = Known::read(&store, &served, survey.kinds_read(), None).await;
        let (known, kinds, mut rested) =
            (known.indexed(audit.policies()), survey.kinds(), Instant::now());
        while let Some(page) = survey.next().await {
            for object in &page.objects {
                // The wait for a page counts as work, which spares the API server too.
                if rested.elapsed() > LONGEST_STRETCH {
                    sleep((rested.elapsed() * REST_PER_STRETCH).min(LONGEST_REST)).await;
                    rested = Instant::now();
                }
                let judge = |environment: Environment<'_>| {
                    page.audit.judge(&page.resource, object, environment)
                };
                let decision = known.decide(&snapshot.fetchers, judge).await;
                collector.add(&page.resource, object, &decision);
            }
        }
        let mut results = collector.finish();
        results.run.left_out = audit.left_out().to_vec();
        results.run.unread = survey.unread([unread, known.missed()].concat());
        for unread in results.run.unread.iter_mut().filter(|unread| unread.forbidden) {
            unread.reason +=
                &format!(", in a ClusterRole with the label {}=true", names::READER_LABEL);
        }
        let coverage = Coverage::new(&audit, &kinds, &results.run.unread);
        Ok((results, coverage, served, cautions))
    }

    /// Ends an attempt, and logs what is new among its complaints.
    pub fn conclude(&mut self, troubles: Vec<String>, unread: Vec<String>) {
        let complaints = [troubles.clone(), unread].concat();
        for trouble in complaints.iter().filter(|complaint| !self.complaints.contains(complaint)) {
            tracing::warn!(trouble, "the audit is not complete");
        }
        self.complaints = complaints;
        self.latest_audit.end(troubles);
    }
}
