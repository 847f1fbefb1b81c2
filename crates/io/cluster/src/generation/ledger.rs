//! The record of what was generated, on Leases in our own namespace. It is a stored format.
//!
//! Anyone can put our labels on an object, so an object is ours only if its uid is here. Before one is
//! created, a random mark is stored here, which the object then carries. So no crash loses an object, and
//! a leader whose term is over fails at that write, before it creates anything.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures_util::future::try_join_all;
use portcullis_admission::{ObjectName, ObjectRef};
use portcullis_schema::GroupKind;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Job;
use crate::api::{Api, ApiError, object_path};
use crate::names;
use crate::record::leases;

/// The annotation with a page's rows, each a list of a rule, a trigger, an object and a value.
const ROWS: &str = "portcullis.dev/generated";
/// Annotations may take 256 KiB, and a rule's row can grow.
const PAGE_BYTES: usize = 230_000;

/// What became of an object that a job wants.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Claim {
    /// It may have been created, with this mark.
    Pending(String),
    /// It was created, with the uid of this digest.
    Made(String),
    /// The same rule had made it for another trigger.
    Shared,
}

impl Claim {
    fn parse(text: &str) -> Self {
        match text.strip_prefix('?') {
            Some(mark) => Self::Pending(mark.to_owned()),
            None if text == "-" => Self::Shared,
            None => Self::Made(text.to_owned()),
        }
    }

    fn into_text(self) -> String {
        match self {
            Self::Pending(mark) => format!("?{mark}"),
            Self::Made(id) => id,
            Self::Shared => "-".into(),
        }
    }
}

/// What has to be known of a rule when it is gone. Times are in seconds since 1970.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RuleRecord {
    /// Its policy object, as [`name_of`] has it.
    pub(super) policy: String,
    /// That object's uid. It is empty for one from a file.
    pub(super) uid: String,
    /// Triggers that were written from then on count.
    pub(super) since: i64,
    pub(super) synchronize: bool,
    pub(super) orphan: bool,
    /// When it was found to be deleted, if its objects stayed.
    pub(super) gone: Option<i64>,
    /// The groups and kinds that the triggers of its jobs may have.
    #[serde(default)]
    pub(super) triggers: BTreeSet<(String, String)>,
}

pub(super) fn name_of(ObjectRef { kind, name }: &ObjectRef) -> String {
    format!("{} {} {} {}", kind.group, kind.kind, name.namespace, name.name)
}

pub(super) fn named(text: &str) -> Option<ObjectRef> {
    let mut parts = text.splitn(4, ' ');
    let kind = GroupKind { group: parts.next()?.into(), kind: parts.next()?.into() };
    Some(ObjectRef { kind, name: ObjectName::new(parts.next()?, parts.next()?) })
}

/// A job and an object's name. A job's own row has no object, and a rule's has no trigger either.
type Key = (Job, String);

#[derive(Default)]
struct Page {
    rows: BTreeMap<Key, String>,
    bytes: usize,
    /// Of its Lease. It is empty if there is none.
    version: String,
    has_changed: bool,
}

pub(super) struct Ledger {
    pages: Vec<Page>,
    /// The page of each row.
    index: BTreeMap<Key, usize>,
    /// The job that made each object, by the digest of its uid.
    makers: HashMap<String, Job>,
}

fn path(namespace: &str, page: usize) -> String {
    object_path(&leases(), namespace, &names::generated(page))
}

fn size((job, object): &Key, value: &str) -> usize {
    json!([job.rule, job.trigger, object, value]).to_string().len() + 1
}

fn of_rule(rule: &str) -> Job {
    Job { rule: rule.to_owned(), trigger: String::new() }
}

impl Ledger {
    pub(super) fn empty() -> Self {
        let pages = (0..names::GENERATED_LEASES).map(|_| Page::default()).collect();
        Self { pages, index: BTreeMap::new(), makers: HashMap::new() }
    }

    pub(super) async fn exists(api: &Api, namespace: &str) -> Result<bool, ApiError> {
        Ok(api.get(&path(namespace, 0)).await?.is_some())
    }

    pub(super) async fn load(api: &Api, namespace: &str) -> Result<Self, ApiError> {
        let read = |page| async move { api.get(&path(namespace, page)).await };
        let leases = try_join_all((0..names::GENERATED_LEASES).map(read)).await?;
        let mut ledger = Self::empty();
        for (page, lease) in leases.iter().enumerate() {
            let Some(metadata) = lease.as_ref().map(|lease| lease.root().get("metadata")) else {
                continue;
            };
            let rows = metadata.at(&["annotations", ROWS]).as_str().unwrap_or("[]");
            let rows: Vec<[String; 4]> = serde_json::from_str(rows).map_err(|error| {
                let name = names::generated(page);
                ApiError::Unusable(format!("the Lease {namespace}/{name} is damaged: {error}"))
            })?;
            for [rule, trigger, object, value] in rows {
                ledger.insert(page, (Job { rule, trigger }, object), value);
            }
            ledger.pages[page].version = metadata.get("resourceVersion").text().to_owned();
            ledger.pages[page].has_changed = false;
        }
        Ok(ledger)
    }

    /// After an error the ledger has to be loaded anew.
    pub(super) async fn save(&mut self, api: &Api, namespace: &str) -> Result<(), ApiError> {
        for (number, page) in self.pages.iter_mut().enumerate().filter(|(_, it)| it.has_changed) {
            let rows = page.rows.iter();
            let rows = rows.map(|((job, object), value)| [&job.rule, &job.trigger, object, value]);
            let lease = json!({
                "apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
                "metadata": {
                    "name": names::generated(number),
                    "resourceVersion": page.version,
                    "labels": {"app.kubernetes.io/name": names::APP},
                    "annotations": {ROWS: json!(Vec::from_iter(rows)).to_string()},
                },
            });
            let stored = api.replace(&path(namespace, number), &lease).await?;
            page.version = stored.root().at(&["metadata", "resourceVersion"]).text().to_owned();
            page.has_changed = false;
        }
        Ok(())
    }

    fn get(&self, key: &Key) -> Option<&str> {
        self.pages[*self.index.get(key)?].rows.get(key).map(String::as_str)
    }

    fn insert(&mut self, page: usize, key: Key, value: String) {
        self.remove(&key);
        if let (Claim::Made(id), false) = (Claim::parse(&value), key.1.is_empty()) {
            self.makers.insert(id, key.0.clone());
        }
        self.index.insert(key.clone(), page);
        let page = &mut self.pages[page];
        (page.bytes, page.has_changed) = (page.bytes + size(&key, &value), true);
        page.rows.insert(key, value);
    }

    fn remove(&mut self, key: &Key) {
        let Some(page) = self.index.remove(key).map(|page| &mut self.pages[page]) else { return };
        let Some(value) = page.rows.remove(key) else { return };
        (page.bytes, page.has_changed) = (page.bytes - size(key, &value), true);
        self.makers.remove(&value);
    }

    /// A row keeps its page, since two pages cannot be written at once. Returns whether there was room.
    /// Teams have only the later half of the pages, so that they cannot crowd out an administrator's rule.
    fn set(&mut self, key: Key, value: String, is_teams: bool) -> bool {
        if self.get(&key) == Some(&value) {
            return true;
        }
        let (first, bytes) = (if is_teams { self.pages.len() / 2 } else { 0 }, size(&key, &value));
        let mut with_room =
            (first..self.pages.len()).filter(|page| self.pages[*page].bytes + bytes <= PAGE_BYTES);
        let Some(page) = self.index.get(&key).copied().or_else(|| with_room.next()) else {
            return false;
        };
        self.insert(page, key, value);
        // The first page tells that there is a ledger.
        self.pages[0].has_changed |= self.pages[0].version.is_empty();
        true
    }

    fn keys_from(&self, job: &Job) -> impl Iterator<Item = &Key> + use<'_> {
        self.index.range((job.clone(), String::new())..).map(|(key, _)| key)
    }

    pub(super) fn has_rows(&self, job: &Job) -> bool {
        self.keys_from(job).next().is_some_and(|(first, _)| first == job)
    }

    pub(super) fn claims(&self, job: &Job) -> HashMap<ObjectRef, Claim> {
        let own = self.keys_from(job).take_while(|(other, _)| other == job);
        own.filter_map(|key| Some((named(&key.1)?, Claim::parse(self.get(key)?)))).collect()
    }

    #[must_use]
    pub(super) fn claim(
        &mut self,
        job: &Job,
        of: &ObjectRef,
        claim: Claim,
        is_teams: bool,
    ) -> bool {
        self.set((job.clone(), name_of(of)), claim.into_text(), is_teams)
    }

    pub(super) fn release(&mut self, job: &Job, object: &ObjectRef) {
        self.remove(&(job.clone(), name_of(object)));
    }

    /// Returns whether `from` had the object. Its row keeps its page, so that one write does it.
    pub(super) fn hand_over(&mut self, from: &Job, to: &Job, object: &ObjectRef) -> bool {
        let (old, new) = ((from.clone(), name_of(object)), (to.clone(), name_of(object)));
        let value = self.get(&old).filter(|value| Claim::parse(value) != Claim::Shared);
        let Some(value) = value.map(str::to_owned).filter(|_| self.get(&new).is_none()) else {
            return false;
        };
        let page = self.index[&old];
        self.remove(&old);
        self.insert(page, new, value);
        true
    }

    pub(super) fn maker_of(&self, id: &str) -> Option<&Job> {
        self.makers.get(id)
    }

    /// The versions of the rule and of the trigger for which stored objects were last mutated.
    pub(super) fn served(&self, job: &Job) -> Option<(&str, &str)> {
        self.get(&(job.clone(), String::new()))?.split_once(' ')
    }

    #[must_use]
    pub(super) fn serve(&mut self, job: &Job, versions: (&str, &str), is_teams: bool) -> bool {
        self.set((job.clone(), String::new()), format!("{} {}", versions.0, versions.1), is_teams)
    }

    pub(super) fn forget_served(&mut self, job: &Job) {
        self.remove(&(job.clone(), String::new()));
    }

    /// The jobs of a rule that have rows, with repeats.
    pub(super) fn jobs_of<'l>(&'l self, rule: &'l str) -> impl Iterator<Item = &'l Job> {
        let own = self.keys_from(&of_rule(rule)).map(|(job, _)| job);
        own.take_while(move |job| job.rule == rule).filter(|job| !job.trigger.is_empty())
    }

    pub(super) fn rule(&self, rule: &str) -> Option<RuleRecord> {
        serde_json::from_str(self.get(&(of_rule(rule), String::new()))?).ok()
    }

    pub(super) fn rules(&self) -> Vec<String> {
        let first = |from: &str| Some(self.keys_from(&of_rule(from)).next()?.0.rule.clone());
        std::iter::successors(first(""), |rule| first(&format!("{rule}\0"))).collect()
    }

    #[must_use]
    pub(super) fn set_rule(&mut self, rule: &str, record: &RuleRecord, is_teams: bool) -> bool {
        self.set((of_rule(rule), String::new()), json!(record).to_string(), is_teams)
    }

    /// Its objects are nobody's from now on.
    pub(super) fn forget_rule(&mut self, rule: &str) {
        let own = self.keys_from(&of_rule(rule)).take_while(|(job, _)| job.rule == rule);
        Vec::from_iter(own.cloned()).iter().for_each(|key| self.remove(key));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn teams_cannot_take_the_room_of_administrators() {
        let (mut ledger, job) = (Ledger::empty(), Job { rule: "r".into(), trigger: "t".into() });
        let object = |n| named(&format!(" ConfigMap shop {}-{n}", "x".repeat(20_000))).unwrap();
        let fits = |n: &usize| ledger.claim(&job, &object(*n), Claim::Made(n.to_string()), true);
        let count = (0..).take_while(fits).count();
        assert_eq!(count, 11 * names::GENERATED_LEASES / 2);
        assert!(ledger.claim(&job, &object(count), Claim::Pending("m".into()), false));
        assert_eq!(ledger.claims(&job)[&object(count)], Claim::Pending("m".into()));
        assert_eq!((ledger.maker_of("3"), ledger.rules()), (Some(&job), vec!["r".into()]));

        ledger.forget_rule("r");
        assert!(ledger.maker_of("3").is_none() && ledger.pages.iter().all(|page| page.bytes == 0));
    }
}
