//! Our own policy resources, and the built-in catalogue.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! [`NativeLoader`] lowers our [kinds](portcullis_admission::Kind) to the core's rules and exceptions. It knows CEL and
//! the built-in checks; other [languages](portcullis_admission::Language) are handed to it.

mod catalogue;
mod cel;
mod controls;
mod conventions;
mod definition;
mod enforcement;
mod exception_requests;
mod exceptions;
mod images;
mod kinds;
mod loader;
mod matching;
mod namespace_rules;
mod parameters;
mod pod_security;
mod policies;
mod provider;
mod rules;
mod self_service;
mod source_copy;
mod status;
mod team_patterns;
mod versions;
mod waivable;
mod within;

pub use catalogue::built_in_templates;
pub use kinds::{API_VERSION, crds, schema};
pub use loader::NativeLoader;
pub use policies::provider_of;
pub use provider::NativeProvider;
pub use status::status;

use portcullis_schema::names::nearest;
use portcullis_value::{Document, Source, quote};

/// One of our embedded files. A test sees to it that each is read.
fn embedded(yaml: &str) -> Document {
    let read = |source: Source| source.parse(source.pieces().first()?).ok();
    Source::decode(yaml.as_bytes()).ok().and_then(read).unwrap_or_default()
}

/// `; did you mean "x"?`, if one of `known` is spelled much like `name`.
fn suggestion<'k>(name: &str, known: impl Iterator<Item = &'k str>) -> String {
    nearest(name, known).map(|near| format!("; did you mean {}?", quote(near))).unwrap_or_default()
}
