//! The scalars that an API server parses, and so writes back in a form of its own.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use jiff::SignedDuration;
use jiff::civil::DateTime;
use portcullis_value::{Quantity, View};

pub(super) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Scalar {
    Int32,
    Int32OrText,
    Bytes,
    Quantity,
    /// A quantity of a resource, which is rounded up to thousandths.
    Amount,
    Time,
    MicroTime,
}

/// What was expected and, unless the type says it all, what was found.
type Misfit = (&'static str, Option<&'static str>);

impl Scalar {
    /// The text that is written back, or `None` if the value stays as it is.
    pub(crate) fn canonical(self, value: View<'_>) -> Result<Option<String>, Misfit> {
        let expected = match self {
            Self::Int32 => "an integer",
            Self::Int32OrText => "an integer or a string",
            Self::Bytes => "a string in base64",
            Self::Quantity | Self::Amount => "a quantity such as 500m or 2Gi",
            Self::Time => "a time such as 2006-01-02T15:04:05Z",
            Self::MicroTime => "a time such as 2006-01-02T15:04:05.000000Z",
        };
        let text = match (self, value) {
            (Self::Int32 | Self::Int32OrText, View::Int(number))
                if i32::try_from(number).is_err() =>
            {
                return Err(("an integer of 32 bits", Some("a larger one")));
            }
            (Self::Int32 | Self::Int32OrText, View::Int(_))
            | (Self::Int32OrText, View::Text(_)) => {
                return Ok(None);
            }
            (Self::Bytes, View::Text(text)) => {
                BASE64.decode(text.replace(['\r', '\n'], "")).ok().map(|bytes| BASE64.encode(bytes))
            }
            (Self::Quantity | Self::Amount, View::Text(text)) => {
                self.quantity(text.trim_matches(' '))
            }
            (Self::Quantity | Self::Amount, View::Int(number)) => {
                self.quantity(&number.to_string())
            }
            (Self::Quantity | Self::Amount, View::Float(number)) => self.quantity(&as_sent(number)),
            (Self::Time, View::Text(text)) => parse_time(text).map(|time| format!("{time:.0}Z")),
            (Self::MicroTime, View::Text(text)) => {
                let has_micros = fraction_of(text).len() == 6;
                parse_time(text).filter(|_| has_micros).map(|time| format!("{time:.6}Z"))
            }
            _ => return Err((expected, None)),
        };
        text.map(Some).ok_or((expected, Some("other text")))
    }

    fn quantity(self, text: &str) -> Option<String> {
        let quantity = Quantity::parse(text).ok()?;
        Some(
            if matches!(self, Self::Amount) { quantity.rounded_up(-3) } else { quantity }
                .to_string(),
        )
    }
}

/// A number as kubectl writes it. The canonical form of a quantity depends on that.
fn as_sent(number: f64) -> String {
    match number.abs() {
        size if size >= 1e21 => format!("{number:e}").replace('e', "e+"),
        size if size < 1e-6 => format!("{number:e}"),
        _ => number.to_string(),
    }
}

fn fraction_of(time: &str) -> &str {
    let rest = time.get(19..).and_then(|rest| rest.strip_prefix(['.', ','])).unwrap_or("");
    rest.split(|c: char| !c.is_ascii_digit()).next().unwrap_or("")
}

/// Reads RFC 3339, and gives the time in UTC.
fn parse_time(text: &str) -> Option<DateTime> {
    let fraction = fraction_of(text);
    let seconds = text.get(..19)?;
    let zone = text.get(19 + fraction.len() + usize::from(!fraction.is_empty())..)?;
    if !has_layout(seconds, "0000-00-00T00:00:00") || seconds.ends_with("60") {
        return None;
    }
    let east = match zone.split_at_checked(1)? {
        ("Z", "") => 0,
        (sign @ ("+" | "-"), offset) if has_layout(offset, "00:00") => {
            let (hours, minutes) = offset.split_once(':')?;
            let hours = hours.parse::<i64>().ok().filter(|hours| *hours <= 24)?;
            let minutes =
                hours * 60 + minutes.parse::<i64>().ok().filter(|minutes| *minutes <= 60)?;
            if sign == "+" { minutes } else { -minutes }
        }
        _ => return None,
    };
    let local: DateTime = format!("{seconds}.{fraction:0<9.9}").parse().ok()?;
    local.checked_sub(SignedDuration::from_mins(east)).ok()
}

/// Whether the text is `layout` with any digit for each `0`.
fn has_layout(text: &str, layout: &str) -> bool {
    text.len() == layout.len()
        && text
            .bytes()
            .zip(layout.bytes())
            .all(|(t, l)| t == l || (l == b'0' && t.is_ascii_digit()))
}
