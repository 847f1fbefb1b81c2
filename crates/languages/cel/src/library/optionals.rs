//! Optional values.

use super::operators::BUILT_IN;
use super::{Args, Library};
use crate::runtime::{Context, Fault, Outcome, Shown, Timestamp, Truth, Val};

pub(super) fn declare(library: &mut Library) {
    library.add("@orValue", "(dyn, dyn) -> dyn", |_, args| match args.get(0) {
        Val::Optional(value) => Ok(value.copied().unwrap_or(args.get(1))),
        present => Ok(present),
    });
    for (name, signature) in [
        ("or", "optional<A>.(optional<A>) -> optional<A>"),
        ("orValue", "optional<A>.(A) -> A"),
        ("_[_]", "(optional<list<A>>, int) -> optional<A>"),
        ("_[_]", "(optional<map<A,B>>, A) -> optional<B>"),
        ("_[?_]", "(list<A>, int) -> optional<A>"),
        ("_[?_]", "(optional<list<A>>, int) -> optional<A>"),
        ("_[?_]", "(map<A,B>, A) -> optional<B>"),
        ("_[?_]", "(optional<map<A,B>>, A) -> optional<B>"),
    ] {
        library.add(name, signature, BUILT_IN);
    }
    library.add("optional.of", "(A) -> optional<A>", |cx, args| cx.some(args.get(0)));
    library.add("optional.none", "() -> optional<A>", |_, _| Ok(Val::Optional(None)));
    library.add("optional.ofNonZeroValue", "(A) -> optional<A>", |cx, args| {
        cx.optional(Some(args.get(0)).filter(|value| !is_zero(*value)))
    });
    library.add("hasValue", "optional<A>.() -> bool", |_, args| {
        Ok(Val::from(matches!(args.get(0), Val::Optional(Some(_)))))
    });
    library.add("value", "optional<A>.() -> A", |_, args| match args.get(0) {
        Val::Optional(Some(value)) => Ok(*value),
        _ => Err(Fault::Error("optional.none() dereference")),
    });
    library.add("first", "list<A>.() -> optional<A>", |cx, args| cx.optional(args.list(0).get(0)));
    library.add("last", "list<A>.() -> optional<A>", |cx, args| {
        cx.optional(args.list(0).iter().next_back())
    });
    library.add("optional.unwrap", "(list<optional<A>>) -> list<A>", unwrap_all);
    library.add("unwrapOpt", "list<optional<A>>.() -> list<A>", unwrap_all);
}

fn is_zero(value: Val<'_>) -> bool {
    match value {
        Val::Null | Val::Bool(Truth::False) | Val::Int(0) | Val::Uint(0) | Val::Duration(0) => true,
        Val::Double(number) => number == 0.0,
        Val::Timestamp(time) => time.nanos() == Timestamp::EARLIEST.nanos(),
        Val::Object(object) => object.name != "JSONPatch" && object.fields.len() == 0,
        _ => value.size() == Some(0),
    }
}

fn unwrap_all<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    context.budget.charge(args.list(0).len())?;
    let mut values = context.builder();
    for item in args.list(0).iter() {
        match item {
            Val::Optional(Some(value)) => values.push(*value)?,
            Val::Optional(None) => {}
            other => {
                return Err(context.error(format_args!("value {} is not optional", Shown(other))));
            }
        }
    }
    Ok(Val::List(values.finish()))
}
