//! Reading a time in a layout.

use jiff::civil::{Date, DateTime, Time};

use super::{MONTHS, WEEKDAYS, is_fraction, next_element, split_while};
use crate::quote::excerpt as quoted;

/// A time, and the zone that it was written in.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// Since 1970.
    pub nanoseconds: i128,
    /// East of UTC.
    pub offset_seconds: i32,
}

/// `time.Parse`, where the local zone is UTC.
pub fn parse(layout: &str, text: &str) -> Result<Moment, String> {
    let fail = |cause: String| format!("parsing time {}{cause}", quoted(text));
    let (mut reader, mut ahead) = (Reader { rest: text, ..Reader::default() }, layout);
    while !ahead.is_empty() {
        let (literal, element);
        (literal, element, ahead) = next_element(ahead);
        let mismatch = |found, wanted| {
            let [layout, found, wanted] = [layout, found, wanted].map(quoted);
            fail(format!(" as {layout}: cannot parse {found} as {wanted}"))
        };
        let found = reader.rest;
        reader.literal(literal).ok_or_else(|| mismatch(found, literal))?;
        let found = reader.rest;
        reader.element(element, ahead).ok_or_else(|| mismatch(found, element))?;
    }
    if !reader.rest.is_empty() {
        return Err(fail(format!(": extra text: {}", quoted(reader.rest))));
    }
    reader.moment().ok_or_else(|| fail(": day out of range".into()))
}

#[derive(Default)]
struct Reader<'t> {
    rest: &'t str,
    year: i16,
    month: Option<i16>,
    day: Option<i16>,
    day_of_year: Option<i16>,
    hour: i16,
    minute: i16,
    second: i16,
    nanosecond: i32,
    is_afternoon: Option<bool>,
    offset_seconds: i32,
    /// `Z` or `UTC` was read, which beats an offset.
    is_utc: bool,
}

impl<'t> Reader<'t> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// A run of spaces matches any other, and the end.
    fn literal(&mut self, mut literal: &str) -> Option<()> {
        while !literal.is_empty() {
            let (word, after) = split_while(literal, |c| c != ' ');
            self.eat(word).then_some(())?;
            if !after.is_empty() {
                (self.rest.is_empty() || self.eat(" ")).then_some(())?;
                self.rest = self.rest.trim_start_matches(' ');
            }
            literal = after.trim_start_matches(' ');
        }
        Some(())
    }

    /// A number of `fewest` to `most` digits that is at most `highest`.
    fn number(&mut self, fewest: usize, most: usize, highest: i16) -> Option<i16> {
        let length = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let digits;
        (digits, self.rest) = self.rest.split_at(length);
        digits.parse().ok().filter(|number| length >= fewest && *number <= highest)
    }

    /// The number, from 1, of the name that comes next in any case.
    fn name(&mut self, names: &[&str], is_short: bool) -> Option<i16> {
        names.iter().zip(1..).find_map(|(name, number)| {
            let name = if is_short { &name[..3] } else { name };
            let (found, rest) = self.rest.split_at_checked(name.len())?;
            found.eq_ignore_ascii_case(name).then(|| self.rest = rest).map(|()| number)
        })
    }

    /// `ahead` is the layout after the element.
    fn element(&mut self, element: &str, ahead: &str) -> Option<()> {
        let width = element.len();
        match element {
            "" => {}
            "January" | "Jan" => self.month = Some(self.name(&MONTHS, width == 3)?),
            "Monday" | "Mon" => drop(self.name(&WEEKDAYS, width == 3)?),
            "MST" => self.abbreviation()?,
            "PM" | "pm" => {
                let morning = if element == "PM" { "AM" } else { "am" };
                self.is_afternoon = Some(!self.eat(morning));
                (self.is_afternoon == Some(false) || self.eat(element)).then_some(())?;
            }
            "2006" => self.year = self.number(4, 4, 9999)?,
            "06" => self.year = (self.number(2, 2, 99)? + 31) % 100 + 1969,
            "1" | "01" => self.month = Some(self.number(width, 2, 12).filter(|month| *month > 0)?),
            "2" | "02" => self.day = Some(self.number(width, 2, 99)?),
            "_2" => {
                self.eat(" ");
                self.day = Some(self.number(1, 2, 99)?);
            }
            "002" => self.day_of_year = Some(self.number(3, 3, 999)?),
            "__2" => {
                let _ = self.eat("  ") || self.eat(" ");
                self.day_of_year = Some(self.number(1, 3, 999)?);
            }
            "15" => self.hour = self.number(1, 2, 23)?,
            "3" | "03" => self.hour = self.number(width, 2, 12)?,
            "4" | "04" => self.minute = self.number(width, 2, 59)?,
            "5" | "05" => {
                self.second = self.number(width, 2, 59)?;
                // A fraction may follow even if the layout has none.
                if !is_fraction(next_element(ahead).1) {
                    self.fraction(None);
                }
            }
            _ if is_fraction(element) && element.ends_with('9') => drop(self.fraction(None)),
            _ if is_fraction(element) => self.fraction(Some(width - 1))?,
            _ => self.offset(element)?,
        }
        Some(())
    }

    fn fraction(&mut self, length: Option<usize>) -> Option<()> {
        let after = self.rest.strip_prefix(['.', ','])?;
        let (digits, rest) = match length {
            Some(length) => after.split_at_checked(length)?,
            None => split_while(after, |c| c.is_ascii_digit()),
        };
        (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(())?;
        (self.nanosecond, self.rest) = (format!("{digits:0<9.9}").parse().ok()?, rest);
        Some(())
    }

    fn offset(&mut self, element: &str) -> Option<()> {
        if element.starts_with('Z') && self.eat("Z") {
            self.is_utc = true;
            return Some(());
        }
        let sign = if self.eat("-") { -1 } else { self.eat("+").then_some(1)? };
        let colon = if element.contains(':') { ":" } else { "" };
        let mut seconds = 3600 * i32::from(self.number(2, 2, 24)?);
        for unit in [60, 1].into_iter().take((element.len() - 3) / (2 + colon.len())) {
            self.eat(colon).then_some(())?;
            seconds += unit * i32::from(self.number(2, 2, 60)?);
        }
        self.offset_seconds = sign * seconds;
        Some(())
    }

    /// Go knows the offset of no abbreviation but the local zone's, so all of them mean UTC.
    fn abbreviation(&mut self) -> Option<()> {
        let hours = |text: &str| {
            let digits = split_while(text.strip_prefix(['+', '-'])?, |c| c.is_ascii_digit()).0;
            digits.parse().is_ok_and(|hours: u8| hours <= 23).then_some(1 + digits.len())
        };
        if self.eat("UTC") {
            self.is_utc = true;
            return Some(());
        }
        let capitals = split_while(self.rest, |c| c.is_ascii_uppercase()).0;
        let length = match capitals.len() {
            _ if self.rest.len() < 3 => return None,
            _ if self.rest.starts_with("ChST") || self.rest.starts_with("MeST") => 4,
            _ if capitals.starts_with("GMT") => 3 + hours(&self.rest[3..]).unwrap_or(0),
            0 => hours(self.rest)?,
            3 => 3,
            4 | 5 if capitals.ends_with('T') || capitals == "WITA" => capitals.len(),
            _ => return None,
        };
        self.rest = &self.rest[length..];
        Some(())
    }

    fn moment(&self) -> Option<Moment> {
        let small = |number: i16| i8::try_from(number).ok();
        let date = match self.day_of_year {
            None => {
                Date::new(self.year, small(self.month.unwrap_or(1))?, small(self.day.unwrap_or(1))?)
            }
            Some(day) => Date::new(self.year, 1, 1).ok()?.with().day_of_year(day).build(),
        };
        let agrees =
            |given: Option<i16>, found: i8| given.is_none_or(|given| given == i16::from(found));
        let date = date
            .ok()
            .filter(|date| agrees(self.month, date.month()) && agrees(self.day, date.day()))?;
        let hour = match (self.is_afternoon, self.hour) {
            (Some(true), hour @ ..12) => hour + 12,
            (Some(false), 12) => 0,
            (_, hour) => hour,
        };
        let time =
            Time::new(small(hour)?, small(self.minute)?, small(self.second)?, self.nanosecond);
        let since_1970 =
            date.to_datetime(time.ok()?).duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0));
        let offset_seconds = if self.is_utc { 0 } else { self.offset_seconds };
        let nanoseconds = since_1970.as_nanos() - i128::from(offset_seconds) * 1_000_000_000;
        Some(Moment { nanoseconds, offset_seconds })
    }
}
