//! Trying an object, under the rules in force and any drafts. Nothing is stored, claimed or recorded.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use portcullis_admission::{Edition, Facts, PolicyObject, Query, Remarks, Rule, Submissions};
use portcullis_engine::{Engine, Fetching, Next, Round, Snapshot, team_boundary};
use portcullis_offline::{Outcome, json_entry};
use portcullis_schema::{Discovery, Gvk};
use portcullis_value::{Document, quote};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::admit::admit;
use super::facts::PermittedFacts;
use super::reading::right_to;
use super::team::Visible;
use super::view::OnlyDiscovery;
use crate::{Caller, Code, EvaluateRequest, Kind, Result, Service, Submitted};

const MAX_DRAFTS: usize = 16;
const TIME_LIMIT: Duration = Duration::from_secs(10);
const FETCH_LIMIT: Duration = Duration::from_secs(10);
/// As many as the webhook makes in its two stages, and one for the stored object.
const MAX_QUERIES: usize = 2 * portcullis_engine::MAX_QUERIES + 1;

/// The verdict on a [`EvaluateRequest`].
pub struct Evaluation {
    pub outcome: Outcome,
    /// What was needed and not read, and why. With any, the webhook's verdict may be another.
    pub withheld: Vec<String>,
}

/// An entry of `results` in `explain -o json`, with `withheld` in place of `file`.
impl Serialize for Evaluation {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut entry = json!(json_entry(&self.outcome));
        entry.as_object_mut().map(|entry| entry.remove("file"));
        entry["withheld"] = json!(self.withheld);
        entry.serialize(serializer)
    }
}

/// The rules in force, with drafts among them.
#[derive(Clone)]
pub struct Drafted {
    /// What is in force.
    pub snapshot: Arc<Snapshot>,
    /// What would be.
    pub engine: Arc<Engine>,
    /// Why a team's view may lack some rules.
    pub withheld: Vec<String>,
}

pub(super) fn draft_of(submitted: &Submitted) -> Result<PolicyObject> {
    let root = submitted.root();
    let gvk = Gvk::parse(root.get("apiVersion").text(), root.get("kind").text());
    let gvk = gvk.filter(|gvk| !gvk.kind.is_empty());
    let gvk =
        gvk.ok_or_else(|| submitted.refuse(&["kind"], "a draft needs apiVersion and kind"))?;
    Ok(PolicyObject { gvk, document: Document::from(root).into() })
}

/// What binds a cluster-scoped policy is in no namespace, whatever a draft of that policy says.
fn is_beside(binder: &PolicyObject, draft: &PolicyObject) -> bool {
    let [binder_name, drafted] = [binder, draft].map(|object| object.identity().name.namespace);
    binder_name.is_empty() || drafted.is_empty() || binder_name == drafted
}

/// The rule that denies a faulty policy resource, as in `check` and in a cluster.
fn submission_check(engine: &Engine, edition: &Edition, snapshot: &Snapshot) -> Rule {
    let mut kinds = engine.library.resources();
    kinds.retain(|kind| engine.is_read_from_cluster(&kind.gvk));
    let stored = edition.objects.clone();
    let (library, discovery) = (engine.library.clone(), snapshot.discovery.clone());
    // What it refers to may be sent next.
    Submissions { library, stored, discovery, is_complete: false }.rule(kinds)
}

impl Service {
    /// Refuses a caller who may not see the policies and rules that a verdict tells of.
    pub async fn permit_evaluation(&self, caller: &Caller) -> Result<()> {
        self.permit_reading(caller, "list", Kind::Policy, "").await?;
        self.permit_decisions(caller).await
    }

    /// A draft that stands in for a policy is handed what binds it, and could quote its parameters.
    async fn permit_draft(
        &self,
        caller: &Caller,
        draft: &PolicyObject,
        snapshot: &Snapshot,
    ) -> Result<()> {
        for object in snapshot.edition.standings.iter().map(|standing| &standing.object) {
            let bound = self.knowledge().place(object).and_then(|place| place.binds);
            if bound.is_some_and(|(kind, name)| kind == draft.gvk.kind && name == draft.name())
                && is_beside(object, draft)
            {
                caller.require(&right_to("list", object, snapshot)).await?;
            }
        }
        Ok(())
    }

    /// Loads drafts of any provider beside the objects in force. One with a fault is refused.
    pub async fn draft(&self, caller: &Caller, drafts: &[Submitted]) -> Result<Drafted> {
        self.permit_evaluation(caller).await?;
        if drafts.len() > MAX_DRAFTS {
            return Err(Code::Invalid.because(format!("there may be at most {MAX_DRAFTS} drafts")));
        }
        let (Visible { snapshot, withheld }, drafts) =
            (self.visible(caller).await?, drafts.to_vec());
        let objects = drafts.iter().map(draft_of).collect::<Result<Vec<_>>>()?;
        let mut lacks_credentials = false;
        for object in &objects {
            caller.require_own(object)?;
            self.permit_draft(caller, object, &snapshot).await?;
            // Any rule may come to run what a draft holds, and quote a private image for it.
            let is_harmless = matches!(
                Kind::of(&object.gvk),
                Some(Kind::Exception | Kind::ExceptionRequest | Kind::NamespaceRule)
            );
            lacks_credentials = lacks_credentials
                || !(is_harmless || caller.may(&right_to("create", object, &snapshot)).await?);
        }
        let mut engine = Engine {
            discovery: Discovery::clone(&snapshot.discovery),
            ..self.config.engine.clone()
        };
        engine.built_in.api_server_rules.extend(caller.team().map(team_boundary));
        let load = move || {
            let with = |edition: &Edition| {
                let check = submission_check(&engine, edition, &snapshot);
                let more = engine.built_in.api_server_rules.iter().cloned().chain([check]);
                engine.with_edition(edition, more.collect()).into()
            };
            if drafts.is_empty() {
                return Ok(Drafted { engine: with(&snapshot.edition), snapshot, withheld });
            }
            let stored = snapshot.edition.standings.iter().map(|standing| &standing.object);
            let mut edition = engine
                .library
                .try_out(stored.chain(&objects).cloned().collect(), &snapshot.discovery);
            for (draft, object) in drafts.iter().zip(&objects) {
                let identity = object.identity();
                let standing = edition.standings.iter().find(|s| s.object.identity() == identity);
                let Some(Remarks { faults, missing, .. }) =
                    standing.map(|standing| &standing.remarks)
                else {
                    let kind = quote(&object.gvk.to_string());
                    return Err(draft.refuse(&["kind"], format!("{kind} is not a policy resource")));
                };
                // A draft that lacks its policy would judge nothing, and seem to admit everything.
                if !faults.is_empty() || !missing.is_empty() {
                    let mut error = draft.refuse_all(&[&faults[..], missing].concat());
                    error.message = format!("the draft {identity}: {}", error.message);
                    return Err(error);
                }
            }
            let stored_hosts =
                BTreeSet::from_iter(snapshot.edition.rules.iter().flat_map(Rule::hosts));
            for rule in &mut edition.rules {
                let drafted = rule.hosts().filter(|host| !stored_hosts.contains(host));
                rule.drafted_hosts = drafted.cloned().collect();
                rule.lacks_credentials = lacks_credentials;
            }
            Ok(Drafted { engine: with(&edition), snapshot, withheld })
        };
        self.compute(load).await?
    }

    /// What admission would make of an object, under what was [drafted](Self::draft) for this caller. Rules
    /// learn only what the caller may read.
    pub async fn evaluate(
        &self,
        caller: &Caller,
        drafted: &Drafted,
        mut trial: EvaluateRequest,
    ) -> Result<Evaluation> {
        trial.namespace = caller.narrow(trial.namespace.as_deref())?;
        trial.user.get_or_insert_with(|| caller.user().clone());
        let (trial, reader) = (Arc::new(trial), PermittedFacts::new(caller, drafted));
        let known: Arc<dyn Facts> = Arc::new(OnlyDiscovery(drafted.snapshot.discovery.clone()));
        let attempt = |round: Arc<Round>, earlier: Option<Attempt>| {
            let (engine, trial, known) = (drafted.engine.clone(), trial.clone(), known.clone());
            async move {
                let began = Instant::now();
                let (time_left, fetch_until) = earlier
                    .map_or((TIME_LIMIT, began + FETCH_LIMIT), |last| {
                        (last.time_left, last.fetch_until)
                    });
                let asking = round.clone();
                // Time in the queue is neither the rules' nor the reads'.
                let work = move || {
                    let started = Instant::now();
                    (
                        admit(&engine, &trial, &asking, &known, started + time_left),
                        started.elapsed(),
                    )
                };
                let (result, took) =
                    self.compute(work).await.unwrap_or_else(|busy| (Err(busy), time_left));
                let (time_left, fetch_until) =
                    (time_left.saturating_sub(took), fetch_until + began.elapsed());
                let next = if time_left.is_zero() {
                    Next::Stop
                } else {
                    Next::Fetch(Some(fetch_until.into()))
                };
                (Attempt { result, round, time_left, fetch_until }, next)
            }
        };
        let mut fetching = Fetching::new(Some(&reader), &drafted.snapshot.fetchers, MAX_QUERIES);
        let Attempt { result, round, .. } = fetching.run(None, attempt).await;
        let withheld = [drafted.withheld.clone(), withheld(&round)].concat();
        Ok(Evaluation { outcome: result?, withheld })
    }
}

/// One evaluation, and the time that is left for more.
struct Attempt {
    result: Result<Outcome>,
    round: Arc<Round>,
    time_left: Duration,
    fetch_until: Instant,
}

/// What a verdict needed and did not get, a line each.
fn withheld(round: &Round) -> Vec<String> {
    let needed = round.unknown().into_iter().filter(|query| !query.is_only_for_advice());
    let line = |query: Query| {
        format!("{query}: {}", round.failure(&query).unwrap_or("there was too much to read"))
    };
    BTreeSet::from_iter(needed.map(line)).into_iter().take(MAX_QUERIES).collect()
}
