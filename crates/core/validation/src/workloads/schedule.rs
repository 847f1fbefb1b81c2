//! The syntax of a CronJob's schedule.

use portcullis_go::time::parse_duration;

use crate::syntax::{Checked, must};

struct Column {
    least: i64,
    most: i64,
    /// For the values from the least on.
    names: &'static str,
    rule: &'static str,
}

const COLUMNS: [Column; 5] = [
    Column { least: 0, most: 59, names: "", rule: "have minutes from 0 to 59 in its first field" },
    Column { least: 0, most: 23, names: "", rule: "have hours from 0 to 23 in its second field" },
    Column { least: 1, most: 31, names: "", rule: "have days from 1 to 31 in its third field" },
    Column {
        least: 1,
        most: 12,
        names: "jan feb mar apr may jun jul aug sep oct nov dec",
        rule: "have months from 1 to 12, or JAN to DEC, in its fourth field",
    },
    Column {
        least: 0,
        most: 6,
        names: "sun mon tue wed thu fri sat",
        rule: "have weekdays from 0 to 6, or SUN to SAT, in its fifth field",
    },
];

pub fn syntax(text: &str) -> Checked {
    must(!text.contains("TZ"), "not name a time zone; use timeZone")?;
    if let Some(duration) = text.strip_prefix("@every ") {
        return must(
            parse_duration(duration, &[]).is_ok(),
            "have a duration, as in `@every 1h30m`",
        );
    }
    if let Some(word) = text.strip_prefix('@') {
        let words = ["yearly", "annually", "monthly", "weekly", "daily", "midnight", "hourly"];
        return must(
            words.contains(&word),
            "be @yearly, @monthly, @weekly, @daily or @hourly, or five fields",
        );
    }
    must(
        text.split_whitespace().count() == 5,
        "have five fields: minute, hour, day, month and weekday",
    )?;
    text.split_whitespace().zip(&COLUMNS).try_for_each(|(field, column)| {
        must(field.split(',').all(|item| item.is_empty() || column.takes(item)), column.rule)
    })
}

impl Column {
    /// `*`, a value or a range, with or without a step.
    fn takes(&self, item: &str) -> bool {
        let (range, step) = item.split_once('/').unwrap_or((item, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let is_rising =
            self.value(first).zip(self.value(last)).is_some_and(|(first, last)| first <= last);
        (matches!(first, "*" | "?") || is_rising) && step.parse::<i64>().is_ok_and(|step| step > 0)
    }

    fn value(&self, text: &str) -> Option<i64> {
        let mut names = self.names.split_whitespace().zip(self.least..);
        let named = names.find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, value)| value);
        named.or(text.parse().ok()).filter(|value| (self.least..=self.most).contains(value))
    }
}
