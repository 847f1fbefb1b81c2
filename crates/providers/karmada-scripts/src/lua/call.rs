//! What every library function needs: its arguments, the budget, and a way to fail at the script's line.

use std::fmt::{self, Display};
use std::rc::Rc;

use mlua::{Error, Function, IntoLuaMulti, Lua, MultiValue, Nil, Result, Table, Value};

use super::{CHUNK, State, numbers};

/// A call out of Lua takes about as long as this many instructions.
const STEPS_PER_CALL: usize = 10;
const BYTES_PER_STEP: usize = 128;
/// Garbage is collected before more than this is held against the budget.
const MEMORY_WITH_GARBAGE: usize = 64 << 20;
/// The size of gopher-lua's stack of values.
const MAX_VALUES: usize = 5120;

pub(super) type Returned = Result<MultiValue>;
pub(super) type Builtin = (&'static str, fn(&Call<'_>) -> Returned);

/// Why a script gave no result.
#[derive(Clone, Debug, Default)]
pub(crate) struct Failure {
    pub(crate) line: Option<usize>,
    pub(crate) message: String,
    /// Whether `pcall` gives the value that the script raised, and not the message.
    pub(super) has_value: bool,
    /// Whether Karmada would have run what we cannot.
    pub(crate) is_unsupported: bool,
}

impl Failure {
    pub(crate) fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }

    /// Reads a message of the virtual machine.
    fn parse(text: &str) -> Self {
        let text = text.split("\nstack traceback:").next().unwrap_or(text);
        let placed = text.strip_prefix(CHUNK).and_then(|rest| rest.get(1..)?.split_once(": "));
        match placed.and_then(|(line, message)| Some((line.parse().ok()?, message))) {
            Some((line, message)) => Self { line: Some(line), ..Self::new(message) },
            None => Self::new(text),
        }
    }
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        match error {
            Error::CallbackError { cause, .. } => Self::from(&**cause),
            Error::RuntimeError(text) => Self::parse(text),
            Error::SyntaxError { message, .. } => {
                Self { is_unsupported: true, ..Self::parse(message) }
            }
            other => other.downcast_ref().cloned().unwrap_or_else(|| Self::new(other)),
        }
    }
}

/// As a script sees it.
impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{CHUNK}:{line}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Failure {}

pub(super) fn fail<T>(message: impl Display) -> Result<T> {
    Err(Error::external(Failure::new(message)))
}

pub(super) fn unsupported<T>(what: impl Display) -> Result<T> {
    Err(Error::external(Failure { is_unsupported: true, ..Failure::new(what) }))
}

pub(super) fn type_of(value: &Value) -> &'static str {
    if value.is_integer() { "number" } else { value.type_name() }
}

pub(super) fn function(lua: &Lua, state: &Rc<State>, (name, body): Builtin) -> Result<Function> {
    let state = state.clone();
    lua.create_function(move |lua, arguments| {
        let call = Call { lua, state: &state, name, arguments, nil: Nil };
        let returned = call.charge(STEPS_PER_CALL + call.count()).and_then(|()| body(&call));
        returned.map_err(|error| call.located(&error))
    })
}

pub(super) fn add(lua: &Lua, state: &Rc<State>, to: &Table, builtins: &[Builtin]) -> Result<()> {
    builtins.iter().try_for_each(|each| to.raw_set(each.0, function(lua, state, *each)?))
}

/// Arguments count from 1, as in Lua's messages.
pub(super) struct Call<'a> {
    pub(super) lua: &'a Lua,
    pub(super) state: &'a Rc<State>,
    pub(super) name: &'static str,
    pub(super) arguments: MultiValue,
    /// What a missing argument is.
    nil: Value,
}

impl<'a> Call<'a> {
    /// For work that no library function asked for.
    pub(super) fn outside(lua: &'a Lua, state: &'a Rc<State>) -> Self {
        Self { lua, state, name: "", arguments: MultiValue::new(), nil: Nil }
    }

    /// Gives an error the line that the script has reached, unless it has one.
    pub(super) fn located(&self, error: &Error) -> Error {
        let failure = Failure::from(error);
        let mut lines =
            (0..).map_while(|level| self.lua.inspect_stack(level, |at| at.current_line()));
        Error::external(Failure {
            line: failure.line.or_else(|| lines.find_map(|it| it)),
            ..failure
        })
    }

    pub(super) fn charge(&self, steps: usize) -> Result<()> {
        self.state.budget.charge(steps).or_else(fail)
    }

    /// Pays for copying `bytes`, and makes sure of room for them beside all that the script holds.
    pub(super) fn afford(&self, bytes: usize) -> Result<()> {
        if self.lua.used_memory().saturating_add(bytes) > MEMORY_WITH_GARBAGE {
            self.lua.gc_collect()?;
            self.state.budget.afford(self.lua.used_memory().saturating_add(bytes)).or_else(fail)?;
            self.charge(self.lua.used_memory() / 1024)?;
        }
        self.charge(bytes / BYTES_PER_STEP)
    }

    pub(super) fn fit_on_stack(&self, values: usize) -> Result<()> {
        if values > MAX_VALUES {
            return fail(format_args!(
                "registry overflow: Karmada holds {MAX_VALUES} values at once"
            ));
        }
        self.charge(values)
    }

    pub(super) fn give(&self, values: impl IntoLuaMulti) -> Returned {
        values.into_lua_multi(self.lua)
    }

    pub(super) fn new_string(&self, bytes: impl AsRef<[u8]>) -> Result<Value> {
        self.afford(bytes.as_ref().len())?;
        self.lua.create_string(bytes).map(Value::String)
    }

    pub(super) fn give_string(&self, bytes: impl AsRef<[u8]>) -> Returned {
        self.give(self.new_string(bytes)?)
    }

    /// A string, or a number as text.
    pub(super) fn bytes_of(&self, value: &Value) -> Result<Option<Vec<u8>>> {
        let Value::String(text) = value else {
            return Ok(numbers::of(value).map(|number| numbers::show(number).into_bytes()));
        };
        self.afford(text.as_bytes().len())?;
        Ok(Some(text.as_bytes().to_vec()))
    }

    /// What `tostring` gives.
    pub(super) fn show(&self, value: &Value) -> Result<Vec<u8>> {
        Ok(match (self.bytes_of(value)?, value) {
            (Some(bytes), _) => bytes,
            (_, Nil) => "nil".into(),
            (_, Value::Boolean(truth)) => truth.to_string().into(),
            _ => format!("{}: {:p}", type_of(value), value.to_pointer()).into(),
        })
    }

    pub(super) fn count(&self) -> usize {
        self.arguments.len()
    }

    pub(super) fn get(&self, place: usize) -> &Value {
        self.arguments.get(place - 1).unwrap_or(&self.nil)
    }

    pub(super) fn refuse<T>(&self, place: usize, problem: impl Display) -> Result<T> {
        fail(format_args!("bad argument #{place} to {} ({problem})", self.name))
    }

    pub(super) fn expected<T>(&self, place: usize, wanted: &str) -> Result<T> {
        self.refuse(place, format_args!("{wanted} expected, got {}", type_of(self.get(place))))
    }

    pub(super) fn any(&self, place: usize) -> Result<&Value> {
        self.arguments.get(place - 1).map_or_else(|| self.refuse(place, "value expected"), Ok)
    }

    pub(super) fn table(&self, place: usize) -> Result<&Table> {
        self.get(place).as_table().map_or_else(|| self.expected(place, "table"), Ok)
    }

    pub(super) fn function(&self, place: usize) -> Result<&Function> {
        self.get(place).as_function().map_or_else(|| self.expected(place, "function"), Ok)
    }

    pub(super) fn bytes(&self, place: usize) -> Result<Vec<u8>> {
        self.bytes_of(self.get(place))?.map_or_else(|| self.expected(place, "string"), Ok)
    }

    pub(super) fn text(&self, place: usize) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(place)?).into_owned())
    }

    /// Unlike other Luas, gopher-lua takes no string here.
    pub(super) fn integer(&self, place: usize) -> Result<i64> {
        let number = numbers::of(self.get(place)).map(numbers::truncate);
        number.map_or_else(|| self.expected(place, "number"), Ok)
    }

    pub(super) fn integer_or(&self, place: usize, default: i64) -> Result<i64> {
        if self.get(place).is_nil() { Ok(default) } else { self.integer(place) }
    }
}

pub(super) fn is_true(value: &Value) -> bool {
    !matches!(value, Nil | Value::Boolean(false))
}
