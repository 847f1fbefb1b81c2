//! Puts one trigger to one rule, and notes what the rule reads.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures_util::future::join_all;
use parking_lot::Mutex;
use portcullis_admission::{
    Answer, Attributes, Conversion, Environment, Fact, Facts, Generated, Generating, Listing,
    ObjectName, ObjectRef, Obstacle, Operation, Query, Request, State,
};
use portcullis_engine::{Fetched, Fetching, MAX_QUERIES, Next, Reader, Round};
use portcullis_schema::{Discovery, Resource};
use portcullis_value::{Document, Value};

use super::duty::{Duties, Duty};
use super::rights::{Rights, TO_MUTATE, to_create};
use super::store::Store;
use super::triggers::Trigger;
use crate::api::ApiError;

const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Each part of the date and of the time of day is another by then.
const MUCH_LATER: Duration = Duration::from_secs(400 * 86_400 + 3_661);

pub(super) struct Evaluation {
    pub(super) duties: Arc<Duties>,
    pub(super) duty: Arc<Duty>,
    pub(super) store: Arc<Store>,
    pub(super) trigger: Trigger,
    /// The trigger is put as each of these in turn, until the rule wants something.
    pub(super) operations: Vec<Operation>,
}

#[derive(Default)]
pub(super) struct Verdict {
    pub(super) outcome: Generating,
    /// What the rule wants of its own result, at another time and with other luck. Where that is not the
    /// same, writing again and again would never end.
    pub(super) again: Generated,
    pub(super) asked: HashSet<Query>,
    /// Why nothing may come of it.
    pub(super) obstacle: Option<Obstacle>,
}

/// Notes each question, and shows the objects that a rule has mutated as if they were stored.
struct Asking<'a> {
    facts: &'a dyn Facts,
    asked: &'a Mutex<HashSet<Query>>,
    mutated: HashMap<ObjectRef, Arc<Document>>,
}

impl Facts for Asking<'_> {
    fn ask(&self, query: &Query) -> Fact<Answer> {
        self.asked.lock().insert(query.clone());
        let (fact, kind) = (self.facts.ask(query), query.kind());
        let Some(kind) = kind.filter(|_| !self.mutated.is_empty()) else { return fact };
        let latest = |object: &Arc<Document>| {
            let target = ObjectRef { kind: kind.clone(), name: ObjectName::of(object.root()) };
            self.mutated.get(&target).unwrap_or(object).clone()
        };
        Fact::Found(match fact {
            Fact::Found(Answer::Document(object)) => Answer::Document(latest(&object)),
            Fact::Found(Answer::List(all)) => Answer::List(all.iter().map(latest).collect()),
            Fact::Found(Answer::Kind(all)) => {
                Answer::Kind(all.iter().map(|it| latest(it.1)).collect())
            }
            fact => return fact,
        })
    }

    fn discovery(&self) -> Option<&Discovery> {
        self.facts.discovery()
    }

    fn trouble(&self, query: &Query) -> Option<&str> {
        self.facts.trouble(query)
    }
}

fn listing_of(query: &Query) -> Option<Listing> {
    match query {
        Query::List(listing) | Query::CachedList(listing) => Some(listing.clone()),
        Query::Kind(kind) => Some(Listing::all(kind.clone())),
        _ => None,
    }
}

fn listed(query: &Query, objects: Vec<Arc<Document>>) -> Answer {
    match query {
        Query::Kind(_) => Answer::Kind(objects.into_iter().collect()),
        _ => Answer::List(objects),
    }
}

impl Facts for Evaluation {
    fn ask(&self, query: &Query) -> Fact<Answer> {
        let cached = match (query, self.resource(query)) {
            (Query::Resource(gvk), _) => {
                return self
                    .duties
                    .snapshot
                    .discovery
                    .find(gvk)
                    .cloned()
                    .map(Answer::Resource)
                    .into();
            }
            // A kind that is not served has no objects.
            (_, None) if query.kind().is_some() => return Fact::Absent,
            (_, None) => None,
            (Query::Object(object), Some(resource)) => {
                self.store.cached(resource, &object.name).map(Answer::Document)
            }
            (_, Some(resource)) => listing_of(query)
                .and_then(|listing| self.store.cached_list(resource, &listing))
                .map(|objects| listed(query, objects)),
        };
        cached.map_or(Fact::Unknown, Fact::Found)
    }

    fn discovery(&self) -> Option<&Discovery> {
        Some(&self.duties.snapshot.discovery)
    }
}

#[async_trait::async_trait]
impl Reader for Evaluation {
    async fn read(&self, queries: Vec<Query>) -> Vec<(Query, Fetched)> {
        let answers = join_all(queries.iter().map(|query| self.answer(query))).await;
        queries.into_iter().zip(answers).collect()
    }
}

impl Evaluation {
    fn resource(&self, query: &Query) -> Option<&Arc<Resource>> {
        self.duties.resource_for(&self.duty, query.kind()?)
    }

    async fn answer(&self, query: &Query) -> Fetched {
        let (resource, answer) = match (query, self.resource(query), listing_of(query)) {
            (Query::Object(object), Some(resource), _) => {
                let found = self.store.read(resource, &object.name).await;
                (resource, found.map(|found| found.map(Answer::Document)))
            }
            (_, Some(resource), Some(listing)) => {
                let objects = self.store.list(resource, &listing).await;
                (resource, objects.map(|objects| Some(listed(query, objects))))
            }
            _ => {
                let answer = self.duties.snapshot.fact_source.read(vec![query.clone()]).await.pop();
                return answer.map_or_else(|| Err("no answer came".into()), |(_, answer)| answer);
            }
        };
        answer.map_err(|error| error.with_advice(resource).to_string())
    }

    pub(super) async fn run(self: Arc<Self>, rights: &Rights) -> Verdict {
        let until = Instant::now() + TIME_LIMIT;
        let decide = |round: Arc<Round>, _| {
            let this = self.clone();
            let verdict = tokio::task::spawn_blocking(move || this.decide(&round, until));
            async move { (verdict.await.ok(), Next::Fetch(Some(until.into()))) }
        };
        let mut fetching = Fetching::new(Some(&*self), &self.duties.snapshot.fetchers, MAX_QUERIES);
        let failed = |why: &dyn std::fmt::Display| Some(Obstacle::new(State::Unresolved, why));
        let Some(mut verdict) = fetching.run(None, decide).await else {
            return Verdict {
                obstacle: failed(&"it hit a bug in Portcullis"),
                ..Verdict::default()
            };
        };
        verdict.obstacle = self.obstacle(&verdict, rights).await.unwrap_or_else(|it| failed(&it));
        verdict
    }

    fn decide(&self, round: &Round, deadline: Instant) -> Verdict {
        let (facts, asked, now) = (&round.over(self), Mutex::default(), SystemTime::now());
        let (Trigger { resource, object, previous, .. }, duty) = (&self.trigger, &self.duty);
        let policies = &self.duties.snapshot.policies;
        let own =
            ObjectRef { kind: resource.gvk.group_kind(), name: ObjectName::of(object.root()) };
        let put = |position, operation, mutated: HashMap<_, Arc<Document>>, now| {
            let (gvk, plural, user) = (&resource.gvk, &resource.plural, Value::null());
            let attributes =
                Attributes { operation, gvk, plural, name: &own.name, dry_run: false, user };
            // What is synchronised must not hang on a version that the next leader has not seen.
            let old = previous.as_ref().filter(|_| !duty.generation.synchronize).unwrap_or(object);
            let (attributes, object) =
                (attributes.to_document(), mutated.get(&own).unwrap_or(object).clone());
            let request = Request::described(&attributes, object.root(), old.root(), object.size());
            let facts = &Asking { facts, asked: &asked, mutated };
            let environment =
                Environment { facts, deadline: Some(deadline), now, seed: rand::random() };
            match request.map(|request| Request { conversion: Conversion::None, ..request }) {
                Ok(request) => policies.generate_by(position, &request, environment),
                Err(error) => {
                    Generating { failure: Some(error.to_string()), ..Generating::default() }
                }
            }
        };
        let mut verdict = Verdict::default();
        let ways =
            self.operations.iter().flat_map(|it| duty.positions.iter().map(move |at| (*at, *it)));
        for (count, (position, operation)) in ways.enumerate() {
            let outcome = put(position, operation, HashMap::new(), now);
            let Generated { objects, mutated, missing, .. } = &outcome.generated;
            let writes = !objects.is_empty() || !mutated.is_empty();
            if writes {
                let mutated =
                    mutated.iter().map(|(name, object)| (name.clone(), object.clone().into()));
                verdict.again =
                    put(position, operation, mutated.collect(), now + MUCH_LATER).generated;
            }
            let is_final = writes || !missing.is_empty() || outcome.failure.is_some();
            // Otherwise the one that got furthest speaks.
            let rank = |it: &Generating| (it.passed_over.is_none(), it.passed_over.clone());
            if is_final || count == 0 || rank(&outcome) > rank(&verdict.outcome) {
                verdict.outcome = outcome;
            }
            if is_final {
                break;
            }
        }
        Verdict { asked: asked.into_inner(), ..verdict }
    }

    /// Whether all that the rule has read and would write is allowed. The watches on the latter are then loaded.
    async fn obstacle(
        &self,
        verdict: &Verdict,
        rights: &Rights,
    ) -> Result<Option<Obstacle>, ApiError> {
        let (team, Generated { objects, mutated, .. }) =
            (self.duty.team.as_deref(), &verdict.outcome.generated);
        for query in verdict.asked.iter().filter(|_| team.is_some()) {
            let verb = if matches!(query, Query::Object(_)) { "get" } else { "list" };
            if let Some(resource) = self.resource(query)
                && let Some(obstacle) = rights.of_team(team, resource, &[verb]).await?
            {
                return Ok(Some(obstacle));
            }
        }
        for (all, verbs) in [(objects, to_create(&self.duty.generation)), (mutated, TO_MUTATE)] {
            for (target, object) in all {
                let Some(resource) = self.duties.resource_of(&target.kind, object.root()) else {
                    let version = portcullis_value::quote(object.root().get("apiVersion").text());
                    let reason = format!("the cluster does not serve {target} in {version}");
                    return Ok(Some(Obstacle::new(State::Unresolved, reason)));
                };
                if let Some(obstacle) = rights.to_write(team, resource, verbs).await? {
                    return Ok(Some(obstacle));
                }
                // Planning tells of one that has not loaded by then.
                let _ = tokio::time::timeout(TIME_LIMIT, self.store.watch(resource).loaded()).await;
            }
        }
        Ok(None)
    }
}
