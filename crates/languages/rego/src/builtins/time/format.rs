//! Writing a time in a layout.

use portcullis_go::layout::{MONTHS, is_fraction, next_element};

use super::{Moment, fields, weekday};
use crate::builtins::Fault;
use crate::builtins::text::Text;
use crate::value::Heap;

pub(super) fn format<'a, 'h>(
    heap: &'h Heap<'a>,
    moment: &Moment<'_>,
    mut layout: &str,
) -> Result<Text<'a, 'h>, Fault> {
    heap.charge(4 * layout.len())?;
    let (time, zone) = (moment.local(), moment.zone.to_offset_info(moment.instant));
    let [year, month, day, hour, minute, second] = fields(time);
    let month_name = MONTHS[usize::from(time.month().unsigned_abs()) - 1];
    let (clock_hour, half) = ((hour + 11) % 12 + 1, if hour < 12 { "AM" } else { "PM" });
    let mut out = Text::new(heap);
    while !layout.is_empty() {
        let (literal, element);
        (literal, element, layout) = next_element(layout);
        out.push(literal)?;
        let width = element.len();
        out.push(&match element {
            "" => break,
            "January" => month_name.into(),
            "Jan" => month_name[..3].into(),
            "Monday" => weekday(time).into(),
            "Mon" => weekday(time)[..3].into(),
            "MST" => zone.abbreviation().into(),
            "PM" => half.into(),
            "pm" => half.to_lowercase(),
            "2006" => format!("{year:04}"),
            "06" => format!("{:02}", year % 100),
            "1" | "01" => format!("{month:0width$}"),
            "2" | "02" => format!("{day:0width$}"),
            "_2" => format!("{day:2}"),
            "002" => format!("{:03}", time.day_of_year()),
            "__2" => format!("{:3}", time.day_of_year()),
            "15" => format!("{hour:02}"),
            "3" | "03" => format!("{clock_hour:0width$}"),
            "4" | "04" => format!("{minute:0width$}"),
            "5" | "05" => format!("{second:0width$}"),
            _ if is_fraction(element) => fraction(element, time.subsec_nanosecond()),
            _ => offset(element, zone.offset().seconds()),
        })?;
    }
    Ok(out)
}

/// Nines drop trailing zeros.
fn fraction(element: &str, nanoseconds: i32) -> String {
    let mut text = format!("{}{nanoseconds:09}", &element[..1]);
    text.truncate(element.len());
    if element.ends_with('9') { text.trim_end_matches(['0', '.', ',']).into() } else { text }
}

fn offset(element: &str, seconds: i32) -> String {
    if seconds == 0 && element.starts_with('Z') {
        return "Z".into();
    }
    let (sign, size) = (if seconds <= -60 { '-' } else { '+' }, seconds.abs());
    let colon = if element.contains(':') { ":" } else { "" };
    let mut text =
        format!("{sign}{:02}{colon}{:02}{colon}{:02}", size / 3600, size / 60 % 60, size % 60);
    text.truncate(element.len());
    text
}
