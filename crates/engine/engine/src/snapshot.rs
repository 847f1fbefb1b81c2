//! The policies in force at one time.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use portcullis_admission::{Edition, Inventory, ObjectName, Obstacle, PolicySet, Standing, State};
use portcullis_schema::Discovery;
use portcullis_value::one_line;

use crate::{FactSource, Fetchers, Sources};

/// More lines than this on the readiness page would hide the others.
const MAX_TROUBLES: usize = 10;

/// It never changes. A request takes one at its start, and uses it to its end.
#[derive(Clone)]
pub struct Snapshot {
    /// The guards' rules and the users'.
    pub policies: Arc<PolicySet>,
    /// What became of each policy object.
    pub edition: Edition,
    /// For each built-in rule that is switched on, what keeps it from being enforced.
    pub guards: BTreeMap<String, Vec<Obstacle>>,
    /// Where each policy object came from.
    pub sources: Sources,
    /// The kinds that the loaders were told of.
    pub discovery: Arc<Discovery>,
    /// The objects that were given as files.
    pub files: Inventory,
    /// Where these rules get their facts and have their effects.
    pub fact_source: Arc<dyn FactSource>,
    pub fetchers: Fetchers,
}

/// The state of a policy object or a guard, as anyone may see it.
pub struct Status<'s> {
    pub kind: &'s str,
    name: ObjectName,
    pub state: State,
    /// It is empty if nothing is wrong.
    reason: String,
    is_teams: bool,
}

impl<'s> Status<'s> {
    fn of_object(standing: &'s Standing, now: SystemTime) -> Self {
        let (Standing { object, remarks, .. }, state) = (standing, standing.state(now));
        // The message of a fault may quote the policy.
        let reason = match remarks.faults.iter().chain(&remarks.missing).next() {
            Some(finding) => finding
                .field
                .as_ref()
                .map_or("see its status".into(), |field| format!("see {field}")),
            None => reason_for(state, &remarks.obstacles),
        };
        let name = object.identity().name;
        let is_teams = object.own_namespace().is_some() || remarks.is_teams;
        Self { kind: &object.gvk.kind, name, state, reason, is_teams }
    }

    fn of_guard((name, obstacles): (&String, &Vec<Obstacle>)) -> Self {
        let (name, state) = (ObjectName::new("", name), State::behind(obstacles));
        Self { kind: "Guard", name, state, reason: reason_for(state, obstacles), is_teams: false }
    }
}

fn reason_for(state: State, obstacles: &[Obstacle]) -> String {
    let obstacle = obstacles.iter().find(|obstacle| obstacle.state == state);
    obstacle
        .map(|obstacle| one_line(&obstacle.finding.to_string()).into_owned())
        .unwrap_or_default()
}

impl fmt::Display for Status<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} is {}: {}", self.kind, self.name, self.state.as_str(), self.reason)
    }
}

impl Snapshot {
    pub fn statuses(&self) -> impl Iterator<Item = Status<'_>> {
        self.statuses_in(|_| true)
    }

    /// Those in some of the states.
    pub(crate) fn statuses_in(
        &self,
        is_wanted: fn(State) -> bool,
    ) -> impl Iterator<Item = Status<'_>> {
        let now = SystemTime::now();
        let objects = self.edition.standings.iter().filter(move |one| is_wanted(one.state(now)));
        let guards = self.guards.iter().map(Status::of_guard);
        let objects = objects.map(move |standing| Status::of_object(standing, now));
        objects.chain(guards.filter(move |status| is_wanted(status.state)))
    }

    /// The policy objects and guards that are not in force as they are written.
    pub fn troubles(&self) -> Vec<String> {
        let is_listed = |state: State| state.needs_attention() || state == State::Pending;
        // Anyone can read these lines, and what a team writes is its own business.
        let mut listed = self.statuses_in(is_listed).filter(|status| !status.is_teams);
        let mut lines: Vec<_> =
            listed.by_ref().take(MAX_TROUBLES).map(|status| status.to_string()).collect();
        let rest = listed.count();
        lines.extend((rest > 0).then(|| format!("… and {rest} more policy objects")));
        lines
    }
}
