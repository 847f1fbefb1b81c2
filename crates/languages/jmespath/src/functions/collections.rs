//! Kyverno's functions on lists and maps.

use portcullis_go::float::Shortest;

use super::{
    ARRAY, Call, Function, OBJECT, Outcome, Parameter, STRING, STRING_OR_NUMBER, Type, integer,
    scalar_text,
};
use crate::Val;
use crate::value::BYTES_PER_STEP;

const COLLECTION: Parameter = &[Type::Object, Type::Array];

pub(super) const FUNCTIONS: &[Function] = &[
    ("items", &[COLLECTION, STRING, STRING], items),
    ("label_match", &[OBJECT, OBJECT], label_match),
    ("lookup", &[COLLECTION, STRING_OR_NUMBER], lookup),
    ("object_from_lists", &[ARRAY, ARRAY], object_from_lists),
];

fn items<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    let by_index = call.value(0).items().enumerate().map(|(index, item)| (index.into(), item));
    let by_key = call.value(0).entries().map(|(key, value)| (key.into(), value));
    let mut pairs = call.env.gather();
    for (key, value) in by_index.chain(by_key) {
        pairs.push(call.env.map([(call.text(1), key), (call.text(2), value)])?)?;
    }
    Ok(pairs.into_list()?)
}

/// Whether the second map has all entries of the first.
fn label_match<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    for (key, wanted) in call.value(0).entries() {
        call.charge(1 + key.len() / BYTES_PER_STEP)?;
        match call.value(1).find(key) {
            Some(found) if found.equals(wanted, call.env.budget)? => {}
            _ => return Ok(false.into()),
        }
    }
    Ok(true.into())
}

fn lookup<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    let (collection, key) = (call.value(0), call.value(1));
    if collection.is_map() {
        return Ok(collection.get(key.as_str().ok_or_else(|| call.wrong_type(1, "String"))?));
    }
    let number = key.as_number().ok_or_else(|| call.wrong_type(1, "Number"))?;
    let index = integer(number).ok_or_else(|| {
        let cause = if number.fract() == 0.0 {
            "number is outside the range of integer numbers"
        } else {
            "expected an integer number but got"
        };
        call.error(format_args!("argument #2: {cause}: {}", Shortest(number)))
    })?;
    Ok(usize::try_from(index).ok().and_then(|index| collection.item(index)).unwrap_or(Val::NULL))
}

fn object_from_lists<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    let mut entries = call.env.gather();
    for (index, key) in call.value(0).items().enumerate() {
        let key = scalar_text(call.env, key)?.ok_or_else(|| call.wrong_type(0, "StringArray"))?;
        entries.push((key, call.value(1).item(index).unwrap_or(Val::NULL)))?;
    }
    Ok(entries.into_map()?)
}
