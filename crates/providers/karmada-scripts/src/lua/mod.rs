//! Runs a script as gopher-lua would in Karmada.
//!
//! The virtual machine is Lua 5.2's, which has the same grammar and the same numbers. Of its libraries only
//! `math` is loaded. The others are ours, because Karmada's differ and because Lua's cannot be interrupted.

mod base;
mod call;
mod clock;
mod convert;
mod format;
mod kube;
mod numbers;
mod operators;
mod pattern;
mod source;
mod strings;
mod tables;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use mlua::{HookTriggers, Lua, LuaOptions, MultiValue, StdLib, VmState};
use portcullis_value::Budget;
use serde_json::Value as Json;

pub(crate) use call::Failure;
use call::{Call, fail};
use convert::Empties;

/// What Karmada's messages call a script.
const CHUNK: &str = "<string>";
const INSTRUCTIONS_PER_CHARGE: u32 = 100;
/// For the few instructions whose cost grows with their operands, such as comparing long strings.
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// What the libraries share during one run.
struct State {
    budget: Budget,
    now: Timestamp,
    printed: RefCell<VecDeque<String>>,
}

/// One call of a script's entry point.
pub(crate) struct Run<'a> {
    pub(crate) script: &'a str,
    pub(crate) entry_point: &'a str,
    pub(crate) arguments: &'a [Json],
    pub(crate) result_count: usize,
    /// Whether an empty table in a result is kept where an argument has one.
    pub(crate) restores_empties: bool,
    pub(crate) now: Timestamp,
}

impl Run<'_> {
    /// The script has to compile in Karmada. Its last lines of output are added to `printed`.
    pub(crate) fn results(&self, printed: &mut Vec<String>) -> Result<Vec<Json>, Failure> {
        let size = self.arguments.iter().map(|argument| argument.to_string().len()).sum();
        let budget = Budget::for_input(size, Some(Instant::now() + TIME_LIMIT));
        let state = Rc::new(State { budget, now: self.now, printed: RefCell::default() });
        let results = self.run(&state).map_err(|error| Failure::from(&error));
        printed.extend(state.printed.take());
        results
    }

    fn run(&self, state: &Rc<State>) -> mlua::Result<Vec<Json>> {
        let lua = &Lua::new_with(StdLib::MATH, LuaOptions::default())?;
        base::open(lua, state)?;
        operators::open(lua, state)?;
        let metered = state.clone();
        let often = HookTriggers::new().every_nth_instruction(INSTRUCTIONS_PER_CHARGE);
        lua.set_hook(often, move |lua, _| {
            let call = Call::outside(lua, &metered);
            let paid = call.charge(INSTRUCTIONS_PER_CHARGE as usize).and_then(|()| call.afford(0));
            paid.map(|()| VmState::Continue).map_err(|error| call.located(&error))
        })?;

        let chunk = lua.load(source::rewrite(self.script)).set_name(format!("={CHUNK}"));
        chunk.exec()?;
        let call = Call::outside(lua, state);
        let mlua::Value::Function(function) = lua.globals().raw_get(self.entry_point)? else {
            return fail(format_args!("it defines no global function {}", self.entry_point));
        };
        let arguments = self.arguments.iter().map(|argument| convert::to_lua(&call, argument));
        let mut results: MultiValue =
            function.call(arguments.collect::<Result<MultiValue, _>>()?)?;
        results.resize(self.result_count, mlua::Nil);
        let empties = Empties::of(if self.restores_empties { self.arguments } else { &[] });
        results.iter().map(|result| convert::to_json(&call, result, "result", &empties)).collect()
    }
}
