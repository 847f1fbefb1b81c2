//! A definition's CUE template, as far as it can be judged without evaluating it.

pub(crate) mod imports;
pub(crate) mod outputs;
pub(crate) mod parameters;
mod upgrade;

use portcullis_admission::{Abort, Context, Finding, Findings, Pointing};
use portcullis_cue::tree::{self, Declaration, File};
use portcullis_cue::{Error, MAX_SIZE, MAX_TOKENS, Names};
use portcullis_value::{Budget, Exhausted, Field, Position};

use crate::kinds::DefinitionKind;
use upgrade::Upgrade;

/// The most remarks of one sort about a template. Finding the line of each takes a pass over it.
pub(crate) const MAX_REMARKS: usize = 10;

/// What the tree and the names take for a token, which may be one byte.
const MEMORY_PER_TOKEN: usize = 200;
const STEPS_PER_BYTE: usize = 8;

/// The source with its old syntax rewritten as KubeVela does, on the same lines. `None` if it has
/// none, or does not parse.
pub(crate) fn upgraded(source: &str) -> Option<String> {
    Upgrade::of(source).map(|upgrade| upgrade.text)
}

/// Charges what it takes to parse a source.
pub(crate) fn pay_for(source: &str, budget: &Budget) -> Result<(), Exhausted> {
    let size = source.len().min(MAX_SIZE);
    budget.charge(size * STEPS_PER_BYTE)?;
    budget.afford(size.min(MAX_TOKENS) * MEMORY_PER_TOKEN)
}

/// The fields among some declarations.
pub(crate) fn fields<'t, 's>(
    all: &'t [Declaration<'s>],
) -> impl Iterator<Item = &'t tree::Field<'s>> {
    all.iter().filter_map(|declaration| match declaration {
        Declaration::Field(field) => Some(&**field),
        _ => None,
    })
}

/// The field that holds a template. Offsets are those of the text that KubeVela compiles.
pub(crate) struct Template<'a> {
    field: Field<'a>,
    upgrade: Option<Upgrade>,
}

impl<'a> Template<'a> {
    pub(crate) fn read(context: &Context<'_>, field: Field<'a>) -> Result<Self, Abort> {
        pay_for(field.text(), context.budget)?;
        Ok(Self { upgrade: Upgrade::of(field.text()), field })
    }

    /// Checks syntax, names and imports. Gives the tree, if there is one.
    pub(crate) fn check(
        &self,
        context: &Context<'_>,
        kind: DefinitionKind,
        findings: &mut Findings,
    ) -> Result<Option<(File<'_>, Names)>, Abort> {
        if let Some(upgrade) = &self.upgrade {
            for (offset, advice) in upgrade.advice.iter().take(MAX_REMARKS) {
                findings.notice(self.finding(*offset, advice));
            }
        }
        let source = self.upgrade.as_ref().map_or(self.field.text(), |upgrade| &upgrade.text);
        let file = match portcullis_cue::parse(source) {
            Ok(file) => file,
            Err(error) => {
                self.refuse(error.offset, &error.message, findings);
                return Ok(None);
            }
        };
        // A step is compiled only when it runs, with its `parameter`.
        let is_step = kind == DefinitionKind::WorkflowStep;
        let given: &[&str] = if is_step { &["context", "parameter"] } else { &["context"] };
        let names = portcullis_cue::resolve(&file, given);
        names.errors.iter().for_each(|error| self.refuse(error.offset, &error.message, findings));
        imports::check(context, kind, self, &file, findings)?;
        for (offset, advice) in parameters::undeclared(&file, &names, context.budget)? {
            findings.notice(self.finding(self.as_written(offset), &advice));
        }
        Ok(Some((file, names)))
    }

    pub(crate) fn refuse(&self, offset: usize, problem: &str, findings: &mut Findings) {
        findings.report(self.finding(self.as_written(offset), problem));
    }

    fn as_written(&self, offset: usize) -> usize {
        self.upgrade.as_ref().map_or(offset, |upgrade| upgrade.as_written(offset))
    }

    fn finding(&self, written_offset: usize, problem: &str) -> Finding {
        let error = Error::at(self.field.text(), written_offset, problem);
        let place = Position { line: error.line as usize, column: error.column as usize };
        Finding::at(self.field.path(), Pointing::Within(place), error)
    }
}
