//! Regular expressions with the syntax and meaning of Go's `regexp` package (RE2).
//!
//! This crate is internal to Portcullis and has no stable API.
//!
//! Rust's regex syntax is close to Go's but not the same, and Kubernetes users write Go's. So the
//! crate has its own parser, and leaves the matching to `regex-automata`. A [`Matcher`] tells
//! whether a text matches. A [`Finder`] costs more and tells where: it finds, replaces and splits.
//! [`cached_matcher`] and [`cached_finder`] serve patterns that are only known at run time.
//!
//! ```
//! use portcullis_re2::{Pattern, common_match};
//!
//! let teams = Pattern::parse(r"team-\d+")?;
//! assert!(teams.anywhere()?.is_match("old-team-7"));
//! assert!(!teams.whole()?.is_match("old-team-7"));
//!
//! let sevens = Pattern::parse(".*7")?;
//! assert_eq!(common_match(&teams, &sevens, 63)?.as_deref(), Some("team-7"));
//!
//! let budget = portcullis_value::Budget::for_input(0, None);
//! let image = Pattern::parse(r"(?P<name>\w+):(\d+)")?.finder()?;
//! assert_eq!(image.replace_all("web:1 db:2", "${name}@v$2", &budget)?, "web@v1 db@v2");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Limits
//!
//! Patterns come from untrusted users, so the limits are lower than Go's.
//!
//! | What | Limit | Checked by |
//! |---|---|---|
//! | Length | 8 KiB | [`Pattern::parse`] |
//! | Groups and repetitions inside each other | 50 levels | [`Pattern::parse`] |
//! | Size with counted repetitions written out | 16,000 items | [`Pattern::parse`] |
//! | Ranges read from Unicode's tables | 100,000 | [`Pattern::parse`] |
//! | Compiled size | 2 MiB | whatever compiles a [`Pattern`] |
//! | Groups times compiled states | 250,000 | [`Pattern::finder`] |
//! | Search for a common match | 100,000 states, 1,000,000 steps | [`common_match`] |
//!
//! A character, an assertion or an operator is one item, and a class is one more for every four
//! ranges in it. `\pL` is about 170 items, so `\pL{1,63}` fits and `\pL{1,253}` does not.
//!
//! The text to match has no limit. At worst, matching takes time in proportion to the length of the
//! text times the size of the pattern, as in Go. A budget is charged accordingly. Finding all
//! matches can read the text once for each match (`a.*b|a`), so a finder pays by the byte read.
//!
//! # Differences from Go 1.26
//!
//! - Classes and case folding follow the Unicode version of `regex-syntax` (16.0), and Go's follow
//!   15.0. The names of scripts are those of 15.0.
//! - Scripts such as `\p{Old_Italic}` and `\p{SignWriting}` are accepted. Go has their tables, but
//!   finds no script with an underscore or a second capital in its name.
//! - `(?i)\p{LC}` also matches U+0345, which folds to a letter. Go does not fold this one class.
//! - A surrogate such as `\x{D800}` matches nothing. In Go it matches U+FFFD in some anchored
//!   patterns.

mod cache;
mod charset;
mod error;
mod example;
mod finder;
mod intersect;
mod limits;
mod matcher;
mod parse;
mod pattern;
mod replace;
mod unicode;

pub use cache::{cached_finder, cached_matcher};
pub use error::Error;
pub use finder::{Captures, Finder};
pub use intersect::{common_dns_label, common_match};
pub use matcher::Matcher;
pub use pattern::{Pattern, push_literal};
