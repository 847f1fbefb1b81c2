//! What a scalar means to kubectl: YAML 1.1 with Go's number syntax, then a trip through JSON.

use std::borrow::Cow;

use base64::Engine;

use crate::document::Node;
use crate::quote;

#[derive(Clone, Debug)]
pub(super) enum Scalar<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Cow<'a, str>),
}

impl<'a> Scalar<'a> {
    /// `tag` is the name of a standard tag, without the `!!`.
    pub(super) fn resolve(
        text: Cow<'a, str>,
        is_plain: bool,
        tag: Option<&str>,
    ) -> Result<Self, String> {
        match tag {
            None if is_plain => Ok(typed(&text).unwrap_or(Self::Text(text))),
            Some("binary") => binary(&text),
            Some(tag @ ("null" | "bool" | "int" | "float")) => match (tag, typed(&text)) {
                ("null", Some(scalar @ Self::Null))
                | ("bool", Some(scalar @ Self::Bool(_)))
                | ("int" | "float", Some(scalar @ Self::Int(_)))
                | ("float", Some(scalar @ Self::Float(_))) => Ok(scalar),
                _ => Err(format!("{} is not a !!{tag}", quote(&text))),
            },
            _ => Ok(Self::Text(text)),
        }
    }

    /// JSON keys are strings, so `on:` becomes `"true":`.
    pub(super) fn as_key(&self) -> Result<Cow<'_, str>, String> {
        Ok(match self {
            Self::Null => return Err("a key cannot be null; quote it if it is a string".into()),
            Self::Bool(flag) => flag.to_string().into(),
            Self::Int(number) => number.to_string().into(),
            Self::Float(number) => float_key(*number).into(),
            Self::Text(text) => Cow::Borrowed(text),
        })
    }
}

/// kubectl sends `1.0` and `1e3` as integers.
pub(crate) fn manifest_number(number: f64) -> Node {
    let whole = (number.fract() == 0.0 && number.abs() < 1e19).then(|| number.to_string().parse());
    whole.and_then(Result::ok).map_or(Node::Float(number), Node::Int)
}

/// Whether YAML without quotes means a string by this text, and no number, boolean or null.
pub fn is_yaml_string(text: &str) -> bool {
    typed(text).is_none()
}

fn typed(text: &str) -> Option<Scalar<'static>> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Scalar::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(Scalar::Bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(Scalar::Bool(false))
        }
        ".nan" | ".NaN" | ".NAN" => Some(Scalar::Float(f64::NAN)),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => {
            Some(Scalar::Float(f64::INFINITY))
        }
        "-.inf" | "-.Inf" | "-.INF" => Some(Scalar::Float(f64::NEG_INFINITY)),
        _ => match text.as_bytes().first()? {
            b'.' if underscores_part_digits(text) => float(&text.replace('_', "")),
            b'0'..=b'9' | b'+' | b'-' => {
                let text = text.replace('_', "");
                integer(&text).or_else(|| float(&text))
            }
            _ => None,
        },
    }
}

fn underscores_part_digits(text: &str) -> bool {
    let digit_at = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    text.match_indices('_').all(|(at, _)| digit_at(at.saturating_sub(1)) && digit_at(at + 1))
}

fn integer(text: &str) -> Option<Scalar<'static>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        // Only binary numbers may have their sign after the prefix.
        return i64::from_str_radix(text.strip_prefix("0b")?, 2).ok().map(Scalar::Int);
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    let signed = i128::from(magnitude) * if text.starts_with('-') { -1 } else { 1 };
    match i64::try_from(signed) {
        Ok(number) => Some(Scalar::Int(number)),
        Err(_) => (unsigned == text).then_some(Scalar::Float(magnitude as f64)),
    }
}

/// A number too large for a float, as a commit hash like `1234e567` is, stays a string.
fn float(text: &str) -> Option<Scalar<'static>> {
    text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Scalar::Float)
}

fn binary(text: &str) -> Result<Scalar<'static>, String> {
    let bytes = base64::engine::general_purpose::STANDARD
        .decode(text.replace(['\r', '\n'], ""))
        .map_err(|error| format!("a !!binary value must be base64: {error}"))?;
    let text = String::from_utf8(bytes)
        .map_err(|_| "this !!binary value is not UTF-8, so kubectl would corrupt it".to_owned())?;
    Ok(Scalar::Text(text.into()))
}

/// The shortest text that identifies the number as a 32-bit float, in Go's `%g` layout.
fn float_key(number: f64) -> String {
    #[expect(clippy::cast_possible_truncation, reason = "kubectl narrows float keys")]
    let number = number as f32;
    let scientific = format!("{number:e}");
    let parts = scientific.split_once('e');
    match parts.and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((_, -4..=5)) => number.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None if number.is_nan() => ".nan".into(),
        None => if number > 0.0 { ".inf" } else { "-.inf" }.into(),
    }
}
