//! `os.time` and `os.date`. The clock stands still, and the zone is UTC.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{Span, Timestamp};

use super::call::{Builtin, Call, Returned, unsupported};
use super::numbers;

pub(super) const LIBRARY: &[Builtin] = &[("date", date), ("time", time)];

fn time(call: &Call<'_>) -> Returned {
    if call.count() == 0 {
        return call.give(call.state.now.as_second());
    }
    let table = call.table(1)?;
    let field = |name: &str, default| {
        table.raw_get(name).map(|value| numbers::of(&value).map_or(default, numbers::truncate))
    };
    let (year, month, day) = (field("year", -1)?, field("month", -1)?, field("day", -1)?);
    // Whatever is out of range carries over.
    let months = year.saturating_mul(12).saturating_add(month).saturating_sub(1);
    let first = Span::new().try_months(months).and_then(|span| Date::ZERO.checked_add(span));
    let Ok(first) = first.and_then(|first| Offset::UTC.to_timestamp(first.into())) else {
        return unsupported("a date beyond the year 9999");
    };
    let hours = (day as f64 - 1.0) * 24.0 + field("hour", 12)? as f64;
    let seconds = (hours * 60.0 + field("min", 0)? as f64) * 60.0 + field("sec", 0)? as f64;
    call.give(first.as_second() as f64 + seconds)
}

fn date(call: &Call<'_>) -> Returned {
    let format = if call.count() == 0 { "%c".to_owned() } else { call.text(1)? };
    let given = (call.count() > 1).then(|| call.integer(2)).transpose()?;
    let Ok(moment) = given.map_or(Ok(call.state.now), Timestamp::from_second) else {
        return unsupported("a date beyond the year 9999");
    };
    let (moment, format) = (Offset::UTC.to_datetime(moment), format.trim_start_matches('!'));
    if format.starts_with("*t") {
        let table = call.lua.create_table_from([
            ("year", moment.year()),
            ("month", moment.month().into()),
            ("day", moment.day().into()),
            ("hour", moment.hour().into()),
            ("min", moment.minute().into()),
            ("sec", moment.second().into()),
            ("wday", moment.weekday().to_sunday_one_offset().into()),
            ("yday", 0),
        ])?;
        table.raw_set("isdst", false)?;
        return call.give(super::tables::Ordered::of(call, &table).map(|_| &table)?);
    }
    call.charge(format.len() * 4)?;
    let (mut out, mut letters) = (String::new(), format.chars());
    while let Some(letter) = letters.next() {
        match (letter == '%').then(|| letters.next()).flatten() {
            Some(directive) => out += &expand(directive, moment),
            None => out.push(letter),
        }
    }
    call.give_string(out)
}

/// Karmada's own table, slips included: `%a` is always `mon`, and `%x` is the time of day.
fn expand(directive: char, moment: DateTime) -> String {
    let format = match directive {
        'a' => "mon",
        'c' => "%d %b %y %H:%M UTC",
        'x' => "%H/%M/%S",
        'X' => "%H:%M:%S",
        'z' => "+0000",
        'Z' => "UTC",
        _ if "AbBdFHImMpPSwyY%".contains(directive) => &format!("%{directive}"),
        _ => return format!("%{directive}"),
    };
    jiff::fmt::strtime::format(format, moment).unwrap_or_default()
}
