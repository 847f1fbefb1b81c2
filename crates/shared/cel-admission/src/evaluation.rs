//! Runs programs on a request.

use std::ops::Range;

use portcullis_admission::{Abort, Context};
use portcullis_cel::{Activation, Arena, COST_LIMIT, EvalError, Host, Output, Program};
use portcullis_value::{Budget, Document, Value};

use crate::authorizer::FromFacts;

/// The slot of `object`.
pub const OBJECT: usize = 0;
/// The slot of `oldObject`.
pub const OLD_OBJECT: usize = 1;
/// The slot of `request`.
pub const REQUEST: usize = 2;
/// The slot of `namespaceObject`.
pub const NAMESPACE: usize = 3;
pub(crate) const PARAMS: usize = 4;
/// The slots that callers may declare variables in.
pub const FREE_SLOTS: Range<usize> = 5..8;

/// What Kubernetes says when the expressions of one policy cost too much together.
pub(crate) const OUT_OF_BUDGET: &str =
    "validation failed due to running out of cost budget, no further validation rules will be run";

/// Kubernetes' limits on cost would refuse a large object for its size. So for every rule but its
/// own they count once more for each of this many bytes in the request, and such a request
/// has its searches indexed.
const BYTES_PER_COST_LIMIT: usize = 64 << 10;

/// The values of the variables.
pub struct Inputs<'a> {
    arena: Arena,
    slots: [Value<'a>; FREE_SLOTS.end],
    authorizer: FromFacts<'a>,
    host: Option<&'a dyn Host>,
}

impl<'a> Inputs<'a> {
    /// For the request of a context. `namespaceObject` is null.
    pub fn new(context: &Context<'a>, params: Value<'a>) -> Self {
        let mut slots = [Value::null(); FREE_SLOTS.end];
        slots[OBJECT] = context.request.object;
        slots[OLD_OBJECT] = context.request.old_object;
        slots[REQUEST] = context.request.attributes;
        slots[PARAMS] = params;
        Self { arena: Arena::new(), slots, authorizer: FromFacts(*context), host: None }
    }

    /// The same with a `namespaceObject`. See [`namespace_for`](Self::namespace_for).
    pub fn with_namespace(mut self, namespace: Option<&'a Document>) -> Self {
        self.slots[NAMESPACE] = namespace.map_or(Value::null(), Document::root);
        self
    }

    /// The same with what runs the functions of a library that the caller has declared.
    pub fn with_host(self, host: &'a dyn Host) -> Self {
        Self { host: Some(host), ..self }
    }

    /// The same with a value in one of the [`FREE_SLOTS`].
    pub fn with_slot(mut self, slot: usize, value: Value<'a>) -> Self {
        if let Some(slot) = self.slots.get_mut(slot) {
            *slot = value;
        }
        self
    }

    /// Looks `namespaceObject` up, if it is needed and the object lives in a namespace.
    pub fn namespace_for(
        context: &Context<'_>,
        needs: crate::Reads,
    ) -> Result<Option<std::sync::Arc<Document>>, Abort> {
        if needs.namespace && context.request.is_namespaced() {
            context.namespace()
        } else {
            Ok(None)
        }
    }

    /// An evaluation in which no variable has been worked out yet.
    pub fn evaluation(&self) -> Evaluation<'_> {
        let plain = self.evaluation_without_authorizer();
        Evaluation { activation: plain.activation.with_authorizer(&self.authorizer), ..plain }
    }

    /// The same for messages and annotations, which may not ask what a user can do.
    pub fn evaluation_without_authorizer(&self) -> Evaluation<'_> {
        let Context { budget, request, is_exact, .. } = &self.authorizer.0;
        let scale = if *is_exact { 1 } else { 1 + (request.size / BYTES_PER_COST_LIMIT) as u64 };
        let activation = Activation::new(&self.arena, &self.slots, budget).with_indexes(!is_exact);
        let activation = match self.host {
            Some(host) => activation.with_host(host),
            None => activation,
        };
        Evaluation { activation: activation.with_cost_limit(COST_LIMIT * scale), budget, scale }
    }
}

/// Runs programs that share `variables` and a running cost.
pub struct Evaluation<'a> {
    activation: Activation<'a>,
    budget: &'a Budget,
    /// How many times Kubernetes' limits on cost count.
    scale: u64,
}

impl<'a> Evaluation<'a> {
    /// The value, or the expression's own failure in Kubernetes' words.
    pub fn run(&self, program: &'a Program) -> Result<Result<Output<'a>, String>, Abort> {
        let result = self.sort(self.activation.evaluate(program))?;
        Ok(result.map_err(|error| {
            format!("expression '{}' resulted in error: {error}", program.source())
        }))
    }

    /// Tells an expression's own failure from an abort of the rule.
    pub fn sort<T>(&self, result: Result<T, EvalError>) -> Result<Result<T, String>, Abort> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(error @ (EvalError::Failed(_) | EvalError::CostLimit)) => {
                Ok(Err(error.to_string()))
            }
            Err(EvalError::Exhausted(exhausted)) => Err(exhausted.into()),
            Err(error @ EvalError::Aborted) => {
                self.budget.status()?;
                Err(Abort::Failed(error.to_string()))
            }
        }
    }

    /// What has been run so far costs this much, in units for which Kubernetes' limits hold.
    pub fn cost(&self) -> u64 {
        self.activation.cost() / self.scale
    }
}
