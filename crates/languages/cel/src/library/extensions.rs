//! cel-go's extensions that Kubernetes leaves out: `base64`, `math` and `regex`.

use std::cmp::Ordering;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use portcullis_re2::{Finder, cached_finder};

use super::overload::Run;
use super::{Args, Library};
use crate::runtime::{Context, Fault, NO_OVERLOAD, Outcome, Quoted, Val, order};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub(super) fn declare(library: &mut Library) {
    library.add("base64.encode", "(bytes) -> string", |cx, args| match args.get(0) {
        Val::Bytes(bytes) => cx.text(BASE64.encode(bytes)),
        _ => Err(NO_OVERLOAD),
    });
    library.add("base64.decode", "(string) -> bytes", |cx, args| {
        match BASE64.decode(args.text(0).replace(['\r', '\n'], "")) {
            Ok(bytes) => cx.concat_bytes(&bytes, &[]),
            Err(_) => Err(Fault::Error("illegal base64 data")),
        }
    });
    library.add("regex.extract", "(string, string) -> optional<string>", |cx, args| {
        cx.optional(extract(cx, args, Some(1))?.first().copied())
    });
    library.add("regex.extractAll", "(string, string) -> list<string>", |cx, args| {
        cx.list(extract(cx, args, None)?)
    });
    library.add("regex.replace", "(string, string, string) -> string", replace);
    library.add("regex.replace", "(string, string, string, int) -> string", replace);
    declare_math(library);
}

fn declare_math(library: &mut Library) {
    let on_doubles: [(_, _, Run); 7] = [
        ("math.ceil", "double", |_, args| Ok(Val::Double(double(args).ceil()))),
        ("math.floor", "double", |_, args| Ok(Val::Double(double(args).floor()))),
        ("math.round", "double", |_, args| Ok(Val::Double(double(args).round()))),
        ("math.trunc", "double", |_, args| Ok(Val::Double(double(args).trunc()))),
        ("math.isInf", "bool", |_, args| Ok(double(args).is_infinite().into())),
        ("math.isNaN", "bool", |_, args| Ok(double(args).is_nan().into())),
        ("math.isFinite", "bool", |_, args| Ok(double(args).is_finite().into())),
    ];
    for (name, result, run) in on_doubles {
        library.add(name, &format!("(double) -> {result}"), run);
    }
    for of in ["int", "uint", "double"] {
        let same = format!("({of}) -> {of}");
        library.add("math.abs", &same, abs);
        library.add("math.sign", &same, sign);
        library.add("math.sqrt", &format!("({of}) -> double"), |_, args| {
            Ok(Val::Double(double(args).sqrt()))
        });
        // The checker makes a list of several arguments.
        for signature in [same, format!("(list<{of}>) -> {of}")] {
            library.add("math.least", &signature, |cx, args| extreme(cx, args, Ordering::Less));
            library
                .add("math.greatest", &signature, |cx, args| extreme(cx, args, Ordering::Greater));
        }
    }
    for of in ["int", "uint"] {
        let (pair, shift) = (format!("({of}, {of}) -> {of}"), format!("({of}, int) -> {of}"));
        library.add("math.bitAnd", &pair, |_, args| bitwise(args, |a, b| a & b));
        library.add("math.bitOr", &pair, |_, args| bitwise(args, |a, b| a | b));
        library.add("math.bitXor", &pair, |_, args| bitwise(args, |a, b| a ^ b));
        library.add("math.bitNot", &format!("({of}) -> {of}"), |_, args| bitwise(args, |a, _| !a));
        library.add("math.bitShiftLeft", &shift, |_, args| {
            check_offset(args).and(bitwise(args, |a, by| if by < 64 { a << by } else { 0 }))
        });
        library.add("math.bitShiftRight", &shift, |_, args| {
            check_offset(args).and(bitwise(args, |a, by| if by < 64 { a >> by } else { 0 }))
        });
    }
}

#[expect(clippy::cast_precision_loss, reason = "as in Go")]
fn double(args: &Args<'_>) -> f64 {
    match args.get(0) {
        Val::Double(number) => number,
        Val::Int(number) => number as f64,
        Val::Uint(number) => number as f64,
        _ => f64::NAN,
    }
}

fn abs<'a>(_: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    match args.get(0) {
        Val::Int(number) => {
            number.checked_abs().map(Val::Int).ok_or(Fault::Error("integer overflow"))
        }
        Val::Double(number) => Ok(Val::Double(number.abs())),
        unsigned => Ok(unsigned),
    }
}

fn sign<'a>(_: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    Ok(match args.get(0) {
        Val::Int(number) => Val::Int(number.signum()),
        Val::Uint(number) => Val::Uint(number.min(1)),
        Val::Double(number) => Val::Double(if number == 0.0 { 0.0 } else { number.signum() }),
        _ => return Err(NO_OVERLOAD),
    })
}

fn extreme<'a>(context: &Context<'a>, args: &Args<'a>, wins: Ordering) -> Outcome<'a> {
    let Some(list) = args.get(0).as_list() else { return Ok(args.get(0)) };
    context.budget.charge(list.len())?;
    let first = list.get(0).ok_or(Fault::Error("the list must not be empty"))?;
    list.iter()
        .skip(1)
        .try_fold(first, |best, item| Ok(if order(item, best)? == wins { item } else { best }))
}

fn check_offset(args: &Args<'_>) -> Result<(), Fault<'static>> {
    if args.int(1) < Some(0) { Err(Fault::Error("negative offset")) } else { Ok(()) }
}

/// The result has the type of the first argument.
fn bitwise<'a>(args: &Args<'a>, operation: fn(u64, u64) -> u64) -> Outcome<'a> {
    let [first, second] = [0, 1].map(|position| match args.get(position) {
        Val::Int(number) => number.cast_unsigned(),
        Val::Uint(number) => number,
        _ => 0,
    });
    let bits = operation(first, second);
    Ok(if args.int(0).is_some() { Val::Int(bits.cast_signed()) } else { Val::Uint(bits) })
}

fn finder<'a>(context: &Context<'a>, pattern: &str) -> Result<Finder, Fault<'a>> {
    cached_finder(pattern, context.budget)?
        .map_err(|error| context.error(format_args!("error parsing regexp: {error}")))
}

/// The matches, or what their one group holds unless that is empty.
fn extract<'a>(
    context: &Context<'a>,
    args: &Args<'a>,
    limit: Option<usize>,
) -> Result<Vec<Val<'a>>, Fault<'a>> {
    let (finder, mut all) = (finder(context, args.text(1))?, Vec::new());
    let group = finder.groups() - 1;
    if group > 1 {
        let problem = "regular expression has more than one capturing group";
        return Err(context.error(format_args!("{problem}: {}", Quoted(args.text(1)))));
    }
    finder.for_each(args.text(0), limit, context.budget, |found| {
        all.extend(found.get(group).filter(|text| group == 0 || !text.is_empty()).map(Val::Text));
        context.budget.allocate(size_of::<Val<'_>>())
    })?;
    Ok(all)
}

/// A replacement as texts, each with the group that follows it.
fn pieces(replacement: &str, groups: usize) -> Result<Vec<(&str, Option<usize>)>, String> {
    let (mut pieces, mut rest) = (Vec::new(), replacement);
    while let Some(at) = rest.find('\\') {
        let invalid = |why| format!("invalid replacement string: '{replacement}' \\ {why}");
        pieces.push(match rest.as_bytes().get(at + 1) {
            Some(b'\\') => (&rest[..=at], None),
            Some(digit @ b'0'..=b'9') => match usize::from(digit - b'0') {
                group if group < groups => (&rest[..at], Some(group)),
                group => {
                    let has = format!("regex has only {} group(s)", groups - 1);
                    return Err(format!("replacement string references group {group} but {has}"));
                }
            },
            Some(_) => return Err(invalid("must be followed by a digit or \\")),
            None => return Err(invalid("not allowed at end")),
        });
        rest = &rest[at + 2..];
    }
    pieces.push((rest, None));
    Ok(pieces)
}

fn replace<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let (text, limit) = (args.text(0), args.int(3).and_then(|count| usize::try_from(count).ok()));
    if limit == Some(0) {
        return Ok(args.get(0));
    }
    let finder = finder(context, args.text(1))?;
    let (pieces, mut parts, mut copied) = (pieces(args.text(2), finder.groups()), Vec::new(), 0);
    finder.for_each(text, limit, context.budget, |found| {
        parts.push(&text[copied..found.whole().start]);
        copied = found.whole().end;
        for (literal, group) in pieces.iter().flatten() {
            context.budget.allocate(3 * size_of::<&str>())?;
            parts.extend([*literal, group.and_then(|group| found.get(group)).unwrap_or("")]);
        }
        context.budget.allocate(size_of::<&str>())
    })?;
    // A fault in the replacement shows only if there is something to replace.
    if let (Err(problem), false) = (pieces, parts.is_empty()) {
        return Err(context.error(problem));
    }
    context.concat(parts.iter().copied().chain([&text[copied..]]))
}
