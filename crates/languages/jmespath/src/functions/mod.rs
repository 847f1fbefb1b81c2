//! The functions: their table, and the checks before a call.
//!
//! A call pays for reading its string arguments once. A function pays for any more work itself.

mod arithmetic;
mod certificates;
mod collections;
mod encodings;
mod network;
mod patterns;
mod semver;
mod standard;
mod strings;
mod time;

use std::fmt;

use portcullis_value::{View, cut};

pub use self::certificates::x509_decode;
pub use self::patterns::random;
use crate::eval::{Evaluator, Fault};
use crate::expression::Node;
use crate::value::BYTES_PER_STEP;
use crate::{Env, Error, Val};

const TABLES: [&[Function]; 10] = [
    arithmetic::FUNCTIONS,
    certificates::FUNCTIONS,
    collections::FUNCTIONS,
    encodings::FUNCTIONS,
    network::FUNCTIONS,
    patterns::FUNCTIONS,
    semver::FUNCTIONS,
    standard::FUNCTIONS,
    strings::FUNCTIONS,
    time::FUNCTIONS,
];

type Outcome<'a> = Result<Val<'a>, Error>;
type Body = for<'a> fn(&Call<'a, '_>) -> Outcome<'a>;
/// The name, the parameters and the body. A function without parameters takes any arguments.
type Function = (&'static str, &'static [Parameter], Body);
/// The types that one argument may have.
type Parameter = &'static [Type];

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Any,
    Number,
    String,
    Array,
    Object,
    Numbers,
    Strings,
    Reference,
}

const ANY: Parameter = &[Type::Any];
const NUMBER: Parameter = &[Type::Number];
const STRING: Parameter = &[Type::String];
const ARRAY: Parameter = &[Type::Array];
const OBJECT: Parameter = &[Type::Object];
const STRING_OR_NUMBER: Parameter = &[Type::String, Type::Number];

impl Type {
    fn name(self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::Number => "number",
            Self::String => "string",
            Self::Array => "array",
            Self::Object => "object",
            Self::Numbers => "array[number]",
            Self::Strings => "array[string]",
            Self::Reference => "expref",
        }
    }

    fn has(self, value: Val<'_>) -> bool {
        match (self, value.view()) {
            (Self::Any, _)
            | (Self::Number, View::Int(_) | View::Float(_))
            | (Self::String, View::Text(_))
            | (Self::Array, View::List)
            | (Self::Object, View::Map) => true,
            (Self::Numbers, View::List) => value.items().all(|item| Self::Number.has(item)),
            (Self::Strings, View::List) => value.items().all(|item| Self::String.has(item)),
            _ => false,
        }
    }
}

/// A call as it is written.
pub(crate) struct Site {
    /// The function, or the name if there is none.
    function: Result<&'static Function, Box<str>>,
    pub(crate) arguments: Vec<Node>,
    compiled: patterns::Compiled,
}

impl Site {
    pub(crate) fn new(name: &str, arguments: Vec<Node>) -> Self {
        let function = TABLES.into_iter().flatten().find(|function| function.0 == name);
        let function = function.ok_or_else(|| cut(name, 256).into());
        Self { function, arguments, compiled: patterns::Compiled::default() }
    }

    /// `values` has a null for each `&` argument.
    pub(crate) fn call<'a>(&'a self, env: &Env<'a>, values: &[Val<'a>]) -> Outcome<'a> {
        /// An expression can go on after an error, so the wording of one has to be paid for.
        const STEPS_PER_ERROR: usize = 256;
        let outcome = match &self.function {
            Ok((name, parameters, body)) => self
                .check(env, parameters, values)
                .and_then(|()| body(&Call { env, site: self, name, values })),
            Err(name) => Err(Error::Failed(format!("unknown function: {name}"))),
        };
        if let Err(Error::Failed(cause)) = &outcome {
            env.budget.charge(STEPS_PER_ERROR + cause.len())?;
        }
        outcome
    }

    fn check(&self, env: &Env<'_>, wanted: &[Parameter], values: &[Val<'_>]) -> Result<(), Error> {
        if !wanted.is_empty() && wanted.len() != values.len() {
            return Err(Error::failed("incorrect number of args"));
        }
        for (place, (value, written)) in values.iter().zip(&self.arguments).enumerate() {
            let types = wanted.get(place).copied().unwrap_or(ANY);
            let is_reference = matches!(written, Node::Reference(_));
            let is_uniform = matches!(types, [Type::Numbers | Type::Strings, ..]);
            let bytes = value.as_str().map_or(0, str::len);
            env.budget
                .charge(1 + bytes / BYTES_PER_STEP + if is_uniform { value.count() } else { 0 })?;
            let fits = |one: &Type| {
                if is_reference { *one == Type::Reference } else { one.has(*value) }
            };
            if !types.iter().any(fits) {
                let found = if is_reference { "&expression".into() } else { value.go_text() };
                let names = Vec::from_iter(types.iter().map(|one| format!("\"{}\"", one.name())));
                return Err(Error::Failed(format!(
                    "Invalid type for: {found}, expected: []jmespath.JpType{{{}}}",
                    names.join(", ")
                )));
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.function.as_ref().map_or_else(|name| &**name, |function| function.0);
        f.debug_tuple(name).field(&self.arguments).finish()
    }
}

/// A call whose arguments have the types of their parameters.
struct Call<'a, 'c> {
    env: &'c Env<'a>,
    site: &'a Site,
    name: &'static str,
    values: &'c [Val<'a>],
}

impl<'a> Call<'a, '_> {
    fn value(&self, place: usize) -> Val<'a> {
        self.values.get(place).copied().unwrap_or(Val::NULL)
    }

    fn text(&self, place: usize) -> &'a str {
        self.value(place).as_str().unwrap_or("")
    }

    /// A string that will be read character by character.
    fn parsed(&self, place: usize) -> Result<&'a str, Error> {
        self.charge(self.text(place).len()).map(|()| self.text(place))
    }

    fn number(&self, place: usize) -> f64 {
        self.value(place).as_number().unwrap_or(0.0)
    }

    /// The `&` argument, evaluated on `item`.
    fn apply(&self, place: usize, item: Val<'a>) -> Outcome<'a> {
        let Some(Node::Reference(node)) = self.site.arguments.get(place) else {
            return Ok(Val::NULL);
        };
        Evaluator::new(self.env).lenient(node, Some(item)).map_err(Fault::into_error)
    }

    fn charge(&self, steps: usize) -> Result<(), Error> {
        Ok(self.env.budget.charge(steps)?)
    }

    fn string(&self, text: &str) -> Outcome<'a> {
        Ok(self.env.string(text)?)
    }

    /// An error of one of Kyverno's own functions.
    fn error(&self, cause: impl fmt::Display) -> Error {
        Error::Failed(format!("JMESPath function '{}': {cause}", self.name))
    }

    fn wrong_type(&self, place: usize, wanted: &str) -> Error {
        self.error(format_args!("argument #{} is not of type {wanted}", place + 1))
    }
}

/// The number as an integer, if it is one.
#[expect(clippy::cast_possible_truncation, reason = "the number is whole and in range")]
fn integer(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && (i64::MIN as f64..i64::MAX as f64).contains(&number))
        .then_some(number as i64)
}

/// A scalar as Kyverno's functions make text of it. They keep only a 32-bit float of a number.
#[expect(clippy::cast_possible_truncation, reason = "so does Kyverno")]
fn scalar_text<'a>(env: &Env<'a>, value: Val<'a>) -> Result<Option<&'a str>, Error> {
    Ok(match (value.view(), value.as_number().map(|number| number as f32)) {
        (View::Bool(flag), _) => Some(if flag { "true" } else { "false" }),
        (_, Some(f32::INFINITY)) => Some("+Inf"),
        (_, Some(f32::NEG_INFINITY)) => Some("-Inf"),
        (_, Some(number)) => Some(env.text(&number.to_string())?),
        _ => value.as_str(),
    })
}
