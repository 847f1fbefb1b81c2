//! Strings in quotes, as in the messages of Go's errors.

use std::fmt::{self, Display, Formatter, Write};

/// Go's `%q` of a string.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        QuotedBytes(self.0.as_bytes()).fmt(f)
    }
}

/// As much of a text as a message shows, in quotes.
pub fn excerpt(text: &str) -> Quoted<'_> {
    Quoted(&text[..text.floor_char_boundary(200)])
}

/// Go's `%q` of what may not be UTF-8.
pub struct QuotedBytes<'a>(pub &'a [u8]);

impl Display for QuotedBytes<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for chunk in self.0.utf8_chunks() {
            for c in chunk.valid().chars() {
                match ("\x07\x08\x0c\n\r\t\x0b\\\"".find(c), u32::from(c)) {
                    (Some(index), _) => write!(f, "\\{}", char::from(b"abfnrtv\\\""[index])),
                    (None, code @ (..0x20 | 0x7f)) => write!(f, "\\x{code:02x}"),
                    _ if is_printable(c) => f.write_char(c),
                    (None, code @ ..0x1_0000) => write!(f, "\\u{code:04x}"),
                    (None, code) => write!(f, "\\U{code:08x}"),
                }?;
            }
            chunk.invalid().iter().try_for_each(|byte| write!(f, "\\x{byte:02x}"))?;
        }
        f.write_char('"')
    }
}

fn is_printable(c: char) -> bool {
    // After a first character, Rust too leaves combining marks alone.
    c.is_ascii() || String::from_iter(['a', c]).escape_debug().count() == 2
}
