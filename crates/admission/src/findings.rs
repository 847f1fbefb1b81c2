//! What one rule has to say about one object.

use std::collections::HashSet;
use std::fmt::Display;

use portcullis_schema::{FieldFault, Mistake, Schema};
use portcullis_value::{Document, Field, FieldPath, Value};

use crate::{ObjectRef, Pointing, Work};

/// More than anyone reads. It bounds the memory that a hostile object can ask for.
const MAX_FINDINGS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Finding {
    pub(crate) field: FieldPath,
    pub(crate) pointing: Pointing,
    pub(crate) problem: String,
}

/// Collects a rule's violations, notices and effects.
#[derive(Debug, Default)]
pub struct Findings {
    pub(crate) violations: Vec<Finding>,
    pub(crate) notices: Vec<Finding>,
    pub(crate) work: Vec<Work>,
    pub(crate) foreseen: Vec<(ObjectRef, Document)>,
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
            record(&mut self.violations, field, pointing, problem);
        }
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
            record(&mut self.violations, path, pointing, mistake);
        }
    }

    /// Warns of something that is allowed but probably not meant.
    pub fn advise(&mut self, field: &Field<'_>, advice: impl Display) {
        record(&mut self.notices, field.path(), Pointing::Value, advice);
    }

    /// The first violation, in words.
    pub fn first_violation(&self) -> Option<String> {
        self.violations.first().map(|finding| format!("{}: {}", finding.field, finding.problem))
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

fn record(list: &mut Vec<Finding>, field: FieldPath, pointing: Pointing, problem: impl Display) {
    let problem = match list.len() {
        ..MAX_FINDINGS => problem.to_string(),
        MAX_FINDINGS => format!("{problem} (and no more are listed after {MAX_FINDINGS})"),
        _ => return,
    };
    list.push(Finding { field, pointing, problem });
}
