//! What Kyverno's two families of policies share.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! Each family is a [`Loader`](portcullis_admission::Loader), made of [`Settings`], that lowers a policy to one
//! core rule for each of Kyverno's, under a [`Name`]. Its `load` gets its own policies, those of its
//! PolicyExceptions that count, and every GlobalContextEntry, all in versions that [`Kind::of`] knows.

mod filters;
pub mod images;
mod kind_selector;
mod kinds;
pub mod lookups;
mod names;
mod settings;
mod suite;
pub mod unpinned;
pub mod wildcard;

pub use filters::ResourceFilter;
pub use kind_selector::KindSelector;
pub use kinds::{CEL_GROUP, CLASSIC_GROUP, Family, Kind, plural};
pub use names::Name;
pub use settings::Settings;
pub use suite::{MockResponse, Mocks, Outcome, Roles, Status, Suite, Values};
