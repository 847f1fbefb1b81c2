//! Kubernetes' resource quantities: `500m`, `1Gi`, `1e3`.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use num_bigint::{BigInt, Sign};

/// The most digits that a quantity may be written with, and that a sum may need.
const MAX_DIGITS: u32 = 4096;
/// Anything finer is rounded away from zero.
const NANO: i64 = -9;
/// From 10⁻⁹ up, in steps of 1000.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// From 1 up, in steps of 1024.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// Why a text is no quantity. All but the last are in the API server's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    /// It is not a number with a suffix.
    #[error(
        "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
    )]
    Format,
    /// The number has no digits.
    #[error("unable to parse numeric part of quantity")]
    Numeric,
    /// There is no such suffix.
    #[error("unable to parse quantity's suffix")]
    Suffix,
    /// Our own limit.
    #[error("a quantity may have at most {MAX_DIGITS} digits")]
    TooLong,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Notation {
    Decimal,
    Binary,
    Exponent,
}

/// An exact amount. It compares by value, and prints as the API server would store it.
#[derive(Clone, Debug)]
pub struct Quantity {
    /// The amount is `mantissa` × 10^`exponent`.
    mantissa: BigInt,
    exponent: i64,
    /// Kubernetes holds it in 64 bits. That depends on the spelling, and shows in conversions.
    is_narrow: bool,
    notation: Notation,
    /// A spelling that Kubernetes takes for canonical and keeps, as it does `+1`.
    kept: Option<Box<str>>,
}

impl Quantity {
    /// Reads a quantity. White space is an error.
    pub fn parse(text: &str) -> Result<Self, QuantityError> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (written_whole, rest) = split_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let power = suffix.trim_start_matches(|c| "eEinumkKMGTP".contains(c));
        let (_, stray) = split_digits(power.strip_prefix(['+', '-']).unwrap_or(power));
        if text.is_empty() || !stray.is_empty() {
            return Err(QuantityError::Format);
        }
        let (notation, power) = read_suffix(suffix).ok_or(QuantityError::Suffix)?;
        let whole = Some(written_whole.trim_start_matches('0')).filter(|whole| !whole.is_empty());
        let digits = [whole.unwrap_or("0"), fraction].concat();
        let count = u32::try_from(digits.len()).ok().filter(|count| *count <= MAX_DIGITS);
        let count = i64::from(count.ok_or(QuantityError::TooLong)?);
        let mut mantissa: BigInt = digits.parse().map_err(|_| QuantityError::Numeric)?;
        let mut exponent = -i64::try_from(fraction.len()).map_err(|_| QuantityError::TooLong)?;
        let (is_narrow, looks_canonical) = if notation == Notation::Binary {
            let is_odd_enough = mantissa.trailing_zeros().is_some_and(|zeros| zeros < 3);
            mantissa <<= 10 * power;
            (fraction.is_empty() && count + 3 * power <= 14, is_odd_enough)
        } else {
            exponent += power;
            let is_trimmed = whole.is_some() && !digits.ends_with("000");
            (count <= 18 && exponent >= NANO, exponent % 3 == 0 && is_trimmed)
        };
        if !is_narrow && written_whole.is_empty() && fraction.is_empty() {
            return Err(QuantityError::Numeric);
        }
        let kept = (is_narrow && looks_canonical).then(|| text.into());
        let mut quantity = Self { mantissa, exponent, is_narrow, notation, kept };
        if !is_narrow && quantity.sign() != 0 {
            quantity.bring_into_range();
        }
        if text.starts_with('-') {
            quantity.mantissa = -quantity.mantissa;
        }
        Ok(quantity)
    }

    fn bring_into_range(&mut self) {
        self.round_to(NANO);
        if self.notation == Notation::Binary && *self > Self::from(i64::MAX) {
            (self.mantissa, self.exponent) = (i64::MAX.into(), 0);
        } else if let Some(nanos) = self.in_units_of(NANO) {
            (self.mantissa, self.exponent) = (nanos, NANO);
        }
        if self.notation == Notation::Binary && *self < Self::from(1) {
            self.notation = Notation::Decimal;
        }
    }

    /// Rounds away from zero to a multiple of 10^`exponent`: to thousandths for -3.
    pub fn rounded_up(mut self, exponent: i32) -> Self {
        if !self.is_narrow || self.exponent < exponent.into() {
            self.kept = None;
            self.round_to(exponent.into());
        }
        self
    }

    fn round_to(&mut self, exponent: i64) {
        if self.exponent < exponent {
            let unit = ten_to(exponent - self.exponent);
            let carry = BigInt::from(self.sign());
            self.mantissa = match unit {
                Some(unit) if &self.mantissa % &unit == BigInt::ZERO => &self.mantissa / unit,
                Some(unit) => &self.mantissa / unit + carry,
                None => carry,
            };
            self.exponent = exponent;
        }
    }

    /// The mantissa for an exponent that is no greater than ours, unless it would be too long.
    fn in_units_of(&self, exponent: i64) -> Option<BigInt> {
        if self.sign() == 0 || exponent == self.exponent {
            return Some(self.mantissa.clone());
        }
        Some(&self.mantissa * ten_to(self.exponent - exponent)?)
    }

    /// -1, 0 or 1.
    pub fn sign(&self) -> i64 {
        match self.mantissa.sign() {
            Sign::Minus => -1,
            Sign::NoSign => 0,
            Sign::Plus => 1,
        }
    }

    /// The amount, if it fits and is spelled as an integer: `1000m` and `1.0` are not.
    pub fn as_int(&self) -> Option<i64> {
        self.is_narrow.then(|| self.in_units_of(0))??.try_into().ok().filter(|_| self.exponent >= 0)
    }

    /// The amount as Kubernetes approximates it. It may be infinite.
    pub fn as_approximate_float(&self) -> f64 {
        let float = |text: String| text.parse().unwrap_or(f64::NAN);
        let power = |exponent: i64| float(format!("1e{exponent}"));
        // Go builds a power of ten from two factors, and the last bit shows it.
        let (low, high) = (self.exponent % 32, self.exponent - self.exponent % 32);
        let scale = if low < 0 { power(high) / power(-low) } else { power(high) * power(low) };
        float(self.mantissa.to_string()) * scale
    }

    /// The sum, unless the two are thousands of digits apart.
    pub fn plus(&self, other: &Self) -> Result<Self, QuantityError> {
        let both_narrow = self.is_narrow && other.is_narrow;
        let exponent = match (self.sign(), other.sign()) {
            (_, 0) if both_narrow => self.exponent,
            (0, _) if both_narrow => other.exponent,
            _ => self.exponent.min(other.exponent),
        };
        let aligned = self.in_units_of(exponent).zip(other.in_units_of(exponent));
        let (left, right) = aligned.ok_or(QuantityError::TooLong)?;
        let mantissa = &left + &right;
        if mantissa.bits() > u64::from(MAX_DIGITS) * 4 {
            return Err(QuantityError::TooLong);
        }
        let fits = [&left, &right, &mantissa].into_iter().all(|n| i64::try_from(n).is_ok());
        let notation = if self.sign() == 0 { other.notation } else { self.notation };
        Ok(Self { mantissa, exponent, is_narrow: both_narrow && fits, notation, kept: None })
    }

    /// The difference, unless the two are thousands of digits apart.
    pub fn minus(&self, other: &Self) -> Result<Self, QuantityError> {
        self.plus(&Self { mantissa: -&other.mantissa, kept: None, ..*other })
    }

    /// The exact product, in this notation, unless it has thousands of digits.
    pub fn times(&self, other: &Self) -> Result<Self, QuantityError> {
        self.with_amount(&self.mantissa * &other.mantissa, self.exponent + other.exponent)
    }

    /// The quotient, in this notation, cut to as many decimal places as the finer of the two is
    /// written with. There is none for a divisor of zero, or if it has thousands of digits.
    pub fn over(&self, other: &Self) -> Option<Self> {
        let exponent = self.exponent.min(other.exponent);
        let shift = self.exponent - other.exponent - exponent;
        let dividend = &self.mantissa * ten_to(shift.max(0))?;
        let divisor = &other.mantissa * ten_to((-shift).max(0))?;
        self.with_amount(dividend.checked_div(&divisor)?, exponent).ok()
    }

    /// Another amount, in this notation.
    pub fn with_int(&self, amount: i64) -> Self {
        Self { notation: self.notation, ..amount.into() }
    }

    fn with_amount(&self, mantissa: BigInt, exponent: i64) -> Result<Self, QuantityError> {
        if mantissa.bits() > u64::from(MAX_DIGITS) * 4 {
            return Err(QuantityError::TooLong);
        }
        Ok(Self { mantissa, exponent, is_narrow: false, notation: self.notation, kept: None })
    }

    /// The amount if it is whole and at least 1024, which is when binary suffixes are used.
    fn as_bytes(&self) -> Option<BigInt> {
        let mut whole = self.clone();
        whole.round_to(0);
        whole.in_units_of(0).filter(|bytes| bytes.bits() > 10 && whole == *self)
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The power is of 1024 in binary notation, and otherwise of 10.
fn read_suffix(suffix: &str) -> Option<(Notation, i64)> {
    let place = |suffixes: &[&str]| (0..).zip(suffixes).find(|(_, s)| **s == suffix).map(|p| p.0);
    if let Some(place) = place(&DECIMAL_SUFFIXES) {
        return Some((Notation::Decimal, NANO + 3 * place));
    }
    if let Some(place) = place(&BINARY_SUFFIXES) {
        return Some((Notation::Binary, place));
    }
    let power: i64 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    // The API server keeps the low 32 bits.
    Some((Notation::Exponent, power << 32 >> 32))
}

fn ten_to(power: i64) -> Option<BigInt> {
    let power = u32::try_from(power).ok().filter(|power| *power <= MAX_DIGITS + 32)?;
    Some(BigInt::from(10).pow(power))
}

impl From<i64> for Quantity {
    fn from(amount: i64) -> Self {
        let notation = Notation::Exponent;
        Self { mantissa: amount.into(), exponent: 0, is_narrow: true, notation, kept: None }
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        Self::parse(text)
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        match (self.in_units_of(exponent), other.in_units_of(exponent)) {
            (Some(left), Some(right)) => left.cmp(&right),
            // One is so much larger that its sign decides.
            (None, _) => self.sign().cmp(&0),
            (_, None) => 0.cmp(&other.sign()),
        }
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Quantity {}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Beyond the last suffix, Kubernetes writes none.
        let suffix = |suffixes: &[&'static str], place: Option<usize>| {
            place.and_then(|place| suffixes.get(place).copied()).unwrap_or("")
        };
        if let Some(kept) = &self.kept {
            return f.write_str(kept);
        }
        if self.sign() == 0 {
            return f.write_str("0");
        }
        if let Some(bytes) = (self.notation == Notation::Binary).then(|| self.as_bytes()).flatten()
        {
            let steps = bytes.trailing_zeros().unwrap_or(0) / 10;
            let suffix = suffix(&BINARY_SUFFIXES, steps.try_into().ok());
            return write!(f, "{}{suffix}", bytes >> (10 * steps));
        }
        let written = self.mantissa.to_string();
        let digits = written.trim_end_matches('0');
        let zeros = i64::try_from(written.len() - digits.len()).map_err(|_| fmt::Error)?;
        let padding = (self.exponent + zeros).rem_euclid(3);
        let exponent = self.exponent + zeros - padding;
        f.write_str(digits)?;
        (0..padding).try_for_each(|_| f.write_str("0"))?;
        match self.notation {
            Notation::Exponent if exponent != 0 => write!(f, "e{exponent}"),
            _ => f.write_str(suffix(&DECIMAL_SUFFIXES, ((exponent - NANO) / 3).try_into().ok())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn prints_the_canonical_form() {
        let pairs = "0.5=500m 1000m=1 1.0=1 1024Mi=1Gi 1.5Gi=1536Mi 0.5Ki=512 0.0001Ki=102400u +1=+1 \
            007=007 1000=1k 1e3=1e3 1E4=10e3 12e-1=1200e-3 1.500=1.500 -0=0 0.1n=1n -1e-20=-1e-9 \
            100Ei=9223372036854775807 .=0 m=0 1e999999999=1e999999999 1e-999999999=1e-9";
        for (written, canonical) in pairs.split(' ').filter_map(|pair| pair.split_once('=')) {
            assert_eq!(quantity(written).to_string(), canonical, "{written}");
        }
    }

    #[test]
    fn refuses_with_a_reason() {
        use QuantityError::*;
        let long = "1".repeat(5000);
        let cases = [("", Format), ("1 ", Format), ("1GB", Format), ("1.2.3", Format)];
        let more = [("1K", Suffix), ("1e", Suffix), ("Ei", Numeric), (&long, TooLong)];
        for (text, error) in cases.into_iter().chain(more) {
            assert_eq!(Quantity::parse(text), Err(error), "{text}");
        }
    }

    #[test]
    fn integers_follow_the_spelling() {
        assert_eq!(quantity("2Ki").as_int(), Some(2048));
        for text in ["1000m", "1.0", "1.5Gi", "1Pi", "10E", "1e999999999"] {
            assert_eq!(quantity(text).as_int(), None, "{text}");
        }
        assert_eq!(quantity("1.5Ki").as_approximate_float(), 1536.0);
    }

    #[test]
    fn arithmetic_is_exact_and_bounded() {
        assert_eq!(quantity("1Gi").plus(&quantity("1Mi")).unwrap().to_string(), "1025Mi");
        assert_eq!(quantity("1").minus(&quantity("1500m")).unwrap().to_string(), "-500m");
        assert_eq!(quantity("1500u").rounded_up(-3).to_string(), "2m");
        assert_eq!(quantity("1k"), quantity("1000000m"));
        let huge = quantity("1e999999999");
        assert!(huge > quantity("8Ei") && quantity("-1e999999999") < quantity("-1"));
        assert_eq!(huge.plus(&1.into()), Err(QuantityError::TooLong));
    }
}
