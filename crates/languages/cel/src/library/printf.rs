//! `format`, as version 2 of cel-go's string extension has it, with American English numbers.

use super::conversions::text_of;
use super::cost::one_pass;
use super::{Args, Library};
use crate::Type;
use crate::runtime::{Context, Fault, Outcome, Quoted, Val, descend};

const DEFAULT_PRECISION: usize = 6;
/// No double has more digits after its point.
const MAX_PRECISION: usize = 1074;

pub(super) fn declare(library: &mut Library) {
    library.add("format", "string.(list<dyn>) -> string", format).cost(one_pass);
}

#[derive(Clone, Copy)]
struct Clause {
    verb: char,
    precision: usize,
}

/// Splits the text up to the next clause off `rest`, and then the clause, given that `used` of
/// `available` values are taken.
fn next_piece<'t>(
    rest: &mut &'t str,
    used: usize,
    available: usize,
) -> Result<(&'t str, Option<Clause>), String> {
    let Some((text, tail)) = rest.split_once('%') else { return Ok((std::mem::take(rest), None)) };
    if let Some(after) = tail.strip_prefix('%') {
        return Ok((&std::mem::replace(rest, after)[..=text.len()], None));
    }
    if used >= available {
        return Err(format!("index {used} out of range"));
    }
    let malformed = |why: &str| format!("could not parse formatting clause: {why}");
    let bad_precision = |why: &str| malformed(&format!("error while parsing precision: {why}"));
    let (mut precision, mut tail) = (DEFAULT_PRECISION, tail);
    if let Some(after) = tail.strip_prefix('.') {
        let end = after.find(|c: char| !c.is_ascii_digit());
        let (digits, after) = after.split_at(
            end.ok_or_else(|| bad_precision("could not find end of precision specifier"))?,
        );
        if digits.is_empty() {
            let why = r#"error while converting precision to integer: strconv.Atoi: parsing "": invalid syntax"#;
            return Err(bad_precision(why));
        }
        let too_large = || bad_precision(&format!("the most is {MAX_PRECISION}"));
        precision =
            digits.parse().ok().filter(|digits| *digits <= MAX_PRECISION).ok_or_else(too_large)?;
        tail = after;
    }
    let verb = char::from(*tail.as_bytes().first().ok_or("unexpected end of string")?);
    if !"sdfebxXo".contains(verb) {
        return Err(malformed(&format!("unrecognized formatting clause \"{verb}\"")));
    }
    *rest = &tail[1..];
    Ok((text, Some(Clause { verb, precision })))
}

fn wrong_type(verb: char, name: &str) -> String {
    let rule = match verb {
        'd' => "decimal clause can only be used on integers",
        'f' => "fixed-point clause can only be used on doubles",
        'e' => "scientific clause can only be used on doubles",
        'b' => "only integers and bools can be formatted as binary",
        'o' => "octal clause can only be used on integers",
        'x' | 'X' => "only integers, byte buffers, and strings can be formatted as hex",
        _ => {
            "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, and timestamps"
        }
    };
    format!("{rule}, was given {name}")
}

/// Checks a constant template against the types of a list literal's items.
pub(crate) fn check_template(mut template: &str, types: &[Type]) -> Result<(), String> {
    let mut used = 0;
    while !template.is_empty() {
        let (_, Some(Clause { verb, .. })) = next_piece(&mut template, used, types.len())? else {
            continue;
        };
        let verbs = match &types[used] {
            Type::Dyn => "sdfebxXo",
            Type::Int | Type::Uint => "sdbxXo",
            Type::Double => "sfe",
            Type::String => "sfexX",
            Type::Bytes => "sxX",
            Type::Bool => "sb",
            Type::Optional(_) | Type::Object(_) | Type::Opaque(_) => "",
            _ => "s",
        };
        if !verbs.contains(verb) {
            return Err(format!(
                "error during formatting: {}",
                wrong_type(verb, &types[used].to_string())
            ));
        }
        used += 1;
    }
    match types.len() {
        given if given == used => Ok(()),
        given => Err(format!(
            "too many arguments supplied to string.format (expected {used}, got {given})"
        )),
    }
}

fn format<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let (mut template, values, mut used) = (args.text(0), args.list(1), 0);
    let mut writer = Writer { context, text: String::new() };
    while !template.is_empty() {
        let (text, clause) =
            next_piece(&mut template, used, values.len()).map_err(|why| context.error(why))?;
        writer.push(text)?;
        if let Some((clause, value)) = clause.zip(values.get(used)) {
            used += 1;
            writer.clause(clause, value).map_err(|fault| match fault {
                Fault::Error(why) => context.error(format_args!("error during formatting: {why}")),
                fatal => fatal,
            })?;
        }
    }
    context.copy(&writer.text).map(Val::Text)
}

struct Writer<'c, 'a> {
    context: &'c Context<'a>,
    text: String,
}

impl<'a> Writer<'_, 'a> {
    fn push(&mut self, text: &str) -> Result<(), Fault<'a>> {
        self.context.budget.charge(1)?;
        self.context.budget.allocate(text.len())?;
        self.text.push_str(text);
        Ok(())
    }

    fn clause(
        &mut self,
        Clause { verb, precision }: Clause,
        value: Val<'a>,
    ) -> Result<(), Fault<'a>> {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let text = match (verb, value) {
            (
                's',
                Val::Null
                | Val::List(_)
                | Val::InputList(_)
                | Val::Unordered(_)
                | Val::Map(_)
                | Val::InputMap(_),
            ) => {
                return self.nested(value, 0);
            }
            ('s', _)
                if !value.is_opaque() && !matches!(value, Val::Optional(_) | Val::Object(_)) =>
            {
                return self.push(shown(self.context, value)?);
            }
            ('d' | 'b' | 'o' | 'x' | 'X', Val::Int(number)) => {
                integer(verb, number < 0, number.unsigned_abs())
            }
            ('d' | 'b' | 'o' | 'x' | 'X', Val::Uint(number)) => integer(verb, false, number),
            ('b', Val::Bool(flag)) => u8::from(flag.holds()).to_string(),
            ('x' | 'X', Val::Text(text)) => hex(text.as_bytes()),
            ('x' | 'X', Val::Bytes(bytes)) => hex(bytes),
            ('f' | 'e', Val::Double(number)) => double(verb, precision, number),
            ('f' | 'e', Val::Text(name @ ("NaN" | "Infinity" | "-Infinity"))) => {
                double(verb, precision, name.parse().unwrap_or(f64::NAN))
            }
            _ => return Err(self.context.error(wrong_type(verb, value.type_name()))),
        };
        self.push(&if verb == 'X' { text.to_ascii_uppercase() } else { text })
    }

    /// A value as it shows inside a list or a map.
    fn nested(&mut self, value: Val<'a>, depth: usize) -> Result<(), Fault<'a>> {
        let depth = descend(self.context.budget, depth)?;
        if let Some(list) = value.as_list() {
            self.push("[")?;
            for (index, item) in list.iter().enumerate() {
                self.push(if index == 0 { "" } else { ", " })?;
                self.nested(item, depth)?;
            }
            return self.push("]");
        }
        let Some(map) = value.as_map() else { return self.push(&self.scalar(value)?) };
        self.push("{")?;
        for (index, (key, value)) in self.sorted(map.iter())?.into_iter().enumerate() {
            self.push(&[if index == 0 { "" } else { ", " }, &key, ":"].concat())?;
            self.nested(value, depth)?;
        }
        self.push("}")
    }

    fn sorted(
        &self,
        entries: impl Iterator<Item = (Val<'a>, Val<'a>)>,
    ) -> Result<Vec<(String, Val<'a>)>, Fault<'a>> {
        let shown = entries.map(|(key, value)| match key {
            Val::Text(_) | Val::Bool(_) | Val::Int(_) | Val::Uint(_) => {
                self.context.budget.charge(1 + key.steps())?;
                Ok((self.scalar(key)?, value))
            }
            _ => Err(self.context.error(format_args!(
                "no formatting function for map key of type {}",
                key.type_name()
            ))),
        });
        let mut shown = shown.collect::<Result<Vec<_>, _>>()?;
        shown.sort_by(|left, right| left.0.cmp(&right.0));
        Ok(shown)
    }

    fn scalar(&self, value: Val<'a>) -> Result<String, Fault<'a>> {
        let text = || shown(self.context, value);
        Ok(match value {
            Val::Null => "null".into(),
            Val::Text(text) => Quoted(text).to_string(),
            Val::Bytes(_) => format!("b{}", Quoted(text()?)),
            Val::Double(number) if number.is_finite() => format!("{number:.DEFAULT_PRECISION$}"),
            Val::Double(_) => format!("\"{}\"", text()?),
            Val::Timestamp(_) => format!("timestamp(\"{}\")", text()?),
            Val::Duration(_) => format!("duration(\"{}\")", text()?),
            Val::Bool(_) | Val::Int(_) | Val::Uint(_) | Val::Type(_) => text()?.into(),
            _ => {
                return Err(self
                    .context
                    .error(format_args!("no formatting function for {}", value.type_name())));
            }
        })
    }
}

fn shown<'a>(context: &Context<'a>, value: Val<'a>) -> Result<&'a str, Fault<'a>> {
    text_of(context, value).map_err(|fault| match fault {
        Fault::Error(why) => {
            context.error(format_args!("could not convert argument {} to string", Quoted(why)))
        }
        fatal => fatal,
    })
}

fn integer(verb: char, negative: bool, magnitude: u64) -> String {
    let sign = if negative { "-" } else { "" };
    match verb {
        'b' => format!("{sign}{magnitude:b}"),
        'o' => format!("{sign}{magnitude:o}"),
        'd' => format!("{sign}{magnitude}"),
        _ => format!("{sign}{magnitude:x}"),
    }
}

fn double(verb: char, precision: usize, number: f64) -> String {
    let digits = match (verb, number.abs()) {
        (_, magnitude) if magnitude.is_nan() => "NaN".into(),
        (_, f64::INFINITY) => "∞".into(),
        ('f', magnitude) => grouped(&format!("{magnitude:.precision$}")),
        (_, magnitude) => scientific(magnitude),
    };
    let text = if number < 0.0 { format!("-{digits}") } else { digits };
    // cel-go hands the precision of `%e` on as a width.
    if verb == 'e' { format!("{text:>precision$}") } else { text }
}

fn grouped(digits: &str) -> String {
    let units = digits.find('.').unwrap_or(digits.len());
    let mut text = String::new();
    for (index, digit) in digits.char_indices() {
        if index > 0 && index < units && (units - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

fn scientific(magnitude: f64) -> String {
    let plain = format!("{magnitude:.DEFAULT_PRECISION$e}");
    let (mantissa, power) = plain.split_once('e').unwrap_or_default();
    let sign = if power.starts_with('-') { "⁻" } else { "" };
    let raise = |digit: u8| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(usize::from(digit - b'0'));
    let power: String =
        format!("{:0>2}", power.trim_start_matches('-')).bytes().filter_map(raise).collect();
    format!("{mantissa}×10{sign}{power}")
}
