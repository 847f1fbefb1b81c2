//! The `string` library.

use mlua::{MultiValue, Nil, Result, Table, Value};

use super::call::{self, Builtin, Call, Returned, fail, is_true};
use super::pattern::{Capture, Found, Pattern};
use super::{format, numbers};

const MAX_ARGUMENT_BYTES: usize = 1_000_000;

pub(super) const LIBRARY: &[Builtin] = &[
    ("byte", byte),
    ("char", from_bytes),
    ("find", find),
    ("format", |call| call.give_string(format::format(call, &argument(call, 1)?)?)),
    ("gfind", gmatch),
    ("gmatch", gmatch),
    ("len", |call| call.give(call.bytes(1)?.len())),
    ("lower", |call| change_case(call, |c| c.to_lowercase().next())),
    ("match", first_match),
    ("reverse", |call| call.give_string(Vec::from_iter(argument(call, 1)?.into_iter().rev()))),
    ("sub", sub),
    // Go leaves a letter whose capital is two letters.
    ("upper", |call| {
        change_case(call, |c| c.to_uppercase().next().filter(|_| c.to_uppercase().len() == 1))
    }),
];

fn argument(call: &Call<'_>, place: usize) -> Result<Vec<u8>> {
    match call.bytes(place)? {
        bytes if bytes.len() <= MAX_ARGUMENT_BYTES => Ok(bytes),
        _ => call.refuse(place, format_args!("Karmada takes at most {MAX_ARGUMENT_BYTES} bytes")),
    }
}

/// How many bytes lie up to and including a position, which counts from the end if it is negative.
fn through(position: i64, text: &[u8]) -> usize {
    let distance = usize::try_from(position.unsigned_abs()).unwrap_or(usize::MAX);
    if position < 0 { (text.len() + 1).saturating_sub(distance) } else { distance }
}

fn before(position: i64, text: &[u8]) -> usize {
    through(position, text).saturating_sub(1)
}

fn between(text: &[u8], first: i64, last: i64) -> &[u8] {
    text.get(before(first, text)..through(last, text).min(text.len())).unwrap_or_default()
}

fn sub(call: &Call<'_>) -> Returned {
    call.give_string(between(&argument(call, 1)?, call.integer(2)?, call.integer_or(3, -1)?))
}

/// With no position it gives every byte, and not only the first.
fn byte(call: &Call<'_>) -> Returned {
    let (text, first) = (argument(call, 1)?, call.integer_or(2, 1)?);
    let last = if call.count() == 2 { first } else { call.integer_or(3, -1)? };
    let bytes = if first == 0 { &[] } else { between(&text, first, last) };
    call.fit_on_stack(bytes.len())?;
    Ok(bytes.iter().map(|byte| Value::Integer((*byte).into())).collect())
}

fn from_bytes(call: &Call<'_>) -> Returned {
    let bytes = (1..=call.count()).map(|place| Ok(call.integer(place)?.to_le_bytes()[0]));
    call.give_string(bytes.collect::<Result<Vec<_>>>()?)
}

fn change_case(call: &Call<'_>, change: fn(char) -> Option<char>) -> Returned {
    let text = argument(call, 1)?;
    call.charge(text.len() / 4)?;
    let text = String::from_utf8_lossy(&text);
    call.give_string(String::from_iter(text.chars().map(|c| change(c).unwrap_or(c))))
}

fn captures(call: &Call<'_>, text: &[u8], found: &Found) -> Returned {
    call.fit_on_stack(found.captures.len())?;
    let value = |capture: &Capture| match capture {
        Capture::Position(offset) => Ok(Value::Number((offset + 1) as f64)),
        Capture::Text(range) => call.new_string(text.get(range.clone()).unwrap_or_default()),
    };
    found.captures.iter().map(value).collect()
}

fn captures_or_all(call: &Call<'_>, text: &[u8], found: &Found) -> Returned {
    if found.captures.is_empty() {
        return call.give_string(&text[found.range.clone()]);
    }
    captures(call, text, found)
}

fn find(call: &Call<'_>) -> Returned {
    let (text, written) = (argument(call, 1)?, argument(call, 2)?);
    if written.is_empty() {
        return call.give((1, 0));
    }
    let start = before(call.integer_or(3, 1)?, &text);
    let is_plain = call.count() == 4 && is_true(call.get(4));
    if is_plain && start > text.len() {
        return call.refuse(3, "it is beyond the end of the string");
    }
    let pattern =
        if is_plain { Pattern::plain(call, &written) } else { Pattern::parse(call, &written) };
    match pattern?.find(call, &text, start)? {
        Some(found) => {
            call.give((found.range.start + 1, found.range.end, captures(call, &text, &found)?))
        }
        None => call.give(Nil),
    }
}

/// Without a match it gives no value at all, not even nil.
fn first_match(call: &Call<'_>) -> Returned {
    let (text, pattern) = (argument(call, 1)?, Pattern::parse(call, &argument(call, 2)?)?);
    match pattern.find(call, &text, before(call.integer_or(3, 1)?, &text))? {
        Some(found) => captures_or_all(call, &text, &found),
        None => call.give(()),
    }
}

/// All matches are found at once. The iterator gets them as its argument, so only `for` can use it.
fn gmatch(call: &Call<'_>) -> Returned {
    let (text, pattern) = (argument(call, 1)?, Pattern::parse(call, &argument(call, 2)?)?);
    let (matches, mut start) = (call.lua.create_table()?, 0);
    while let Some(found) = pattern.find(call, &text, start)? {
        matches.raw_push(call.lua.create_sequence_from(captures_or_all(call, &text, &found)?)?)?;
        start = found.range.end.max(found.range.start + 1);
        if pattern.is_anchored {
            break;
        }
    }
    call.give((call::function(call.lua, call.state, ("gmatch", next_match))?, matches))
}

fn next_match(call: &Call<'_>) -> Returned {
    let Value::Table(matches) = call.get(1) else {
        return fail("in Karmada, the iterator of gmatch works only in a `for`");
    };
    let place = numbers::of(&matches.raw_get("done")?).unwrap_or(0.0) + 1.0;
    matches.raw_set("done", place)?;
    match matches.raw_get::<Option<Table>>(place)? {
        Some(values) => {
            call.fit_on_stack(values.raw_len()).and_then(|()| values.sequence_values().collect())
        }
        None => Ok(MultiValue::new()),
    }
}
