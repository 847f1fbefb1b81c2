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
mod problem;
mod program;
mod syntax;
mod value;

pub use error::{Abort, EvalError, Failure, LoadError};
pub use host::{Context, Data, Node};
pub use program::{Module, Options, Program, ReadPath, RuleId, Version};
pub use value::{Arena, Array, Number, Object, Val, View};
