//! Times, as nanoseconds since 1970. Zones come from the bundled database, and `Local` is UTC.

mod format;

use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use portcullis_go::layout::{self, RFC3339, RFC3339_NANO, WEEKDAYS};
use portcullis_go::time as go;

use super::numbers::float::Float;
use super::operands::array_of;
use super::text::excerpt;
use super::{Args, Builtin, Call, Fault, Outcome};
use crate::value::{Heap, Val};

pub(super) const BUILTINS: &[Builtin] = &[
    Builtin::new("time.now_ns", 0, |call, _| Ok(call.now_ns.into())).contextual(),
    Builtin::new("time.parse_duration_ns", 1, parse_duration),
    Builtin::new("time.parse_rfc3339_ns", 1, |call, args| parse(call, RFC3339, args.str(0)?)),
    Builtin::new("time.parse_ns", 2, |call, args| {
        parse(call, named_layout(args.str(0)?), args.str(1)?)
    }),
    Builtin::new("time.format", 1, |call, args| {
        let moment = Moment::read(call, args[0])?;
        format::format(call, &moment, moment.layout)?.finish()
    }),
    Builtin::new("time.date", 1, |call, args| {
        array_of(call, fields(Moment::read(call, args[0])?.local()).into_iter().take(3))
    }),
    Builtin::new("time.clock", 1, |call, args| {
        array_of(call, fields(Moment::read(call, args[0])?.local()).into_iter().skip(3))
    }),
    Builtin::new("time.weekday", 1, |call, args| {
        Ok(weekday(Moment::read(call, args[0])?.local()).into())
    }),
    Builtin::new("time.add_date", 4, add_date),
    Builtin::new("time.diff", 2, difference),
];

/// An argument that is `ns`, `[ns, zone]` or `[ns, zone, layout]`.
struct Moment<'a> {
    instant: Timestamp,
    zone: TimeZone,
    layout: &'a str,
}

impl<'a> Moment<'a> {
    fn read(heap: &Heap<'a>, operand: Val<'a>) -> Result<Self, Fault> {
        let expected = "either number (ns) or [number (ns), string (tz)]";
        let mismatch = || Fault::Operand { index: 0, expected, got: operand.type_name() };
        let parts = operand.as_array();
        let text = |index| match parts.and_then(|parts| parts.get(index)) {
            Some(part) => part.as_str().ok_or_else(mismatch),
            None => Ok(""),
        };
        let number = parts.map_or(Some(operand), |parts| parts.get(0)).and_then(Val::as_number);
        let number = Float::from_number(heap, number.ok_or_else(mismatch)?)?;
        let (zone, layout) = (zone(heap, text(1)?)?, text(2)?);
        let nanoseconds = i64::try_from(number.truncated(heap)?).ok().filter(|_| number.is_whole());
        Ok(Self {
            instant: instant(nanoseconds.ok_or_else(|| Fault::failed("timestamp too big"))?),
            zone,
            layout: if layout.is_empty() { RFC3339_NANO } else { named_layout(layout) },
        })
    }

    fn local(&self) -> DateTime {
        self.zone.to_datetime(self.instant)
    }
}

fn named_layout(layout: &str) -> &str {
    match layout {
        "ANSIC" => "Mon Jan _2 15:04:05 2006",
        "UnixDate" => "Mon Jan _2 15:04:05 MST 2006",
        "RubyDate" => "Mon Jan 02 15:04:05 -0700 2006",
        "RFC822" => "02 Jan 06 15:04 MST",
        "RFC822Z" => "02 Jan 06 15:04 -0700",
        "RFC850" => "Monday, 02-Jan-06 15:04:05 MST",
        "RFC1123" => "Mon, 02 Jan 2006 15:04:05 MST",
        "RFC1123Z" => "Mon, 02 Jan 2006 15:04:05 -0700",
        "RFC3339" => RFC3339,
        "RFC3339Nano" => RFC3339_NANO,
        _ => layout,
    }
}

/// A time in UTC, written in one of Go's layouts.
pub(super) fn format_utc(
    heap: &Heap<'_>,
    instant: Timestamp,
    layout: &str,
) -> Result<String, Fault> {
    let moment = Moment { instant, zone: TimeZone::UTC, layout };
    Ok(format::format(heap, &moment, layout)?.as_str().into())
}

pub(super) fn instant(nanoseconds: i64) -> Timestamp {
    Timestamp::from_nanosecond(nanoseconds.into()).unwrap_or_default()
}

fn zone(heap: &Heap<'_>, name: &str) -> Result<TimeZone, Fault> {
    let unknown = || Fault::Failed(format!("unknown time zone {}", excerpt(name)));
    let (zone, bytes) = go::zone(name).ok_or_else(unknown)?;
    heap.charge(bytes)?;
    Ok(zone)
}

fn fields(time: DateTime) -> [i64; 6] {
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i64::from);
    [time.year().into(), month, day, hour, minute, second]
}

fn weekday(time: DateTime) -> &'static str {
    WEEKDAYS[usize::from(time.weekday().to_sunday_zero_offset().unsigned_abs())]
}

fn in_range<'a>(nanoseconds: Option<i128>) -> Outcome<'a> {
    let nanoseconds = nanoseconds.and_then(|nanoseconds| i64::try_from(nanoseconds).ok());
    nanoseconds.map(Val::from).ok_or_else(|| Fault::failed("time outside of valid range"))
}

fn parse<'a>(heap: &Heap<'a>, layout: &str, text: &str) -> Outcome<'a> {
    heap.charge(4 * layout.len() + text.len() / 4)?;
    in_range(Some(layout::parse(layout, text).map_err(Fault::Failed)?.nanoseconds))
}

/// OPA adds days, weeks and years to Go's units.
fn parse_duration<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    const LONGER_UNITS: [(&str, f64); 3] = [("d", 24.0), ("w", 7.0 * 24.0), ("y", 365.0 * 24.0)];
    let text = args.parsed(call, 0)?;
    let parsed = go::parse_duration(text, &LONGER_UNITS);
    parsed.map(Val::from).map_err(|error| Fault::Failed(error.message(text)))
}

/// A day that its month lacks runs over into the next: 31 October and a month is 1 December.
fn add_date<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let moment = Moment::read(call, args[0])?;
    let (years, months, days) = (args.int(1)?, args.int(2)?, args.int(3)?);
    let shifted = || {
        let local = moment.local();
        let [year, month, day, ..] = fields(local);
        let months = year
            .checked_add(years)?
            .checked_mul(12)?
            .checked_add(months)?
            .checked_add(month - 1)?;
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12) + 1);
        let first = Date::new(year.try_into().ok()?, month.try_into().ok()?, 1).ok()?;
        let days = SignedDuration::try_from_hours(days.checked_add(day - 1)?.checked_mul(24)?)?;
        let as_utc = TimeZone::UTC.to_timestamp(first.to_datetime(local.time())).ok()?;
        let as_utc = as_utc.checked_add(days).ok()?;
        // Go's choice for a wall time that a change of offset skips or repeats.
        let by_offset_at =
            |at| as_utc.checked_sub(moment.zone.to_offset(at).duration_since(Offset::UTC)).ok();
        Some(by_offset_at(by_offset_at(as_utc)?)?.as_nanosecond())
    };
    in_range(shifted())
}

/// Years down to seconds, on the calendar of the first time's zone.
fn difference<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let (first, second) = (Moment::read(call, args[0])?, Moment::read(call, args[1])?);
    let [earlier, later] = [first.instant.min(second.instant), first.instant.max(second.instant)]
        .map(|instant| first.zone.to_datetime(instant));
    let (from, mut apart) = (fields(earlier), fields(later));
    let units_in_next = [0, 12, earlier.days_in_month().into(), 24, 60, 60];
    for place in (0..apart.len()).rev() {
        apart[place] -= from[place];
        if place > 0 && apart[place] < 0 {
            apart[place] += units_in_next[place];
            apart[place - 1] -= 1;
        }
    }
    array_of(call, apart)
}
