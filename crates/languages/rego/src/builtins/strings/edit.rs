//! Making new strings from old ones.

use portcullis_go::text::{lower, upper};

use crate::builtins::text::{Text, from_bytes, to_bytes};
use crate::builtins::{Args, Builtin, Call, Fault, Outcome};
use crate::value::Heap;

pub(crate) const BUILTINS: &[Builtin] = &[
    Builtin::new("concat", 2, concat),
    Builtin::new("lower", 1, |call, args| map_characters(call, args, lower)),
    Builtin::new("upper", 1, |call, args| map_characters(call, args, upper)),
    Builtin::new("replace", 3, replace),
    Builtin::new("strings.replace_n", 2, replace_n),
    Builtin::new("strings.reverse", 1, |call, args| {
        Ok(call.string(&args.parsed(call, 0)?.chars().rev().collect::<String>())?)
    }),
];

fn concat<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let (separator, items) = (args.str(0)?, args.sequence(1)?);
    let mut joined = Text::new(call);
    for (index, item) in items.iter().enumerate() {
        let piece = item.as_str().ok_or_else(|| args.bad_element(1, "string", item))?;
        if items.len() == 1 {
            return Ok(item);
        } else if index > 0 {
            joined.push(separator)?;
        }
        joined.push(piece)?;
    }
    joined.finish()
}

fn map_characters<'a>(heap: &Heap<'a>, args: Args<'a, '_>, map: fn(char) -> char) -> Outcome<'a> {
    let text = args.parsed(heap, 0)?;
    if text.chars().all(|c| map(c) == c) {
        return Ok(args[0]);
    }
    Ok(heap.string(&text.chars().map(map).collect::<String>())?)
}

fn replace<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let (text, old, new) = (args.scanned(call, 0)?, args.scanned(call, 1)?, args.str(2)?);
    if old.is_empty() {
        return replace_all(call, text, &[(old, new)]);
    }
    // Policies often drop a unit this way, which needs no copy.
    if let (Some(stem), "") = (text.strip_suffix(old), new)
        && old.bytes().next().is_some_and(|first| !stem.as_bytes().contains(&first))
    {
        return Ok(stem.into());
    }
    let (mut replaced, mut copied) = (Text::new(call), 0);
    for (at, _) in text.match_indices(old) {
        replaced.push(&text[copied..at])?;
        replaced.push(new)?;
        copied = at + old.len();
    }
    if copied == 0 {
        return Ok(args[0]);
    }
    replaced.push(&text[copied..])?;
    replaced.finish()
}

fn replace_n<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let (patterns, text) = (args.object(0)?, args.str(1)?);
    let not_text =
        |what| Fault::in_operand(0, &format!("non-string {what} found in pattern object"));
    let mut pairs = Vec::new();
    for (old, new) in patterns.iter() {
        call.charge(1)?;
        let old = old.as_str().ok_or_else(|| not_text("key"))?;
        pairs.push((old, new.as_str().ok_or_else(|| not_text("value"))?));
    }
    replace_all(call, text, &pairs)
}

/// At each place the first pair that matches wins. An empty one, which sorts first, matches between
/// any two bytes, even inside a character, and then lets the others try.
fn replace_all<'a>(heap: &Heap<'a>, text: &str, pairs: &[(&str, &str)]) -> Outcome<'a> {
    let (between, pairs) = match pairs {
        [("", between), others @ ..] => (*between, others),
        _ => ("", pairs),
    };
    let mut replaced = Vec::new();
    let mut push =
        |piece: &[u8]| heap.reserve(piece.len()).map(|()| replaced.extend_from_slice(piece));
    heap.charge(pairs.len())?;
    let cost: usize = pairs.iter().map(|pair| 1 + pair.0.len() / 32).sum();
    let (between, text) = (to_bytes(between), to_bytes(text));
    let mut rest = &*text;
    push(&between)?;
    while !rest.is_empty() {
        heap.charge(1 + cost / 4)?;
        let (length, new) = match pairs.iter().find(|pair| rest.starts_with(pair.0.as_bytes())) {
            Some((old, new)) => (old.len(), to_bytes(new)),
            None => (1, rest[..1].into()),
        };
        push(&new)?;
        push(&between)?;
        rest = &rest[length..];
    }
    Ok(from_bytes(heap, &replaced)?.into())
}
