//! What a [rewritten](super::source) script calls.

use std::rc::Rc;

use mlua::{Lua, Result, Table};

use super::call::{self, Builtin, Call, Returned, fail, type_of};
use super::tables::Ordered;
use super::{State, numbers};

const MAX_NESTED_CALLS: usize = 256;
/// The value of `__concat .. b`, which holds `b` until `a` is joined to it.
const RIGHT_OPERAND: &str = "right operand";
/// The metatable of `a % __modulo`, which holds `a` while `b` is worked out.
const DIVIDEND: &str = "dividend";

pub(super) fn open(lua: &Lua, state: &Rc<State>) -> Result<()> {
    let with = |metamethod: Builtin| -> Result<Table> {
        let (table, metatable) = (lua.create_table()?, lua.create_table()?);
        call::add(lua, state, &metatable, &[metamethod])?;
        table.set_metatable(Some(metatable)).map(|()| table)
    };
    lua.set_named_registry_value(RIGHT_OPERAND, with(("__concat", concatenate))?)?;
    let remainder: Builtin =
        ("__mod", |call| numbers::remainder(call, &call.table(1)?.raw_get(1)?, call.get(2)));
    lua.set_named_registry_value(DIVIDEND, with(remainder)?.metatable())?;
    let globals = lua.globals();
    globals.raw_set("__modulo", with(("__mod", hold_dividend))?)?;
    globals.raw_set("__concat", with(("__concat", hold_right_operand))?)?;
    globals.raw_set("__length", with(("__pow", negated_length))?)?;
    call::add(
        lua,
        state,
        &globals,
        &[("__arguments", arguments), ("__table", table), ("__enter", enter), ("__number", number)],
    )
}

fn hold_dividend(call: &Call<'_>) -> Returned {
    let holder = call.lua.create_sequence_from([call.get(1)])?;
    holder.set_metatable(call.lua.named_registry_value(DIVIDEND)?)?;
    call.give(holder)
}

fn hold_right_operand(call: &Call<'_>) -> Returned {
    let holder: Table = call.lua.named_registry_value(RIGHT_OPERAND)?;
    holder.raw_set(1, call.get(2))?;
    call.give(holder)
}

fn concatenate(call: &Call<'_>) -> Returned {
    let (left, right) = (call.get(1), call.table(2)?.raw_get(1)?);
    match (call.bytes_of(left)?, call.bytes_of(&right)?) {
        (Some(left), Some(right)) => call.give_string([left, right].concat()),
        _ => fail(format_args!("attempt to concatenate {} and {}", type_of(left), type_of(&right))),
    }
}

fn negated_length(call: &Call<'_>) -> Returned {
    let length = match call.get(2) {
        mlua::Value::String(text) => text.as_bytes().len() as f64,
        mlua::Value::Table(table) => Ordered::of(call, table)?.length()? as f64,
        other => return fail(format_args!("attempt to get length of a {} value", type_of(other))),
    };
    call.give(-length)
}

fn table(call: &Call<'_>) -> Returned {
    Ordered::adopt(call, call.table(1)?, call.get(2).as_table())?;
    call.give(call.get(1))
}

fn arguments(call: &Call<'_>) -> Returned {
    let table = call.lua.create_sequence_from(&call.arguments)?;
    table.raw_set("n", call.count())?;
    Ordered::of(call, &table)?;
    call.give(&table)
}

fn enter(call: &Call<'_>) -> Returned {
    match call.lua.inspect_stack(MAX_NESTED_CALLS + 1, |_| ()) {
        Some(()) => fail(format_args!("stack overflow: more than {MAX_NESTED_CALLS} nested calls")),
        None => call.give(()),
    }
}

fn number(call: &Call<'_>) -> Returned {
    match numbers::of(call.get(1)) {
        Some(number) => call.give(number),
        None => fail(format_args!("`for` needs numbers, but got {}", type_of(call.get(1)))),
    }
}
