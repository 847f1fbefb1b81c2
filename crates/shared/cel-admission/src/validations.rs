//! Validations, and the messages of those that fail.

use portcullis_admission::{Abort, Findings, Reason};
use portcullis_cel::{COST_LIMIT, Program, Type};
use portcullis_value::{Field, quote};

use crate::evaluation::OUT_OF_BUDGET;
use crate::{Compiler, Evaluation, Inputs, Reads};

const COST_BUDGET: u64 = 10_000_000;
const MAX_MESSAGE_BYTES: usize = 5 * 1024;

#[derive(Clone, Debug)]
struct Validation {
    test: Program,
    message_expression: Option<Program>,
    /// For when there is no message expression, or it gives nothing usable.
    message: String,
    reason: Reason,
}

/// Expressions that must all be true.
#[derive(Clone, Debug, Default)]
pub struct Validations(Vec<Validation>);

/// A validation that is false, or that could not be worked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Its place in the list.
    pub index: usize,
    /// Its message, or what went wrong.
    pub message: String,
    /// The status of a denial.
    pub reason: Reason,
    /// Whether it could not be worked out, which is for the failure policy to judge.
    pub is_error: bool,
}

impl Failure {
    /// An expression that could not be worked out.
    pub fn error(index: usize, message: String) -> Self {
        Self { index, message, reason: Reason::Invalid, is_error: true }
    }
}

impl Validations {
    /// Compiles a list of `{expression, message, messageExpression, reason}`.
    pub fn compile(compiler: &Compiler, list: &Field<'_>, findings: &mut Findings) -> Self {
        let for_messages = compiler.without_authorizer();
        let compiled = list.items().filter_map(|validation| {
            let test = compiler.compile(&validation.get("expression"), &[Type::Bool], findings);
            let message_expression = Some(validation.get("messageExpression"))
                .filter(|field| !field.is_blank())
                .and_then(|field| for_messages.compile(&field, &[Type::String], findings));
            let reason = reason(&validation.get("reason"), findings);
            let test = test?;
            let message = match validation.get("message").text().trim() {
                "" => format!("failed expression: {}", test.source().trim()),
                message => message.to_owned(),
            };
            Some(Validation { test, message_expression, message, reason })
        });
        Self(compiled.collect())
    }

    /// What they read.
    pub fn needs(&self) -> Reads {
        Reads::of(self.0.iter().flat_map(|v| v.message_expression.iter().chain([&v.test])))
    }

    /// The test at a [`Failure::index`].
    pub fn test(&self, index: usize) -> Option<&Program> {
        self.0.get(index).map(|validation| &validation.test)
    }

    pub fn run(&self, inputs: &Inputs<'_>) -> Result<Vec<Failure>, Abort> {
        let (evaluation, mut failures) = (inputs.evaluation(), Vec::new());
        for (index, validation) in self.0.iter().enumerate() {
            match evaluation.run(&validation.test)? {
                _ if evaluation.cost() > COST_BUDGET => {
                    return Ok(vec![Failure::error(0, OUT_OF_BUDGET.into())]);
                }
                Ok(value) if value.as_bool() == Some(true) => {}
                Ok(_) => {
                    let (message, reason) = (validation.message.clone(), validation.reason);
                    failures.push(Failure { index, message, reason, is_error: false });
                }
                Err(error) => failures.push(Failure::error(index, error)),
            }
        }
        self.word(inputs, &evaluation, failures)
    }

    /// Kubernetes works out every message, needed or not, and fails if that costs too much. We run
    /// those of passing validations only if it could.
    fn word<'a>(
        &'a self,
        inputs: &'a Inputs<'_>,
        tests: &Evaluation<'a>,
        mut failures: Vec<Failure>,
    ) -> Result<Vec<Failure>, Abort> {
        let messages = self.0.iter().map(|validation| validation.message_expression.as_ref());
        let left = COST_BUDGET - tests.cost();
        let may_cost_too_much = messages.clone().flatten().count() as u64 * COST_LIMIT > left;
        if failures.is_empty() && !may_cost_too_much {
            return Ok(failures);
        }
        let evaluation = inputs.evaluation_without_authorizer();
        for (index, program) in messages.enumerate().filter_map(|(i, m)| Some((i, m?))) {
            let failure = failures.iter_mut().find(|f| f.index == index && !f.is_error);
            if failure.is_none() && !may_cost_too_much {
                continue;
            }
            let text =
                evaluation.run(program)?.ok().and_then(|value| value.as_str()).map(str::trim);
            let is_usable = |text: &&str| {
                !text.is_empty() && text.len() <= MAX_MESSAGE_BYTES && !text.contains('\n')
            };
            if let (Some(failure), Some(text)) = (failure, text.filter(is_usable)) {
                failure.message = text.to_owned();
            }
            if evaluation.cost() > left {
                let failed = |index| {
                    let earlier = failures.iter().find(|f| f.index == index && f.is_error).cloned();
                    let message = format!("failed messageExpression: {OUT_OF_BUDGET}");
                    earlier.unwrap_or(Failure::error(index, message))
                };
                return Ok((0..self.0.len()).map(failed).collect());
            }
        }
        Ok(failures)
    }
}

fn reason(field: &Field<'_>, findings: &mut Findings) -> Reason {
    let named = Reason::ALL.into_iter().find(|reason| reason.status().0 == field.text());
    if named.is_none() && !field.is_null() {
        let words = Reason::ALL.map(|reason| reason.status().0).join(", ");
        findings.refuse(field, format_args!("must be one of {words}, not {}", quote(field.text())));
    }
    named.unwrap_or(Reason::Invalid)
}
