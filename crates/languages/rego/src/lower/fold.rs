//! Works out at load what does not depend on the input.

use std::sync::Arc;

use super::frame::{Frame, Lowered};
use crate::builtins::{Args, Builtin, Call, Fault, Prepared};
use crate::code::{BuiltinCall, Expr};
use crate::constant::Const;
use crate::operators::Relation;
use crate::problem::{Checked, Class};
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

    pub(super) fn builtin(
        &mut self,
        builtin: &'static Builtin,
        mut arguments: Vec<Expr>,
    ) -> Lowered<Expr> {
        if !self.shared.unit.replaces_functions && !builtin.contextual {
            // An error is left to the evaluation, which knows whether errors are strict.
            let folded = self.fold(&arguments, |heap, values| {
                let call = Call {
                    heap,
                    name: builtin.name,
                    host: None,
                    now_ns: 0,
                    seed: 0,
                    prepared: None,
                };
                (builtin.function)(&call, Args(values)).ok().filter(|value| !value.is_collection())
            });
            if let Some(folded) = folded {
                return Ok(folded);
            }
            if let Some(relation) = Relation::named(builtin.name) {
                match arguments.try_into() {
                    Ok(sides) => return Ok(Expr::Relation(relation, sides)),
                    Err(others) => arguments = others,
                }
            }
        }
        let prepared = self.prepare(builtin, &arguments)?;
        let arguments = arguments.into_iter().collect();
        Ok(Expr::Builtin(Box::new(BuiltinCall { at: self.at, builtin, arguments, prepared })))
    }

    fn prepare(&mut self, builtin: &Builtin, arguments: &[Expr]) -> Checked<Option<Arc<Prepared>>> {
        let Some((index, prepare)) = builtin.prepare else { return Ok(None) };
        let Some(text) = arguments.get(index).and_then(Expr::as_str) else { return Ok(None) };
        let (key, known) = ((builtin.name, text.clone()), &mut self.shared.prepared);
        if known.len() < MAX_PREPARED && !known.contains_key(&key) {
            let prepared = prepare(text);
            if let Err(Fault::Unsupported(what)) = prepared {
                return self.at.refuse(Class::Type, builtin.lacks(what));
            }
            known.insert(key.clone(), prepared.ok().map(Arc::new));
        }
        Ok(known.get(&key).cloned().flatten())
    }

    fn fold(
        &mut self,
        operands: &[Expr],
        operation: impl for<'a> FnOnce(&Heap<'a>, &mut [Val<'a>]) -> Option<Val<'a>>,
    ) -> Option<Expr> {
        let operands: Vec<_> = operands.iter().map(Expr::as_const).collect::<Option<_>>()?;
        let arena = Arena::default();
        let heap = Heap::new(&arena, &self.shared.folding);
        let values = operands.iter().map(|operand| operand.build(&heap).ok());
        let mut values: Vec<_> = values.collect::<Option<_>>()?;
        let folded = Const::from_val(operation(&heap, &mut values)?, &heap).ok()?;
        heap.settle().ok()?;
        Some(self.constant(folded))
    }
}
