//! Works out at load what does not depend on the input.

use std::sync::Arc;

use super::frame::Frame;
use crate::builtins::{Args, Builtin, Call, Prepared};
use crate::code::{BuiltinCall, Expr};
use crate::constant::Const;
use crate::operators::Relation;
use crate::syntax::ast::Shape;
use crate::value::{Arena, Heap, Val};

/// A prepared argument such as a compiled pattern can be large. Past this many in one program,
/// the rest are left to each call, which pays from its budget.
const MAX_PREPARED: usize = 256;

impl Frame<'_, '_> {
    pub(super) fn constant(&mut self, value: Const) -> Expr {
        match value.scalar() {
            Some(_) => Expr::Scalar(value),
            None => Expr::Constant(self.shared.cell(), value),
        }
    }

    pub(super) fn collection(&mut self, shape: Shape, children: Vec<Expr>) -> Expr {
        let folded = self.fold(&children, |heap, values| heap.collection(shape, values).ok());
        folded.unwrap_or(Expr::Collection(shape, children))
    }

    pub(super) fn builtin(&mut self, builtin: &'static Builtin, mut arguments: Vec<Expr>) -> Expr {
        if !self.shared.unit.replaces_functions && !builtin.contextual {
            // An error is left to the evaluation, which knows whether errors are strict.
            let folded = self.fold(&arguments, |heap, values| {
                let call = Call { heap, now_ns: 0, seed: 0, prepared: None };
                (builtin.function)(&call, Args(values)).ok().filter(|value| !value.is_collection())
            });
            if let Some(folded) = folded {
                return folded;
            }
            if let Some(relation) = Relation::named(builtin.name) {
                match arguments.try_into() {
                    Ok(sides) => return Expr::Relation(relation, sides),
                    Err(others) => arguments = others,
                }
            }
        }
        let prepared = self.prepare(builtin, &arguments);
        Expr::Builtin(Box::new(BuiltinCall { at: self.at, builtin, arguments, prepared }))
    }

    fn prepare(&mut self, builtin: &Builtin, arguments: &[Expr]) -> Option<Arc<Prepared>> {
        let (index, prepare) = builtin.prepare?;
        let (text, known) = (arguments.get(index)?.as_str()?, &mut self.shared.prepared);
        let key = (builtin.name, text.clone());
        if known.len() >= MAX_PREPARED {
            return known.get(&key)?.clone();
        }
        known.entry(key).or_insert_with(|| prepare(text).map(Arc::new)).clone()
    }

    fn fold(
        &mut self,
        operands: &[Expr],
        operation: impl for<'a> FnOnce(&Heap<'a>, &mut [Val<'a>]) -> Option<Val<'a>>,
    ) -> Option<Expr> {
        let operands: Vec<_> = operands.iter().map(Expr::as_const).collect::<Option<_>>()?;
        let arena = Arena::new();
        let heap = Heap::new(&arena, &self.shared.folding);
        let values = operands.iter().map(|operand| operand.build(&heap).ok());
        let mut values: Vec<_> = values.collect::<Option<_>>()?;
        let folded = Const::from_val(operation(&heap, &mut values)?, &heap).ok()?;
        heap.settle().ok()?;
        Some(self.constant(folded))
    }
}
