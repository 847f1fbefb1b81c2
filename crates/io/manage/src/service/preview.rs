//! What drafts would refuse that is admitted now. Everything is read with the caller's own token.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use portcullis_admission::{
    Audit, Decision, Derivation, LeftOut, ObjectName, PolicySet, Request, Rule, namespaces,
};
use portcullis_audit::{Known, Page, Served, Store, Survey, Touched, Unread};
use portcullis_engine::{Fetchers, Snapshot};
use portcullis_journal::Record;
use portcullis_schema::{Discovery, GroupKind, Scope};
use portcullis_value::Document;
use serde::Serialize;

use super::evaluate::draft_of;
use super::impact::{Impact, Judged, Tally};
use crate::{Caller, Drafted, Error, Result, Right, Service, Submitted};

/// Of each replica.
const RECENT_REQUESTS: usize = 500;
/// For counting what there was no time to judge.
const COUNTING_LIMIT: Duration = Duration::from_secs(3);

/// Drafts whose impact is wanted.
#[derive(Clone)]
pub struct Proposal {
    /// Policy objects that join those in force, each in place of any of its name.
    pub drafts: Vec<Submitted>,
    /// Only this Namespace and what is in it.
    pub namespace: Option<String>,
    /// When to stop and say how much is left.
    pub time_limit: Duration,
    /// Compares the other way round: what is denied now, and would not be with the drafts.
    pub is_reversed: bool,
}

impl Proposal {
    /// The time limit, unless another is asked for.
    const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);
    pub(crate) const MAX_TIME_LIMIT: Duration = Duration::from_secs(60);

    /// Everywhere, within the default time.
    pub fn new(drafts: Vec<Submitted>) -> Self {
        Self { drafts, namespace: None, time_limit: Self::DEFAULT_TIME_LIMIT, is_reversed: false }
    }
}

/// The impact of a [`Proposal`].
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    /// The rules that the drafts bring or change, and that would be in force.
    pub rules: Vec<String>,
    /// On stored objects, if they were created again.
    pub objects: Impact,
    /// On a sample of recent requests, if they were made again.
    pub requests: Impact,
    /// The kinds that could not be read, or counted.
    pub unread: Vec<Unread>,
    /// The rules that were tried on requests alone.
    pub left_out: Vec<LeftOut>,
    /// Whether every object and every replica's sample got a verdict.
    pub complete: bool,
}

/// The rules in question, as they are or as they would be.
struct Side {
    policies: PolicySet,
    facts: Known,
    fetchers: Fetchers,
}

impl Side {
    fn decide(&self, request: &Request<'_>, deadline: Instant) -> Decision {
        self.facts.decide_blocking(&self.fetchers, Some(deadline), |environment| {
            let mutation = self.policies.mutate(request, environment);
            if !mutation.decision.allowed() {
                return mutation.decision;
            }
            let object = mutation.object.as_ref().map_or(request.object, Document::root);
            self.policies.validate(&Request { object, ..*request }, environment)
        })
    }
}

struct Comparison {
    before: Side,
    after: Side,
    /// The rules in force that are not in question. Nothing is read or fetched for them.
    others: Side,
    audit_before: Audit,
    audit_others: Audit,
    deadline: Instant,
}

impl Comparison {
    /// A verdict that the deadline may have cut short says nothing of the rule.
    fn in_time(&self, decision: Decision, tally: &mut Tally) -> Option<Decision> {
        let is_late = Instant::now() >= self.deadline;
        tally.impact.not_reached += usize::from(is_late);
        (!is_late).then_some(decision)
    }

    fn replay(&self, records: &[Record]) -> Tally {
        let mut tally = Tally::default();
        for Record { notice, review } in records {
            let review = review.as_ref().map(Document::from).unwrap_or_default();
            let Ok(request) = Request::from_review(review.root(), review.size()) else { continue };
            if self.after.policies.matching(&request).next().is_none() {
                continue;
            }
            let after = self.after.decide(&request, self.deadline);
            let Some(after) = self.in_time(after, &mut tally) else { continue };
            let name = if notice.name.is_empty() { &notice.generate_name } else { &notice.name };
            let judged = Judged {
                kind: request.kind,
                name: ObjectName::new(&notice.namespace, name),
                object: request.subject(),
                request: Some((&notice.user, &notice.operation)),
            };
            let decide = |side: &Side| side.decide(&request, self.deadline);
            tally.add(&judged, &after, || decide(&self.before), || decide(&self.others));
        }
        tally
    }

    fn judge(&self, Page { resource, audit, objects }: &Page, mut tally: Tally) -> Tally {
        for object in objects {
            let judge = |audit: &Audit, side: &Side| {
                side.facts.decide_blocking(&side.fetchers, Some(self.deadline), |environment| {
                    audit.judge(resource, object, environment)
                })
            };
            let Some(after) = self.in_time(judge(audit, &self.after), &mut tally) else { continue };
            let (kind, root) = (&resource.gvk.kind, object.root());
            let judged = Judged { kind, name: ObjectName::of(root), object: root, request: None };
            let before = || judge(&self.audit_before, &self.before);
            tally.add(&judged, &after, before, || judge(&self.audit_others, &self.others));
        }
        tally
    }
}

/// The rules that drafts have a say in: as they are, and as they would be. Then all the others.
fn rules_in_question(drafted: &Drafted, drafts: &[Submitted]) -> Result<[PolicySet; 3]> {
    let objects = drafts.iter().map(draft_of).collect::<Result<Vec<_>>>()?;
    let stored = drafted.snapshot.edition.standings.iter().map(|standing| &standing.object);
    let both = [&*drafted.snapshot.policies, &*drafted.engine.policies];
    let touched = Touched::by(&objects, stored, &both);
    let [before, after] =
        both.map(|set| set.only(|rule| touched.has(rule)).with_deriving_guards(set));
    Ok([before, after, both[0].only(|rule| !touched.has(rule) && !copies(rule))])
}

fn copies(rule: &Rule) -> bool {
    rule.logic.derivation() == Some(Derivation::Copies)
}

/// The kinds that decide an object's copies, and that the caller may not list. Without them no rule would
/// have a verdict, so the objects are judged without their copies.
async fn withheld_for_copies(
    caller: &Caller,
    policies: &PolicySet,
    discovery: &Discovery,
    namespace: Option<&str>,
) -> Result<Vec<Unread>> {
    let mut withheld = Vec::new();
    for kind in policies.only(|rule| copies(rule) && !rule.scope.is_idle_in(discovery)).kinds_read()
    {
        let within = namespace.filter(|_| kind.scope == Scope::Namespaced).unwrap_or("");
        if !caller.may(&Right::list(&kind.gvk.group, &kind.plural, within)).await? {
            let reason = "you may not list it, so what member clusters get is left out".into();
            withheld.push(Unread { resource: kind.qualified_plural(), forbidden: true, reason });
        }
    }
    Ok(withheld)
}

/// How many were not kept, and may be in the reach of these rules. Only their kind is held against them.
fn count_too_large(records: &[Record], policies: &PolicySet, discovery: &Discovery) -> usize {
    let is_missed = |Record { notice, review }: &&Record| {
        let kind = GroupKind { group: notice.group.clone(), kind: notice.kind.clone() };
        let resource = || discovery.resources().find(|resource| resource.gvk.is(&kind));
        review.is_none()
            && resource().is_none_or(|known| policies.rules_for(known).next().is_some())
    };
    records.iter().filter(is_missed).count()
}

/// What the caller can read for themselves. No cache of ours is in it.
pub(super) async fn store_of(caller: &Caller, snapshot: &Snapshot) -> Result<Store> {
    let mut files = snapshot.files.clone();
    let served = snapshot.discovery.resources();
    let plurals: HashMap<_, _> =
        served.map(|known| (known.gvk.group_kind(), &*known.plural)).collect();
    for kind in Vec::from_iter(snapshot.files.kinds()) {
        let right = Right::list(&kind.group, plurals.get(kind).unwrap_or(&""), "");
        if !caller.may(&right).await? {
            files.remove_kind(kind);
        }
    }
    Ok(Store { api: caller.api().cloned(), files, cache: None })
}

/// A mistyped name would pass for a namespace in which nothing is refused. Files need not have their
/// Namespaces, and a caller need not be allowed to read one.
pub(super) async fn require_namespace(store: &Store, name: &str) -> Result<()> {
    let is_missing = store.api.is_some()
        && store
            .read_all(&namespaces(), name)
            .await
            .is_ok_and(|objects| objects.iter().next().is_none());
    match is_missing {
        true => Err(Error::parameter("namespace", format!("there is no namespace {name}"))),
        false => Ok(()),
    }
}

impl Service {
    /// Which stored objects and recent requests the drafts would newly deny.
    pub async fn preview(&self, caller: &Caller, proposal: &Proposal) -> Result<Preview> {
        let Proposal { drafts, namespace, time_limit, is_reversed } = proposal;
        if drafts.is_empty() {
            return Err(Error::parameter("rule", "is required, unless there are other drafts"));
        }
        let namespace = caller.narrow(namespace.as_deref())?;
        let drafted = self.draft(caller, drafts).await?;
        let _slot = self.previews.take(caller.team())?;
        let deadline = Instant::now() + (*time_limit).min(Proposal::MAX_TIME_LIMIT);
        let [mut before, mut after, others] = rules_in_question(&drafted, drafts)?;
        if *is_reversed {
            std::mem::swap(&mut before, &mut after);
        }
        let discovery = &drafted.snapshot.discovery;
        let withheld = withheld_for_copies(caller, &after, discovery, namespace.as_deref()).await?;
        if !withheld.is_empty() {
            [before, after] = [before, after].map(|set| set.only(|rule| !copies(rule)));
        }
        let in_question = after.rules().iter().filter(|rule| rule.logic.derivation().is_none());
        let mut rules: Vec<_> = in_question.map(|rule| rule.name.clone()).collect();
        rules.dedup();

        let (store, namespace) = (store_of(caller, &drafted.snapshot).await?, namespace.as_deref());
        if let Some(name) = namespace {
            require_namespace(&store, name).await?;
        }
        let (served, audit) = (Served::read(&store).await?, Arc::new(Audit::new(&after)));
        let mut survey = Survey::new(&store, &served, &audit, namespace);
        let mut recent = self.recent_requests(caller, RECENT_REQUESTS).await?;
        recent
            .answer
            .retain(|record| namespace.is_none_or(|wanted| wanted == record.notice.namespace));
        let too_large = count_too_large(&recent.answer, &after, &drafted.snapshot.discovery);
        recent.answer.retain(|record| record.review.is_some());
        let kinds = [&after, &before]
            .map(|set| [set.kinds_read(), set.kinds_read_if_cached(None)].concat())
            .concat();
        let reading = Known::read(&store, &served, kinds, namespace);
        let (mut objects, mut requests, mut unread) = (Tally::default(), Tally::default(), vec![]);
        if let Ok(known) = tokio::time::timeout_at(deadline.into(), reading).await {
            let (facts, records) = (known.clone(), recent.answer);
            let fetchers = drafted.snapshot.fetchers.clone();
            let unread_facts = Known::read(&store, &served, Vec::new(), namespace).await;
            let begin = move || {
                let side = |policies| Side {
                    facts: facts.indexed(&policies),
                    policies,
                    fetchers: fetchers.clone(),
                };
                let [audit_before, audit_others] = [&before, &others].map(Audit::new);
                let facts = unread_facts.indexed(&others);
                let others = Side { facts, policies: others, fetchers: Fetchers::default() };
                let (before, after) = (side(before), side(after));
                let comparison =
                    Comparison { before, after, others, audit_before, audit_others, deadline };
                (comparison.replay(&records), Arc::new(comparison))
            };
            let comparison;
            (requests, comparison) = self.compute(begin).await?;
            while Instant::now() < deadline
                && let Ok(Some(page)) =
                    tokio::time::timeout_at(deadline.into(), survey.next()).await
            {
                let comparison = comparison.clone();
                objects = self.compute(move || comparison.judge(&page, objects)).await?;
            }
            unread = known.missed();
        } else {
            requests.impact.not_reached = recent.answer.len();
        }

        requests.impact.too_large = too_large;
        unread.extend(withheld);

        let counted = tokio::time::timeout(COUNTING_LIMIT, survey.remaining()).await;
        let all = || (0, survey.kinds().iter().map(|kind| kind.qualified_plural()).collect());
        let (remaining, uncounted) = counted.unwrap_or_else(|_| all());
        objects.impact.not_reached += remaining;
        let reason = || "the time ran out, and what is left could not be counted".to_owned();
        unread.extend(uncounted.into_iter().map(|resource| Unread {
            resource,
            forbidden: false,
            reason: reason(),
        }));
        let (objects, requests, unread) =
            (objects.finish(), requests.finish(), survey.unread(unread));
        let is_whole =
            |impact: &Impact| impact.not_reached + impact.undecided + impact.too_large == 0;
        let complete =
            unread.is_empty() && !recent.partial && is_whole(&objects) && is_whole(&requests);
        Ok(Preview {
            rules,
            objects,
            requests,
            unread,
            left_out: audit.left_out().to_vec(),
            complete,
        })
    }
}
