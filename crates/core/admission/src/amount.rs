//! How much of a resource an object uses.

use std::collections::BTreeMap;
use std::ops::Add;

use portcullis_value::{Quantity, Value};
use serde::{Deserialize, Serialize};

const NANOS: u128 = 1_000_000_000;

/// A quantity in billionths, as fine as Kubernetes has them. It is never negative, and sums stop at
/// a top that is above every limit.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(into = "String", try_from = "String")]
pub struct Amount(u128);

/// By the name of the resource.
pub type Usage = BTreeMap<String, Amount>;

impl Amount {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(NANOS);
    const MAX_WRITTEN: Self = Self(u128::MAX - 1);

    /// Reads a quantity, in a string or as a number. A negative one is zero.
    pub fn of(value: Value<'_>) -> Option<Self> {
        let text = value.as_str().map_or_else(|| value.to_json().to_string(), String::from);
        let quantity = Quantity::parse(text.trim()).ok()?;
        // Added to an integer, any quantity prints as digits and a power of ten.
        let nanos = || {
            let above = Quantity::from(1).plus(&quantity).ok()?.to_string();
            let (digits, power) = above.split_once('e').unwrap_or((&above, "0"));
            let power = u32::try_from(power.parse::<i64>().ok()? + 9).ok()?;
            digits.parse::<u128>().ok()?.checked_mul(10u128.checked_pow(power)?)?.checked_sub(NANOS)
        };
        let positive = || nanos().map_or(Self::MAX_WRITTEN, Self);
        Some(if quantity.sign() > 0 { positive() } else { Self::ZERO })
    }

    /// A negative count is none.
    #[must_use]
    pub fn times(self, count: i64) -> Self {
        Self(self.0.saturating_mul(count.try_into().unwrap_or(0)))
    }

    /// As a quantity, with a binary suffix if `example` has one and the amount allows it.
    pub fn written_like(self, example: &str) -> String {
        let kibi = NANOS << 10;
        let is_binary = example.ends_with('i') && self.0.is_multiple_of(kibi);
        let text = if is_binary { format!("{}Ki", self.0 / kibi) } else { format!("{}n", self.0) };
        // A sum forgets how its parts were spelled.
        let canonical = Quantity::parse(&text).and_then(|read| read.plus(&Quantity::from(0)));
        canonical.map_or(text, |quantity| quantity.to_string())
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::iter::Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// JSON's numbers are too narrow.
impl From<Amount> for String {
    fn from(amount: Amount) -> Self {
        amount.0.to_string()
    }
}

impl TryFrom<String> for Amount {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;
    use serde_json::{Value as Json, json};

    use super::*;

    fn read(json: Json) -> Option<Amount> {
        Amount::of(Document::from(json).root())
    }

    #[test]
    fn amounts_are_exact_and_never_wrap() {
        for (quantity, count, example, written) in [
            (json!("100m"), 30, "1", "3"),
            (json!("0.1n"), 1, "1", "1n"),
            (json!("999"), 1, "1", "999"),
            (json!(2), 3, "1", "6"),
            (json!(0.5), 3, "1", "1500m"),
            (json!("1e3"), 2, "1", "2k"),
            (json!("512Mi"), 4, "1Gi", "2Gi"),
            (json!("1Ki"), 1, "1", "1024"),
            (json!("1M"), 1, "1Gi", "1M"),
            (json!("7Ei"), 1, "1Gi", "7Ei"),
            (json!("-1"), 5, "1", "0"),
            (json!("1"), -5, "1", "0"),
        ] {
            assert_eq!(read(quantity).unwrap().times(count).written_like(example), written);
        }
        let huge = read(json!("1e9999")).unwrap();
        assert!(huge + Amount::ONE > huge && huge.times(i64::MAX) > huge);
        assert_eq!((read(json!("much")), read(json!(null))), (None, None));
    }
}
