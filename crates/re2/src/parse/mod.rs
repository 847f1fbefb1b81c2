//! A recursive-descent parser from Go's syntax to the syntax tree of `regex-syntax`.

mod class;
mod cursor;
mod escape;
mod group;
mod node;
mod repeat;

use regex_syntax::hir::{Hir, Look};

use self::cursor::Cursor;
use self::group::{Flags, Opening};
use self::node::{Node, one_level_deeper};
use crate::charset::CharSet;
use crate::error::Cause;
use crate::limits::MAX_PATTERN_BYTES;

pub(crate) fn parse(text: &str) -> Result<Hir, Cause> {
    if text.len() > MAX_PATTERN_BYTES {
        return Err(Cause::TooLong(text.len()));
    }
    let mut parser = Parser { cursor: Cursor(text), flags: Flags::default(), table_ranges: 0 };
    let node = parser.choice(0)?;
    match parser.cursor.take_rest() {
        "" => Ok(node.hir),
        rest => Err(Cause::UnopenedGroup(rest.into())),
    }
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    flags: Flags,
    /// How many ranges were read from Unicode's tables so far.
    table_ranges: usize,
}

impl Parser<'_> {
    /// Reads up to a `)` or the end. `depth` counts the groups that are open.
    fn choice(&mut self, depth: usize) -> Result<Node, Cause> {
        let mut branches = vec![self.sequence(depth)?];
        while self.cursor.eat("|") {
            branches.push(self.sequence(depth)?);
        }
        Node::choice(branches)
    }

    /// Reads up to a `|`, a `)` or the end.
    fn sequence(&mut self, depth: usize) -> Result<Node, Cause> {
        // `(?i)` and `\Q\E` add no part, so an operator after them repeats the part before them.
        let mut parts = Vec::new();
        loop {
            self.repeat_last(&mut parts)?;
            match self.cursor.peek() {
                None | Some('|' | ')') => return Node::sequence(parts),
                Some('(') => parts.extend(self.group(depth)?),
                _ if self.cursor.eat(r"\Q") => parts.extend(self.quoted_text()?),
                _ => parts.push(self.atom()?),
            }
        }
    }

    /// Applies the repetition operator that comes next, if any.
    fn repeat_last(&mut self, parts: &mut Vec<Node>) -> Result<(), Cause> {
        let start = self.cursor;
        let Some(operator) = repeat::take(&mut self.cursor)? else { return Ok(()) };
        match parts.pop() {
            Some(last) => parts.push(last.repeated(operator)?),
            None if start.peek() == Some('*') => return Err(Cause::LeadingStar),
            None => return Err(Cause::NothingToRepeat(operator.text)),
        }
        match repeat::take(&mut self.cursor)? {
            Some(_) => Err(Cause::StackedRepeat(self.cursor.since(start))),
            None => Ok(()),
        }
    }

    fn group(&mut self, depth: usize) -> Result<Option<Node>, Cause> {
        let (start, outer_flags) = (self.cursor, self.flags);
        match group::take_opening(&mut self.cursor, outer_flags)? {
            Opening::FlagsOnly(flags) => {
                self.flags = flags;
                Ok(None)
            }
            Opening::Group(flags) => {
                self.flags = flags;
                let content = self.choice(one_level_deeper(depth)?)?;
                self.flags = outer_flags;
                if !self.cursor.eat(")") {
                    return Err(Cause::UnclosedGroup(start.0.into()));
                }
                content.grouped().map(Some)
            }
        }
    }

    /// Reads what follows `\Q`. The closing `\E` is optional.
    fn quoted_text(&mut self) -> Result<Vec<Node>, Cause> {
        let text = self.cursor.take_until(r"\E").unwrap_or_else(|| self.cursor.take_rest());
        text.chars().map(|c| Ok(Node::one_of(&self.literal(c.into())?))).collect()
    }

    /// Reads an assertion, or something that matches one character.
    fn atom(&mut self) -> Result<Node, Cause> {
        if let Some(look) = self.assertion() {
            return Ok(Node::assertion(look));
        }
        let set = if self.cursor.eat(".") {
            let newline = (0x0A, 0x0A);
            let excluded = if self.flags.dot_matches_newline { vec![] } else { vec![newline] };
            CharSet::new(excluded).negated_if(true)
        } else if self.cursor.peek() == Some('[') {
            self.bracketed_class()?
        } else if let Some(set) = self.escaped_class()? {
            set
        } else {
            let code_point = escape::take_code_point(&mut self.cursor)?;
            self.literal(code_point)?
        };
        Ok(Node::one_of(&set))
    }

    fn assertion(&mut self) -> Option<Look> {
        let multi_line = self.flags.multi_line;
        let spellings = [
            ("^", if multi_line { Look::StartLF } else { Look::Start }),
            ("$", if multi_line { Look::EndLF } else { Look::End }),
            (r"\A", Look::Start),
            (r"\z", Look::End),
            (r"\b", Look::WordAscii),
            (r"\B", Look::WordAsciiNegate),
        ];
        spellings.into_iter().find_map(|(text, look)| self.cursor.eat(text).then_some(look))
    }

    fn literal(&mut self, code_point: u32) -> Result<CharSet, Cause> {
        self.cased(CharSet::new(vec![(code_point, code_point)]))
    }
}
