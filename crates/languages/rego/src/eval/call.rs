//! Calls of built-ins and of the policy's functions.

use super::memo::Key;
use super::{Evaluated, Machine, Miss, defined};
use crate::builtins::{Args, Builtin, Call, Fault, Prepared};
use crate::check::flat::Callee;
use crate::check::tree::NodeId;
use crate::code::{BuiltinCall, Expr, StandIn};
use crate::problem::At;
use crate::value::Val;

impl<'a> Machine<'a> {
    #[inline(never)]
    pub(super) fn builtin_call(&mut self, call: &'a BuiltinCall) -> Evaluated<'a> {
        let (builtin, prepared) = (call.builtin, call.prepared.as_deref());
        // Few arguments need not go by way of the stack, and most are in slots.
        match (&call.arguments[..], self.world.stand_ins.is_empty()) {
            ([Expr::Slot(only)], true) => self.direct(call, &[self.get(*only)]),
            ([Expr::Slot(first), Expr::Slot(second)], true) => {
                self.direct(call, &[self.get(*first), self.get(*second)])
            }
            ([only], true) => {
                let arguments = [self.value(only)?];
                self.direct(call, &arguments)
            }
            ([first, second], true) => {
                let arguments = [self.value(first)?, self.value(second)?];
                self.direct(call, &arguments)
            }
            _ => self.with_values(&call.arguments, |this, start| {
                if !this.world.stand_ins.is_empty()
                    && let Some(value) = this.stand_in(Callee::Builtin(builtin), call.at, start)
                {
                    return value;
                }
                this.builtin(builtin, prepared, call.at, start)
            }),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn direct(&mut self, call: &BuiltinCall, arguments: &[Val<'a>]) -> Evaluated<'a> {
        self.heap.charge(arguments.len())?;
        let outcome = self.apply(call.builtin, call.prepared.as_deref(), arguments);
        outcome.map_err(|fault| self.miss(call.builtin, call.at, &fault))
    }

    #[inline(never)]
    pub(super) fn function_call(&mut self, node: NodeId, arguments: &'a [Expr]) -> Evaluated<'a> {
        self.with_values(arguments, |this, start| {
            if !this.world.stand_ins.is_empty()
                && let Some(value) =
                    this.stand_in(Callee::Function(node), this.code.tree[node].at, start)
            {
                return value;
            }
            this.function(node, start)
        })
    }

    /// The arguments are on the stack from `start`.
    #[inline]
    fn builtin(
        &mut self,
        builtin: &Builtin,
        prepared: Option<&Prepared>,
        at: At,
        start: usize,
    ) -> Evaluated<'a> {
        let outcome = self.apply(builtin, prepared, &self.stack[start..]);
        outcome.map_err(|fault| self.miss(builtin, at, &fault))
    }

    #[inline]
    fn apply(
        &self,
        builtin: &Builtin,
        prepared: Option<&Prepared>,
        arguments: &[Val<'a>],
    ) -> Result<Val<'a>, Fault> {
        let crate::Context { host, now_ns, seed, .. } = self.context;
        let call = Call {
            heap: &self.heap,
            name: builtin.name,
            host,
            now_ns,
            seed,
            prepared: prepared.map(Box::as_ref),
        };
        (builtin.function)(&call, Args(arguments))
    }

    /// What a built-in's failure means to its caller.
    #[inline(never)]
    fn miss(&mut self, builtin: &Builtin, at: At, fault: &Fault) -> Miss {
        match *fault {
            Fault::Abort(abort) => abort.into(),
            Fault::Unsupported(what) => self.unsupported(at, builtin.lacks(what)).into(),
            _ if self.context.strict_builtin_errors => match fault.describe(builtin.name) {
                Some((code, message)) => self.fail(at, code, message).into(),
                None => Miss::Undefined,
            },
            _ => Miss::Undefined,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn function(&mut self, node: NodeId, start: usize) -> Evaluated<'a> {
        let rule = &self.code.rules[node];
        let key = if rule.is_memoised { Key::new(node, &self.stack[start..]) } else { None };
        if let Some(key) = key
            && let Some(known) = self.world.memo.get(key, &self.stack[start..])
        {
            return known.ok_or(Miss::Undefined);
        }
        let value = defined(self.enter(rule, start))?;
        if let Some(key) = key {
            self.world.memo.put(key, &self.stack[start..], value);
        }
        value.ok_or(Miss::Undefined)
    }

    /// The result of what `with` has put in a function's place, if anything.
    #[cold]
    fn stand_in(&mut self, callee: Callee, at: At, start: usize) -> Option<Evaluated<'a>> {
        if let Err(abort) = self.heap.charge(self.world.stand_ins.len()) {
            return Some(Err(abort.into()));
        }
        Some(match self.world.stand_ins.iter().rfind(|stand_in| stand_in.0 == callee)?.1 {
            StandIn::Value(value) => Ok(value),
            StandIn::Function(Callee::Builtin(builtin)) => self.builtin(builtin, None, at, start),
            // A stand-in sees the real functions, so it may call the one that it replaces.
            StandIn::Function(Callee::Function(node)) => {
                self.fresh_world(Vec::new()).map_err(Miss::from).and_then(|world| {
                    let outer = std::mem::replace(&mut self.world, world);
                    let value = self.function(node, start);
                    self.world = outer;
                    value
                })
            }
        })
    }
}
