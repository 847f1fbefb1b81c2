//! Kyverno's functions on regular expressions and wildcards.

use std::borrow::Cow;
use std::sync::OnceLock;

use portcullis_re2::{Finder, Matcher, Pattern, cached_finder, cached_matcher, push_literal};
use portcullis_value::View;
use ring::digest::{Context, SHA256};

use super::{Call, Function, Outcome, STRING, STRING_OR_NUMBER, scalar_text};
use crate::expression::Node;
use crate::{Env, Error};

pub(super) const FUNCTIONS: &[Function] = &[
    ("pattern_match", &[STRING, STRING_OR_NUMBER], |call| is_match(call, from_wildcard)),
    ("random", &[STRING], |call| call.string(&random(call.env, call.text(0))?)),
    ("regex_match", &[STRING, STRING_OR_NUMBER], |call| is_match(call, |pattern| pattern.into())),
    ("regex_replace_all", &[STRING, STRING_OR_NUMBER, STRING_OR_NUMBER], |call| {
        replace_all(call, text(call, 2)?)
    }),
    ("regex_replace_all_literal", &[STRING, STRING_OR_NUMBER, STRING_OR_NUMBER], |call| {
        replace_all(call, &text(call, 2)?.replace('$', "$$"))
    }),
];

/// A literal pattern, from its first use on. Other patterns, and large ones, have the thread's cache.
#[derive(Default)]
pub(super) struct Compiled {
    matcher: OnceLock<Matcher>,
    finder: OnceLock<Finder>,
}

fn compiled<'a, T: Clone>(
    call: &Call<'a, '_>,
    kept: &'a OnceLock<T>,
    size: fn(&T) -> usize,
    compile: impl FnOnce() -> Result<T, Error>,
) -> Result<Cow<'a, T>, Error> {
    const MAX_KEPT_BYTES: usize = 64 << 10;
    if let Some(known) = kept.get() {
        return Ok(Cow::Borrowed(known));
    }
    let new = compile()?;
    let is_literal = match call.site.arguments.first() {
        Some(Node::Literal(document)) => matches!(document.root().view(), View::Text(_)),
        other => matches!(other, Some(Node::Text(_))),
    };
    Ok(if is_literal && size(&new) <= MAX_KEPT_BYTES {
        Cow::Borrowed(kept.get_or_init(|| new))
    } else {
        Cow::Owned(new)
    })
}

fn refusal(error: &portcullis_re2::Error) -> Error {
    if error.is_over_limit() {
        return Error::Unsupported(format!("this pattern: {error}"));
    }
    Error::Failed(format!("error parsing regexp: {error}"))
}

fn text<'a>(call: &Call<'a, '_>, place: usize) -> Result<&'a str, Error> {
    Ok(scalar_text(call.env, call.value(place))?.unwrap_or(""))
}

fn from_wildcard(wildcard: &str) -> Cow<'_, str> {
    let mut pattern = String::from("(?s)^");
    for c in wildcard.chars() {
        match c {
            '*' => pattern.push_str(".*"),
            '?' => pattern.push('.'),
            _ => push_literal(&mut pattern, c),
        }
    }
    (pattern + "$").into()
}

fn is_match<'a>(call: &Call<'a, '_>, translate: fn(&str) -> Cow<'_, str>) -> Outcome<'a> {
    let budget = call.env.budget;
    let matcher = compiled(call, &call.site.compiled.matcher, Matcher::size, || {
        cached_matcher(&translate(call.text(0)), budget)?.map_err(|error| refusal(&error))
    })?;
    Ok(matcher.is_match_within(text(call, 1)?, budget)?.into())
}

fn replace_all<'a>(call: &Call<'a, '_>, template: &str) -> Outcome<'a> {
    let budget = call.env.budget;
    let finder = compiled(call, &call.site.compiled.finder, Finder::size, || {
        cached_finder(call.text(0), budget)?.map_err(|error| match refusal(&error) {
            Error::Failed(cause) => call.error(cause),
            other => other,
        })
    })?;
    match finder.replace_all(text(call, 1)?, template, budget)? {
        Cow::Borrowed(same) => Ok(same.into()),
        Cow::Owned(replaced) => call.string(&replaced),
    }
}

/// A text that fits a pattern. Policies make passwords with it, so one must not give away the next.
pub fn random(env: &Env<'_>, pattern: &str) -> Result<String, Error> {
    const STEPS_PER_PATTERN_BYTE: usize = 64;
    if pattern.is_empty() {
        return Err(Error::failed("no pattern provided"));
    }
    env.budget.charge(pattern.len() * STEPS_PER_PATTERN_BYTE)?;
    let pattern = Pattern::parse(pattern).map_err(|error| refusal(&error))?;
    let mut seeded = Context::new(&SHA256);
    seeded.update(&env.seed);
    seeded.update(env.salt.as_bytes());
    let mut draw = |bound: u32| {
        let mut hash = seeded.clone();
        hash.update(&env.arena.draws.replace(env.arena.draws.get() + 1).to_be_bytes());
        let drawn =
            u64::from_be_bytes(hash.finish().as_ref().first_chunk().copied().unwrap_or([0; 8]));
        drawn.checked_rem(bound.into()).and_then(|rest| rest.try_into().ok()).unwrap_or(0)
    };
    Ok(pattern.example(&mut draw, env.budget)?)
}
