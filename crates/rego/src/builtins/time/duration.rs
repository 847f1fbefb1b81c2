//! Durations such as `-1h30m`: Go's, with OPA's days, weeks and years.

use crate::builtins::Fault;
use crate::builtins::text::{quoted, split_while};

const SECOND: u64 = 1_000_000_000;
const HOUR: u64 = 3600 * SECOND;

pub(super) fn parse(text: &str) -> Result<i64, Fault> {
    let fail = |cause: &str| Fault::Failed(format!("time: {cause} {}", quoted(text)));
    let invalid = || fail("invalid duration");
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Ok(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0_i128;
    loop {
        let (amount, unit);
        (amount, rest) = split_while(rest, is_numeric);
        (unit, rest) = split_while(rest, |c| !is_numeric(c));
        let float: f64 = amount.parse().map_err(|_| invalid())?;
        let in_hours = |hours: f64| scale(&(float * hours).to_string(), HOUR);
        let nanoseconds = match unit {
            "ns" => scale(amount, 1),
            "us" | "\u{b5}s" | "\u{3bc}s" => scale(amount, 1000),
            "ms" => scale(amount, 1_000_000),
            "s" => scale(amount, SECOND),
            "m" => scale(amount, 60 * SECOND),
            "h" => scale(amount, HOUR),
            "d" => in_hours(24.0),
            "w" => in_hours(7.0 * 24.0),
            "y" => in_hours(365.0 * 24.0),
            "" => return Err(fail("missing unit in duration")),
            _ => return Err(fail(&format!("unknown unit {} in duration", quoted(unit)))),
        };
        total += i128::from(nanoseconds.ok_or_else(invalid)?);
        if rest.is_empty() {
            return i64::try_from(if text.starts_with('-') { -total } else { total })
                .map_err(|_| invalid());
        }
    }
}

/// The whole part is exact. The fraction goes through a float, with the digits that 63 bits hold.
#[expect(clippy::cast_possible_truncation, reason = "Go drops parts of a nanosecond")]
fn scale(amount: &str, unit: u64) -> Option<u64> {
    let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
    let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().ok()? };
    let (mut top, mut bottom) = (0_i64, 1.0);
    for digit in fraction.bytes().map(|byte| i64::from(byte - b'0')) {
        let Some(longer) = top.checked_mul(10).and_then(|top| top.checked_add(digit)) else {
            break;
        };
        (top, bottom) = (longer, bottom * 10.0);
    }
    whole.checked_mul(unit)?.checked_add((top as f64 * (unit as f64 / bottom)) as u64)
}
