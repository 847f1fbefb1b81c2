//! Numbers to text and back, which gopher-lua leaves to Go.

use mlua::{Result, Value};
use portcullis_go::float::{self, Shortest};

use super::call::{Call, Returned, fail, type_of};

pub(super) fn of(value: &Value) -> Option<f64> {
    value.as_number().or(value.as_integer().map(|whole| whole as f64))
}

/// As Go does it on x86-64, where all that does not fit becomes the least integer.
#[expect(clippy::cast_possible_truncation, reason = "that is its purpose")]
pub(super) fn truncate(number: f64) -> i64 {
    if number < i64::MAX as f64 { number as i64 } else { i64::MIN }
}

pub(super) fn whole(number: f64) -> Option<i64> {
    Some(truncate(number)).filter(|whole| *whole as f64 == number)
}

/// It has the sign of the divisor.
pub(super) fn remainder(call: &Call<'_>, dividend: &Value, divisor: &Value) -> Returned {
    let (dividend, divisor) = (operand(call, dividend)?, operand(call, divisor)?);
    let rest = dividend % divisor;
    call.give(if rest * divisor.signum() < 0.0 { rest + divisor } else { rest })
}

/// A number, or a string that is one.
pub(super) fn operand(call: &Call<'_>, value: &Value) -> Result<f64> {
    let number = match value {
        Value::String(_) => parse(&String::from_utf8_lossy(&call.show(value)?)),
        _ => of(value),
    };
    number.map_or_else(
        || fail(format_args!("attempt to perform arithmetic on a {} value", type_of(value))),
        Ok,
    )
}

pub(super) fn show(number: f64) -> String {
    whole(number).map_or_else(|| Shortest(number).to_string(), |whole| whole.to_string())
}

/// An integer whose prefix gives its base, as in Go's source, or else a float.
pub(super) fn parse(text: &str) -> Option<f64> {
    let text = text.trim_matches([' ', '\t', '\n']).to_ascii_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let prefixes = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8)];
    let prefixed = prefixes.into_iter().find_map(|(prefix, base)| {
        let digits = unsigned.strip_prefix(prefix).filter(|it| !it.starts_with(['+', '-']))?;
        i64::from_str_radix(digits, base).ok()
    });
    let signed = prefixed.map(|size| if text.starts_with('-') { -size } else { size });
    signed.map(|whole| whole as f64).or_else(|| float::parse(&text).ok())
}

/// Only a text with a point is read as a float, so `1e3` is no number.
pub(super) fn to_number(call: &Call<'_>) -> Returned {
    let base = call.integer_or(2, 10)?;
    if !call.any(1)?.is_string() {
        return call.give(of(call.get(1)));
    }
    let text = call.text(1)?.to_ascii_lowercase();
    let text = text.trim_matches([' ', '\t', '\n']);
    let integer = |digits, base| i64::from_str_radix(digits, base).ok().map(|whole| whole as f64);
    call.give(match (text.strip_prefix("0x"), u32::try_from(base)) {
        _ if text.contains('.') => float::parse(text).ok(),
        (Some(digits), _) if call.get(2).is_nil() => integer(digits, 16),
        (_, Ok(base @ 2..=36)) => integer(text, base),
        _ => None,
    })
}
