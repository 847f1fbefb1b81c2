//! What an API server knows about kinds: discovery, field schemas, defaults and name syntax.
//!
//! Internal to Portcullis: this crate has no stable API.

mod apply;
mod built_in;
mod conversion;
mod crd;
mod discovery;
mod fields;
mod kind;
mod managed_fields;
mod merge;
pub mod names;
mod not_served;
mod open_api;
mod releases;
pub mod shape;
mod stages;
mod stored;
mod unknown_fields;
mod version;

pub use built_in::{
    CONTAINER_LISTS, Known, Plugins, PublishedStructs, StructField, TOKEN_VOLUME,
    apply_limit_ranges, built_in_structs, pod_template_path,
};
pub use conversion::version_rank;
pub use crd::{CRD_GROUP, CRD_KIND, CrdError, crd_resource, crd_rule_errors, resources_of_crd};
pub use discovery::{Discovery, Resource, Scope};
pub use fields::{FieldFault, Mistake};
pub use kind::{GroupKind, Gvk, split_api_version};
pub use managed_fields::remove_dropped_fields;
pub use merge::MergeError;
pub use not_served::group_resembles;
pub use open_api::{Invalid, Keyword, RULES_KEYWORD, SchemaError};
pub use releases::is_kubernetes_group;
pub use shape::Schema;
pub use stages::DecodeError;
pub use stored::as_stored;
pub use version::{KubernetesVersion, UnknownVersion};
