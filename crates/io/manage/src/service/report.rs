//! A report for an auditor. It is made on request and with the caller's own rights, so it holds
//! nothing that they could not list.

use std::sync::Arc;
use std::time::Instant;

use portcullis_admission::Audit;
use portcullis_audit::{ApiServerRules, Compliance, Grant, Known, Served, Survey, Tally};

use super::preview::{require_namespace, store_of};
use super::team::Visible;
use crate::{Caller, Kind, Proposal, Result, Right, Service};

const MAX_BYTES: usize = 32 << 20;
const WITHHELD: &str = "(withheld)";

/// A team's view has only the exceptions that it may know of.
async fn may_list(caller: &Caller, kind: Kind, namespace: Option<&str>) -> Result<bool> {
    let within = namespace.filter(|_| kind.is_namespaced()).map(|name| format!("{name}/"));
    let right = Right::own("list", kind, &within.unwrap_or_default());
    Ok(caller.team().is_some() || caller.may(&right).await?)
}

async fn withhold_exceptions(caller: &Caller, report: &mut Compliance) -> Result<()> {
    let namespace = report.namespace.as_deref();
    let sees_exceptions = may_list(caller, Kind::Exception, namespace).await?;
    let sees_requests = may_list(caller, Kind::ExceptionRequest, namespace).await?;
    for grant in report.items.iter_mut().flat_map(|item| &mut item.exceptions) {
        // Only the name of a request has its namespace in it.
        if !(if grant.name.contains('/') { sees_requests } else { sees_exceptions }) {
            let (name, reason) = (WITHHELD.to_owned(), WITHHELD.to_owned());
            let (approver, expires_at) = (Some(name.clone()), Some(name.clone()));
            *grant = Grant { name, reason, approver, expires_at };
        }
    }
    Ok(())
}

impl Service {
    /// Audits a namespace, or the cluster, now.
    pub async fn report(&self, caller: &Caller, namespace: Option<&str>) -> Result<Compliance> {
        self.permit_evaluation(caller).await?;
        let namespace = caller.narrow(namespace)?;
        let namespace = namespace.as_deref();
        let Visible { snapshot, withheld: mut gaps } = self.visible(caller).await?;
        let _slot = self.previews.take(caller.team())?;
        let deadline = Instant::now() + Proposal::MAX_TIME_LIMIT;
        let (store, engine) = (store_of(caller, &snapshot).await?, &self.config.engine);
        if let Some(name) = namespace {
            require_namespace(&store, name).await?;
        }
        let served = Served::read(&store).await?;
        let theirs = ApiServerRules::read(engine, &store, &served, namespace).await;
        gaps.extend(theirs.cautions);
        let mut rules =
            Vec::from_iter(snapshot.policies.rules().iter().chain(&theirs.rules).cloned());
        rules.retain(|rule| namespace.is_none_or(|name| rule.scope.is_open_to(name)));
        if !may_list(caller, Kind::NamespaceRule, namespace).await? {
            rules.retain(|rule| rule.scope.confinement().is_none());
            gaps.push("NamespaceRules: not allowed to list them".into());
        }
        let audit = Arc::new(Audit::new(&snapshot.policies.with_rules(rules)));
        let mut survey = Survey::new(&store, &served, &audit, namespace);
        let objects = Vec::from_iter(snapshot.edition.standings.iter().map(|s| s.object.clone()));
        let mut tally = Tally::new(&audit, &survey, &engine.built_in.formats, &objects, namespace);
        let known = Known::read(&store, &served, survey.kinds_read(), namespace).await;
        let known = Arc::new(known.indexed(audit.policies()));
        while let Some(page) = survey.next().await {
            let (known, fetchers) = (known.clone(), snapshot.fetchers.clone());
            let judge = move || {
                let in_time = page.objects.iter().take_while(|_| Instant::now() < deadline);
                let decisions = Vec::from_iter(in_time.map(|object| {
                    known.decide_blocking(&fetchers, Some(deadline), |environment| {
                        page.audit.judge_for_report(&page.resource, object, environment)
                    })
                }));
                tally.add(&page, &decisions);
                tally
            };
            tally = self.compute(judge).await?;
            if Instant::now() >= deadline || tally.bytes() > MAX_BYTES {
                let advice = "take one namespace at a time, or `portcullis audit -o html`";
                gaps.push(format!("the report ran out of time or memory; {advice}"));
                break;
            }
        }
        let unread = survey.unread([theirs.unread, known.missed()].concat());
        let mut report = self.compute(move || tally.finish(&unread, gaps)).await?;
        withhold_exceptions(caller, &mut report).await?;
        Ok(report)
    }
}
