//! Starts the auditor on one thread of low priority, with a connection of its own.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use portcullis_admission::Action;
use portcullis_audit::{AFTER_FAILURE, Auditor, Counts, LatestAudit, Results};
use portcullis_engine::{Engine, Policies};
use portcullis_webhook::AuditFigures;
use tokio::time::sleep;

use super::{Options, Shared};

/// A page may be megabytes, from a busy API server.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(next_help_heading = "Audit")]
pub(super) struct AuditOptions {
    /// How long to wait between audits while the policies stay the same, or `off`
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_interval)]
    audit_interval: Duration,

    /// Keep a report in each namespace that has findings. The cluster needs the CRD of openreports.io or wgpolicyk8s.io
    #[arg(long, requires = "cluster", conflicts_with = "shadow")]
    policy_reports: bool,
}

fn parse_interval(text: &str) -> Result<Duration, String> {
    if matches!(text, "off" | "0") {
        return Ok(Duration::ZERO);
    }
    humantime::parse_duration(text).map_err(|error| error.to_string())
}

impl AuditOptions {
    pub(super) fn latest_audit(&self) -> anyhow::Result<LatestAudit> {
        let is_on = !self.audit_interval.is_zero();
        anyhow::ensure!(
            is_on || !self.policy_reports,
            "--policy-reports needs an --audit-interval"
        );
        Ok(LatestAudit::new(is_on))
    }
}

/// Audits whenever this replica leads, until the process ends.
pub(super) fn start(
    options: &Options,
    engine: &Engine,
    shared: &Shared,
    policies: &Arc<Policies>,
) -> anyhow::Result<()> {
    if !shared.audits.is_on() {
        return Ok(());
    }
    let (cluster, leads) = (&options.cluster, shared.leads.subscribe());
    let (connection, metrics) =
        (cluster.is_on.then(|| cluster.connection.clone()), shared.metrics.clone());
    let mut auditor = Auditor {
        api: None,
        engine: engine.clone(),
        policies: policies.clone(),
        latest_audit: shared.audits.clone(),
        on_results: Box::new(move |results, took| metrics.set_audit(figures(results, took))),
        interval: options.audit.audit_interval,
        writes_status: !options.shadow,
        writes_reports: options.audit.policy_reports,
        complaints: Vec::new(),
    };
    let work = async move {
        while let Some(connection) = connection.as_ref().filter(|_| auditor.api.is_none()) {
            match connection.connect(CALL_TIMEOUT).await {
                Ok(api) => auditor.api = Some(api),
                Err(error) => {
                    auditor.conclude(vec![error.to_string()], Vec::new());
                    sleep(AFTER_FAILURE).await;
                }
            }
        }
        auditor.run(leads).await;
    };
    let thread = std::thread::Builder::new().name("audit".into()).spawn(move || {
        lower_priority();
        match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime.block_on(work),
            Err(error) => tracing::error!(%error, "cannot audit"),
        }
    });
    thread.map(drop).context("cannot start the thread that audits")
}

/// Only on Linux does a thread have a priority of its own. In the batch class it takes no core from
/// another when it wakes. In the idle class it would starve on a busy machine.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    {
        use thread_priority::{NormalThreadSchedulePolicy, ThreadPriority, ThreadSchedulePolicy};
        /// Of 99, which is a niceness of 9.
        const LOW: u8 = 25;
        let batch = ThreadSchedulePolicy::Normal(NormalThreadSchedulePolicy::Batch);
        let low = LOW.try_into().map_or(ThreadPriority::Min, ThreadPriority::Crossplatform);
        let thread = thread_priority::thread_native_id();
        if let Err(error) = thread_priority::set_thread_priority_and_policy(thread, low, batch) {
            tracing::debug!(%error, "audits keep the usual priority");
        }
    }
}

fn figures(results: &Results, took: Duration) -> AuditFigures {
    let Counts { deny, warn, audit } = results.counts();
    AuditFigures {
        took,
        objects: results.run.objects,
        unread: results.run.unread.len(),
        findings: [(Action::Deny, deny), (Action::Warn, warn), (Action::Audit, audit)],
    }
}
