//! Writing YAML's strings: which style each takes, and where its lines are folded.

use std::sync::LazyLock;

use jiff::civil::Date;
use portcullis_re2::{Matcher, Pattern};
use portcullis_value::{Budget, is_yaml_string};

use crate::Error;

/// A line is folded at the first space past this column.
const WIDTH: usize = 80;

/// Numbers in base 60 and dates, which some readers would not take for strings.
const SEXAGESIMAL_OR_DATE: &str = concat!(
    r"[-+]?\d[\d_]*(?::[0-5]?\d)+(?:\.[\d_]*)?|\d{4}-\d\d?-\d\d?(?:",
    r"[Tt](?:[01]?\d|2[0-3])(?::[0-5]?\d){2}(?:[.,]\d+)?(?:Z|[-+](?:[01]\d|2[0-4]):(?:[0-5]\d|60))",
    r"| +(?:[01]?\d|2[0-3])(?::[0-5]?\d){2}(?:[.,]\d+)?)?",
);

pub(super) struct Writer<'b> {
    out: String,
    pub(super) budget: &'b Budget,
    column: usize,
    /// Only indentation is on this line so far.
    at_line_start: bool,
}

impl<'b> Writer<'b> {
    pub(super) fn new(budget: &'b Budget) -> Self {
        Self { out: String::new(), budget, column: 0, at_line_start: true }
    }

    pub(super) fn finish(mut self) -> Result<String, Error> {
        self.new_line(0)?;
        Ok(self.out)
    }

    fn push(&mut self, text: &str) -> Result<(), Error> {
        self.budget.charge(1 + text.len() / 16)?;
        self.budget.allocate(text.len())?;
        self.out.push_str(text);
        Ok(())
    }

    pub(super) fn is_break(c: char) -> bool {
        matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
    }

    /// Ends the line, unless it is empty.
    pub(super) fn new_line(&mut self, indent: usize) -> Result<(), Error> {
        if self.column > 0 {
            self.push("\n")?;
        }
        (self.column, self.at_line_start) = (indent, true);
        self.push(&" ".repeat(indent))
    }

    pub(super) fn word(&mut self, word: &str) -> Result<(), Error> {
        if !self.at_line_start {
            self.attached(" ")?;
        }
        self.attached(word)
    }

    pub(super) fn attached(&mut self, text: &str) -> Result<(), Error> {
        self.column += text.chars().count();
        self.at_line_start = false;
        self.push(text)
    }

    /// `indent` is that of the lines after the first. A key is not folded.
    pub(super) fn string(&mut self, text: &str, indent: usize, is_key: bool) -> Result<(), Error> {
        self.budget.charge(text.len())?;
        // Go's own rules for these depend on how its JSON reads as YAML.
        if text.contains(['\u{7f}', '\u{85}', '\u{2028}', '\u{2029}']) {
            return Err(Error::Unsupported("the characters DEL, NEL, U+2028 and U+2029"));
        }
        let fold = (!is_key).then_some(indent);
        let is_multiline = text.contains('\n');
        if !text.chars().all(is_printable)
            || (is_multiline && (text.ends_with(' ') || text.contains(" \n")))
            || (!is_multiline && reads_as_other_type(text))
        {
            self.double_quoted(text, fold)
        } else if is_multiline {
            self.literal(text, indent)
        } else if may_be_plain(text) {
            self.folded(text, "", fold)
        } else {
            self.folded(text, "'", fold)
        }
    }

    fn folded(&mut self, text: &str, quote: &str, fold: Option<usize>) -> Result<(), Error> {
        self.word(quote)?;
        for (at, c) in text.char_indices() {
            let is_gap = self.may_fold(text, at) && !text[at + 1..].starts_with(' ');
            match fold {
                Some(indent) if is_gap => self.new_line(indent)?,
                _ if c == '\'' && !quote.is_empty() => self.attached("''")?,
                _ => self.character(c)?,
            }
        }
        self.attached(quote)
    }

    fn double_quoted(&mut self, text: &str, fold: Option<usize>) -> Result<(), Error> {
        self.word("\"")?;
        // After a leading byte order mark, Go escapes everything.
        let escapes_all = text.starts_with('\u{FEFF}');
        let fold = fold.filter(|_| !escapes_all);
        for (at, c) in text.char_indices() {
            if let Some(indent) = fold.filter(|_| self.may_fold(text, at)) {
                self.new_line(indent)?;
                self.attached(if text[at + 1..].starts_with(' ') { "\\" } else { "" })?;
            } else if let Some(index) = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\".find(c) {
                self.attached("\\")?;
                self.attached(&"0abtnvfre\"\\"[index..=index])?;
            } else if is_printable(c) && !escapes_all {
                self.character(c)?;
            } else {
                self.attached(&match u32::from(c) {
                    0xA0 => "\\_".into(),
                    code @ ..=0xFF => format!("\\x{code:02X}"),
                    code @ ..=0xFFFF => format!("\\u{code:04X}"),
                    code => format!("\\U{code:08X}"),
                })?;
            }
        }
        self.attached("\"")
    }

    fn literal(&mut self, text: &str, indent: usize) -> Result<(), Error> {
        self.word(if text.starts_with([' ', '\n']) { "|2" } else { "|" })?;
        self.attached(match text.strip_suffix('\n') {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
            Some(_) => "",
        })?;
        for line in text.split('\n') {
            self.push("\n")?;
            self.column = 0;
            if !line.is_empty() {
                self.new_line(indent)?;
                self.attached(line)?;
            }
        }
        Ok(())
    }

    fn character(&mut self, c: char) -> Result<(), Error> {
        self.attached(c.encode_utf8(&mut [0; 4]))
    }

    /// Whether the line is full, and the first of some inner spaces stands at `at`.
    fn may_fold(&self, text: &str, at: usize) -> bool {
        self.column > WIDTH
            && text[at..].starts_with(' ')
            && (1..text.len() - 1).contains(&at)
            && !text[..at].ends_with(' ')
    }
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{A0}'..='\u{FEFE}' | '\u{FF00}'..='\u{FFFD}')
}

fn reads_as_other_type(text: &str) -> bool {
    static OTHERS: LazyLock<Option<Matcher>> = LazyLock::new(|| {
        Pattern::parse(SEXAGESIMAL_OR_DATE).and_then(|pattern| pattern.whole()).ok()
    });
    let date = || {
        let mut parts = text.split(['-', 'T', 't', ' ']);
        let year = parts.next()?.parse().ok()?;
        Date::new(year, parts.next()?.parse().ok()?, parts.next()?.parse().ok()?).ok()
    };
    !is_yaml_string(text)
        || (OTHERS.as_ref().is_some_and(|others| others.is_match(text))
            && (!text[1..].contains('-') || date().is_some()))
}

fn may_be_plain(text: &str) -> bool {
    let starts_with_indicator = match text.as_bytes() {
        [b'-' | b'?']
        | [b'-' | b'?', b' ', ..]
        | [b'-', b'-', b'-', ..]
        | [b'.', b'.', b'.', ..] => true,
        _ => text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c)),
    };
    !(starts_with_indicator
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #"))
}
