//! A valid pattern, and the automata it compiles to.

use std::fmt;
use std::sync::Arc;

use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_syntax::hir::literal::{Extractor, Literal};
use regex_syntax::hir::{Dot, Hir, Look, Repetition};

use crate::error::{Cause, Error};
use crate::finder::Finder;
use crate::limits::MAX_COMPILED_MIB;
use crate::matcher::Matcher;
use crate::parse::{Purpose, parse};

/// A valid RE2 pattern. Cheap to clone.
#[derive(Clone)]
pub struct Pattern {
    text: Arc<str>,
    pub(crate) hir: Arc<Hir>,
    items: usize,
}

impl Pattern {
    /// Accepts what Go's `regexp.Compile` accepts, within the [limits](crate#limits).
    pub fn parse(text: &str) -> Result<Self, Error> {
        let parsed = parse(text, Purpose::Matching)?;
        Ok(Self { hir: Arc::new(parsed.hir), text: text.into(), items: parsed.items })
    }

    /// Compiles a matcher for whole texts, as if the pattern were inside `^(?:` and `)$`.
    pub fn whole(&self) -> Result<Matcher, Error> {
        Matcher::new(self.text.clone(), self.items, self.whole_nfa()?)
    }

    /// Compiles a matcher that looks anywhere in a text, as Go's `MatchString` does.
    pub fn anywhere(&self) -> Result<Matcher, Error> {
        let nfa = if self.hir.properties().look_set().contains(Look::WordAsciiNegate) {
            // A search tries every byte offset, and `\B` would hold inside a character.
            let skip = skip_characters();
            compile(&Hir::concat(vec![Hir::look(Look::Start), skip, Hir::clone(&self.hir)]))?
        } else {
            compile(&self.hir)?
        };
        Matcher::new(self.text.clone(), self.items, nfa)
    }

    /// Compiles a finder, which tells where the matches and their groups are.
    pub fn finder(&self) -> Result<Finder, Error> {
        Finder::new(self.text.clone(), parse(&self.text, Purpose::Positions)?)
    }

    /// Every text that it matches as a whole is one of these or, where the flag is false, begins with
    /// one. `None` if there are too many to list.
    pub fn prefixes(&self) -> Option<Vec<(String, bool)>> {
        let found = Extractor::new().extract(&self.hir);
        let describe = |literal: &Literal| {
            Some((str::from_utf8(literal.as_bytes()).ok()?.into(), literal.is_exact()))
        };
        found.literals()?.iter().map(describe).collect()
    }

    pub(crate) fn whole_nfa(&self) -> Result<NFA, Error> {
        let hir = Hir::clone(&self.hir);
        compile(&Hir::concat(vec![Hir::look(Look::Start), hir, Hir::look(Look::End)]))
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pattern").field(&self.text).finish()
    }
}

/// Appends what matches just `c`, inside a class or outside.
pub fn push_literal(pattern: &mut String, c: char) {
    if c.is_ascii_punctuation() {
        pattern.push('\\');
    }
    pattern.push(c);
}

/// `(?s:.*?)`
pub(crate) fn skip_characters() -> Hir {
    let sub = Box::new(Hir::dot(Dot::AnyChar));
    Hir::repetition(Repetition { min: 0, max: None, greedy: false, sub })
}

fn compile(hir: &Hir) -> Result<NFA, Error> {
    compile_with(hir, WhichCaptures::None)
}

pub(crate) fn compile_with(hir: &Hir, captures: WhichCaptures) -> Result<NFA, Error> {
    let config = thompson::Config::new()
        .which_captures(captures)
        // UTF-8 mode only filters empty matches inside a character, and callers see to those.
        .utf8(false)
        .nfa_size_limit(Some(MAX_COMPILED_MIB << 20));
    thompson::Compiler::new().configure(config).build_from_hir(hir).map_err(|error| {
        match error.size_limit() {
            Some(_) => Cause::CompiledTooLarge.into(),
            None => Cause::Compiler(error.to_string()).into(),
        }
    })
}
