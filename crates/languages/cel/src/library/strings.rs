//! The standard string functions, and version 2 of cel-go's extension. Positions count characters.

use super::cost::{one_pass, scan, size, traversal, two_passes};
use super::overload::Run;
use super::{Args, Library};
use crate::runtime::{Context, Fault, NO_OVERLOAD, Outcome, Shown, Val, int};

pub(super) fn declare(library: &mut Library) {
    const TEST: &str = "string.(string) -> bool";
    let contains: Run = |_, args| test(args, |text, part| text.contains(part));
    let starts_with: Run = |_, args| test(args, |text, part| text.starts_with(part));
    let ends_with: Run = |_, args| test(args, |text, part| text.ends_with(part));
    library
        .add("contains", TEST, contains)
        .unguarded()
        .cost(|_, args, _| scan(size(args.get(0))) * scan(size(args.get(1))));
    library.add("startsWith", TEST, starts_with).unguarded().cost(one_pass);
    library.add("endsWith", TEST, ends_with).unguarded().cost(one_pass);

    library.add("charAt", "string.(int) -> string", char_at);
    for signature in ["string.(string) -> int", "string.(string, int) -> int"] {
        library.add("indexOf", signature, index_of).cost(traversal);
        library.add("lastIndexOf", signature, last_index_of).cost(traversal);
    }
    let changes: [(_, Run); 3] = [
        ("lowerAscii", |cx, args| cx.copy(&args.text(0).to_ascii_lowercase()).map(Val::Text)),
        ("upperAscii", |cx, args| cx.copy(&args.text(0).to_ascii_uppercase()).map(Val::Text)),
        ("trim", |_, args| Ok(Val::Text(args.text(0).trim()))),
    ];
    for (name, run) in changes {
        library.add(name, "string.() -> string", run).cost(one_pass);
    }
    library.add("replace", "string.(string, string) -> string", replace).cost(two_passes);
    library.add("replace", "string.(string, string, int) -> string", replace).cost(two_passes);
    library.add("split", "string.(string) -> list<string>", split).cost(two_passes);
    library.add("split", "string.(string, int) -> list<string>", split).cost(two_passes);
    library.add("substring", "string.(int) -> string", substring).cost(one_pass);
    library.add("substring", "string.(int, int) -> string", substring).cost(one_pass);
    for signature in ["list<string>.() -> string", "list<string>.(string) -> string"] {
        library.add("join", signature, join).cost(|_, _, joined| scan(2 * size(joined)));
    }
    library.add("strings.quote", "(string) -> string", quote).cost(one_pass);
}

pub(super) fn declare_json_patch(library: &mut Library) {
    let escape: Run = |cx, args| cx.text(args.text(0).replace('~', "~0").replace('/', "~1"));
    library.add("jsonpatch.escapeKey", "(string) -> string", escape).cost(one_pass);
}

fn test(args: &Args<'_>, holds: impl Fn(&str, &str) -> bool) -> Outcome<'static> {
    match (args.get(0), args.get(1)) {
        (Val::Text(text), Val::Text(part)) => Ok(Val::from(holds(text, part))),
        _ => Err(NO_OVERLOAD),
    }
}

/// The byte at which a character starts. The end counts as one.
fn byte_offset(text: &str, position: i64) -> Option<usize> {
    let starts = text.char_indices().map(|(offset, _)| offset);
    starts.chain([text.len()]).nth(position.try_into().ok()?)
}

fn out_of_range<'a>(context: &Context<'a>, position: i64) -> Fault<'a> {
    context.error(format_args!("index out of range: {position}"))
}

fn offset_of<'a>(context: &Context<'a>, text: &str, position: i64) -> Result<usize, Fault<'a>> {
    byte_offset(text, position).ok_or_else(|| out_of_range(context, position))
}

fn char_at<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let text = args.text(0);
    let rest = &text[offset_of(context, text, args.int(1).unwrap_or(0))?..];
    Ok(Val::Text(&rest[..rest.chars().next().map_or(0, char::len_utf8)]))
}

/// The position of what `find` finds, given the byte to search from.
fn search<'a>(
    context: &Context<'a>,
    args: &Args<'a>,
    from: i64,
    find: impl Fn(usize) -> Option<usize>,
) -> Outcome<'a> {
    let text = args.text(0);
    if args.text(1).is_empty() {
        return Ok(Val::Int(from));
    }
    match byte_offset(text, from) {
        None if from < 0 || context.plain => Err(out_of_range(context, from)),
        start => {
            let found = start.filter(|start| *start < text.len()).and_then(find);
            Ok(found.map_or(Val::Int(-1), |offset| int(text[..offset].chars().count())))
        }
    }
}

fn index_of<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let (text, part) = (args.text(0), args.text(1));
    search(context, args, args.int(2).unwrap_or(0), |start| Some(start + text[start..].find(part)?))
}

fn last_index_of<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let (text, part) = (args.text(0), args.text(1));
    let Some(from) = args.int(2) else {
        return Ok(text
            .rfind(part)
            .map_or(Val::Int(-1), |offset| int(text[..offset].chars().count())));
    };
    search(context, args, from, |start| {
        text[..text.floor_char_boundary(start + part.len())].rfind(part)
    })
}

/// A count for which any negative number means "no limit".
pub(super) fn limit(count: Option<i64>) -> Option<usize> {
    count?.try_into().ok()
}

fn replace<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let pieces = limit(args.int(3)).map_or(usize::MAX, |count| count.saturating_add(1));
    join_pieces(context, args.text(0).splitn(pieces, args.text(1)), args.text(2))
}

fn join_pieces<'a>(
    context: &Context<'a>,
    pieces: impl Iterator<Item = &'a str> + Clone,
    separator: &'a str,
) -> Outcome<'a> {
    context.concat(pieces.flat_map(|piece| [separator, piece]).skip(1))
}

fn split<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let (text, separator) = (args.text(0), args.text(1));
    let most = limit(args.int(2)).unwrap_or(usize::MAX);
    if separator.is_empty() {
        // Go gives the characters alone, where Rust adds an empty piece at each end.
        let pieces = text.splitn(most.saturating_add(1), "").skip(1);
        return context.list(pieces.filter(|piece| !piece.is_empty()).map(Val::Text));
    }
    context.list(text.splitn(most, separator).map(Val::Text))
}

fn substring<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let (text, start) = (args.text(0), args.int(1).unwrap_or(0));
    if let Some(end) = args.int(2).filter(|end| start > *end) {
        return Err(
            context.error(format_args!("invalid substring range. start: {start}, end: {end}"))
        );
    }
    let start = offset_of(context, text, start)?;
    let end = args.int(2).map_or(Ok(text.len()), |end| offset_of(context, text, end))?;
    Ok(Val::Text(&text[start..end]))
}

fn join<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let list = args.list(0);
    context.budget.charge(list.len())?;
    if let Some(other) = list.iter().find(|item| item.as_text().is_none()) {
        return Err(context.error(format_args!("join: invalid input: {}", Shown(other))));
    }
    join_pieces(context, list.iter().filter_map(Val::as_text), args.text(1))
}

fn quote<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let mut quoted = String::from('"');
    for c in args.text(0).chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".find(c) {
            Some(index) => quoted.extend(['\\', char::from(b"abfnrtv\\\""[index])]),
            None => quoted.push(c),
        }
    }
    context.text(quoted + "\"")
}
