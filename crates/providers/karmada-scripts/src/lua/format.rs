//! `string.format`, which in Karmada is Go's `Sprintf`.

use mlua::{Result, Value};
use portcullis_go::float::Shortest;
use portcullis_go::quote::QuotedBytes;

use super::call::{Call, fail, type_of, unsupported};
use super::numbers;

/// Far more than anyone pads to, and within what Rust can format.
const MAX_WIDTH: usize = 10_000;

struct Directive<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    verb: char,
}

fn take<'a>(rest: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|byte| wanted(byte)).count());
    taken
}

fn take_count(rest: &mut &[u8]) -> usize {
    let add = |sum: usize, digit: &u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
    take(rest, u8::is_ascii_digit).iter().fold(0, add)
}

pub(super) fn format(call: &Call<'_>, mut rest: &[u8]) -> Result<Vec<u8>> {
    let (mut out, mut operands) = (Vec::new(), call.arguments.iter().skip(1));
    // Each `%%` lets one operand too many through to Go.
    let mut spare = 0;
    loop {
        out.extend(take(&mut rest, |byte| *byte != b'%'));
        if rest.split_off_first().is_none() {
            break;
        }
        let (flags, width) =
            (take(&mut rest, |byte| b"-+ 0".contains(byte)), take_count(&mut rest));
        let precision =
            (!take(&mut rest, |byte| *byte == b'.').is_empty()).then(|| take_count(&mut rest));
        if width.max(precision.unwrap_or(0)) > MAX_WIDTH {
            return unsupported(format_args!("a width or precision above {MAX_WIDTH} in a format"));
        }
        call.charge(10 + width + precision.unwrap_or(0))?;
        match rest.split_off_first().map(|verb| char::from(*verb)) {
            None => out.extend(b"%!(NOVERB)"),
            Some('%') => {
                out.push(b'%');
                spare += 1;
            }
            Some(verb) => match operands.next() {
                Some(operand) => {
                    out.extend(Directive { flags, width, precision, verb }.apply(call, operand)?)
                }
                None => out.extend(format!("%!{verb}(MISSING)").bytes()),
            },
        }
        call.state.budget.afford(out.len()).or_else(fail)?;
    }
    if spare > 0 && operands.next().is_some() {
        return unsupported("a format with `%%` and too many arguments, which Karmada garbles");
    }
    Ok(out)
}

impl Directive<'_> {
    fn apply(&self, call: &Call<'_>, operand: &Value) -> Result<Vec<u8>> {
        let shown = call.show(operand)?;
        let as_number = || numbers::parse(&String::from_utf8_lossy(&shown));
        Ok(match (self.verb, numbers::of(operand)) {
            ('s', _) | ('v', None) => self.text(self.cut(&shown)),
            ('q', _) => self.text(QuotedBytes(self.cut(&shown)).to_string().as_bytes()),
            ('d' | 'i', None) if operand.is_string() => match as_number() {
                Some(_) => self.text(self.cut(&shown)),
                None => self.integer(0),
            },
            ('x' | 'X', None) if operand.is_string() && !self.has(b' ') => {
                let bytes = shown.iter().take(self.precision.unwrap_or(usize::MAX));
                self.text(self.cased(bytes.map(|byte| format!("{byte:02x}")).collect()).as_bytes())
            }
            ('c', Some(number)) => {
                let letter = u32::try_from(numbers::truncate(number)).ok().and_then(char::from_u32);
                self.text(letter.unwrap_or(char::REPLACEMENT_CHARACTER).to_string().as_bytes())
            }
            ('v', Some(number)) if self.flags.is_empty() && self.precision.is_none() => {
                self.text(numbers::show(number).as_bytes())
            }
            ('d' | 'i' | 'b' | 'o' | 'x' | 'X', Some(number)) => {
                self.integer(numbers::truncate(number))
            }
            ('e' | 'E' | 'f' | 'F' | 'g' | 'G', Some(number)) => self.float(number),
            (verb, _) => {
                return unsupported(format_args!(
                    "`%{verb}` in a format, with a {} value",
                    type_of(operand)
                ));
            }
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn cased(&self, text: String) -> String {
        if self.verb.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }

    /// A precision counts characters.
    fn cut<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        let mut starts = (0..text.len()).filter(|at| text[*at] & 0xc0 != 0x80);
        self.precision.and_then(|count| starts.nth(count)).map_or(text, |end| &text[..end])
    }

    fn pad(&self, sign: &str, body: &[u8], with_zeros: bool) -> Vec<u8> {
        let used = sign.len() + String::from_utf8_lossy(body).chars().count();
        let fill = |byte| vec![byte; self.width.saturating_sub(used)];
        match (self.has(b'-'), with_zeros && self.has(b'0')) {
            (true, _) => [sign.as_bytes(), body, &fill(b' ')].concat(),
            (_, true) => [sign.as_bytes(), &fill(b'0'), body].concat(),
            _ => [&fill(b' '), sign.as_bytes(), body].concat(),
        }
    }

    fn text(&self, body: &[u8]) -> Vec<u8> {
        self.pad("", body, true)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let signs = [(is_negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        signs.into_iter().find(|sign| sign.0).map_or("", |sign| sign.1)
    }

    fn integer(&self, number: i64) -> Vec<u8> {
        let (size, least) = (number.unsigned_abs(), self.precision.unwrap_or(0));
        let digits = match self.verb {
            _ if number == 0 && self.precision == Some(0) => return self.pad("", b"", false),
            'b' => format!("{size:0least$b}"),
            'o' => format!("{size:0least$o}"),
            'x' | 'X' => self.cased(format!("{size:0least$x}")),
            _ => format!("{size:0least$}"),
        };
        self.pad(self.sign(number < 0), digits.as_bytes(), self.precision.is_none())
    }

    fn float(&self, number: f64) -> Vec<u8> {
        if !number.is_finite() {
            let (sign, is_infinite) = (self.sign(number < 0.0), number.is_infinite());
            let sign = if is_infinite && sign.is_empty() { "+" } else { sign };
            return self.pad(sign, if is_infinite { b"Inf" } else { b"NaN" }, false);
        }
        let (size, places) = (number.abs(), self.precision.unwrap_or(6));
        let scientific = |places: usize| {
            let text = format!("{size:.places$e}");
            let (digits, power) = text.split_once('e').unwrap_or_default();
            (digits.to_owned(), power.parse::<isize>().unwrap_or(0))
        };
        let trimmed = |digits: &str| match digits.contains('.') {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => digits.to_owned(),
        };
        let body = match self.verb.to_ascii_lowercase() {
            'f' => format!("{size:.places$}"),
            'e' => {
                let (digits, power) = scientific(places);
                format!("{digits}e{power:+03}")
            }
            _ if self.precision.is_none() => Shortest(size).to_string(),
            _ => {
                let (digits, power) = scientific(places.max(1) - 1);
                match (places.max(1) - 1).checked_add_signed(-power).filter(|_| power >= -4) {
                    Some(places) => trimmed(&format!("{size:.places$}")),
                    None => format!("{}e{power:+03}", trimmed(&digits)),
                }
            }
        };
        self.pad(self.sign(number.is_sign_negative()), self.cased(body).as_bytes(), true)
    }
}
