//! The words and symbols of the language.

/// What sort of token it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    String,
    /// A reserved word. Its text says which.
    Keyword,
    /// An operator or punctuation. Its text says which.
    Symbol,
    EndOfScript,
}

/// One word, symbol or literal.
#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    /// As written. A string keeps its delimiters, so it never equals a keyword or symbol.
    pub text: &'a str,
    /// In bytes.
    pub offset: usize,
}

impl<'a> Token<'a> {
    pub(crate) fn ends_block(&self) -> bool {
        self.kind == Kind::EndOfScript || matches!(self.text, "end" | "else" | "elseif" | "until")
    }

    /// The value of a string, if it can be had without decoding escapes.
    pub(crate) fn plain_string(&self) -> Option<&'a str> {
        if self.kind != Kind::String {
            return None;
        }
        let delimiter = match self.text.strip_prefix('[') {
            Some(rest) => rest.find('[')? + 2,
            None => 1,
        };
        let inside = self.text.get(delimiter..self.text.len().checked_sub(delimiter)?)?;
        (!inside.contains(['\\', '\r', '\n'])).then_some(inside)
    }
}

#[rustfmt::skip]
pub(crate) fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "and" | "break" | "do" | "else" | "elseif" | "end" | "false" | "for" | "function" | "goto"
            | "if" | "in" | "local" | "nil" | "not" | "or" | "repeat" | "return" | "then" | "true"
            | "until" | "while"
    )
}
