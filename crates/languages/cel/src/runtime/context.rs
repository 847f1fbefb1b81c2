//! Memory, budget and failure, as functions see them.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use bumpalo::Bump;
use portcullis_value::{Budget, Exhausted, MAX_DEPTH, Quantity};

use super::{Builder, Val};
use crate::{Authorizer, EvalError, Host};

/// Enough for all but the longest quantities, whose digits `Quantity` bounds.
const QUANTITY_BYTES: usize = 256;
const QUANTITY_STEPS: usize = 8;

/// Holds what evaluations build. Making one allocates nothing. Activations may share one.
#[derive(Debug, Default)]
pub struct Arena {
    bump: Bump,
    /// Kept apart because they own memory, and the bump allocator drops nothing.
    quantities: RefCell<Vec<Rc<Quantity>>>,
}

impl Arena {
    pub fn new() -> Self {
        Self::default()
    }
}

/// Why a step gave no value. Operators can absorb only the first kind.
#[derive(Clone, Copy, Debug)]
#[repr(u64)]
pub(crate) enum Fault<'a> {
    Error(&'a str),
    /// Where cel-go panics, which fails the whole expression.
    Crash(&'a str),
    CostLimit,
    Exhausted(Exhausted),
    Aborted,
}

pub(crate) type Outcome<'a> = Result<Val<'a>, Fault<'a>>;

pub(crate) const NO_OVERLOAD: Fault<'static> = Fault::Error("no such overload");

impl From<Exhausted> for Fault<'_> {
    fn from(exhausted: Exhausted) -> Self {
        Self::Exhausted(exhausted)
    }
}

impl Fault<'_> {
    pub(crate) fn into_error(self) -> EvalError {
        match self {
            Self::Error(message) | Self::Crash(message) => EvalError::Failed(message.to_owned()),
            Self::CostLimit => EvalError::CostLimit,
            Self::Exhausted(exhausted) => EvalError::Exhausted(exhausted),
            Self::Aborted => EvalError::Aborted,
        }
    }
}

/// Pays for one level of a walk down a value. Expressions can build values deeper than any input,
/// and the stack is memory too.
pub(crate) fn descend(budget: &Budget, depth: usize) -> Result<usize, Exhausted> {
    budget.charge(1)?;
    if depth > MAX_DEPTH + 32 {
        budget.allocate(usize::MAX)?;
    }
    Ok(depth + 1)
}

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) arena: &'a Arena,
    pub(crate) budget: &'a Budget,
    pub(crate) authorizer: Option<&'a dyn Authorizer>,
    pub(crate) host: Option<&'a dyn Host>,
    /// Whether to follow the specification where cel-go departs from it.
    pub(crate) plain: bool,
}

impl<'a> Context<'a> {
    pub(crate) fn keep<T: Copy>(&self, value: T) -> Result<&'a T, Fault<'a>> {
        self.budget.allocate(size_of::<T>())?;
        Ok(self.arena.bump.alloc(value))
    }

    pub(crate) fn some(&self, value: Val<'a>) -> Outcome<'a> {
        Ok(Val::Optional(Some(self.keep(value)?)))
    }

    pub(crate) fn optional(&self, value: Option<Val<'a>>) -> Outcome<'a> {
        value.map_or(Ok(Val::Optional(None)), |value| self.some(value))
    }

    pub(crate) fn copy(&self, text: &str) -> Result<&'a str, Fault<'a>> {
        self.budget.allocate(text.len())?;
        Ok(self.arena.bump.alloc_str(text))
    }

    pub(crate) fn text(&self, text: impl fmt::Display) -> Outcome<'a> {
        self.copy(&text.to_string()).map(Val::Text)
    }

    /// Joins pieces, having paid for their total length.
    pub(crate) fn concat<'p>(&self, pieces: impl Iterator<Item = &'p str> + Clone) -> Outcome<'a> {
        let length = pieces.clone().try_fold(0_usize, |length, piece| {
            self.budget.charge(1).map(|()| length.saturating_add(piece.len()))
        })?;
        self.budget.allocate(length)?;
        let mut text = bumpalo::collections::String::with_capacity_in(length, &self.arena.bump);
        pieces.for_each(|piece| text.push_str(piece));
        Ok(Val::Text(text.into_bump_str()))
    }

    pub(crate) fn concat_bytes(&self, left: &[u8], right: &[u8]) -> Outcome<'a> {
        self.budget.allocate(left.len() + right.len())?;
        Ok(Val::Bytes(self.arena.bump.alloc_slice_copy(&[left, right].concat())))
    }

    #[cold]
    pub(crate) fn error(&self, message: impl fmt::Display) -> Fault<'a> {
        self.copy(&message.to_string()).map_or_else(|spent| spent, Fault::Error)
    }

    pub(crate) fn builder<T>(&self) -> Builder<'a, T> {
        Builder { items: bumpalo::collections::Vec::new_in(&self.arena.bump), budget: self.budget }
    }

    pub(crate) fn list(&self, items: impl IntoIterator<Item = Val<'a>>) -> Outcome<'a> {
        let (mut list, mut items) = (self.builder(), items.into_iter());
        list.reserve(items.size_hint().0)?;
        items.try_for_each(|item| list.push(item))?;
        Ok(Val::List(list.finish()))
    }

    pub(crate) fn charge_sort(
        &self,
        keys: impl ExactSizeIterator<Item = Val<'a>>,
    ) -> Result<(), Exhausted> {
        let rounds = keys.len().max(1).ilog2() as usize + 1;
        self.budget.charge(keys.map(|key| 1 + key.steps()).sum::<usize>().saturating_mul(rounds))
    }

    pub(crate) fn keep_quantity(&self, quantity: Quantity, computed: bool) -> Outcome<'a> {
        self.budget.allocate(QUANTITY_BYTES)?;
        let mut quantities = self.arena.quantities.borrow_mut();
        quantities.push(Rc::new(quantity));
        Ok(Val::Quantity { index: quantities.len() - 1, computed })
    }

    /// The quantity that a quantity or an `int` stands for.
    pub(crate) fn quantity(&self, value: Val<'a>) -> Result<Rc<Quantity>, Fault<'a>> {
        let quantity = match value {
            Val::Quantity { index, .. } => self.arena.quantities.borrow().get(index).cloned(),
            Val::Int(number) => Some(Rc::new(number.into())),
            _ => None,
        };
        let quantity = quantity.ok_or(NO_OVERLOAD)?;
        self.budget.charge(QUANTITY_STEPS)?;
        Ok(quantity)
    }
}
