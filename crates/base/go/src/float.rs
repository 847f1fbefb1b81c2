//! Floats as text.

use std::fmt;

/// `%v` and `%g`: the shortest digits, with an exponent when they are far from the point.
pub struct Shortest(pub f64);

impl fmt::Display for Shortest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = self.0;
        if number.is_infinite() {
            return f.write_str(if number > 0.0 { "+Inf" } else { "-Inf" });
        }
        let mut scientific = format!("{number:e}");
        let count =
            scientific.bytes().take_while(|c| *c != b'e').filter(u8::is_ascii_digit).count();
        // Of two that are equally near, Rust takes the greater and Go the even one. Only so many digits can tie.
        if count >= 16 {
            let even = format!("{number:.0$e}", count - 1);
            if even.parse() == Ok(number) {
                scientific = even;
            }
        }
        let parts = scientific.split_once('e');
        match parts.map(|(digits, power)| (digits, power.parse().unwrap_or(0))) {
            Some((digits, power @ (..-4 | 6..))) => write!(f, "{digits}e{power:+03}"),
            Some((_, power)) if count >= 16 && scientific != format!("{number:e}") => {
                write!(f, "{number:.0$}", count.saturating_add_signed(-1 - power))
            }
            _ => write!(f, "{number}"),
        }
    }
}

/// Why a text is no float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseError {
    /// It is not written as one.
    Syntax,
    /// It is too large.
    Range,
}

/// `strconv.ParseFloat`, which also reads `0x1.8p3`, `1_000`, `Inf` and `NaN`.
pub fn parse(text: &str) -> Result<f64, ParseError> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if unsigned.starts_with(['i', 'I']) || text.eq_ignore_ascii_case("nan") {
        return text.parse().or(Err(ParseError::Syntax));
    }
    let size = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", rest)) => {
            // An underscore may follow the prefix as it would a digit.
            let rest = rest.strip_prefix('_').filter(|r| starts_with_digit(r, 16)).unwrap_or(rest);
            underscores_part_digits(rest, 16).then(|| hexadecimal(&rest.replace('_', ""))).flatten()
        }
        _ if !starts_with_digit(unsigned.trim_start_matches('.'), 10) => None,
        _ if !unsigned.contains('_') => unsigned.parse().ok(),
        _ => {
            unsigned.replace('_', "").parse().ok().filter(|_| underscores_part_digits(unsigned, 10))
        }
    };
    match size.ok_or(ParseError::Syntax)? {
        f64::INFINITY => Err(ParseError::Range),
        size => Ok(if text.starts_with('-') { -size } else { size }),
    }
}

fn starts_with_digit(text: &str, radix: u32) -> bool {
    text.starts_with(|c: char| c.is_digit(radix))
}

fn underscores_part_digits(text: &str, radix: u32) -> bool {
    text.match_indices('_').all(|(at, _)| {
        text[..at].ends_with(|c: char| c.is_digit(radix))
            && starts_with_digit(&text[at + 1..], radix)
    })
}

/// What follows `0x`, such as `1.8p3`.
fn hexadecimal(text: &str) -> Option<f64> {
    let (digits, power) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let size = power.strip_prefix(['+', '-']).unwrap_or(power);
    if size.is_empty() || whole.len() + fraction.len() == 0 {
        return None;
    }
    let size = size
        .chars()
        .try_fold(0_i64, |size, c| Some((size * 10 + i64::from(c.to_digit(10)?)).min(1 << 40)))?;
    let mut exponent = if power.starts_with('-') { -size } else { size };
    exponent -= 4 * i64::try_from(fraction.len()).ok()?;
    let mut mantissa = 0_u64;
    for c in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(c.to_digit(16)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // A digit that does not fit can only break a tie.
            (mantissa, exponent) = (mantissa | u64::from(digit > 0), exponent + 4);
        }
    }
    // In two steps, since the power of two may be out of range where the product is not.
    let exponent = i32::try_from(exponent.clamp(-2000, 2000)).ok()?;
    Some(mantissa as f64 * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exponent_shows_far_from_the_point() {
        let numbers = [0.0001, 0.000_01, 999_999.0, 1e6, -0.0, 1.5e300, f64::NEG_INFINITY];
        let texts = ["0.0001", "1e-05", "999999", "1e+06", "-0", "1.5e+300", "-Inf"];
        assert_eq!(numbers.map(|number| Shortest(number).to_string()), texts);
    }

    #[test]
    fn a_tie_goes_to_the_even_digit() {
        assert_eq!(Shortest(1e15 - 123_456.789).to_string(), "9.999999998765432e+14");
        assert_eq!(Shortest(0.1 + 0.2).to_string(), "0.30000000000000004");
    }

    #[test]
    fn reads_what_go_reads() {
        let long = format!("0x1{}p-1200", "0".repeat(300));
        for (text, number) in [
            ("-.5e1", -5.0),
            ("1_000.0_1", 1000.01),
            ("0x_1_0.8p1", 33.0),
            ("-Infinity", f64::NEG_INFINITY),
            ("0x1p-1074", 5e-324),
            ("0x1.00000000000008000001p0", 1.0 + f64::EPSILON),
            (&long, 1.0),
        ] {
            assert_eq!(parse(text), Ok(number), "{text}");
        }
        for text in
            ["", ".", "--1", "+nan", "1__0", "1_.0", "_1", "0x1", "0xp1", "0x_.1p1", "0x+1p1"]
        {
            assert_eq!(parse(text), Err(ParseError::Syntax), "{text}");
        }
        assert_eq!(["1e999", "-0x1p1024"].map(parse), [Err(ParseError::Range); 2]);
    }
}
