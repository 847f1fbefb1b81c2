//! Goes through every object that some rule can match.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::Arc;

use futures_util::StreamExt;
use portcullis_admission::{Audit, Rule, Subject};
use portcullis_schema::{Resource, Scope};
use portcullis_value::Document;

use crate::pager::Pager;
use crate::{Served, Store, Unread};

const CONCURRENT_COUNTS: usize = 8;
const MAX_LISTED_APART: usize = 16;

/// Some objects of one kind.
pub struct Page {
    pub resource: Arc<Resource>,
    /// The rules to judge them with.
    pub audit: Arc<Audit>,
    pub objects: Vec<Arc<Document>>,
}

/// The objects that are still to be judged.
pub struct Survey {
    store: Store,
    queue: VecDeque<(Pager, Arc<Audit>)>,
    unread: Vec<Unread>,
}

/// Both groups serve the same Events, so the second is listed only for rules that miss the first.
fn for_second_view(audit: &Arc<Audit>, served: &Served, resource: &Resource) -> Arc<Audit> {
    let is_event = |resource: &Resource, group: &str| {
        resource.gvk.kind == "Event" && resource.gvk.group == group
    };
    match served.stored.iter().find(|first| is_event(first, "")) {
        Some(first) if is_event(resource, "events.k8s.io") => {
            let done: HashSet<_> =
                audit.rules_for(first).into_iter().map(std::ptr::from_ref).collect();
            let is_done = |rule: &Rule| done.contains(&std::ptr::from_ref(rule));
            Audit::new(&audit.policies().only(|rule| !is_done(rule))).into()
        }
        _ => audit.clone(),
    }
}

/// Where to list a kind that these rules are for. Empty stands for everywhere, which a few teams'
/// rules are no reason for.
fn places<'a>(rules: &[&'a Rule], only: Option<&'a str>) -> BTreeSet<&'a str> {
    let rules = rules.iter().filter(|rule| only.is_none_or(|name| rule.scope.is_open_to(name)));
    let all: BTreeSet<_> =
        rules.map(|rule| only.or(rule.scope.confinement()).unwrap_or("")).collect();
    if all.contains("") || all.len() > MAX_LISTED_APART { [""].into() } else { all }
}

fn reaches_group(rule: &Rule, group: &str) -> bool {
    rule.scope.targets.iter().any(|target| match &target.subject {
        Subject::Known(resource) => resource.gvk.group == group,
        Subject::Kind { group: subject_group, kind: name }
        | Subject::Resource { group: subject_group, plural: name } => {
            subject_group.as_ref().map_or(name.is_none(), |name| name == group)
        }
    })
}

impl Survey {
    /// With a namespace, it takes that Namespace and what is in it.
    pub fn new(
        store: &Store,
        served: &Served,
        audit: &Arc<Audit>,
        namespace: Option<&str>,
    ) -> Self {
        let (mut queue, mut planned) = (VecDeque::new(), HashSet::new());
        for resource in &served.stored {
            let kind = resource.gvk.group_kind();
            let is_outside = resource.scope == Scope::Cluster && !resource.gvk.is_namespace();
            let (resource, audit) = match store.api {
                _ if is_outside && namespace.is_some() => continue,
                // A file holds an object in one version alone.
                None => (resource, audit.clone()),
                Some(_) if planned.insert(kind.clone()) => (
                    audit.best_version(served.versions(&kind)).unwrap_or(resource),
                    for_second_view(audit, served, resource),
                ),
                Some(_) => continue,
            };
            let mut rules = audit.rules_for(resource);
            rules.retain(|rule| !rule.scope.is_idle_in(&served.discovery));
            for namespace in places(&rules, namespace) {
                queue.push_back((Pager::new(resource.clone().into(), namespace), audit.clone()));
            }
        }
        let rules = audit.policies().rules();
        let absent = served.absent_groups.iter();
        let unread = absent.filter(|group| rules.iter().any(|rule| reaches_group(rule, group)));
        let unread = unread.map(|group| Unread {
            resource: format!("*.{group}"),
            forbidden: false,
            reason: "cannot be read: the server of this API group does not answer".into(),
        });
        Self { store: store.clone(), queue, unread: unread.collect() }
    }

    /// The kinds that it has yet to finish.
    pub fn kinds(&self) -> Vec<Arc<Resource>> {
        self.queue.iter().map(|(pager, _)| pager.resource.clone()).collect()
    }

    /// The kinds that the verdicts on those can depend on.
    pub fn kinds_read(&self) -> Vec<Resource> {
        let read = |(pager, audit): &(Pager, Arc<Audit>)| {
            let (policies, resource) = (audit.policies(), &*pager.resource);
            [policies.kinds_read_for(resource), policies.kinds_read_if_cached(Some(resource))]
                .concat()
        };
        self.queue.iter().flat_map(read).collect()
    }

    /// The next page, or `None` at the end. Dropping the call loses nothing.
    pub async fn next(&mut self) -> Option<Page> {
        loop {
            let (pager, audit) = self.queue.front_mut()?;
            let resource = pager.resource.clone();
            match pager.next(&self.store).await {
                Ok(Some(objects)) => return Some(Page { resource, audit: audit.clone(), objects }),
                Ok(None) => {}
                Err(error) => self.unread.push(Unread::new(&resource, &error)),
            }
            self.queue.pop_front();
        }
    }

    /// How many objects are left, and the kinds that could not be counted.
    pub async fn remaining(&self) -> (usize, Vec<String>) {
        let counts: Vec<_> =
            self.queue.iter().map(|(pager, _)| pager.remaining(&self.store)).collect();
        let counts: Vec<_> =
            futures_util::stream::iter(counts).buffered(CONCURRENT_COUNTS).collect().await;
        let uncounted = self.queue.iter().zip(&counts).filter(|(_, count)| count.is_none());
        let uncounted = uncounted.map(|((pager, _), _)| pager.resource.qualified_plural());
        (counts.iter().flatten().sum(), uncounted.collect())
    }

    /// The kinds that it has failed to read, and `more`, each once.
    pub fn unread(&self, more: Vec<Unread>) -> Vec<Unread> {
        let mut all = [self.unread.clone(), more].concat();
        all.sort();
        all.dedup_by(|later, earlier| later.resource == earlier.resource);
        all
    }
}
