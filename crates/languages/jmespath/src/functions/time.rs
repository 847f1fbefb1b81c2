//! Kyverno's functions on times. They are written as in RFC 3339, and the local zone is UTC.

use std::num::IntErrorKind;
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use portcullis_go::layout::{self, Moment, RFC3339};
use portcullis_go::quote::excerpt;
use portcullis_go::time::{duration_text, parse_duration};

use super::{Call, Function, Outcome, STRING};
use crate::Error;

pub(super) const FUNCTIONS: &[Function] = &[
    ("time_add", &[STRING, STRING], |call| {
        let moment = time(call, 0)?;
        write(call, Moment { nanoseconds: moment.nanoseconds + duration(call, 1)?, ..moment })
    }),
    ("time_after", &[STRING, STRING], |call| Ok((instant(call, 0)? > instant(call, 1)?).into())),
    ("time_before", &[STRING, STRING], |call| Ok((instant(call, 0)? < instant(call, 1)?).into())),
    ("time_between", &[STRING, STRING, STRING], |call| {
        let (time, start, end) = (instant(call, 0)?, instant(call, 1)?, instant(call, 2)?);
        Ok((start < time && time < end).into())
    }),
    ("time_diff", &[STRING, STRING], |call| between(call, instant(call, 0)?, instant(call, 1)?)),
    ("time_now", &[], |call| write(call, utc(now(call)))),
    ("time_now_utc", &[], |call| write(call, utc(now(call)))),
    ("time_parse", &[STRING, STRING], parse),
    ("time_since", &[STRING, STRING, STRING], since),
    ("time_to_cron", &[STRING], |call| {
        let (_, time) = on_the_clock(time(call, 0)?);
        let [minute, hour, day, month] = [time.minute(), time.hour(), time.day(), time.month()];
        let weekday = time.weekday().to_sunday_zero_offset();
        call.string(&format!("{minute} {hour} {day} {month} {weekday}"))
    }),
    ("time_truncate", &[STRING, STRING], truncate),
    ("time_utc", &[STRING], |call| write(call, utc(instant(call, 0)?))),
];

const SECOND: i128 = 1_000_000_000;

fn utc(nanoseconds: i128) -> Moment {
    Moment { nanoseconds, offset_seconds: 0 }
}

fn now(call: &Call<'_, '_>) -> i128 {
    let elapsed = call.env.now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    elapsed.as_nanos().cast_signed()
}

fn read(call: &Call<'_, '_>, layout: &str, place: usize) -> Result<Moment, Error> {
    call.charge(4 * layout.len())?;
    layout::parse(layout, call.parsed(place)?).map_err(Error::Failed)
}

fn time(call: &Call<'_, '_>, place: usize) -> Result<Moment, Error> {
    read(call, RFC3339, place)
}

fn instant(call: &Call<'_, '_>, place: usize) -> Result<i128, Error> {
    time(call, place).map(|moment| moment.nanoseconds)
}

fn duration(call: &Call<'_, '_>, place: usize) -> Result<i128, Error> {
    let text = call.parsed(place)?;
    parse_duration(text, &[]).map(i128::from).map_err(|error| Error::Failed(error.message(text)))
}

/// The year, which may be any, and the rest of the date. The calendar repeats every 400 years.
fn on_the_clock(moment: Moment) -> (i128, DateTime) {
    const CYCLE_SECONDS: i128 = 146_097 * 86_400;
    let seconds = moment.nanoseconds.div_euclid(SECOND) + i128::from(moment.offset_seconds);
    let within = seconds.rem_euclid(CYCLE_SECONDS).try_into().unwrap_or(0);
    let time = Offset::UTC.to_datetime(Timestamp::from_second(within).unwrap_or_default());
    (i128::from(time.year()) + 400 * seconds.div_euclid(CYCLE_SECONDS), time)
}

fn write<'a>(call: &Call<'a, '_>, moment: Moment) -> Outcome<'a> {
    call.charge(32)?;
    let (year, time) = on_the_clock(moment);
    let minutes = moment.offset_seconds / 60;
    let minus = |is_negative, otherwise| if is_negative { "-" } else { otherwise };
    let zone = match (moment.offset_seconds, minutes.abs()) {
        (0, _) => "Z".into(),
        (_, size) => format!("{}{:02}:{:02}", minus(minutes < 0, "+"), size / 60, size % 60),
    };
    let rest = time.strftime("%m-%dT%H:%M:%S");
    call.string(&format!("{}{:04}-{rest}{zone}", minus(year < 0, ""), year.abs()))
}

/// A duration stops growing at 292 years.
fn between<'a>(call: &Call<'a, '_>, start: i128, end: i128) -> Outcome<'a> {
    let longest = if end < start { i64::MIN } else { i64::MAX };
    call.string(&duration_text((end - start).try_into().unwrap_or(longest)))
}

/// A layout that is a number stands for seconds since 1970.
fn parse<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    let (layout, text) = (call.text(0), call.text(1));
    if layout.parse::<i64>().is_err() {
        return write(call, read(call, layout, 1)?);
    }
    let seconds = text.parse::<i64>().map_err(|error| {
        let cause = match error.kind() {
            IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => "value out of range",
            _ => "invalid syntax",
        };
        Error::Failed(format!("strconv.ParseInt: parsing {}: {cause}", excerpt(text)))
    })?;
    write(call, utc(i128::from(seconds) * SECOND))
}

fn since<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    let layout = if call.text(0).is_empty() { RFC3339 } else { call.text(0) };
    let start = read(call, layout, 1)?.nanoseconds;
    let end = if call.text(2).is_empty() { now(call) } else { read(call, layout, 2)?.nanoseconds };
    between(call, start, end)
}

/// The multiples are counted from the year 1, in UTC.
fn truncate<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    const BEFORE_1970: i128 = 62_135_596_800 * SECOND;
    let (moment, unit) = (time(call, 0)?, duration(call, 1)?);
    let excess = (moment.nanoseconds + BEFORE_1970).rem_euclid(unit.max(1));
    write(call, Moment { nanoseconds: moment.nanoseconds - excess, ..moment })
}
