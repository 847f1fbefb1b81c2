//! Errors, their positions, and how they quote the script.

/// Why a script does not compile, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct Error {
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
    /// One line that says what is wrong.
    pub message: String,
}

/// The error is boxed to keep the parser's stack frames small.
pub(crate) type Result<T> = std::result::Result<T, Box<Error>>;

/// Fails at a byte offset. Finding the position takes a pass over the source.
pub(crate) fn fail<T>(source: &str, offset: usize, message: impl Into<String>) -> Result<T> {
    let (line, column) = position(source, offset);
    Err(Box::new(Error { line, column, message: message.into() }))
}

pub(crate) fn line_of(source: &str, offset: usize) -> u32 {
    position(source, offset).0
}

pub(crate) fn position(source: &str, offset: usize) -> (u32, u32) {
    let (mut line, mut column) = (1_u32, 1_u32);
    let mut rest = source.get(..offset).unwrap_or(source);
    while let Some(character) = rest.chars().next() {
        let line_break = line_break_length(rest.as_bytes());
        if line_break > 0 {
            (line, column) = (line.saturating_add(1), 1);
        } else {
            column = column.saturating_add(1);
        }
        rest = rest.get(line_break.max(character.len_utf8())..).unwrap_or_default();
    }
    (line, column)
}

/// The length of the line break that `bytes` starts with, or 0.
pub(crate) fn line_break_length(bytes: &[u8]) -> usize {
    match bytes {
        [b'\r', b'\n', ..] | [b'\n', b'\r', ..] => 2,
        [b'\r' | b'\n', ..] => 1,
        _ => 0,
    }
}

/// A short piece of the script in backticks, in printable ASCII.
pub(crate) fn quote(text: &str) -> String {
    const MAX_QUOTED: usize = 32;
    let mut quoted = String::from("`");
    for character in text.chars() {
        if quoted.len() > MAX_QUOTED {
            quoted.push_str("...");
            break;
        }
        match character {
            ' '..='~' => quoted.push(character),
            _ => quoted.extend(character.escape_default()),
        }
    }
    quoted + "`"
}
