//! What becomes of the objects of a rule that no longer runs. In doubt, they stay.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;
use portcullis_admission::Stage;
use portcullis_schema::crd_resource;

use super::duty::{self, Duties};
use super::ledger::{Ledger, RuleRecord, named};
use super::triggers::seconds;
use crate::api::{Api, ApiError, object_path};
use crate::{configurations, names};

/// A rule that is deleted and made again at once, or that goes with the installation, deletes nothing.
const GRACE: Duration = Duration::from_secs(3);
const BETWEEN_LOOKS: Duration = Duration::from_secs(30);
/// For so many seconds, a rule that is made again takes back the objects that it left.
const REMEMBERED: i64 = 7 * 86_400;

enum Fate {
    /// It is faulty, switched off or not loaded, and may come back.
    Absent,
    Deleted,
    /// It went with its CRD, its file or the installation.
    Removed,
}

#[derive(Default)]
pub(super) struct Departures {
    /// When to look at each rule that does not run.
    due: HashMap<String, Instant>,
    /// Those that were deleted. Their objects are being handed over, or deleted unless they are orphans.
    pub(super) leaving: HashSet<String>,
}

impl Departures {
    /// After a change of the policies, what was found out no longer counts.
    pub(super) fn begin_anew(&mut self, duties: &Duties, ledger: &Ledger) {
        let (rules, edition) = (duties.snapshot.policies.rules(), &duties.snapshot.edition);
        let mut absent = HashSet::<_>::from_iter(ledger.rules());
        absent.retain(|rule| !duties.by_id.contains_key(rule));
        if !absent.is_empty() {
            rules.iter().chain(&edition.disabled).for_each(|it| _ = absent.remove(&duty::id(it)));
        }
        self.leaving.retain(|rule| absent.contains(rule));
        let soon = Instant::now() + GRACE;
        let due = |rule: String| {
            let at = self.due.get(&rule).map_or(soon, |at| soon.min(*at));
            (rule, at)
        };
        self.due = absent.into_iter().map(due).collect();
    }

    /// Returns the rules that are leaving from now on.
    pub(super) async fn look(
        &mut self,
        api: &Api,
        duties: &Duties,
        ledger: &mut Ledger,
    ) -> Vec<String> {
        let due = self.due.iter().filter(|(_, at)| **at <= Instant::now());
        let mut deleted = Vec::new();
        for rule in Vec::from_iter(due.map(|(rule, _)| rule.clone())) {
            let now = Timestamp::now().as_second();
            self.due.insert(rule.clone(), Instant::now() + BETWEEN_LOOKS);
            let record = ledger.rule(&rule).filter(|_| ledger.jobs_of(&rule).next().is_some());
            let is_over = match record {
                None => true,
                Some(RuleRecord { gone: Some(gone), .. }) => now - gone > REMEMBERED,
                Some(_) if self.leaving.contains(&rule) => false,
                Some(record) => match fate(api, duties, &record).await {
                    Ok(Fate::Absent) | Err(_) => false,
                    Ok(Fate::Deleted) if !record.synchronize => true,
                    Ok(fate) => {
                        let is_deleted = matches!(fate, Fate::Deleted);
                        if is_deleted {
                            self.leaving.insert(rule.clone());
                            deleted.push(rule.clone());
                        }
                        let gone = (!is_deleted || record.orphan).then_some(now);
                        !ledger.set_rule(&rule, &RuleRecord { gone, ..record }, false)
                    }
                },
            };
            if is_over {
                ledger.forget_rule(&rule);
                self.leaving.remove(&rule);
                self.due.remove(&rule);
            }
        }
        deleted
    }
}

/// It takes no cache's word that a policy is gone.
async fn fate(api: &Api, duties: &Duties, record: &RuleRecord) -> Result<Fate, ApiError> {
    let Some(policy) = named(&record.policy) else { return Ok(Fate::Removed) };
    if let Some(standing) = duties.standing(&policy) {
        // The rule was taken out of it, unless something keeps its rules from loading.
        let is_sound = standing.remarks.problems().next().is_none();
        return Ok(if is_sound { Fate::Deleted } else { Fate::Absent });
    }
    let Some(resource) = duties.resource(&policy.kind).filter(|_| !record.uid.is_empty()) else {
        return Ok(Fate::Removed);
    };
    if api.get(&object_path(resource, &policy.name.namespace, &policy.name.name)).await?.is_some() {
        return Ok(Fate::Absent);
    }
    let crd = api.get(&object_path(&crd_resource(), "", &resource.qualified_plural())).await?;
    let has_outlived_it = crd.is_some_and(|crd| {
        let metadata = crd.root().get("metadata");
        metadata.get("deletionTimestamp").is_null()
            && seconds(metadata.get("creationTimestamp")).is_some_and(|made| made <= record.since)
    });
    let webhooks = object_path(&configurations(Stage::Validate), "", names::WEBHOOKS);
    let is_installed = api.get(&webhooks).await?.is_some();
    Ok(if has_outlived_it && is_installed { Fate::Deleted } else { Fate::Removed })
}
