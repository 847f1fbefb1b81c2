//! Kyverno's arithmetic, on numbers and on strings that are quantities or durations.

use portcullis_go::float::Shortest;
use portcullis_go::time::{duration_text, parse_duration};
use portcullis_value::{Quantity, QuantityError};

use self::Operand::{Amount, Duration, Number};
use super::{ANY, ARRAY, Call, Function, NUMBER, Outcome, integer};
use crate::{Error, Val};

pub(super) const FUNCTIONS: &[Function] = &[
    ("add", &[ANY, ANY], |call| compute(call, add, call.value(0), call.value(1))),
    ("subtract", &[ANY, ANY], |call| compute(call, subtract, call.value(0), call.value(1))),
    ("multiply", &[ANY, ANY], |call| compute(call, multiply, call.value(0), call.value(1))),
    ("divide", &[ANY, ANY], |call| compute(call, divide, call.value(0), call.value(1))),
    ("modulo", &[ANY, ANY], |call| compute(call, modulo, call.value(0), call.value(1))),
    ("round", &[NUMBER, NUMBER], round),
    ("sum", &[ARRAY], |call| {
        let mut items = call.value(0).items();
        let none = || call.error("at least one element in the array is required");
        let first = items.next().ok_or_else(none)?;
        items.try_fold(first, |sum, item| compute(call, add, sum, item))
    }),
];

const SECOND: i64 = 1_000_000_000;

enum Operand {
    Number(f64),
    Amount(Quantity),
    /// In nanoseconds.
    Duration(i64),
}

enum Refusal {
    Operand,
    Mismatch,
    Zero,
    Fraction,
    Overflow,
    Quantity(QuantityError),
}

impl From<QuantityError> for Refusal {
    fn from(error: QuantityError) -> Self {
        Self::Quantity(error)
    }
}

type Computed = Result<Operand, Refusal>;

fn compute<'a>(
    call: &Call<'a, '_>,
    operation: fn(Operand, Operand) -> Computed,
    left: Val<'a>,
    right: Val<'a>,
) -> Outcome<'a> {
    // A short quantity with an exponent can have thousands of digits.
    let steps = |value: Val<'_>| match value.as_str() {
        Some(text) if text.contains(['e', 'E']) => 2048 + text.len(),
        Some(text) => 32 + 2 * text.len(),
        None => 1,
    };
    call.charge(steps(left) + steps(right))?;
    match operand(left).and_then(|left| operation(left, operand(right)?)) {
        Ok(Number(number)) => Ok(number.into()),
        Ok(Amount(quantity)) => call.string(&quantity.to_string()),
        Ok(Duration(nanoseconds)) => call.string(&duration_text(nanoseconds)),
        Err(Refusal::Operand) => Err(call.error("invalid operand")),
        Err(Refusal::Mismatch) => Err(call.error("Types mismatch")),
        Err(Refusal::Zero) => Err(call.error("Zero divisor passed")),
        Err(Refusal::Fraction) => Err(call.error("Non-integer argument(s) passed for modulo")),
        // In Kyverno it turns negative, and so passes any upper limit.
        Err(Refusal::Overflow) => Err(Error::Unsupported("a duration of over 292 years".into())),
        Err(Refusal::Quantity(QuantityError::TooLong)) => {
            Err(Error::Unsupported("a quantity with thousands of digits".into()))
        }
        Err(Refusal::Quantity(error)) => Err(Error::Failed(error.to_string())),
    }
}

/// A string is a quantity if it can be, so `1m` is a thousandth and no minute.
fn operand(value: Val<'_>) -> Computed {
    let Some(text) = value.as_str() else {
        return value.as_number().map(Number).ok_or(Refusal::Operand);
    };
    match Quantity::parse(text) {
        Ok(quantity) => Ok(Amount(quantity)),
        Err(error @ QuantityError::TooLong) => Err(error.into()),
        Err(_) => parse_duration(text, &[]).map(Duration).or(Err(Refusal::Operand)),
    }
}

fn add(left: Operand, right: Operand) -> Computed {
    match (left, right) {
        (Number(a), Number(b)) => Ok(Number(a + b)),
        (Amount(a), Amount(b)) => Ok(Amount(a.plus(&b)?)),
        (Duration(a), Duration(b)) => a.checked_add(b).map(Duration).ok_or(Refusal::Overflow),
        _ => Err(Refusal::Mismatch),
    }
}

fn subtract(left: Operand, right: Operand) -> Computed {
    match (left, right) {
        (Number(a), Number(b)) => Ok(Number(a - b)),
        (Amount(a), Amount(b)) => Ok(Amount(a.minus(&b)?)),
        (Duration(a), Duration(b)) => a.checked_sub(b).map(Duration).ok_or(Refusal::Overflow),
        _ => Err(Refusal::Mismatch),
    }
}

fn multiply(left: Operand, right: Operand) -> Computed {
    match (left, right) {
        (Number(a), Number(b)) => Ok(Number(a * b)),
        (Amount(a), Number(b)) | (Number(b), Amount(a)) => Ok(Amount(a.times(&quantity(b)?)?)),
        (Duration(a), Number(b)) | (Number(b), Duration(a)) => duration(seconds(a) * b),
        _ => Err(Refusal::Mismatch),
    }
}

fn divide(left: Operand, right: Operand) -> Computed {
    let quotient = |a: f64, b: f64| if b == 0.0 { Err(Refusal::Zero) } else { Ok(a / b) };
    match (left, right) {
        (_, Number(0.0)) => Err(Refusal::Zero),
        (Number(a), Number(b)) => Ok(Number(a / b)),
        (Amount(a), Number(b)) => Ok(Amount(a.over(&quantity(b)?).ok_or(QuantityError::TooLong)?)),
        (Amount(a), Amount(b)) => {
            quotient(a.as_approximate_float(), b.as_approximate_float()).map(Number)
        }
        (Duration(a), Number(b)) => duration(seconds(a) / b),
        (Duration(a), Duration(b)) => quotient(seconds(a), seconds(b)).map(Number),
        _ => Err(Refusal::Mismatch),
    }
}

fn modulo(left: Operand, right: Operand) -> Computed {
    let remainder = |a: i64, b: i64| (b != 0).then(|| a.wrapping_rem(b)).ok_or(Refusal::Zero);
    let of_floats = |a, b| {
        let (a, b) = integer(a).zip(integer(b)).ok_or(Refusal::Fraction)?;
        remainder(a, b)
    };
    match (left, right) {
        (Number(a), Number(b)) => Ok(Number(of_floats(a, b)? as f64)),
        (Amount(a), Amount(b)) => {
            Ok(Amount(a.with_int(of_floats(a.as_approximate_float(), b.as_approximate_float())?)))
        }
        (Duration(a), Duration(b)) => remainder(a, b).map(Duration),
        _ => Err(Refusal::Mismatch),
    }
}

fn quantity(number: f64) -> Result<Quantity, QuantityError> {
    Quantity::parse(&Shortest(number).to_string())
}

fn seconds(nanoseconds: i64) -> f64 {
    (nanoseconds / SECOND) as f64 + (nanoseconds % SECOND) as f64 / SECOND as f64
}

fn duration(seconds: f64) -> Computed {
    integer((seconds * SECOND as f64).trunc()).map(Duration).ok_or(Refusal::Overflow)
}

fn round<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    let places = integer(call.number(1))
        .ok_or_else(|| call.error("Non-integer argument(s) passed for round off"))?;
    if places < 0 {
        return Err(call.error(format_args!("2 argument is out of bounds ({places})")));
    }
    let shift = 10_f64.powi(places.try_into().unwrap_or(i32::MAX));
    Ok(((call.number(0) * shift).round() / shift).into())
}
