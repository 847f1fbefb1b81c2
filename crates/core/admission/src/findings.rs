//! What one rule has to say about one object.

use std::collections::HashSet;
use std::fmt::Display;

use portcullis_schema::{FieldFault, Mistake, Schema};
use portcullis_value::{Document, Field, FieldPath, Value, quote};

use crate::{Action, Cause, Decision, Mismatch, ObjectRef, Pointing, Reason, Work};

/// More than anyone reads. It bounds the memory that a hostile object can ask for.
const MAX_FINDINGS: usize = 1000;

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    /// The field at fault, if it is known.
    pub field: Option<FieldPath>,
    /// Which part of that field.
    pub pointing: Pointing,
    /// What is wrong. It reads on from the field's path and a colon.
    pub problem: String,
    /// What it does to the request, if not what the rule says.
    pub action: Option<Action>,
    /// The status of a denial.
    pub reason: Reason,
    /// The place in another object that leads to it.
    pub cause: Option<Box<Cause>>,
}

impl Finding {
    /// A finding that concerns no one field.
    pub fn new(problem: impl Display) -> Self {
        let problem = problem.to_string();
        Self {
            field: None,
            pointing: Pointing::Value,
            problem,
            action: None,
            reason: Reason::default(),
            cause: None,
        }
    }

    /// A finding about a field.
    pub fn at(field: FieldPath, pointing: Pointing, problem: impl Display) -> Self {
        Self { field: Some(field), pointing, ..Self::new(problem) }
    }
}

/// The field and the problem.
impl Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.field {
            Some(field) => write!(f, "{field}: {}", self.problem),
            None => f.write_str(&self.problem),
        }
    }
}

/// Collects a rule's violations, notices and effects.
#[derive(Debug, Default)]
pub struct Findings {
    pub(crate) violations: Vec<Finding>,
    pub(crate) notices: Vec<Finding>,
    pub(crate) work: Vec<Work>,
    pub(crate) foreseen: Vec<(ObjectRef, Document)>,
    pub(crate) annotations: Vec<(String, String)>,
    pub(crate) passed_over: Option<Mismatch>,
    /// What the rules of users have found in [derived](crate::Derived) objects.
    pub(crate) derived: Option<Box<Decision>>,
    pub(crate) derived_count: usize,
    /// Fields that could not be read. Whatever else is wrong below them follows from that.
    unreadable: HashSet<FieldPath>,
}

impl Findings {
    /// Reports a violation. `problem` reads on from the field's path and a colon.
    pub fn refuse(&mut self, field: &Field<'_>, problem: impl Display) {
        self.refuse_at(field.path(), Pointing::Value, problem);
    }

    /// Reports a violation, and says which part of the field is at fault.
    pub fn refuse_at(&mut self, field: FieldPath, pointing: Pointing, problem: impl Display) {
        let follows = !self.unreadable.is_empty()
            && (1..=field.steps().len()).any(|length| {
                self.unreadable.contains(&FieldPath::from_steps(&field.steps()[..length]))
            });
        if !follows {
            self.report(Finding::at(field, pointing, problem));
        }
    }

    /// Reports a field that holds none of the words that `choices` lists, as in `Fail or Ignore`.
    pub fn refuse_choice(&mut self, field: &Field<'_>, choices: impl Display) {
        self.refuse(field, format_args!("must be {choices}, not {}", quote(field.text())));
    }

    /// Reports a fault that a schema found below `field`.
    pub fn refuse_fault(&mut self, field: &Field<'_>, fault: FieldFault) {
        let is_value = matches!(fault.mistake, Mistake::WrongType { .. });
        let pointing = if is_value { Pointing::Value } else { Pointing::Key };
        self.refuse_at(field.path().join(&fault.path), pointing, fault.mistake);
    }

    /// Reports the fields that the rule cannot judge because they are miscased or wrongly typed.
    ///
    /// A field that is merely unknown may come from a newer release, and is passed over. So is a
    /// miscased one in a `spec` that the request leaves as it was: it is stored already.
    pub fn refuse_unreadable(&mut self, schema: &Schema, object: Value<'_>, spec_is_kept: bool) {
        let spec = FieldPath::of(&["spec"]);
        for FieldFault { path, mistake } in schema.faults(object) {
            let (field, pointing) = match &mistake {
                Mistake::Unknown(_) => continue,
                Mistake::Miscased(_) if spec_is_kept && path.steps().starts_with(spec.steps()) => {
                    continue;
                }
                Mistake::Miscased(real) => (path.sibling(real), Pointing::Key),
                Mistake::WrongType { .. } => (path.clone(), Pointing::Value),
            };
            self.unreadable.insert(field);
            self.report(Finding::at(path, pointing, mistake));
        }
    }

    /// Warns of something that is allowed but probably not meant.
    pub fn advise(&mut self, field: &Field<'_>, advice: impl Display) {
        record(&mut self.notices, Finding::at(field.path(), Pointing::Value, advice));
    }

    /// Gives a warning as it is.
    pub fn notice(&mut self, notice: Finding) {
        record(&mut self.notices, notice);
    }

    /// The first violation, in words.
    pub fn first_violation(&self) -> Option<String> {
        self.violations.first().map(ToString::to_string)
    }

    /// Reports a violation as it is.
    pub fn report(&mut self, finding: Finding) {
        record(&mut self.violations, finding);
    }

    /// Whether the list of violations was cut short.
    pub(crate) fn is_full(&self) -> bool {
        self.violations.len() > MAX_FINDINGS
    }

    /// Whether there is no violation.
    pub fn is_clean(&self) -> bool {
        self.violations.is_empty()
    }

    /// The violations so far.
    pub fn violations(&self) -> &[Finding] {
        &self.violations
    }

    /// Says that the rule turned out not to apply.
    pub fn pass_over(&mut self, why: Mismatch) {
        self.passed_over = Some(why);
    }

    /// Adds a line to the API server's audit log.
    pub fn annotate(&mut self, key: String, value: String) {
        if self.annotations.len() < MAX_FINDINGS {
            self.annotations.push((key, value));
        }
    }

    /// As [`annotate`](Self::annotate), unless the key has a value already.
    pub fn annotate_once(&mut self, key: &str, value: String) {
        if self.annotations.iter().all(|(existing, _)| existing != key) {
            self.annotate(key.to_owned(), value);
        }
    }

    /// Takes over what was found about another object, each violation and notice through `adapt`.
    pub fn absorb(&mut self, other: Self, adapt: impl Fn(Finding) -> Finding) {
        other.violations.into_iter().for_each(|finding| self.report(adapt(finding)));
        other.notices.into_iter().for_each(|notice| record(&mut self.notices, adapt(notice)));
        other.annotations.into_iter().for_each(|(key, value)| self.annotate(key, value));
        self.passed_over = other.passed_over;
    }

    /// Tells of an object that a controller will create if the request is stored.
    pub fn foresee(&mut self, target: ObjectRef, object: Document) {
        self.foreseen.push((target, object));
    }

    /// Asks for an object to be replaced if the request is admitted.
    pub fn replace(&mut self, target: ObjectRef, object: Document) {
        self.work.push(Work::Replace { target, object });
    }

    /// Asks for an object to exist if the request is admitted.
    pub fn create(&mut self, target: ObjectRef, object: Document) {
        self.work.push(Work::Create { target, object });
    }
}

fn record(list: &mut Vec<Finding>, mut finding: Finding) {
    // One that denies is never crowded out by a thousand that do not.
    let is_new_kind = || list.iter().all(|listed| listed.action != finding.action);
    match list.len() {
        ..MAX_FINDINGS => {}
        MAX_FINDINGS => {
            finding.problem += &format!(" (and no more are listed after {MAX_FINDINGS})")
        }
        _ if is_new_kind() => {}
        _ => return,
    }
    list.push(finding);
}
