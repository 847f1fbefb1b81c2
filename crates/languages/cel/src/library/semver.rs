//! Semantic versions.

use std::cmp::Ordering;

pub(crate) use portcullis_go::semver::Semver;
use portcullis_go::semver::parse;

use super::cost::one_pass;
use super::{Args, Library};
use crate::runtime::{Context, Fault, NO_OVERLOAD, Outcome, Truth, Val};

pub(super) fn declare(library: &mut Library) {
    for params in ["(string)", "(string, bool)"] {
        library.add("semver", &format!("{params} -> Semver"), semver).cost(one_pass);
        library
            .add("isSemver", &format!("{params} -> bool"), |cx, args| match semver(cx, args) {
                Err(Fault::Error(_)) => Ok(Val::from(false)),
                outcome => outcome.and(Ok(Val::from(true))),
            })
            .cost(one_pass);
    }
    library.add("major", "Semver.() -> int", |_, args| part(args, 0));
    library.add("minor", "Semver.() -> int", |_, args| part(args, 1));
    library.add("patch", "Semver.() -> int", |_, args| part(args, 2));
    library.add("isGreaterThan", "Semver.(Semver) -> bool", |_, args| {
        Ok(Val::from(compare(args)?.is_gt()))
    });
    library.add("isLessThan", "Semver.(Semver) -> bool", |_, args| {
        Ok(Val::from(compare(args)?.is_lt()))
    });
    library
        .add("compareTo", "Semver.(Semver) -> int", |_, args| Ok(Val::Int(compare(args)? as i64)));
}

fn part(args: &Args<'_>, index: usize) -> Outcome<'static> {
    let Val::Semver(version) = args.get(0) else { return Err(NO_OVERLOAD) };
    Ok(Val::Int(version.numbers[index].cast_signed()))
}

fn compare(args: &Args<'_>) -> Result<Ordering, Fault<'static>> {
    let (Val::Semver(left), Val::Semver(right)) = (args.get(0), args.get(1)) else {
        return Err(NO_OVERLOAD);
    };
    Ok(left.compare(right))
}

fn semver<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let text = match args.get(1) {
        Val::Bool(Truth::True) => context.copy(&normalize(args.text(0))?)?,
        _ => args.text(0),
    };
    context.keep(parse(text).map_err(|why| context.error(why))?).map(Val::Semver)
}

/// Drops a `v` and leading zeros, and adds missing parts.
fn normalize(text: &str) -> Result<String, Fault<'static>> {
    let trim = |part: &str| match part.trim_start_matches('0') {
        _ if part.len() <= 1 => part.to_owned(),
        rest if rest.starts_with(|c: char| c.is_ascii_digit()) => rest.to_owned(),
        rest => format!("0{rest}"),
    };
    let mut parts: Vec<_> =
        text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(trim).collect();
    if parts.len() < 3 && parts.last().is_some_and(|last| last.contains(['+', '-'])) {
        return Err(Fault::Error("short version cannot contain PreRelease/Build meta data"));
    }
    parts.resize(3, "0".into());
    Ok(parts.join("."))
}
