//! Signatures only, until the evaluator lands. They will not change.
use crate::*;
use portcullis_value::{Budget, Value};
use std::{cell::Cell, marker::PhantomData};

/// Kubernetes' limit on the cost of one expression.
pub const COST_LIMIT: u64 = 1_000_000;

/// The names that expressions may use. Clone it to extend it for one policy.
#[derive(Clone, Debug)]
pub struct Declarations(());
impl Declarations {
    /// Kubernetes' environment, with no variables.
    pub fn kubernetes() -> Self { Self(()) }
    /// Declares a variable, whose value is at index `slot` of an activation's values.
    pub fn variable(&mut self, name: &str, slot: usize, of_type: Type) -> &mut Self { self }
    /// Offers or withdraws `authorizer` and `authorizer.requestResource`. Lazy variables that were
    /// declared while it was offered keep it.
    pub fn authorizer(&mut self, offered: bool) -> &mut Self { self }
    /// Offers or withdraws `Object{}`, `JSONPatch{}` and `jsonpatch.escapeKey`.
    pub fn mutation_types(&mut self, offered: bool) -> &mut Self { self }
    /// Compiles `source` against what is declared so far, and declares it as `variables.name`.
    /// If it is refused, the name is declared all the same (as `dyn`, failing when read), so that
    /// one fault gives one error.
    pub fn lazy_variable(&mut self, name: &str, source: &str) -> Result<(), CompileError> { self.compile(source, &[]).map(drop) }
    /// Compiles an expression whose type must be exactly one of `wanted` (`dyn` is not `bool`).
    /// An empty `wanted` takes any type.
    pub fn compile(&self, source: &str, wanted: &[Type]) -> Result<Program, CompileError> {
        Err(error::Refusal::new(0, "the evaluator is not written yet").place(source))
    }
}

/// A compiled expression. `Send + Sync`, and cheap to clone.
#[derive(Clone, Debug)]
pub struct Program(Type);
impl Program {
    /// The expression as written.
    pub fn source(&self) -> &str { "" }
    /// The checked type of the result.
    pub fn result_type(&self) -> &Type { &self.0 }
    /// Whether it may read this slot, directly or through lazy variables.
    pub fn reads(&self, slot: usize) -> bool { true }
    /// Whether it may use `authorizer`, directly or through lazy variables.
    pub fn uses_authorizer(&self) -> bool { true }
}

/// Holds what evaluations build. Making one allocates nothing. Activations may share one.
#[derive(Debug, Default)]
pub struct Arena(bumpalo::Bump);
impl Arena {
    /// An empty arena.
    pub fn new() -> Self { Self::default() }
}

/// The values of the variables for one request. It remembers lazy variables and sums cost.
pub struct Activation<'a>(PhantomData<Cell<&'a ()>>);
impl<'a> Activation<'a> {
    /// A slot past the end of `slots` is `null`. Allocates nothing.
    pub fn new(arena: &'a Arena, slots: &'a [Value<'a>], budget: &'a Budget) -> Self { Self(PhantomData) }
    /// Who answers authorization checks. Without one, `authorizer` is an evaluation error.
    pub fn with_authorizer(self, authorizer: &'a dyn Authorizer) -> Self { self }
    /// The most that one expression, or one lazy variable, may cost. [`COST_LIMIT`] by default.
    pub fn with_cost_limit(self, limit: u64) -> Self { self }
    /// Runs a program.
    pub fn evaluate(&self, program: &'a Program) -> Result<Output<'a>, EvalError> { Err(EvalError::Aborted) }
    /// The cost of all evaluations so far, failed ones and lazy variables included.
    pub fn cost(&self) -> u64 { 0 }
}

/// The value of an expression.
#[derive(Clone, Copy, Debug)]
pub struct Output<'a>(&'a str);
impl<'a> Output<'a> {
    /// The boolean, if it is one.
    pub fn as_bool(self) -> Option<bool> { None }
    /// The string, if it is one.
    pub fn as_str(self) -> Option<&'a str> { None }
    /// Whether it is `null`.
    pub fn is_null(self) -> bool { false }
    /// The items, if it is a list.
    pub fn items(self) -> Option<impl ExactSizeIterator<Item = Output<'a>>> { Some(std::iter::empty()) }
    /// The name of its type in CEL: "string", "list", "Object".
    pub fn type_name(self) -> &'a str { "" }
    /// The value as JSON, paid for from the budget.
    pub fn to_json(self) -> Result<serde_json::Value, EvalError> { Err(EvalError::Aborted) }
    /// An `Object{}` as JSON, once each nested type name is seen to match its field's path.
    pub fn to_apply_configuration(self) -> Result<serde_json::Value, EvalError> { Err(EvalError::Aborted) }
    /// A list of `JSONPatch{}` as an RFC 6902 array, with the same check on `Object` values.
    pub fn to_json_patch(self) -> Result<serde_json::Value, EvalError> { Err(EvalError::Aborted) }
}
