//! Where in a file a field was written.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use portcullis_admission::Pointing;
use portcullis_value::{FieldPath, Position, Source, Value};

use crate::{File, Problem};

/// The text to underline.
pub struct Location {
    pub file: Arc<File>,
    pub range: Range<usize>,
}

/// Knows where the fields of an object were written, when no file has the object as it is.
pub trait Origin: Send + Sync {
    /// `field` is a path into `object`.
    fn locate(&self, object: Value<'_>, field: &FieldPath, pointing: Pointing) -> Location;
}

impl Location {
    /// A field of a document that was read from `file`, or else the nearest field above it.
    pub fn of(file: &Arc<File>, root: Value<'_>, field: &FieldPath, pointing: Pointing) -> Self {
        Self { file: file.clone(), range: range_in(&file.source, root, field, pointing) }
    }

    /// A whole line, less its indentation.
    pub fn of_line(file: &Arc<File>, line: usize) -> Self {
        let range = file.source.line_range(line).unwrap_or_default();
        let text = file.source.text()[range.clone()].trim_start();
        Self { file: file.clone(), range: range.end - text.len()..range.end }
    }

    pub fn line(&self) -> usize {
        self.file.source.line_of(self.range.start)
    }

    pub fn position(&self) -> Position {
        self.file.source.position(self.range.start)
    }

    pub fn problem(&self, cause: impl Display) -> Problem {
        Problem::in_file(&self.file, self.position(), cause)
    }
}

fn range_in(
    source: &Source,
    root: Value<'_>,
    field: &FieldPath,
    pointing: Pointing,
) -> Range<usize> {
    let found = field.locate(root);
    let key = found.key.map(|span| span.range());
    let value = found.value.span().unwrap_or_default().range();
    if let (Pointing::Within(place), Some(key), true) = (pointing, &key, found.exact)
        && let Some(offset) = offset_within(source, found.value.text(), place, key, &value)
            .or_else(|| offset_in_folded(source, found.value.text(), place, &value))
    {
        return offset..source.text().ceil_char_boundary(offset + 1);
    }
    let line_end = source.line_range(source.line_of(value.start)).map_or(value.end, |l| l.end);
    let is_scalar = !found.value.is_map() && !found.value.is_list() && !value.is_empty();
    match key {
        Some(key) if pointing == Pointing::Key || !is_scalar || value.end > line_end => key,
        _ if is_scalar => value.start..value.end.min(line_end),
        _ => value.start..line_end.max(value.start),
    }
}

/// Where a place in a string was written, if the string stands in the file as it is: in a
/// literal block, or on one line without escapes.
fn offset_within(
    source: &Source,
    text: &str,
    place: Position,
    key: &Range<usize>,
    value: &Range<usize>,
) -> Option<usize> {
    let lines = text.lines().count();
    let line = text.lines().nth(place.line.min(lines).checked_sub(1)?)?;
    let column = if place.line > lines { usize::MAX } else { place.column.checked_sub(1)? };
    let into_line = line.char_indices().nth(column).map_or(line.len(), |(at, _)| at);
    let in_block = source.line_range(source.line_of(key.start) + place.line.min(lines));
    match in_block.filter(|range| range.start < value.end) {
        Some(range) if source.text()[range.clone()].ends_with(line) => {
            Some(range.end - line.len() + into_line)
        }
        _ if lines == 1 => {
            Some(value.start + source.text().get(value.clone())?.find(line)? + into_line)
        }
        _ => None,
    }
}

/// The same for a string whose line breaks YAML has folded. Only its white space differs from the file.
fn offset_in_folded(
    source: &Source,
    text: &str,
    place: Position,
    value: &Range<usize>,
) -> Option<usize> {
    let from_line = text.split_inclusive('\n').skip(place.line.checked_sub(1)?);
    let rest = from_line.flat_map(str::chars).skip(place.column.checked_sub(1)?);
    let count = rest.filter(|letter| !letter.is_whitespace()).count().max(1);
    let written = source.text().get(value.clone())?;
    let unquoted = ['"', '\''].into_iter().find(|mark| written.starts_with(*mark));
    let written = unquoted.and_then(|mark| written.strip_suffix(mark)).unwrap_or(written);
    let letters = |text| str::char_indices(text).rev().filter(|(_, c)| !c.is_whitespace());
    let alike = letters(written).zip(letters(text)).take_while(|(a, b)| a.1 == b.1);
    alike.map(|((offset, _), _)| value.start + offset).nth(count - 1)
}
