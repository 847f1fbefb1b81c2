//! Instants, and their RFC 3339 text.

use std::fmt;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use portcullis_formats::time::{number, parse_date};

use super::Fault;

pub(crate) const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// The years 1 to 9999.
const SECONDS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
/// The calendar, weekdays included, repeats after 400 years.
const CYCLE_SECONDS: i64 = 146_097 * 86_400;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Timestamp {
    pub(crate) seconds: i64,
    pub(crate) subsecond: i32,
    /// The seconds east of UTC that it was written with. Only `string()` shows it.
    pub(crate) offset: i32,
}

fn parse_offset(zone: &str) -> Option<i32> {
    if zone == "Z" {
        return Some(0);
    }
    let (hours, minutes) = zone.strip_prefix(['+', '-'])?.split_once(':')?;
    let (hours, minutes): (i32, i32) = (number(hours, 2)?, number(minutes, 2)?);
    let sign = if zone.starts_with('-') { -1 } else { 1 };
    (hours <= 24 && minutes <= 60).then_some(sign * (hours * 3600 + minutes * 60))
}

impl Timestamp {
    pub(crate) const EARLIEST: Self = Self { seconds: *SECONDS.start(), subsecond: 0, offset: 0 };

    pub(crate) fn from_nanos(nanos: i128, offset: i32) -> Result<Self, Fault<'static>> {
        let seconds = i64::try_from(nanos.div_euclid(NANOS_PER_SECOND.into()));
        match (seconds, i32::try_from(nanos.rem_euclid(NANOS_PER_SECOND.into()))) {
            (Ok(seconds), Ok(subsecond)) if SECONDS.contains(&seconds) => {
                Ok(Self { seconds, subsecond, offset })
            }
            _ => Err(Fault::Error("timestamp overflow")),
        }
    }

    pub(crate) fn nanos(self) -> i128 {
        i128::from(self.seconds) * i128::from(NANOS_PER_SECOND) + i128::from(self.subsecond)
    }

    /// Takes what Go's `time.Parse` does: also an hour of one digit, and a decimal comma.
    pub(crate) fn parse(text: &str) -> Option<Result<Self, Fault<'static>>> {
        let (date, rest) = text.split_once('T')?;
        let (clock, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
        let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
        let (hour, rest) = clock.split_once(':')?;
        let (minute, second) = rest.split_once(':')?;
        let hour: i64 = number(hour, 2).or_else(|| number(hour, 1))?;
        let (minute, second): (i64, i64) = (number(minute, 2)?, number(second, 2)?);
        let is_digits = !fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit());
        if hour > 23 || minute > 59 || second > 59 || !is_digits {
            return None;
        }
        let subsecond: i128 = format!("{fraction:0<9.9}").parse().ok()?;
        let offset = parse_offset(zone)?;
        let midnight = parse_date(date)?.duration_since(jiff::civil::date(1970, 1, 1)).as_secs();
        let seconds = midnight + hour * 3600 + minute * 60 + second - i64::from(offset);
        Some(Self::from_nanos(
            i128::from(seconds) * i128::from(NANOS_PER_SECOND) + subsecond,
            offset,
        ))
    }

    /// The year, and the rest of the wall clock, at `offset` seconds east of UTC. The year is apart
    /// because it may lie outside the calendar library's range.
    pub(crate) fn civil(self, offset: i64) -> (i64, DateTime) {
        let local = self.seconds.saturating_add(offset);
        let in_cycle = jiff::Timestamp::from_second(local.rem_euclid(CYCLE_SECONDS));
        let civil = Offset::UTC.to_datetime(in_cycle.unwrap_or_default());
        (i64::from(civil.year()) + 400 * local.div_euclid(CYCLE_SECONDS), civil)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (year, civil) = self.civil(self.offset.into());
        write!(f, "{year:04}-{:02}-{:02}", civil.month(), civil.day())?;
        write!(f, "T{:02}:{:02}:{:02}", civil.hour(), civil.minute(), civil.second())?;
        f.write_str(format!(".{:09}", self.subsecond).trim_end_matches('0').trim_end_matches('.'))?;
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs() / 60);
        match minutes {
            0 => f.write_str("Z"),
            _ => write!(f, "{sign}{:02}:{:02}", minutes / 60, minutes % 60),
        }
    }
}
