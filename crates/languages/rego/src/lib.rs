//! Rego, v0 and v1, as OPA 1.17 has it: parser, checker and evaluator.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! ```
//! use portcullis_rego::{Arena, Context, Module, Options, Program, Version};
//! use portcullis_value::{Budget, Document};
//!
//! let source = r#"
//!     package owners
//!     violation contains {"msg": "no owner"} if not input.object.owner
//! "#;
//! let module = Module { name: "owners.rego", source, version: Version::V1 };
//! let program = Program::compile(&[module], &Options::default())?;
//! let violation = program.rule(program.package(0), "violation").ok_or("no such rule")?;
//!
//! let object = Document::from_json(br#"{"name": "cart"}"#)?;
//! let (arena, budget) = (Arena::new(), Budget::for_input(object.size(), None));
//! let input = Some(arena.object([("object", object.root().into())]));
//! let result = program.evaluate(violation, &Context { input, ..Context::new(&arena, &budget) })?;
//!
//! let found = result.and_then(|set| set.as_set()).unwrap_or_default();
//! assert_eq!(found[0].field("msg").and_then(|msg| msg.as_str()), Some("no owner"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # From source to result
//!
//! | Module | Job |
//! |---|---|
//! | `syntax` | Parses a module. |
//! | `check` | Resolves names, flattens nested terms, refuses conflicts and recursion. |
//! | `lower` | Orders each body, refuses unsafe variables, assigns slots, folds constants. |
//! | `types` | Infers types, and refuses what can never hold, such as `1 + "a"`. |
//! | `eval` | Runs the result. It looks up no name, and builds values in the caller's [`Arena`]. |
//!
//! # Limits
//!
//! | What | Limit | Past it |
//! |---|---|---|
//! | A module | 1 MiB | [`LoadError`] |
//! | Terms and bodies inside each other | 64 levels | [`LoadError`] |
//! | The name of a package or a rule | 64 parts | [`LoadError`] |
//! | A type | 10,000 parts, 32 levels, 64 alternatives | Its parts are of any type |
//! | Work at load | 10 million steps, and 20 more for each byte | [`LoadError`] |
//! | Patterns compiled at load | 256 | Each call compiles its own |
//! | Rules, calls, loops and closures open at once | 128 | [`Abort::TooDeep`] |
//! | Built collections inside each other | 256 levels, or 100 around part of a document | [`Abort::ValueTooDeep`] |
//! | Steps, memory and time | The caller's budget | [`Abort::Budget`] |
//! | What a built-in is given | Very large patterns, some YAML, some kinds of key | [`EvalError::Unsupported`] |
//!
//! # Differences from OPA
//!
//! - A type that is very large or deep is taken for any type, so a mistake about it is accepted.
//! - We may meet a conflict that OPA does not. As with its rule index, one does not count in a body
//!   that needs a fixed path of `input` to exist, or that path or a parameter to have a constant
//!   value, when that is not so. But the index knows further tests, such as `input.xs[_] == 1`, and
//!   tries clauses in an order of its own. And a set or object rule that is asked for one key is
//!   worked out in full, unless the key is a constant string.
//! - Some things that OPA refuses are accepted, such as a variable that hides `input` after its
//!   body has used it. The manual lists them.
//! - `print` is erased with its arguments, and `trace` records nothing.
//! - A `default` rule's name is made of constant strings.
//! - A number in a document that is no 64-bit integer is a float, where OPA keeps its text.

mod builtins;
mod check;
mod code;
mod constant;
mod error;
mod eval;
mod host;
mod limits;
mod lower;
mod operators;
mod prefetch;
mod problem;
mod program;
mod syntax;
mod types;
mod value;

pub use error::{Abort, EvalError, Failure, LoadError};
pub use host::{Context, Data, Host, HostFunction, Node};
pub use program::{Entry, Module, Options, Program, ReadPath, RuleId, Version};
pub use value::{Arena, Array, Number, Object, Val, View};
