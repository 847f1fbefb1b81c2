//! Literals of strings and bytes: their quotes, escapes and indentation.

use crate::error::{Result, fail, quote};
use crate::tree::Span;

/// How a literal opens, and so how it escapes and closes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Quote {
    start: usize,
    hashes: usize,
    mark: u8,
    is_multiline: bool,
}

/// The text of a literal up to an interpolation or the closing quote.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Piece {
    pub(crate) quote: Quote,
    start: usize,
    end: usize,
    pub(crate) is_last: bool,
    /// The offset after the `\(` or the closing quote.
    pub(crate) next: usize,
}

impl Quote {
    /// Reads the first piece of the literal at `start`, if one starts there.
    pub(crate) fn open(source: &str, start: usize) -> Option<Result<Piece>> {
        let rest = source[start..].trim_start_matches('#');
        let mark = rest.bytes().next().filter(|mark| matches!(mark, b'"' | b'\''))?;
        let is_multiline = rest.as_bytes().starts_with(&[mark; 3]);
        let hashes = source.len() - start - rest.len();
        let quote = Self { start, hashes, mark, is_multiline };
        let text = start + hashes + quote.marks();
        if is_multiline && !source[text..].trim_start_matches('\r').starts_with('\n') {
            return Some(fail(source, start, "the text must start on the line after three quotes"));
        }
        Some(quote.piece(source, text))
    }

    pub(crate) fn is_bytes(self) -> bool {
        self.mark == b'\''
    }

    /// Whether it is one `"` and no more.
    pub(crate) fn is_plain(self) -> bool {
        !self.is_bytes() && !self.is_multiline && self.hashes == 0
    }

    fn marks(self) -> usize {
        if self.is_multiline { 3 } else { 1 }
    }

    /// The offset after `count` of `byte` and the literal's hashes, if those stand at `at`.
    fn after(self, source: &str, at: usize, byte: u8, count: usize) -> Option<usize> {
        let end = at + count + self.hashes;
        let (head, hashes) = source.as_bytes().get(at..end)?.split_at(count);
        (head.iter().all(|&b| b == byte) && hashes.iter().all(|&b| b == b'#')).then_some(end)
    }

    pub(crate) fn piece(self, source: &str, start: usize) -> Result<Piece> {
        let mut at = start;
        while let Some(&byte) = source.as_bytes().get(at) {
            let piece = |is_last, next| Piece { quote: self, start, end: at, is_last, next };
            if let Some(next) = self.after(source, at, self.mark, self.marks()) {
                return Ok(piece(true, next));
            }
            match self.after(source, at, b'\\', 1) {
                Some(code) if source[code..].starts_with('(') => return Ok(piece(false, code + 1)),
                Some(code) => at = self.escape(source, at, code)?.1,
                None if matches!(byte, b'\n' | b'\r') && !self.is_multiline => break,
                None => at += 1,
            }
        }
        fail(source, self.start, "this string is not closed")
    }

    /// What the escape from `start`, with its letter at `code`, stands for, and where it ends.
    fn escape(self, source: &str, start: usize, code: usize) -> Result<(Escape, usize)> {
        let letter = source.as_bytes().get(code).copied().unwrap_or(0);
        let simple =
            b"abfnrtv/\\".iter().zip(b"\x07\x08\x0c\n\r\t\x0b/\\").find(|it| *it.0 == letter);
        if let Some(byte) = simple.map(|it| *it.1).or((letter == self.mark).then_some(letter)) {
            return Ok((Escape::Byte(byte), code + 1));
        }
        let invalid = |end: usize| {
            let text = quote(&source[start..source.ceil_char_boundary(end)]);
            fail(source, start, format!("{text} is not a valid escape in this string"))
        };
        let (digits, radix) = match letter {
            b'u' => (code + 1..code + 5, 16),
            b'U' => (code + 1..code + 9, 16),
            b'x' if self.is_bytes() => (code + 1..code + 3, 16),
            b'0'..=b'7' if self.is_bytes() => (code..code + 3, 8),
            _ => return invalid(code + 1),
        };
        let end = digits.end;
        let digits = source.get(digits).filter(|text| !text.starts_with('+'));
        let value = digits.and_then(|digits| u32::from_str_radix(digits, radix).ok());
        let escape = value.and_then(|value| match letter {
            b'u' | b'U' => (value <= u32::from(char::MAX)).then_some(Escape::CodePoint(value)),
            _ => u8::try_from(value).ok().map(Escape::Byte),
        });
        escape.map_or_else(|| invalid(end), |escape| Ok((escape, end)))
    }

    /// The character of the `\u` escape at `start`, which may be the first of a surrogate pair.
    fn character(
        self,
        source: &str,
        start: usize,
        value: u32,
        end: usize,
    ) -> Result<(char, usize)> {
        let second = self.after(source, end, b'\\', 1).map(|code| self.escape(source, end, code));
        let (value, end) = match (value, second) {
            (0xd800..0xdc00, Some(Ok((Escape::CodePoint(low @ 0xdc00..0xe000), end)))) => {
                (0x10000 + ((value - 0xd800) << 10) + (low - 0xdc00), end)
            }
            _ => (value, end),
        };
        match char::from_u32(value) {
            Some(character) => Ok((character, end)),
            None => fail(source, start, "this escape is half of a surrogate pair"),
        }
    }

    fn decode(self, source: &str, text: Span, indent: &str, bytes: &mut Vec<u8>) -> Result<()> {
        let mut at = text.start;
        while at < text.end {
            if let Some(code) = self.after(source, at, b'\\', 1) {
                at = match self.escape(source, at, code)? {
                    (Escape::Byte(byte), end) => {
                        bytes.push(byte);
                        end
                    }
                    (Escape::CodePoint(value), end) => {
                        let (character, end) = self.character(source, at, value, end)?;
                        bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
                        end
                    }
                };
                continue;
            }
            let byte = source.as_bytes()[at];
            at += 1;
            if byte != b'\r' {
                bytes.push(byte);
            }
            if byte == b'\n' && !source[at..].trim_start_matches('\r').starts_with('\n') {
                if !source[at..].starts_with(indent) {
                    let problem = "this line must start with the indentation of the closing quotes";
                    return fail(source, at, problem);
                }
                at += indent.len();
            }
        }
        Ok(())
    }
}

enum Escape {
    Byte(u8),
    CodePoint(u32),
}

/// The text of a literal's pieces, without its interpolations.
pub(crate) fn decode(source: &str, pieces: &[Piece]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let Some(last) = pieces.last() else { return Ok(bytes) };
    let text = if last.quote.is_multiline { &source[last.start..last.end] } else { "" };
    let indent = &text[text.trim_end_matches(|c: char| c.is_whitespace() && c != '\n').len()..];
    for piece in pieces {
        piece.quote.decode(source, piece.start..piece.end, indent, &mut bytes)?;
    }
    // The line breaks next to the quotes are no part of the text.
    if last.quote.is_multiline {
        if text[..text.len() - indent.len()].ends_with('\n') {
            bytes.pop();
        }
        bytes.drain(..bytes.len().min(1));
    }
    Ok(bytes)
}
