//! Tokens, with the commas that line breaks stand for.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicode, HirKind};

use crate::error::{Result, fail, quote};
use crate::numbers;
use crate::strings::{Piece, Quote};

/// The longer come before those that they start with. `;`, `~` and `<-` are for attributes.
const PUNCTUATION: [&str; 33] = [
    "_|_", "...", "&&", "||", "==", "!=", "=~", "!~", "<=", ">=", "<-", "+", "-", "*", "/", "&",
    "|", "<", ">", "=", ":", "?", "!", "(", ")", "[", "]", "{", "}", ",", ".", ";", "~",
];

static LETTERS: LazyLock<ClassUnicode> = LazyLock::new(|| class(r"[\p{L}_$]"));
static DIGITS: LazyLock<ClassUnicode> = LazyLock::new(|| class(r"\p{Nd}"));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    /// An identifier or a keyword.
    Word,
    Number,
    String(Piece),
    Attribute,
    Punctuation,
    /// A line break that stands for a comma.
    LineEnd,
    End,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token<'s> {
    pub(crate) sort: Sort,
    pub(crate) text: &'s str,
    pub(crate) start: usize,
    /// The lines of comments directly above the token.
    pub(crate) comments: &'s str,
}

#[derive(Clone, Copy)]
pub(crate) struct Lexer<'s> {
    source: &'s str,
    at: usize,
    /// Whether a line break now stands for a comma.
    may_end: bool,
}

impl<'s> Lexer<'s> {
    /// Reads from `at`. `may_end` says whether a value ends there.
    pub(crate) fn new(source: &'s str, at: usize, may_end: bool) -> Self {
        Self { source, at, may_end }
    }

    fn rest(&self) -> &'s str {
        &self.source[self.at..]
    }

    fn skip(&mut self, blanks: &[char]) {
        self.at = self.source.len() - self.rest().trim_start_matches(blanks).len();
    }

    pub(crate) fn next(&mut self) -> Result<Token<'s>> {
        let mut token = self.plain()?;
        if token.sort == Sort::Attribute {
            self.attribute(token.start)?;
            token.text = &self.source[token.start..self.at];
        }
        Ok(token)
    }

    /// The next token, of an attribute only the name.
    fn plain(&mut self) -> Result<Token<'s>> {
        self.skip(&[' ', '\t', '\r']);
        let rest = self.rest();
        let could_end = std::mem::take(&mut self.may_end);
        if could_end
            && (rest.is_empty() || rest.starts_with('\n') || rest.starts_with("//"))
            && !rest.trim_start_matches([' ', '\t', '\r', '\n']).starts_with([',', ':'])
        {
            return Ok(Token { sort: Sort::LineEnd, text: "", start: self.at, comments: "" });
        }
        let comments = self.comments();
        let start = self.at;
        let (sort, length) = self.classify()?;
        self.at += length;
        let text = &self.source[start..self.at];
        self.may_end = match sort {
            Sort::Punctuation => matches!(text, ")" | "]" | "}" | "?" | "..." | "_|_"),
            Sort::String(piece) => piece.is_last,
            Sort::Attribute => could_end,
            _ => sort != Sort::End,
        };
        Ok(Token { sort, text, start, comments })
    }

    /// Skips blanks and comments. Returns the whole lines of comments that end where they do.
    fn comments(&mut self) -> &'s str {
        let mut starts_line = matches!(&self.source[..self.at], "" | "\u{feff}");
        let mut first = None;
        loop {
            self.skip(&[' ', '\t', '\r']);
            let rest = self.rest();
            if rest.starts_with("//") {
                first = first.or(starts_line.then_some(self.at));
            } else if rest.starts_with('\n') {
                first = None;
            } else {
                return first.map_or("", |first| &self.source[first..self.at]);
            }
            self.at += rest.find('\n').map_or(rest.len(), |end| end + 1);
            starts_line = true;
        }
    }

    fn classify(&self) -> Result<(Sort, usize)> {
        let (rest, fail) = (self.rest(), |problem: String| fail(self.source, self.at, problem));
        let Some(first) = rest.chars().next() else { return Ok((Sort::End, 0)) };
        if let Some(piece) = Quote::open(self.source, self.at) {
            return piece.map(|piece| (Sort::String(piece), piece.next - self.at));
        }
        if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
            return match numbers::length(rest) {
                Ok(length) => Ok((Sort::Number, length)),
                Err(problem) => fail(format!("this number is malformed: {problem}")),
            };
        }
        if rest.starts_with("_|") && !rest.starts_with("_|_") {
            return fail("`_|` must go on as `_|_`; put a space before a disjunction's `|`".into());
        }
        if first == '@' {
            return Ok((Sort::Attribute, rest.len() - after_word(&rest[1..]).len()));
        }
        if !rest.starts_with("_|_") && !rest.starts_with("##") && word_length(rest) > 0 {
            return Ok((Sort::Word, word_length(rest)));
        }
        match PUNCTUATION.iter().find(|text| rest.starts_with(**text)) {
            Some(&".") if rest.starts_with("..") => fail("`..` is not CUE; write `...`".into()),
            Some(text) => Ok((Sort::Punctuation, text.len())),
            None => fail(format!("{} cannot stand here", quote(&rest[..first.len_utf8()]))),
        }
    }

    /// Reads the balanced brackets that follow an attribute's name.
    fn attribute(&mut self, start: usize) -> Result<()> {
        let mut closers = Vec::new();
        loop {
            let token = self.plain()?;
            let problem = match (token.sort, token.text) {
                (_, text) if closers.is_empty() && text != "(" => "must go on with `(`",
                (Sort::End, _) => "is not closed",
                (Sort::String(piece), _) if !piece.is_last => "cannot hold an interpolation",
                (_, ")" | "]" | "}") if closers.pop() != Some(token.text) => {
                    "has unpaired brackets"
                }
                (_, text) => {
                    closers.extend(closer(text));
                    if closers.is_empty() {
                        return Ok(());
                    }
                    continue;
                }
            };
            return fail(self.source, start, format!("this attribute {problem}"));
        }
    }
}

fn closer(opener: &str) -> Option<&'static str> {
    [("(", ")"), ("[", "]"), ("{", "}")].iter().find(|it| it.0 == opener).map(|it| it.1)
}

/// The length of the identifier that `text` starts with, or 0.
fn word_length(text: &str) -> usize {
    let name = ["_#", "#"].iter().find_map(|mark| text.strip_prefix(mark)).unwrap_or(text);
    let rest = if name.starts_with(|c| has(&LETTERS, c)) { after_word(name) } else { name };
    text.len() - rest.len()
}

fn after_word(text: &str) -> &str {
    text.trim_start_matches(|c: char| {
        c.is_ascii_alphanumeric() || has(&LETTERS, c) || has(&DIGITS, c)
    })
}

fn class(pattern: &str) -> ClassUnicode {
    match regex_syntax::parse(pattern).map(|hir| hir.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(class))) => class,
        _ => ClassUnicode::empty(),
    }
}

fn has(class: &ClassUnicode, character: char) -> bool {
    let ranges = class.ranges();
    let range = ranges.get(ranges.partition_point(|range| range.end() < character));
    range.is_some_and(|range| range.start() <= character)
}
