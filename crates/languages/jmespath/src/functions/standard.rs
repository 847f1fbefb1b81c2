//! The functions of JMESPath itself. Its `sum` gives way to Kyverno's.

use std::cmp::Ordering;

use portcullis_go::float;
use portcullis_value::View;

use super::{ANY, ARRAY, Call, Function, NUMBER, OBJECT, Outcome, Parameter, STRING, Type};
use crate::env::sorting_steps;
use crate::value::BYTES_PER_STEP;
use crate::{Error, Val};

const REFERENCE: Parameter = &[Type::Reference];
const SEQUENCE: Parameter = &[Type::Array, Type::String];
const ORDERED: Parameter = &[Type::Numbers, Type::Strings];

pub(super) const FUNCTIONS: &[Function] = &[
    ("abs", &[NUMBER], |call| Ok(call.number(0).abs().into())),
    ("avg", &[&[Type::Numbers]], |call| {
        let sum = call.value(0).items().filter_map(Val::as_number).fold(0.0, |sum, n| sum + n);
        Ok((sum / call.value(0).count() as f64).into())
    }),
    ("ceil", &[NUMBER], |call| Ok(call.number(0).ceil().into())),
    ("contains", &[SEQUENCE, ANY], contains),
    ("ends_with", &[STRING, STRING], |call| Ok(call.text(0).ends_with(call.text(1)).into())),
    ("floor", &[NUMBER], |call| Ok(call.number(0).floor().into())),
    ("join", &[STRING, &[Type::Strings]], join),
    ("keys", &[OBJECT], |call| {
        Ok(call.env.list(call.value(0).entries().map(|(key, _)| key.into()))?)
    }),
    ("length", &[&[Type::String, Type::Array, Type::Object]], |call| {
        Ok((call.value(0).count() + call.text(0).chars().count()).into())
    }),
    ("map", &[REFERENCE, ARRAY], |call| {
        let mut results = call.env.gather();
        for item in call.value(1).items() {
            results.push(call.apply(0, item)?)?;
        }
        Ok(results.into_list()?)
    }),
    ("max", &[ORDERED], |call| extreme(call, Ordering::Greater)),
    ("max_by", &[ARRAY, REFERENCE], |call| extreme(call, Ordering::Greater)),
    ("merge", &[], merge),
    ("min", &[ORDERED], |call| extreme(call, Ordering::Less)),
    ("min_by", &[ARRAY, REFERENCE], |call| extreme(call, Ordering::Less)),
    ("not_null", &[], |call| {
        Ok(one_or_more(call)?.iter().copied().find(|value| !value.is_null()).unwrap_or(Val::NULL))
    }),
    ("reverse", &[SEQUENCE], |call| match call.value(0) {
        list if list.is_list() => Ok(call.env.list(list.items().rev())?),
        _ => call.string(&String::from_iter(call.parsed(0)?.chars().rev())),
    }),
    ("sort", &[&[Type::Strings, Type::Numbers]], sort),
    ("sort_by", &[ARRAY, REFERENCE], sort),
    ("starts_with", &[STRING, STRING], |call| Ok(call.text(0).starts_with(call.text(1)).into())),
    ("to_array", &[ANY], |call| match call.value(0) {
        list if list.is_list() => Ok(list),
        other => Ok(call.env.list([other])?),
    }),
    ("to_number", &[ANY], |call| match call.value(0) {
        number if number.as_number().is_some() => Ok(number),
        _ => Ok(float::parse(call.parsed(0)?).map_or(Val::NULL, Val::from)),
    }),
    ("to_string", &[ANY], to_string),
    ("type", &[ANY], |call| {
        Ok(Val::from(match call.value(0).view() {
            View::Null => "null",
            View::Bool(_) => "boolean",
            View::Int(_) | View::Float(_) => "number",
            View::Text(_) => "string",
            View::List => "array",
            View::Map => "object",
        }))
    }),
    ("values", &[OBJECT], |call| {
        Ok(call.env.list(call.value(0).entries().map(|(_, value)| value))?)
    }),
];

fn one_or_more<'a, 'c>(call: &Call<'a, 'c>) -> Result<&'c [Val<'a>], Error> {
    if call.values.is_empty() { Err(Error::failed("Invalid arity.")) } else { Ok(call.values) }
}

fn contains<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    let (whole, part) = (call.value(0), call.value(1));
    for item in whole.items() {
        if item.equals(part, call.env.budget)? {
            return Ok(true.into());
        }
    }
    Ok(whole.as_str().zip(part.as_str()).is_some_and(|(whole, part)| whole.contains(part)).into())
}

fn join<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    let (separator, pieces) = (call.text(0), call.value(1).items().filter_map(Val::as_str));
    call.env.budget.afford(pieces.clone().map(|piece| piece.len() + separator.len()).sum())?;
    call.string(&Vec::from_iter(pieces).join(separator))
}

fn merge<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    // Kyverno crashes here, so there is no answer that an expression could go on from.
    if let Some(other) = one_or_more(call)?.iter().find(|value| !value.is_map()) {
        return Err(Error::Unsupported(format!(
            "merge of {}, which is no object",
            other.go_text()
        )));
    }
    Ok(call.env.map(call.values.iter().flat_map(|map| map.entries()))?)
}

fn to_string<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    match call.value(0) {
        text if text.as_str().is_some() => Ok(text),
        other => call.string(&other.json_text(call.env.budget)?),
    }
}

/// What an item is ordered by. The keys of one list are all numbers or all strings.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Key<'a> {
    Number(f64),
    Text(&'a str),
}

impl Key<'_> {
    fn bytes(self) -> usize {
        if let Self::Text(text) = self { text.len() } else { 0 }
    }

    fn is_nan(self) -> bool {
        matches!(self, Self::Number(number) if number.is_nan())
    }
}

/// The items with their keys. `later_error` stands for whatever is wrong after the first item.
fn keyed<'a>(
    call: &Call<'a, '_>,
    later_error: Option<&str>,
) -> Result<Vec<(Key<'a>, Val<'a>)>, Error> {
    let items = call.value(0).items();
    call.env.budget.afford(items.len() * size_of::<(Key<'_>, Val<'_>)>())?;
    let mut keyed: Vec<(Key<'a>, _)> = Vec::with_capacity(items.len());
    for item in items {
        let first = keyed.first().map(|(key, _)| *key);
        let later_error = later_error.filter(|_| first.is_some());
        let value = match (call.values.len() > 1).then(|| call.apply(1, item)) {
            Some(Err(Error::Failed(_))) if later_error.is_some() => Val::NULL,
            applied => applied.unwrap_or(Ok(item))?,
        };
        let (number, text) = (value.as_number().map(Key::Number), value.as_str().map(Key::Text));
        let key = match first {
            None => number.or(text).ok_or("invalid type, must be number of string"),
            Some(Key::Number(_)) => number.ok_or("invalid type, must be number"),
            Some(Key::Text(_)) => text.ok_or("invalid type, must be string"),
        };
        let key = key.map_err(|cause| Error::failed(later_error.unwrap_or(cause)))?;
        call.charge(1 + key.bytes() / BYTES_PER_STEP)?;
        keyed.push((key, item));
    }
    Ok(keyed)
}

/// The first item that no other is `beyond`. A lone item's key is not looked at.
fn extreme<'a>(call: &Call<'a, '_>, beyond: Ordering) -> Outcome<'a> {
    if call.value(0).count() < 2 {
        return Ok(call.value(0).item(0).unwrap_or(Val::NULL));
    }
    let best = keyed(call, None)?
        .into_iter()
        .reduce(|best, next| if next.0.partial_cmp(&best.0) == Some(beyond) { next } else { best });
    Ok(best.map_or(Val::NULL, |(_, item)| item))
}

fn sort<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    if call.value(0).count() < 2 {
        return Ok(call.value(0));
    }
    let mut keyed = keyed(call, Some("error in sort_by comparison"))?;
    call.charge(sorting_steps(keyed.len(), keyed.iter().map(|(key, _)| key.bytes()).sum()))?;
    keyed.sort_by(|(a, _), (b, _)| a.partial_cmp(b).unwrap_or_else(|| b.is_nan().cmp(&a.is_nan())));
    Ok(call.env.list(keyed.into_iter().map(|(_, item)| item))?)
}
