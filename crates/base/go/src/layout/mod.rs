//! Go's layouts, which show how `Mon Jan 2 15:04:05 MST 2006` would be written.

mod parse;

pub use parse::{Moment, parse};

pub const RFC3339: &str = "2006-01-02T15:04:05Z07:00";
pub const RFC3339_NANO: &str = "2006-01-02T15:04:05.999999999Z07:00";
pub const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
#[rustfmt::skip]
pub const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];

/// Of those that start alike, the longer comes first.
#[rustfmt::skip]
const ELEMENTS: [&str; 33] = [
    "January", "Jan", "Monday", "Mon", "MST", "PM", "pm",
    "2006", "002", "01", "02", "03", "04", "05", "06", "15", "1", "2", "3", "4", "5", "__2", "_2",
    "-070000", "-07:00:00", "-0700", "-07:00", "-07",
    "Z070000", "Z07:00:00", "Z0700", "Z07:00", "Z07",
];

/// The literal text before the next element, that element, and the rest. At the end the element
/// is empty.
pub fn next_element(layout: &str) -> (&str, &str, &str) {
    let found = layout.char_indices().find_map(|(at, _)| Some((at, element_at(&layout[at..])?)));
    found.map_or((layout, "", ""), |(at, element)| {
        (&layout[..at], element, &layout[at + element.len()..])
    })
}

/// Whether the element is a fraction of a second: `.000` or `,999`, of any length.
pub fn is_fraction(element: &str) -> bool {
    element.starts_with(['.', ','])
}

fn element_at(text: &str) -> Option<&str> {
    if let [b'.' | b',', digit @ (b'0' | b'9'), ..] = text.as_bytes() {
        let (run, after) = split_while(&text[1..], |c| c == char::from(*digit));
        return (!after.starts_with(|c: char| c.is_ascii_digit())).then(|| &text[..=run.len()]);
    }
    let element = ELEMENTS.into_iter().find(|element| text.starts_with(element))?;
    let is_word =
        matches!(element, "Jan" | "Mon") && text[3..].starts_with(|c: char| c.is_ascii_lowercase());
    (!is_word && !text.starts_with("_2006")).then_some(element)
}

fn split_while(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !keep(c)).unwrap_or(text.len()))
}
