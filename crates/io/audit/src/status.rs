//! Writes what an audit found into the status of the policy objects, in their provider's form.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::SystemTime;

use portcullis_admission::{Audit, Rule};
use portcullis_cluster::{Api, ApiError, object_path};
use portcullis_engine::{Engine, Snapshot, Source};
use portcullis_provider::{AuditViolation, Conventions, RuleAudit};
use portcullis_schema::{Gvk, Resource};
use portcullis_value::Value;
use serde_json::Value as Json;

use crate::{Finding, Results, Served, Unread};

const LISTED_VIOLATIONS: usize = 20;
const LISTED_KINDS: usize = 20;
/// The status controller's write can come between our read and our write.
const ATTEMPTS: usize = 3;

/// What one rule got to see.
#[derive(Default)]
struct Reach {
    has_read_some: bool,
    unread: BTreeSet<String>,
}

impl Reach {
    /// A count of zero would then be a lie.
    fn is_blind(&self) -> bool {
        !self.has_read_some && !self.unread.is_empty()
    }
}

pub(crate) struct Coverage {
    /// By policy and rule, for those that ran.
    rules: HashMap<(String, String), Reach>,
    is_dependable: bool,
}

impl Coverage {
    pub(crate) fn new(audit: &Audit, kinds: &[Arc<Resource>], unread: &[Unread]) -> Self {
        let find =
            |kind: &Resource| unread.iter().find(|entry| entry.resource == kind.qualified_plural());
        let id = |rule: &Rule| (rule.policy.clone(), rule.name.clone());
        let mut rules = HashMap::<_, Reach>::new();
        for rule in audit.policies().rules() {
            let missed =
                rule.reads().into_iter().filter_map(|kind| Some(find(&kind)?.resource.clone()));
            rules.entry(id(rule)).or_default().unread.extend(missed);
        }
        for kind in kinds {
            for rule in audit.rules_for(kind) {
                let reach = rules.entry(id(rule)).or_default();
                reach.has_read_some |= find(kind).is_none();
                reach.unread.extend(find(kind).map(|entry| entry.resource.clone()));
            }
        }
        // An extension server may be away for good; Kubernetes' own kinds come back.
        let is_passing = |kind: &Arc<Resource>| {
            kind.is_built_in() && find(kind).is_some_and(|entry| !entry.forbidden)
        };
        Self { rules, is_dependable: !kinds.iter().any(is_passing) }
    }

    /// Whether nothing went unread for a reason that is likely to pass.
    pub(crate) fn is_dependable(&self) -> bool {
        self.is_dependable
    }

    /// What to say of each rule, by its policy and its name.
    fn of_rules(&self, results: &Results) -> impl Fn([&str; 2]) -> RuleAudit {
        let timestamp = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let listed = results.first_of_each_rule(LISTED_VIOLATIONS);
        let left_out = results.run.left_out.iter().rev();
        let left_out: HashMap<_, _> =
            left_out.map(|one| ([&*one.policy, &*one.rule], &one.reason)).collect();
        let violation = |Finding {
                             group, version, kind, namespace, name, action, message, ..
                         }| {
            AuditViolation { gvk: Gvk { group, version, kind }, namespace, name, action, message }
        };
        move |id @ [policy, rule]| {
            let reach = self.rules.get(&(policy.to_owned(), rule.to_owned()));
            let unread = reach.iter().flat_map(|reach| &reach.unread);
            RuleAudit {
                timestamp: timestamp.clone(),
                has_run: reach.is_some(),
                left_out: left_out.get(&id).map(|reason| String::clone(reason)),
                total: reach.filter(|reach| !reach.is_blind()).map(|_| results.count(policy, rule)),
                violations: listed.get(&id).into_iter().flatten().cloned().map(violation).collect(),
                unread: unread.take(LISTED_KINDS).cloned().collect(),
            }
        }
    }
}

/// Fields of a status. `null` removes one.
type Fields = Vec<(&'static str, Json)>;

fn has(object: Value<'_>, fields: &Fields) -> bool {
    fields.iter().all(|(key, value)| object.at(&["status", key]).to_json() == *value)
}

/// Sets the fields, unless the object is no longer the one that was audited, or another program audits it by now.
async fn set(
    api: &Api,
    path: &str,
    audited: Value<'_>,
    fields: &Fields,
    conventions: &dyn Conventions,
) -> Result<(), ApiError> {
    let mut attempt = 1;
    loop {
        let stored = api.get(path).await?.unwrap_or_default();
        let is_same = |key| stored.root().at(&["metadata", key]) == audited.at(&["metadata", key]);
        if !is_same("uid")
            || !is_same("generation")
            || has(stored.root(), fields)
            || conventions.is_audited_by_another(stored.root())
        {
            return Ok(());
        }
        let status = stored.root().get("status").entries();
        let kept = status.filter(|(key, _)| fields.iter().all(|(field, _)| field != key));
        let present = fields.iter().filter(|(_, value)| !value.is_null()).cloned();
        let mut object = stored.root().to_json();
        object["status"] = kept.map(|(key, value)| (key, value.to_json())).chain(present).collect();
        match api.replace(&format!("{path}/status"), &object).await {
            Err(error) if error.is_conflict() && attempt < ATTEMPTS => attempt += 1,
            Err(error) if error.is_not_found() => return Ok(()),
            result => return result.map(drop),
        }
    }
}

/// Returns the first write that failed, if any did.
pub(crate) async fn write(
    api: &Api,
    engine: &Engine,
    snapshot: &Snapshot,
    served: &Served,
    results: &Results,
    coverage: &Coverage,
) -> Option<String> {
    let (audit_of, mut failure) = (coverage.of_rules(results), None);
    for object in snapshot.edition.standings.iter().map(|standing| &standing.object) {
        let (root, identity) = (object.document.root(), object.identity());
        let Some(conventions) = engine.format_of(&object.gvk).map(|format| format.conventions)
        else {
            continue;
        };
        let is_ours_to_write = snapshot.sources.get(&identity) == Some(&Source::Cluster)
            && !conventions.is_audited_by_another(root);
        let Some(mut rule) = conventions.audited_rule(object).filter(|_| is_ours_to_write) else {
            continue;
        };
        let id = object.id();
        if object.own_namespace().is_some() {
            rule[1] = &id;
        }
        let fields = conventions.audit_status(root, &audit_of(rule));
        let Some(resource) = served.discovery.find(&object.gvk) else { continue };
        let path = object_path(resource, &identity.name.namespace, object.name());
        if !has(root, &fields)
            && let Err(error) = set(api, &path, root, &fields, conventions).await
        {
            failure.get_or_insert(format!("cannot write the status of {identity}: {error}"));
        }
    }
    failure
}
