//! The outcome of a stage.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use portcullis_value::{Document, FieldPath, Position, one_line};

use crate::{Action, Applied, Cause, Claim, Derived, Excepted, ObjectRef, Query, Rule};

/// Which part of a field is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pointing {
    Value,
    /// Its name.
    Key,
    /// A place in the text that it holds.
    Within(Position),
}

/// The status that a denial is answered with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Reason {
    /// 401.
    Unauthorized,
    /// 403.
    #[default]
    Forbidden,
    /// 413.
    RequestEntityTooLarge,
    /// 422.
    Invalid,
    /// 403 too. A scheduler tells it from other refusals.
    QuotaExceeded,
}

impl Reason {
    /// Those that a policy can choose.
    pub const ALL: [Self; 4] =
        [Self::Unauthorized, Self::Forbidden, Self::RequestEntityTooLarge, Self::Invalid];

    /// The API server's word for it, and the HTTP status.
    pub fn status(self) -> (&'static str, u16) {
        match self {
            Self::Unauthorized => ("Unauthorized", 401),
            Self::Forbidden => ("Forbidden", 403),
            Self::RequestEntityTooLarge => ("RequestEntityTooLarge", 413),
            Self::Invalid => ("Invalid", 422),
            Self::QuotaExceeded => ("QuotaExceeded", 403),
        }
    }
}

/// One thing that a rule found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The logic that found it.
    pub policy: String,
    /// What binds that logic.
    pub rule: String,
    /// Whether that is [confined](crate::Match::confined_to) to a team's namespace. The team chose its name.
    pub is_confined: bool,
    /// What it does to the request.
    pub action: Action,
    /// The field at fault, if there is one.
    pub field: Option<FieldPath>,
    /// Which part of that field.
    pub pointing: Pointing,
    pub problem: String,
    /// The status, if it is the first to deny.
    pub reason: Reason,
    /// The place in another object that leads to it.
    pub cause: Option<Box<Cause>>,
}

impl Violation {
    /// A violation by `rule` that concerns no one field.
    pub fn general(rule: &Rule, action: Action, problem: impl Display) -> Self {
        let is_confined = rule.scope.confinement().is_some();
        Self { policy: rule.policy.clone(), is_confined, ..Self::of(&rule.name, action, problem) }
    }

    /// The same by a check that is no rule, and has only a name.
    pub fn of(check: &str, action: Action, problem: impl Display) -> Self {
        Self {
            policy: check.to_owned(),
            rule: check.to_owned(),
            is_confined: false,
            action,
            field: None,
            pointing: Pointing::Value,
            problem: problem.to_string(),
            reason: Reason::default(),
            cause: None,
        }
    }

    /// The field and the problem.
    pub fn message(&self) -> String {
        match &self.field {
            Some(field) => format!("{field}: {}", self.problem),
            None => self.problem.clone(),
        }
    }

    pub(crate) fn write_unescaped(&self, out: &mut impl fmt::Write) -> fmt::Result {
        write!(out, "[{}] ", self.rule)?;
        if let Some(field) = &self.field {
            write!(out, "{field}: ")?;
        }
        out.write_str(&self.problem)
    }
}

/// `[rule] message`, always on one line.
impl Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = String::new();
        self.write_unescaped(&mut line)?;
        f.write_str(&one_line(&line))
    }
}

/// What has to happen before an admission may be answered.
#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    /// Make sure that no concurrent write takes the same keys, or the same room under a limit.
    Claim(Claim),
    /// Create an object. That it exists already is success.
    Create {
        /// The object's identity.
        target: ObjectRef,
        object: Document,
    },
    /// Replace an object, if it is still at the resource version in `object`.
    Replace {
        /// The object's identity.
        target: ObjectRef,
        object: Document,
    },
}

/// Work that a rule asked for.
#[derive(Clone)]
pub struct Effect {
    /// The rule, which also says what a failure of the work does.
    pub rule: Rule,
    pub work: Work,
}

impl fmt::Debug for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:?}", self.rule.name, self.work)
    }
}

impl Effect {
    /// What it means for the request that the work could not be done.
    pub fn failure(&self, reason: impl Display) -> Violation {
        let problem = match &self.work {
            Work::Claim(claim) if claim.keys.is_empty() => {
                format!("could not make sure that it fits the quota: {reason}")
            }
            Work::Claim(_) => {
                format!("could not make sure that no other object has its keys: {reason}")
            }
            Work::Replace { target, .. } => format!("could not update {target}: {reason}"),
            Work::Create { target, .. } => format!("could not create {target}: {reason}"),
        };
        Violation::general(&self.rule, self.rule.action_on_failure(), problem)
    }
}

/// Where a verdict rests on a guess.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumed {
    #[default]
    Nowhere,
    /// In a selector only.
    InSelector,
    /// In an expression or a program.
    InLogic,
}

/// A verdict. It is safe as it stands: a rule that lacked a fact has already failed in it.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    /// Violations of every action, in the order of the rules.
    pub violations: Vec<Violation>,
    /// Warnings that break no rule.
    pub notices: Vec<Violation>,
    /// Objects that a controller will create once the request is stored.
    /// Empty unless the request is admitted.
    pub foreseen: Vec<(ObjectRef, Document)>,
    /// What the request's object turns into. The rules of users have judged each.
    pub derived: Vec<Derived>,
    /// Claims first. Empty unless the request is admitted and is not a dry run.
    pub effects: Vec<Effect>,
    /// Facts worth fetching before deciding again.
    pub unknown: Vec<Query>,
    /// For the API server's audit log: under each key, the distinct values.
    pub annotations: BTreeMap<String, Vec<String>>,
    /// The rules that may have more to say: they reached no verdict, or found too much to list.
    pub unfinished: Vec<String>,
    /// Whether any rule applied.
    pub is_covered: bool,
    /// Which ones. Only an audit notes them.
    pub applied: Vec<Applied>,
    /// Empty unless it comes from [`Audit::judge_for_report`](crate::Audit::judge_for_report).
    pub excepted: Vec<Excepted>,
    /// Whether a rule looked at a Namespace that is not stored, and took it to have only its name.
    pub assumed_namespace: Assumed,
    /// Whether a rule outgrew its [trial](crate::Allowance::Trial). It has failed as if out of time,
    /// which is what it comes to unless the stage is run again in full.
    pub outgrew_trial: bool,
}

/// The outcome of the mutating stage.
#[derive(Clone, Default)]
pub struct Mutation {
    /// The new object, if anything changed.
    pub object: Option<Document>,
    /// It holds the refusals and failures of mutating rules.
    pub decision: Decision,
}

impl Decision {
    /// Whether the request may go on.
    pub fn allowed(&self) -> bool {
        self.with_action(Action::Deny).next().is_none()
    }

    /// The status of a denial.
    pub fn reason(&self) -> Reason {
        self.with_action(Action::Deny).next().map(|violation| violation.reason).unwrap_or_default()
    }

    /// Adds a value under a key of the audit log, unless it is there.
    pub fn annotate(&mut self, key: String, value: String) {
        let values = self.annotations.entry(key).or_default();
        if !values.contains(&value) {
            values.push(value);
        }
    }

    /// Takes over what was found about a derived object. That has no effects.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.violations.extend(other.violations);
        self.notices.extend(other.notices);
        self.derived.extend(other.derived);
        self.unknown.extend(other.unknown);
        self.unfinished.extend(other.unfinished);
        self.is_covered |= other.is_covered;
        self.applied.extend(other.applied);
        self.assumed_namespace = self.assumed_namespace.max(other.assumed_namespace);
        self.outgrew_trial |= other.outgrew_trial;
    }

    /// Forgets what would have followed from an admission.
    pub fn cancel_effects(&mut self) {
        self.effects.clear();
        self.foreseen.clear();
    }

    /// How many warnings there are, before any are merged or left out.
    pub fn warning_count(&self) -> usize {
        self.with_action(Action::Warn).count() + self.notices.len()
    }

    pub(crate) fn with_action(&self, action: Action) -> impl Iterator<Item = &Violation> {
        self.violations.iter().filter(move |violation| violation.action == action)
    }
}
