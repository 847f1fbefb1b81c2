//! JMESPath, as Kyverno has it: a missing key is an error, and there are more functions.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! An [`Expression`] is compiled once. It is evaluated in an [`Env`], and gives a [`Val`], which
//! borrows from the input, from the expression or from the [`Arena`].
//!
//! ```
//! use portcullis_jmespath::{Arena, Env, Error, Expression, Val};
//! use portcullis_value::{Budget, Document};
//!
//! let pod = Document::from_json(br#"{"spec": {"containers": [{"name": "web"}]}}"#)?;
//! let names = Expression::compile("request.object.spec.containers[].to_upper(name)")?;
//!
//! let (arena, budget) = (Arena::default(), Budget::for_input(0, None));
//! let env = Env::new(&arena, &budget);
//! let request = env.map([("object", pod.root().into()), ("operation", "CREATE".into())])?;
//! let found: Result<Val, Error> =
//!     names.search_names(&env, |name| Ok((name == "request").then_some(request)));
//! assert_eq!(found?.json_text(&budget)?, r#"["WEB"]"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod env;
mod error;
mod eval;
mod expression;
mod functions;
mod json;
mod lexer;
mod parser;
#[cfg(test)]
mod tests;
mod value;

pub use env::{Arena, Env, NormalizeImage};
pub use error::{Error, SyntaxError};
pub use expression::Expression;
pub use functions::{random, x509_decode};
pub use value::Val;
