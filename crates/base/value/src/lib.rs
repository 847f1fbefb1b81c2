//! Immutable documents, the readers that build them, and the evaluation budget.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! A [`Document`] owns one JSON-shaped tree in an arena, and a [`Value`] is a `Copy` handle into
//! it. A [`Field`] is a value that knows its path, and a [`Draft`] turns edits into a new document.

mod budget;
mod builder;
mod digest;
mod document;
mod draft;
mod field;
mod json;
mod key;
mod list_keys;
mod quantity;
mod source;
mod text;
mod value;
mod words;
mod yaml;

pub use budget::{Budget, Exhausted};
pub use digest::digest;
pub use document::{Document, MAX_DEPTH, Span};
pub use draft::{Draft, json_patch};
pub use field::{Field, FieldPath, Located, Step};
pub use json::JsonError;
pub use key::is_same_text;
pub use list_keys::Counterparts;
pub use quantity::{Quantity, QuantityError};
pub use source::{Piece, Position, ReadError, ReadErrorReason, Source};
pub use text::{cut, first_few, nearest_within, one_line, quote};
pub use value::{Value, View};
pub use words::Words;
pub use yaml::is_yaml_string;
