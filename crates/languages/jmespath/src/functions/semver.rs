//! Kyverno's ranges of versions, such as `>=1.2.0 <2.0.0 || 3.x`.

use std::cmp::Ordering;

use portcullis_go::quote::excerpt;
use portcullis_go::semver::{Semver, parse};

use super::{Call, Function, Outcome, STRING};
use crate::Error;

pub(super) const FUNCTIONS: &[Function] = &[("semver_compare", &[STRING, STRING], compare)];

/// What is no version counts as 0.0.0.
fn compare<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    let (written, range) = (call.parsed(0)?, call.text(1));
    call.charge(range.len().saturating_mul(8 + written.len() / 64))?;
    call.env.budget.afford(range.len() * size_of::<String>())?;
    let (version, words) = (parse(written).unwrap_or_default(), words(range));
    let is_bar = |word: &String| word == "||";
    if words.first().is_some_and(is_bar) {
        return Err(Error::failed("First element in range is '||'"));
    }
    if words.last().is_none_or(is_bar) {
        return Err(Error::failed("Last element in range is '||'"));
    }
    let mut any_holds = false;
    for alternative in words.split(is_bar) {
        if alternative.is_empty() {
            return Err(Error::Unsupported("a range of versions with `|| ||`".into()));
        }
        let all = |so_far, word: &String| holds(&version, word).map(|holds| so_far && holds);
        any_holds |= alternative.iter().try_fold(true, all).map_err(Error::Failed)?;
    }
    Ok(any_holds.into())
}

/// A space ends a word, except after an operator. Words of one byte are lost, as in Kyverno.
fn words(range: &str) -> Vec<String> {
    let (mut words, mut word, mut length) = (Vec::new(), String::new(), 0);
    for piece in range.split(' ') {
        word.push_str(piece);
        length += piece.len() + 1;
        if !word.ends_with(['<', '>', '=']) {
            let (word, length) = (std::mem::take(&mut word), std::mem::take(&mut length));
            words.extend((length > 2).then_some(word));
        }
    }
    words.extend((length > 2).then_some(word));
    words
}

fn holds(version: &Semver<'_>, word: &str) -> Result<bool, String> {
    let no_version = || format!("Could not get version from string: {}", excerpt(word));
    let (operator, bound) =
        word.split_at(word.find(|c: char| c.is_ascii_digit()).ok_or_else(no_version)?);
    let refusal = |cause| format!("Could not parse Range {}: {cause}", excerpt(word));
    let unreadable = |cause: &str| {
        refusal(format!("Could not parse version {} in {}: {cause}", excerpt(bound), excerpt(word)))
    };
    let test: fn(Ordering) -> bool = match operator.trim() {
        "" | "=" | "==" => Ordering::is_eq,
        "!" | "!=" => Ordering::is_ne,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        // Before a wildcard, Kyverno takes an unknown operator such as `^` for equality with its start.
        _ if word.contains('x') => {
            let start = wildcard_start(bound);
            return Ok(version.compare(&parse(&start).map_err(|why| unreadable(&why))?).is_eq());
        }
        other => {
            let (other, word) = (excerpt(other), excerpt(word));
            return Err(refusal(format!("Could not parse comparator {other} in {word}")));
        }
    };
    if !word.contains('x') {
        return Ok(test(version.compare(&parse(bound).map_err(|why| unreadable(&why))?)));
    }
    let start = wildcard_start(bound);
    let start = parse(&start).map_err(|why| unreadable(&why))?;
    if let "<" | ">=" = operator.trim() {
        return Ok(test(version.compare(&start)));
    }
    // `1.x` ends before 2.0.0. Both `1.2.x` and `1.x.x` end before the next minor version.
    let place = match bound.split('.').count() {
        parts @ (2 | 3) if bound.ends_with(".x") => parts - 2,
        _ => return Err(unreadable("an `x` may only stand for the last number")),
    };
    let mut end = start;
    end.numbers[place] = end.numbers[place].saturating_add(1);
    let order = match (version.compare(&start), version.compare(&end)) {
        (Ordering::Less, _) => Ordering::Less,
        (_, Ordering::Less) => Ordering::Equal,
        _ => Ordering::Greater,
    };
    // Kyverno wants a version that is not `1.x` to be both below and above it.
    Ok(!operator.contains('!') && test(order))
}

/// The first version that a wildcard stands for.
fn wildcard_start(bound: &str) -> String {
    let start = bound.replacen(".x.x", ".x", 1).replacen(".x", ".0", 1);
    if start.split('.').count() == 2 { start + ".0" } else { start }
}
