//! The attestations that an image needs, and the conditions on their predicate.

use portcullis_admission::{Abort, Context, Findings, Needs};
use portcullis_cel::{Program, Type};
use portcullis_cel_admission::{Compiler, FREE_SLOTS, Inputs, Names, Reads};
use portcullis_images::{Authority, Images, Reference};
use portcullis_value::{Field, Value, one_line, quote};

const PREDICATE: usize = FREE_SLOTS.start;

pub(super) struct Attestations {
    predicate_type: String,
    /// Each with its message.
    conditions: Vec<(Program, String)>,
    one_is_enough: bool,
    reads: Reads,
}

impl Attestations {
    pub(super) fn read(parameters: Value<'_>) -> Result<Self, String> {
        let predicate_type = parameters.get("predicateType").text().to_owned();
        if predicate_type.is_empty() {
            return Err("predicateType is required".into());
        }
        let (mut compiler, mut conditions) = (Compiler::new(Names::default()), Vec::new());
        compiler.declarations().variable("predicate", PREDICATE, Type::Dyn);
        for condition in Field::root(parameters).get("conditions").items() {
            let (expression, mut findings) = (condition.get("expression"), Findings::default());
            let Some(test) = compiler.compile(&expression, &[Type::Bool, Type::Dyn], &mut findings)
            else {
                let problem = findings.violations().first().map_or("", |fault| &fault.problem);
                return Err(format!("{}: {problem}", expression.path()));
            };
            let message = condition.get("message").as_str().map(Into::into);
            let message = message.unwrap_or_else(|| {
                format!("failed expression: {}", one_line(test.source().trim()))
            });
            conditions.push((test, message));
        }
        let reads = Reads::of(conditions.iter().map(|(test, _)| test));
        Ok(Self {
            predicate_type,
            conditions,
            one_is_enough: parameters.get("oneIsEnough").is_true(),
            reads,
        })
    }

    pub(super) fn needs(&self) -> Needs {
        self.reads.to_needs()
    }

    /// What is wrong with the image, going by the attestations of all the authorities together.
    pub(super) fn judge(
        &self,
        context: &Context<'_>,
        image: Reference<'_>,
        authorities: &[Authority],
    ) -> Result<Option<String>, Abort> {
        let (mut refusals, mut unmet, mut is_met) = (Vec::new(), None, false);
        for authority in authorities {
            match Images(context).attestations(image, authority, &self.predicate_type)? {
                Err(refusal) => refusals.push(refusal),
                Ok(statements) => {
                    for statement in statements.root().items() {
                        let problem = self.unmet(context, statement.get("predicate"))?;
                        is_met |= problem.is_none();
                        unmet = unmet.or(problem);
                    }
                }
            }
        }
        let kind = quote(&self.predicate_type);
        Ok(match unmet {
            Some(_) if is_met && self.one_is_enough => None,
            Some(problem) => {
                Some(format!("has an attestation of type {kind} that falls short: {problem}"))
            }
            None if is_met => None,
            None => Some(format!(
                "has no attestation of type {kind} that counts: {}",
                super::in_words(&refusals)
            )),
        })
    }

    /// A predicate on which a condition fails does not meet it, whatever the failure policy.
    fn unmet(&self, context: &Context<'_>, predicate: Value<'_>) -> Result<Option<String>, Abort> {
        let namespace = Inputs::namespace_for(context, self.reads)?;
        let inputs = Inputs::new(context, Value::null()).with_namespace(namespace.as_deref());
        let inputs = inputs.with_slot(PREDICATE, predicate);
        let evaluation = inputs.evaluation();
        for (test, message) in &self.conditions {
            match evaluation.run(test)?.map(|value| value.as_bool()) {
                Ok(Some(true)) => {}
                Ok(_) => return Ok(Some(message.clone())),
                Err(error) => return Ok(Some(error)),
            }
        }
        Ok(None)
    }
}
