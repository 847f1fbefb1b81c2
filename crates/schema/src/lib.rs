//! What an API server knows about kinds: discovery, field schemas, defaults and name syntax.
//!
//! Internal to Portcullis: this crate has no stable API.

mod crd;
mod discovery;
mod fields;
mod kind;
pub mod names;
pub mod shape;

pub use crd::{CRD_GROUP, CRD_KIND, CrdError, resources_of_crd};
pub use discovery::{Discovery, Resource, Scope};
pub use fields::{FieldFault, Mistake};
pub use kind::{GroupKind, Gvk, split_api_version};
pub use shape::Schema;
