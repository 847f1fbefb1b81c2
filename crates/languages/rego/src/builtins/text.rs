//! Building strings under the budget, and carrying bytes in them.

pub(super) use portcullis_go::text::{raw_byte, to_bytes};

use super::{Fault, Outcome};
use crate::value::Heap;

/// A string that pays before it grows.
pub(super) struct Text<'a, 'h> {
    pub(super) heap: &'h Heap<'a>,
    text: String,
}

impl<'a, 'h> Text<'a, 'h> {
    pub(super) fn new(heap: &'h Heap<'a>) -> Self {
        Self { heap, text: String::new() }
    }

    pub(super) fn push(&mut self, piece: &str) -> Result<(), Fault> {
        self.make_room(piece.len())?;
        self.text.push_str(piece);
        Ok(())
    }

    pub(super) fn push_char(&mut self, c: char) -> Result<(), Fault> {
        self.push(c.encode_utf8(&mut [0; 4]))
    }

    pub(super) fn repeat(&mut self, piece: &str, times: usize) -> Result<(), Fault> {
        self.make_room(piece.len().saturating_mul(times))?;
        self.text.extend(std::iter::repeat_n(piece, times));
        Ok(())
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }

    pub(super) fn finish(self) -> Outcome<'a> {
        Ok(self.heap.string(&self.text)?)
    }

    /// The arena pays for the finished string, so a short scratch buffer is free.
    fn make_room(&mut self, bytes: usize) -> Result<(), Fault> {
        const FREE_BYTES: usize = 128;
        self.heap.charge(1)?;
        self.heap.scan(bytes)?;
        if self.text.len().saturating_add(bytes) > FREE_BYTES {
            self.heap.reserve(bytes)?;
        }
        self.text.reserve(bytes.max(FREE_BYTES.saturating_sub(self.text.len())));
        Ok(())
    }
}

/// A string for any bytes, in the arena.
pub(super) fn from_bytes<'a>(heap: &Heap<'a>, bytes: &[u8]) -> Result<&'a str, Fault> {
    heap.budget().afford(4 * bytes.len())?;
    Ok(heap.text(&portcullis_go::text::from_bytes(bytes))?)
}

/// The text in quotes, for a message. A long one is cut short.
pub(super) fn quoted(text: &str) -> String {
    let mut quoted = String::new();
    crate::value::push_quoted(&mut quoted, excerpt(text));
    quoted
}

/// As much of the text as a message shows.
pub(super) fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(200)]
}

/// Splits the text after its leading characters that `keep` accepts.
pub(super) fn split_while(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !keep(c)).unwrap_or(text.len()))
}

/// Whether the text is one or more ASCII digits.
pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
