//! Drafts an Exception for each workload that breaks a rule, so that the rule can begin to deny.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use portcullis_admission::{Audit, Decision, ObjectName, ObjectRef, PolicySet};
use portcullis_audit::{Known, Page, Served, Survey};
use portcullis_schema::Resource;
use portcullis_value::{Document, digest, quote};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::scope::Subject;
use super::{slug, why_not};
use crate::service::preview::store_of;
use crate::{Caller, Error, Kind, Proposal, Result, Service};

const MAX_DAYS: u16 = 365;

/// The workloads that break some rules. A Deployment, its ReplicaSets and their Pods are one.
pub struct Violators {
    policies: PolicySet,
    /// With any one of its objects, and the rules that they break.
    workloads: BTreeMap<(String, String, String), (Subject, BTreeSet<String>)>,
    undecided: usize,
}

/// An Exception for one workload, without its reason and its end.
#[derive(Serialize)]
pub struct WorkloadDraft {
    /// The same whenever it is drafted, and unlike that of any other draft.
    pub name: String,
    pub namespace: String,
    /// Its kind and name.
    pub workload: String,
    pub spec: Json,
}

/// What an audit calls for.
#[derive(Serialize)]
pub struct WorkloadDrafts {
    pub items: Vec<WorkloadDraft>,
    /// Why there may be more.
    pub gaps: Vec<String>,
}

/// The time that is some days from now.
pub fn end_after(days: u16) -> Result<String> {
    if !(1..=MAX_DAYS).contains(&days) {
        return Err(Error::parameter("days", format!("must be 1 to {MAX_DAYS}")));
    }
    let end = SystemTime::now() + Duration::from_secs(86_400 * u64::from(days));
    Ok(humantime::format_rfc3339_seconds(end).to_string())
}

impl WorkloadDraft {
    pub fn to_manifest(&self, reason: &str, end: &str) -> Json {
        let (kind, mut spec) = (Kind::Exception, self.spec.clone());
        (spec["reason"], spec["expiresAt"]) = (reason.into(), end.into());
        let api_version = kind.gvk().api_version();
        json!({"apiVersion": api_version, "kind": kind.name(), "metadata": {"name": self.name}, "spec": spec})
    }
}

impl Violators {
    /// For the rules of these names, with the audit whose verdicts it takes.
    pub fn of(all: &PolicySet, rules: &[String]) -> Result<(Self, Arc<Audit>), String> {
        let why_not = why_not(all);
        if let Some((rule, why)) = rules.iter().find_map(|rule| Some((rule, why_not(rule)?))) {
            return Err(format!("no exception can waive {}: it {why}", quote(rule)));
        }
        let rules = BTreeSet::from_iter(rules);
        let policies = all.only(|rule| rules.contains(&rule.name));
        let audit = Audit::new(&policies);
        if let Some(left_out) = audit.left_out().first() {
            return Err(format!(
                "{} cannot be audited: {}",
                quote(&left_out.rule),
                left_out.reason
            ));
        }
        Ok((Self { policies, workloads: BTreeMap::new(), undecided: 0 }, audit.into()))
    }

    pub fn add(&mut self, resource: &Resource, object: &Document, decision: &Decision) {
        if !decision.unknown.is_empty() {
            self.undecided += 1;
        } else if !decision.violations.is_empty() {
            let name = ObjectName::of(object.root());
            let target = ObjectRef { kind: resource.gvk.group_kind(), name };
            let subject = Subject::of_stored(target, object.clone());
            let (kind, name) = subject.top();
            let key = (subject.name.namespace.clone(), kind, name);
            let (_, rules) = self.workloads.entry(key).or_insert((subject, BTreeSet::new()));
            rules.extend(decision.violations.iter().map(|violation| violation.rule.clone()));
        }
    }

    /// `gaps` says what the audit did not read.
    pub fn finish(self, mut gaps: Vec<String>) -> WorkloadDrafts {
        let (mut items, mut seen) = (Vec::new(), BTreeSet::new());
        for ((namespace, kind, name), (subject, rules)) in self.workloads {
            let rules: Json = rules.iter().map(|name| json!({"name": name})).collect();
            let spec = json!({"rules": rules, "match": subject.scope_of_workload(&self.policies)});
            // The Pods of a controller that we do not know share their labels, and so one draft.
            let text = spec.to_string();
            if seen.insert(text.clone()) {
                let stem = slug(&format!("{namespace}-{name}"));
                let own_name =
                    format!("{stem}-{}", digest(&text, 4)).trim_start_matches('-').into();
                let workload = format!("{kind} {name}");
                items.push(WorkloadDraft { name: own_name, namespace, workload, spec });
            }
        }
        if self.undecided > 0 {
            gaps.push(format!("{} objects need something that could not be read", self.undecided));
        }
        WorkloadDrafts { items, gaps }
    }
}

impl Service {
    /// Audits one rule now, with the caller's own rights.
    pub async fn exceptions_for_rule(
        &self,
        caller: &Caller,
        rule: &str,
        namespace: Option<&str>,
    ) -> Result<WorkloadDrafts> {
        self.permit_evaluation(caller).await?;
        let (namespace, snapshot) =
            (caller.narrow(namespace)?, self.visible(caller).await?.snapshot);
        let (mut violators, audit) = Violators::of(&snapshot.policies, &[rule.to_owned()])
            .map_err(|problem| Error::parameter("rule", problem))?;
        let _slot = self.previews.take(caller.team())?;
        let deadline = Instant::now() + Proposal::MAX_TIME_LIMIT;
        let (store, namespace) = (store_of(caller, &snapshot).await?, namespace.as_deref());
        let served = Served::read(&store).await?;
        let mut survey = Survey::new(&store, &served, &audit, namespace);
        let known = Known::read(&store, &served, survey.kinds_read(), namespace).await;
        let known = Arc::new(known.indexed(audit.policies()));
        while Instant::now() < deadline
            && let Some(Page { resource, audit, objects }) = survey.next().await
        {
            let (known, fetchers) = (known.clone(), snapshot.fetchers.clone());
            let judge = move || {
                for object in objects.iter().take_while(|_| Instant::now() < deadline) {
                    let decision = known.decide_blocking(&fetchers, None, |environment| {
                        audit.judge(&resource, object, environment)
                    });
                    violators.add(&resource, object, &decision);
                }
                violators
            };
            violators = self.compute(judge).await?;
        }
        let unread = survey.unread(known.missed()).into_iter();
        let mut gaps =
            Vec::from_iter(unread.map(|one| format!("{}: {}", one.resource, one.reason)));
        if Instant::now() >= deadline {
            gaps.push(
                "the time ran out; take one namespace at a time, or `portcullis audit`".into(),
            );
        }
        Ok(violators.finish(gaps))
    }
}
