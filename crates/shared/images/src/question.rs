//! What goes from a rule to the fetcher.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::Authority;

/// The name of the fetcher that answers.
pub const FETCHER: &str = "the image";

#[derive(Debug, Deserialize, Serialize)]
pub struct ImageQuestion<'a> {
    /// In full, with the digest or else the tag.
    pub image: Cow<'a, str>,
    pub ask: Ask<'a>,
    /// Whether the registry is asked without the operator's credentials.
    pub is_anonymous: bool,
}

/// [`Images`](crate::Images) describes the answers. Those about signatures are `{"refused": reason}` if none
/// verifies, and absent if there is none.
#[derive(Debug, Deserialize, Serialize)]
pub enum Ask<'a> {
    Digest,
    Contents(Platforms),
    Signature(Cow<'a, Authority>),
    /// Of this predicate type, or of any if it is empty.
    Attestations(Cow<'a, Authority>, Cow<'a, str>),
}

/// Which images of a multi-platform index are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Platforms {
    /// That for linux/amd64, if there is one.
    Default,
    All,
}
