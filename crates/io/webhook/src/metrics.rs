//! Prometheus metrics. No label takes its value from a request, so callers cannot make them grow.

use std::sync::atomic::AtomicU64;
use std::time::{Duration, SystemTime};

use http::{StatusCode, Version};
use parking_lot::Mutex;
use portcullis_admission::{Action, Decision, Kind, Stage};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use portcullis_engine::{Policies, Status};

type Labels<const N: usize, V = &'static str> = [(&'static str, V); N];

/// Every metric of one server.
pub struct Metrics {
    registry: Registry,
    reviews: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram, fn() -> Histogram>,
    violations: Family<Labels<2, String>, Counter>,
    refusals: Family<Labels<1, u16>, Counter>,
    requests: Family<Labels<1>, Counter>,
    dropped_notices: Family<Labels<1>, Counter>,
    reload_failures: Counter,
    certificate_expiry: Gauge,
    leader: Gauge,
    ready: Gauge,
    reports: Gauge,
    troubles: Gauge,
    rules: Family<Labels<2, String>, Gauge>,
    /// One scrape at a time fills in `rules`.
    scraping: Mutex<()>,
    audit_finished: Gauge,
    audit_duration: Gauge<f64, AtomicU64>,
    audit_objects: Gauge,
    audit_unread: Gauge,
    audit_findings: Family<Labels<1>, Gauge>,
}

/// What an audit came to.
#[derive(Clone, Copy)]
pub struct AuditFigures {
    /// How long it took.
    pub took: Duration,
    /// How many objects it judged.
    pub objects: usize,
    /// How many kinds it could not read.
    pub unread: usize,
    /// How many findings there are of each action.
    pub findings: [(Action, usize); 3],
}

fn level(count: impl TryInto<i64>) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

fn timestamp(time: SystemTime) -> i64 {
    level(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs())
}

impl Default for Metrics {
    fn default() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("portcullis"),
            reviews: Family::default(),
            durations: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.0001, 2.5, 14))
            }),
            violations: Family::default(),
            refusals: Family::default(),
            requests: Family::default(),
            dropped_notices: Family::default(),
            reload_failures: Counter::default(),
            certificate_expiry: Gauge::default(),
            leader: Gauge::default(),
            ready: Gauge::default(),
            reports: Gauge::default(),
            troubles: Gauge::default(),
            rules: Family::default(),
            scraping: Mutex::default(),
            audit_finished: Gauge::default(),
            audit_duration: Gauge::default(),
            audit_objects: Gauge::default(),
            audit_unread: Gauge::default(),
            audit_findings: Family::default(),
        };
        macro_rules! register {
            ($($field:ident $name:literal $help:literal)*) => {
                $(metrics.registry.register($name, $help, metrics.$field.clone());)*
            };
        }
        register! {
            reviews "reviews" "Reviews answered, by stage and verdict"
            durations "review_duration_seconds" "Time from a review's headers to its answer"
            violations "violations" "Violations found, by rule and action"
            requests "requests" "Requests to the webhook, by HTTP version"
            refusals "refused_requests" "Requests that got no verdict, by HTTP status"
            dropped_notices "dropped_notices" "Notices that a sink was too slow for or refused, by sink"
            reload_failures "reload_failures" "Changes to files that could not be loaded"
            certificate_expiry "certificate_expiry_timestamp_seconds" "When the serving certificate expires"
            leader "leader" "1 on the replica that does the singleton work"
            reports "controller_reports" "On the leader, what controllers have found and cannot fix"
            troubles "troubles" "What this replica cannot watch, read or register"
            rules "rules" "Rules, guards and other policy objects, by kind and state"
            ready "ready" "1 while this replica asks for reviews"
            audit_finished "audit_finished_timestamp_seconds" "When this replica last finished an audit"
            audit_duration "audit_duration_seconds" "How long that audit took"
            audit_objects "audit_objects" "The objects that it judged"
            audit_unread "audit_unread_kinds" "The kinds that it could not read"
            audit_findings "audit_findings" "Its findings, by action"
        }
        metrics
    }
}

impl Metrics {
    pub(crate) fn count_review(&self, stage: Stage, decision: &Decision, took: Duration) {
        let stage = ("stage", stage.as_str());
        let verdict = if decision.allowed() { "allowed" } else { "denied" };
        self.reviews.get_or_create(&[stage, ("verdict", verdict)]).inc();
        self.durations.get_or_create(&[stage]).observe(took.as_secs_f64());
        for violation in &decision.violations {
            // Teams choose these names, as many as they like, and anyone can read the metrics.
            let rule =
                if violation.is_confined { Kind::NamespaceRule.name() } else { &violation.rule };
            let labels = [("rule", rule.into()), ("action", violation.action.as_str().into())];
            self.violations.get_or_create(&labels).inc();
        }
    }

    pub(crate) fn count_request(&self, version: Version) {
        self.requests
            .get_or_create(&[("http", if version == Version::HTTP_2 { "2" } else { "1" })])
            .inc();
    }

    pub(crate) fn count_refusal(&self, status: StatusCode) {
        self.refusals.get_or_create(&[("status", status.as_u16())]).inc();
    }

    /// Notices did not reach a sink.
    pub fn count_dropped_notices(&self, sink: &'static str, count: u64) {
        self.dropped_notices.get_or_create(&[("sink", sink)]).inc_by(count);
    }

    /// A changed file could not be loaded.
    pub fn count_reload_failure(&self) {
        self.reload_failures.inc();
    }

    /// The serving certificate has changed.
    pub fn set_certificate_expiry(&self, expiry: SystemTime) {
        self.certificate_expiry.set(timestamp(expiry));
    }

    /// An audit has just finished.
    pub fn set_audit(&self, audit: AuditFigures) {
        self.audit_duration.set(audit.took.as_secs_f64());
        self.audit_objects.set(level(audit.objects));
        self.audit_unread.set(level(audit.unread));
        for (action, count) in audit.findings {
            self.audit_findings.get_or_create(&[("action", action.as_str())]).set(level(count));
        }
        self.audit_finished.set(timestamp(SystemTime::now()));
    }

    /// This replica has won or lost the election.
    pub fn set_leader(&self, is_leader: bool) {
        self.leader.set(is_leader.into());
    }

    pub(crate) fn encode(
        &self,
        is_ready: bool,
        policies: &Policies,
    ) -> Result<String, std::fmt::Error> {
        let _turn = self.scraping.lock();
        self.ready.set(is_ready.into());
        self.reports.set(level(policies.backend().reports().len()));
        self.troubles.set(level(policies.source_troubles().len()));
        self.rules.clear();
        for Status { kind, state, .. } in policies.present().statuses() {
            self.rules
                .get_or_create(&[("kind", kind.into()), ("state", state.as_str().into())])
                .inc();
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }
}
