//! Errors, their positions, and how they quote the source.

use portcullis_value::{cut, one_line};

/// What is wrong with a source, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct Error {
    /// The offset in bytes.
    pub offset: usize,
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
    /// One line that says what is wrong.
    pub message: String,
}

impl Error {
    /// An error at a byte offset. Finding the position takes a pass over the source.
    pub fn at(source: &str, offset: usize, message: impl Into<String>) -> Self {
        let (line, column) = position(source, offset);
        Self { offset, line, column, message: message.into() }
    }
}

/// The error is boxed to keep the parser's stack frames small.
pub(crate) type Result<T> = std::result::Result<T, Box<Error>>;

pub(crate) fn fail<T>(source: &str, offset: usize, message: impl Into<String>) -> Result<T> {
    Err(Box::new(Error::at(source, offset, message)))
}

/// The line and the column, both from 1, of a byte offset.
pub fn position(source: &str, offset: usize) -> (u32, u32) {
    let before = &source[..source.floor_char_boundary(offset)];
    let line_start = before.rfind('\n').map_or(0, |at| at + 1);
    let from_one = |count: usize| u32::try_from(count + 1).unwrap_or(u32::MAX);
    (from_one(before.matches('\n').count()), from_one(before[line_start..].chars().count()))
}

/// A short piece of the source in backticks.
pub(crate) fn quote(text: &str) -> String {
    format!("`{}`", one_line(&cut(text, 64)))
}
