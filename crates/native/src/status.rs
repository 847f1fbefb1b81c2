//! The Ready condition, and the controller that writes it.

use std::time::SystemTime;

use portcullis_admission::{Controller, Correction, Finding, Kind, Plan, Snapshot, Standing};
use portcullis_schema::Resource;
use portcullis_value::{FieldPath, Value, one_line};
use serde_json::{Value as Json, json};

use crate::exceptions::expiry;
use crate::kinds::{is_enabled, resources};
use crate::rules::SUSPENDED;

const MAX_REMARKS: usize = 10;
const MAX_REMARK_BYTES: usize = 1000;

/// What became of an object: the reason of its Ready condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// It is in force, or ready for use.
    Active,
    /// Its `enabled` is false.
    Disabled,
    /// It is a rule whose policy is disabled.
    Suspended,
    /// It is an exception whose time is over.
    Expired,
    /// Something that it refers to is missing, or has faults.
    Unresolved,
    /// It has faults, and an earlier version is in force.
    Stale,
    /// It has faults.
    Invalid,
}

impl State {
    /// Every state.
    pub const ALL: [Self; 7] = [
        Self::Active,
        Self::Disabled,
        Self::Suspended,
        Self::Expired,
        Self::Unresolved,
        Self::Stale,
        Self::Invalid,
    ];

    /// The state of an object at a time.
    pub fn of(standing: &Standing, now: SystemTime) -> Self {
        let Standing { object, remarks, is_superseded } = standing;
        if !remarks.faults.is_empty() {
            if *is_superseded { Self::Stale } else { Self::Invalid }
        } else if !remarks.missing.is_empty() {
            Self::Unresolved
        } else if expiry(object.document.root()).is_some_and(|expiry| expiry <= now) {
            Self::Expired
        } else if !is_enabled(object) {
            Self::Disabled
        } else if remarks.notices.iter().any(|notice| notice.problem == SUSPENDED) {
            Self::Suspended
        } else {
            Self::Active
        }
    }

    /// The word in a condition.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "Active",
            Self::Disabled => "Disabled",
            Self::Suspended => "Suspended",
            Self::Expired => "Expired",
            Self::Unresolved => "Unresolved",
            Self::Stale => "Stale",
            Self::Invalid => "Invalid",
        }
    }

    /// Whether nothing is wrong. What was switched off on purpose is ready.
    pub fn is_ready(self) -> bool {
        matches!(self, Self::Active | Self::Disabled | Self::Suspended)
    }
}

/// The status that an object should have. What `current`, its stored status or `null`, holds besides
/// the Ready condition is kept, and so is the time of the last transition.
pub fn status(standing: &Standing, current: Value<'_>, now: SystemTime) -> Json {
    let state = State::of(standing, now);
    let word = if state.is_ready() { "True" } else { "False" };
    let (ready, others): (Vec<_>, Vec<_>) =
        current.get("conditions").items().partition(|own| own.get("type").text() == "Ready");
    let unchanged = ready.first().filter(|ready| ready.get("status").text() == word);
    let since = unchanged.and_then(|ready| ready.get("lastTransitionTime").as_str());
    let now = || format!("{:.0}", jiff::Timestamp::try_from(now).unwrap_or_default());
    let mut ready = json!({
        "type": "Ready",
        "status": word,
        "reason": state.as_str(),
        "message": message(standing, state),
        "lastTransitionTime": since.map_or_else(now, str::to_owned),
    });
    let mut status = if current.is_map() { current.to_json() } else { json!({}) };
    if let Some(generation) = standing.object.root().at(&["metadata", "generation"]).as_int() {
        ready["observedGeneration"] = generation.into();
        status["observedGeneration"] = generation.into();
    }
    status["conditions"] =
        [ready].into_iter().chain(others.into_iter().map(Value::to_json)).collect();
    status
}

fn message(standing: &Standing, state: State) -> String {
    let (remarks, parameters) = (&standing.remarks, FieldPath::of(&["spec", "parameters"]));
    let summary = match state {
        State::Disabled => Some("it is switched off"),
        State::Expired => Some("it has expired, and covers nothing"),
        State::Stale => Some("an earlier version is in force"),
        State::Invalid if Kind::of(&standing.object.gvk) == Some(Kind::Rule) => {
            let is_parameter = |fault: &Finding| {
                fault
                    .field
                    .as_ref()
                    .is_some_and(|field| field.steps().starts_with(parameters.steps()))
            };
            remarks
                .faults
                .iter()
                .any(is_parameter)
                .then_some("the rule fails by its failure policy")
        }
        State::Active | State::Suspended | State::Unresolved | State::Invalid => None,
    };
    let in_words = |finding: &Finding| {
        let text = one_line(&finding.to_string()).into_owned();
        text[..text.floor_char_boundary(MAX_REMARK_BYTES)].to_owned()
    };
    let all: Vec<_> =
        remarks.faults.iter().chain(&remarks.missing).chain(&remarks.notices).collect();
    let listed = all.iter().take(MAX_REMARKS).map(|finding| in_words(finding));
    let rest = (all.len() > MAX_REMARKS).then(|| format!("and {} more", all.len() - MAX_REMARKS));
    summary.map(str::to_owned).into_iter().chain(listed).chain(rest).collect::<Vec<_>>().join("; ")
}

/// Writes the status of the objects that it was made from.
pub(crate) struct StatusWriter(pub(crate) Vec<Standing>);

impl Controller for StatusWriter {
    fn reads(&self) -> Vec<Resource> {
        resources()
    }

    fn writes(&self) -> Vec<Resource> {
        self.reads()
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let correction = |standing: &Standing| {
            let identity = standing.object.identity();
            let stored = snapshot.inventory.get(&identity)?.root();
            // For another version of the object, another writer is on its way.
            let is_as_loaded = [&["metadata", "uid"][..], &["metadata", "generation"], &["spec"]]
                .into_iter()
                .all(|path| stored.at(path) == standing.object.document.root().at(path));
            let wanted = status(standing, stored.get("status"), snapshot.now);
            (is_as_loaded && wanted != stored.get("status").to_json()).then(|| {
                let mut object = stored.to_json();
                object["status"] = wanted;
                (identity, Correction::ReplaceStatus(object))
            })
        };
        Plan { corrections: self.0.iter().filter_map(correction).collect(), ..Plan::default() }
    }
}
