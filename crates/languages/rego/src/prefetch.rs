//! Lists the memory of a program's code, but for what is seldom run.

use portcullis_prefetch::CacheLines;

use crate::code::{Branch, Check, Code, Expr, Op, Pattern, Wanted};
use crate::constant::Const;

pub(crate) fn cache_lines(code: &Code) -> CacheLines {
    CacheLines::of(|lines| {
        lines.add(&code.inputs[..]);
        lines.add(&code.rules[..]);
        for rule in &code.rules {
            lines.add(&rule.clauses[..]);
            let clauses = rule.clauses.iter().chain(&rule.default);
            clauses.flat_map(|clause| &clause.branches).for_each(|each| branch(each, lines));
        }
    })
}

fn branch(branch: &Branch, lines: &mut CacheLines) {
    branch.guard.iter().for_each(|guard| check(guard, lines));
    body(&branch.body, lines);
    below(&branch.value, lines);
}

fn body(ops: &[Op], lines: &mut CacheLines) {
    lines.add(ops);
    for op in ops {
        match op {
            Op::Test(value) | Op::Refute(value) | Op::Assign(_, value) => below(value, lines),
            Op::Check(test) => check(test, lines),
            Op::Match(key, value) | Op::Each { collection: value, key, .. } => {
                below(value, lines);
                if let Pattern::Equal(wanted) = key {
                    below(wanted, lines);
                }
            }
            Op::Not(inner) => body(inner, lines),
            Op::Every { domain, body: inner, .. } => {
                below(domain, lines);
                body(inner, lines);
            }
            Op::EachChild { .. } | Op::Walk { .. } | Op::With { .. } => {}
        }
    }
}

fn check(check: &Check, lines: &mut CacheLines) {
    if let Wanted::Scalar(Const::Str(text)) = &check.wanted {
        lines.add(&**text);
    }
}

fn exprs(list: &[Expr], lines: &mut CacheLines) {
    lines.add(list);
    list.iter().for_each(|expr| below(expr, lines));
}

/// What an expression points to.
fn below(expr: &Expr, lines: &mut CacheLines) {
    match expr {
        Expr::Scalar(Const::Str(text)) => lines.add(&**text),
        Expr::Once(_, inner) => exprs(std::slice::from_ref(inner), lines),
        Expr::Fields(fields) => {
            lines.add(&**fields);
            below(&fields.base, lines);
        }
        Expr::Index(base, keys) => {
            exprs(std::slice::from_ref(base), lines);
            exprs(keys, lines);
        }
        Expr::Collection(_, parts) | Expr::Function(_, parts) => exprs(parts, lines),
        Expr::Relation(_, sides) => exprs(&**sides, lines),
        Expr::Builtin(call) => {
            lines.add(&**call);
            call.arguments.iter().for_each(|argument| below(argument, lines));
        }
        Expr::Comprehension(_, closure) => {
            lines.add(&**closure);
            branch(closure, lines);
        }
        _ => {}
    }
}
