//! The Common Expression Language, as Kubernetes offers it to admission policies.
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
#![allow(dead_code, unused)]

mod api;
mod error;
mod host;
mod types;

pub use api::*;
pub use error::{CompileError, EvalError};
pub use host::{Aborted, Authorizer, Check, Decision, Principal, Resource, Target};
pub use types::{ObjectType, Type};
