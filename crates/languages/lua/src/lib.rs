//! Says whether a Lua script compiles in Karmada's dialect, without running it.
//!
//! This crate is internal to Portcullis and has no stable API.
//!
//! The dialect is that of gopher-lua 1.1.1: Lua 5.1 with `goto` and empty statements. Its oddities
//! are kept: `{1,,2}`, `(f())` as a statement, any backslash escape and the number `1e` compile,
//! while a comment that starts with `--[=` and opens no long bracket does not.
//!
//! ```
//! let script = portcullis_lua::check("function Retain(desired) return desired end")?;
//! assert!(script.defines_global("Retain"));
//!
//! let error = portcullis_lua::check("return a != b").unwrap_err();
//! assert_eq!(error.to_string(), "line 1, column 10: `!=` is not Lua; write `~=`");
//! # Ok::<(), portcullis_lua::Error>(())
//! ```
//!
//! # Limits
//!
//! | What | At most | Set by |
//! |---|---|---|
//! | Blocks and bracketed expressions inside one another | 400 | this crate |
//! | Local variables in scope in one function | 200 | gopher-lua |
//! | Registers (locals and intermediate values) in one function | 200 | gopher-lua |
//! | Distinct constants in one function | 262,144 | gopher-lua |
//! | Instructions that a branch, loop, `goto`, `and` or `or` jumps across | 131,071 | gopher-lua |
//!
//! Chains of operators, calls, fields and `elseif` do not count as nesting. Time and memory are
//! linear in the size of the script.
//!
//! # Differences from gopher-lua
//!
//! - gopher-lua has no nesting limit.
//! - No code is generated, so registers, constants and instructions are estimated from above. A
//!   function within a few registers of the limit, or with a jump across tens of thousands of
//!   instructions, may be refused although gopher-lua loads it.
//! - Some scripts beyond the limits load in gopher-lua because it does not check every
//!   instruction, for example a numeric `for` with an oversized body. They are refused here.
//! - Assigning to a field of a literal, as in `("text").key = 1`, is refused in a function with
//!   more than 200 constants. gopher-lua refuses only some of those, and none can run.
//! - Of several errors, the first one met is reported. gopher-lua reports syntax errors first.

mod constants;
mod cost;
mod error;
mod foreign;
mod labels;
mod lexer;
mod limits;
mod parser;
mod scope;
mod token;
mod unavailable;

use std::collections::BTreeSet;

pub use error::Error;
pub use token::{Kind, Token};
pub use unavailable::{Mention, UNAVAILABLE};

/// Checks that `source` compiles.
///
/// # Errors
///
/// The first reason found why it does not.
pub fn check(source: &str) -> Result<Script, Error> {
    parser::parse(source).map_err(|error| *error)
}

/// The tokens of a script, up to the first that is malformed. Comments are none.
pub fn tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    let mut lexer = lexer::Lexer::new(source);
    std::iter::from_fn(move || lexer.next_token().ok().filter(|it| it.kind != Kind::EndOfScript))
}

/// What is known about a script that compiles.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Script {
    globals: BTreeSet<String>,
    unavailable: Vec<Mention>,
    misassigned: Option<(u32, u32)>,
}

impl Script {
    /// Whether a statement at any depth assigns the global `name`, as `function Name()`,
    /// `Name = …`, `_G.Name = …` and `_G["Name"] = …` do.
    ///
    /// Indirect ways are not followed: `rawset`, an alias of `_G`, a computed or escaped key.
    pub fn defines_global(&self, name: &str) -> bool {
        self.globals.contains(name)
    }

    /// The functions that it names, although they only raise an error in Karmada. A name that the script
    /// assigns anywhere is taken for its own.
    pub fn unavailable(&self) -> &[Mention] {
        &self.unavailable
    }

    /// The line and column of the first assignment to several targets that gopher-lua may get wrong. There,
    /// `a, b = b, a` gives two locals the same value.
    pub fn misassigned(&self) -> Option<(u32, u32)> {
        self.misassigned
    }
}
