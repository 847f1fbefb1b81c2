//! Kyverno's functions on strings.

use portcullis_go::text::{lower, upper};
use portcullis_value::cut;

use super::{Call, Function, NUMBER, Outcome, STRING};
use crate::Val;

pub(super) const FUNCTIONS: &[Function] = &[
    ("compare", &[STRING, STRING], |call| Ok((call.text(0).cmp(call.text(1)) as i64).into())),
    ("equal_fold", &[STRING, STRING], |call| {
        Ok(call.parsed(0)?.chars().map(fold).eq(call.parsed(1)?.chars().map(fold)).into())
    }),
    ("path_canonicalize", &[STRING], canonicalize),
    ("replace", &[STRING, STRING, STRING, NUMBER], |call| {
        replace(call, if call.number(3) <= -1.0 { usize::MAX } else { count(call.number(3)) })
    }),
    ("replace_all", &[STRING, STRING, STRING], |call| replace(call, usize::MAX)),
    ("split", &[STRING, STRING], |call| {
        Ok(match (call.text(0), call.text(1)) {
            (text, "") => call.env.list(text.split_inclusive(|_| true).map(Val::from))?,
            (text, separator) => call.env.list(text.split(separator).map(Val::from))?,
        })
    }),
    ("to_boolean", &[STRING], |call| match call.text(0) {
        text if text.eq_ignore_ascii_case("true") => Ok(true.into()),
        text if text.eq_ignore_ascii_case("false") => Ok(false.into()),
        text => Err(call.error(format_args!(
            "lowercase argument must be 'true' or 'false' (provided: '{}')",
            cut(text, 256)
        ))),
    }),
    ("to_lower", &[STRING], |call| {
        call.string(&String::from_iter(call.parsed(0)?.chars().map(lower)))
    }),
    ("to_upper", &[STRING], |call| {
        call.string(&String::from_iter(call.parsed(0)?.chars().map(upper)))
    }),
    ("trim", &[STRING, STRING], |call| {
        let mut unwanted = Vec::from_iter(call.parsed(1)?.chars());
        unwanted.sort_unstable();
        Ok(call.parsed(0)?.trim_matches(|c| unwanted.binary_search(&c).is_ok()).into())
    }),
    ("trim_prefix", &[STRING, STRING], |call| {
        Ok(call.text(0).strip_prefix(call.text(1)).unwrap_or(call.text(0)).into())
    }),
    ("truncate", &[STRING, NUMBER], |call| {
        let text = call.text(0);
        let end = text.char_indices().nth(count(call.number(1)));
        Ok(end.map_or(text, |(end, _)| &text[..end]).into())
    }),
];

/// The same character for all that differ only in case. Turkish `ı` and `İ` stand alone.
fn fold(c: char) -> char {
    if matches!(c, 'ı' | 'İ') { c } else { lower(upper(c)) }
}

#[expect(clippy::cast_possible_truncation, reason = "Go drops the fraction")]
fn count(number: f64) -> usize {
    number as usize
}

fn replace<'a>(call: &Call<'a, '_>, most: usize) -> Outcome<'a> {
    let (text, old, new) = (call.text(0), call.text(1), call.text(2));
    let places = text.matches(old).take(most).count();
    call.charge(2 * places)?;
    call.env.budget.afford(places.saturating_mul(new.len()).saturating_add(text.len()))?;
    if places == 0 { Ok(text.into()) } else { call.string(&text.replacen(old, new, places)) }
}

/// The shortest path that means the same, without looking at any disk.
fn canonicalize<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    let path = call.parsed(0)?;
    let root = if path.starts_with('/') { "/" } else { "" };
    call.env.budget.afford(path.len() * size_of::<&str>() / 2)?;
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if !root.is_empty() || names.last().is_some_and(|last| *last != "..") => {
                names.pop();
            }
            _ => names.push(name),
        }
    }
    let clean = format!("{root}{}", names.join("/"));
    call.string(if clean.is_empty() && !path.is_empty() { "." } else { &clean })
}
