//! Runs programs against the values of one request.

use std::cell::{Cell, RefCell};

use portcullis_value::{Budget, Value};

use crate::eval::{Blamed, Evaluator, Scope, Searches};
use crate::plan::{Lazy, Node};
use crate::runtime::{Context, Fault, Outcome, Quoted, Val};
use crate::{Arena, Authorizer, EvalError, Host, Output, Program};

/// Kubernetes' limit on the cost of one expression.
pub const COST_LIMIT: u64 = 1_000_000;

/// Room for this many saves growing the list of those that are remembered.
const USUAL_VARIABLES: usize = 16;

/// The values of the variables for one request. It remembers lazy variables and sums cost.
pub struct Activation<'a> {
    pub(crate) context: Context<'a>,
    slots: &'a [Value<'a>],
    /// In place of `slots`, for values that a schema has given their types.
    pub(crate) typed_slots: &'a [Val<'a>],
    cost_limit: u64,
    cost: Cell<u64>,
    /// Found by address, so that programs of different declarations can share an activation.
    remembered: RefCell<Vec<(&'a Lazy, Outcome<'a>)>>,
    pub(crate) searches: Option<Searches<'a>>,
}

impl<'a> Activation<'a> {
    /// A slot past the end of `slots` is `null`. Allocates nothing.
    pub fn new(arena: &'a Arena, slots: &'a [Value<'a>], budget: &'a Budget) -> Self {
        Self {
            context: Context { arena, budget, authorizer: None, host: None, plain: false },
            slots,
            typed_slots: &[],
            cost_limit: COST_LIMIT,
            cost: Cell::new(0),
            remembered: RefCell::default(),
            searches: None,
        }
    }

    /// The same with other values. Lazy variables that have been worked out keep theirs.
    pub fn with_slots(self, slots: &'a [Value<'a>]) -> Self {
        Self { slots, ..self }
    }

    /// Who answers authorization checks. Without one, `authorizer` is an evaluation error.
    pub fn with_authorizer(mut self, authorizer: &'a dyn Authorizer) -> Self {
        self.context.authorizer = Some(authorizer);
        self
    }

    /// Who runs the host's functions. Without one, a call of such a function aborts.
    pub fn with_host(mut self, host: &'a dyn Host) -> Self {
        self.context.host = Some(host);
        self
    }

    /// The most that one expression, or one lazy variable, may cost. [`COST_LIMIT`] by default.
    pub fn with_cost_limit(mut self, limit: u64) -> Self {
        self.cost_limit = limit;
        self
    }

    /// Whether a long list that is searched again and again gets an index. The items that it passes
    /// over cost nothing, so the cost is no longer cel-go's.
    pub fn with_indexes(mut self, wanted: bool) -> Self {
        self.searches = wanted.then(Searches::default);
        self
    }

    pub fn evaluate(&self, program: &'a Program) -> Result<Output<'a>, EvalError> {
        program.0.cache_lines.prefetch();
        let value = self.run(program).map_err(Fault::into_error)?;
        Ok(Output { value, budget: self.context.budget })
    }

    /// The part of the input that made a test false, as far as that can be told. It runs parts of the test
    /// again, so give it a budget on which no verdict depends.
    pub fn blame(&self, test: &'a Program) -> Option<Blamed<'a>> {
        Evaluator::new(self, test.0.plain, self.cost_limit).blame(
            &test.0.root,
            false,
            &Scope::EMPTY,
        )
    }

    /// The cost of all evaluations so far, failed ones and lazy variables included.
    pub fn cost(&self) -> u64 {
        self.cost.get()
    }

    fn run(&self, program: &'a Program) -> Outcome<'a> {
        self.context.budget.charge(program.0.steps)?;
        let mut evaluator = Evaluator::new(self, program.0.plain, self.cost_limit);
        let outcome = evaluator.eval(&program.0.root, &Scope::EMPTY);
        self.cost.set(self.cost().saturating_add(evaluator.cost));
        self.context.budget.status()?;
        outcome
    }

    #[inline(never)]
    pub(crate) fn evaluate_constant(&self, node: &'a Node) -> Outcome<'a> {
        Evaluator::new(self, false, u64::MAX).eval(node, &Scope::EMPTY)
    }

    #[inline]
    pub(crate) fn slot(&self, slot: usize) -> Val<'a> {
        match self.slots.get(slot) {
            Some(value) => (*value).into(),
            None => self.typed_slots.get(slot).copied().unwrap_or(Val::Null),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn lazy(&self, lazy: &'a Lazy) -> Outcome<'a> {
        self.recall(lazy).unwrap_or_else(|| self.work_out(lazy))
    }

    #[inline(never)]
    fn work_out(&self, lazy: &'a Lazy) -> Outcome<'a> {
        let outcome = match &lazy.program {
            Ok(program) => match self.run(program) {
                Err(fault @ (Fault::Exhausted(_) | Fault::Aborted)) => return Err(fault),
                outcome => {
                    outcome.map_err(|fault| self.failure(lazy, "evaluate", &fault.into_error()))
                }
            },
            Err(error) => Err(self.failure(lazy, "compile", error)),
        };
        let mut remembered = self.remembered.borrow_mut();
        if remembered.is_empty() {
            remembered.reserve(USUAL_VARIABLES);
        }
        remembered.push((lazy, outcome));
        outcome
    }

    #[inline]
    fn recall(&self, lazy: &Lazy) -> Option<Outcome<'a>> {
        let remembered = self.remembered.borrow();
        if let Err(exhausted) = self.context.budget.charge(remembered.len() / 16) {
            return Some(Err(exhausted.into()));
        }
        // The latest is the likeliest.
        remembered
            .iter()
            .rfind(|(known, _)| std::ptr::eq(*known, lazy))
            .map(|(_, outcome)| *outcome)
    }

    fn failure(&self, lazy: &Lazy, verb: &str, why: &dyn std::fmt::Display) -> Fault<'a> {
        let name = Quoted(&lazy.name);
        self.context.error(format_args!("composited variable {name} fails to {verb}: {why}"))
    }
}
