//! The Common Expression Language, as Kubernetes offers it to admission policies and CRDs.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! ```
//! use portcullis_cel::{Activation, Arena, Declarations, Type};
//! use portcullis_value::{Budget, Document};
//!
//! let mut declarations = Declarations::kubernetes();
//! declarations.variable("object", 0, Type::Dyn);
//! declarations.lazy_variable("images", "object.containers.map(c, c.image)")?;
//! let program = declarations.compile("variables.images.all(i, i != 'x')", &[Type::Bool])?;
//!
//! let object = Document::from(serde_json::json!({"containers": [{"image": "nginx"}]}));
//! let (arena, slots, budget) = (Arena::new(), [object.root()], Budget::for_input(0, None));
//! let activation = Activation::new(&arena, &slots, &budget);
//! assert_eq!(activation.evaluate(&program)?.as_bool(), Some(true));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An expression is parsed (`syntax`), checked and resolved in one pass (`check`) into a `plan`,
//! which `eval` walks. The functions are in `library`, each with its signatures and its cost.
//!
//! # Limits
//!
//! | What | Limit |
//! |---|---|
//! | Length of an expression | 100,000 characters |
//! | Nesting of an expression | 250 levels; 400 with the lazy variables under it |
//! | Size of a type | 800 parts |
//! | Constant patterns of an expression | 16 MiB compiled, each within `portcullis-re2`'s limits |
//! | Nesting of a value that is compared or printed | 288 levels |
//! | Cost | [`COST_LIMIT`] unless the activation sets another |
//! | Steps, memory and time | the activation's `Budget` |
//!
//! # Differences from the API server
//!
//! Its quirks are kept: `q == r.add(1)` fails on quantities, `sign(q)` is no method, and `orValue`
//! lets any value through. What differs:
//!
//! - Maps are walked in the order of their keys. In Go the order is random.
//! - A pattern that is not constant and does not parse is explained in `portcullis-re2`'s words.
//! - A map's keys cannot be lists, maps, bytes or types, and `1`, `1u` and `1.0` are one key.
//! - Protobuf's wrapper types, such as `google.protobuf.Int64Value{}`, are refused.
//! - A few expressions compile here that the API server refuses, such as `%s` of a list of
//!   optionals, which then fails when it runs.
//! - `variables` can only be used as `variables.name`.

mod activation;
pub mod admission;
mod check;
mod declarations;
mod error;
mod eval;
mod host;
mod library;
mod output;
mod plan;
mod prefetch;
mod program;
mod runtime;
mod selections;
mod structural;
mod syntax;
mod types;

pub use activation::{Activation, COST_LIMIT};
pub use declarations::{Declarations, Dialect};
pub use error::{CompileError, EvalError};
pub use eval::Blamed;
pub use host::{Aborted, Authorizer, Check, Decision, Host, Principal, Resource, Target};
pub use library::Library;
pub use output::Output;
pub use program::{HostCall, Program};
pub use runtime::Arena;
pub use selections::{ObjectPath, ObjectPaths, Selection};
pub use structural::{DeclKind, DeclType, ListType};
pub use types::{ObjectType, Type};
