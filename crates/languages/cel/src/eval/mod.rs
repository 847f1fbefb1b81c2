//! Walks a plan.
//!
//! An error of the expression's own does not always end the walk, because `||`, `&&`, `all` and
//! `exists` may absorb it. The walk goes on wherever cel-go's does, so that the costs agree.

mod blame;
mod literals;
mod loops;
mod paths;
mod search;

pub use self::blame::Blamed;
pub(crate) use self::search::Searches;
use crate::Activation;
use crate::library::{self, Args};
use crate::plan::{Call, Constant, Node};
use crate::runtime::{Context, Fault, NO_OVERLOAD, Outcome, Val, equal, is_incomparable};

/// The comprehension variables in force, innermost first. They live on the stack.
pub(crate) struct Scope<'s, 'a> {
    value: Val<'a>,
    outer: Option<&'s Scope<'s, 'a>>,
}

impl<'a> Scope<'_, 'a> {
    pub(crate) const EMPTY: Self = Self { value: Val::Null, outer: None };

    fn with(&self, value: Val<'a>) -> Scope<'_, 'a> {
        Scope { value, outer: Some(self) }
    }

    fn get(&self, distance: usize) -> Val<'a> {
        (0..distance).fold(self, |scope, _| scope.outer.unwrap_or(scope)).value
    }
}

type Tested<'a> = Result<bool, Fault<'a>>;

/// One run of one program.
pub(crate) struct Evaluator<'r, 'a> {
    activation: &'r Activation<'a>,
    context: Context<'a>,
    pub(crate) cost: u64,
    limit: u64,
}

/// Sets an error of the expression's own apart from the faults that end evaluation.
fn absorb<'a, T>(outcome: Result<T, Fault<'a>>) -> Result<Result<T, Fault<'a>>, Fault<'a>> {
    match outcome {
        Ok(_) | Err(Fault::Error(_)) => Ok(outcome),
        Err(fatal) => Err(fatal),
    }
}

impl<'r, 'a> Evaluator<'r, 'a> {
    pub(crate) fn new(activation: &'r Activation<'a>, plain: bool, limit: u64) -> Self {
        Self { activation, context: Context { plain, ..activation.context }, cost: 0, limit }
    }

    /// Most operands are paths, which need not go through the whole dispatch.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn eval(&mut self, node: &'a Node, scope: &Scope<'_, 'a>) -> Outcome<'a> {
        match node {
            Node::Path(path) => self.path(path, scope),
            Node::Constant(Constant::Text(text)) => Ok(Val::Text(text)),
            _ => self.dispatch(node, scope),
        }
    }

    // The arms are kept out of line, or every call would set up their frames.
    fn dispatch(&mut self, node: &'a Node, scope: &Scope<'_, 'a>) -> Outcome<'a> {
        match node {
            Node::Constant(constant) => Ok(constant.value()),
            Node::Free(inner) => self.activation.evaluate_constant(inner),
            Node::Slot(slot) => Ok(self.activation.slot(*slot)),
            Node::Local(distance) => Ok(scope.get(*distance)),
            Node::Bind(operands) => self.bind(operands, scope),
            Node::Bound(distance) => match scope.get(*distance) {
                Val::Optional(Some(value)) => Ok(*value),
                error => Err(Fault::Error(error.as_text().unwrap_or_default())),
            },
            Node::Authorizer => library::authorizer(&self.context),
            Node::RequestResource => library::request_resource(&self.context),
            Node::Path(path) => self.path(path, scope),
            Node::Not(operand) => self.not(operand, scope).map(Val::from),
            Node::Equal { operands, negated } => {
                self.equal(operands, *negated, scope).map(Val::from)
            }
            Node::Logic { decisive, terms } => self.logic(*decisive, terms, scope).map(Val::from),
            Node::Conditional(parts) => self.conditional(parts, scope),
            Node::Call(call) => self.call(call, scope),
            Node::Fallback { operands, unwraps } => self.fallback(operands, *unwraps, scope),
            Node::MapOptional { operands, wraps, reads_value } => {
                self.map_optional(operands, *wraps, *reads_value, scope)
            }
            Node::List(items) => self.list(items, scope),
            Node::Map(entries) => self.map(entries, scope),
            Node::Object(object) => self.object(&object.0, &object.1, scope),
            Node::Loop(plan) => self.comprehension(plan, scope),
            Node::Fail(message) => Err(Fault::Error(message)),
        }
    }

    #[inline]
    fn pay(&mut self, cost: u64) -> Result<(), Fault<'a>> {
        self.cost = self.cost.saturating_add(cost);
        if self.cost > self.limit { Err(Fault::CostLimit) } else { Ok(()) }
    }

    /// Pays for a step whether it gave a value or an error.
    #[inline(never)]
    fn settle<T>(&mut self, cost: u64, outcome: Result<T, Fault<'a>>) -> Result<T, Fault<'a>> {
        let outcome = absorb(outcome)?;
        self.pay(cost).and(outcome)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn test(&mut self, node: &'a Node, scope: &Scope<'_, 'a>) -> Tested<'a> {
        match node {
            Node::Logic { decisive, terms } => self.logic(*decisive, terms, scope),
            Node::Not(operand) => self.not(operand, scope),
            Node::Equal { operands, negated } => self.equal(operands, *negated, scope),
            _ => match self.eval(node, scope) {
                Ok(Val::Bool(flag)) => Ok(flag.holds()),
                Ok(_) => Err(NO_OVERLOAD),
                Err(fault) => Err(fault),
            },
        }
    }

    #[inline(never)]
    fn not(&mut self, operand: &'a Node, scope: &Scope<'_, 'a>) -> Tested<'a> {
        match self.test(operand, scope) {
            Ok(flag) => self.pay(1).map(|()| !flag),
            failure => self.settle(1, failure),
        }
    }

    #[inline(never)]
    fn equal(
        &mut self,
        operands: &'a [Node; 2],
        negated: bool,
        scope: &Scope<'_, 'a>,
    ) -> Tested<'a> {
        let left = absorb(self.eval(&operands[0], scope))?;
        let right = absorb(self.eval(&operands[1], scope))?;
        let same = match (&left, &right) {
            (Ok(Val::Text(a)), Ok(Val::Text(b))) => {
                let (a, b) = (Val::Text(a), Val::Text(b));
                self.pay(library::comparison_cost(a, b))?;
                equal(&self.context, a, b)?
            }
            (Ok(Val::Int(a)), Ok(Val::Int(b))) => self.pay(1).map(|()| a == b)?,
            (Ok(Val::Bool(a)), Ok(Val::Bool(b))) => self.pay(1).map(|()| a == b)?,
            _ => self.compare(left, right, negated)?,
        };
        Ok(same != negated)
    }

    /// Whether they are equal.
    #[inline(never)]
    fn compare(&mut self, left: Outcome<'a>, right: Outcome<'a>, negated: bool) -> Tested<'a> {
        let (a, b) = (left.unwrap_or(Val::Null), right.unwrap_or(Val::Null));
        self.pay(if a.is_opaque() && !negated { 1 } else { library::comparison_cost(a, b) })?;
        left.and(right)?;
        if !negated && is_incomparable(a, b) {
            return Err(NO_OVERLOAD);
        }
        equal(&self.context, a, b)
    }

    #[inline(never)]
    fn logic(&mut self, decisive: bool, terms: &'a [Node], scope: &Scope<'_, 'a>) -> Tested<'a> {
        let mut failure = None;
        for term in terms {
            match self.test(term, scope) {
                Ok(flag) if flag == decisive => return Ok(decisive),
                Ok(_) => {}
                Err(Fault::Error(message)) => failure = failure.or(Some(message)),
                Err(fatal) => return Err(fatal),
            }
        }
        failure.map_or(Ok(!decisive), |message| Err(Fault::Error(message)))
    }

    #[inline(never)]
    fn conditional(&mut self, parts: &'a [Node; 3], scope: &Scope<'_, 'a>) -> Outcome<'a> {
        let branch = if self.test(&parts[0], scope)? { &parts[1] } else { &parts[2] };
        self.eval(branch, scope)
    }

    #[inline(never)]
    fn call(&mut self, call: &'a Call, scope: &Scope<'_, 'a>) -> Outcome<'a> {
        let (mut args, mut failure) = (Args::new(call.regex.as_ref()), None);
        for (position, node) in call.args.iter().enumerate() {
            match self.eval(node, scope) {
                Ok(value) => args.push(value),
                Err(error @ Fault::Error(_)) if call.eager || position + 1 == call.args.len() => {
                    args.push(Val::Null);
                    failure = failure.or(Some(error));
                }
                Err(fault) => return Err(fault),
            }
        }
        self.apply(call, &args, failure)
    }

    fn apply(
        &mut self,
        call: &'a Call,
        args: &Args<'a>,
        failure: Option<Fault<'a>>,
    ) -> Outcome<'a> {
        self.context.budget.charge(args.steps())?;
        if self.activation.searches.is_some()
            && failure.is_none()
            && let Some(is_member) = self.is_member(call, args)?
        {
            return self.pay(1).map(|()| is_member.into());
        }
        let outcome = match failure {
            Some(error) => Err(error),
            None => absorb(library::dispatch(&self.context, call, args))?,
        };
        if outcome.is_err()
            && let Some(crash) = library::crash(&self.context, call, args, failure.is_some())
        {
            return Err(crash);
        }
        let cost = (call.cost)(&self.context, args, outcome.unwrap_or(Val::Null));
        self.pay(cost).and(outcome)
    }

    /// An error in the value counts only where the variable is read.
    #[inline(never)]
    fn bind(&mut self, operands: &'a [Node; 2], scope: &Scope<'_, 'a>) -> Outcome<'a> {
        let held = match self.eval(&operands[0], scope) {
            Err(Fault::Error(message)) => Val::Text(message),
            value => self.context.some(value?)?,
        };
        self.eval(&operands[1], &scope.with(held))
    }

    #[inline(never)]
    fn fallback(
        &mut self,
        operands: &'a [Node; 2],
        unwraps: bool,
        scope: &Scope<'_, 'a>,
    ) -> Outcome<'a> {
        match self.eval(&operands[0], scope)? {
            Val::Optional(Some(value)) if unwraps => Ok(*value),
            Val::Optional(None) => self.eval(&operands[1], scope),
            // Kubernetes 1.34 also lets through a value that is no optional at all.
            present => Ok(present),
        }
    }

    #[inline(never)]
    fn map_optional(
        &mut self,
        operands: &'a [Node; 2],
        wraps: bool,
        reads_value: bool,
        scope: &Scope<'_, 'a>,
    ) -> Outcome<'a> {
        let before = self.cost;
        let target = self.eval(&operands[0], scope);
        let value = match self.settle(1, target)? {
            Val::Optional(Some(value)) => *value,
            Val::Optional(None) => return self.settle(1, target),
            other => return Err(library::no_overload(&self.context, "hasValue", &[other])),
        };
        if reads_value {
            // cel-go evaluates the receiver a second time to unwrap it.
            self.pay(self.cost - before)?;
        }
        let result = self.eval(&operands[1], &scope.with(value));
        if wraps {
            self.settle(1, result).and_then(|value| self.context.some(value))
        } else {
            result
        }
    }
}
