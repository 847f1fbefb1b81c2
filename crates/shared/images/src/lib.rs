//! What rules may ask about an image.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! A [`Reference`] is an image's name, and [`Images`] asks its registry. An
//! [`Abort`](portcullis_admission::Abort) means that the registry could not be asked, so there is no verdict.
//! [`Unverified`] is a verdict.
//!
//! A tag can move between admission and the pull, so only a digest is ever verified. A rule pins the digest
//! while it mutates, and verifies what the object names while it validates.

mod asking;
mod authority;
mod extensions;
mod metadata;
mod pods;
mod question;
mod reference;

pub use asking::{Images, Unverified};
pub use authority::{Authority, Format, Hash, Identity};
pub use extensions::extension_name;
pub use metadata::read_metadata;
pub use pods::{PodImage, new_images};
pub use question::{Ask, FETCHER, ImageQuestion, Platforms};
pub use reference::{BadReference, DOCKER_HUB, Reference, is_digest};
