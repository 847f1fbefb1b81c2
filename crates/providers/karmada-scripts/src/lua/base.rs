//! The globals that a script finds in Karmada.

use std::rc::Rc;

use mlua::{Error, Function, Lua, MultiValue, Nil, Result, Table, Value};
use portcullis_lua::UNAVAILABLE;
use portcullis_value::{cut, quote};

use super::call::{self, Builtin, Call, Failure, Returned, fail, is_true, type_of, unsupported};
use super::tables::{self, Ordered};
use super::{State, clock, kube, numbers, strings};

/// Those of Lua 5.2 that gopher-lua has too, and whose work is bounded.
const KEPT: [&str; 4] = ["_G", "math", "select", "type"];
const PRINTED_LINES: usize = 20;
const PRINTED_WIDTH: usize = 500;
// Keys in the registry.
const RAISED: &str = "raised";
const MODULES: &str = "modules";
const NEXT_ENTRY: &str = "next entry";
const NEXT_ITEM: &str = "next item";

const GLOBALS: &[Builtin] = &[
    ("assert", assert),
    ("error", error),
    ("ipairs", |call| iterate(call, NEXT_ITEM, Value::Integer(0))),
    ("next", next),
    ("pairs", |call| iterate(call, NEXT_ENTRY, Nil)),
    ("pcall", pcall),
    ("print", print),
    ("require", require),
    ("tonumber", numbers::to_number),
    ("tostring", |call| call.give_string(call.show(call.any(1)?)?)),
    ("unpack", tables::unpack),
    ("xpcall", xpcall),
];

const MATH: &[Builtin] = &[
    // There is no second argument for the base.
    ("log", |call| call.give(numbers::operand(call, call.get(1))?.ln())),
    ("log10", |call| call.give(numbers::operand(call, call.get(1))?.log10())),
    ("mod", |call| numbers::remainder(call, call.get(1), call.get(2))),
];

pub(super) fn open(lua: &Lua, state: &Rc<State>) -> Result<()> {
    let globals = lua.globals();
    for name in globals.pairs::<String, Value>().collect::<Result<Vec<_>>>()? {
        if !KEPT.contains(&name.0.as_str()) {
            globals.raw_set(name.0, Nil)?;
        }
    }
    call::add(lua, state, &globals, GLOBALS)?;
    globals.raw_set("_VERSION", "Lua 5.1")?;

    let modules = lua.create_table()?;
    let libraries = [
        ("math", MATH),
        ("os", clock::LIBRARY),
        ("string", strings::LIBRARY),
        ("table", tables::LIBRARY),
        ("kube", kube::LIBRARY),
    ];
    for (name, builtins) in libraries {
        let library =
            globals.raw_get::<Option<Table>>(name)?.map_or_else(|| lua.create_table(), Ok)?;
        call::add(lua, state, &library, builtins)?;
        modules.raw_set(name, &library)?;
        globals.raw_set(name, (name != "kube").then_some(library))?;
    }
    modules.raw_get::<Table>("math")?.raw_set("huge", f64::MAX)?;
    let strings: Table = modules.raw_get("string")?;
    lua.set_type_metatable::<mlua::LuaString>(Some(
        lua.create_table_from([("__index", &strings)])?,
    ));
    for name in UNAVAILABLE {
        let raise: Builtin =
            (name, |call| fail(format_args!("Karmada does not allow {}", call.name)));
        let (table, key) =
            name.strip_prefix("string.").map_or((&globals, name), |it| (&strings, it));
        table.raw_set(key, call::function(lua, state, raise)?)?;
    }
    lua.set_named_registry_value(MODULES, modules)?;
    lua.set_named_registry_value(NEXT_ENTRY, call::function(lua, state, ("next", next))?)?;
    lua.set_named_registry_value(NEXT_ITEM, call::function(lua, state, ("ipairs", next_item))?)
}

fn iterate(call: &Call<'_>, step: &str, start: Value) -> Returned {
    call.give((call.lua.named_registry_value::<Function>(step)?, call.table(1)?, start))
}

fn next(call: &Call<'_>) -> Returned {
    match Ordered::of(call, call.table(1)?)?.next(call.get(2))? {
        Some(entry) => call.give(entry),
        None => call.give(Nil),
    }
}

fn next_item(call: &Call<'_>) -> Returned {
    let index = call.integer(2)?.saturating_add(1);
    match call.table(1)?.raw_get(index)? {
        Nil => call.give(()),
        item => call.give((index, item)),
    }
}

fn assert(call: &Call<'_>) -> Returned {
    match (is_true(call.get(1)), call.get(2)) {
        (true, _) => Ok(call.arguments.clone()),
        (_, Nil) => fail("assertion failed!"),
        _ => fail(call.text(2)?),
    }
}

fn error(call: &Call<'_>) -> Returned {
    let value = call.any(1)?;
    let has_value = !value.is_string() || call.integer_or(2, 1)? < 1;
    call.lua.set_named_registry_value(RAISED, value)?;
    let message = String::from_utf8_lossy(&call.show(value)?).into_owned();
    Err(Error::external(Failure { has_value, ..Failure::new(message) }))
}

/// The inner error is what the script raised. It cannot catch a limit, nor what we do not support.
fn protected(
    call: &Call<'_>,
    function: &Function,
    arguments: MultiValue,
) -> Result<std::result::Result<MultiValue, Value>> {
    let error = match function.call(arguments) {
        Ok(results) => return Ok(Ok(results)),
        Err(error) => error,
    };
    let failure = Failure::from(&call.located(&error));
    // Lua has walked the stack and searched the globals to word it.
    if failure.is_unsupported || call.charge(500).is_err() {
        Err(error)
    } else if failure.has_value {
        call.lua.named_registry_value(RAISED).map(Err)
    } else {
        call.new_string(failure.to_string()).map(Err)
    }
}

fn pcall(call: &Call<'_>) -> Returned {
    let Value::Function(function) = call.any(1)? else {
        return call.give((false, format!("attempt to call a {} value", type_of(call.get(1)))));
    };
    match protected(call, function, call.arguments.iter().skip(1).cloned().collect())? {
        Ok(results) => call.give((true, results)),
        Err(raised) => call.give((false, raised)),
    }
}

fn xpcall(call: &Call<'_>) -> Returned {
    let (function, handler) = (call.function(1)?, call.function(2)?);
    let raised = match protected(call, function, MultiValue::new())? {
        Ok(results) => return call.give((true, results)),
        Err(raised) => raised,
    };
    let handled = protected(call, handler, call.give(raised)?)?;
    call.give((false, handled.map_or_else(Some, |mut results| results.pop_front())))
}

fn print(call: &Call<'_>) -> Returned {
    let show = |value| Ok(cut(&String::from_utf8_lossy(&call.show(value)?), PRINTED_WIDTH));
    let line = call.arguments.iter().map(show).collect::<Result<Vec<_>>>()?.join(" ");
    let mut printed = call.state.printed.borrow_mut();
    if printed.len() == PRINTED_LINES {
        printed.pop_front();
    }
    printed.push_back(cut(&line, PRINTED_WIDTH));
    call.give(())
}

fn require(call: &Call<'_>) -> Returned {
    let name = call.text(1)?;
    match call.lua.named_registry_value::<Table>(MODULES)?.raw_get(name.as_str())? {
        Nil if name == "package" => unsupported("the library `package`"),
        Nil => fail(format_args!("module {} not found; Karmada has only \"kube\"", quote(&name))),
        module => call.give(module),
    }
}
