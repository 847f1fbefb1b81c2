//! Values as text, and text as durations and quantities.

use std::borrow::Cow;
use std::fmt::Write;

use portcullis_go::float::Shortest;
use portcullis_value::{Budget, Exhausted, Quantity, Value, View};

/// In nanoseconds.
pub(crate) fn duration(text: &str) -> Option<i64> {
    portcullis_go::time::parse_duration(text, &[]).ok()
}

pub(crate) fn quantity(text: &str) -> Option<Quantity> {
    Quantity::parse(text).ok()
}

pub(crate) fn float(text: &str) -> Option<f64> {
    portcullis_go::float::parse(text).ok()
}

pub(crate) fn number(value: Value<'_>) -> Option<f64> {
    match value.view() {
        View::Int(number) => Some(number as f64),
        View::Float(number) => Some(number),
        _ => None,
    }
}

/// Pays for one pass over a text.
pub(crate) fn charge_text(text: &str, budget: &Budget) -> Result<(), Exhausted> {
    budget.charge(1 + text.len() / 8)
}

/// A value as Go prints it, as in `map[a:[1 <nil>]]`.
pub(crate) fn printed(value: Value<'_>) -> Cow<'_, str> {
    fn print(value: Value<'_>, out: &mut String) -> std::fmt::Result {
        let gap = |position| if position == 0 { "" } else { " " };
        match value.view() {
            View::Null => out.write_str("<nil>"),
            View::Bool(flag) => write!(out, "{flag}"),
            View::Int(number) => write!(out, "{number}"),
            View::Float(number) => write!(out, "{}", Shortest(number)),
            View::Text(text) => out.write_str(text),
            View::List => {
                out.push('[');
                for (position, item) in value.items().enumerate() {
                    out.push_str(gap(position));
                    print(item, out)?;
                }
                out.write_str("]")
            }
            View::Map => {
                out.push_str("map[");
                for (position, (key, item)) in value.entries().enumerate() {
                    write!(out, "{}{key}:", gap(position))?;
                    print(item, out)?;
                }
                out.write_str("]")
            }
        }
    }
    value.as_str().map(Cow::Borrowed).unwrap_or_else(|| {
        let mut out = String::new();
        print(value, &mut out).ok();
        out.into()
    })
}

/// The strings of a list.
pub(crate) fn texts(list: Value<'_>) -> Box<[Box<str>]> {
    list.items().map(|item| item.text().into()).collect()
}

/// The parts that are not empty.
pub(crate) fn joined<'t>(parts: impl IntoIterator<Item = &'t str>, separator: &str) -> String {
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(separator)
}
