//! Dates, times and durations.

use jiff::civil::Date;

const SECOND: i64 = 1_000_000_000;

/// The short names of each unit, the start of its long ones, and its nanoseconds.
const UNITS: [(&[&str], &str, i64); 8] = [
    (&["ns"], "nano", 1),
    (&["us", "µs"], "micro", 1000),
    (&["ms"], "milli", 1_000_000),
    (&["s"], "sec", SECOND),
    (&["m"], "min", 60 * SECOND),
    (&["h", "hr"], "hour", 3600 * SECOND),
    (&["d"], "day", 86_400 * SECOND),
    (&["w", "wk"], "week", 604_800 * SECOND),
];

/// Exactly `length` digits.
pub fn number<T: std::str::FromStr>(digits: &str, length: usize) -> Option<T> {
    let fits = digits.len() == length && digits.bytes().all(|byte| byte.is_ascii_digit());
    fits.then(|| digits.parse().ok())?
}

/// `2006-01-02`.
pub fn parse_date(text: &str) -> Option<Date> {
    let (year, rest) = text.split_once('-')?;
    let (month, day) = rest.split_once('-')?;
    Date::new(number(year, 4)?, number(month, 2)?, number(day, 2)?).ok()
}

/// Looser than RFC 3339: any character may lead the fraction, and any digits may be the offset.
pub fn is_date_time(text: &str) -> bool {
    let mut parts = text.split(['t', 'T']);
    let (Some(_), Some(time)) = (parts.next().and_then(parse_date), parts.next()) else {
        return false;
    };
    let pairs = |text: &str, most: &[u8]| {
        let within = |(pair, most): (&str, &u8)| {
            pair.len() == 2 && !pair.starts_with('+') && pair.parse().is_ok_and(|n: u8| n <= *most)
        };
        text.split(':').count() == most.len() && text.split(':').zip(most).all(within)
    };
    let local = time.strip_suffix(['z', 'Z']).or_else(|| {
        time.rsplit_once(['+', '-'])
            .filter(|(_, offset)| pairs(offset, &[99, 99]))
            .map(|(local, _)| local)
    });
    let Some((clock, fraction)) = local.and_then(|local| local.split_at_checked(8)) else {
        return false;
    };
    let digits = fraction.strip_prefix(|c| c != '\n').unwrap_or_default();
    let is_fraction = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    pairs(clock, &[23, 59, 59]) && (fraction.is_empty() || is_fraction)
}

/// Nanoseconds. What is not Go's `1h30m` is searched for amounts such as `3 days`, and all else in it
/// is passed over: `1.5d` is five days.
pub fn parse_duration(text: &str) -> Option<i64> {
    if let Ok(nanos) = portcullis_go::time::parse_duration(text, &[]) {
        return Some(nanos);
    }
    let (mut rest, mut total) = (text, None::<i64>);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let after = rest[start..].trim_start_matches(|c: char| c.is_ascii_digit());
        let (amount, word) = (&rest[start..rest.len() - after.len()], after.trim_ascii_start());
        rest = word.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == 'µ');
        let unit = word[..word.len() - rest.len()].to_ascii_lowercase();
        if unit.is_empty() {
            continue;
        }
        let amount: i64 = amount.parse().ok()?;
        let known =
            UNITS.iter().find(|(short, long, _)| short.contains(&&*unit) || unit.starts_with(long));
        if let Some((.., nanos)) = known {
            total = Some(total.unwrap_or(0).wrapping_add(amount.wrapping_mul(*nanos)));
        }
    }
    total
}
