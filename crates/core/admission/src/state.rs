//! The one answer to "is this in force?". Every status, page, metric and warning shows it.

use std::time::SystemTime;

use portcullis_value::{FieldPath, one_line};

use crate::{Finding, Pointing, Standing};

const MAX_REMARKS: usize = 10;
const MAX_REMARK_BYTES: usize = 1000;

/// What became of a policy object or a guard. Of several that hold, the first counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    /// It has faults.
    Invalid,
    /// It has faults, and an earlier version is in force.
    Stale,
    /// Something that it refers to is missing, or has faults.
    Unresolved,
    /// It is a request for an exception that was turned down, or the record of that.
    Declined,
    /// It is an exception whose time is over.
    Expired,
    /// It is a request for an exception that awaits an answer.
    Requested,
    /// Its `enabled` is false.
    Disabled,
    /// It is a rule whose policy is disabled.
    Suspended,
    /// It names requests that no webhook is called for.
    Exempt,
    /// The webhook configurations do not send us its requests.
    Unregistered,
    /// The API server's calls do not reach us.
    Unreachable,
    /// It reads a kind that we may not read.
    Forbidden,
    /// It is on its way into force.
    Pending,
    /// The server only records what it would do.
    Shadow,
    /// It is in force, or ready for use.
    Active,
}

impl State {
    /// Every state, the usual ones first.
    pub const ALL: [Self; 15] = [
        Self::Active,
        Self::Disabled,
        Self::Suspended,
        Self::Shadow,
        Self::Expired,
        Self::Requested,
        Self::Declined,
        Self::Pending,
        Self::Unresolved,
        Self::Stale,
        Self::Invalid,
        Self::Exempt,
        Self::Forbidden,
        Self::Unregistered,
        Self::Unreachable,
    ];

    /// The state of a rule that has loaded.
    pub fn behind(obstacles: &[Obstacle]) -> Self {
        obstacles.iter().map(|obstacle| obstacle.state).min().unwrap_or(Self::Active)
    }

    /// The word in a condition.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Invalid => "Invalid",
            Self::Stale => "Stale",
            Self::Unresolved => "Unresolved",
            Self::Declined => "Declined",
            Self::Expired => "Expired",
            Self::Requested => "Requested",
            Self::Disabled => "Disabled",
            Self::Suspended => "Suspended",
            Self::Exempt => "Exempt",
            Self::Unregistered => "Unregistered",
            Self::Unreachable => "Unreachable",
            Self::Forbidden => "Forbidden",
            Self::Pending => "Pending",
            Self::Shadow => "Shadow",
            Self::Active => "Active",
        }
    }

    /// Whether nothing is wrong. What was switched off on purpose is ready.
    pub fn is_ready(self) -> bool {
        matches!(self, Self::Active | Self::Disabled | Self::Suspended | Self::Shadow)
    }

    /// Whether it lasts until someone mends it.
    pub fn needs_attention(self) -> bool {
        !self.is_ready()
            && !matches!(self, Self::Declined | Self::Expired | Self::Requested | Self::Pending)
    }
}

/// What keeps a rule or an exception from its work, although nothing is wrong with how it is written.
#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    /// The state that it leads to.
    pub state: State,
    /// The reason. It quotes no logic and no parameter, so anyone may read it.
    pub finding: Finding,
}

impl Obstacle {
    /// One that concerns no field.
    pub fn new(state: State, reason: impl std::fmt::Display) -> Self {
        Self { state, finding: Finding::new(reason) }
    }

    /// One that a field leads to.
    pub fn at(state: State, field: FieldPath, reason: impl std::fmt::Display) -> Self {
        Self { state, finding: Finding::at(field, Pointing::Value, reason) }
    }
}

impl Standing {
    /// Its state at a time.
    pub fn state(&self, now: SystemTime) -> State {
        let Self { object, remarks, is_superseded } = self;
        let enabled = object.document.root().at(&["spec", "enabled"]);
        if !remarks.faults.is_empty() {
            if *is_superseded { State::Stale } else { State::Invalid }
        } else if !remarks.missing.is_empty() {
            State::Unresolved
        } else if remarks.obstacles.iter().any(|obstacle| obstacle.state == State::Declined) {
            State::Declined
        } else if remarks.expires.is_some_and(|expiry| expiry <= now) {
            State::Expired
        } else if !enabled.is_null() && !enabled.is_true() {
            State::Disabled
        } else {
            State::behind(&remarks.obstacles)
        }
    }

    /// Its state in full, on one line. It may quote the object.
    pub fn message(&self, now: SystemTime) -> String {
        let summary = match self.state(now) {
            State::Disabled => Some("it is switched off"),
            State::Expired => Some("it has expired, and covers nothing"),
            State::Stale => Some("an earlier version is in force"),
            State::Invalid if self.remarks.has_stand_in => {
                Some("the rule fails by its failure policy")
            }
            _ => None,
        };
        let in_words = |finding: &Finding| {
            let text = one_line(&finding.to_string()).into_owned();
            text[..text.floor_char_boundary(MAX_REMARK_BYTES)].to_owned()
        };
        let all: Vec<_> = self.remarks.problems().chain(&self.remarks.notices).collect();
        let listed = all.iter().take(MAX_REMARKS).map(|finding| in_words(finding));
        let rest =
            (all.len() > MAX_REMARKS).then(|| format!("and {} more", all.len() - MAX_REMARKS));
        summary
            .map(str::to_owned)
            .into_iter()
            .chain(listed)
            .chain(rest)
            .collect::<Vec<_>>()
            .join("; ")
    }
}
