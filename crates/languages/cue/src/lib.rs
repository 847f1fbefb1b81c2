//! Parses CUE and resolves its names, without evaluating it.
//!
//! This crate is internal to Portcullis and has no stable API.
//!
//! It takes what `cue` 0.15.1 takes where that differs from the specification: `a div b` is an
//! operator, `...` in a struct has no type, and a backslash cannot end a line of a string.
//!
//! ```
//! let file = portcullis_cue::parse("image: string\nname: imgae")?;
//! let names = portcullis_cue::resolve(&file, &["context"]);
//! let message = "line 2, column 7: `imgae` is not declared; did you mean `image`?";
//! assert_eq!(names.errors[0].to_string(), message);
//! # Ok::<(), portcullis_cue::Error>(())
//! ```
//!
//! # Limits
//!
//! A source has at most [`MAX_SIZE`] bytes, [`MAX_TOKENS`] tokens and [`MAX_DEPTH`] levels, so a walk
//! of its tree may recurse. Memory is linear in its size, and time nearly so. `cue` has no such limits.
//!
//! # Differences from `cue`
//!
//! - Experiments that change the syntax (`a~X`, `a...`, `self`) are refused by name.
//! - Whether an imported package exists, and what it holds, is the caller's question.

mod error;
mod lexer;
mod names;
mod numbers;
mod parser;
mod strings;
pub mod tree;
mod walk;

pub use error::{Error, position};
pub use names::{Names, resolve};
pub use parser::parse;
pub use walk::Node;

/// The most bytes in a source.
pub const MAX_SIZE: usize = 1 << 20;

/// The most names, literals, signs and line ends. Each takes up to 200 bytes in the tree.
pub const MAX_TOKENS: usize = 250_000;

/// The most brackets, labels, selectors, calls and prefix operators inside one another. A chain
/// such as `a | b | c` is one level.
pub const MAX_DEPTH: usize = 128;
