//! The crate as its callers see it.

#![cfg(test)]

mod authorizer;
mod diagnostics;
mod host;
mod limits;
mod mutation;
mod searches;
mod table;
mod variables;

use portcullis_cel::{Activation, Arena, Declarations, EvalError, Output, Type};
use portcullis_value::{Budget, Document};
use serde_json::{Value as Json, json};

/// Kubernetes' environment, with `o` in slot 0.
fn declarations() -> Declarations {
    let mut declarations = Declarations::kubernetes();
    declarations.variable("o", 0, Type::Dyn).authorizer(true).mutation_types(true);
    declarations
}

type Read = fn(Output<'_>) -> Result<Json, EvalError>;

/// The result and its cost.
fn run_with(
    declarations: &Declarations,
    source: &str,
    input: &Json,
    read: Read,
) -> (Result<Json, EvalError>, u64) {
    let program =
        declarations.compile(source, &[]).unwrap_or_else(|error| panic!("{source}: {error}"));
    let input = Document::from(input);
    let (arena, slots, budget) = (Arena::new(), [input.root()], Budget::for_input(0, None));
    let activation = Activation::new(&arena, &slots, &budget).with_authorizer(&authorizer::Echo);
    (activation.evaluate(&program).and_then(read), activation.cost())
}

fn run(declarations: &Declarations, source: &str) -> Result<Json, EvalError> {
    run_with(declarations, source, &json!({"n": 1}), |output| output.to_json()).0
}

fn failed(message: &str) -> Result<Json, EvalError> {
    Err(EvalError::Failed(message.into()))
}
