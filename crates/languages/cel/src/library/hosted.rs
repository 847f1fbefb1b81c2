//! Functions whose code is the host's.

use base64::prelude::{BASE64_STANDARD, Engine};
use portcullis_value::Value;

use super::{Args, Library, Overload};
use crate::runtime::{Context, Fault, Map, NO_OVERLOAD, Object, Outcome, Timestamp, Val};
use crate::{EvalError, Output, Type};

impl Library {
    /// Functions that the activation's [`Host`](crate::Host) runs, by name and signature, such as
    /// `("tag", "example.Image.() -> string")`. A type with a dot is the host's own. Its values are maps
    /// to the host, and expressions cannot look into them. Bytes go both ways as Base64, and timestamps as
    /// RFC 3339.
    pub fn of_host(functions: &[(&'static str, &'static str)]) -> Self {
        let mut library = Self::default();
        for (name, signature) in functions {
            library.add(name, signature, |_, _| Err(NO_OVERLOAD)).is_hosted = true;
        }
        library
    }
}

#[inline(never)]
pub(super) fn call<'a>(context: &Context<'a>, overload: &Overload, args: &Args<'a>) -> Outcome<'a> {
    let host = context.host.ok_or(Fault::Aborted)?;
    let to_json =
        |value: &Val<'a>| match (Output { value: *value, budget: context.budget }).to_json() {
            Ok(json) => Ok(json),
            Err(EvalError::Exhausted(exhausted)) => Err(exhausted.into()),
            Err(error) => Err(context.error(error)),
        };
    let arguments = args.all().iter().map(to_json).collect::<Result<Vec<_>, _>>()?;
    let result = host.call(overload.name, &arguments).or(Err(Fault::Aborted))?;
    let value = copy(context, result.map_err(|error| context.error(error))?.root())?;
    match (&overload.result, value) {
        (Type::Opaque(name), Val::Map(fields)) => {
            context.keep(Object { name, fields: Map::Built(fields) }).map(Val::Object)
        }
        (Type::Bytes, Val::Text(text)) => {
            context.concat_bytes(&BASE64_STANDARD.decode(text).or(Err(NO_OVERLOAD))?, &[])
        }
        (Type::Timestamp, Val::Text(text)) => {
            Timestamp::parse(text).ok_or(NO_OVERLOAD)?.map(Val::Timestamp)
        }
        _ => Ok(value),
    }
}

/// Into the arena. A document's keys are in order already, and its depth is bounded.
fn copy<'a>(context: &Context<'a>, value: Value<'_>) -> Outcome<'a> {
    context.budget.charge(1)?;
    Ok(match Val::from(value) {
        Val::Bool(flag) => Val::Bool(flag),
        Val::Int(number) => Val::Int(number),
        Val::Double(number) => Val::Double(number),
        Val::Text(text) => Val::Text(context.copy(text)?),
        Val::InputList(list) => {
            let mut items = context.builder();
            list.items().try_for_each(|item| items.push(copy(context, item)?))?;
            Val::List(items.finish())
        }
        Val::InputMap(map) => {
            let mut entries = context.builder();
            for (key, value) in map.entries() {
                entries.push((Val::Text(context.copy(key)?), copy(context, value)?))?;
            }
            Val::Map(entries.finish())
        }
        _ => Val::Null,
    })
}
