//! Testing and converting types.

use super::numbers::decimal::Decimal;
use super::operands::{array_of, gather};
use super::text::quoted;
use super::{Args, Builtin, Call, Fault, Outcome};
use crate::value::{Heap, Number, View};

pub(super) const BUILTINS: &[Builtin] = &[
    Builtin::new("is_null", 1, |_, args| Ok(matches!(args[0].view(), View::Null).into())),
    Builtin::new("is_boolean", 1, |_, args| Ok(args[0].as_bool().is_some().into())),
    Builtin::new("is_number", 1, |_, args| Ok(args[0].as_number().is_some().into())),
    Builtin::new("is_string", 1, |_, args| Ok(args[0].as_str().is_some().into())),
    Builtin::new("is_array", 1, |_, args| Ok(args[0].as_array().is_some().into())),
    Builtin::new("is_object", 1, |_, args| Ok(args[0].as_object().is_some().into())),
    Builtin::new("is_set", 1, |_, args| Ok(args[0].as_set().is_some().into())),
    Builtin::new("type_name", 1, |_, args| Ok(args[0].type_name().into())),
    Builtin::new("to_number", 1, to_number),
    Builtin::new("cast_null", 1, |_, args| cast(args, "null")).deprecated(),
    Builtin::new("cast_boolean", 1, |_, args| cast(args, "boolean")).deprecated(),
    Builtin::new("cast_string", 1, |_, args| cast(args, "string")).deprecated(),
    Builtin::new("cast_object", 1, |_, args| cast(args, "object")).deprecated(),
    Builtin::new("cast_array", 1, |call, args| array_of(call, args.array_or_set(0)?.iter()))
        .deprecated(),
    Builtin::new("cast_set", 1, |call, args| {
        Ok(call.set(&mut gather(call, args.array_or_set(0)?.iter())?)?)
    })
    .deprecated(),
];

fn cast<'a>(args: Args<'a, '_>, wanted: &'static str) -> Outcome<'a> {
    if args[0].type_name() == wanted { Ok(args[0]) } else { Err(args.mismatch(0, wanted)) }
}

/// Takes the strings that Go's `ParseFloat` takes, if they are finite.
fn to_number<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let text = match args[0].view() {
        View::Null => return Ok(0_i64.into()),
        View::Bool(flag) => return Ok(i64::from(flag).into()),
        View::Number(_) => return Ok(args[0]),
        View::Str(_) => args.parsed(call, 0)?,
        _ => return Err(args.mismatch(0, "one of {null, boolean, number, string}")),
    };
    if let Ok(integer) = text.parse::<i64>() {
        return Ok(integer.into());
    }
    let word = text.trim_start_matches(['+', '-']);
    if ["inf", "infinity", "nan"].iter().any(|name| word.eq_ignore_ascii_case(name)) {
        return Err(args.mismatch(0, "valid number string"));
    }
    let cause = match read_float(call, text)? {
        Some(number) if number.to_f64().is_finite() => return Ok(number.into()),
        Some(_) => "value out of range",
        None => "invalid syntax",
    };
    Err(Fault::Failed(format!("strconv.ParseFloat: parsing {}: {cause}", quoted(text))))
}

fn read_float<'a>(heap: &Heap<'a>, mut text: &'a str) -> Result<Option<Number<'a>>, Fault> {
    let is_hexadecimal = text.contains(['x', 'X']);
    if text.contains('_') {
        let is_digit = |c: char| c.is_digit(if is_hexadecimal { 16 } else { 10 });
        let parts_digits = |(at, _): (usize, _)| {
            text[..at].ends_with(|c| is_digit(c) || matches!(c, 'x' | 'X'))
                && text[at + 1..].starts_with(is_digit)
        };
        if !text.match_indices('_').all(parts_digits) {
            return Ok(None);
        }
        text = heap.text(&text.replace('_', ""))?;
    }
    if is_hexadecimal {
        return Ok(read_hexadecimal(text).map(Number::Float));
    }
    Ok(Decimal::parse(text).map(|_| Number::from_text(text)))
}

/// Reads a float such as `0x1.8p3`.
fn read_hexadecimal(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let rest = unsigned.strip_prefix('0')?.strip_prefix(['x', 'X'])?;
    let (mantissa, exponent) = rest.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = whole.chars().chain(fraction.chars()).map(|c| c.to_digit(16)).peekable();
    digits.peek()?;
    let size = digits.try_fold(0.0, |sum, digit| Some(sum * 16.0 + f64::from(digit?)))?;
    let exponent = exponent.parse::<i64>().ok()? as f64 - 4.0 * fraction.len() as f64;
    let size = if size == 0.0 { size } else { size * exponent.exp2() };
    Some(if text.starts_with('-') { -size } else { size })
}
