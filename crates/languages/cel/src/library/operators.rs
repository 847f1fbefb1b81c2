//! Arithmetic, order, membership and size.

use std::cmp::Ordering;

use super::cost::{comparison_cost, scan, size};
use super::lists::position;
use super::overload::Run;
use super::{Args, Library};
use crate::runtime::{Context, Fault, NO_OVERLOAD, Outcome, Timestamp, Val, int, order};

pub(super) const ORDERED: [&str; 8] =
    ["int", "uint", "double", "bool", "duration", "timestamp", "string", "bytes"];
const NUMBERS: [&str; 3] = ["int", "uint", "double"];
pub(super) const INT_OVERFLOW: Fault<'static> = Fault::Error("integer overflow");
pub(super) const UINT_OVERFLOW: Fault<'static> = Fault::Error("unsigned integer overflow");

/// For what the evaluator does itself, and only the checker looks up.
pub(super) const BUILT_IN: Run = |_, _| Err(NO_OVERLOAD);

pub(super) fn declare(library: &mut Library) {
    for (name, signature) in [
        ("!_", "(bool) -> bool"),
        ("_==_", "(A, A) -> bool"),
        ("_!=_", "(A, A) -> bool"),
        ("_?_:_", "(bool, A, A) -> A"),
        ("_[_]", "(list<A>, int) -> A"),
        ("_[_]", "(map<A,B>, A) -> B"),
    ] {
        library.add(name, signature, BUILT_IN);
    }
    declare_arithmetic(library);
    declare_order(library);
    library
        .add("@in", "(A, list<A>) -> bool", contains)
        .unguarded()
        .cost_if_resolved(|_, args, _| size(args.get(1)));
    library.add("@in", "(A, map<A,B>) -> bool", contains).unguarded();
    for sized in ["string", "bytes", "list<A>", "map<A,B>"] {
        for signature in [format!("({sized}) -> int"), format!("{sized}.() -> int")] {
            let run: Run = |cx, args| {
                args.get(0).size().map(int).ok_or_else(|| lacks(cx, "size", args.get(0)))
            };
            library.add("size", &signature, run).unguarded();
        }
    }
}

fn declare_arithmetic(library: &mut Library) {
    let plus: Run = |cx, args| add(cx, args.get(0), args.get(1));
    let operators: [(_, Run, &[&str]); 5] = [
        ("_+_", plus, &["int", "uint", "double", "duration", "list<A>"]),
        ("_-_", subtract, &["int", "uint", "double", "duration"]),
        ("_*_", multiply, &NUMBERS),
        ("_/_", divide, &NUMBERS),
        ("_%_", remainder, &["int", "uint"]),
    ];
    for (name, run, types) in operators {
        for of in types {
            library.add(name, &format!("({of}, {of}) -> {of}"), run).unguarded();
        }
    }
    for signature in ["(string, string) -> string", "(bytes, bytes) -> bytes"] {
        let overload = library.add("_+_", signature, plus).unguarded();
        overload.cost_if_resolved(|_, args, _| scan(size(args.get(0)) + size(args.get(1))));
    }
    library.add("_+_", "(timestamp, duration) -> timestamp", plus).unguarded();
    library.add("_+_", "(duration, timestamp) -> timestamp", plus).unguarded();
    library.add("_-_", "(timestamp, duration) -> timestamp", subtract).unguarded();
    library.add("_-_", "(timestamp, timestamp) -> duration", subtract).unguarded();
    library.add("-_", "(int) -> int", negate).unguarded();
    library.add("-_", "(double) -> double", negate).unguarded();
}

fn declare_order(library: &mut Library) {
    let operators: [(_, Run); 4] = [
        ("_<_", |cx, args| compare(cx, args, "_<_", Ordering::is_lt)),
        ("_<=_", |cx, args| compare(cx, args, "_<=_", Ordering::is_le)),
        ("_>_", |cx, args| compare(cx, args, "_>_", Ordering::is_gt)),
        ("_>=_", |cx, args| compare(cx, args, "_>=_", Ordering::is_ge)),
    ];
    for (name, run) in operators {
        for left in ORDERED {
            let others = if NUMBERS.contains(&left) { &NUMBERS[..] } else { &[left] };
            for right in others {
                let overload =
                    library.add(name, &format!("({left}, {right}) -> bool"), run).unguarded();
                if matches!(left, "string" | "bytes") {
                    overload
                        .cost_if_resolved(|_, args, _| comparison_cost(args.get(0), args.get(1)));
                }
            }
        }
    }
}

/// The error for a first operand that has no such operator at all. cel-go names the operator,
/// unless the type has methods of its own.
pub(super) fn lacks<'a>(context: &Context<'a>, name: &str, operand: Val<'a>) -> Fault<'a> {
    match operand {
        Val::Text(_) | Val::Duration(_) | Val::Timestamp(_) => NO_OVERLOAD,
        _ => context.error(format_args!("no such overload: {name}")),
    }
}

fn mismatch<'a>(context: &Context<'a>, name: &str, left: Val<'a>) -> Fault<'a> {
    let has_operator = match left {
        Val::Int(_) | Val::Uint(_) => true,
        Val::Double(_) => name != "_%_",
        Val::Bytes(_) | Val::List(_) | Val::InputList(_) | Val::Unordered(_) => name == "_+_",
        _ => false,
    };
    if has_operator { NO_OVERLOAD } else { lacks(context, name, left) }
}

pub(super) fn is_ordered(value: Val<'_>) -> bool {
    use Val::{Bool, Bytes, Double, Duration, Int, Text, Timestamp, Uint};
    matches!(
        value,
        Bool(_) | Int(_) | Uint(_) | Double(_) | Text(_) | Bytes(_) | Duration(_) | Timestamp(_)
    )
}

fn compare<'a>(
    context: &Context<'a>,
    args: &Args<'a>,
    name: &str,
    holds: fn(Ordering) -> bool,
) -> Outcome<'a> {
    if !is_ordered(args.get(0)) {
        return Err(lacks(context, name, args.get(0)));
    }
    Ok(Val::from(holds(order(args.get(0), args.get(1))?)))
}

fn shift(time: Timestamp, nanos: i128) -> Outcome<'static> {
    Timestamp::from_nanos(time.nanos() + nanos, time.offset).map(Val::Timestamp)
}

pub(super) fn add<'a>(context: &Context<'a>, left: Val<'a>, right: Val<'a>) -> Outcome<'a> {
    match (left, right) {
        (Val::Int(a), Val::Int(b)) => a.checked_add(b).map(Val::Int).ok_or(INT_OVERFLOW),
        (Val::Uint(a), Val::Uint(b)) => a.checked_add(b).map(Val::Uint).ok_or(UINT_OVERFLOW),
        (Val::Double(a), Val::Double(b)) => Ok(Val::Double(a + b)),
        (Val::Text(a), Val::Text(b)) => context.concat([a, b].into_iter()),
        (Val::Bytes(a), Val::Bytes(b)) => context.concat_bytes(a, b),
        (Val::Duration(a), Val::Duration(b)) => {
            a.checked_add(b).map(Val::Duration).ok_or(INT_OVERFLOW)
        }
        (Val::Timestamp(time), Val::Duration(nanos))
        | (Val::Duration(nanos), Val::Timestamp(time)) => shift(time, nanos.into()),
        _ => match left.as_list().zip(right.as_list()) {
            Some((_, b)) if let Val::Unordered(a) = left => a.merge(context, b),
            Some((a, _)) if a.len() == 0 => Ok(right),
            Some((_, b)) if b.len() == 0 => Ok(left),
            Some((a, b)) => context.list(a.iter().chain(b.iter())),
            None => Err(mismatch(context, "_+_", left)),
        },
    }
}

fn subtract<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    match (args.get(0), args.get(1)) {
        (Val::Int(a), Val::Int(b)) => a.checked_sub(b).map(Val::Int).ok_or(INT_OVERFLOW),
        (Val::Uint(a), Val::Uint(b)) => a.checked_sub(b).map(Val::Uint).ok_or(UINT_OVERFLOW),
        (Val::Double(a), Val::Double(b)) => Ok(Val::Double(a - b)),
        (Val::Duration(a), Val::Duration(b)) => {
            a.checked_sub(b).map(Val::Duration).ok_or(INT_OVERFLOW)
        }
        (Val::Timestamp(time), Val::Duration(nanos)) => shift(time, -i128::from(nanos)),
        (Val::Timestamp(a), Val::Timestamp(b)) => {
            i64::try_from(a.nanos() - b.nanos()).map(Val::Duration).or(Err(INT_OVERFLOW))
        }
        (left, _) => Err(mismatch(context, "_-_", left)),
    }
}

fn multiply<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    match (args.get(0), args.get(1)) {
        (Val::Int(a), Val::Int(b)) => a.checked_mul(b).map(Val::Int).ok_or(INT_OVERFLOW),
        (Val::Uint(a), Val::Uint(b)) => a.checked_mul(b).map(Val::Uint).ok_or(UINT_OVERFLOW),
        (Val::Double(a), Val::Double(b)) => Ok(Val::Double(a * b)),
        (left, _) => Err(mismatch(context, "_*_", left)),
    }
}

fn divide<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    match (args.get(0), args.get(1)) {
        (Val::Int(_), Val::Int(0)) | (Val::Uint(_), Val::Uint(0)) => {
            Err(Fault::Error("division by zero"))
        }
        (Val::Int(a), Val::Int(b)) => a.checked_div(b).map(Val::Int).ok_or(INT_OVERFLOW),
        (Val::Uint(a), Val::Uint(b)) => Ok(Val::Uint(a / b)),
        (Val::Double(a), Val::Double(b)) => Ok(Val::Double(a / b)),
        (left, _) => Err(mismatch(context, "_/_", left)),
    }
}

fn remainder<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    match (args.get(0), args.get(1)) {
        (Val::Int(_), Val::Int(0)) | (Val::Uint(_), Val::Uint(0)) => {
            Err(Fault::Error("modulus by zero"))
        }
        (Val::Int(a), Val::Int(b)) => a.checked_rem(b).map(Val::Int).ok_or(INT_OVERFLOW),
        (Val::Uint(a), Val::Uint(b)) => Ok(Val::Uint(a % b)),
        (left, _) => Err(mismatch(context, "_%_", left)),
    }
}

fn negate<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    match args.get(0) {
        Val::Int(number) => number.checked_neg().map(Val::Int).ok_or(INT_OVERFLOW),
        Val::Double(number) => Ok(Val::Double(-number)),
        Val::Duration(nanos) => nanos.checked_neg().map(Val::Duration).ok_or(INT_OVERFLOW),
        Val::Bool(_) => Err(NO_OVERLOAD),
        other => Err(lacks(context, "-_", other)),
    }
}

fn contains<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let (wanted, holder) = (args.get(0), args.get(1));
    match (holder.as_list(), holder.as_map()) {
        (Some(list), _) => Ok(Val::from(position(context, list.iter(), wanted)?.is_some())),
        (_, Some(map)) => Ok(Val::from(map.get(wanted).is_some())),
        _ => Err(NO_OVERLOAD),
    }
}
